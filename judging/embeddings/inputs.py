"""Loading a corpus with its queries, and matching qrels and runs to their rows."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from judging.embeddings.checks.retrieval import EMPTY, Judgments, top_slots
from judging.embeddings.checks.rows import Rows, Tick, zero_rows
from judging.errors import JudgingError, Message, Option, counted, some
from storage.formats.records import Progress, ReadOptions, Source
from storage.formats.retrieval.qrels import read_qrels
from storage.formats.retrieval.runs import read_run
from storage.formats.vectors.arrays import Array, ArraySource, is_array, read_ranked, read_vectors
from storage.formats.vectors.ids import IdSource, RowNumbers, read_ids

Target: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class Vectors:
    array: Array
    ids: Sequence[str]
    # The option that gives these rows ids, for messages.
    option: str

    @property
    def numbered(self) -> bool:
        return isinstance(self.ids, RowNumbers)

    def rows_of(self, ids: Iterable[str]) -> dict[str, int]:
        """The row of each of these ids that has one."""
        wanted = set(ids)
        if not self.numbered:
            return {one: row for row, one in enumerate(self.ids) if one in wanted}
        rows = {one: int(one) for one in wanted if one.isdecimal() and len(one) < 19}
        return {one: row for one, row in rows.items() if row < len(self.ids) and str(row) == one}

    def lacks(self, source: str, kind: str, one: str) -> JudgingError:
        if self.numbered:
            known = Message(
                f"rows 0 to {len(self.ids) - 1}. Write a row as plain digits, or give ids with ", self.option
            )
        else:
            known = Message(
                "no such id in ", self.option, f", whose first is {self.ids[0]!r}. Check that file"
            )
        return JudgingError(f"{source} names {kind} {one!r}, but {self.array.source} has " + known + ".")


def load_corpus(source: ArraySource, ids: IdSource | None, options: ReadOptions) -> Vectors:
    return _with_ids(read_vectors(source, "the corpus"), ids, "doc_id", options)


def load_queries(source: ArraySource, ids: IdSource | None, corpus: Vectors, options: ReadOptions) -> Vectors:
    array = read_vectors(source, "the queries")
    if array.values.shape[1] != corpus.array.values.shape[1]:
        raise JudgingError(
            f"The widths differ: {corpus.array.source} has shape {corpus.array.values.shape}, and "
            f"{array.source} has shape {array.values.shape}. Embed both with the same model."
        )
    return _with_ids(array, ids, "query_id", options)


def _with_ids(array: Array, ids: IdSource | None, role: str, options: ReadOptions) -> Vectors:
    named = RowNumbers(len(array.values)) if ids is None else read_ids(ids, role, array, options)
    return Vectors(array, named, Message(Option(f"{role}s")))


def about_zero_queries(queries: Vectors) -> list[str]:
    zero = [queries.ids[row] for row in zero_rows(queries.array.values).tolist()]
    if not zero:
        return []
    return [
        f"{queries.array.source} has only zeros for {counted(len(zero), 'query', 'queries')} ({some(zero)}). "
        "Every row ties for such a query, so its results mean nothing."
    ]


def load_judgments(
    source: Source, corpus: Vectors, queries: Vectors, options: ReadOptions
) -> tuple[Judgments, list[str]]:
    qrels = read_qrels(source, options)
    name, grades = qrels.reading.source, qrels.grades
    warnings = list(qrels.reading.warnings)
    if qrels.manifest and qrels.manifest.diff_only:
        warnings.append(
            f"{name} is diff-only: it holds grades for the comparison {qrels.manifest.comparison}. "
            "Whatever only these vectors find is unjudged, and counts as 0."
        )
    if unknown := _unknown(name, "query", list(grades), queries):
        warnings.append(f"{name} judges {_listed(unknown, 'query', 'queries')} with no vector: left out.")
    judged = list(dict.fromkeys(doc_id for row in grades.values() for doc_id in row))
    if unknown := _unknown(name, "document", judged, corpus):
        warnings.append(f"{name} judges {_listed(unknown, 'document')} with no vector: counted as missed.")
    judgments = Judgments(grades, queries.ids, corpus.ids)
    if not judgments.relevant_docs:
        raise JudgingError(f"{name} has no grade of 1 or more for these queries, so nothing can be scored.")
    return judgments, warnings


def load_ranked(
    source: "ArraySource | Source", corpus: Vectors, queries: Vectors, k: int, options: ReadOptions
) -> tuple[Rows, list[str]]:
    """What production returned, as k slots for each query."""
    if not isinstance(source, np.ndarray) and not is_array(source):
        slots, warnings = _slots_of_run(source, corpus, queries, k, options)
    else:
        slots, warnings = _slots_of_array(source, corpus, queries, k), []  # type: ignore[arg-type]
    if (longest := int((slots != EMPTY).sum(axis=1).max())) < k:
        warnings.append(
            Message(
                Option("ranked"),
                f" holds at most {counted(longest, 'result')} for a query, and k is {k}, so the "
                f"rest count as missed. To compare like with like, add ",
                Option("k", str(longest)),
                ".",
            )
        )
    return slots, warnings


def _slots_of_array(source: ArraySource, corpus: Vectors, queries: Vectors, k: int) -> Rows:
    ranked = read_ranked(source, len(corpus.ids))
    if len(ranked.values) != len(queries.ids):
        raise JudgingError(
            f"{ranked.source} has shape {ranked.values.shape}, and {queries.array.source} has shape "
            f"{queries.array.values.shape}. Give one line of results for each query."
        )
    return top_slots(ranked.values, k)


def _slots_of_run(
    source: Source, corpus: Vectors, queries: Vectors, k: int, options: ReadOptions
) -> tuple[Rows, list[str]]:
    run = read_run(source, options, depth=k, cutoff=k)
    name, warnings = run.reading.source, list(run.reading.warnings)
    if unknown := _unknown(name, "query", list(run.rankings), queries):
        warnings.append(f"{name} holds {_listed(unknown, 'query', 'queries')} with no vector: left out.")
    if absent := [query_id for query_id in queries.ids if query_id not in run.rankings]:
        warnings.append(f"{name} lacks {_listed(absent, 'query', 'queries')}: scored as 0.")
    lists: Mapping[str, Sequence[str]] = run.rankings.top(k, queries.ids)
    rows = corpus.rows_of(doc_id for doc_ids in lists.values() for doc_id in doc_ids)
    slots = np.full((len(lists), k), EMPTY)
    for line, doc_ids in zip(slots, lists.values(), strict=True):
        try:
            line[: len(doc_ids)] = [rows[doc_id] for doc_id in doc_ids]
        except KeyError as error:
            raise corpus.lacks(name, "document", error.args[0]) from None
    return slots, warnings


def _unknown(source: str, kind: str, ids: Sequence[str], vectors: Vectors) -> list[str]:
    """The ids with no row. A row number out of range is an error, and so is a file that matches nothing."""
    rows = vectors.rows_of(ids)
    unknown = [one for one in ids if one not in rows]
    if unknown and (vectors.numbered or not rows):
        raise vectors.lacks(source, kind, unknown[0])
    return unknown


def _listed(ids: Sequence[str], noun: str, plural: str | None = None) -> str:
    return f"{counted(len(ids), noun, plural)} ({some(ids)})"


def require_k(k: int, limit: int) -> None:
    if not 1 <= k <= limit:
        raise JudgingError(f"k is {k:,}. Give 1 to {limit:,}.")


def require_not_an_input(out: Target | None, *inputs: object) -> None:
    paths = [Path(one).resolve() for one in inputs if isinstance(one, str | os.PathLike)]
    if out is not None and (Path(out).resolve() in paths or is_array(out)):
        raise JudgingError(
            f"{out} is an input or an array's name, so it is not written over. Name another file."
        )


def ticks(progress: Progress, step: str) -> Tick:
    return lambda share: progress(step, share)
