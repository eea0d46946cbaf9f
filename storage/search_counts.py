"""How often each query of a log was searched. DuckDB counts, and spills to a temporary folder."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import duckdb

from storage.engine import Connection, connect
from storage.errors import StorageError

_MEMORY = "350MB"
# Longer than anything that a person types. Such rows are pasted pages, or a scanner's.
LONGEST_QUERY = 2_000


class CountedQuery(NamedTuple):
    # What its spellings have in common.
    key: str
    # Its commonest spelling.
    text: str
    searches: int


class SearchCounts:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def unusable(self) -> int:
        """The searches that were blank, or too long."""
        [(searches,)] = self._connection.sql("SELECT sum(searches) FROM queries WHERE key = ''").fetchall()
        return int(searches or 0)

    def histogram(self) -> dict[int, int]:
        """How many queries were searched each number of times."""
        rows = self._connection.sql(
            "SELECT searches, count(*) FROM queries WHERE key <> '' GROUP BY searches"
        )
        return dict(rows.fetchall())

    def draw(self, wanted: Mapping[int, int], histogram: Mapping[int, int], seed: int) -> list[CountedQuery]:
        """At random, `wanted[n]` of the queries that were searched n times. The log's order plays no part."""
        # A lottery whose losers are never sorted. Each share lets through more than enough winners.
        shares = [
            (count + 10 * math.sqrt(count) + 40) / histogram[searches] for searches, count in wanted.items()
        ]
        rows = self._connection.execute(
            """
            WITH wanted AS (SELECT unnest($searches) AS searches, unnest($counts) AS count, unnest($shares) AS share),
            drawn AS (
                SELECT key, searches, md5_number_lower($seed || key) / 2 ** 64 AS ticket
                FROM queries JOIN wanted USING (searches)
                WHERE key <> '' AND ticket < share
                QUALIFY row_number() OVER (PARTITION BY searches ORDER BY ticket) <= count
            ),
            spelt AS (
                SELECT key, text, drawn.searches, sum(spellings.searches) AS uses
                FROM spellings JOIN drawn ON lower(text) = key GROUP BY ALL
            )
            SELECT key, first(text ORDER BY uses DESC, text DESC), searches FROM spelt
            GROUP BY key, searches ORDER BY searches DESC, key
            """,
            {"searches": list(wanted), "counts": list(wanted.values()), "shares": shares, "seed": f"{seed} "},
        )
        return [CountedQuery(*row) for row in rows.fetchall()]


@contextmanager
def count_searches(batches: Iterable[Any]) -> Iterator[SearchCounts]:
    """From Arrow tables of `query` and `count`. Spellings that differ in case or spacing are one query."""
    with (
        TemporaryDirectory(prefix="diffset-log-") as folder,
        connect() as connection,
    ):
        try:
            connection.execute("SET temp_directory = ?", [str(Path(folder, "spilled"))])
            connection.execute(f"SET memory_limit = '{_MEMORY}'; SET preserve_insertion_order = false")
            connection.execute(
                "SET enable_progress_bar = false; CREATE TABLE spellings (text VARCHAR, searches BIGINT)"
            )
            for batch in batches:
                connection.register("batch", batch)
                connection.execute(rf"""
                    INSERT INTO spellings
                    SELECT CASE WHEN query IS NULL OR length(query) > {LONGEST_QUERY} THEN ''
                        ELSE trim(regexp_replace(nfc_normalize(query), '[\pZ\p{{Cc}}\x{{feff}}]+', ' ', 'g'))
                    END, searches
                    FROM (SELECT query, sum(count) AS searches FROM batch WHERE count > 0 GROUP BY query)
                """)
            connection.execute(
                "CREATE TABLE queries AS SELECT lower(text) AS key, sum(searches)::BIGINT AS searches "
                "FROM spellings GROUP BY key"
            )
            yield SearchCounts(connection)
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise StorageError(
                f"Cannot count the log in {Path(folder).parent}: {str(error).splitlines()[0]} "
                "Make room there, or name a larger folder as TMPDIR."
            ) from error
