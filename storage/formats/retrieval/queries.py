"""Reading queries: their text, stratum and description."""

from storage.errors import InputError
from storage.formats.records import DEFAULT_OPTIONS, Query, QuerySet, ReadOptions, Source
from storage.formats.retrieval.headerless import queries_layout
from storage.formats.retrieval.nested import query_records
from storage.formats.tables import columns
from storage.formats.tables.columns import shown
from storage.formats.tables.reader import Row, Schema, open_table

QUERIES = Schema(
    "queries",
    roles={
        "text": ("text", "query_text", "query", "question", "title"),
        "query_id": (*columns.QUERY_ID, "id", "query"),
        "stratum": ("stratum",),
        "description": ("description", "narrative", "information_need"),
    },
    required=("query_id", "text"),
    headerless=queries_layout,
    unnest=query_records,
)


def read_queries(source: Source, options: ReadOptions = DEFAULT_OPTIONS) -> QuerySet:
    table = open_table(source, QUERIES, options)
    queries: dict[str, Query] = {}
    for row in table:
        query_id = row.id("query_id")
        query = Query(*(row.text(role).strip() for role in ("text", "stratum", "description")))
        if queries.setdefault(query_id, query) != query:
            raise _conflict(row, query_id, queries[query_id], query)
    if not queries:
        raise InputError(table.source, "it is empty. Give an id and a text for each query.")
    blank = [query_id for query_id, query in queries.items() if not query.text]
    warnings = [f"these queries have no text: {columns.listed(blank)}."] if blank else []
    return QuerySet(queries, table.reading(len(queries), warnings))


def _conflict(row: Row, query_id: str, first: Query, second: Query) -> InputError:
    plurals = {"text": "texts", "stratum": "strata", "description": "descriptions"}
    role = next(role for role in plurals if getattr(first, role) != getattr(second, role))
    return row.error(
        f"query {shown(query_id)} has two {plurals[role]}, {shown(getattr(first, role))} and "
        f"{shown(getattr(second, role))}. Keep one, or give each query its own id."
    )
