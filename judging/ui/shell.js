// Two habits of Streamlit's that no option of its own changes.

if (!window.diffsetShell) {
  window.diffsetShell = true;

  // It drops the address's parameters at each change of page, and adds a step to the history when they are put back.
  const addStep = history.pushState.bind(history);
  history.pushState = (state, title, url) =>
    new URL(url, location).pathname === location.pathname
      ? history.replaceState(state, title, url)
      : addStep(state, title, url);

  // A field sends its text only when it is left, which a reload skips. `take_typed` in forms.py receives this.
  let typing = null;
  document.addEventListener("input", ({ target }) => (typing = target), true);
  window.addEventListener("pagehide", () => {
    const holder = typing === document.activeElement && typing.closest(".stElementContainer");
    const name = holder && [...holder.classList].find((one) => one.startsWith("st-key-"));
    if (!name) return;
    const body = JSON.stringify([name, typing.value]);
    fetch("api/typed", { method: "POST", headers: { "Content-Type": "application/json" }, body, keepalive: true });
  });
}
