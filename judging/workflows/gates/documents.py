"""The gate's answer as Markdown for a pull request, and as JUnit XML. Users' text stays text in both."""

import re
from collections.abc import Collection, Iterable, Sequence
from xml.etree import ElementTree

from judging.core.gate.verdicts import Status
from judging.workflows.gates import wording
from judging.workflows.gates.results import GateResult

_NOT_IN_XML = re.compile("[^\t\n -~\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def _printable(text: str) -> str:
    return _NOT_IN_XML.sub(lambda found: ascii(found.group())[1:-1], text)


def _fence(text: str, shortest: int) -> str:
    return "`" * max(shortest, *(len(run) + 1 for run in re.findall("`*", text)))


def _code(text: str) -> str:
    """Only a code span keeps a link, a mention or an issue number from coming alive."""
    flat = _printable(" ".join(text.split()))
    fence = _fence(flat, 1)
    return f"{fence} {flat} {fence}" if "`" in flat else f"`{flat or ' '}`"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]], numeric: Collection[int]) -> str:
    rule = ["---:" if index in numeric else "---" for index in range(len(headers))]
    # Parsers differ on whether a backslash before a bar is itself escaped, so the two are kept apart.
    safe = (
        [cell.replace("\\|", "\\ |").replace("|", "\\|") for cell in row] for row in (headers, rule, *rows)
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in safe)


def to_markdown(result: GateResult) -> str:
    rows = []
    for verdict in result.verdicts:
        metric, before, after, change, rule, outcome, reason = wording.cells(verdict)
        outcome = outcome if verdict.status is Status.OK else f"**{outcome}**"
        rows.append((_code(metric), before, after, change, _code(rule), outcome, reason))
    blocks = [
        f"### {wording.summary(result)}",
        _code(wording.title(result)),
        _table(wording.HEADERS, rows, wording.NUMERIC),
        "\n".join("- " + re.sub(r"([$*])", r"\\\1", note) for note in wording.notes(result)),
    ]
    if result.command:
        fence = _fence(result.command, 3)
        command = f"{fence}sh\n{_printable(result.command)}\n{fence}"
        blocks += [wording.how_to_label(result), command, wording.after_labelling(result)]
    if result.worst_queries:
        cells = map(wording.loss_cells, result.worst_queries)
        losses = ((_code(query_id), _code(text), *scores) for query_id, text, *scores in cells)
        blocks.append(f"#### Worst queries by {_code(result.worst_queries[0].metric)}")
        blocks.append(_table(wording.LOSS_HEADERS, losses, wording.LOSS_NUMERIC))
    if result.warnings:
        blocks += ["#### Warnings", "\n".join(f"- {_code(warning)}" for warning in result.warnings)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def failure_markdown(problem: str) -> str:
    return f"### The gate could not be checked\n\n{_code(problem)}\n"


def failure_junit(problem: str) -> str:
    counts = {"tests": "1", "failures": "0", "errors": "1"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="The gate could not be checked")
    test = ElementTree.SubElement(suite, "testcase", classname="diffset.gate", name="gate")
    ElementTree.SubElement(test, "error", message=_printable(problem))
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
    suite = ElementTree.SubElement(root, "testsuite", counts, name=_printable(wording.title(result)))
    for verdict in result.verdicts:
        metric, before, after, change, rule, outcome, reason = map(_printable, wording.cells(verdict))
        test = ElementTree.SubElement(suite, "testcase", classname="diffset.gate", name=f"{metric} {rule}")
        message = f"{outcome}: {before} to {after} ({change})" + (f"; {reason}" if reason else "")
        if verdict.status in failing:
            failure = ElementTree.SubElement(test, "failure", type=verdict.status.value, message=message)
            command = result.command if verdict.wants_labels else None
            failure.text = _printable("\n".join(filter(None, (message, command))))
        else:
            ElementTree.SubElement(test, "system-out").text = message
    remarks = [wording.summary(result), *wording.notes(result), *result.warnings]
    ElementTree.SubElement(suite, "system-out").text = _printable("\n".join(remarks))
    return _xml(root)


def _xml(root: ElementTree.Element) -> str:
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
