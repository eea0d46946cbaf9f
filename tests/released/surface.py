"""Describes what programs can call. Run in a checkout of a release, it prints that release's surface as JSON."""

import dataclasses
import importlib
import inspect
import json
import pkgutil

import click


def parameters(function):
    """Each as `name`, `name=` with a default, `*name`, or `**name`. A lone `*` precedes the keyword-only ones."""
    found = []
    for one in inspect.signature(function).parameters.values():
        if one.kind is one.KEYWORD_ONLY and not any(name.startswith("*") for name in found):
            found.append("*")
        stars = {one.VAR_POSITIONAL: "*", one.VAR_KEYWORD: "**"}.get(one.kind, "")
        found.append(stars + one.name + ("" if one.default is one.empty else "="))
    return " ".join(found)


def members(cls):
    """Methods with their parameters, and fields and properties with None."""
    fields = [one.name for one in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    found = dict.fromkeys(name for name in [*fields, *vars(cls)] if not name.startswith("_"))
    for name in found:
        if inspect.isfunction(getattr(cls, name, None)) or inspect.ismethod(getattr(cls, name, None)):
            found[name] = parameters(getattr(cls, name))
    if inspect.isfunction(cls.__init__):
        found["__init__"] = parameters(cls.__init__)
    elif hasattr(cls, "_fields"):
        found["__new__"] = parameters(cls.__new__)
    return found


def names_in(module):
    return {
        name: members(value) if inspect.isclass(value) else parameters(value)
        for name, value in vars(module).items()
        if (inspect.isclass(value) or inspect.isfunction(value))
        and not name.startswith("_")
        and (value.__module__ == module.__name__ or name in getattr(module, "__all__", ()))
    }


def modules():
    names = [
        found.name
        for package in ("judging", "storage")
        for found in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
        if not found.name.endswith("__main__")
    ]
    return {name: names_in(importlib.import_module(name)) for name in ["judging", "storage", *names]}


def commands(command, path="diffset"):
    """Each command's flags, and its arguments in capitals."""
    found = {
        path: [
            spelling
            for one in command.params
            for spelling in (
                [one.name.upper()] if isinstance(one, click.Argument) else one.opts + one.secondary_opts
            )
        ]
    }
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            found |= commands(command.get_command(None, name), f"{path} {name}")
    return found


if __name__ == "__main__":
    from judging.cli.main import main

    print(json.dumps({"commands": commands(main), "modules": modules()}, indent=1))
