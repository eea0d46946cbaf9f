"""Voting without the page: the queue as rows, and a file of votes as grades."""

from collections.abc import Mapping, Sequence
from typing import Any

from judging.answers.ballots import BOTH, VOTES, ballots_of, marks_for, passages_of
from judging.errors import Message, Option
from judging.evaluation.alignment import key_by_id
from judging.evaluation.diffset import Pair
from judging.evaluation.grades import LEFT, RIGHT
from judging.state.contents import Contents
from storage.formats.records import GradeRow, Reading, ReadOptions, Source
from storage.formats.tables.columns import QUERY_ID, shown
from storage.formats.tables.reader import Row, Schema, open_table

VOTES_FILE = Schema(
    "votes",
    roles={
        "query_id": (*QUERY_ID, "question"),
        "vote": ("vote",),
        "unsupported": ("unsupported",),
        "note": ("note", "reason"),
        LEFT: (LEFT,),
        RIGHT: (RIGHT,),
    },
    required=("query_id", "vote"),
)
_NEITHER = ("", "none", "neither")
# A spreadsheet cuts a long cell short, and may change its white space and its first sign.
_LETTERS_COMPARED = 10_000


def queue_rows(contents: Contents, pairs: Sequence[Pair], with_text: bool) -> list[dict[str, Any]]:
    """`with_text` adds the question, and each answer's passages."""
    ballots, passages = ballots_of(contents, pairs), passages_of(contents, pairs if with_text else ())
    rows = []
    for pair in pairs:
        row: dict[str, Any] = {"query_id": pair[0], LEFT: ballots[pair].left, RIGHT: ballots[pair].right}
        if with_text:
            query = contents.queries[pair[0]]
            row |= {"query_text": query.text, "description": query.description}
            for side, given in zip((LEFT, RIGHT), passages[pair], strict=True):
                row[f"{side}_passages"] = [f"{one.title}\n{one.text}".strip() for one in given.values()]
        rows.append(row)
    return rows


def read_votes(
    contents: Contents, source: Source, options: ReadOptions, ignore_extra: bool
) -> tuple[list[GradeRow], Reading]:
    """Each vote as a grade for its question's ballot. Rows without a vote are left out."""
    if isinstance(source, Mapping) and all(isinstance(one, str) for one in source.values()):
        source = {"query_id": list(source), "vote": list(source.values())}
    table = open_table(source, VOTES_FILE, options)
    rows = [row for row in table if _has_vote(row)]
    texts = {key: query.text for key, query in contents.queries.items()}
    keys = {row.id("query_id"): row.id("query_id") for row in rows}
    ids = {given: key for key, given in key_by_id(keys, texts, texts).items()}
    pairs = {pair[0]: pair for pair in contents.text_hashes}
    ballots = ballots_of(contents, pairs.values() if {LEFT, RIGHT} & table.columns.keys() else ())
    votes: dict[str, GradeRow] = {}
    for row in rows:
        key = ids.get(row.id("query_id"), row.id("query_id"))
        if key not in pairs and not ignore_extra:
            fault = "has the same answer from both systems" if key in texts else "is not in this comparison"
            fix = Message(". Nothing was saved. Remove such rows, or add ", Option("ignore_extra"), ".")
            raise row.error(f"question {shown(key)} {fault}" + fix)
        pair = pairs.get(key, (key, ""))
        for side in (LEFT, RIGHT) if pair in ballots else ():
            if not row.is_blank(side) and _letters(row.text(side)) != _letters(getattr(ballots[pair], side)):
                raise row.error(
                    f"the {side} answer to {shown(key)} is not the one in this comparison. Nothing was saved. "
                    "Vote on the answers as its own queue lists them."
                )
        vote = _word(row, "vote", VOTES)
        marks = marks_for(_word(row, "unsupported", (LEFT, RIGHT, BOTH)))
        given = GradeRow(*pair, float(VOTES.index(vote)), row.line, row.text("note"), marks=marks)
        if (votes.setdefault(key, given).grade, votes[key].marks) != (given.grade, marks):
            raise row.error(f"question {shown(key)} has two votes. Keep one, and give each labeller a file.")
    return list(votes.values()), table.reading(len(votes))


def _has_vote(row: Row) -> bool:
    if row.is_blank("vote") and row.text("unsupported").strip().lower() not in _NEITHER:
        raise row.error("an answer is marked as unsupported, and there is no vote. Give left, right or tie.")
    return not row.is_blank("vote")


def _word(row: Row, role: str, words: Sequence[str]) -> str:
    word = row.text(role).strip().lower()
    if role == "unsupported" and word in _NEITHER:
        return ""
    if word not in words:
        raise row.error(
            f"{role} is {shown(row.raw(role))}. Nothing was saved. Give one of {', '.join(words)}, or leave it blank."
        )
    return word


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))[:_LETTERS_COMPARED]
