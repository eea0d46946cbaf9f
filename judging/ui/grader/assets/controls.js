// Turns keys and clicks into the desk's actions.

const ACTIONS = {
  skip: (desk) => desk.answer(null),
  undo: (desk) => desk.undo(),
  note: ({ turn, view: { parts } }) => {
    if (!turn) return;
    parts.noteBox.hidden = false;
    parts.note.focus();
  },
  guide: (desk) => desk.panel.toggle("guide"),
  history: (desk) => (desk.panel.toggle("history"), desk.connection.sync()),
  newer: (desk) => (desk.panel.turn(-1), desk.connection.sync()),
  older: (desk) => (desk.panel.turn(1), desk.connection.sync()),
  close: (desk) => desk.panel.open(null),
  back: (desk) => desk.cancelCorrection() || desk.panel.open(null),
  leftUnsupported: (desk) => desk.mark("left"),
  rightUnsupported: (desk) => desk.mark("right"),
  passages: (desk) => desk.view.ballot.togglePassages(),
  dismiss: (desk) => desk.view.showRefusal(""),
};
const KEYS = { x: "skip", u: "undo", z: "undo", backspace: "undo", n: "note", g: "guide", "?": "guide", h: "history", escape: "back" };
const VOTING_KEYS = { ...KEYS, q: "leftUnsupported", w: "rightUnsupported", p: "passages" };
// A click this soon after another, and this near, belongs to the same gesture.
const GESTURE_MS = 450;
const GESTURE_PIXELS = 30;

/** By its character, or by its place where the top row needs Shift, as on a French keyboard. */
function digitOf({ key, code, shiftKey }) {
  const digit = /^\d$/.test(key) ? key : !shiftKey && /^Digit(\d)$/.exec(code)?.[1];
  return digit ? Number(digit) : null;
}

function actionOf(desk, event) {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey) return key === "z" && !event.altKey && !event.shiftKey && ACTIONS.undo;
  const { levels, voting } = desk.panel;
  const keys = voting ? VOTING_KEYS : KEYS;
  const grade = voting ? VOTE_KEYS.findIndex(([name]) => name.toLowerCase() === key) : digitOf(event);
  if (levels.some((level) => level.grade === grade)) return () => desk.answer(grade);
  return Object.hasOwn(keys, key) && ACTIONS[keys[key]];
}

function onKey(desk, event) {
  const { view } = desk;
  if (event.isComposing || !event.key) return;
  if (event.target === view.parts.note && ["Enter", "Escape"].includes(event.key)) {
    view.showNote(view.parts.note.value.trim());
    view.focusDocument();
  }
  if (event.target.closest?.("input, textarea, select, [contenteditable], [role=menu]")) return;
  if (!desk.offline && event.target.closest?.("[role=dialog]")) return;
  // A held Enter would press a focused button again and again.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  const action = actionOf(desk, event);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action(desk);
}

/** Whether a click goes on from the last one. What lies under the pointer may have changed between the two. */
function continuesGesture(desk, event, button) {
  const { timeStamp, clientX, clientY, detail } = event;
  const last = desk.lastClick;
  // `detail` counts the clicks of a pointer, and is 0 for a key.
  desk.lastClick = detail > 0 && { timeStamp, clientX, clientY, button };
  if (!last || !detail || timeStamp - last.timeStamp > GESTURE_MS) return false;
  const near = Math.hypot(clientX - last.clientX, clientY - last.clientY) < GESTURE_PIXELS;
  return near && (detail > 1 || button !== last.button);
}

function onClick(desk, event) {
  const button = event.target.closest("button");
  const repeated = continuesGesture(desk, event, button);
  const { grade, action } = button?.dataset ?? {};
  if (button === desk.view.parts.more) desk.view.showMoreText();
  if (grade === undefined && action === undefined) return;
  if (event.detail > 0) desk.view.focusDocument();
  const answers = grade !== undefined || action === "skip";
  if (answers && repeated) return;
  if (action) ACTIONS[action](desk);
  else desk.answer(Number(grade));
}

function onScroll({ view }) {
  const sheet = view.parts.document;
  if (view.unread && sheet.scrollHeight - sheet.scrollTop < 3 * sheet.clientHeight) view.showMoreText();
}

function attachControls(desk, signal) {
  const { root, parts } = desk.view;
  const listen = (target, type, handler) =>
    target.addEventListener(type, (event) => root.isConnected && handler(desk, event), { signal, capture: true });
  listen(window, "keydown", onKey);
  listen(root, "click", onClick);
  listen(parts.document, "scroll", onScroll);
  for (const type of ["keydown", "pointermove", "focus"]) listen(window, type, () => (desk.touchedAt = performance.now()));
  listen(window, "pagehide", () => desk.leave());
  listen(window, "beforeunload", ({ outbox }, event) => outbox.size && !outbox.durable && event.preventDefault());
}
