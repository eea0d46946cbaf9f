"""Reading a run: each query's results, best first."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from storage.errors import InputError, UnknownColumnsError
from storage.formats import limits
from storage.formats.records import DEFAULT_OPTIONS, Progress, ReadOptions, Run, Source, no_progress
from storage.formats.retrieval import ambiguous_columns as rivals
from storage.formats.retrieval import systems
from storage.formats.retrieval.ambiguous_columns import Choice
from storage.formats.retrieval.headerless import run_layout
from storage.formats.retrieval.layouts.grouped_runs import GROUP
from storage.formats.retrieval.layouts.results import LIST_ORDER
from storage.formats.retrieval.layouts.table import RUNS
from storage.formats.retrieval.nested import run_records
from storage.formats.retrieval.ordering import BestResults
from storage.formats.retrieval.run_rows import RunRows
from storage.formats.retrieval.saved_order import SavedOrder
from storage.formats.run_folders.layout import locate
from storage.formats.tables import columns
from storage.formats.tables.json_tables import NestedRows
from storage.formats.tables.reaching import named_like
from storage.formats.tables.reader import Schema, Table, bulk_rows, open_table
from storage.messages import Action, Message, Option

RUN = Schema(
    "a run",
    roles={
        "query_id": (*columns.QUERY_ID, *columns.QUERY_TEXT),
        "doc_id": (*columns.DOC_ID, "id", "product_id"),
        "score": ("score",),
        "rank": (*columns.RANK, LIST_ORDER),
        "query_text": columns.QUERY_TEXT,
        "parent_id": ("parent_id",),
        "text": columns.DOC_TEXT,
        "title": ("title",),
        "url": ("url",),
        "system": systems.NAMES,
    },
    required=("query_id", "doc_id", ("score", "rank")),
    headerless=run_layout,
    unnest=run_records,
    layouts=RUNS,
    parts=("run", "results", "rankings", "retrieved"),
    also="a TREC run (query Q0 document rank score tag), or JSON such as {query: {document: score}}",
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
    A file of several systems is refused, unless `options.system` picks one.
    """
    runs = read_runs(source, options, depth=depth, cutoff=cutoff, progress=progress)
    first = next(iter(runs.values()))
    if len(runs) > 1:
        raise systems.undecided(first.reading, list(runs), None)
    return first


