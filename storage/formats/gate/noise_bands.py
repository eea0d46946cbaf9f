"""A measured noise band, with when and on what it was measured."""

import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec

from storage.atomic import write_json
from storage.formats.gate import stamps
from storage.formats.tables.json_tables import read_json
from storage.formats.tables.streams import InputFile
from storage.messages import Action, Message, Option


@dataclass(frozen=True)
class NoiseBand:
    measured_at: datetime
    # By metric.
    bands: Mapping[str, Annotated[float, msgspec.Meta(ge=0, le=sys.float_info.max)]]
    runs: tuple[str, ...]
    settings: Mapping[str, Any]
    # Each None where it is not known.
    corpus_snapshot: str | None
    queries_hash: str | None
    qrels_hash: str | None

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "measured_at": self.measured_at.isoformat()}


def write_noise_band(path: Path, band: NoiseBand) -> None:
    write_json(path, {"format": stamps.FORMAT, **band.to_json()})


def read_noise_band(path: Path) -> NoiseBand:
    file = InputFile(path)
    try:
        return msgspec.convert(stamps.stamped(read_json(file), "measured_at", str(path)), NoiseBand)
    except ValueError:
        write_one = Action("noise", ("RUN...", Option("output", "FILE")))
        raise file.error(Message("this is not a noise band. Write one with ", write_one, ".")) from None
