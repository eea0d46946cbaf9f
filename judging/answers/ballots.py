"""A ballot is one question's two answers, as the one text of a pair. A vote is that pair's grade.

So a vote is logged, handed out, reused, bundled and erased as any grade is. The sides are drawn from the question and
the texts alone, and so are the same in every comparison, whichever system is its baseline.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from judging.evaluation.diffset import Pair
from judging.evaluation.grades import LEFT, RIGHT
from judging.evaluation.scale import Level, Scale
from judging.evaluation.settings import KNOWN, Changes, Settings
from judging.state.contents import Contents
from storage import fingerprints
from storage.formats.records import Document

# By id, in the order in which the answer was given them.
Passages = Mapping[str, Document]

UNIT: Final = "answer"
TIE, BOTH = "tie", "both"
# A vote's place here is its grade.
VOTES = (LEFT, TIE, RIGHT)
SCALE = Scale(
    (
        Level(0, "Left", "The left answer serves the person better"),
        Level(1, "Tie", "They are equally good, or equally bad"),
        Level(2, "Right", "The right answer serves the person better"),
    )
)
_USUAL: Changes = {"scope": "diff", "scale": SCALE, "margin": 0.05, "grade_until": KNOWN}
_HEAD = re.compile(r"Left answer \((\d+) characters\):\n")
_BETWEEN = "\n\nRight answer:\n"


def usual_settings() -> Settings:
    return Settings.at_depth(1).changed(_USUAL)


@dataclass(frozen=True)
class Ballot:
    left: str
    right: str

    @classmethod
    def drawn(cls, question: str, answers: tuple[str, str]) -> "Ballot":
        first, second = sorted(answers, key=lambda answer: fingerprints.of_value([question, answer]))
        return cls(first, second)

    @classmethod
    def in_text(cls, text: str) -> "Ballot | None":
        """None once it is erased."""
        if not (head := _HEAD.match(text)):
            return None
        end = head.end() + int(head[1])
        return cls(text[head.end() : end], text[end + len(_BETWEEN) :])

    @property
    def swapped(self) -> "Ballot":
        return Ballot(self.right, self.left)

    @property
    def document(self) -> Document:
        """Stored in logs and labels files by its hash, so this spelling never changes."""
        return Document(f"Left answer ({len(self.left)} characters):\n{self.left}{_BETWEEN}{self.right}")

    @property
    def doc_id(self) -> str:
        return f"answers-{self.document.text_hash[:12]}"


def ballots_of(contents: Contents, pairs: Iterable[Pair]) -> dict[Pair, Ballot]:
    """But for those that were erased."""
    texts = contents.texts(pairs)
    return {pair: ballot for pair, one in texts.items() if (ballot := Ballot.in_text(one.text))}


def passages_of(contents: Contents, pairs: Sequence[Pair]) -> dict[Pair, tuple[Passages, Passages]]:
    """Those of the left answer, and those of the right one."""
    query_ids, on_left = [query_id for query_id, _ in pairs], contents.top_lists[1]
    baseline, candidate = (contents.passages(run, query_ids) for run in (0, 1))
    return {
        pair: (left.get(pair[0], {}), right.get(pair[0], {}))
        for pair in pairs
        for left, right in [(candidate, baseline) if on_left[pair[0]] else (baseline, candidate)]
    }


def marks_for(unsupported: str) -> str:
    """`unsupported` is left, right, both or empty."""
    return f"{LEFT} {RIGHT}" if unsupported == BOTH else unsupported
