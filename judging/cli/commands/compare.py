from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from judging.cli.documents import document_options, file_option
from judging.cli.options import common_options, open_workbench, read_options
from judging.cli.render import progress
from judging.cli.sections import Sectioned
from judging.cli.settings import SETTINGS_SECTIONS, settings_options
from judging.cli.workload import emit_workload, open_queue
from judging.evaluation.settings import Changes
from judging.inputs.sources import UNITS

_SECTIONS = {
    "Start with these": ("queries", "docs", "qrels", "name", "depth", "answers", "open_app"),
    **SETTINGS_SECTIONS,
    "Several runs": ("run_names", "baseline_run", "system"),
    "Chunks": ("unit", "parent_separator", "baseline_docs", "candidate_docs"),
    "What a labeller sees of a document": ("text", "show", "image", "pictures"),
    "Reading the files": ("columns", "encoding", "header_row", "order_by", "grade_words", "keep_depth"),
    "Earlier grades": ("reuse", "allow_other_run", "version"),
}


@click.command("compare", cls=Sectioned, sections=_SECTIONS)
@click.argument("baseline", type=click.Path(path_type=Path))
@click.argument("candidate", nargs=-1, type=click.Path(path_type=Path), metavar="CANDIDATE...")
@click.option("--name", help="Default: BASELINE-vs-CANDIDATE.")
@click.option(
    "--run-name",
    "--run-names",
    "run_names",
    multiple=True,
    metavar="NAME",
    help="A name for each run, in order.",
)
@click.option("--baseline-run", metavar="NAME", help="The run that is the baseline. Default: the first.")
@file_option("--qrels", "Base qrels. What they judge is not queued, and they never change.")
@file_option("--queries", "Query texts, and optionally strata and descriptions.")
@file_option("--docs", "Document texts for all runs.")
@file_option("--baseline-docs", "The baseline's own chunks.")
@file_option("--candidate-docs", "The own chunks of the candidate, or of every candidate.")
@click.option("--parent-separator", metavar="S", help="Roll chunks up to documents: '#' reads faq#3 as faq.")
@click.option(
    "--unit",
    type=click.Choice(UNITS),
    help="What is judged. Default: chunks if each run has its own texts and no parents, else documents.",
)
@click.option("-k", "--depth", type=int, default=10, show_default=True, help="How many results to compare.")
@click.option(
    "--keep-depth",
    type=int,
    metavar="N",
    help="Results a query to keep for deeper measures. Default: 1,000, or 100 for run files over 32 MB.",
)
@click.option("--version", metavar="V", help="The diff-only version's name. Default: the next free number.")
@click.option("--reuse", is_flag=True, help="Count other comparisons' grades here too, as --pool ids does.")
@click.option("--allow-other-run", is_flag=True, help="Accept diff-only base qrels made for other runs.")
@click.option("--answers", is_flag=True, help="Compare two systems' generated answers, by votes.")
@click.option("--open", "open_app", is_flag=True, help="Then open the queue in the browser.")
@settings_options
@read_options
@document_options
@common_options
def command(
    baseline: Path,
    candidate: tuple[Path, ...],
    settings: Changes,
    answers: bool,
    open_app: bool,
    **given: Any,
) -> None:
    """Create a comparison of 2 to 20 runs and print its workload.

    A run is a file, a run folder, or the name of a stored run. A folder of run folders, or a file that holds
    several systems, stands for all of its runs. Repeating the command keeps the grades, and takes up new
    settings and texts. With --answers, each of the two is a run folder, or a file with query_id and answer.
    """
    workbench = open_workbench()
    with progress() as report:
        first, more = next(iter(candidate), None), candidate[1:]
        if answers:
            source = click.get_current_context().get_parameter_source
            chosen = {name: one for name, one in given.items() if source(name) is not ParameterSource.DEFAULT}
            workload = workbench.answers.compare(baseline, *candidate, **chosen, **settings)
        else:
            workload = workbench.comparisons.create(
                baseline, first, *more, progress=report, **given, **settings
            )
    emit_workload(workload)
    if open_app:
        open_queue(workbench, workload.name)
