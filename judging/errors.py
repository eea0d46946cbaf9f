"""Errors that a user can act on. Each message names the cause and the fix."""

import difflib
from collections.abc import Iterable

from storage.messages import Action, ActionableError, Message, Option, offers, worded

# Core imports nothing else of storage, and takes these from here.
__all__ = [
    "Action",
    "JudgingError",
    "Message",
    "Option",
    "counted",
    "offers",
    "some",
    "unknown_name",
    "worded",
]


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


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 pair`, `2 pairs`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
