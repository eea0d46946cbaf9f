"""Errors that a user can act on. Each message names the cause and the fix."""

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Any

from storage.messages import Action, ActionableError, Message, Option, worded

# Core imports nothing else of storage, and takes these from here.
__all__ = [
    "Action",
    "JudgingError",
    "Message",
    "Option",
    "counted",
    "some",
    "unknown_name",
    "with_query_texts",
    "worded",
]

# The ids that a sample of a log, and a model's queries, are given.
_MADE_UP_ID = re.compile(r"\b(?:q[0-9a-f]{12}|gen-\d{3,}-[0-9a-f]{8})\b")


class JudgingError(ActionableError):
    """A request that the judging rules refuse."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> JudgingError:
    """The error for a misspelt name, with the nearest right one."""
    choices = sorted(known)
    if not choices:
        return JudgingError(f"Unknown {kind} {name!r}: there are none yet.")
    nearest = [one for one in choices if one.lower() == name.lower()] or difflib.get_close_matches(
        name, choices
    )
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return JudgingError(f"Unknown {kind} {name!r}.{hint} Choose from: {some(choices, 12)}.")


def some(names: Iterable[str], limit: int = 5) -> str:
    """The first few names, and how many more there are."""
    listed = list(names)
    more = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more


def with_query_texts(message: str, queries: Mapping[str, Any]) -> str:
    """Names a query by its text where its id is a hash. Only for showing: what is stored must stay erasable."""
    for query_id in dict.fromkeys(_MADE_UP_ID.findall(message)):
        if query_id in queries and (text := queries[query_id].text):
            quoted = f"“{' '.join(text.split())[:60]}”"
            message = message.replace(repr(query_id), query_id).replace(query_id, quoted)
    return message


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 pair`, `2 pairs`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