def read_runs(
    source: Source,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    depth: int | None = 100,
    cutoff: int = 10,
    progress: Progress = no_progress,
) -> dict[str, Run]:
    """Each system's run by its name, in the file's order. Most files hold one, which has the file's name."""
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        run = read_run(locate(source).run, options, depth=depth, cutoff=cutoff, progress=progress)
        name = Path(source).resolve().name
        return {name: replace(run, reading=replace(run.reading, name=name))}
    try:
        choice = Choice(lambda chosen: open_table(source, RUN, chosen, progress=progress), options)
    except UnknownColumnsError as error:
        if "doc_id" not in error.missing or not named_like(error.found, ("answer",)):
            raise
        advice = Message(" If it holds generated answers, use ", Action("compare", (Option("answers"),)), ".")
        other = UnknownColumnsError(error.source, Message(error.problem, advice), error.found, error.missing)
        other.header_row = error.header_row
        raise other from None
    table = choice.table
    if depth is not None and not 1 <= depth <= limits.MAX_DEPTH:
        raise InputError(table.source, f"cannot be read to depth {depth:,}. Give 1 to {limits.MAX_DEPTH:,}.")
    if options.order_by not in (None, "score", "rank", "file"):
        raise InputError(
            table.source, f"cannot be ordered by {options.order_by!r}. Give score, rank or file."
        )
    rivals.check_ids(choice)
    rivals.check_text(choice)
    rivals.check_unread_text(choice)
    saved = SavedOrder(choice.table, options)
    ordered_by = _ordering_role(choice.table, options, saved)
    rivals.check_order(choice, ordered_by)
    table, doubts = choice.table, saved.doubts(ordered_by)

    def read(only: str | None = None) -> RunRows:
        rows = RunRows(
            table,
            BestResults(None if "parent_id" in table.columns else depth, cutoff, ordered_by),
            ordered_by,
            only,
        )
        _read(table, rows)
        return rows

    def run_of(rows: RunRows) -> Run:
        rankings = rows.best.rankings()
        if not rankings:
            raise InputError(table.source, "it is empty. A run needs a row for each query and result.")
        notes = [*doubts, *_notes(table, rows, options)]
        if problem := rows.best.against_ranks():
            # Two runs in one file contradict each other's ranks too.
            notes += saved.contradicted(problem, Option("order_by", "rank"), doubts)
        reading = table.reading(rows.count, [*notes, *rows.best.warnings()])
        if rows.only is None:
            reading = replace(reading, columns=_without_system(reading.columns, options))
        else:
            reading = replace(reading, name=rows.only or reading.name)
        return Run(rankings, reading, rows.parents, rows.documents, rows.query_texts)

    whole = None if len(saved.systems) > 1 else read()
    if whole is None or len(whole.systems | saved.systems) > 1:
        names = systems.names_in(table)
        parts = {name: read(name) for name in names} if len(names) <= systems.MOST else {}
        asked_for = "system" in options.columns or table.columns["system"] == GROUP
        if asked_for and not parts:
            if options.system is None or not (picked := read(options.system)).count:
                raise systems.undecided(table.reading(0), names, options.system)
            return {options.system: run_of(picked)}
        several = len(parts) > 1 and (asked_for or systems.are_several(table, parts))
        if several:
            runs = {run.reading.name: run for run in map(run_of, parts.values())}
            if options.system is not None and options.system not in runs:
                raise systems.undecided(next(iter(runs.values())).reading, list(runs), options.system)
            return runs if options.system is None else {options.system: runs[options.system]}
        doubts += [systems.blended(table.columns["system"], names)] if several is None else []
    whole = whole or read()
    if whole.count and "system" not in options.columns and not isinstance(table.rows, NestedRows):
        column, hints = systems.hidden_runs(table, systems.first_lists(table, whole, saved.first_length))
        if column:
            split = replace(options, columns={**options.columns, "system": column})
            return read_runs(source, split, depth=depth, cutoff=cutoff, progress=progress)
        doubts += [hint for hint in hints if hint not in doubts]
    run = run_of(whole)
    return {run.reading.name: run}


def _without_system(found: Mapping[str, str], options: ReadOptions) -> dict[str, str]:
    """In a file of one run, such a column played no part."""
    return {role: name for role, name in found.items() if role != "system" or role in options.columns}


def _read(table: Table, rows: RunRows) -> None:
    if rows.suit_bulk and isinstance(table.rows, NestedRows):
        rows.read_nested(table.rows)
    elif rows.suit_bulk and (source := bulk_rows(table)):
        from storage.formats.retrieval.large_runs import read_in_bulk

        read_in_bulk(source, rows)
    else:
        rows.read(table)


def _ordering_role(table: Table, options: ReadOptions, saved: SavedOrder) -> str:
    unranked = "rank" not in table.columns
    if options.order_by == "file" or (options.order_by == "rank" and unranked and saved.scores_rise):
        return "file"
    if unranked:
        return "score"
    if options.order_by == "rank" or "score" not in table.columns:
        return "rank"
    # Nested lists and spreadsheets can have a score column with nothing in it.
    first = next((row for row in table if not row.is_blank("doc_id")), None)
    blank = first is not None and first.is_blank("score") and not first.is_blank("rank")
    return "rank" if blank and all(row.is_blank("score") for row in table) else "score"


def _notes(table: Table, rows: RunRows, options: ReadOptions) -> list[str]:
    notes: list[str] = []
    if rows.ordered_by == "rank" and "score" not in table.columns and table.columns["rank"] != LIST_ORDER:
        notes.append("there are no scores, so the results are ordered by rank, lowest first.")
    if options.order_by == "rank" and rows.ordered_by == "score":
        notes.append("there is no rank column, so the results are ordered by score, highest first.")
    if rows.varying:
        notes.append(
            f"the text differs between rows for {columns.listed(list(rows.varying))}. "
            "The first was kept; give the documents in a file of their own to choose."
        )
    return notes
