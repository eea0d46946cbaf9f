"""The gate's answer as blocks, for the terminal, the page and a pull request, and as JUnit XML."""

from xml.etree import ElementTree

from judging.evaluation.rules.verdicts import Status
from judging.gate import wording
from judging.gate.results import GateResult
from judging.render import markdown
from judging.render.blocks import Badge, Block, Command, Heading, Headline, Notes, Paragraph, Table, Tone
from judging.render.markdown import printable

_TONES: dict[Status, Tone] = {
    Status.OK: "good",
    Status.WARN: "caution",
    Status.NEEDS_LABELS: "caution",
    Status.BLOCK: "bad",
}


def verdict_blocks(result: GateResult) -> list[Block]:
    """The answer, a row for each rule, and what the figures rest on."""
    rows: list[list[str | Badge]] = []
    for verdict in result.verdicts:
        *figures, outcome, reason = wording.cells(verdict)
        rows.append([*figures, Badge(outcome, _TONES[verdict.status]), reason])
    quoted = [wording.HEADERS.index(header) for header in ("Metric", "Rule")]
    return [
        _headline(result),
        Paragraph(wording.title(result), quiet=True),
        Table(wording.HEADERS, rows, wording.NUMERIC, quoted, name="rules"),
        Notes(wording.notes(result)),
    ]


def _headline(result: GateResult) -> Headline:
    return Headline(f"{wording.answer(result)} {wording.summary(result)}".lstrip(), _TONES[result.status])


def labelling_blocks(result: GateResult) -> list[Block]:
    if not result.command:
        return []
    return [
        Paragraph(wording.how_to_label(result)),
        Command(result.command),
        Paragraph(wording.after_labelling(result)),
    ]


def loss_blocks(result: GateResult) -> list[Block]:
    # One that merely could lose is no loss yet.
    losses = [one for one in result.worst_queries if one.forecast or not one.bounds or one.bounds[1] < 0]
    if not (rows := list(map(wording.loss_cells, losses))):
        return []
    return [
        Heading(f"Worst queries by {result.worst_queries[0].metric}"),
        Table(wording.LOSS_HEADERS, rows, wording.LOSS_NUMERIC, quoted=(0, 1, 3), name="losses"),
    ]


def to_markdown(result: GateResult) -> str:
    blocks = [*verdict_blocks(result), *labelling_blocks(result), *loss_blocks(result)]
    if result.warnings:
        blocks += [Heading("Warnings"), Notes(result.warnings)]
    return markdown.render(blocks)


def failure_markdown(problem: str) -> str:
    return markdown.render([Headline("The gate could not be checked", "bad", problem)])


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
        metric, before, after, change, rule, _, outcome, reason = map(printable, wording.cells(verdict))
        test = ElementTree.SubElement(suite, "testcase", classname="diffset.gate", name=f"{metric} {rule}")
        figures = f"{before} to {after} ({change})" if wording.has_scores(verdict) else f"change {change}"
        message = f"{outcome}: {figures}" + (f"; {reason}" if reason else "")
        if verdict.status in failing:
            failure = ElementTree.SubElement(test, "failure", type=verdict.status.value, message=message)
            command = result.command if verdict.wants_labels else None
            failure.text = printable("\n".join(filter(None, (message, command))))
        else:
            ElementTree.SubElement(test, "system-out").text = message
    remarks = [_headline(result).text, *wording.notes(result), *result.warnings]
    ElementTree.SubElement(suite, "system-out").text = printable("\n".join(remarks))
    return _xml(root)


def _xml(root: ElementTree.Element) -> str:
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
