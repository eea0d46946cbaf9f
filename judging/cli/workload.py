"""Printing a comparison's workload, and the commands that come next."""

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from judging import shell
from judging.cli.options import wants_json, workspace_path
from judging.cli.render import emit, say, show_table
from judging.errors import counted

if TYPE_CHECKING:
    from judging.comparisons import Workload
    from judging.workbench import Workbench


def command_line(verb: str, name: str, *options: str, file: str | None = None) -> str:
    """A command on a comparison, safe to paste, in the workspace that this one was given."""
    workspace = ["--workspace", str(path)] if (path := workspace_path()) else []
    names = [name] if file is None else [name, file]
    dashed = any(one.startswith("-") for one in names)
    words = [*options, *workspace, "--", *names] if dashed else [*names, *options, *workspace]
    return shell.command_line(["diffset", verb, *words])


def open_queue(workbench: "Workbench", name: str, labeller: str | None = None) -> None:
    """Serves the app on the comparison's grading page, until it is stopped."""
    from judging.ui.launch import serve

    workbench.close()
    link = {"comparison": name} | ({"labeller": labeller} if labeller else {})
    with redirect_stdout(sys.stderr if wants_json() else sys.stdout):
        serve(workbench.workspace.path, port=None, path=f"judge?{urlencode(link)}")


def emit_workload(workload: "Workload") -> None:
    emit(workload.to_json(), workload.warnings, lambda: show_workload(workload))


def _show_answers(workload: "Workload") -> None:
    say(
        f"{workload.name}: the answers of {workload.baseline} (baseline) against {workload.candidate}\n",
        bold=True,
    )
    counts = {"Questions": workload.queries, "  with identical answers": workload.identical}
    if_any = {"with a vote": workload.graded, "skipped": workload.skipped, "disputed": workload.disputed}
    counts |= {f"  {label}": count for label, count in if_any.items() if count} | {
        "  to vote on": workload.queued
    }
    show_table(["", ""], [(label, f"{count:,}") for label, count in counts.items()], numeric=[1])
    say()
    if workload.reused:
        say(f"Votes on {counted(workload.reused, 'question')} come from earlier comparisons.")
    if workload.queued:
        say("A clear difference shows in a few dozen votes. The page says when you may stop.")
        say(f"Vote:    {command_line('queue', workload.name, '--open')}")
    say(f"Results: {command_line('report', workload.name)}")


def show_workload(workload: "Workload") -> None:
    if workload.of_answers:
        _show_answers(workload)
        return
    say(f"{workload.name}: {workload.baseline} (baseline) against {', '.join(workload.runs[1:])}", bold=True)
    over = f", laid over {workload.base}" if workload.base else ""
    unit = "text" if workload.unit == "chunk" else workload.unit
    say(f"Top {workload.depth}, by {unit}, scope {workload.scope}. Grades go to {workload.version}{over}.\n")
    always = {
        "Queries": workload.queries,
        "  identical": workload.identical,
        "  differing": workload.differing,
        "  differing in order alone": workload.order_only,
    }
    rows = [(label, f"{count:,}", "") for label, count in always.items()]
    rows += [
        ("Mean overlap", f"{workload.mean_overlap:.0%}", ""),
        ("Pairs already judged", f"{workload.already_judged:,}", ""),
    ]
    if_any = {"graded here": workload.graded, "skipped": workload.skipped, "disputed": workload.disputed}
    rows += [(f"Pairs {label}", f"{count:,}", "") for label, count in if_any.items() if count]
    if workload.reaches_further:
        rows.append(("Unjudged pairs in the difference", f"{workload.queued_by_scope['diff']:,}", ""))
    queued = "Pairs to grade" + ", at most" * workload.reaches_further
    rows += [
        (queued, f"{workload.queued:,}", workload.time_needed if workload.queued else ""),
        ("  with no text", f"{workload.without_text:,}", ""),
    ]
    show_table(["", "", ""], rows, numeric=[1])
    say()
    if workload.prospect:
        say(workload.prospect)
    if workload.reused:
        say(f"Grades for {counted(workload.reused, 'pair')} come from earlier comparisons.")
    if workload.reusable:
        by_id = f" ({workload.reusable_by_id:,} going by ids alone)" if workload.reusable_by_id else ""
        say(
            f"Earlier comparisons graded {workload.reusable:,} of these{by_id}: {command_line('reuse', workload.name)}"
        )
    if workload.queued:
        say(f"Grade:   {command_line('queue', workload.name, '--open')}")
    elif workload.scope == "diff" and (moved := workload.queued_by_scope["moved"]):
        widen = command_line("configure", workload.name, "--scope", "moved")
        say(f"Nothing is queued, but {counted(moved, 'unjudged document')} moved: {widen}")
    say(f"Results: {command_line('report', workload.name)}")
