// Talks to the server, one request at a time. Each carries the whole outbox, so a failed one costs nothing.

// Longer than the server waits for a busy database.
const GIVE_UP_MS = 40_000;

class Connection {
  /** `compose()` makes a request, and `receive(reply, request)` takes its reply, which may be just an error. */
  constructor({ route, credentials }, compose, receive) {
    // Beside the page, wherever a proxy has put that.
    const folder = location.pathname.replace(/[^/]*\/?$/, "");
    this.url = `${folder || "/"}${route}?${new URLSearchParams(credentials)}`;
    this.compose = compose;
    this.receive = receive;
    this.sentAt = -Infinity;
    this.busy = this.wanted = false;
  }

  /** The time since the last request was sent. */
  get quietMs() {
    return performance.now() - this.sentAt;
  }

  /** Sends now, or as soon as the open request is answered. */
  async sync() {
    this.wanted = true;
    if (this.busy) return;
    this.busy = true;
    try {
      while (this.wanted) {
        this.wanted = false;
        this.sentAt = performance.now();
        const request = this.compose();
        this.receive(await this.post(request), request);
      }
    } finally {
      this.busy = false;
    }
  }

  async post(request) {
    const headers = { "Content-Type": "application/json" };
    const signal = AbortSignal.timeout(GIVE_UP_MS);
    try {
      const response = await fetch(this.url, { method: "POST", headers, signal, body: JSON.stringify(request) });
      return await response.json().catch(() => ({ error: `The server failed (HTTP ${response.status}).` }));
    } catch {
      return { error: "The server cannot be reached." };
    }
  }
}

/** Streamlit's dialog about a lost connection would block grading, and the desk says it better. */
function dismissConnectionError() {
  const state = document.querySelector("[data-test-connection-state]")?.dataset.testConnectionState;
  const down = Boolean(state) && state !== "CONNECTED";
  if (down) document.querySelector('[role="dialog"] button[aria-label="Close"]')?.click();
  return down;
}
