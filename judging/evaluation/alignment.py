"""Matching the queries of several inputs, which may be keyed by id or by text."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import islice
from typing import Any, TypeVar

from judging.errors import JudgingError, Message, Option, counted, some

Value = TypeVar("Value")

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff\xad"))
_COMPARED_IDS = 20_000


def _respelled(text: str) -> str:
    """One spelling of what looks the same: a no-break space, a doubled space, an accent as two characters."""
    return " ".join(
        (text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_INVISIBLE)).split()
    )


def plain_text(text: str) -> str:
    return " ".join(text.split()).casefold()


# What may have happened to an id on its way through another program, and how to see past it.
_CAUSES: dict[str, Callable[[str], str]] = {
    "one side's ids were saved as decimals, as pandas does to a column with a gap in it": lambda one: re.sub(
        r"[.,]0+$", "", one
    ),
    "leading zeros were lost, as in a spreadsheet": lambda one: one.lstrip("0"),
    "they differ in white space or in how a character is encoded": _respelled,
    "they differ in letter case": str.casefold,
    "one side's ids have quotes or brackets around them": lambda one: re.sub(
        r"^(b(?=['\"]))?[\[('\"]+|[\])'\",]+$", "", one
    ),
    "one side's ids have a folder or a file's ending": lambda one: re.sub(
        r".*[/\\]|\.[A-Za-z]{2,5}$", "", one
    ),
    "one side's ids have a prefix": lambda one: re.sub(r"^[A-Za-z]+[-_:]?(?=\d)|^[A-Za-z]+:", "", one),
}


def likely_cause(ids: Iterable[str], other_ids: Iterable[str]) -> tuple[str, str, str] | None:
    """An id from each side that seem to be one, and why they differ."""
    ours, theirs = list(islice(ids, _COMPARED_IDS)), list(islice(other_ids, _COMPARED_IDS))
    for cause, undo in _CAUSES.items():
        undone = {undo(one): one for one in theirs}
        for one in ours:
            # Only one side has changed. Otherwise a-1 and b-1 would pass for one id.
            if (other := undone.get(undo(one), one)) != one and undo(one) in (one, other):
                return one, other, cause
    return None


def nothing_in_common(
    lists: Mapping[str, Iterable[str]], grades: Mapping[str, Iterable[str]], separator: str | None
) -> str:
    """Why no retrieved document is judged. `separator` is what the run's ids hold, if they look like chunks."""
    shared = list(islice((query_id for query_id in grades if query_id in lists), 2_000))
    retrieved = [one for query_id in shared for one in islice(lists[query_id], 10)]
    judged = [one for query_id in shared for one in grades[query_id]]
    if not retrieved or not judged:
        return "The run has no results for the judged queries."
    if found := likely_cause(retrieved, judged):
        return "The run has {!r} where the grades have {!r}: {}. Spell the ids alike.".format(*found)
    return Message(
        f"The run has ids such as {retrieved[0]!r}, and the grades such as {judged[0]!r}. "
        "If the run's ids are chunks of the judged documents, roll them up with ",
        Option("parent_separator", repr(separator) if separator else None),
        ".",
    )


def key_by_id(
    mapping: Mapping[str, Value], query_texts: Mapping[str, str], known_ids: Collection[str]
) -> Mapping[str, Value]:
    """Replaces each key that is no known id, but is a query's text, by that query's id."""
    strangers = [key for key in mapping if key not in known_ids]
    if not strangers:
        return mapping
    if respelled := _with_known_spellings(mapping, strangers, {*known_ids, *query_texts.values()}):
        mapping, strangers = respelled, [key for key in respelled if key not in known_ids]
    if not query_texts:
        return mapping
    exact: dict[str, list[str]] = {}
    loose: dict[str, list[str]] = {}
    for query_id, text in query_texts.items():
        if text and query_id not in mapping:
            exact.setdefault(text, []).append(query_id)
            if text not in mapping:
                loose.setdefault(_respelled(text).casefold(), []).append(query_id)
    keyed = dict(mapping)
    for key in strangers:
        # Popped, so that a second spelling stays a stranger and is reported, rather than replacing the first.
        if query_ids := exact.get(key) or loose.pop(_respelled(key).casefold(), None):
            keyed.update(dict.fromkeys(query_ids, keyed.pop(key)))
    return keyed


def _with_known_spellings(
    mapping: Mapping[str, Value], strangers: Iterable[str], known: Collection[str]
) -> dict[str, Value] | None:
    """Keys that are query texts, spelled as the other input spells them. None if none changes."""
    spellings = {_respelled(text): text for text in sorted(known, reverse=True)}
    keyed: dict[str, Any] = dict(mapping)
    for key in (key for key in strangers if key not in known):
        # OpenSearch joins a query and its reference answer with a #.
        question, _, answer = key.partition("#")
        text = _respelled(key)
        text = (
            _respelled(question)
            if text not in spellings and " " in question.strip() + answer.strip() and answer[:1].strip()
            else text
        )
        # An id such as q17 stays exact.
        if text not in spellings or (" " not in text and any(map(str.isdigit, text))):
            continue
        if (spelling := spellings[text]) not in keyed:
            keyed[spelling] = keyed.pop(key)
        elif isinstance(keyed[key], Mapping):
            ours, theirs = keyed[spelling], keyed.pop(key)
            if clash := next(
                (doc_id for doc_id in theirs if ours.get(doc_id, theirs[doc_id]) != theirs[doc_id]), None
            ):
                raise JudgingError(
                    f"{spelling!r} and {key!r} are one query, and give document {clash!r} two grades. Keep one."
                )
            keyed[spelling] = {**ours, **theirs}
    return keyed if keyed.keys() != mapping.keys() else None


def require_shared_queries(
    name: str, ids: Collection[str], other_name: str, other_ids: Collection[str]
) -> None:
    if ids and other_ids and not any(query_id in other_ids for query_id in ids):
        ours, theirs, cause = likely_cause(ids, other_ids) or (next(iter(ids)), next(iter(other_ids)), "")
        problem = f"{name} and {other_name} have no query id in common: the first has {ours!r}, the second {theirs!r}. "
        if cause:
            raise JudgingError(f"{problem}It seems that {cause}. Spell the ids alike.")
        raise JudgingError(
            Message(
                problem,
                "Spell the ids alike or, if one file is keyed by query text, give a queries file with ",
                Option("queries"),
                ".",
            )
        )


def missing_queries(
    name: str, ids: Collection[str], other_name: str, other_ids: Collection[str], effect: str
) -> list[str]:
    """A warning that names the queries of one input that another lacks, if there are any."""
    missing = [query_id for query_id in ids if query_id not in other_ids]
    if not missing:
        return []
    count = counted(len(missing), "query", "queries")
    subject = re.sub(r"^the ", "The ", other_name)
    twins = likely_cause(missing, other_ids)
    hint = " Where that has {!r}, it has {!r}: {}.".format(*twins) if twins else ""
    return [f"{subject} lacks {count} of {name} ({some(missing)}): {effect}.{hint}"]


def in_natural_order(ids: Iterable[str]) -> list[str]:
    """q2 before q10. One order for queries keeps seeded results the same however a file's rows are sorted."""
    return sorted(ids, key=lambda one: (re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), one), one))
