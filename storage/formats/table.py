"""What every reader of a table returns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from storage.formats.records import Reading
from storage.formats.rows import Row, Shape

_ENDINGS = {".gz", ".txt", ".trec", ".run", ".res", ".qrels", ".qrel", ".csv", ".tsv", ".tab", ".xlsx"}
_ENDINGS |= {".json", ".jsonl", ".ndjson", ".parquet"}

# How far down a header is looked for, and how many rows show a table's habits.
SAMPLE_ROWS = 50


@dataclass(frozen=True)
class Table:
    """Iterate over it for its rows. That reads the source afresh each time, and keeps none of it."""

    layout: str
    header: Sequence[str]
    shape: Shape
    rows: Callable[[], Iterator[Row]]
    path: Path | None = None
    warnings: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Row]:
        return self.rows()

    @property
    def source(self) -> str:
        return self.shape.source

    @property
    def columns(self) -> dict[str, str]:
        """Each role that was found, with the name of its column."""
        return {role: self.header[position] for role, position in self.shape.positions.items()}

    def reading(self, rows: int, warnings: Sequence[str] = ()) -> Reading:
        named = tuple(f"{self.source}: {warning}" for warning in (*self.warnings, *warnings))
        name = bare_name(self.path) if self.path else ""
        return Reading(self.source, name, self.layout, rows, self.columns, named)


def bare_name(path: Path) -> str:
    """A file's name without the endings that name its format, so that `bm25-k0.9.trec.gz` keeps its 9."""
    while path.suffix.lower() in _ENDINGS:
        path = Path(path.stem)
    return path.name
