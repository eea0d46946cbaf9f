"""Parquet files, read in batches whose size is bounded in bytes as well as rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from storage.formats import limits
from storage.formats.tables.columns import Matcher
from storage.formats.tables.rows import Row, Shape
from storage.formats.tables.streams import InputFile
from storage.formats.tables.table import Table

_BATCH_ROWS = 2_048
_BATCH_BYTES = 32 * limits.MB
_LONG_ROW_BYTES = 100_000


@dataclass(frozen=True)
class ParquetRows:
    file: InputFile
    shape: Shape

    def parts(self, size: int) -> Iterator[tuple[int, Any]]:
        """Arrow record batches, each with the number of its first row."""
        with _parquet(self.file) as parquet:
            done = unpacked = 0
            longest = _longest_row(self.file, parquet)
            for batch in parquet.iter_batches(max(1, min(size, _BATCH_BYTES // longest))):
                # Rows can share one long value, which the file then holds only once.
                unpacked += batch.nbytes if longest > _LONG_ROW_BYTES else 0
                if unpacked > _BATCH_BYTES and limits.is_bomb(self.file.path.stat().st_size, unpacked):
                    raise self.file.bomb()
                yield done + 1, batch
                done += batch.num_rows
                self.file.report(done / max(parquet.metadata.num_rows, 1))

    def rows_of(self, first: int, batch: Any) -> Iterator[Row]:
        with self.file.damage_reported("Parquet"):
            columns = [column.to_pylist() for column in batch.columns]
        for number, cells in enumerate(zip(*columns, strict=True), first):
            if any(cell is not None for cell in cells):
                yield Row(self.shape, number, cells)

    def arrow_column(self, batch: Any, position: int) -> Any:
        return batch.column(position)

    def __call__(self) -> Iterator[Row]:
        for first, batch in self.parts(_BATCH_ROWS):
            yield from self.rows_of(first, batch)


@contextmanager
def _parquet(file: InputFile, **settings: Any) -> Iterator[Any]:
    import pyarrow.parquet as pq

    with file.damage_reported("Parquet"), file.binary() as stream:
        yield pq.ParquetFile(stream, buffer_size=limits.MB, pre_buffer=False, **settings)


def _longest_row(file: InputFile, parquet: Any) -> int:
    """The most bytes that a row can take from values that the file stores once for many rows."""
    import pyarrow.compute as pc

    metadata, longest = parquet.metadata, 1
    paths = [column.path for column in parquet.schema if column.physical_type == "BYTE_ARRAY"]
    with _parquet(file, metadata=metadata, read_dictionary=paths) as encoded:
        for number in range(metadata.num_row_groups):
            group, row = metadata.row_group(number), 0
            for chunk in map(group.column, range(group.num_columns if group.num_rows else 0)):
                size, repeats = chunk.total_uncompressed_size, -(-chunk.num_values // group.num_rows)
                if size > 4 * _BATCH_BYTES and limits.is_bomb(chunk.total_compressed_size, size):
                    raise file.bomb()
                if chunk.path_in_schema not in paths:
                    continue
                shares_prefixes = "DELTA_BYTE_ARRAY" in chunk.encodings
                if size * chunk.num_values <= _BATCH_BYTES or not (
                    chunk.has_dictionary_page or shares_prefixes
                ):
                    continue
                # The first row brings the group's whole dictionary with it.
                reader = parquet if shares_prefixes else encoded
                values = next(
                    reader.iter_batches(1, [number], [chunk.path_in_schema], use_threads=False)
                ).column(0)
                while values.type.num_fields:
                    values = values.values if hasattr(values, "values") else values.field(0)
                values = getattr(values, "dictionary", values)
                row += repeats * (pc.max(pc.binary_length(values)).as_py() or 0)
            longest = max(longest, row)
    if longest > 4 * _BATCH_BYTES:
        raise file.bomb()
    return longest


def open_parquet(file: InputFile, matcher: Matcher) -> Table:
    with _parquet(file) as parquet:
        header = parquet.schema_arrow.names
    shape = Shape(matcher.source, matcher.require(header), unit="row")
    return Table("Parquet", header, shape, ParquetRows(file, shape), file.path)
