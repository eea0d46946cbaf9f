"""Reading a run: each query's results, best first."""

import os
from dataclasses import replace
from pathlib import Path

from storage.errors import InputError
from storage.formats import limits
from storage.formats.records import DEFAULT_OPTIONS, Progress, ReadOptions, Run, Source, no_progress
from storage.formats.retrieval.headerless import run_layout
from storage.formats.retrieval.nested import run_records
from storage.formats.retrieval.ordering import BestResults
from storage.formats.retrieval.run_rows import RunRows
from storage.formats.run_folders.layout import locate
from storage.formats.tables import columns
from storage.formats.tables.json_tables import NestedRows
from storage.formats.tables.reader import Schema, Table, bulk_rows, open_table

_LIST_ORDER = "place in the list"

RUN = Schema(
    "a run",
    roles={
        "query_id": (*columns.QUERY_ID, *columns.QUERY_TEXT),
        "doc_id": (*columns.DOC_ID, "id"),
        "score": ("score",),
        "rank": (*columns.RANK, _LIST_ORDER),
        "query_text": columns.QUERY_TEXT,
        "parent_id": ("parent_id",),
        "text": columns.DOC_TEXT,
        "title": ("title",),
        "url": ("url",),
    },
    required=("query_id", "doc_id", ("score", "rank")),
    headerless=run_layout,
    unnest=run_records,
)


def read_run(
    source: Source,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    depth: int | None = 100,
    cutoff: int = 10,
    progress: Progress = no_progress,
) -> Run:
    """Checks every row, and keeps each query's first `depth` results. Ties in the top `cutoff` are reported.

    A run with a parent_id column is kept whole, since its chunks are rolled up before it is cut.
    """
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        run = read_run(locate(source).run, options, depth=depth, cutoff=cutoff, progress=progress)
        return replace(run, reading=replace(run.reading, name=Path(source).resolve().name))
    table = open_table(source, RUN, options, progress=progress)
    if depth is not None and not 1 <= depth <= limits.MAX_DEPTH:
        raise InputError(table.source, f"cannot be read to depth {depth:,}. Give 1 to {limits.MAX_DEPTH:,}.")
    if options.order_by not in ("score", "rank"):
        raise InputError(table.source, f"cannot be ordered by {options.order_by!r}. Give score or rank.")
    ordered_by = _ordering_role(table, options)
    best = BestResults(None if "parent_id" in table.columns else depth, cutoff, ordered_by)
    rows = RunRows(table, best, ordered_by)
    _read(table, rows)
    rankings = best.rankings()
    if not rankings:
        raise InputError(table.source, "it is empty. A run needs a row for each query and result.")
    reading = table.reading(rows.count, [*_notes(table, rows, options), *best.warnings()])
    return Run(rankings, reading, rows.parents, rows.documents, rows.query_texts)


def _read(table: Table, rows: RunRows) -> None:
    if rows.suit_bulk and isinstance(table.rows, NestedRows):
        rows.read_nested(table.rows)
    elif rows.suit_bulk and (source := bulk_rows(table)):
        from storage.formats.retrieval.large_runs import read_in_bulk

        read_in_bulk(source, rows)
    else:
        rows.read(table)


def _ordering_role(table: Table, options: ReadOptions) -> str:
    if "rank" not in table.columns:
        return "score"
    if options.order_by == "rank" or "score" not in table.columns:
        return "rank"
    # Nested lists and spreadsheets can have a score column with nothing in it.
    first = next((row for row in table if not row.is_blank("doc_id")), None)
    blank = first is not None and first.is_blank("score") and not first.is_blank("rank")
    return "rank" if blank and all(row.is_blank("score") for row in table) else "score"


def _notes(table: Table, rows: RunRows, options: ReadOptions) -> list[str]:
    notes = []
    if rows.ordered_by == "rank" and "score" not in table.columns and table.columns["rank"] != _LIST_ORDER:
        notes.append("there are no scores, so the results are ordered by rank, lowest first.")
    if options.order_by != rows.ordered_by == "score":
        notes.append("there is no rank column, so the results are ordered by score, highest first.")
    if (
        rows.ordered_by == "score"
        and "rank" not in table.columns
        and "dist" in table.columns["score"].lower()
    ):
        notes.append(
            f"the column {table.columns['score']} may hold distances, and the highest was put first. "
            f"If lower is better, use --column rank={table.columns['score']} instead."
        )
    if rows.varying:
        notes.append(
            f"the text differs between rows for {columns.listed(list(rows.varying))}. "
            "The first was kept; give the documents in a file of their own to choose."
        )
    return notes
