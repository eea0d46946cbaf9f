"""A measured noise band, with when and on what it was measured."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from storage.formats.gate import stamps
from storage.formats.tables.json_tables import read_json
from storage.formats.tables.streams import InputFile
from storage.formats.vectors.settings import write_json


@dataclass(frozen=True)
class NoiseBand:
    measured_at: datetime
    # By metric.
    bands: Mapping[str, float]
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
    fields = read_json(file)
    try:
        stamps.refuse_newer(fields, str(path))
        bands = {metric: float(band) for metric, band in fields["bands"].items()}
        if all(0 <= band < math.inf for band in bands.values()):
            return NoiseBand(
                stamps.parse_time(fields["measured_at"]),
                bands,
                tuple(fields["runs"]),
                dict(fields["settings"]),
                *(fields[name] for name in ("corpus_snapshot", "queries_hash", "qrels_hash")),
            )
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        pass
    raise file.error("this is not a noise band. Write one with `diffset noise RUN... -o FILE`.")
