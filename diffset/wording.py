"""Messages as a Python program needs them: they name arguments and calls, where a command's name flags."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any, TypeVar

from judging import ERRORS, ReadOptions
from judging.errors import Action, Option, worded

Result = TypeVar("Result")

_READ_OPTIONS = {field.name for field in fields(ReadOptions)}
_RENAMED = {"k": "depth", "o": "path", "output": "path"}
_CALLS = {
    "compare": "diffset.compare()",
    "add": "comparison.add()",
    "score": "diffset.score()",
    "configure": "comparison.configure()",
    "export": "comparison.export()",
    "grade": "comparison.grade()",
    "queue": "comparison.queue()",
    "report": "comparison.report()",
    "reuse": "comparison.reuse()",
    "promote": "Workbench().versions.promote()",
    "list": "Workbench().comparisons.list()",
    "check": "Workbench().upkeep.check()",
    "restore": "Workbench().upkeep.restore()",
}


def _argument(option: Option) -> str:
    value = option.value
    if option.name == "column":
        role, _, column = (value or "").partition("=")
        return (
            f"options=ReadOptions(columns={{{role!r}: {column!r}}})"
            if column
            else "options=ReadOptions(columns=...)"
        )
    if option.name == "encoding" and value and "=" in value:
        file, _, encoding = value.rpartition("=")
        return f"options=ReadOptions(encodings={{{file!r}: {encoding!r}}})"
    if option.name in ("weighted", "no_weighted"):
        return f"weighted={option.name == 'weighted'}"
    shown = "..." if value is None else value if value.replace(".", "", 1).isdigit() else repr(value)
    if option.name in _READ_OPTIONS:
        return f"options=ReadOptions({option.name}={shown})"
    name = _RENAMED.get(option.name, option.name)
    return f"{name}=" if value is None else f"{name}={shown}"


def _spell(remedy: Option | Action) -> str:
    if isinstance(remedy, Option):
        return f"`{_argument(remedy)}`"
    if remedy.name not in _CALLS:
        return str(remedy)
    arguments = ", ".join(_argument(one) for one in remedy.arguments if isinstance(one, Option))
    return f"`{_CALLS[remedy.name].removesuffix(')')}{arguments})`"


@contextmanager
def errors_in_python_words() -> Iterator[None]:
    try:
        yield
    except ERRORS as error:
        error.args = (worded(error.message, _spell),)
        raise


def in_python_words(result: Result) -> Result:
    """The same result, with its warnings reworded."""
    given: Any = result
    changes: dict[str, Any] = {"warnings": tuple(worded(one, _spell) for one in given.warnings)}
    if hasattr(given, "alerts"):
        changes["alerts"] = tuple(replace(one, text=worded(one.text, _spell)) for one in given.alerts)
    reworded: Result = replace(given, **changes)
    return reworded
