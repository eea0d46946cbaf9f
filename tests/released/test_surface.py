"""The first release's commands, flags, modules, classes and functions are all still there."""

import dataclasses
import importlib
import json
from pathlib import Path

import pytest

from judging.cli.main import main
from tests.released import surface

RELEASED = json.loads((Path(__file__).parents[1] / "fixtures/format-1/surface.json").read_text())
# Only their names are held: these draw one page or command, or are steps in the middle of reading a comparison.
NAMES_ONLY = (
    "judging.ui.",
    "judging.cli.",
    *(f"judging.workflows.loading.{step}" for step in ("reader", "sides", "runs", "texts", "matching")),
)


def refusal(released, today):
    """Why a call that the released parameters took would now fail, or None."""
    old, new = released.split(), today.split()

    def positional(names):
        ends = [place for place, name in enumerate(names) if name.startswith("*")]
        return [name.rstrip("=") for name in names[: min(ends, default=len(names))]]

    if positional(new)[: len(positional(old))] != positional(old):
        return f"positions changed: ({released}) is now ({today})"
    if lost := [name for name in old if name != "*" and name not in new and f"{name}=" not in new]:
        return f"lost {lost}"
    if needed := [name for name in new if name not in old and name[0] != "*" and name[-1] != "="]:
        return f"now needs {needed}"
    return None


@pytest.mark.parametrize(
    ("today", "refused"),
    [
        ("a b= * c=", False),
        ("a= b= d= * e= c=", False),
        ("a b= *more c=", False),
        ("b= a * c=", True),
        ("a b * c=", True),
        ("a b=", True),
        ("a b= * c= d", True),
    ],
)
def test_the_check_tells_a_break_from_an_addition(today, refused):
    assert bool(refusal("a b= * c=", today)) == refused


def test_every_command_keeps_its_flags():
    today = surface.commands(main)
    lost = {
        command: missing
        for command, spellings in RELEASED["commands"].items()
        if (missing := [one for one in spellings if one not in today.get(command, ())])
        or command not in today
    }
    assert not lost


def faults_of(value, released):
    if isinstance(released, str):
        return [refusal(released, surface.parameters(value))]
    fields = {one.name for one in dataclasses.fields(value)} if dataclasses.is_dataclass(value) else set()
    faults = []
    for member, parameters in released.items():
        if not hasattr(value, member):
            faults.append(None if member in fields else f"lost {member}")
        elif parameters is not None and (
            why := refusal(parameters, surface.parameters(getattr(value, member)))
        ):
            faults.append(f"{member}: {why}")
    return faults


def test_every_module_keeps_its_classes_and_functions():
    faults = []
    for path, names in RELEASED["modules"].items():
        module = importlib.import_module(path)
        for name, released in names.items():
            if not hasattr(module, name):
                faults.append(f"{path}.{name} is gone")
            elif not path.startswith(NAMES_ONLY):
                faults += [
                    f"{path}.{name} {why}" for why in faults_of(getattr(module, name), released) if why
                ]
    assert not faults, "\n".join(faults)
