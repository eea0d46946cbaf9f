"""What exported labels say of how their pairs came to be graded or left, so that CI reaches the same verdict."""

from collections.abc import Iterable, Mapping, Sequence

from judging.evaluation.diffset import SCOPES, DiffSet, Pair
from judging.evaluation.evidence import Evidence
from judging.evaluation.measures import Measure
from judging.evaluation.selection import Selection, with_selection
from storage.formats.records import Qrels


def as_selected(evidence: Evidence, exports: Sequence[Qrels], diff: DiffSet, measure: Measure) -> Evidence:
    """`exports` are the diff-only files that the evidence's grades come from."""
    if not exports:
        return evidence
    manifests = [(labels.manifest, labels) for labels in exports if labels.manifest]
    graded = set(_pairs(evidence.graded))
    blanks, unresolved, requeued, picked = set[Pair](), set[Pair](), set[Pair](), dict[Pair, int]()
    unrecorded = set[Pair]()
    listed: list[Pair] = []
    for manifest, labels in manifests:
        in_scope = diff.pairs(manifest.scope if manifest.scope in SCOPES else "diff")
        listed = [pair for pair in in_scope if pair[1] not in evidence.base.get(pair[0], ())]
        counts = manifest.counts
        as_written = counts.get("grades") == sum(map(len, labels.grades.values()))
        if manifest.picked is not None and as_written:
            blanks.update(_pairs(manifest.blanks))
            unresolved.update(_pairs(manifest.unresolved))
            requeued.update(_pairs(manifest.requeued))
            picked.update({pair: manifest.picked[pair[0]][pair[1]] for pair in _pairs(manifest.picked)})
        elif graded.issuperset(listed) or (as_written and counts.get("queued") == 0):
            # The whole scope was asked for, so whatever has no grade was passed over.
            unresolved.update(listed)
            picked.update(dict.fromkeys(graded.difference(listed), 0))
        elif counts.get("skipped") or counts.get("disputed"):
            picked.update(dict.fromkeys(graded, 0))
        else:
            unrecorded = graded
    return with_selection(
        evidence, Selection(blanks, unresolved, requeued, picked, unrecorded), listed, measure
    )


def _pairs(documents: Mapping[str, Iterable[str]] | None) -> list[Pair]:
    return [(query_id, doc_id) for query_id, doc_ids in (documents or {}).items() for doc_id in doc_ids]
