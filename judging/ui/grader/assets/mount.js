// Streamlit calls this on every full rerun and change of theme. The desk lives as long as its element does.

const TICK_MS = 250;

let mounted = null;

function openDesk(root, brief) {
  const desk = new Desk(root, brief);
  const lifetime = new AbortController();
  const { signal } = lifetime;
  const timer = setInterval(() => (root.isConnected ? desk.tick() : close()), TICK_MS);

  function close() {
    if (signal.aborted) return;
    clearInterval(timer);
    lifetime.abort();
    desk.leave();
  }

  desk.showBrief(brief);
  attachControls(desk, signal);
  desk.outbox.store.watch((slip) => desk.overhear(slip), signal);
  desk.connection.sync();
  return { root, desk, close };
}

export default function ({ parentElement, data }) {
  const root = parentElement.querySelector(".desk");
  if (mounted?.root !== root) {
    mounted?.close();
    mounted = openDesk(root, data);
  }
  mounted.desk.showBrief(data);
}
