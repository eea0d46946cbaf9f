"""The gate's answer as Markdown for a pull request, and as JUnit XML. Users' text stays text in both."""

import re
from xml.etree import ElementTree

from judging.core.gate.verdicts import Status
from judging.markdown import code, fence_for, printable, table
from judging.workflows.gates import wording
from judging.workflows.gates.results import GateResult


def to_markdown(result: GateResult) -> str:
    rows = []
    for verdict in result.verdicts:
        metric, before, after, change, rule, outcome, reason = wording.cells(verdict)
        outcome = outcome if verdict.status is Status.OK else f"**{outcome}**"
        rows.append((code(metric), before, after, change, code(rule), outcome, reason))
    blocks = [
        f"### {wording.summary(result)}",
        code(wording.title(result)),
        table(wording.HEADERS, rows, wording.NUMERIC),
        "\n".join("- " + re.sub(r"([$*])", r"\\\1", note) for note in wording.notes(result)),
    ]
    if result.command:
        fence = fence_for(result.command, 3)
        command = f"{fence}sh\n{printable(result.command)}\n{fence}"
        blocks += [wording.how_to_label(result), command, wording.after_labelling(result)]
    if result.worst_queries:
        cells = map(wording.loss_cells, result.worst_queries)
        losses = ((code(query_id), code(text), *scores) for query_id, text, *scores in cells)
        blocks.append(f"#### Worst queries by {code(result.worst_queries[0].metric)}")
        blocks.append(table(wording.LOSS_HEADERS, losses, wording.LOSS_NUMERIC))
    if result.warnings:
        blocks += ["#### Warnings", "\n".join(f"- {code(warning)}" for warning in result.warnings)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def failure_markdown(problem: str) -> str:
    return f"### The gate could not be checked\n\n{code(problem)}\n"


def failure_junit(problem: str) -> str:
    counts = {"tests": "1", "failures": "0", "errors": "1"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="The gate could not be checked")
    test = ElementTree.SubElement(suite, "testcase", classname="diffset.gate", name="gate")
    ElementTree.SubElement(test, "error", message=printable(problem))
    return _xml(root)


def to_junit(result: GateResult) -> str:
    """A test for each rule. One that blocks or needs labels fails; one that warns passes, with its output."""
    failing = (Status.BLOCK, Status.NEEDS_LABELS)
    counts = {
        "tests": str(len(result.verdicts)),
        "failures": str(sum(verdict.status in failing for verdict in result.verdicts)),
        "errors": "0",
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=printable(wording.title(result)))
    for verdict in result.verdicts:
        metric, before, after, change, rule, outcome, reason = map(printable, wording.cells(verdict))
        test = ElementTree.SubElement(suite, "testcase", classname="diffset.gate", name=f"{metric} {rule}")
        message = f"{outcome}: {before} to {after} ({change})" + (f"; {reason}" if reason else "")
        if verdict.status in failing:
            failure = ElementTree.SubElement(test, "failure", type=verdict.status.value, message=message)
            command = result.command if verdict.wants_labels else None
            failure.text = printable("\n".join(filter(None, (message, command))))
        else:
            ElementTree.SubElement(test, "system-out").text = message
    remarks = [wording.summary(result), *wording.notes(result), *result.warnings]
    ElementTree.SubElement(suite, "system-out").text = printable("\n".join(remarks))
    return _xml(root)


def _xml(root: ElementTree.Element) -> str:
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
