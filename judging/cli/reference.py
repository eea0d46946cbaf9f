"""Prints the command reference, docs/commands.md, from each command's --help."""

from collections.abc import Iterator

import click

from judging.cli.main import COMMANDS, main
from judging.cli.sections import sections_of

_INTRODUCTION = """# Commands

This page is the output of `--help`; `make commands` rewrites it.

Every command takes `--workspace DIR` (else `$DIFFSET_WORKSPACE`, else `./diffset-workspace`) and `--json`, which
prints one JSON object with a `warnings` list. Without `--json`, warnings and progress go to standard error.

Exit status: 0 done or passed, 1 blocked, 2 bad input or failure, 3 needs labels.
"""
_STATED_ONCE = ("--workspace", "--json", "-h, --help")


def reference() -> str:
    root = click.Context(main, info_name="diffset", help_option_names=["-h", "--help"], terminal_width=100)
    parts = [_INTRODUCTION]
    for title, section in COMMANDS.items():
        parts.append(f"## {title}\n")
        for name in section:
            parts += _sections(root, name)
    return "\n".join(parts)


def _sections(parent: click.Context, name: str) -> Iterator[str]:
    assert isinstance(parent.command, click.Group)
    command = parent.command.get_command(parent, name)
    assert command is not None
    context = click.Context(command, parent, info_name=name)
    if isinstance(command, click.Group):
        for inner in command.list_commands(context):
            yield from _sections(context, inner)
        return
    formatter = context.make_formatter()
    command.format_usage(context, formatter)
    command.format_help_text(context, formatter)
    for title, records in sections_of(context):
        if options := [record for record in records if not record[0].startswith(_STATED_ONCE)]:
            with formatter.section(title):
                formatter.write_dl(options)
    yield f"### {context.command_path.removeprefix('diffset ')}\n\n```text\n{formatter.getvalue()}```\n"


if __name__ == "__main__":
    click.echo(reference(), nl=False)
