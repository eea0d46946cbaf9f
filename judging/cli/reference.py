"""Prints the command reference, docs/commands.md, from each command's --help."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import click

from judging.cli.main import COMMANDS, main
from judging.cli.sections import sections_of

_Record = tuple[str, str]

_INTRODUCTION = """# Commands

This page is made from `--help`. An option that several commands take alike is explained once, under
[Shared options](#shared-options).

Every command takes `--workspace DIR` (else `$DIFFSET_WORKSPACE`, else `./diffset-workspace`) and `--json`, which
prints one JSON object with a `warnings` list. Without `--json`, warnings and progress go to standard error.

The exit status is 0 for done or passed, 1 for blocked, 2 for bad input or a failure, and 3 when labels are needed.
"""
_IN_THE_INTRODUCTION = ("--workspace", "--json", "-h, --help")
_SHARED_FROM = 3
_WIDTH = 100


def reference() -> str:
    root = click.Context(main, info_name="diffset", help_option_names=["-h", "--help"], terminal_width=_WIDTH)
    groups = {title: list(_contexts(root, names)) for title, names in COMMANDS.items()}
    shared = _shared([context for contexts in groups.values() for context in contexts])
    parts = [_INTRODUCTION]
    for title, contexts in groups.items():
        parts += [f"## {title}\n", *(_command(context, shared) for context in contexts)]
    formatter = root.make_formatter()
    for title in sorted(dict.fromkeys(shared.values()), key=lambda title: title == "Options"):
        with formatter.section("Others" if title == "Options" else title):
            formatter.write_dl([record for record in shared if shared[record] == title])
    return "\n".join([*parts, f"## Shared options\n\n```text\n{formatter.getvalue()}```\n"])


def _contexts(parent: click.Context, names: Iterable[str]) -> Iterator[click.Context]:
    assert isinstance(parent.command, click.Group)
    for name in names:
        command = parent.command.get_command(parent, name)
        assert command is not None
        context = click.Context(command, parent, info_name=name)
        if isinstance(command, click.Group):
            yield from _contexts(context, command.list_commands(context))
        else:
            yield context


def _options(context: click.Context) -> Iterator[tuple[str, list[_Record]]]:
    for title, records in sections_of(context):
        yield title, [record for record in records if not record[0].startswith(_IN_THE_INTRODUCTION)]


def _shared(contexts: Sequence[click.Context]) -> dict[_Record, str]:
    """Each shared option, with the first title that it stands under. A flag is shared in one meaning only."""
    uses = [(record, title) for one in contexts for title, records in _options(one) for record in records]
    commonest: dict[str, _Record] = {}
    for record, count in Counter(record for record, _ in uses).most_common():
        if count >= _SHARED_FROM and "[required]" not in record[1]:
            commonest.setdefault(_flag(record), record)
    shared: dict[_Record, str] = {}
    for record, title in uses:
        if record == commonest.get(_flag(record)):
            shared.setdefault(record, title)
    return shared


def _flag(record: _Record) -> str:
    return record[0].split()[0].rstrip(",")


def _command(context: click.Context, shared: dict[_Record, str]) -> str:
    formatter = context.make_formatter()
    context.command.format_usage(context, formatter)
    context.command.format_help_text(context, formatter)
    flags = []
    for title, records in _options(context):
        flags += [_flag(record) for record in records if record in shared]
        if own := [record for record in records if record not in shared]:
            with formatter.section(title):
                formatter.write_dl(own)
    if flags:
        with formatter.section("Shared options"):
            for line in textwrap.wrap(" ".join(flags), _WIDTH - 2, break_on_hyphens=False):
                formatter.write(f"  {line}\n")
    return f"### {context.command_path.removeprefix('diffset ')}\n\n```text\n{formatter.getvalue()}```\n"


if __name__ == "__main__":
    click.echo(reference(), nl=False)
