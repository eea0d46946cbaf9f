"""A command whose `--help` lists its many options in sections."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click


class Sectioned(click.Command):
    def __init__(self, *args: Any, sections: Mapping[str, Sequence[str]], **kwargs: Any) -> None:
        """`sections` has the options' names by title. An option stands in the first that names it."""
        super().__init__(*args, **kwargs)
        self.sections = sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, records in sections_of(ctx):
            with formatter.section(title):
                formatter.write_dl(records)


def sections_of(context: click.Context) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Of any command: each title, with its options' flags and help."""
    command = context.command
    left = {
        option.name: record
        for option in command.get_params(context)
        if isinstance(option, click.Option) and (record := option.get_help_record(context))
    }
    sections = command.sections if isinstance(command, Sectioned) else {}
    for title, names in sections.items():
        if records := [left.pop(name) for name in names if name in left]:
            yield title, records
    yield "Other options" if sections else "Options", list(left.values())
