"""Giving roles to the fields that lie within a record's own: those that the user named, or else the likely ones."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from storage.errors import InputError
from storage.formats.tables.columns import NO_COLUMN, Matcher, Records, could_each_hold, listed, simplified
from storage.formats.tables.paths import at, last_name, paths_in
from storage.messages import Message, Option

# How many records are searched for keys that not every record has.
SAMPLE_RECORDS = 1_000
# A model's proposals, and unfinished work, stand beside people's answers under the same names.
_UNCONFIRMED = ("prediction", "suggestion", "draft")
_OUTPUTS = ("output", "outputs", "expectedoutput")
_REFERENCE = re.compile(r"reference|expected|gold|truth|example", re.IGNORECASE)


def reached(
    records: Callable[[], Records], matcher: Matcher
) -> tuple[Callable[[], Records], tuple[str, ...]]:
    """The records with a field for each path that was named, and a warning if some are left out."""
    if not matcher.paths:
        return records, ()
    sample = [one for _, one in islice(records(), SAMPLE_RECORDS) if isinstance(one, Mapping)]

    def leads_somewhere(path: str) -> bool:
        # Those who label an export may have begun anywhere in it.
        is_begun = any(path.partition(".")[0] in one for one in sample)
        return any(
            at(one, path) is not None for one in ((one for _, one in records()) if is_begun else sample)
        )

    paths = [
        path for path in matcher.paths if not any(path in one for one in sample) and leads_somewhere(path)
    ]
    # Traces hold steps of every kind, and most have no results.
    required = {matcher.mapped.get(group[0]) for group in matcher.schema.groups if len(group) == 1}
    needed = [
        path
        for path in matcher.paths
        if path in required and any(at(one, path) is not None for one in sample)
    ]
    if not paths and not needed:
        return records, ()

    def widened() -> Records:
        for line, record in records():
            if not isinstance(record, Mapping):
                yield line, record
                continue
            record = {**record, **{path: at(record, path) for path in paths}}
            if not any(_is_absent(record.get(path)) for path in needed):
                yield line, record

    lacking = [path for path in needed if any(_is_absent(at(one, path)) for one in sample)]
    return widened, tuple(f"the records that have no {path} were left out." for path in lacking)


def require_values(records: Callable[[], Records], missing: Sequence[str], matcher: Matcher) -> None:
    """Refuses a role whose column holds objects, none of whose fields is known to play it."""
    for role in filter(matcher.mapped.__contains__, missing):
        name = matcher.mapped[role]
        if inner := [path for path in paths_in(one for _, one in records()) if path.startswith(name + ".")]:
            problem = f"{name} holds objects, with the fields {listed(inner, 20)}. Name the {role}'s with "
            raise InputError(matcher.source, Message(problem, Option("column", f"{role}=COLUMN"), "."))


def _is_absent(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell)


def named_like(paths: Iterable[str], aliases: Sequence[str]) -> list[str]:
    """Those that end in one of a role's names, the likeliest first."""
    names = list(map(simplified, aliases))

    # A system's answer is an output, and never the reference that it is held against.
    of_output = "output" in names

    def doubt(path: str) -> tuple[bool, int, int]:
        is_output = simplified(path.partition(".")[0]) in _OUTPUTS
        return is_output != of_output, names.index(simplified(last_name(path))), path.count(".")

    paths = (one for one in paths if not _REFERENCE.search(one)) if of_output else confirmed(paths)
    return sorted((one for one in paths if simplified(last_name(one)) in names), key=doubt)


def confirmed(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if not any(word in path for word in _UNCONFIRMED)]


def guessed(
    records: Callable[[], Records], header: Sequence[str], matcher: Matcher
) -> tuple[dict[str, str], list[str]]:
    """A path for each required role that has no column, and for the other roles beside it. Then the warnings."""
    sample = [record for _, record in islice(records(), SAMPLE_RECORDS)]
    paths = paths_in(sample)
    missing = [role for group in matcher.missing(header) for role in group]
    others = [role for role in matcher.schema.roles if role not in (*missing, *matcher.positions(header))]
    chosen: dict[str, str] = {}
    notes: list[str] = []
    for role in (*filter(missing.__contains__, matcher.schema.roles), *others):
        beside = {path.rpartition(".")[0] for path in chosen.values()}
        found = [
            path
            for path in named_like(paths, matcher.schema.roles[role])
            # Several people may grade one pair. Nothing else comes in a list.
            if (role == "grade" or not paths[path])
            and path not in (*chosen.values(), *matcher.mapped.values())
            and (role in missing or path.rpartition(".")[0] in beside)
        ]
        if found and matcher.mapped.get(role) not in (NO_COLUMN, *header):
            chosen[role] = found[0]
            values = [[at(record, path) for record in sample[:50]] for path in found]
            if rivals := [
                path for path, one in zip(found, values, strict=True) if str(one) != str(values[0])
            ]:
                notes.append(could_each_hold(role, f"the {role}", [found[0], *rivals], found[0], rivals[0]))
    return chosen, notes
