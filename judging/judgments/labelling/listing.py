"""The queue as a list, for scripts and for grading offline."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from judging.answers.offline import queue_rows
from judging.errors import Action, JudgingError, Message, Option, counted
from judging.evaluation.backlog import blind_order
from judging.evaluation.diffset import Pair
from judging.evaluation.names import checked_name
from judging.inputs.sources import CHUNK
from judging.judgments.labelling.plans import in_order
from judging.state.comparison import State
from storage.errors import InputError
from storage.formats.exports.writing import write_queue
from storage.formats.records import ExportRow
from storage.formats.retrieval.qrels import read_grade_rows

if TYPE_CHECKING:
    import pandas as pd

_WITH_TEXT = ("query_id", "doc_id", "query_text", "description", "title", "text", "text_hash", "query_hash")


class QueuedPair(NamedTuple):
    query_id: str
    doc_id: str


@dataclass(frozen=True)
class Queue:
    name: str
    pairs: tuple[QueuedPair, ...]
    # How many there are without the limit.
    total: int
    warnings: tuple[str, ...]
    _state: State = field(repr=False, compare=False)

    @property
    def of_answers(self) -> bool:
        return self._state.record.of_answers

    def rows(self) -> list[ExportRow]:
        """The pairs with their texts."""
        return self._state.contents.rows(self.pairs)

    def to_json(self, *, with_text: bool = False) -> dict[str, Any]:
        pairs = [pair._asdict() for pair in self.pairs]
        if self.of_answers:
            pairs = queue_rows(self._state.contents, self.pairs, with_text)
        elif with_text:
            rows = self.rows()
            pairs = [{name: getattr(row, name) for name in _WITH_TEXT} for row in rows]
            if any(row.fields for row in rows):
                pairs = [{**pair, "fields": dict(row.fields)} for pair, row in zip(pairs, rows, strict=True)]
        return {"name": self.name, "total": self.total, "pairs": pairs, "warnings": list(self.warnings)}

    def to_frame(self) -> "pd.DataFrame":
        """With a blank `grade` column. Fill it in, and give the frame to `record`."""
        import pandas as pd

        pairs = self.to_json(with_text=True)["pairs"]
        if self.of_answers:
            columns = list(pairs[0]) if pairs else ["query_id", "left", "right"]
            return pd.DataFrame(pairs, columns=columns).assign(vote=None, unsupported=None)
        return pd.DataFrame(pairs, columns=list(pairs[0] if pairs else _WITH_TEXT)).assign(grade=None)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Writes a workbook to grade offline, which `record` reads back."""
        if self.of_answers:
            raise JudgingError(
                "Answers are too long for a workbook. Vote on the Judge page, or list them as JSON."
            )
        if not str(path).lower().endswith(".xlsx"):
            raise JudgingError(f"The offline queue is a workbook, so {path} must end in .xlsx.")
        state, rows = self._state, self.rows()
        _protect_unrecorded(state, Path(path))
        if state.record.provenance.unit == CHUNK:
            rows = [replace(row, doc_id=state.contents.token((row.query_id, row.doc_id))) for row in rows]
        levels = [
            (level.grade, f"{level.label}: {level.meaning}" if level.meaning else level.label)
            for level in state.settings.scale.levels
        ]
        write_queue(path, rows, levels, state.settings.guidelines)


def _protect_unrecorded(state: State, path: Path) -> None:
    if not path.is_file() or not path.stat().st_size:
        return
    recorded = {
        (event.query_id, doc_id, event.grade)
        for event in state.events
        for doc_id in (event.doc_id, state.contents.token(event.pair))
    }
    try:
        rows, _ = read_grade_rows(path)
    except InputError as error:
        raise JudgingError(
            f"{path} may hold grades, so write the queue to another file. " + error.message
        ) from None
    if lost := sum((row.query_id, row.doc_id, row.grade) not in recorded for row in rows):
        raise JudgingError(
            Message(
                f"{path} holds {counted(lost, 'grade')} that {state.record.name!r} lacks. Record "
                "the file with ",
                Action("grade"),
                ", or write the queue to another one.",
            )
        )


def queue(state: State, limit: int | None, labeller: str | None, unread_by: str | None = None) -> Queue:
    if limit is not None and limit < 0:
        raise JudgingError(f"The limit must be 0 or more, not {limit}.")
    people, warnings = state.by_people, []
    pairs: Iterator[Pair]
    if labeller is not None:
        labeller, backlog, seed = checked_name("labeller", labeller), people.backlog(), state.record.uid
        first = backlog.first_for(labeller)
        passed = blind_order(seed, backlog.answered_by_others(labeller, second_opinion=False))
        is_open = partial(backlog.is_open_to, labeller)
        again, seen = set(first), {*first, *people.queued()}
        total = sum(map(is_open, seen.union(passed)))
        rest = (pair for pair in in_order(people) if pair not in again)
        pairs = filter(is_open, chain(first, rest, (pair for pair in passed if pair not in seen)))
    else:
        pairs, total = in_order(state), len(state.queued())
        if people is not state and (unchecked := len(state.models.unchecked.intersection(people.queued()))):
            left = f"{counted(unchecked, 'pair')} left out, since a model's grades count for them. "
            warnings.append(Message(left, Option("labeller"), " lists them for a person to check."))
        if left_out := len(state.ungraded()) - total:
            warnings.append(
                Message(
                    f"{counted(left_out, 'pair')} without a grade left out: someone could not judge "
                    "them, or they wait for adjudication. ",
                    Option("labeller"),
                    " lists those that another person can take.",
                )
            )
    if unread_by is not None:
        read = {
            pair
            for pair, standing in state.standings.items()
            if any(answer.labeller == unread_by for answer in standing.model_answers)
        }
        pairs, total = (
            (pair for pair in pairs if pair not in read),
            total - len(read.intersection(state.queued())),
        )
    listed = tuple(map(QueuedPair._make, islice(pairs, limit)))
    return Queue(state.record.name, listed, total, tuple(warnings), state)
