"""Refusing to compare what is not like for like: another corpus, other queries or other qrels."""

from dataclasses import replace
from typing import NoReturn

from judging import shell
from judging.errors import JudgingError, counted, some
from judging.evaluation.alignment import key_by_id
from judging.evaluation.rules.observations import lacks_too_many
from judging.inputs.indexes import differ_greatly
from judging.inputs.run_folders import MeasuredRun, queries_hash
from judging.inputs.runs import RunSet
from storage import fingerprints
from storage.formats.retrieval.qrels import read_qrels
from storage.formats.retrieval.queries import read_queries
from storage.formats.run_folders.writing import SCORES_NAME

# Chunked in another way, one corpus makes up to this many times the documents.
_RECHUNKED = 20


def refuse(baseline: MeasuredRun, what: str, detail: str, flag: str) -> NoReturn:
    replay = (
        f"diffset baseline replay {shell.command_line([baseline.path])} --retriever MODULE:FUNCTION {flag}"
    )
    raise JudgingError(
        f"The {what} differ: {detail}. A delta would mix that up with the change itself. "
        f"Replay the baseline on today's inputs, and gate against the result:\n  {replay} -o NEW_BASELINE"
    )


def about_seal(baseline: MeasuredRun) -> list[str]:
    """Only freezing writes the scores, so they betray a manifest that has since gone or been replaced."""
    if "seal" in baseline.manifest.own or not (baseline.path / SCORES_NAME).exists():
        return []
    return [
        f"{baseline.path} looks frozen, but the manifest with its hashes is gone, so edits would go unnoticed. "
        "Restore manifest.json from version control."
    ]


def require_same_corpus(baseline: MeasuredRun, candidate: MeasuredRun) -> list[str]:
    before, after = baseline.manifest.corpus_snapshot, candidate.manifest.corpus_snapshot
    if before and after and before != after:
        detail = f"{baseline.path} was run on {before}, and {candidate.path} on {after}"
        refuse(baseline, "corpus snapshots", detail, "--corpus FILE")
    old, new = baseline.manifest.index, candidate.manifest.index
    if old and new and differ_greatly(old, new, _RECHUNKED if before and after else None):
        raise JudgingError(
            f"The indexes differ: {baseline.path} searched {old.documents:,} documents, and {candidate.path} "
            f"{new.documents:,}. A delta would mix that up with the change itself. If an index is incomplete, "
            "fill it and capture again. If the corpus has changed, replay the baseline on today's. "
            "If it is one corpus in other chunks, capture both with the same --corpus-snapshot."
        )
    if bool(before) == bool(after):
        return []
    silent = candidate if before else baseline
    return [f"{silent.path} names no corpus_snapshot, so a changed corpus would go unnoticed."]


def require_same_queries(
    baseline: MeasuredRun, candidate: MeasuredRun, pair: RunSet, may_lack: bool = False
) -> None:
    if detail := other_queries(baseline, candidate, pair, may_lack):
        refuse(baseline, "query sets", detail, "--queries FILE")


def other_queries(
    baseline: MeasuredRun, candidate: MeasuredRun, pair: RunSet, may_lack: bool = False
) -> str | None:
    """How the candidate's queries differ. Where its folder does not state them, its results show them."""
    stated = baseline.files.queries is not None
    known = set(pair.queries if stated else pair.baseline)
    if candidate.files.queries:
        theirs = read_queries(
            candidate.files.queries, replace(candidate.options, weights_needed=False)
        ).queries
        shared = (query_id for query_id in theirs if stated and query_id in known)
        reworded = [query_id for query_id in shared if theirs[query_id].text != pair.queries[query_id].text]
        added, lacking = theirs.keys() - known, known - theirs.keys()
        if not stated and not lacks_too_many(len(added), len(theirs)):
            added = set()
        return _described(candidate, adds=added, lacks=lacking, rewords=set(reworded))
    answered = set(pair.candidate)
    if stated and (asked := candidate.manifest.own.get("queries_hash")):
        if asked == queries_hash(pair.queries):
            return None
        found = _described(candidate, adds=answered - known, lacks=known - answered)
        return found or f"{candidate.path} was captured on other query texts"
    costs = candidate.costs(pair.queries).requests
    lacking = known.intersection(pair.baseline).difference(answered, *costs.values())
    added = answered.difference(known, pair.baseline)
    if (may_lack or not lacks_too_many(len(lacking), len(known))) and not (added and (stated or lacking)):
        lacking = set()
        added = added if lacks_too_many(len(added), len(answered)) else set()
    found = _described(candidate, adds=added, lacks=lacking)
    hint = " (if it was asked them and found nothing, copy the queries file into its folder)"
    return found + hint if found and not added else found


def _described(candidate: MeasuredRun, **differences: set[str]) -> str | None:
    parts = [
        f"{verb} {counted(len(query_ids), 'query', 'queries')} ({some(sorted(query_ids))})"
        for verb, query_ids in differences.items()
        if query_ids
    ]
    return f"{candidate.path} {' and '.join(parts)}" if parts else None


def require_same_qrels(baseline: MeasuredRun, candidate: MeasuredRun, pair: RunSet) -> list[str]:
    if candidate.files.qrels is None:
        return []
    if baseline.files.qrels is None:
        return [f"{candidate.files.qrels} is not used: labels come from the baseline, which has none."]
    texts = {query_id: query.text for query_id, query in pair.queries.items()}
    theirs = key_by_id(read_qrels(candidate.files.qrels, candidate.options).grades, texts, pair.queries)
    if fingerprints.of_grades(theirs) != fingerprints.of_grades(pair.base):
        detail = f"{candidate.files.qrels} holds other grades than {baseline.files.qrels}"
        refuse(baseline, "qrels", detail, "--qrels FILE")
    return []
