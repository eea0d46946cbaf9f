// One labeller at one comparison: what is on screen, and what each action does to it.
//
// A turn is {card, note, marks, earlier}: one showing of a pair, with the answer that it corrects, if any. A key counts
// only for the turn that was last painted, and ends it. So a grade never lands on a pair that nobody saw.

const HASTY_MS = 300;
const UNDO_DEPTH = 50;
const SLOW_SAVE_MS = 1000;
const RETRY_MS = 1000;
const ADVICE_MS = 150;
const POLL_MS = { usually: 30_000, forFreedPairs: 3000 };
// A tab left alone for this long stops asking for work, so that it keeps none from others.
const ABANDONED_MS = 10 * 60_000;
const NOT_REOPENED = "That pair cannot be opened until the server is back. Choose it again then.";

class Desk {
  constructor(root, brief) {
    this.view = new View(root);
    this.panel = new Panel(this.view.parts, brief, (row) => this.askToReopen(row));
    this.outbox = new Outbox(brief.seat);
    this.queue = new Queue(brief.seat);
    this.connection = new Connection(brief, () => this.request(), (reply, request) => this.receive(reply, request));
    this.uid = brief.uid;
    this.memory = new BrowserStore("sessionStorage", "desk", brief.seat);
    this.answers = this.memory.get("answers") ?? [];
    // If this page ends without a goodbye, the next one must not undo what is no longer the last answer.
    this.memory.remove("answers");
    this.turn = this.painted = this.progress = this.reopening = this.error = null;
    // Notes and marks for pairs that left the screen ungraded.
    this.drafts = new Map(this.memory.get("drafts") ?? []);
    this.last = { text: "", hasty: false };
    this.handedOut = 0;
    this.touchedAt = performance.now();
  }

  showBrief(brief) {
    this.brief = brief;
    this.view.showBrief(brief);
    this.panel.showBrief(brief);
    this.view.enableAnswers(Boolean(this.painted));
  }

  /** Marks one of the two answers on screen as unsupported, or takes that back. It is saved with the vote. */
  mark(side) {
    if (this.turn && this.turn === this.painted && !this.panel.coversPair) this.view.ballot.toggleMark(side);
  }

  /** Grades the pair on screen. A grade of null is "can't judge". */
  answer(grade) {
    const turn = this.turn;
    if (this.panel.coversPair) return this.panel.open(null);
    if (!turn || turn !== this.painted) return;
    const shownMs = performance.now() - this.paintedAt;
    const { pair, text_hash, query_hash } = turn.card;
    turn.note = this.view.parts.note.value.trim();
    turn.marks = this.view.ballot.marks;
    const what = grade === null ? { kind: "skip" } : { kind: "grade", grade, marks: turn.marks };
    const step = turn.earlier ? 0 : 1;
    const seen = { pair, text_hash, query_hash };
    const { id } = this.outbox.add({ ...what, ...seen, note: turn.note, seconds: shownMs / 1000 }, step, grade !== null);
    const name = this.panel.nameOf(grade);
    this.answers = [...this.answers.slice(1 - UNDO_DEPTH), { id, step, name, grade, turn }];
    this.drafts.delete(pair);
    this.turn = null;
    this.last =
      shownMs < HASTY_MS
        ? { text: `“${name}” after ${(shownMs / 1000).toFixed(1)} s. A double tap? U takes it back.`, hasty: true }
        : { text: `Last: ${name} · ${turn.card.title || turn.card.text.slice(0, 80)}`, hasty: false };
    this.queue.drop(pair);
    this.view.flash(grade);
    this.advance();
    this.connection.sync();
  }

  undo() {
    const undone = this.answers.pop();
    if (!undone) return;
    this.outbox.add({ kind: "undo", target: undone.id }, -undone.step, undone.grade !== null);
    if (!undone.turn.earlier) this.queue.putBack(undone.turn.card);
    this.last = { text: `Took back “${undone.name}”.`, hasty: false };
    this.begin({ ...undone.turn });
    this.connection.sync();
  }

  /** The pair on screen goes at once, so that no key can land on it or on its successor by surprise. */
  askToReopen(row) {
    if (this.panel.coversPair) this.panel.open(null);
    const card = this.answers.find(({ turn }) => turn.card.pair === row.pair)?.turn.card;
    if (card && this.error) return this.correct(card, row);
    if (this.error) return this.view.showRefusal(NOT_REOPENED);
    this.begin(null);
    this.reopening = row;
    this.connection.sync();
  }

  correct(card, { note, marks, grade }) {
    this.begin({ card, note, marks, earlier: this.panel.nameOf(grade) });
  }

  /** Leaves a correction as it was. Returns whether there was one. */
  cancelCorrection() {
    const correcting = Boolean(this.turn?.earlier || this.reopening);
    if (correcting) this.advance();
    return correcting;
  }

  advance() {
    const card = this.queue.next();
    this.begin(card && { card, ...this.drafts.get(card.pair) });
  }

  keepDraft() {
    const { turn, view } = this;
    if (!turn || turn !== this.painted || turn.earlier) return;
    this.drafts.set(turn.card.pair, { note: view.parts.note.value, marks: view.ballot.marks });
  }

  begin(turn) {
    this.keepDraft();
    this.reopening = null;
    this.turn = turn;
    this.queue.announce(turn?.card);
    this.redraw();
  }

