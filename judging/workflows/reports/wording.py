"""A report's findings in plain words, the same on the page, in the terminal and in a file."""

import math
from collections.abc import Mapping, Sequence

from judging.core.answer import BETTER, NOT_KNOWN, WORSE, Answer
from judging.core.grades import DISAGREEMENT_RULES
from judging.core.settings import Settings
from judging.core.settling import TOLERANCE
from judging.errors import counted, some
from judging.state.workload import Workload
from judging.workflows.reports.results import (
    Group,
    Metric,
    NextStep,
    OtherLabeller,
    Uncertainty,
    signed,
    span,
)

_LEVEL = 0.05
_WIDER_SCOPES = {"moved": "moved documents", "union": "documents that both runs return"}


def chance(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def headline(answer: Answer, main: Metric, settings: Settings, workload: Workload) -> str:
    measure, margin = settings.measure, f"{settings.margin:g}"
    if not workload.differing:
        return f"Within the margin: both runs return the same top {settings.depth} for every query."
    if answer.verdict == NOT_KNOWN:
        outlook = (
            f"is heading for {signed(main.forecast.delta)}, but the unjudged pairs could still put it"
            if main.forecast
            else "could still end"
        )
        return f"Not known yet: the change in {measure} {outlook} on either side of the -{margin} margin."
    queries = counted(workload.queries, "query", "queries")
    if main.is_final or main.forecast is None:
        change = f"{measure} goes from {main.baseline:.4f} to {main.candidate:.4f} ({signed(main.delta)})"
    else:
        change = f"{measure} is forecast to change by {signed(main.forecast.delta)}"
    meaning = {BETTER: f"a gain beyond the {margin} margin", WORSE: f"a loss beyond the {margin} margin"}.get(
        answer.verdict,
        f"no loss beyond {margin}, and perhaps a gain"
        if answer.may_be_better
        else f"within {margin} either way",
    )
    basis = (
        "No further grade can change that."
        if answer.basis == "bounds"
        else f"That rests on the forecast, at {settings.confidence * 100:g}% confidence."
    )
    doubt = (
        " Other queries might not agree."
        if answer.verdict in (BETTER, WORSE) and main.p_value >= _LEVEL
        else ""
    )
    return f"{answer.verdict.capitalize()}: on {queries}, {change}, {meaning}. {basis}{doubt}"


def about_unjudged(main: Metric, unjudged: int, queued: int) -> Uncertainty:
    question = "What could the unjudged pairs still change?"
    if not unjudged:
        return Uncertainty(question, "Nothing: both lists are graded in full wherever the runs differ.")
    pairs = counted(unjudged, "unjudged pair")
    if main.is_final:
        return Uncertainty(question, f"Nothing: no grading of the {pairs} can move this delta.")
    wide = "" if main.exact else " (a safe range, which may be wider than need be)"
    of_them = f" ({queued:,} of them queued)" if 0 < queued < unjudged else ""
    likely = (
        f"Going by the grades so far, it will likely end from {span(main.forecast.interval)}."
        if main.forecast
        else "There are too few grades for a forecast yet."
    )
    return Uncertainty(
        question,
        f"With the {pairs}{of_them} counted as 0, the delta is {signed(main.delta)}. "
        f"However they are graded, it stays within {span(main.bounds)}{wide}. {likely}",
    )


def about_queries(main: Metric, settings: Settings, unjudged: int) -> Uncertainty:
    question, test, count = "Would other queries agree?", main.test, len(main.query_ids)
    tally = f"The candidate wins {test.wins:,}, ties {test.ties:,} and loses {test.losses:,}"
    if main.forecast is None:
        return Uncertainty(question, f"Too early to say, with so few grades. {tally} so far.")
    if test.ties == count:
        return Uncertainty(question, "These queries show no difference at all.")
    sample = (
        f"{tally}. On other queries like these, the delta would likely lie from {span(test.ci)} "
        f"({chance(test.p_value)}){', going by the grades so far' if unjudged else ''}."
    )
    if test.p_value < _LEVEL:
        return Uncertainty(question, f"Probably. {sample}")
    if max(map(abs, test.ci)) <= settings.margin:
        return Uncertainty(question, f"Probably, in that any change is within the margin. {sample}")
    size = abs(main.forecast.delta)
    if size >= test.detectable:
        return Uncertainty(question, f"Not clear yet. {sample}")
    needed = math.ceil(count * (test.detectable / max(size, settings.margin, TOLERANCE)) ** 2)
    remedy = (
        f" About {float(f'{needed:.2g}'):,.0f} queries would detect a delta of {max(size, settings.margin):.3f}."
        if count > 1 and count < needed < 10_000_000
        else ""
    )
    return Uncertainty(
        question,
        f"Not necessarily. {sample} With {counted(count, 'query', 'queries')}, a delta under about "
        f"{test.detectable:.3f} cannot be told from chance. That takes more queries: "
        f"more labels will not help.{remedy}",
    )


def about_labellers(verdict: str, labellers: Sequence[OtherLabeller], settings: Settings) -> Uncertainty:
    question = "Would another labeller agree?"
    if not labellers:
        return Uncertainty(
            question,
            "Not measured: no pair has grades from two people. "
            "Set an overlap in the comparison's settings to give some pairs to a second labeller.",
        )
    deltas = [labeller.delta for labeller in labellers]
    spread = f"Under each person's own grades, the delta runs from {span((min(deltas), max(deltas)))}"
    rule = f"Where people disagree, {DISAGREEMENT_RULES[settings.disagreements].description}."
    changed = [f"{one.labeller}'s grades give '{one.verdict}'" for one in labellers if one.verdict != verdict]
    if changed:
        return Uncertainty(question, f"Not everyone: {'; '.join(changed)}. {spread}. {rule}")
    return Uncertainty(
        question, f"Yes, as far as their grades overlap. {spread}, with the same verdict. {rule}"
    )


def about_strata(strata: Mapping[str, Group], settings: Settings) -> list[str]:
    """A mean that holds can hide a stratum that does not."""
    fallen = []
    for name, group in strata.items():
        metric = group.metrics[settings.measure]
        _, at_best = metric.forecast.interval if metric.forecast else metric.bounds
        if at_best < -settings.margin - TOLERANCE:
            delta = metric.forecast.delta if metric.forecast else metric.delta
            fallen.append(f"{name} ({signed(delta)} on {counted(group.queries, 'query', 'queries')})")
    if not fallen:
        return []
    return [f"In some strata, {settings.measure} falls by more than the margin: {some(fallen)}."]


def next_step(answer: Answer, workload: Workload) -> NextStep | None:
    unsettled = answer.verdict == NOT_KNOWN
    if workload.queued:
        if not unsettled:
            return NextStep(
                f"Grading can stop. The {counted(workload.queued, 'queued pair')} would sharpen the figures."
            )
        needed = min(answer.labels_needed, workload.queued)
        queued = counted(workload.queued, "queued pair")
        if needed == workload.queued:
            return NextStep(f"Grade the {queued}.")
        if answer.probability is None:
            return NextStep(f"Grade about {needed:,} of the {queued} for a first forecast.")
        return NextStep(f"Grade about {needed:,} more of the {queued}.")
    if answer.basis != "bounds" or answer.may_be_better:
        for scope, what in _WIDER_SCOPES.items():
            if pairs := workload.queued_by_scope[scope]:
                text = (
                    f"The queue is empty, but {what} ({counted(pairs, 'pair')}) could still change the answer"
                )
                if answer.may_be_better:
                    text += ", by showing a gain"
                elif not unsettled:
                    text += ", though the forecast makes that unlikely"
                return NextStep(f"{text}.", scope, pairs)
    if unsettled:
        return NextStep(
            "The queue is empty, but skipped or disputed pairs could still change the answer. "
            "Give them to another labeller, or adjudicate them."
        )
    return None


def footnote(workload: Workload, settings: Settings) -> str:
    labels = f"{workload.base} plus {workload.version}" if workload.base else workload.version
    return (
        f"Scored on {labels}, with {settings.scoring}. Diff-only grades: these scores hold for this comparison "
        "only, and miss relevant documents that neither run found."
    )
