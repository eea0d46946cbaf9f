import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from judging import shell
from judging.cli.commands.vectors.options import (
    DEFAULT_K,
    FILE,
    corpus_argument,
    id_options,
    k_option,
    qrels_option,
    queries_option,
    thresholds_option,
)
from judging.cli.options import BLOCKED, common_options, read_options
from judging.cli.render import emit, progress, say, show_table
from judging.embeddings.checks.plan import Step
from judging.embeddings.checks.space import DEFAULT_SAMPLE
from judging.errors import counted

if TYPE_CHECKING:
    from judging.embeddings.changes import Changes, RetrievalChange
    from judging.embeddings.results import Audit, Retrieval


@click.command("audit")
@corpus_argument
@queries_option(required=False)
@qrels_option
@click.option(
    "--ranked", type=FILE, metavar="FILE", help="What production returned: an integer .npy, or a run."
)
@click.option("--baseline", type=FILE, metavar="FILE", help="An earlier audit's JSON, to list what changed.")
@thresholds_option
@click.option(
    "--tolerances",
    type=FILE,
    metavar="FILE",
    help='How far a finding may worsen since the baseline, as in {"hubness": 0.5}.',
)
@click.option("-o", "--out", type=FILE, metavar="FILE", help="Save the audit as JSON too.")
@k_option
@click.option(
    "--sample", default=DEFAULT_SAMPLE, show_default=True, help="The most rows that findings use; 0 for all."
)
@click.option("--seed", default=0, show_default=True, help="Chooses the sample.")
@id_options
@read_options
@common_options
def command(**given: Any) -> None:
    """Find what is wrong, and what to try first.

    Exits with 1 if a finding fails, or has worsened since the baseline.
    """
    from judging.embeddings import Embeddings

    with progress() as report:
        audit = Embeddings.audit(**given, progress=report)
    emit(audit.to_json(), audit.warnings, lambda: _show(audit, given))
    if not audit.passed:
        sys.exit(BLOCKED)


def _show(audit: "Audit", given: Mapping[str, Any]) -> None:
    say(f"{counted(audit.inputs.rows, 'row')} of width {audit.inputs.width}, k = {audit.inputs.k}\n")
    show_table(
        ["Finding", "Value", "Verdict", "Warn / fail", "Meaning"],
        ([one.name, f"{one.value:z.3f}", one.verdict, one.limits, one.meaning] for one in audit.findings),
        numeric=[1],
    )
    if audit.retrieval:
        _show_retrieval(audit.retrieval)
    if audit.baseline:
        _show_changes(audit.baseline)
    for step in audit.plan:
        _show_step(step, audit, given)
    say(f"\n{audit.summary}", bold=True)


def _show_retrieval(retrieval: "Retrieval") -> None:
    sides = retrieval.sides
    rows = (
        [name, *(f"{values[name]:.4f}" if name in values else "" for values in sides.values())]
        for name in retrieval.ranked or retrieval.exact
    )
    say()
    show_table(["Retrieval", *sides], rows, numeric=[1, 2])


def _show_changes(changes: "Changes") -> None:
    rows = ([one.name, *_movement(one.baseline, one.value), one.note] for one in changes.changes)
    say(f"\nSince {changes.source}", bold=True)
    show_table(["Finding", "Before", "After", "Delta", ""], rows, numeric=[1, 2, 3])
    show_retrieval_changes(changes.retrieval_changes, changes.retrieval_comparable)


def show_retrieval_changes(changes: Sequence["RetrievalChange"], comparable: bool = True) -> None:
    if changes:
        rows = ([f"{one.results} {one.name}", *_movement(one.baseline, one.value)] for one in changes)
        title = "Retrieval" if comparable else "Retrieval (not comparable)"
        say()
        show_table([title, "Before", "After", "Delta"], rows, numeric=[1, 2, 3])


def _movement(before: float, after: float) -> list[str]:
    return [f"{before:.4f}", f"{after:.4f}", f"{after - before:+z.4f}"]


def _show_step(step: Step, audit: "Audit", given: Mapping[str, Any]) -> None:
    say(f"\nStep {step.step}: {step.title}", bold=True)
    for one in step.findings:
        say(f"  {one}")
        if examples := audit.examples(one.name):
            say(f"    See {examples}.")
    for label, text in step.advice.items():
        say(f"  {label + ':':<15}{text}")
    if step.fixes:
        say(f"  {'To try it:':<15}{_fix_command(step, given)}")


def _fix_command(step: Step, given: Mapping[str, Any]) -> str:
    files = {name: given[name] for name in ("qrels", "doc_ids", "query_ids") if given[name]}
    words = ["diffset", "vectors", "fix", given["corpus"], "--queries", given["queries"] or "QUERIES.npy"]
    words += [word for name, path in files.items() for word in (f"--{name.replace('_', '-')}", path)]
    words += [] if given["k"] == DEFAULT_K else ["-k", given["k"]]
    words += [word for name in step.fixes for word in ("--step", name)]
    return shell.command_line([*words, "-o", "-".join(step.fixes)])
