"""Matching the ids of runs, queries and qrels, and naming what does not match."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice
from operator import itemgetter
from pathlib import Path

from judging.errors import Message, Option, counted, some
from judging.evaluation import chunks
from judging.evaluation.alignment import (
    in_natural_order,
    key_by_id,
    likely_cause,
    missing_queries,
    nothing_in_common,
    require_shared_queries,
)
from judging.evaluation.diffset import DiffSet
from judging.evaluation.evidence import nested, overlay
from judging.inputs.loaded_run import LoadedRun
from judging.inputs.sources import CHUNK
from storage.formats.records import Qrels, Query, QuerySet, Reading, Run

_NEAR_ZERO_OVERLAP = 0.05


def query_texts(runs: Sequence[Run], query_set: QuerySet | None) -> dict[str, str]:
    if query_set:
        return {query_id: query.text for query_id, query in query_set.queries.items()}
    return {query_id: text for run in runs for query_id, text in run.query_texts.items() if text != query_id}


def file_name(reading: Reading) -> str:
    """Caveats are stored, and travel in bundles and reports, where this machine's folders have no place."""
    return Path(reading.source).name


def match_queries(
    runs: Sequence[LoadedRun], query_set: QuerySet | None
) -> tuple[dict[str, Query], list[str]]:
    """The comparison's queries, and warnings about those that an input lacks."""
    given = [(run.run.reading.source, run.given) for run in runs]
    for other in given[1:]:
        require_shared_queries(*given[0], *other)
    named = [
        (f"{run.label} ({file_name(run.run.reading)})" if len(runs) == 2 else run.label, run.given)
        for run in runs
    ]
    warnings = []
    if query_set:
        label, queries = file_name(query_set.reading), query_set.queries
        for source, run in zip(given, named, strict=True):
            require_shared_queries(*source, query_set.reading.source, queries)
            warnings += missing_queries(label, queries, *run, "scored as 0 for that run")
            if len(runs) == 2:
                warnings += missing_queries(*run, label, queries, "left out of the comparison")
        if len(runs) > 2:
            every = dict.fromkeys(query_id for run in runs for query_id in run.given)
            warnings += missing_queries("the runs", every, label, queries, "left out of the comparison")
    else:
        texts = query_texts([run.run for run in runs], None)
        queries = {query_id: Query(texts.get(query_id, "")) for _, ids in named for query_id in ids}
        pairs = (named, named[::-1]) if len(runs) == 2 else [[("other runs", queries), one] for one in named]
        for having, lacking in pairs:
            warnings += missing_queries(*having, *lacking, "scored as 0 for that run")
    return {query_id: queries[query_id] for query_id in in_natural_order(queries)}, warnings


def match_qrels(qrels: Qrels | None, queries: Mapping[str, Query]) -> tuple[Qrels | None, list[str]]:
    """The qrels keyed by the queries' ids, and warnings about the queries that only one side has."""
    if qrels is None:
        return None, []
    keyed = keyed_by_id(qrels, queries)
    source, grades = qrels.reading.source, keyed.grades
    require_shared_queries("The comparison", queries, source, grades)
    return keyed, [
        *missing_queries("the comparison", queries, source, grades, "they start with no grades"),
        *missing_queries(source, grades, "the comparison", queries, "their grades are not used"),
    ]


def keyed_by_id(qrels: Qrels, queries: Mapping[str, Query]) -> Qrels:
    """For a file that has query texts in place of ids."""
    texts = {query_id: query.text for query_id, query in queries.items()}
    marked = key_by_id(nested(dict.fromkeys(qrels.by_model, 0)), texts, queries)
    grades = key_by_id(qrels.grades, texts, queries)
    return replace(
        qrels,
        grades=grades,
        text_hashes={pair: text for pair, text in qrels.text_hashes.items() if pair[0] in grades},
        by_model=frozenset((query_id, doc_id) for query_id, row in marked.items() for doc_id in row),
    )


