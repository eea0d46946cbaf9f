"""How often each query of a log was searched. DuckDB counts, and spills to a temporary folder."""

import math
from collections import Counter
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

# Searched this often, a query is no longer one person's, as a shop's own phone number is not.
_COMMON = 10
_PERSONAL = "|".join(
    [
        r"[\pL\d._%+-]+(@|%40)[\pL\d-]+\.\pL{2}",
        # Phone, card, account and order numbers. Thirteen digits are a product's or a book's code.
        r"(^|\D)(\d{9,12}|\d{14,})(\D|$)",
        r"\+\d[\d ()./-]{7,}\d|\b0\d{1,4}[ /-]\d[\d -]{4,}\d\b|\b\d{3}\)?[ .-]?\d{3}[ .-]\d{4}\b",
        r"\b\d{3}-\d\d-\d{4}\b|\b(\d{4}[ -]){3}\d{2}|\b(\d{1,3}\.){3}\d{1,3}\b",
        r"\b\d+[a-z]?,? (\pL+ ){1,3}(street|st|road|rd|avenue|ave|lane|boulevard|blvd)(\.?,|\.?$| apt\b)",
        r"\b(password|passwd|pwd|token|api.?key) ?[:=] ?\S",
    ]
)
# What analytics tools and engines log where nothing was typed.
_PLACEHOLDERS = r"\((not set|not provided|other|none|empty|blank|data not available)\)|\*|\*:\*|-"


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
        """The searches that were blank, a placeholder, or too long."""
        [(searches,)] = self._connection.sql("SELECT sum(searches) FROM queries WHERE key = ''").fetchall()
        return int(searches or 0)

    def drop_totals(self, label: str) -> list[str]:
        """Leaves out a "query" that is called a total, and was searched as often as all the others together."""
        rows = self._connection.execute(
            """
            DELETE FROM queries WHERE regexp_full_match(rtrim(key, ':'), ?)
            AND searches >= (SELECT sum(searches) FROM queries WHERE key <> '') / 2
            AND (SELECT count(*) FROM queries) > 2
            RETURNING key
            """,
            [label],
        )
        return [key for (key,) in rows.fetchall()]

    def drop_personal(self) -> dict[int, int]:
        """Leaves out the rare queries that look like someone's details, and gives their histogram."""
        rows = self._connection.execute(
            f"DELETE FROM queries WHERE searches < {_COMMON} AND regexp_matches(key, ?) RETURNING searches",
            [_PERSONAL],
        )
        return Counter(searches for (searches,) in rows.fetchall())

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
    """From Arrow tables of `query` and `count`. Spellings that differ in case or spacing are one query.

    Rows with the same query and `search_id` are one search.
    """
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
            connection.execute("CREATE TABLE events (query VARCHAR, search_id VARCHAR)")
            for batch in batches:
                connection.register("batch", batch)
                if "search_id" in batch.column_names:
                    connection.execute(
                        "INSERT INTO events SELECT DISTINCT query, search_id FROM batch WHERE search_id <> ''"
                    )
                    _add(connection, "(FROM batch WHERE search_id = '')")
                else:
                    _add(connection, "batch")
            _add(connection, "(SELECT query, 1 AS count FROM (SELECT DISTINCT * FROM events))")
            connection.execute(
                "CREATE TABLE queries AS SELECT key, sum(searches)::BIGINT AS searches FROM ("
                "SELECT if(regexp_full_match(lower(text), ?), '', lower(text)) AS key, searches FROM spellings"
                ") GROUP BY key",
                [_PLACEHOLDERS],
            )
            yield SearchCounts(connection)
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise StorageError(
                f"Cannot count the log in {Path(folder).parent}: {str(error).splitlines()[0]} "
                "Make room there, or name a larger folder as TMPDIR."
            ) from error


def _add(connection: Connection, rows: str) -> None:
    connection.execute(rf"""
        INSERT INTO spellings
        SELECT CASE WHEN query IS NULL OR length(query) > {LONGEST_QUERY} THEN ''
            ELSE trim(regexp_replace(nfc_normalize(query), '[\pZ\p{{Cc}}\x{{feff}}]+', ' ', 'g'))
        END, searches
        FROM (SELECT query, sum(count) AS searches FROM {rows} WHERE count > 0 GROUP BY query)
    """)
