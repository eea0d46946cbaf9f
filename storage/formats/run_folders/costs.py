"""What each request cost: its latency and its prompt tokens."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from storage.atomic import write_text
from storage.errors import InputError
from storage.formats.records import DEFAULT_OPTIONS, Reading, ReadOptions, Source
from storage.formats.tables import columns, writers
from storage.formats.tables.columns import shown
from storage.formats.tables.reader import Row, Schema, open_table

AMOUNTS = ("latency_ms", "prompt_tokens")
COSTS = Schema(
    "request costs",
    # A bare `latency` could be in seconds, so it has to be mapped on purpose.
    roles={
        "query_id": (*columns.QUERY_ID, *columns.QUERY_TEXT),
        "latency_ms": ("latency_ms", "took_ms", "duration_ms", "elapsed_ms"),
        "prompt_tokens": ("prompt_tokens", "input_tokens"),
    },
    required=("query_id", AMOUNTS),
)


class Request(NamedTuple):
    query_id: str
    latency_ms: float | None
    prompt_tokens: float | None


@dataclass(frozen=True)
class Costs:
    requests: Sequence[Request]
    reading: Reading


def read_costs(source: Source, options: ReadOptions = DEFAULT_OPTIONS) -> Costs:
    """A query may have any number of rows. A blank cell is a request that was not measured."""
    table = open_table(source, COSTS, options)
    requests = [
        Request(row.id("query_id"), _amount(row, "latency_ms"), _amount(row, "prompt_tokens"))
        for row in table
    ]
    if not requests:
        raise InputError(table.source, "it is empty. Give a row for each request, or remove the file.")
    warnings = []
    for role in AMOUNTS:
        blank = [request.query_id for request in requests if getattr(request, role) is None]
        if 0 < len(blank) < len(requests):
            warnings.append(f"the {role} is blank, and so left out, for {columns.listed(blank)}.")
    return Costs(requests, table.reading(len(requests), warnings))


def _amount(row: Row, role: str) -> float | None:
    amount = row.optional_number(role)
    if amount is not None and not 0 <= amount < math.inf:
        raise row.error(f"the {role} is {shown(row.raw(role))}. Give 0 or more, or leave the cell blank.")
    return amount


def write_costs(folder: Path, requests: Sequence[Request]) -> None:
    rows = [
        (query_id, *(None if amount is None else writers.plain_number(amount) for amount in amounts))
        for query_id, *amounts in requests
    ]
    write_text(folder / "costs.csv", writers.separated(Request._fields, rows).decode())
