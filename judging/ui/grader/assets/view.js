// Draws the desk. Users' text only ever goes into text nodes.

// Laying out more than this at once would hold up the next pair.
const TEXT_STEP = 20_000;
const FLASH_MS = 180;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** Sets a part's text, and hides the part when there is none. */
function write(part, text) {
  if (part.textContent !== (text || "")) part.textContent = text || "";
  part.hidden = !text;
}

/** The key that gives a grade or a vote, and how it is shown. */
const keyOf = (grade, voting) => (voting ? VOTE_KEYS[grade] : [String(grade), String(grade)]);

class View {
  constructor(root) {
    this.root = root;
    this.parts = Object.fromEntries([...root.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]));
    this.queryKey = null;
    this.pictures = new Pictures();
    this.ballot = new Ballot(this.parts);
  }

  showBrief({ comparison, labeller, levels, may_leave, voting }) {
    const { seat, leave, grades } = this.parts;
    this.root.dataset.voting = voting;
    seat.textContent = `${labeller} · ${comparison}`;
    const withoutName = new URL(location.href);
    withoutName.searchParams.set("labeller", "");
    leave.href = withoutName;
    leave.hidden = !may_leave;
    grades.replaceChildren(
      ...levels.map(({ grade, label, meaning }) => {
        const words = [element("strong", "", label), " ", element("small", "", meaning)];
        const [key, shown] = keyOf(grade, voting);
        const button = element("button", "", element("kbd", "", shown), " ", ...words);
        button.type = "button";
        button.title = meaning;
        button.dataset.grade = grade;
        button.setAttribute("aria-keyshortcuts", key);
        return button;
      }),
    );
  }

  /** `earlier` is the answer being corrected, in words. */
  showCard(card, { note, marks, earlier }) {
    const { ask, badge, query, description, document: sheet, rest, speech } = this.parts;
    const isNew = card.query_key !== this.queryKey;
    this.queryKey = card.query_key;
    this.root.dataset.state = "grading";
    this.root.dataset.pair = card.pair;
    ask.hidden = sheet.hidden = false;
    rest.hidden = true;
    ask.dataset.mood = earlier ? "correcting" : isNew ? "new" : "same";
    const usual = card.sides ? "Which answer is better?" : isNew ? "New query" : "Same query";
    badge.textContent = earlier ? `Correcting “${earlier}” · Esc keeps it` : usual;
    this.parts.keep.hidden = !earlier;
    write(query, card.query);
    write(description, card.description);
    for (const part of [query, description]) part.dir = directionOf(part.textContent);
    if (isNew) {
      this.pattern = queryPattern(card.query);
      ask.scrollTop = 0;
    }
    this.showDocument(card);
    this.ballot.show(card.sides, marks, this.pattern);
    this.showNote(note);
    this.enableAnswers(true);
    const shown = card.sides ? "Two answers." : `Document: ${card.title || card.text.slice(0, 80)}`;
    speech.textContent = `${isNew ? `New query: ${card.query}. ` : ""}${shown}`;
  }

  showDocument({ title, text, url, doc_id, fields = [], picture }) {
    const parts = this.parts;
    this.pictures.show(parts.picture, picture);
    parts.fields.replaceChildren(
      ...fields.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", highlighted(value, this.pattern))]),
    );
    parts.fields.hidden = fields.length === 0;
    parts.title.replaceChildren(highlighted(title.slice(0, TEXT_STEP), this.pattern));
    parts.title.hidden = !title;
    parts.title.dir = directionOf(title);
    parts.text.dir = directionOf(text);
    parts.fields.dir = directionOf(fields.flat().join(" "));
    write(parts.url, url);
    if (/^https?:\/\//i.test(url)) parts.url.href = url;
    else parts.url.removeAttribute("href");
    write(parts.missing, doc_id && `No text was given for the document ${doc_id}. Look it up, or choose “Can’t judge”.`);
    this.unread = text;
    parts.text.replaceChildren();
    this.showMoreText();
    parts.document.scrollTop = 0;
  }

  showMoreText() {
    this.parts.text.append(highlighted(this.unread.slice(0, TEXT_STEP), this.pattern));
    this.unread = this.unread.slice(TEXT_STEP);
    this.parts.more.hidden = !this.unread;
  }

  showNote(note) {
    this.parts.note.value = note || "";
    this.parts.noteBox.hidden = !note;
  }

  /** Stands in for a card when there is none. */
  showRest([state, headline, detail]) {
    const { ask, document: sheet, rest, speech } = this.parts;
    if (this.root.dataset.state !== state && state !== "loading") speech.textContent = headline;
    this.root.dataset.state = state;
    delete this.root.dataset.pair;
    ask.hidden = sheet.hidden = true;
    rest.hidden = false;
    write(this.parts.headline, headline);
    write(this.parts.detail, detail);
    this.showNote("");
    this.enableAnswers(false);
  }

  enableAnswers(enabled) {
    const { grades, skip, addNote } = this.parts;
    for (const button of [...grades.children, skip, addNote]) button.disabled = !enabled;
  }

  showProgress({ total, done, remaining, seconds_left, may_stop, withdrawn }) {
    const { count, time, bar, mayStop } = this.parts;
    write(count, `${done.toLocaleString("en")} of ${total.toLocaleString("en")}`);
    // Second opinions, and pairs that others could not judge, make a labeller's own work differ from the count.
    write(this.parts.own, remaining && remaining !== total - done ? `${remaining.toLocaleString("en")} for you` : "");
    write(time, remaining && seconds_left ? timeLeft(seconds_left) : "");
    bar.max = total || 1;
    bar.value = done;
    this.parts.withdrawn.hidden = !(withdrawn && remaining);
    // While the advice is being checked, hiding it would make it flicker at every grade.
    mayStop.hidden = !((may_stop ?? !mayStop.hidden) && remaining);
  }

  showSaving(unsaved, problem, withdrawn) {
    this.root.dataset.unsaved = unsaved;
    write(this.parts.problem, problem);
    // A save takes a few frames. Saying so each time would only flicker.
    write(this.parts.saving, !problem ? (withdrawn ? "Not counted" : "Saved") : unsaved ? `${unsaved} unsaved` : "Waiting");
    this.parts.saving.dataset.trouble = Boolean(problem || withdrawn);
  }

  showLast({ text, hasty }, canUndo) {
    if (this.parts.last.textContent !== text) this.parts.last.textContent = text;
    this.parts.last.dataset.hasty = hasty;
    this.parts.undo.disabled = !canUndo;
  }

  showRefusal(reason) {
    write(this.parts.reason, reason);
    this.parts.refusal.hidden = !reason;
  }

  /** Confirms which grade was given, since the pair is gone at once. A fade would cost twenty frames. */
  flash(grade) {
    const button = this.parts.grades.querySelector(`[data-grade="${grade}"]`) ?? this.parts.skip;
    button.classList.add("desk-pressed");
    setTimeout(() => button.classList.remove("desk-pressed"), FLASH_MS);
  }

  /** Lets the arrow keys scroll, and keeps Space from pressing the last button clicked. */
  focusDocument() {
    this.parts.document.focus({ preventScroll: true });
  }
}
