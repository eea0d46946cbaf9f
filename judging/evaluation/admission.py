"""Which new answers may enter a log. None replaces a later answer unasked, or lands on words that nobody read."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from judging.evaluation.diffset import Pair
from judging.evaluation.grades import GRADE, PERSON, SCORE, SKIP, UNTOUCHED, Event, Ledger

# How the request id of a file's grade starts. A sheet is the offline queue, in whatever format it comes back.
FROM_FILE = "file-"
FROM_SHEET = FROM_FILE + "sheet-"


class Admission(NamedTuple):
    events: list[Event]
    # The rows of a file that say what their labeller has said already.
    repeats: int
    # Each admitted event that changes a grade, with the answer that it replaces.
    changes: list[tuple[Event, Event]]
    # Each row that is left out since its labeller's answer may be newer, with that answer.
    conflicts: list[tuple[Event, Event]]
    # Left out, since they answer another wording of their query.
    reworded: list[Event]


def admit(
    ledger: Ledger,
    events: Sequence[Event],
    text_hashes: Mapping[Pair, str],
    reworded: Collection[str],
    first_id: Callable[[Event], str],
    overwrite: bool,
) -> Admission:
    """`reworded` holds request ids. `first_id` gives the one that an answer has in the log where it was given."""
    found = Admission([], 0, [], [], [event for event in events if event.request_id in reworded])
    standing = {event.request_id: _own_answer(ledger, event) for event in events}
    new = [
        event
        for event in events
        if event.request_id not in reworded and not _repeats(event, standing[event.request_id])
    ]
    # An answer on another text is kept, and replaces nothing.
    replacing = {
        event.request_id: answer
        for event in new
        if (answer := standing[event.request_id])
        and (answer.grade, answer.marks) != (event.grade, event.marks)
        and event.text_hash in ("", text_hashes.get(event.pair, ""))
    }
    for event in new:
        answer = replacing.get(event.request_id)
        if (
            answer
            and not overwrite
            and _may_be_older(ledger, event, first_id(answer), len(replacing) == len(events))
        ):
            found.conflicts.append((event, answer))
        else:
            found.events.append(event)
            found.changes.extend([(event, answer)] if answer else [])
    return found._replace(repeats=len(events) - len(new) - len(found.reworded))


def _own_answer(ledger: Ledger, event: Event) -> Event | None:
    standing = (
        ledger.standings.get(event.pair, UNTOUCHED) if event.kind in (GRADE, SKIP, SCORE) else UNTOUCHED
    )
    answers = (*standing.answers, *standing.model_answers, *standing.withdrawn_answers)
    return next(
        (one for one in answers if (one.labeller, one.source) == (event.labeller, event.source)), None
    )


def _repeats(event: Event, answer: Event | None) -> bool:
    return (
        answer is not None
        and event.request_id.startswith(FROM_FILE)
        and (answer.grade, answer.marks) == (event.grade, event.marks)
        and event.score in (None, answer.score)
        and event.note in ("", answer.note)
        # A grade from the pool may go again, so the same one given here is worth keeping.
        and not answer.origin
    )


def _may_be_older(ledger: Ledger, event: Event, answer_id: str, only_corrects: bool) -> bool:
    """A sheet is filled in over days, so it corrects only what a sheet gave, and never back to an earlier grade.

    Another file is a correction. It goes back to an earlier grade only over a file's, and if it holds nothing else.
    """
    if event.source != PERSON or not event.request_id.startswith(FROM_FILE):
        return False
    goes_back = any(
        (one.labeller, one.grade, one.source) == (event.labeller, event.grade, PERSON)
        and one.text_hash in ("", event.text_hash)
        for one in ledger.history(event.pair)
    )
    if event.request_id.startswith(FROM_SHEET):
        return goes_back or not answer_id.startswith(FROM_SHEET)
    return goes_back and not (only_corrects and answer_id.startswith(FROM_FILE))
