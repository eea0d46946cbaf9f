from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from judging import ERRORS, shell
from judging.cli.commands.vectors.audit import show_retrieval_changes
from judging.cli.commands.vectors.options import (
    FILE,
    corpus_argument,
    id_options,
    k_option,
    qrels_option,
    queries_option,
    thresholds_option,
)
from judging.cli.options import common_options, open_workbench, read_options, workspace_path
from judging.cli.render import emit, progress, say
from judging.embeddings.checks.fixes import FIXES
from judging.errors import JudgingError

if TYPE_CHECKING:
    from judging.comparisons import Workload
    from judging.embeddings.fixing import Fix

_PRESENT_FILE = click.Path(exists=True, path_type=Path)


@click.command("fix")
@corpus_argument
@queries_option()
@click.option("-o", "--out", type=FILE, required=True, metavar="DIR", help="A new folder for the copy.")
@click.option(
    "--step",
    "steps",
    multiple=True,
    metavar="STEP",
    help=f"A step's number in the plan, or one of {', '.join(FIXES)}. Repeatable. "
    "Default: the first step that has a fix.",
)
@qrels_option
@click.option("--name", help="The comparison's name. Default: made from DIR.")
@click.option("--scale", help="The comparison's grade scale, as for compare.")
@click.option("--docs", type=_PRESENT_FILE, metavar="FILE", help="The documents' texts, for grading.")
@click.option("--query-texts", type=_PRESENT_FILE, metavar="FILE", help="The queries' texts, for grading.")
@thresholds_option
@k_option
@id_options
@read_options
@common_options
def command(query_texts: Path | None, **given: Any) -> None:
    """Try a fix on a copy, and compare before and after.

    DIR receives the fixed corpus and queries, and a run from each side. Adopt a fix because retrieval
    improved, not because a finding turned ok.
    """
    workbench = open_workbench()
    inputs = {name: given.pop(name) for name in ("name", "scale", "docs")}
    inputs |= {"qrels": given["qrels"], "queries": query_texts}
    with progress() as report:
        fix = workbench.embeddings.fix(**given, progress=report)
        try:
            workload = workbench.comparisons.create(
                fix.before, fix.after, **inputs, depth=given["k"], options=given["options"], progress=report
            )
        except ERRORS as error:
            raise JudgingError(
                f"{error} The copy in {fix.folder} is whole, so only the comparison needs repeating: "
                f"{_compare_command(fix, inputs, given['k'])}"
            ) from error
    result = {**workload.to_json(), **fix.to_json()}
    emit(result, (*fix.warnings, *workload.warnings), lambda: _show(fix, workload, inputs))


def _compare_command(fix: "Fix", inputs: dict[str, Any], k: int) -> str:
    named = {**inputs, "workspace": workspace_path()}
    options = [word for option, value in named.items() if value for word in (f"--{option}", value)]
    return shell.command_line(["diffset", "compare", fix.before, fix.after, "-k", k, *options])


def _show(fix: "Fix", workload: "Workload", inputs: dict[str, Any]) -> None:
    from judging.cli.workload import show_workload

    say(fix.summary)
    show_retrieval_changes(fix.retrieval_changes)
    say()
    show_workload(workload)
    if workload.queued and not (inputs["queries"] and inputs["docs"]):
        texts = {"queries": inputs["queries"] or "QUERY_TEXTS", "docs": inputs["docs"] or "DOCS"}
        repeat = _compare_command(fix, inputs | texts | {"name": workload.name}, workload.depth)
        say(f"\nTo add the texts that grading needs: {repeat}")
