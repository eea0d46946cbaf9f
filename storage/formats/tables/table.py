"""What every reader of a table returns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from storage.errors import InputError
from storage.formats.records import Reading
from storage.formats.tables.columns import listed
from storage.formats.tables.rows import Row, Shape

_ENDINGS = {".gz", ".txt", ".trec", ".run", ".res", ".qrels", ".qrel", ".csv", ".tsv", ".tab", ".xlsx"}
_ENDINGS |= {".json", ".jsonl", ".ndjson", ".parquet", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz"}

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
    # The line that holds the names, 0 if none does, and None in a format that has no header row.
    header_row: int | None = None
    # Whether the layout settles each column's role, so that no other column can be meant.
    fixed: bool = False
    # The fields of the file that roles were taken from, where a layout calls them otherwise.
    origins: Mapping[str, str] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Row]:
        return self.rows()

    @property
    def source(self) -> str:
        return self.shape.source

    @property
    def columns(self) -> dict[str, str]:
        """Each role that was found, with the name of its column."""
        return {role: self.header[position] for role, position in self.shape.positions.items()}

    def by_name(self, row: Row) -> dict[str, Any]:
        """A row's cells under the names of their columns, whether those play a role or not."""
        return dict(zip(row.shape.names or self.header, row.cells, strict=False))

    def sample(self, size: int) -> list[dict[str, Any]]:
        """The first rows, by name. A fault is left for the whole reading to report."""
        records = []
        with suppress(InputError):
            for row in islice(self, size):
                records.append(self.by_name(row))
        return records

    def reading(self, rows: int, warnings: Sequence[str] = ()) -> Reading:
        if totals := sorted(self.shape.totals):
            lines = listed(list(map(str, totals)))
            warnings = (*warnings, f"the totals on line{'s' * (len(totals) > 1)} {lines} were left out.")
        named = tuple(f"{self.source}: " + warning for warning in (*self.warnings, *warnings))
        name = bare_name(self.path) if self.path else ""
        return Reading(self.source, name, self.layout, rows, {**self.columns, **self.origins}, named)


def rows_above(
    header_line: int, header: Sequence[object], sample: Iterable[tuple[int, Sequence[object]]]
) -> tuple[str, ...]:
    """A warning if what stands above the header is as wide as a row, as it is once a file has been sorted."""

    def width(cells: Sequence[object]) -> int:
        return sum(cell not in (None, "") for cell in cells)

    wide = [number for number, cells in sample if number < header_line and width(cells) >= width(header)]
    if not wide:
        return ()
    return (
        f"the header is on line {header_line}, and nothing above it was read, though line {wide[0]} looks "
        "like a row. If it is one, move the header to the top.",
    )


def bare_name(path: Path) -> str:
    """A file's name without the endings that name its format, so that `bm25-k0.9.trec.gz` keeps its 9."""
    while path.suffix.lower() in _ENDINGS:
        path = Path(path.stem)
    return path.name
