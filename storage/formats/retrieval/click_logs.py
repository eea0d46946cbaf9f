"""The click log of an interleaving test: a row for each result shown, or for each click."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from storage.formats.records import ReadOptions, Source
from storage.formats.tables import columns
from storage.formats.tables.columns import shown, simplified, words
from storage.formats.tables.reader import Row, Schema, Table, open_table
from storage.formats.tables.rows import as_number, as_text
from storage.formats.tables.table import SAMPLE_ROWS

# A log of events has a row for a result when it is shown, and another when it is clicked.
_EVENTS = ("event", "event_type", "event_name", "action", "action_name")
CLICKS = Schema(
    "a click log",
    roles={
        "impression_id": ("impression_id", "impression", "request_id", "search_id"),
        "team": ("team",),
        "clicked": ("clicked", "click", "clicks", "is_click", "is_clicked", "was_clicked", *_EVENTS),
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
_EVENT = re.compile(r"^(?!not? )(?:.* )?(?:(click(?:ed)?)|impression|view|shown)\b")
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
    # False for a click that has a row of its own.
    is_showing: bool
    # Empty where the log has no such column.
    user_id: str
    doc_id: str
    row: Row


def open_click_log(source: Source, options: ReadOptions) -> Table:
    return open_table(source, CLICKS, options)


def may_hold_clicks(table: Table) -> list[str]:
    """The columns with no role that are named for clicks, or say yes or no."""
    sample = table.sample(SAMPLE_ROWS)

    def fits(name: str) -> bool:
        said = {as_text(record.get(name)).strip().lower() for record in sample}
        flags = len(said) > 1 and said <= {"", "0", "1", *_ANSWERS}
        return flags or ("" in said and "click" in name.lower()) or {"click", "impression"} <= said

    return [name for name in table.header if name not in table.columns.values() and fits(name)]


def results_shown(table: Table) -> Iterator[Shown]:
    """With no `clicked` column, every row is a click."""
    only_clicks = "clicked" not in table.columns
    events = simplified(table.columns.get("clicked")) in map(simplified, _EVENTS)
    for row in table:
        team = row.text("team").strip().lower()
        if team not in _TEAMS:
            raise row.error(
                f"the team is {shown(row.raw('team'))}. Give baseline or candidate, "
                "or leave it blank for a result that belongs to neither."
            )
        event = _EVENT.search(words(row.text("clicked")))
        clicked = only_clicks or (event[1] is not None if event else _clicked(row, events))
        ids = row.optional_id("user_id"), row.optional_id("doc_id")
        yield Shown(row.id("impression_id"), _TEAMS[team], clicked, not (event and clicked), *ids, row)


def _clicked(row: Row, events: bool) -> bool:
    if (answer := _ANSWERS.get(row.text("clicked").strip().lower())) is not None:
        return answer
    # Such as an order.
    if events and as_number(row.raw("clicked")) is None:
        return False
    count = row.optional_number("clicked") or 0
    if count < 0:
        raise row.error(f"clicked is {shown(row.raw('clicked'))}. Give 1 or 0, true or false.")
    return count > 0
