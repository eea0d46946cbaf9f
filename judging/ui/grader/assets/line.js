// Talks to the server, one request at a time. Streamlit merges and drops messages, so each request carries the
// whole outbox, and is sent again until it is answered.

const RESEND_MS = 2000;

class Line {
  constructor(compose) {
    this.compose = compose;
    this.send = null;
    // Requests sent since the last reply, by serial.
    this.open = new Map();
    this.sentAt = -Infinity;
    this.waitingSince = null;
    this.wanted = false;
  }

  get waitedMs() {
    return this.waitingSince === null ? 0 : performance.now() - this.waitingSince;
  }

  get quietMs() {
    return performance.now() - this.sentAt;
  }

  /** Sends now, or as soon as the open request is answered. */
  sync() {
    this.wanted = true;
    if (this.send && (this.open.size === 0 || this.quietMs > RESEND_MS)) this.transmit();
  }

  transmit() {
    const request = { ...this.compose(), serial: randomId() };
    this.open.set(request.serial, request);
    this.wanted = false;
    this.sentAt = performance.now();
    this.waitingSince ??= this.sentAt;
    this.send(request);
  }

  /** The request that a reply answers, or null if it answers none that is open. */
  close(reply) {
    const request = this.open.get(reply.serial);
    if (!request) return null;
    // The reply to a later copy will be passed over, so what only that copy held must go again.
    this.wanted ||= this.open.size > 1;
    this.open.clear();
    this.waitingSince = null;
    return request;
  }
}

/** Whether Streamlit's socket is down. Its dialog about that would block grading, and the desk says it better. */
function dismissConnectionError() {
  const state = document.querySelector("[data-test-connection-state]")?.dataset.testConnectionState;
  const down = Boolean(state) && state !== "CONNECTED";
  if (down) document.querySelector('[role="dialog"] button[aria-label="Close"]')?.click();
  return down;
}
