from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from judging.cli.options import common_options, open_workbench, wants_json
from judging.cli.render import emit, say, show_table

if TYPE_CHECKING:
    from judging.comparisons import ListedComparison
    from judging.judgments.versions import Version


@click.command("list")
@click.argument("words", nargs=-1)
@click.option("--search", default="", metavar="WORDS", help="The same as giving the words as arguments.")
@click.option("--all", "include_archived", is_flag=True, help="Include archived comparisons.")
@common_options
def command(words: tuple[str, ...], search: str, include_archived: bool) -> None:
    """List the workspace's comparisons with their answers, and its qrels versions.

    With WORDS, only the comparisons that have all of them in a name, the answer, the date or a setting that
    differs between their runs.
    """
    workbench, search = open_workbench(), " ".join([*words, search]).strip()
    entries = workbench.comparisons.history(search, include_archived=include_archived)
    versions = workbench.versions.list(
        known={one.summary.name: one.results for one in entries if one.results}
    )
    if search:
        named = {name for entry in entries for name in (entry.summary.version, entry.summary.base)}
        versions = tuple(
            one for one in versions if one.name in named or search.casefold() in one.name.casefold()
        )

    def show() -> None:
        if entries:
            _show_comparisons(entries)
        elif search:
            say(f"No comparison matches {search!r}.")
        elif not versions:
            say(f"{workbench.workspace.path} has no comparisons. Start one with `diffset compare`.")
        if versions:
            _show_versions(versions)

    result = {
        "comparisons": list(map(_as_json, entries)),
        "versions": [vars(one) for one in versions],
        "runs": workbench.comparisons.stored_inputs()["run"] if wants_json() else (),
    }
    emit(result, [f"{entry.summary.name}: {entry.problem}" for entry in entries if entry.problem], show)


def _as_json(entry: "ListedComparison") -> dict[str, Any]:
    summary, results = entry.summary, entry.results
    about = {
        "name": summary.name,
        "archived": summary.archived,
        "created_at": summary.created_at,
        "date": summary.date,
        "differing_settings": summary.differing_settings,
    }
    return about | (results.to_json() if results else {"problem": entry.problem})


def _show_comparisons(entries: Sequence["ListedComparison"]) -> None:
    rows = []
    for entry in entries:
        summary, results = entry.summary, entry.results
        figures = ["cannot be read", "", "", ""]
        if results:
            workload = results.workload
            figures = [results.answer, results.change, f"{workload.graded:,}", f"{workload.queued:,}"]
        name = summary.name + (" (archived)" if summary.archived else "")
        rows.append(
            [name, summary.baseline, summary.candidates, *figures, summary.date, "; ".join(summary.changes)]
        )
    headers = ["Comparison", "Baseline", "Candidate", "Answer", "Delta", "Graded", "Queued", "Created"]
    if any(row[-1] for row in rows):
        headers.append("Settings that differ")
    show_table(headers, (row[: len(headers)] for row in rows), numeric=[5, 6])
    say()


def _show_versions(versions: Sequence["Version"]) -> None:
    rows = (
        [
            one.name,
            "diff-only" if one.diff_only else "main",
            f"{one.grades:,}",
            one.comparison or "",
            one.base or "",
        ]
        for one in versions
    )
    show_table(["Qrels version", "Kind", "Grades", "From comparison", "Base"], rows, numeric=[2])
