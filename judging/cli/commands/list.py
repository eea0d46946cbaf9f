from datetime import datetime

import click

from judging.cli.options import common_options, open_workbench
from judging.cli.render import emit, say, show_table


@click.command("list")
@click.option("--all", "include_archived", is_flag=True, help="Include archived comparisons.")
@common_options
def command(include_archived: bool) -> None:
    """List the workspace's comparisons and qrels versions."""
    workbench = open_workbench()
    summaries = workbench.comparisons.list(include_archived=include_archived)
    workloads = [workbench.comparisons.workload(summary.name, offer_reuse=False) for summary in summaries]
    listed = list(zip(summaries, workloads, strict=True))
    versions, stored = workbench.versions.list(), workbench.comparisons.stored_inputs()

    def show() -> None:
        if not versions:
            say(f"{workbench.workspace.path} has no comparisons. Start one with `diffset compare`.")
            return
        rows = (
            [
                summary.name + (" (archived)" if summary.archived else ""),
                summary.baseline,
                summary.candidate,
                f"{workload.graded:,}",
                f"{workload.queued:,}",
                f"{datetime.fromtimestamp(summary.created_at):%Y-%m-%d}",
            ]
            for summary, workload in listed
        )
        show_table(
            ["Comparison", "Baseline", "Candidate", "Graded", "Queued", "Created"], rows, numeric=[3, 4]
        )
        say()
        show_table(
            ["Qrels version", "Kind", "Grades", "From comparison", "Base"],
            (
                [
                    one.name,
                    "diff-only" if one.diff_only else "main",
                    f"{one.grades:,}",
                    one.comparison or "",
                    one.base or "",
                ]
                for one in versions
            ),
            numeric=[2],
        )

    comparisons = [
        {**workload.to_json(), "archived": summary.archived, "created_at": summary.created_at}
        for summary, workload in listed
    ]
    result = {"comparisons": comparisons, "versions": [vars(one) for one in versions], "runs": stored["run"]}
    emit(result, (), show)
