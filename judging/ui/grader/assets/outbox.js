// Grades, skips and undos that the server has not confirmed. They outlive the tab.

const MAX_ENTRIES_PER_REQUEST = 200;

/** A slip is {entry, step, grades, order}: what is sent, what it adds to the pairs answered and graded, and its place in line. */
class Outbox {
  constructor(seat) {
    // One key for each slip, so that two tabs never overwrite each other's.
    this.store = new BrowserStore("localStorage", "outbox", seat);
    this.slips = new Map();
    this.durable = true;
    for (const id of this.store.names()) this.adopt(this.store.get(id));
  }

  get size() {
    return this.slips.size;
  }

  get steps() {
    return this.inOrder().reduce((sum, slip) => sum + slip.step, 0);
  }

  get grades() {
    return this.inOrder().reduce((sum, slip) => sum + (slip.grades ?? 0), 0);
  }

  add(fields, step, isGrade) {
    const order = Math.max(Date.now(), (this.inOrder().at(-1)?.order ?? 0) + 1);
    const slip = { entry: { id: randomId(), ...fields }, step, grades: isGrade ? step : 0, order };
    this.adopt(slip);
    this.durable = this.store.set(slip.entry.id, slip);
    return slip.entry;
  }

  /** Takes on another tab's slip too. The server saves each once, whoever sends it. */
  adopt(slip) {
    if (slip?.entry?.id) this.slips.set(slip.entry.id, slip);
  }

  settle(ids) {
    for (const id of ids) {
      this.slips.delete(id);
      this.store.remove(id);
    }
  }

  inOrder() {
    return [...this.slips.values()].sort((one, other) => one.order - other.order);
  }

  toSend() {
    return this.inOrder().slice(0, MAX_ENTRIES_PER_REQUEST).map((slip) => slip.entry);
  }

  /** The pairs that the server may still hand out, although they are answered. */
  answeredPairs() {
    const entries = this.inOrder().map((slip) => slip.entry);
    const undone = new Set(entries.map((entry) => entry.target));
    return new Set(entries.filter(({ kind, id }) => kind !== "undo" && !undone.has(id)).map(({ pair }) => pair));
  }
}
