"""Checking and saving what the grading page sends."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from judging.errors import JudgingError
from judging.evaluation.grades import GRADE, LEFT, MAX_NOTE_LENGTH, PERSON, RIGHT, SKIP, UNDO, Event
from judging.evaluation.selection import PICKED, QUEUE
from judging.state.log import Log

MOST_AT_ONCE = 2_000
_LONGEST_LOOK_SECONDS = 3_600
_REQUEST_ID = re.compile(r"[!-~]{1,80}")
_TEXT_HASH = re.compile(r"[0-9a-f]{32}|")


@dataclass(frozen=True)
class Receipt:
    # Request ids that are in the log, from now or from before.
    saved: tuple[str, ...]
    # Request ids that never will be, each with the reason. An entry in neither is to be sent again.
    rejected: Mapping[str, str]


def save(log: Log, labeller: str, outbox: Sequence[Mapping[str, Any]]) -> Receipt:
    new: dict[str, Event] = {}
    saved, rejected, asked = [], {}, {}
    for entry in outbox[:MOST_AT_ONCE] if isinstance(outbox, list | tuple) else ():
        request_id = entry.get("id") if isinstance(entry, Mapping) else None
        if not isinstance(request_id, str):
            continue
        try:
            known = log.ledger.events.get(request_id) or new.get(request_id)
            if known is None:
                new[request_id] = _event(log, labeller, entry, new)
                asked[request_id] = _text(entry, "query_hash")
            elif known.labeller != labeller:
                raise JudgingError("Another labeller has used this request id.")
            saved.append(request_id)
        except JudgingError as error:
            rejected[request_id] = str(error)
    admitted = log.admit(list(new.values()), asked)
    log.append(admitted.events)
    rejected |= {event.request_id: "The query was reworded after you read it." for event in admitted.reworded}
    refused = {event.request_id for event in admitted.reworded}
    return Receipt(tuple(one for one in saved if one not in refused), rejected)


def _event(log: Log, labeller: str, entry: Mapping[str, Any], new: Mapping[str, Event]) -> Event:
    request_id, kind = entry["id"], entry.get("kind")
    if not _REQUEST_ID.fullmatch(request_id):
        raise JudgingError("The request id is not 1 to 80 plain characters.")
    if kind == UNDO:
        target_id = _text(entry, "target")
        target = log.ledger.events.get(target_id) or new.get(target_id)
        if (
            not target
            or (target.labeller, target.source) != (labeller, PERSON)
            or target.kind not in (GRADE, SKIP)
        ):
            raise JudgingError("There is no such grade of yours to undo.")
        return Event(request_id, UNDO, labeller, 0, *target.pair, target=target_id)
    if kind not in (GRADE, SKIP):
        raise JudgingError("An entry is a grade, a skip or an undo.")
    pair = log.contents.pair_by_token.get(_text(entry, "pair"))
    if pair is None:
        raise JudgingError("That pair is not in this comparison's queue.")
    # The hash of the text on screen. If the text has changed since, the grade is kept and the pair asked again.
    text_hash = _text(entry, "text_hash") or log.contents.text_hashes.get(pair, "")
    if not _TEXT_HASH.fullmatch(text_hash):
        raise JudgingError("The text's hash is malformed.")
    grade, seconds = _number(entry, "grade"), _number(entry, "seconds")
    if kind == GRADE and grade not in log.settings.scale.grades:
        raise JudgingError("That grade is not on this comparison's scale.")
    marks = _text(entry, "marks").split() if kind == GRADE and log.record.of_answers else []
    return Event(
        request_id,
        kind,
        labeller,
        0,
        *pair,
        text_hash=text_hash,
        grade=grade if kind == GRADE else None,
        # A browser's string can hold half a character, which no file can.
        note=_text(entry, "note")[:MAX_NOTE_LENGTH].encode(errors="replace").decode(),
        seconds=seconds,
        marks=" ".join(side for side in (LEFT, RIGHT) if side in marks),
        batch=PICKED if pair[0] in log.settings.whole_queries else QUEUE,
    )


def _text(entry: Mapping[str, Any], key: str) -> str:
    value = entry.get(key)
    return value if isinstance(value, str) else ""


def _number(entry: Mapping[str, Any], key: str) -> float | None:
    value = entry.get(key)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return float(value) if value is not None and is_number and 0 <= value <= _LONGEST_LOOK_SECONDS else None
