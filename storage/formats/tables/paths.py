"""Fields within fields, which a dotted path such as `inputs.question` names."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from storage.formats.tables.columns import shown

_LISTS = (list, tuple, np.ndarray)
_DEEPEST = 8
WIDEST = 50
_STRING = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")""", re.DOTALL)
# What numpy adds to a printed list, and where it leaves out a comma.
_NUMPY = re.compile(r"\b(?:array|np\.\w+)(?=\()|,\s*dtype=\w+")
_NO_COMMA = re.compile(r"(?:^|(?<=[\d.\]})]))\s+(?=[-\d\[{(]|$)")
_BROKEN_LIST = re.compile(r"""\A\s*\[\{?['"]|\A[\[\d\s,]+\.\.\.""")
# Labelling tools keep what a person answered one level below the question's name.
_WRAPPERS = ("value", "choices", "number", "responses")
WITHDRAWN = ("discarded", "draft")


def decoded(cell: Any) -> Any:
    """A list or an object that was saved as text: as JSON, or as Python or numpy prints it."""
    if not isinstance(cell, str) or (text := cell.strip())[:1] + text[-1:] not in ("[]", "{}"):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell, parse_float=str, parse_int=str)
    parts = _STRING.split(text)
    for place in range(0, len(parts), 2):
        between = re.sub(r"\bnan\b", "None", _NUMPY.sub("", parts[place]))
        parts[place] = _NO_COMMA.sub(",", between)
    if any("..." in between for between in parts[::2]):
        return cell
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return value if isinstance(value := ast.literal_eval("".join(parts)), list | dict) else cell
    return cell


def require_whole(cell: Any) -> None:
    """Raises ValueError for the start of a list that `decoded` has left as text."""
    if isinstance(cell, str) and _BROKEN_LIST.search(cell):
        raise ValueError(
            f"the list {shown(cell)} is broken or was cut short. Save the table as JSON Lines or Parquet."
        )


def at(value: Any, path: str) -> Any:
    """None if nothing is there. A path that leads through a list gives a list, unless it names one item."""
    value = decoded(value)
    if isinstance(value, Mapping):
        if path in value:
            return value[path]
        # A key may hold dots itself.
        for dot in re.finditer(r"\.", path):
            key = path[: dot.start()]
            inner = value[key] if key in value else _numbered(value, key)
            if inner is not None and (found := at(inner, path[dot.end() :])) is not None:
                return found
        return _numbered(value, path)
    if not isinstance(value, _LISTS):
        return None
    step, _, rest = path.partition(".")
    if step.isdecimal():
        item = value[int(step)] if int(step) < len(value) else None
        return at(item, rest) if rest else item
    items = _standing(value)
    found = [at(one, rest if rest and _name_of(one) == step else path) for one in items]
    if items and all(one is None for one in found):
        return None
    return [part for one in found for part in (one if isinstance(one, _LISTS) else [one])]


def _numbered(record: Mapping[Any, Any], name: str) -> list[dict[str, Any]] | None:
    """A list that was flattened into keys such as `documents.0.id`, as a span's attributes are."""
    items: dict[int, dict[str, Any]] = {}
    for key, cell in record.items():
        if isinstance(key, str) and key.startswith(name + "."):
            place, _, rest = key[len(name) + 1 :].partition(".")
            if rest and place.isdecimal() and len(place) < 10 and str(cell) not in ("", "None", "nan"):
                items.setdefault(int(place), {})[rest] = cell
    return [items[place] for place in sorted(items)] or None


def _standing(items: Iterable[Any]) -> list[Any]:
    """Without the answers that a labeller skipped or did not submit."""
    return [
        one
        for one in items
        if not isinstance(one, Mapping)
        or not (one.get("was_cancelled") is True or str(one.get("status")) in WITHDRAWN)
    ]


def _name_of(item: Any) -> Any:
    """Label Studio lists the answers to all its questions together, each with its question's name."""
    return item.get("from_name") if isinstance(item, Mapping) else None


def values_in(cell: Any) -> list[Any]:
    """The items of a list, where an object of one field, or a person's response, stands for its value."""
    cell = decoded(cell)
    if isinstance(cell, Mapping) and len(cell) == 1:
        return values_in(*cell.values())
    if isinstance(cell, Mapping) and {"value", "user_id"} <= cell.keys():
        return [one["value"] for one in _standing([cell])]
    if isinstance(cell, _LISTS):
        return [value for item in cell for value in values_in(item)]
    return [] if cell is None else [cell]


def sole(cell: Any) -> Any:
    """A list of one is its item."""
    return cell[0] if isinstance(cell, _LISTS) and len(cell) == 1 else cell


def paths_in(records: Iterable[Any]) -> dict[str, bool]:
    """The paths to the first records' inner values, each with whether it leads to a list."""
    found: dict[str, bool] = {}
    for record in islice(records, WIDEST):
        for name, cell in islice(record.items(), 4 * WIDEST) if isinstance(record, Mapping) else ():
            found |= {path: listed for path, listed in _walk(cell, [str(name)], False) if "." in path}
    return found


def _walk(value: Any, steps: Sequence[str], listed: bool) -> Iterator[tuple[str, bool]]:
    if len(steps) > _DEEPEST:
        return
    value = decoded(value)
    if isinstance(value, Mapping):
        for name, cell in islice(value.items(), WIDEST):
            yield from _walk(cell, [*steps, str(name)], listed)
    elif isinstance(value, _LISTS) and any(isinstance(one, Mapping) for one in value[:1]):
        for one in value[:5]:
            yield from _walk(one, [*steps, str(name)] if (name := _name_of(one)) else steps, True)
    elif value is not None:
        yield ".".join(steps), listed or isinstance(value, _LISTS)


def last_name(path: str) -> str:
    """What a path's value is called: `relevance` for `responses.relevance.value`."""
    return next((step for step in reversed(path.split(".")) if step not in _WRAPPERS), path)
