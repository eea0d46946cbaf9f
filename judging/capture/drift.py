"""Whether a replay still ranks as its archive did, as far as a changed corpus allows."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from statistics import fmean

from judging.errors import JudgingError
from judging.inputs.run_folders import Location
from judging.inputs.runs import RunSet
from storage.errors import InputError
from storage.formats.records import ReadOptions
from storage.formats.retrieval.documents import read_documents

# Other documents shift the statistics of every term. With the sample's BM25, a tenth more of them moves 1.5% of
# the ranking and twice as many 6%, where other chunks or indexed titles move 16%.
_ALWAYS_ALLOWED, _ALLOWED_IF_ALL_CHANGED = 0.05, 0.2
# Where the corpus cannot be read, no larger share of the archive's documents is taken to have left it.
_MOST_REMOVED = 0.25


def require_explained(
    name: str, archived: RunSet, replayed: RunSet, corpus: Location | None, options: ReadOptions
) -> None:
    today = replayed.queries
    asked = [key for key, query in archived.queries.items() if key in today and today[key].text == query.text]
    if not asked:
        raise JudgingError(
            f"Today's queries include none of {name}'s, so nothing shows that today's code still ranks as the "
            "baseline's did. Capture a checkout of the code that is live, and freeze that."
        )
    before, after = ({key: runs.baseline.get(key, ()) for key in asked} for runs in (archived, replayed))
    old, new = ({doc_id for row in lists.values() for doc_id in row} for lists in (before, after))
    kept = old - _removed(old, new, corpus, options)
    moved = 1 - _agreement(before, after, kept, archived.depth)
    changed = 1 - len(kept) / max(len(old | new), 1)
    if moved > _ALWAYS_ALLOWED + _ALLOWED_IF_ALL_CHANGED * changed:
        raise JudgingError(
            f"Today's code does not rank as {name} did: {moved:.0%} of the top results differ among the documents "
            "that both could find, which is more than a changed corpus explains. Such a baseline would hide the "
            "change from the gate. Replay from a checkout without the change. If this code is what is live, "
            "capture it and freeze that."
        )


def _removed(old: Set[str], new: Set[str], corpus: Location | None, options: ReadOptions) -> Set[str]:
    vanished = old - new
    if corpus is not None and vanished:
        with suppress(InputError):
            present = read_documents(corpus, old, options).documents.keys()
            if present & old:
                return vanished - present
    return vanished if len(vanished) <= max(1, _MOST_REMOVED * len(old)) else set()


def _agreement(
    before: Mapping[str, Sequence[str]], after: Mapping[str, Sequence[str]], kept: Set[str], depth: int
) -> float:
    """The overlap of two lists' heads, averaged over every length of head and every query."""
    overlaps = []
    for query_id, row in before.items():
        first, second = ([one for one in ids if one in kept][:depth] for ids in (row, after[query_id]))
        if first:
            overlaps.append(fmean(len({*first[:n]} & {*second[:n]}) / n for n in range(1, len(first) + 1)))
    return fmean(overlaps) if overlaps else 1
