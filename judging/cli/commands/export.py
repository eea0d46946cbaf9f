import click

from judging.cli.options import common_options, open_workbench
from judging.cli.render import emit, say
from judging.errors import counted
from judging.files import EXPORT_FORMATS


@click.command("export")
@click.argument("name")
@click.option("-o", "--output", type=click.Path(), metavar="FILE", help="Default: <version>.txt, here.")
@click.option(
    "--format",
    metavar="F",
    help=f"One of {', '.join(EXPORT_FORMATS)}. Default: what FILE's ending asks for, else trec.",
)
@click.option("--with-base", is_flag=True, help="Include the base qrels.")
@common_options
def command(name: str, output: str | None, format: str | None, with_base: bool) -> None:
    """Write a comparison's diff-only qrels, with their manifest. NAME can also be a main version.

    A comparison of answers gives its votes as JSON Lines, with the chosen and the rejected text.
    """
    workbench = open_workbench()
    if workbench.answers.are_compared_in(name):
        if with_base or format not in (None, "jsonl"):
            raise click.UsageError("Votes are written as JSON Lines. Leave out --format and --with-base.")
        votes = workbench.answers.export(name, output)
        said = f"Wrote {counted(votes.votes, 'vote')} to {votes.path}, and left out {counted(votes.ties, 'tie')}."
        emit(votes.to_json(), votes.warnings, lambda: say(said))
        return
    export = workbench.versions.export(name, output, format=format, with_base=with_base)

    def show() -> None:
        say(f"Wrote {counted(export.grades, 'grade')} of {export.version} to {export.path}.")
        say(f"Keep {export.manifest.name} beside it: it says which runs these grades may score.")
        if export.runs:
            say(f"The runs, with the ids that were judged: {', '.join(map(str, export.runs))}.")

    emit(export.to_json(), export.warnings, show)
