"""The gate's history: one JSON object a line, only ever appended, so that it can live in git."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from storage import atomic
from storage.errors import StorageError
from storage.formats.gate import stamps
from storage.formats.tables.streams import InputFile


class Move(NamedTuple):
    """One metric, before and after. None is a value that was not measured."""

    metric: str
    baseline: float | None
    candidate: float | None
    # The rule and its outcome, where one was checked.
    rule: str = ""
    status: str = ""


@dataclass(frozen=True)
class Record:
    time: datetime
    # check, ship, override, revert or monitor.
    event: str
    change: str
    verdict: str
    reason: str = ""
    moves: tuple[Move, ...] = ()
    # Each setting that differs, as [baseline, candidate].
    changed_settings: Mapping[str, Annotated[list[Any], msgspec.Meta(min_length=2, max_length=2)]] = field(
        default_factory=dict
    )
    # What was measured, and on what: paths relative to the history, hashes and the scoring.
    inputs: Mapping[str, Any] = field(default_factory=dict)

    def range_of(self, metric: str) -> tuple[float | None, float, float] | None:
        """Where the scores lacked labels: the delta if there was a forecast, and its two ends."""
        with suppress(msgspec.ValidationError):
            ranges = msgspec.convert(self.inputs.get("ranges"), dict[str, tuple[float | None, float, float]])
            return ranges.get(metric)
        return None

    def delta_of(self, move: Move) -> float | None:
        """The best that was known of it."""
        if found := self.range_of(move.metric):
            return found[0]
        return None if move.baseline is None or move.candidate is None else move.candidate - move.baseline

    def to_json(self) -> dict[str, Any]:
        moves = [move._asdict() for move in self.moves]
        return {**asdict(self), "time": self.time.isoformat(), "moves": moves}


def history_path(gate_file: Path) -> Path:
    return gate_file.with_suffix(".history.jsonl")


def read_history(path: Path) -> list[Record]:
    """Oldest first, in whatever order a merge has left the lines."""
    if not path.exists():
        return []
    file = InputFile(path)
    records = [_record(file, number, line) for number, line in file.lines() if line.strip()]
    return sorted(records, key=lambda record: record.time)


def _record(file: InputFile, number: int, line: str) -> Record:
    try:
        fields = stamps.stamped(json.loads(line), "time", str(file.path), number)
        moves = msgspec.convert(fields.get("moves"), list[dict[str, Any]])
        # A move is stored by its fields' names, and msgspec takes a named tuple as a list.
        fields["moves"] = [[move.get(name) for name in Move._fields] for move in moves]
        return msgspec.convert(fields, Record)
    except (ValueError, RecursionError):
        raise file.error(
            "this is not a whole record. Remove the line; after a merge conflict, keep both sides' records.",
            number,
        ) from None


def append_record(path: Path, record: Record) -> None:
    """One write to the end of the file, so that two processes never mix their lines."""
    line = json.dumps({"format": stamps.FORMAT, **record.to_json()}).encode() + b"\n"
    try:
        with path.open("ab+", buffering=0) as stream:
            if size := stream.seek(0, os.SEEK_END):
                stream.seek(size - 1)
                line = line if stream.read(1) == b"\n" else b"\n" + line
            if (written := stream.write(line)) != len(line):
                stream.truncate(stream.tell() - written)
                raise OSError("the disk is full")
            atomic.flush(stream.fileno())
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror or error}. Nothing was recorded. "
            "Check that the file is writable and the disk has room, then try again."
        ) from error
