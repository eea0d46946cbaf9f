"""Whether a grade log that came from elsewhere, or from a damaged file, is one that Diffset could have written."""

import json
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import Any

from judging.evaluation.diffset import Pair
from judging.evaluation.grades import (
    ADJUDICATE,
    GRADE,
    KINDS,
    MARKS,
    MAX_NOTE_LENGTH,
    MAX_SCORE,
    PERSON,
    RESTORE,
    SCORE,
    SKIP,
    SOURCES,
    UNDO,
    WITHDRAW,
    Event,
    Ledger,
)
from judging.evaluation.names import MAX_NAME_LENGTH

# The year 2096. Much later, a float could not tell an event's time from the next one's.
_LATEST_TIME = 4e9
_REQUEST_ID = re.compile(r"[!-~]{1,80}")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def is_text(value: Any) -> bool:
    return isinstance(value, str) and not _HALF_CHARACTER.search(value)


def is_name(value: Any) -> bool:
    plain = isinstance(value, str) and value.isprintable() and value == value.strip()
    return plain and 0 < len(value) <= MAX_NAME_LENGTH


def is_time(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= _LATEST_TIME


def _is_list_of_pairs(value: Any) -> bool:
    try:
        pairs = json.loads(value) if value != "" else []
    except (ValueError, TypeError, RecursionError):
        return False
    return isinstance(pairs, list) and all(
        isinstance(pair, list) and len(pair) == 2 and all(map(is_text, pair)) for pair in pairs
    )


_FIELDS: dict[str, Callable[[Any], bool]] = {
    "request_id": lambda value: isinstance(value, str) and bool(_REQUEST_ID.fullmatch(value)),
    "kind": lambda value: value in KINDS,
    "labeller": is_name,
    "recorded_at": is_time,
    "query_id": is_text,
    "doc_id": is_text,
    "text_hash": is_text,
    "grade": lambda value: value is None or (type(value) in (int, float) and value in range(10)),
    "note": lambda value: is_text(value) and len(value) <= MAX_NOTE_LENGTH,
    "source": lambda value: value in SOURCES,
    "target": is_text,
    "origin": lambda value: value == "" or is_name(value),
    "seconds": lambda value: value is None or is_time(value),
    "score": lambda value: value is None or (type(value) in (int, float) and abs(value) <= MAX_SCORE),
    "batch": is_text,
    "blanks": _is_list_of_pairs,
    "marks": lambda value: isinstance(value, str) and set(value.split()) <= set(MARKS),
}


def faults_in_log(events: Sequence[Event], query_ids: Container[str]) -> Iterator[str]:
    """What is wrong with each event of a whole log, by itself and beside those before it."""
    earlier: dict[str, Event] = {}
    for position, event in enumerate(events, 1):
        if fault := _fault(event, earlier, query_ids):
            yield f"event {position:,} {fault}"
        else:
            earlier[event.request_id] = event


def _fault(event: Event, earlier: Mapping[str, Event], query_ids: Container[str]) -> str | None:
    for name, value in zip(Event._fields, event, strict=True):
        if not _FIELDS[name](value):
            return f"has {value!r:.60} as its {name}"
    if event.request_id in earlier:
        return "repeats an earlier request id"
    if (event.grade is not None) != (event.kind in (GRADE, ADJUDICATE)):
        return f"is of the kind {event.kind}, with {'no' if event.grade is None else 'a'} grade"
    if event.kind == SCORE and event.score is None:
        return "is of the kind score, with no score"
    if event.score is not None and event.source == PERSON:
        return "is a person's, with a model's score"
    if event.kind in (WITHDRAW, RESTORE):
        return None
    if event.query_id not in query_ids or not event.doc_id:
        return f"is for query {event.query_id!r:.60} and document {event.doc_id!r:.60}, which are unknown"
    if event.kind == ADJUDICATE and event.source != PERSON:
        return "is a model's adjudication"
    if event.kind == UNDO and not _may_undo(event, earlier.get(event.target)):
        return "undoes nothing that its labeller could undo"
    return None


def _may_undo(undo: Event, target: Event | None) -> bool:
    if target is None or target.pair != undo.pair:
        return False
    return target.kind == ADJUDICATE or (target.kind in (GRADE, SKIP) and target.labeller == undo.labeller)


def faults_in_grades(
    events: Iterable[Event],
    text_hashes: Mapping[Pair, str],
    scale: Container[float],
    in_base: Callable[[Pair], bool],
) -> Iterator[str]:
    """Grades that stand, and must not. One that was undone may be on a scale that has changed since."""
    ledger = Ledger(text_hashes)
    # Without withdrawals, since a withdrawn grade can come back.
    ledger.add(event for event in events if event.kind not in (WITHDRAW, RESTORE))
    for pair, standing in ledger.standings.items():
        for event in (*standing.answers, *standing.model_answers, standing.adjudication):
            if event is None or event.grade is None:
                continue
            about = f"{event.labeller}'s grade for query {pair[0]!r:.60} and document {pair[1]!r:.60}"
            if event.grade not in scale:
                yield f"{about} is {event.grade:g}, which is not on the scale"
            elif in_base(pair):
                yield f"{about} would override the base qrels"
