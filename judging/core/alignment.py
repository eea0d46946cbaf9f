"""Matching the queries of several inputs, which may be keyed by id or by text."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import TypeVar

from judging.errors import JudgingError, counted, some

Value = TypeVar("Value")


def plain_text(text: str) -> str:
    return " ".join(text.split()).casefold()


def key_by_id(
    mapping: Mapping[str, Value], query_texts: Mapping[str, str], known_ids: Collection[str]
) -> Mapping[str, Value]:
    """Replaces each key that is no known id, but is a query's text, by that query's id."""
    strangers = [key for key in mapping if key not in known_ids]
    if not strangers or not query_texts:
        return mapping
    exact: dict[str, list[str]] = {}
    loose: dict[str, list[str]] = {}
    for query_id, text in query_texts.items():
        if text and query_id not in mapping:
            exact.setdefault(text, []).append(query_id)
            if text not in mapping:
                loose.setdefault(plain_text(text), []).append(query_id)
    keyed = dict(mapping)
    for key in strangers:
        # Popped, so that a second spelling stays a stranger and is reported, rather than replacing the first.
        if query_ids := exact.get(key) or loose.pop(plain_text(key), None):
            keyed.update(dict.fromkeys(query_ids, keyed.pop(key)))
    return keyed


def require_shared_queries(
    name: str, ids: Collection[str], other_name: str, other_ids: Collection[str]
) -> None:
    if ids and other_ids and not any(query_id in other_ids for query_id in ids):
        raise JudgingError(
            f"{name} and {other_name} have no query id in common: the first has {next(iter(ids))!r}, "
            f"the second {next(iter(other_ids))!r}. Spell the ids alike or, "
            "if one file is keyed by query text, give a queries file with --queries."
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
    return [f"{subject} lacks {count} of {name} ({some(missing)}): {effect}."]


def in_natural_order(ids: Iterable[str]) -> list[str]:
    """q2 before q10. One order for queries keeps seeded results the same however a file's rows are sorted."""
    return sorted(ids, key=lambda one: (re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), one), one))
