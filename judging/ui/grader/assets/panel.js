// The side panel: the guidelines, or one's own grades.

const ROOM_FOR_PANEL = "(min-width: 44rem) and (min-height: 30rem)";

class Panel {
  constructor(parts, brief, reopen) {
    this.parts = parts;
    this.reopen = reopen;
    this.preferences = new BrowserStore("localStorage", "preferences", brief.seat);
    this.offset = 0;
    this.pageSize = 0;
    this.fetched = [];
    this.showBrief(brief);
    const unread = brief.guidelines && this.preferences.get("guidelines") !== brief.guidelines;
    this.open(unread ? "guide" : null);
  }

  showBrief({ guidelines, levels, voting }) {
    this.levels = levels;
    this.voting = voting;
    write(this.parts.guidelines, guidelines);
    this.parts.guidelines.dir = directionOf(guidelines);
    this.parts.meanings.replaceChildren(
      ...levels.flatMap(({ grade, label, meaning }) => [
        element("dt", "", element("kbd", "", keyOf(grade, voting)[1])),
        element("dd", "", element("strong", "", label), meaning && `: ${meaning}`),
      ]),
    );
  }

  /** An answer in words. A grade of null is a skip. */
  nameOf(grade) {
    if (grade === null) return "Can’t judge";
    return `${this.voting ? "" : grade} ${this.levels.find((level) => level.grade === grade)?.label ?? ""}`.trim();
  }

  toggle(name) {
    this.open(this.shown === name ? null : name);
  }

  /** "guide", "history", or null to close. Guidelines that were closed stay closed until they change. */
  open(name) {
    const { panel, panelTitle, guide, guidelines, history, showGuide, showHistory } = this.parts;
    if (this.shown === "guide") this.preferences.set("guidelines", guidelines.textContent);
    this.shown = name;
    this.offset = 0;
    panel.hidden = !name;
    guide.hidden = name !== "guide";
    history.hidden = name !== "history";
    panelTitle.textContent = name === "guide" ? "Guidelines" : "Your grades";
    showGuide.setAttribute("aria-expanded", name === "guide");
    showHistory.setAttribute("aria-expanded", name === "history");
  }

  get hasRoom() {
    return matchMedia(ROOM_FOR_PANEL).matches;
  }

  /** On a narrow window the panel covers the pair, which then must not be graded. */
  get coversPair() {
    return Boolean(this.shown) && !this.hasRoom;
  }

  /** The offset of the page of grades to ask the server for, if one is wanted. */
  get wantedPage() {
    return this.shown === "history" ? this.offset : null;
  }

  turn(pages) {
    this.offset = Math.max(0, this.offset + pages * this.pageSize);
    this.parts.history.scrollTop = 0;
  }

  showHistory({ offset, size, rows, more }) {
    if (offset !== this.offset) return;
    this.pageSize = size;
    if (offset === 0) this.fetched = rows;
    this.showRows(rows, rows.length ? "Newest first. Choose one to correct it." : "Nothing graded yet.");
    this.parts.newer.hidden = offset === 0;
    this.parts.older.hidden = !more;
  }

  /** While the server is away: this tab's own answers, then the newest that the server last listed. */
  showOwnAnswers(answers) {
    const own = answers.toReversed().map(({ id, grade, turn: { card, note, marks } }) => {
      return { request_id: id, pair: card.pair, query: card.query, title: card.title || card.text.slice(0, 80), grade, note, marks };
    });
    const rows = [...own, ...this.fetched].filter((row, place, all) => all.findIndex(({ pair }) => pair === row.pair) === place);
    this.showRows(rows, "The server cannot be reached, so this list has only the grades that this tab knows.");
    this.parts.newer.hidden = this.parts.older.hidden = true;
  }

  showRows(rows, hint) {
    write(this.parts.historyHint, hint);
    const signature = rows.map((row) => row.request_id).join();
    // Drawing the same rows again would take the keyboard's focus away.
    if (signature === this.signature) return;
    this.signature = signature;
    this.parts.rows.replaceChildren(...rows.map((row) => this.rowOf(row)));
  }

  rowOf(row) {
    const lines = [element("strong", "", row.title || "Untitled"), element("small", "", this.voting ? this.nameOf(row.grade) : row.query)];
    if (row.note) lines.push(element("em", "", row.note));
    const key = row.grade === null ? "X" : keyOf(row.grade, this.voting)[1];
    const button = element("button", "", element("kbd", "", key), element("span", "", ...lines));
    button.type = "button";
    button.title = this.nameOf(row.grade);
    button.addEventListener("click", () => this.reopen(row));
    return element("li", "", button);
  }
}