def laid_over(every: Sequence[Qrels], name: str) -> Qrels:
    """The last is on top. A grade keeps what its own file says of its text and its source."""
    source = {(key, doc_id): one for one in every for key, row in one.grades.items() for doc_id in row}
    return replace(
        every[0],
        grades=reduce(overlay, (one.grades for one in every)),
        reading=replace(every[0].reading, name=name),
        text_hashes={pair: one.text_hashes[pair] for pair, one in source.items() if pair in one.text_hashes},
        by_model=frozenset(pair for pair, one in source.items() if pair in one.by_model),
    )


def about_chunks(tops: Sequence[Mapping[str, Sequence[str]]], diff: DiffSet, unit: str) -> list[str]:
    separator = next(
        filter(None, (chunks.chunk_hint(one for ids in top.values() for one in ids) for top in tops)), None
    )
    roll_up = Option("parent_separator", repr(separator) if separator else None)
    own_texts = Message(Option("baseline_docs"), " and ", Option("candidate_docs"))
    if diff.mean_overlap < _NEAR_ZERO_OVERLAP:
        ours, theirs = ([one for ids in islice(top.values(), 2_000) for one in ids] for top in tops[:2])
        apart = (
            f"The {'two ' if len(tops) == 2 else ''}runs share almost no results (mean overlap "
            f"{diff.mean_overlap:.1%}). "
        )
        if found := likely_cause(ours, theirs):
            return [apart + "One has {!r} where the other has {!r}: {}. Spell the ids alike.".format(*found)]
        if ours and theirs:
            apart += f"One has ids such as {ours[0]!r}, and the other such as {theirs[0]!r}. "
        return [
            Message(
                f"{apart}If their ids are chunks that were cut differently, judge whole documents with ",
                roll_up,
                "" if unit == CHUNK else ", or match them by text with " + own_texts,
                ".",
            )
        ]
    if separator and unit != CHUNK:
        return [
            Message(
                "The ids look like chunks. If the runs were chunked differently, one id may stand for two "
                "texts: judge whole documents with ",
                roll_up,
                ", or give each run's texts with " + own_texts,
                ". If they use the same chunks, say so with ",
                Option("unit", CHUNK),
                ".",
            )
        ]
    return []


def about_roll_up(runs: Sequence[LoadedRun], diff: DiffSet, depth: int, separator: str | None) -> list[str]:
    warnings: list[str] = []
    if separator and not any(separator in ids for run in runs for ids in run.given.packed.values()):
        hint = chunks.chunk_hint(one for run in runs for ids in run.given.top(depth).values() for one in ids)
        option = Option("parent_separator", repr(hint) if hint else None)
        advice = Message("Try " if hint else "Check ", option, ".")
        warnings.append(f"No id holds {separator!r}, so nothing was rolled up. " + advice)
    elif diff.mean_overlap < _NEAR_ZERO_OVERLAP:
        examples = (
            f"{ids[0]!r} is the document {run.lists[query_id][0]!r}"
            for run in runs[:2]
            for query_id, ids in islice(filter(itemgetter(1), run.given.items()), 1)
        )
        warnings.append(
            f"Rolled up, the runs share almost no results (mean overlap {diff.mean_overlap:.1%}). "
            f"Check that {', and that '.join(examples)}."
        )
    for run in (run for run in runs if run.parent_of):
        short = [
            query_id
            for query_id in run.lists
            if len(run.lists.head(query_id, depth)) < depth == len(run.given.head(query_id, depth))
        ]
        if short:
            warnings.append(
                f"T{run.label[1:]}'s chunks roll up to fewer than {depth} documents for "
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
    separator = chunks.chunk_hint(one for ids in tops[0].values() for one in ids)
    cause = nothing_in_common(tops[0], qrels.grades, separator)
    return [f"{file_name(qrels.reading)} judges nothing that the runs retrieve. " + cause]


def about_equals(runs: Sequence[LoadedRun], tops: Sequence[Mapping[str, Sequence[str]]]) -> list[str]:
    """Among three runs or more, those whose top results are the same for every query."""
    equals: dict[int, list[str]] = {}
    for run, top in zip(runs, tops, strict=True):
        equals.setdefault(tops.index(top), []).append(run.name)
    return [
        f"{', '.join(names[:-1])} and {names[-1]} are identical runs: their top results are the same for every "
        "query, so they tie whatever the grades. If they should differ, check the settings that made them."
        for names in equals.values()
        if len(names) > 1 and len(runs) > 2
    ]
