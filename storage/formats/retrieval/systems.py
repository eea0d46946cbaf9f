"""A file that holds the runs of several systems, told apart by a column."""

from collections import Counter
from collections.abc import Mapping

from storage.errors import InputError
from storage.formats.records import Reading
from storage.formats.retrieval.layouts.grouped_runs import GROUP
from storage.formats.retrieval.rivals import Choice
from storage.formats.retrieval.run_rows import RunRows
from storage.formats.tables.columns import listed, simplified
from storage.formats.tables.reader import bulk_rows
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


def find_column(choice: Choice) -> None:
    """Whatever its name, a column tells systems apart if a query's ranks repeat only across its values."""
    table = choice.table
    if "system" in choice.options.columns or table.fixed or "rank" not in table.columns:
        return
    if simplified(table.columns.get("system")) in map(simplified, _SURE) or len(table.header) == len(
        table.columns
    ):
        return
    places = list(
        zip(choice.texts(table.columns["query_id"]), choice.texts(table.columns["rank"]), strict=True)
    )
    if 3 * len(set(places)) > 2 * len(places):
        return
    most = max(Counter(places).values())
    for name in choice.rivals(table.columns["rank"], bool):
        values = choice.texts(name)
        if len(set(values)) == most <= 20 and len(set(zip(places, values, strict=True))) == len(places):
            choice.switch("system", name)
            return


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


def are_several(table: Table, parts: Mapping[str, RunRows], asked_for: bool) -> bool | None:
    """Whether these are separate runs, and not one whose rows are merely tagged. None if the values cannot tell."""
    name = table.columns["system"]
    if asked_for or name == GROUP:
        return True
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


def blended(table: Table, names: list[str]) -> str:
    column = table.columns["system"]
    return Message(
        f"the column {column} has the values {listed(names)}, and their rows were read as one run. "
        "If each is a run of its own, use ",
        Option("column", f"system={column}"),
        ".",
    )


def undecided(reading: Reading, names: list[str], asked: str | None) -> InputError:
    problem = (
        f"it holds {len(names)} runs ({listed(names, 20)}), told apart by its {reading.columns['system']}"
    )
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
