"""A file that holds the runs of several systems, told apart by a column."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, pairwise, takewhile
from typing import Any

from storage.errors import InputError
from storage.formats.records import Reading
from storage.formats.retrieval.layouts.grouped_runs import GROUP
from storage.formats.retrieval.run_rows import RunRows
from storage.formats.tables.columns import column_option, listed, simplified
from storage.formats.tables.reader import bulk_rows
from storage.formats.tables.rows import Row, as_number, as_text
from storage.formats.tables.table import Table
from storage.messages import Message, Option

_SURE = (
    GROUP,
    "system",
    "system_name",
    "system_id",
    "run",
    "run_id",
    "run_name",
    "run_tag",
    "experiment",
    "variant",
    "arm",
    "ranker",
    "snapshot_name",
)
# These may as well describe a result: a product's model, or the retriever of a hybrid search that found it.
NAMES = (
    *_SURE,
    "tag",
    "model",
    "model_name",
    "method",
    "retriever",
    "engine",
    "algorithm",
    "pipeline",
    "config",
)
# With more values than this, a column names something else.
MOST = 50
_SAMPLE_ROWS = 200

Records = list[dict[str, Any]]


def first_lists(table: Table, whole: RunRows, first_length: int) -> Records:
    """The first rows, by name. Of a file whose queries seem to come back further down, all of the first query's."""
    rows = list(islice(table, _SAMPLE_ROWS))
    first = rows[0].id("query_id")
    in_a_row = len(list(takewhile(lambda row: row.id("query_id") == first, rows)))
    longer = whole.count > max(len(rows), 1.5 * first_length * whole.best.query_count)
    # In a short file, `first_length` has counted the rows that came back too.
    if len(rows) == _SAMPLE_ROWS and in_a_row > 1 and (longer or whole.count <= 20 * _SAMPLE_ROWS):
        rows = list(islice(_rows_of(table, first), 100 * _SAMPLE_ROWS))
    return [table.by_name(row) for row in rows]


def _rows_of(table: Table, query_id: str) -> Iterator[Row]:
    rows: Iterable[Row] = table
    if source := bulk_rows(table):
        from storage.formats.tables.arrow_columns import places_of
        from storage.formats.tables.pieces import parsed_pieces

        pieces = parsed_pieces(
            source,
            ["query_id"],
            lambda found: (places_of(found["query_id"], query_id), len(found["query_id"])),
        )
        rows = chain.from_iterable(
            piece.rows() if found is None else piece.rows_at(found[0].tolist(), found[1])
            for piece, found in pieces
            if found is None or len(found[0])
        )
    return (row for row in rows if row.id("query_id") == query_id)


def hidden_runs(table: Table, records: Records) -> tuple[str | None, list[str]]:
    """A column of any name across which each query's ranks repeat. Failing that, what hints at several runs."""

    def cells(*names: str) -> list[tuple[str, ...]]:
        return [tuple(as_text(record.get(name)) for name in names) for record in records]

    def lists(role: str, *split_by: str) -> list[list[float]]:
        found: dict[tuple[str, ...], list[float]] = {}
        for key, record in zip(cells(query, *split_by), records, strict=True):
            if (number := as_number(record.get(table.columns.get(role, "")))) is not None:
                found.setdefault(key, []).append(number)
        return list(found.values())

    def tells_apart(name: str, role: str) -> bool:
        places = Counter(cells(query, table.columns[role]))
        repeat = 3 * len(places) <= 2 * len(records) and max(places.values()) == len(set(cells(name)))
        return repeat and len(set(cells(query, table.columns[role], name))) == len(records)

    def fall(*split_by: str) -> bool:
        return all(len(one) > 1 and one == sorted(one, reverse=True) for one in lists("score", *split_by))

    query, ranked = table.columns["query_id"], "rank" in table.columns
    taken = {name for role, name in table.columns.items() if role != "system"}
    for name in (one for one in table.header if one not in taken and not table.fixed):
        values = [value for (value,) in dict.fromkeys(cells(name))]
        if not 2 <= len(values) <= min(20, len(records) / 2):
            continue
        if ranked and tells_apart(name, "rank"):
            return name, []
        if not ranked and (tells_apart(name, "doc_id") or (fall(name) and not fall())):
            return None, [blended(name, values)]
    restart = [
        len(one) > 3 and any(after == one[0] < before for before, after in pairwise(one)) and one[1] > one[0]
        for one in lists("rank")
    ]
    if 2 * sum(restart) > len(restart):
        problem = Message(
            "each query's ranks start again further down, as if the file held several runs. Give each run a file "
            "of its own, or its name in a column called system. If it is one run, use ",
            Option("column", "system=none"),
            ".",
        )
        raise InputError(table.source, problem)
    return None, []


def names_in(table: Table) -> list[str]:
    """The column's values in the file's order, up to one more than MOST."""
    names: dict[str, None] = {}
    if source := bulk_rows(table):
        from storage.formats.tables.pieces import parsed_pieces

        for piece, found in parsed_pieces(
            source, ["system"], lambda columns: columns["system"].unique().to_pylist()
        ):
            names |= dict.fromkeys(found or (row.text("system") for row in piece.rows()))
            if len(names) > MOST:
                break
    else:
        names = dict.fromkeys(row.text("system") for row in table)
    return list(names)[: MOST + 1]


def are_several(table: Table, parts: Mapping[str, RunRows]) -> bool | None:
    """Whether these are separate runs, and not one whose rows are merely tagged. None if the values cannot tell."""
    name = table.columns["system"]
    firsts = [rows.best.first_ranks() for rows in parts.values()]
    answered = Counter(query_id for ranks in firsts for query_id in ranks)
    if max(answered.values(), default=0) < 2:
        return False
    if "rank" in table.columns and all(rank is not None for ranks in firsts for rank in ranks.values()):
        starts = Counter(start for ranks in firsts for start in ranks.items())
        return 2 * len({query_id for (query_id, _), count in starts.items() if count > 1}) > sum(
            count > 1 for count in answered.values()
        )
    if simplified(name) in map(simplified, _SURE):
        return True
    return None if 2 * sum(count == len(parts) for count in answered.values()) > len(answered) else False


def blended(column: str, names: list[str]) -> str:
    return Message(
        f"the column {column} has the values {listed(names)}, and their rows were read as one run. "
        "If each is a run of its own, use ",
        column_option("system", column),
        ".",
    )


def undecided(reading: Reading, names: list[str], asked: str | None) -> InputError:
    count = len(names) if len(names) <= MOST else f"over {MOST}"
    problem = f"it holds {count} runs ({listed(names, 20)}), told apart by its {reading.columns['system']}"
    lacking = f", and none is named {asked!r}" if asked else ""
    return InputError(
        reading.source,
        Message(
            f"{problem}{lacking}. Choose one with ",
            Option("system", names[0]),
            ", or read them as one with ",
            Option("column", "system=none"),
            ".",
        ),
        code="several_systems",
    )
