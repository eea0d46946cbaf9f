"""Settings as people type them, and the combinations of a grid of settings."""

import itertools
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from judging.errors import JudgingError

# As many as one comparison holds.
MAX_CONFIGURATIONS = 20
_LONGEST_NAME = 80
# Leaves room for what an engine file and a manifest put around a value.
_DEEPEST = 32


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """From NAME=VALUE. A value is read as JSON, else as text."""
    pairs = (_split(one, "NAME=VALUE, as in chunk_size=1500") for one in assignments)
    return {name: _value(text) for name, text in pairs}


def require_shallow(name: str, value: Any) -> None:
    level = [value]
    for _ in range(_DEEPEST + 1):
        nested = (one.values() if isinstance(one, Mapping) else one for one in level if _is_nested(one))
        if not (level := list(itertools.chain.from_iterable(nested))):
            return
    raise _too_deep(f"The value of {name}")


def _is_nested(value: Any) -> bool:
    return isinstance(value, Mapping | list | tuple)


def _too_deep(what: str) -> JudgingError:
    return JudgingError(f"{what} is nested deeper than the limit of {_DEEPEST} levels. Flatten it.")


def _from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise _too_deep("A setting's value") from None


def parse_grid(assignments: Iterable[str]) -> dict[str, list[Any]]:
    """From NAME=V1,V2. A value that holds a comma is written as JSON: "a,b" or ["a","b"]."""
    grid: dict[str, list[Any]] = {}
    for name, text in (_split(one, "NAME=V1,V2, as in boost=1,2,4") for one in assignments):
        if name in grid:
            raise JudgingError(f"The grid has {name} twice. Give its values once, with commas between them.")
        try:
            grid[name] = _from_json(f"[{text}]")
        except ValueError:
            texts = [one.strip() for one in text.split(",")]
            if not all(texts) or any(one[0] in '[{"' for one in texts):
                raise JudgingError(
                    f"Cannot read the values of {name} in {text!r}. Put one comma between values. "
                    'If one is a list, is empty or holds a comma, write them all as JSON: ["a","b"],["c"].'
                ) from None
            grid[name] = [_value(one) for one in texts]
        require_shallow(name, grid[name])
    return grid


def grid_assignment(name: str, values: Sequence[Any]) -> str:
    """The NAME=V1,V2 that `parse_grid` reads as these values."""
    plain = all(
        isinstance(one, str) and re.fullmatch(r"[\w.^-]+", one) and _value(one) == one for one in values
    )
    return f"{name}={','.join(values) if plain else json.dumps(values, separators=(',', ':'))[1:-1]}"


def _split(assignment: str, form: str) -> tuple[str, str]:
    name, equals, text = assignment.partition("=")
    if not equals or not name.strip():
        raise JudgingError(f"{assignment!r} is not {form}.")
    return name.strip(), text


def _value(text: str) -> Any:
    try:
        # Python's spelling too: as text, "False" would switch a setting on.
        return _from_json({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except ValueError:
        return text


def combinations(
    variants: Sequence[str], grid: Mapping[str, Sequence[Any]]
) -> dict[str, tuple[str, dict[str, Any]]]:
    """Each variant with each combination of settings, under a name that a folder can have on any system."""
    for name, values in grid.items():
        if not isinstance(values, list) or not values or len(set(map(json.dumps, values))) < len(values):
            raise JudgingError(f"The grid needs a list of different values for {name}, as in {name}=1,2,4.")
    if (count := len(variants) * math.prod(map(len, grid.values()))) > MAX_CONFIGURATIONS:
        raise JudgingError(
            f"That makes {count:,} configurations, and a comparison holds {MAX_CONFIGURATIONS}. Try fewer values."
        )
    found: dict[str, tuple[str, dict[str, Any]]] = {}
    for variant, *values in itertools.product(variants, *grid.values()):
        settings = dict(zip(grid, values, strict=True))
        parts = [_plain(variant), *(f"{_plain(name)}={_plain(value)}" for name, value in settings.items())]
        name = "_".join(filter(None, parts)).encode()[:_LONGEST_NAME].decode(errors="ignore").strip(".")
        name = name or ("variant" if variant else "")
        taken = {one.casefold() for one in found}
        numbered = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
        found[next(one for one in numbered if one.casefold() not in taken)] = variant, settings
    return found


def _plain(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "+".join(re.findall(r"[\w.^-]+", text))
