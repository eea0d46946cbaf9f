"""Which change moved which number."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from judging.errors import Action, Message, Option, unknown_name
from judging.evaluation.analysis import have_met
from judging.evaluation.rules.metrics import Metric
from judging.gate import wording
from judging.render.blocks import span
from storage.formats.gate.history import Record, read_history

HEADERS = ("When (UTC)", "Event", "Change", "Metric", "Before", "After", "Delta", "Outcome", "Note")
NUMERIC = (4, 5, 6)
NO_TREND = Message(
    "Each record was scored on the labels of its day, so its scores cannot be set beside another's. For a trend, run ",
    Action("history", (Option("revisions", "A,B,C"), Option("retriever", "MODULE:FUNCTION"))),
    ".",
)


@dataclass(frozen=True)
class History:
    path: Path
    # Oldest first.
    records: tuple[Record, ...]

    def to_json(self) -> dict[str, Any]:
        return {"history": str(self.path), "records": [record.to_json() for record in self.records]}


def history(path: Path, metric: str | None) -> History:
    records = read_history(path)
    if metric is not None:
        wanted = str(Metric.parse(metric))
        known = {move.metric for record in records for move in record.moves}
        if wanted not in known:
            raise unknown_name("recorded metric", wanted, known)
        kept = ((one, tuple(move for move in one.moves if move.metric == wanted)) for one in records)
        records = [replace(record, moves=moves) for record, moves in kept if moves]
    return History(path, tuple(records))


def rows(record: Record) -> Iterator[tuple[str, ...]]:
    """One for each metric, with a cell for each of HEADERS. Only the first says what the record is."""
    what = f"{record.time:%Y-%m-%d %H:%M}", record.event, record.change
    note = "; ".join(filter(None, (wording.settings(record.changed_settings), record.reason)))
    if not record.moves:
        yield *what, "", "", "", "", "", note
    for move in record.moves:
        metric, before, after, _, status = move
        delta = wording.value(metric, record.delta_of(move), "+")
        if found := record.range_of(metric):
            # Such scores would show how much was labelled.
            before = after = None
            delta = delta if have_met(found[1:]) else f"{delta} ({span(found[1:])})".removeprefix("- ")
        values = wording.value(metric, before), wording.value(metric, after), delta
        yield *what, metric, *values, status.replace("_", " "), note
        what, note = ("", "", ""), ""
