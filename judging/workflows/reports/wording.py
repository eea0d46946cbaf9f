"""A report's findings in plain words, the same on the page, in the terminal and in a file."""

from collections.abc import Mapping, Sequence

from judging.core import pace
from judging.core.answer import BETTER, NO_WORSE, NOT_KNOWN, ON_MODEL, SAME, TOO_CLOSE, WORSE, Answer
from judging.core.diffset import AUTO
from judging.core.grades import DISAGREEMENT_RULES
from judging.core.measures import EPSILON
from judging.core.settings import IRRELEVANT, KNOWN, NEW_QUERIES, Changes, Settings
from judging.errors import counted, some
from judging.state.workload import Workload
from judging.workflows.reports.metric import Metric, signed, span
from judging.workflows.reports.results import Group, NextStep, OtherLabeller, Uncertainty

_LEVEL = 0.05
_FEWEST_EFFECTIVE = 5
_WIDER_SCOPES = {"moved": "moved documents", "union": "documents that both runs return"}


def chance(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def headline(answer: Answer, main: Metric, settings: Settings, workload: Workload) -> str:
    measure, margin, outcome = settings.measure, f"{settings.margin:g}", answer.outcome
    title = f"Within the margin, so {SAME}" if outcome == SAME else outcome.capitalize()
    if not workload.differing:
        return f"{title}: both runs return the same top {settings.depth} for every query."
    if answer.basis == ON_MODEL:
        title += ", if the model is right"
    by_traffic = " by traffic" if settings.weighted else ""
    if answer.answer_for == NEW_QUERIES:
        return f"{title}: {_on_new_queries(answer, main, settings)}"
    if outcome == NOT_KNOWN:
        outlook = (
            f"is heading for {signed(main.forecast.delta)}, but the unjudged pairs could still put it"
            if main.forecast
            else "could still end"
        )
        return (
            f"{title}: the change in {measure}{by_traffic} {outlook} on either side of the -{margin} margin."
        )
    if main.is_final:
        change = f"goes from {main.baseline:.4f} to {main.candidate:.4f} ({signed(main.delta)})"
    elif main.forecast:
        change = f"is forecast to change by {signed(main.forecast.delta)}"
    else:
        change = f"will change by {span(main.bounds)}"
    meaning = {
        BETTER: f"a gain beyond the {margin} margin",
        WORSE: f"a loss beyond the {margin} margin",
        SAME: f"within {margin} either way",
        NO_WORSE: f"with no loss beyond the {margin} margin",
    }[outcome]
    queries = counted(workload.queries, "query", "queries")
    is_doubtful = outcome in (BETTER, WORSE) and (main.p_value is None or main.p_value >= _LEVEL)
    doubt = " Other queries might not agree." if is_doubtful else ""
    return f"{title}: on {queries}, {measure}{by_traffic} {change}, {meaning}. {_basis(answer, main, settings)}{doubt}"


def _on_new_queries(answer: Answer, main: Metric, settings: Settings) -> str:
    measure = settings.measure + (" by traffic" if main.weights is not None else "")
    if answer.delta is None or answer.interval is None:
        text = f"on these queries, the change in {measure} could still end from {span(main.bounds)}."
    else:
        text = f"on queries like these, {measure} changes by about {signed(answer.delta)} ({span(answer.interval)})."
    if answer.basis == ON_MODEL:
        return f"{text} {_basis(answer, main, settings)}"
    if answer.outcome == TOO_CLOSE and answer.queries_needed:
        return f"{text} About {answer.queries_needed:,} queries would tell."
    return f"{text} No further grade can change that." if answer.final else text


def _basis(answer: Answer, main: Metric, settings: Settings) -> str:
    if answer.basis == ON_MODEL:
        unchecked = counted(answer.model_grades, "model-labelled pair")
        return f"That rests on {unchecked} that no person has checked, and people's grades could overturn it."
    if answer.final:
        return "No further grade can change that."
    sure = f"That rests on the forecast, at {settings.confidence * 100:g}% confidence"
    if answer.by_tolerance:
        allowance = f"the change may end up to {settings.tolerance:g} on the other side of the margin"
        text = f"{sure}, and on the tolerance" if main.forecast else "That rests on the tolerance"
        text += f": {allowance}."
    else:
        text = "That much is proved." if answer.basis == "bounds" else f"{sure}."
    if answer.may_be_better:
        most = main.likely[1] if main.likely[1] > settings.margin else main.bounds[1]
        text += (
            f" More grades could still show a gain, of up to {'about ' * bool(main.forecast)}{signed(most)}."
        )
    return text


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
    question, estimate, count = "Would other queries agree?", main.estimate, len(main.query_ids)
    tally = "The candidate wins {wins:,}, ties {ties:,} and loses {losses:,}".format(**main.tally)
    if estimate is None:
        return Uncertainty(question, f"Too early to say, with so few grades. {tally} so far.")
    if main.is_final and main.tally["ties"] == count:
        return Uncertainty(question, "These queries show no difference at all.")
    sample = (
        f"{tally}{' so far' if unjudged else ''}. On other queries like these, the delta would likely lie from "
        f"{span(estimate.interval)} ({chance(estimate.p_value)})."
    )
    if main.weights is not None:
        sample += f" By their weights, these {count:,} count as {main.effective_queries:,.1f} equal queries."
    if estimate.p_value < _LEVEL:
        return Uncertainty(question, f"Probably. {sample}")
    if main.weights is not None and main.effective_queries < _FEWEST_EFFECTIVE:
        return Uncertainty(question, f"Hard to say, since a few queries carry most of the weight. {sample}")
    if max(map(abs, estimate.interval)) <= settings.margin:
        return Uncertainty(question, f"Probably, in that any change is within the margin. {sample}")
    if (needed := estimate.queries_to_tell(count, settings.margin)) is None:
        return Uncertainty(question, f"Not clear yet. {sample}")
    return Uncertainty(
        question,
        f"Not necessarily. {sample} With {counted(count, 'query', 'queries')}, a delta under about "
        f"{estimate.detectable:.3f} is often missed. About {needed:,} queries would detect one of "
        f"{max(abs(estimate.delta), settings.margin):.3f}.",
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
        if at_best < -settings.margin - EPSILON:
            delta = metric.forecast.delta if metric.forecast else metric.delta
            fallen.append(f"{name} ({signed(delta)} on {counted(group.queries, 'query', 'queries')})")
    if not fallen:
        return []
    return [f"In some strata, {settings.measure} falls by more than the margin: {some(fallen)}."]


def next_step(answer: Answer, workload: Workload) -> NextStep | None:
    if answer.basis == ON_MODEL and answer.by_people:
        needed = answer.by_people.labels_needed
        start = " for a first forecast" if answer.by_people.probability is None else ""
        return NextStep(f"To check the model, have a person grade about {counted(needed, 'pair')}{start}.")
    if answer.may_stop:
        return _once_answered(answer, workload)
    if workload.queued:
        return NextStep(_grading(answer, workload))
    if wider := _wider_scope(workload, "could still change the answer"):
        return wider
    return NextStep(
        "The queue is empty, but skipped or disputed pairs could still change the answer. "
        "Give them to another labeller, or adjudicate them."
    )


def _grading(answer: Answer, workload: Workload) -> str:
    needed, queued = min(answer.labels_needed, workload.queued), counted(workload.queued, "queued pair")
    aim = ""
    if answer.verdict != NOT_KNOWN:
        own = not answer.open_rules
        aim = " to learn whether it is better" if own else " to settle the gate's rules"
    if needed == workload.queued:
        whole = workload.queued_by_scope["union"]
        if workload.scope == AUTO and whole > needed:
            likely = f", likely to about {answer.labels_needed:,} in all" * (answer.labels_needed > needed)
            grows = f"While the answer is open, the queue then grows{likely} (at most {whole:,})."
            return f"Grade the {queued}{aim}. {grows}"
        return f"Grade the {queued}{aim}."
    if answer.probability is None:
        return f"Grade about {needed:,} of the {queued} for a first forecast."
    return f"Grade about {needed:,} more of the {queued}{aim}."


def _once_answered(answer: Answer, workload: Workload) -> NextStep | None:
    if answer.may_be_better and answer.labels_to_know and (whole := workload.queued_by_scope["union"]):
        needed = min(answer.labels_to_know, whole)
        each = workload.seconds / workload.queued if workload.queued else pace.USUAL_SECONDS
        cost = f"{counted(needed, 'more grade')} ({pace.duration(needed * each)})"
        return NextStep(
            f"If no worse is enough, grading can stop. Learning whether it is better takes about {cost}, "
            f"and {whole:,} at most.",
            pairs=needed,
            changes=Changes(grade_until=KNOWN, scope=workload.scope if workload.scope == "union" else AUTO),
        )
    if workload.queued:
        return NextStep(
            f"Grading can stop. The {counted(workload.queued, 'queued pair')} would sharpen the figures."
        )
    if answer.final:
        return None
    return _wider_scope(workload, "could still change the answer, though the forecast makes that unlikely")


def _wider_scope(workload: Workload, effect: str) -> NextStep | None:
    for scope, what in _WIDER_SCOPES.items():
        if pairs := workload.queued_by_scope[scope]:
            return NextStep(
                f"The queue is empty, but {what} ({counted(pairs, 'pair')}) {effect}.", scope, pairs
            )
    return None


def footnote(workload: Workload, settings: Settings) -> str:
    labels = f"{workload.base} plus {workload.version}" if workload.base else workload.version
    weighted = ", and each query counted by its weight" if settings.weighted else ""
    blanks = " Rows that were left blank count as irrelevant." if settings.blanks == IRRELEVANT else ""
    return (
        f"Scored on {labels}, with {settings.scoring}{weighted}.{blanks} Diff-only grades: these scores hold "
        "for this comparison only, and miss relevant documents that no run found."
    )
