"""Matching the ids of runs, queries and qrels, and naming what does not match."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from operator import itemgetter
from pathlib import Path

from judging.core import chunks
from judging.core.alignment import in_natural_order, key_by_id, missing_queries, require_shared_queries
from judging.core.diffset import DiffSet
from judging.errors import counted, some
from judging.inputs.sources import CHUNK
from judging.inputs.texts import Side
from storage.formats.records import Qrels, Query, QuerySet, Reading, Run

_NEAR_ZERO_OVERLAP = 0.05


def query_texts(runs: Sequence[Run], query_set: QuerySet | None) -> dict[str, str]:
    if query_set:
        return {query_id: query.text for query_id, query in query_set.queries.items()}
    return {query_id: text for run in runs for query_id, text in run.query_texts.items() if text != query_id}


def file_name(reading: Reading) -> str:
    """Caveats are stored, and travel in bundles and reports, where this machine's folders have no place."""
    return Path(reading.source).name


def match_queries(sides: Sequence[Side], query_set: QuerySet | None) -> tuple[dict[str, Query], list[str]]:
    """The comparison's queries, and warnings about those that an input lacks."""
    first, second = ((side.run.reading.source, side.given) for side in sides)
    require_shared_queries(*first, *second)
    named = [(f"the {side.role} ({file_name(side.run.reading)})", side.given) for side in sides]
    warnings = []
    if query_set:
        label, queries = file_name(query_set.reading), query_set.queries
        for given, run in zip((first, second), named, strict=True):
            require_shared_queries(*given, query_set.reading.source, queries)
            warnings += missing_queries(label, queries, *run, "scored as 0 for that run")
            warnings += missing_queries(*run, label, queries, "left out of the comparison")
    else:
        texts = query_texts([side.run for side in sides], None)
        queries = {query_id: Query(texts.get(query_id, "")) for _, ids in named for query_id in ids}
        for having, lacking in (named, named[::-1]):
            warnings += missing_queries(*having, *lacking, "scored as 0 for that run")
    return {query_id: queries[query_id] for query_id in in_natural_order(queries)}, warnings


def match_qrels(qrels: Qrels | None, queries: Mapping[str, Query]) -> tuple[Qrels | None, list[str]]:
    """The qrels keyed by the queries' ids, and warnings about the queries that only one side has."""
    if qrels is None:
        return None, []
    texts = {query_id: query.text for query_id, query in queries.items()}
    source, grades = qrels.reading.source, key_by_id(qrels.grades, texts, queries)
    require_shared_queries("The comparison", queries, source, grades)
    return replace(qrels, grades=grades), [
        *missing_queries("the comparison", queries, source, grades, "they start with no grades"),
        *missing_queries(source, grades, "the comparison", queries, "their grades are not used"),
    ]


def about_chunks(tops: Sequence[Mapping[str, Sequence[str]]], diff: DiffSet, unit: str) -> list[str]:
    separator = next(
        filter(None, (chunks.chunk_hint(one for ids in top.values() for one in ids) for top in tops)), None
    )
    roll_up = f"--parent-separator {separator!r}" if separator else "--parent-separator"
    if diff.mean_overlap < _NEAR_ZERO_OVERLAP:
        by_text = "" if unit == CHUNK else ", or match them by text with --baseline-docs and --candidate-docs"
        return [
            f"The two runs share almost no results (mean overlap {diff.mean_overlap:.1%}). If their ids are "
            f"chunks that were cut differently, judge whole documents with {roll_up}{by_text}."
        ]
    if separator and unit != CHUNK:
        return [
            "The ids look like chunks. If the runs were chunked differently, one id may stand for two texts: "
            f"judge whole documents with {roll_up}, or give each run's texts with --baseline-docs and "
            "--candidate-docs. If both use the same chunks, say so with --unit chunk."
        ]
    return []


def about_roll_up(sides: Sequence[Side], diff: DiffSet, depth: int, separator: str | None) -> list[str]:
    warnings = []
    if separator and not any(separator in ids for side in sides for ids in side.given.packed.values()):
        hint = chunks.chunk_hint(
            one for side in sides for ids in side.given.top(depth).values() for one in ids
        )
        advice = f"Try --parent-separator {hint!r}." if hint else "Check --parent-separator."
        warnings.append(f"No id holds {separator!r}, so nothing was rolled up. {advice}")
    elif diff.mean_overlap < _NEAR_ZERO_OVERLAP:
        examples = (
            f"{ids[0]!r} is the document {side.lists[query_id][0]!r}"
            for side in sides
            for query_id, ids in islice(filter(itemgetter(1), side.given.items()), 1)
        )
        warnings.append(
            f"Rolled up, the two runs share almost no results (mean overlap {diff.mean_overlap:.1%}). "
            f"Check that {', and that '.join(examples)}."
        )
    for side in (side for side in sides if side.parent_of):
        short = [
            query_id
            for query_id in side.lists
            if len(side.lists.head(query_id, depth)) < depth == len(side.given.head(query_id, depth))
        ]
        if short:
            warnings.append(
                f"The {side.role}'s chunks roll up to fewer than {depth} documents for "
                f"{counted(len(short), 'query', 'queries')} ({some(short)}). "
                "A short list scores lower, so retrieve more chunks if the system can."
            )
    return warnings


def about_base(tops: Sequence[Mapping[str, Sequence[str]]], qrels: Qrels | None) -> list[str]:
    if qrels is None or any(
        doc_id in row
        for top in tops
        for query_id, row in qrels.grades.items()
        for doc_id in top.get(query_id, ())
    ):
        return []
    return [
        f"{file_name(qrels.reading)} judges nothing that the runs retrieve. "
        "If their ids are chunks of the judged documents, roll them up with --parent-separator."
    ]
