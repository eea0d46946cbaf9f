"""Reading queries: their text, stratum, description, weight and chance."""

import math
from dataclasses import replace
from functools import partial

from storage.errors import InputError, UnknownColumnsError
from storage.formats.limits import MAX_WEIGHT
from storage.formats.records import DEFAULT_OPTIONS, Query, QuerySet, ReadOptions, Source
from storage.formats.retrieval import ambiguous_columns as rivals
from storage.formats.retrieval.headerless import queries_layout
from storage.formats.retrieval.layouts import table as layouts
from storage.formats.retrieval.nested import query_records
from storage.formats.tables import columns, traces
from storage.formats.tables.columns import shown, simplified
from storage.formats.tables.paths import last_name
from storage.formats.tables.reader import Row, Schema, Table, open_table
from storage.formats.tables.rows import is_number

QUERIES = Schema(
    "queries",
    roles={
        "text": (
            "text",
            "query_text",
            "query",
            "question",
            "title",
            "user_input",
            "search_term",
            "keywords",
            "input",
            "input_question",
            "input_query",
        ),
        "query_id": (*columns.QUERY_ID, "id", "query"),
        "stratum": ("stratum",),
        "description": ("description", "narrative", "information_need"),
        "weight": ("weight",),
        "chance": ("chance",),
    },
    required=("query_id", "text"),
    headerless=queries_layout,
    unnest=query_records,
    layouts=layouts.QUERIES,
    parts=("queries", "questions", "topics", "examples"),
    also="TREC topics, a query on each line, or JSON such as {id: text}",
    traced={traces.ASKED: "text"},
)


def read_queries(source: Source, options: ReadOptions = DEFAULT_OPTIONS) -> QuerySet:
    table = _open(source, options)
    key = "query_id" if "query_id" in table.columns else "text"
    queries: dict[str, Query] = {}
    weights = _Weights()
    chances: dict[str, float | None] = {}
    for row in table:
        query_id = row.id(key)
        query = Query(row.text("text").strip(), row.text("stratum").strip(), row.text("description").strip())
        if queries.setdefault(query_id, query) != query:
            raise _conflict(row, query_id, queries[query_id], query)
        weights.read(row, query_id)
        if chances.setdefault(query_id, chance := _chance(row, query_id)) != chance:
            raise row.error(f"query {shown(query_id)} has two chances. Keep one.")
    if not queries:
        raise InputError(table.source, "it is empty. Give an id and a text for each query.")
    blank = [query_id for query_id, query in queries.items() if not query.text]
    warnings = [f"these queries have no text: {columns.listed(blank)}."] if blank else []
    if key != "text" and all(is_number(query.text) and not is_number(one) for one, query in queries.items()):
        first = next(iter(queries))
        warnings.append(
            f"every text is a number, such as {queries[first].text} for the id {shown(first)}. "
            "If the columns hold something else, add a header row that names them."
        )
    if fault := weights.fault(table):
        if weights.given if options.weights_needed is None else options.weights_needed:
            raise fault
        if weights.given:
            place = f"on line {fault.line}, " if fault.line else ""
            warnings.append(f"the weights are left out: {place}{fault.problem}")
    else:
        queries = {
            key: replace(query, weight=weights.by_query[key], chance=chances[key])
            for key, query in queries.items()
        }
    return QuerySet(queries, table.reading(len(queries), warnings))


def _open(source: Source, options: ReadOptions) -> Table:
    """A table with no ids is keyed by its texts, as Quepid's and OpenSearch's runs and grades are."""
    try:
        choice = rivals.Choice(partial(open_table, source, QUERIES), options)
        rivals.check_queries(choice)
    except UnknownColumnsError as error:
        if (
            error.missing == ("text",)
            and (key := options.columns.get("query_id", ""))
            and simplified(last_name(key)) in map(simplified, QUERIES.roles["text"])
        ):
            return open_table(source, QUERIES, replace(options, columns={**options.columns, "text": key}))
        may_be_ids = [name for name in error.found if "." not in name and rivals.is_named_as_id(name)]
        if error.missing != ("query_id",) or (
            may_be_ids and options.columns.get("query_id") != columns.NO_COLUMN
        ):
            raise
        choice = rivals.Choice(partial(open_table, source, replace(QUERIES, required=("text",))), options)
    rivals.check_typed(choice, "text", QUERIES.roles["text"])
    return choice.table


class _Weights:
    """A fault is kept for later, since it matters only to someone who uses the weights."""

    def __init__(self) -> None:
        self.by_query: dict[str, float] = {}
        self.given = False
        self._first_fault: InputError | None = None

    def read(self, row: Row, query_id: str) -> None:
        blank = row.is_blank("weight")
        self.given |= not blank
        if self._first_fault:
            return
        try:
            weight = math.nan if blank else row.number("weight") + 0.0
            if not 0 <= weight <= MAX_WEIGHT:
                found = "missing" if blank else shown(row.raw("weight"))
                raise row.error(
                    f"the weight of query {shown(query_id)} is {found}. "
                    f"Give every query a weight of 0 or more, up to {MAX_WEIGHT:g}."
                )
            if self.by_query.setdefault(query_id, weight) != weight:
                raise row.error(f"query {shown(query_id)} has two weights. Keep one.")
        except InputError as error:
            self._first_fault = error

    def fault(self, table: Table) -> InputError | None:
        if not self.given:
            problem = "no query has a weight. Add a column named weight, with each query's traffic."
            return InputError(table.source, problem, code="no_weights")
        if not self._first_fault and not any(self.by_query.values()):
            return InputError(table.source, "every weight is 0. Give at least one query a weight above 0.")
        return self._first_fault


def _chance(row: Row, query_id: str) -> float | None:
    chance = None if row.is_blank("weight") else row.optional_number("chance")
    if chance is not None and not 0 < chance <= 1:
        raise row.error(
            f"the chance of query {shown(query_id)} is {shown(row.raw('chance'))}. "
            "Give the chance with which it was sampled, above 0 and up to 1, or leave it blank."
        )
    return chance


def _conflict(row: Row, query_id: str, first: Query, second: Query) -> InputError:
    plurals = {"text": "texts", "stratum": "strata", "description": "descriptions"}
    role = next(role for role in plurals if getattr(first, role) != getattr(second, role))
    return row.error(
        f"query {shown(query_id)} has two {plurals[role]}, {shown(getattr(first, role))} and "
        f"{shown(getattr(second, role))}. Keep one, or give each query its own id."
    )
