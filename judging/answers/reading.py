"""An answer's Markdown as a tree that a page can draw safely, with the words in which two answers differ marked.

A node is a text, or a list of a tag and its children. There are no attributes, so nothing can link or load.
"""

import re
from collections.abc import Iterator, Sequence, Set
from difflib import SequenceMatcher
from functools import cache
from itertools import count, groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from judging.answers.ballots import Ballot, Passages, ballots_of, passages_of
from judging.evaluation.diffset import Pair
from judging.state.contents import Contents

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

Node = str | list[Any]

# Answers that share fewer of their words are simply two answers, and marks would cover them.
_NEARLY_THE_SAME = 0.6
# Matching takes quadratic time.
_MOST_WORDS_MATCHED = 1_500
# A character counts as a word in scripts that put no space between words.
_WORD = re.compile(r"(\s+|[\u0e00-\u0eff\u3000-\u9fff]|[^\W\u0e00-\u0eff\u3000-\u9fff]+|.)")
_MOST_PASSAGE_CHARACTERS = 200_000


class Side(NamedTuple):
    """What a voter sees of one answer."""

    answer: list[Node]
    # Each with its heading.
    passages: list[tuple[str, str]]
    left_out: int


def sides_of(contents: Contents, pairs: Sequence[Pair]) -> list[list[Side]]:
    """For each ballot, the left and the right."""
    ballots, passages = ballots_of(contents, pairs), passages_of(contents, pairs)
    return [
        list(map(_side, texts, side_by_side(*texts), passages[pair]))
        for pair in pairs
        for ballot in [ballots.get(pair, Ballot("(erased)", "(erased)"))]
        for texts in [(ballot.left, ballot.right)]
    ]


def _side(text: str, answer: list[Node], passages: Passages) -> Side:
    shown, room = [], _MOST_PASSAGE_CHARACTERS
    for number, (doc_id, passage) in enumerate(passages.items(), 1):
        if room <= 0:
            break
        # An id can give its system away, so it is shown only where the answer cites it, or it is all there is.
        cited = doc_id if (doc_id in text and not doc_id.isdigit()) or not passage.text else ""
        heading = " ".join(filter(None, [f"[{number}]", cited, passage.title]))
        shown.append((heading, passage.text[:room] + " […]" * (len(passage.text) > room)))
        room -= len(passage.text)
    return Side(answer, shown, len(passages) - len(shown))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Links stay as they were typed, so that a reader sees where they would lead.
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).enable(["table", "strikethrough"])
    return parser.disable(["link", "image", "autolink", "reference"])


def side_by_side(left: str, right: str) -> tuple[list[Node], list[Node]]:
    trees = [_tree(_parser().parse(text)) for text in (left, right)]
    differing = _differing(*(list(_words(tree)) for tree in trees))
    one, other = (_marked(tree, places, count()) for tree, places in zip(trees, differing, strict=True))
    return one, other


def _tree(tokens: Sequence["Token"]) -> list[Node]:
    opened: list[list[Node]] = [[]]
    for token in tokens:
        if token.hidden:
            continue
        if token.nesting > 0:
            opened[-1].append(node := [token.tag])
            opened.append(node)  # type: ignore[arg-type]
            # The list's own numbers, since an answer may refer to them.
            if token.type == "list_item_open" and token.info:
                node.append(f"{token.info}{token.markup} ")
        elif token.nesting < 0:
            opened.pop()
        elif token.children is not None:
            opened[-1] += _tree(token.children)
        elif token.tag:
            opened[-1].append(["pre" if token.block and token.content else token.tag, token.content])
        else:
            opened[-1].append(token.content)
    return opened[0]


def _words(nodes: Sequence[Node]) -> Iterator[str]:
    for node in nodes:
        yield from filter(str.strip, _WORD.findall(node)) if isinstance(node, str) else _words(node[1:])


def _differing(one: Sequence[str], other: Sequence[str]) -> tuple[set[int], set[int]]:
    """The places of the words that each has and the other lacks. None, unless most are shared."""
    start = _shared(one, other)
    end = _shared(one[start:][::-1], other[start:][::-1])
    rests = one[start : len(one) - end], other[start : len(other) - end]
    places = set(range(start, len(one) - end)), set(range(start, len(other) - end))
    most = (1 - _NEARLY_THE_SAME) * (len(one) + len(other))
    matcher = SequenceMatcher(None, *rests, autojunk=max(map(len, rests)) > _MOST_WORDS_MATCHED)
    if (1 - matcher.quick_ratio()) * sum(map(len, rests)) > most:
        return set(), set()
    for *firsts, size in matcher.get_matching_blocks():
        for own, first in zip(places, firsts, strict=True):
            own.difference_update(range(start + first, start + first + size))
    return places if sum(map(len, places)) <= most else (set(), set())


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))


def _marked(nodes: Sequence[Node], places: Set[int], numbers: Iterator[int]) -> list[Node]:
    marked: list[Node] = []
    for node in nodes:
        if not isinstance(node, str):
            marked.append([node[0], *_marked(node[1:], places, numbers)])
            continue
        pieces, place = [], -2
        for piece in _WORD.findall(node):
            if piece.strip():
                place = next(numbers)
            # A space is marked between two marked words.
            pieces.append((place in places and bool(piece.strip() or place + 1 in places), piece))
        for differs, run in groupby(pieces, key=lambda piece: piece[0]):
            text = "".join(piece for _, piece in run)
            marked.append(["mark", text] if differs else text)
    return marked
