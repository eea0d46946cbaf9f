"""The click log of an interleaving test: a row for each result shown, or for each click."""

from collections.abc import Iterator
from typing import NamedTuple

from storage.formats.records import ReadOptions, Source
from storage.formats.tables import columns
from storage.formats.tables.columns import shown
from storage.formats.tables.reader import Row, Schema, Table, open_table

CLICKS = Schema(
    "a click log",
    roles={
        "impression_id": ("impression_id", "impression", "request_id", "search_id"),
        "team": ("team",),
        "clicked": ("clicked", "click", "clicks", "is_click", "is_clicked", "was_clicked"),
        "user_id": ("user_id", "user", "visitor_id", "session_id"),
        "doc_id": columns.DOC_ID,
    },
    required=("impression_id", "team"),
)
_TEAMS: dict[str, str | None] = {
    **dict.fromkeys(("baseline", "a", "control"), "baseline"),
    **dict.fromkeys(("candidate", "b", "treatment"), "candidate"),
    **dict.fromkeys(("", "none", "null", "both", "shared")),
}
_ANSWERS = {
    "true": True,
    "yes": True,
    "y": True,
    "t": True,
    "false": False,
    "no": False,
    "n": False,
    "f": False,
}


class Shown(NamedTuple):
    impression_id: str
    team: str | None
    clicked: bool
    # Empty where the log has no such column.
    user_id: str
    doc_id: str
    row: Row


def open_click_log(source: Source, options: ReadOptions) -> Table:
    return open_table(source, CLICKS, options)


def results_shown(table: Table) -> Iterator[Shown]:
    """With no `clicked` column, every row is a click."""
    only_clicks = "clicked" not in table.columns
    for row in table:
        team = row.text("team").strip().lower()
        if team not in _TEAMS:
            raise row.error(
                f"the team is {shown(row.raw('team'))}. Give baseline or candidate, "
                "or leave it blank for a result that belongs to neither."
            )
        clicked = only_clicks or _clicked(row)
        ids = row.optional_id("user_id"), row.optional_id("doc_id")
        yield Shown(row.id("impression_id"), _TEAMS[team], clicked, *ids, row)


def _clicked(row: Row) -> bool:
    if (answer := _ANSWERS.get(row.text("clicked").strip().lower())) is not None:
        return answer
    count = row.optional_number("clicked") or 0
    if count < 0:
        raise row.error(f"clicked is {shown(row.raw('clicked'))}. Give 1 or 0, true or false.")
    return count > 0
