// Two answers side by side. Their Markdown comes as a tree of tags and texts, which can neither link nor load.

const SIDES = ["left", "right"];
const ANSWER_TAGS = new Set("p ul ol li em strong s code pre blockquote table thead tbody tr th td hr br mark".split(" "));
// The key for each vote, by its grade, and how the key is shown.
const VOTE_KEYS = [["ArrowLeft", "←"], ["T", "T"], ["ArrowRight", "→"]];

function drawn(node) {
  if (typeof node === "string") return node;
  const [tag, ...children] = node;
  const made = element(ANSWER_TAGS.has(tag) ? tag : "h3", "");
  for (const child of children) made.append(drawn(child));
  return made;
}

class Ballot {
  constructor(parts) {
    this.parts = parts;
    const sheet = parts.side.content.firstElementChild;
    this.sides = SIDES.map((side, place) => {
      const copy = parts.ballot.appendChild(sheet.cloneNode(true));
      const [mark, open] = copy.querySelectorAll("button");
      copy.dataset.side = side;
      copy.querySelector("h2").textContent = place ? "Right answer" : "Left answer";
      mark.dataset.action = `${side}Unsupported`;
      mark.setAttribute("aria-keyshortcuts", (mark.firstElementChild.textContent = "QW"[place]));
      return { mark, open, answer: copy.querySelector(".desk-answer"), passages: copy.querySelector(".desk-passages") };
    });
  }

  /** The sides that are marked as unsupported, as the log has them. */
  get marks() {
    return SIDES.filter((_, place) => this.sides[place].mark.ariaPressed === "true").join(" ");
  }

  show(sides, marks, pattern) {
    this.parts.ballot.hidden = !sides;
    this.parts.single.hidden = Boolean(sides);
    this.sides.forEach(({ mark, open, answer, passages }, place) => {
      mark.ariaPressed = (marks ?? "").includes(SIDES[place]);
      if (!sides) return;
      const side = sides[place];
      answer.replaceChildren();
      for (const node of side.answer) answer.append(drawn(node));
      if (!answer.childNodes.length) answer.append(element("p", "desk-quiet", "This answer is empty."));
      answer.dir = directionOf(answer.textContent);
      open.lastElementChild.textContent = `Passages (${side.passages.length + side.left_out})`;
      passages.replaceChildren(...side.passages.map((passage) => this.passage(passage, pattern)));
      const lacking = side.left_out ? `${counted(side.left_out, "more passage")} cannot be shown here.` : "";
      if (lacking || !side.passages.length) passages.append(element("p", "desk-quiet", lacking || "No passages came with it."));
      passages.scrollTop = 0;
    });
  }

  passage([heading, text], pattern) {
    const body = element("p", text ? "" : "desk-quiet", text ? highlighted(text, pattern) : "No text was given.");
    const made = element("section", "", element("h3", "", heading), body);
    made.dir = directionOf(text);
    return made;
  }

  toggleMark(side) {
    const { mark } = this.sides[SIDES.indexOf(side)];
    mark.ariaPressed = mark.ariaPressed !== "true";
  }

  /** They stay open from one question to the next. */
  togglePassages() {
    for (const { open, passages } of this.sides) {
      passages.hidden = !passages.hidden;
      open.ariaExpanded = !passages.hidden;
    }
  }
}
