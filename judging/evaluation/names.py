"""Names of comparisons, labellers and qrels versions."""

import re
from collections.abc import Collection, Container
from itertools import count

from judging.errors import JudgingError

MAX_NAME_LENGTH = 120
DIFF_ONLY_SUFFIX = "-diffonly"

_VERSION_NUMBER = re.compile(r"(?:^|[-_. ])v([0-9]{1,9})(?:-diffonly)?$", re.IGNORECASE)


def checked_name(kind: str, name: str) -> str:
    name = name.strip()
    if not name or len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise JudgingError(
            f"A {kind}'s name needs 1 to {MAX_NAME_LENGTH} printable characters, not {name[:200]!r}."
        )
    return name


def checked_version(name: str) -> str:
    """A version's name is also its export's file name."""
    name = checked_name("version", name)
    if re.search(r'[\\/:*?"<>|]', name) or name.startswith("."):
        raise JudgingError(
            f"The version {name!r} cannot be a file name. Use letters, digits, '-', '_' and '.'."
        )
    return name


def version_number(name: str) -> int | None:
    found = _VERSION_NUMBER.search(name)
    return int(found[1]) if found else None


def next_version(base: str | None, taken: Collection[str]) -> str:
    """`qrels-v4` gives `qrels-v5-diffonly`, or the first free number after it."""
    used = {version_number(name) for name in taken}
    number = next(n for n in count((version_number(base or "") or 0) + 1) if n not in used)
    return f"qrels-v{number}{DIFF_ONLY_SUFFIX}"


def first_free(name: str, taken: Container[str]) -> str:
    return name if name not in taken else next(f"{name}-{n}" for n in count(2) if f"{name}-{n}" not in taken)
