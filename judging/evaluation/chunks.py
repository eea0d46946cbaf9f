"""Runs that return chunks: rolling them up to documents, or telling chunks apart by their text."""

import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice

from judging.errors import JudgingError
from judging.evaluation.diffset import Pair
from judging.evaluation.measures import Grades, Lists

ParentOf = Callable[[str], str]

_PLAIN_CHUNK_ID = re.compile(r"(.+?)(#|::|[-_:./]chunk[-_:]?)[A-Za-z_=-]*(\d+)(?:-\d+)?")
_POSSIBLE_CHUNK_ID = re.compile(r"(.+)([-_:./])[cp]?(\d+)")
_IDS_TO_LOOK_AT = 5_000
_HASH_IN_ID = 8
_TEXT_IN_ID = re.compile(rf"(@[0-9a-f]{{{_HASH_IN_ID}}})+\Z")


def id_with_text(doc_id: str, text_hash: str) -> str:
    """For a chunk whose own id stands for another text."""
    return f"{doc_id}@{text_hash[:_HASH_IN_ID]}"


def plain_id(doc_id: str) -> str:
    """Undoes `id_with_text`."""
    return _TEXT_IN_ID.sub("", doc_id) if "@" in doc_id else doc_id


def graded_under_other_ids(graded_on: Mapping[Pair, str], shown: Mapping[Pair, str]) -> dict[Pair, Pair]:
    """Each pair whose text has a grade under the same id with or without a suffix, and the pair with that grade.

    Both are texts' hashes: those that grades were given on, and those that the pairs have now.
    """
    graded = {(pair[0], plain_id(pair[1]), text_hash): pair for pair, text_hash in graded_on.items()}
    return {
        pair: source
        for pair, text_hash in (shown.items() if graded else ())
        if graded_on.get(pair) != text_hash
        and (source := graded.get((pair[0], plain_id(pair[1]), text_hash)))
    }


def graded_as_other_chunks(
    grades: Grades, graded_on: Mapping[Pair, str], shown: Mapping[Pair, str]
) -> dict[Pair, Pair]:
    """As `graded_under_other_ids`, whatever the ids, since another chunking numbers the same text anew."""
    graded = {(pair[0], text_hash): pair for pair, text_hash in sorted(graded_on.items(), reverse=True)}
    return {
        pair: source
        for pair, text_hash in shown.items()
        if (pair[1] not in grades.get(pair[0], ()) or graded_on.get(pair, text_hash) != text_hash)
        and (source := graded.get((pair[0], text_hash)))
    }


def on_shown_texts(
    grades: Grades, graded_on: Mapping[Pair, str], shown: Mapping[Pair, str], taken: Mapping[Pair, Pair]
) -> Grades:
    """Without the grades that were given on other texts, and with those that `taken` finds under other ids."""
    left = {pair for pair, text_hash in graded_on.items() if shown.get(pair, text_hash) != text_hash}
    left.update(one for one in taken.values() if one not in shown)
    changed = {query_id: dict(grades[query_id]) for query_id, _ in (*left, *taken)}
    for query_id, doc_id in left:
        del changed[query_id][doc_id]
    for (query_id, doc_id), source in taken.items():
        changed[query_id][doc_id] = grades[query_id][source[1]]
    return {**grades, **changed}


def parent_by_separator(separator: str) -> ParentOf:
    """Cuts an id at its last separator. An id without one is a whole document."""
    if not separator:
        raise JudgingError(
            "The parent separator is empty. Give the text between document and chunk, such as '#'."
        )
    return lambda chunk_id: chunk_id.rpartition(separator)[0] or chunk_id


def likely_parent(chunk_id: str) -> str:
    """The document of an id that plainly numbers a chunk, such as `faq#2`. Empty for any other."""
    found = _PLAIN_CHUNK_ID.fullmatch(chunk_id)
    return found[1] if found else ""


def roll_up(lists: Lists, parent_of: ParentOf, depth: int) -> dict[str, tuple[str, ...]]:
    """Each document at the place of its best chunk, cut to `depth` documents."""
    return {query_id: tuple(retrieved_chunks(lists[query_id], parent_of, depth)) for query_id in lists}


def retrieved_chunks(chunk_ids: Sequence[str], parent_of: ParentOf, depth: int) -> dict[str, list[str]]:
    """The first `depth` documents, each with its chunks that rank above the next document."""
    found: dict[str, list[str]] = {}
    for chunk_id in chunk_ids:
        parent = parent_of(chunk_id)
        if parent not in found and len(found) == depth:
            break
        found.setdefault(parent, []).append(chunk_id)
    return found