  request() {
    // The pair on screen goes first, so that the server leaves it with this labeller.
    const onScreen = this.queue.pairs.filter((pair) => pair === this.turn?.card.pair);
    return {
      uid: this.uid,
      edition: this.brief.edition,
      entries: this.outbox.toSend(),
      holding: [...new Set([...onScreen, ...this.queue.pairs])],
      history: this.panel.wantedPage,
      reopen: this.reopening?.pair ?? null,
    };
  }

  receive(reply, request) {
    const unsaved = this.outbox.size;
    this.settle(reply);
    this.take(reply, request);
    if (reply.instructions) {
      this.showBrief({ ...this.brief, ...reply.instructions });
      this.view.showRefusal("The guidelines have changed. Read them before you go on.");
      if (this.panel.hasRoom) this.panel.open("guide");
    }
    // A long outbox goes in several requests.
    if (this.outbox.size > 0 && this.outbox.size < unsaved) this.connection.sync();
    // No save waits while the server checks its advice to stop.
    clearTimeout(this.askingAgain);
    if (reply.progress?.may_stop === null) this.askingAgain = setTimeout(() => this.connection.sync(), ADVICE_MS);
    this.redraw();
  }

  settle({ saved = [], rejected = {} }) {
    const refused = Object.keys(rejected).filter((id) => this.outbox.slips.has(id));
    this.outbox.settle([...saved, ...refused]);
    if (refused.length === 0) return;
    this.answers = this.answers.filter(({ id }) => !refused.includes(id));
    this.view.showRefusal(`${counted(refused.length, "answer")} could not be saved. ${rejected[refused[0]]}`);
  }

  take(reply, { holding, reopen }) {
    this.error = reply.error ?? null;
    if (reply.progress) {
      this.progress = reply.progress;
      this.handedOut = reply.order.length;
      this.queue.refill(reply, holding, this.outbox.answeredPairs());
      // The last answer's too, so that an undo finds its picture ready.
      this.view.pictures.keep([...this.answers.slice(-1).map(({ turn }) => turn.card), ...this.queue.cards]);
    }
    if (reply.history) this.panel.showHistory(reply.history);
    else if (this.error) this.panel.showOwnAnswers(this.answers);
    if (this.reopening) {
      if (reopen !== this.reopening.pair) return;
      if (reply.reopened) return this.correct(reply.reopened, this.reopening);
      const row = this.reopening;
      this.advance();
      if (this.error) this.askToReopen(row);
      else this.view.showRefusal(reply.not_reopened);
      return;
    }
    // A pair is never swapped under someone's eyes: their key may already be on its way down.
    const outdated = document.hidden && !this.turn?.earlier && !this.queue.pairs.includes(this.turn?.card.pair);
    if (this.turn ? outdated : this.queue.cards.length > 0) this.advance();
  }

  /** Another tab of this labeller has answered, or taken an answer back. */
  overhear(slip) {
    this.outbox.adopt(slip);
    if (slip.entry.kind !== "undo") this.queue.drop(slip.entry.pair);
    this.connection.sync();
  }

  tick() {
    this.offline = dismissConnectionError();
    const present = performance.now() - this.touchedAt < ABANDONED_MS;
    const poll = !this.turn && this.progress?.remaining ? POLL_MS.forFreedPairs : POLL_MS.usually;
    const due = this.error || this.offline || this.outbox.size ? RETRY_MS : poll;
    if ((present || this.outbox.size) && !this.connection.busy && this.connection.quietMs > due) this.connection.sync();
    if (this.problem() !== this.drawnProblem) this.redraw();
  }

  /** Keeps undo and notes working after a reload, and frees the pair on screen for this labeller's other tabs. */
  leave() {
    this.keepDraft();
    this.memory.set("drafts", [...this.drafts]);
    // Long documents fill the browser's storage, and then the latest answers are the ones to keep.
    let kept = this.answers.length;
    while (!this.memory.set("answers", this.answers.slice(this.answers.length - kept)) && kept) kept >>= 1;
    this.queue.announce(null);
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.draw();
    });
  }

  // Runs just before the browser paints, and no key can come between the two.
  draw() {
    const progress = this.progress && countingUnsaved(this.progress, this.outbox);
    if (!this.turn) {
      this.view.showRest(restingState(progress, this.outbox.size > 0 || this.handedOut > 0 || Boolean(this.reopening), this.problem()));
    } else if (this.turn !== this.painted) {
      this.view.showCard(this.turn.card, this.turn);
      this.paintedAt = performance.now();
      if (!this.view.root.contains(document.activeElement) || this.turn.earlier) this.view.focusDocument();
    }
    this.painted = this.turn;
    this.drawnProblem = this.problem();
    if (progress) this.view.showProgress(progress);
    this.view.showSaving(this.outbox.size, this.drawnProblem, progress?.withdrawn);
    this.view.showLast(this.last, this.answers.length > 0);
  }

  problem() {
    const slow = this.outbox.size > 0 && this.connection.busy && this.connection.quietMs > SLOW_SAVE_MS;
    const cause = this.error ?? (slow && "The server is slow to answer.");
    if (!cause) return "";
    const where = this.outbox.durable ? "in this browser" : "in this tab only, so leave it open,";
    return `${cause} Unsaved grades are kept ${where} and sent as soon as they can be.`;
  }
}