def shown_chunks(
    chunk_ids: Sequence[str], parent_of: ParentOf, depth: int, pooled: Iterable[str]
) -> list[str]:
    """The chunks of the first `depth` documents, and then the best chunk of each other pooled document."""
    top = retrieved_chunks(chunk_ids, parent_of, depth)
    shown, lacking = list(chunk_ids[: sum(map(len, top.values()))]), set(pooled) - top.keys()
    for chunk_id in chunk_ids[len(shown) :] if lacking else ():
        if (parent := parent_of(chunk_id)) in lacking:
            lacking.remove(parent)
            shown.append(chunk_id)
    return shown


def judges_chunks(grades: Grades, lists: Lists, parents: Mapping[str, str]) -> bool:
    """Whether the grades fit the chunks better than their parents. Where both are numbered, either can fit."""
    lead = 0
    for query_id, row in grades.items() if parents else ():
        found = lists.get(query_id, ())
        lead += len(row.keys() & found) - len(row.keys() & {parents.get(one, one) for one in found})
    return lead > 0


def chunk_hint(doc_ids: Iterable[str]) -> str | None:
    """The separator, if most of these ids look like numbered chunks of documents."""
    ids = set(islice(doc_ids, _IDS_TO_LOOK_AT))
    for pattern in (_PLAIN_CHUNK_ID, _POSSIBLE_CHUNK_ID):
        matches = [found for doc_id in ids if (found := pattern.fullmatch(doc_id))]
        if len(matches) * 2 <= len(ids):
            continue
        if pattern is _PLAIN_CHUNK_ID or _numbered_within_parents(matches):
            return Counter(sorted(found[2] for found in matches)).most_common(1)[0][0]
    return None


def _numbered_within_parents(matches: Sequence[re.Match[str]]) -> bool:
    """`manual_0, manual_1, faq_0` restart their count for each parent; `doc-1 ... doc-900` do not."""
    numbers = [int(found[3][:9]) for found in matches]
    parents = {found[1] for found in matches}
    return 2 < len(parents) < len(matches) and min(numbers) <= 1 and statistics.median(numbers) < 5


def candidate_ids_by_text(
    baseline: Sequence[str],
    candidate: Sequence[str],
    baseline_texts: Mapping[str, str],
    candidate_texts: Mapping[str, str],
    depth: int,
    judged: Iterable[str] = (),
    likeness: tuple[Mapping[str, str], Mapping[str, str]] | None = None,
) -> dict[str, str]:
    """New ids for one query's candidate list, so that across the lists an id stands for one text.

    The texts are hashes by id. The baseline keeps its ids, since the base qrels were made for it. A candidate
    chunk like a chunk that the baseline found, or that is `judged`, takes that id. One whose id the baseline
    uses for other text gets a suffix. Two ids are alike if their `likeness`, or else their text, is equal.
    """
    before, after = likeness or (baseline_texts, candidate_texts)
    renamed = {
        doc_id: id_with_text(doc_id, text)
        for doc_id in candidate
        if (text := candidate_texts.get(doc_id)) and baseline_texts.get(doc_id, text) != text
    }
    known = dict.fromkeys([*baseline[:depth], *judged])
    # An earlier candidate may have brought the id with its suffix already.
    shared = {
        doc_id: new_id
        for doc_id in candidate[:depth]
        if (new_id := renamed.get(doc_id, doc_id)) in known and (new_id == doc_id or new_id in baseline_texts)
    }
    unmatched: dict[str, list[str]] = {}
    for doc_id in known:
        if doc_id not in shared.values() and before.get(doc_id):
            unmatched.setdefault(before[doc_id], []).append(doc_id)
    for doc_id in candidate[:depth]:
        if doc_id not in shared and (alike := unmatched.get(after.get(doc_id, ""))):
            taken = alike.pop(0)
            # The candidate may have that id too, further down, and a list cannot hold an id twice.
            for other in candidate:
                if renamed.get(other, other) == taken:
                    renamed[other] = id_with_text(taken, baseline_texts[taken])
            renamed[doc_id] = taken
    return renamed


def twins(doc_ids: Iterable[str], text_of: Callable[[str], str]) -> dict[str, str]:
    """Each id whose text an earlier id has, with that earlier id. The text is graded once for both."""
    first_with: dict[str, str] = {}
    found = {}
    for doc_id in doc_ids:
        if (text := text_of(doc_id)) and first_with.setdefault(text, doc_id) != doc_id:
            found[doc_id] = first_with[text]
    return found


def merge_passages(passages: Iterable[tuple[str, str]]) -> str:
    """One text from (chunk id, text) pairs: in chunk order, without repeats, and silent on who found what."""
    ordered = sorted(passages, key=lambda passage: (_chunk_number(passage[0]), passage[1]))
    texts = list(dict.fromkeys(text.strip() for _, text in ordered))
    whole = [text for text in texts if not any(text != other and text in other for other in texts)]
    return "\n\n[…]\n\n".join(whole)


def _chunk_number(chunk_id: str) -> int:
    digits = re.findall(r"[0-9]{1,9}", chunk_id)
    return int(digits[-1]) if digits else 0
