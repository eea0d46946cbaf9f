"""A report's findings in plain words, the same on the page, in the terminal and in a file."""

from collections.abc import Sequence

from judging.errors import counted
from judging.evaluation.answer import BETTER, NO_WORSE, NOT_KNOWN, ON_MODEL, SAME, TOO_CLOSE, WORSE, Answer
from judging.evaluation.diffset import AUTO
from judging.evaluation.grades import DISAGREEMENT_RULES
from judging.evaluation.new_queries import LEVEL
from judging.evaluation.settings import IRRELEVANT, KNOWN, NEW_QUERIES, Changes, Settings
from judging.render.blocks import signed, span
from judging.reports.metric import Metric
from judging.reports.results import NextStep, OtherLabeller, Uncertainty
from judging.state import pace
from judging.state.workload import Workload

_FEWEST_EFFECTIVE = 5
_WIDER_SCOPES = {"moved": "moved documents", "union": "documents that the runs share"}


def chance(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def title(outcome: str, answer: Answer) -> str:
    return outcome.capitalize() + ", if the model is right" * (answer.basis == ON_MODEL)


def headline(
    answer: Answer, main: Metric, settings: Settings, workload: Workload, run: str = "the candidate"
) -> str:
    """The outcome, a colon, and its reason. `run` is the subject of that."""
    if not workload.differing:
        return (
            f"{answer.outcome.capitalize()}: the runs return the same top {settings.depth} for every query."
        )
    measure = settings.measure + " (by traffic)" * settings.weighted
    if answer.answer_for == NEW_QUERIES:
        sentences = _on_new_queries(answer, main, settings, run, measure)
    else:
        sentences = _on_these_queries(answer, main, settings, run, measure)
    return f"{title(answer.outcome, answer)}: {' '.join(filter(None, sentences))}"


def _on_new_queries(answer: Answer, main: Metric, settings: Settings, run: str, measure: str) -> list[str]:
    outcome, slack = answer.outcome, settings.margin + settings.tolerance * answer.by_tolerance
    if answer.delta is None or answer.interval is None:
        claim = {
            NOT_KNOWN: f"there are too few grades to say how {run} changes {measure}.",
            NO_WORSE: f"{run} loses no more than {slack:g} in {measure}, and it is too early to say what it gains.",
        }.get(outcome, f"{run} changes {measure} by {span(main.bounds, 3)} on these queries.")
        return [claim, _basis(answer, settings)]
    about = f"by about {signed(answer.delta, 3)}"
    if outcome in (BETTER, WORSE):
        claim = f"{'raises' if outcome == BETTER else 'lowers'} {measure} by about {abs(answer.delta):.3f}"
    else:
        claim = f"{'seems to change' if outcome == NOT_KNOWN else 'changes'} {measure} {about}"
    sentences = [f"{run} {claim} on queries like these (95% range {span(answer.interval, 3)})."]
    if outcome in (SAME, NO_WORSE):
        sentences.append(
            f"That rules out a {'change' if outcome == SAME else 'loss'} of more than {slack:g}."
        )
    if outcome == TOO_CLOSE:
        sentences.append(_ruled_out(answer.interval))
    if answer.queries_needed and outcome in (TOO_CLOSE, NO_WORSE):
        have = "is 1" if len(main.query_ids) == 1 else f"are {len(main.query_ids):,}"
        sentences.append(f"About {answer.queries_needed:,} queries would tell, and there {have}.")
    return [*sentences, _basis(answer, settings)]


def _ruled_out(interval: tuple[float, float]) -> str:
    loss, gain = (
        f"a {kind} of more than {size:.3f}" if size > 0 else f"any {kind}"
        for kind, size in (("loss", -interval[0]), ("gain", interval[1]))
    )
    return f"That rules out {loss} and {gain}."


def _on_these_queries(answer: Answer, main: Metric, settings: Settings, run: str, measure: str) -> list[str]:
    margin, outcome = f"{settings.margin:g}", answer.outcome
    if main.is_final:
        size = f"by {signed(main.delta)}"
    elif main.forecast:
        size = f"by about {signed(main.forecast.delta, 3)} (95% range {span(main.forecast.interval, 3)})"
    else:
        size = f"by {span(main.bounds, 3)}"
    meaning = {
        BETTER: f"a gain beyond the {margin} margin",
        WORSE: f"a loss beyond the {margin} margin",
        SAME: f"within the {margin} margin either way",
        NO_WORSE: f"with no loss beyond the {margin} margin",
    }.get(outcome, f"and may yet end on either side of the -{margin} margin")
    queries = "this query" if len(main.query_ids) == 1 else f"these {len(main.query_ids):,} queries"
    sentences = [f"on {queries}, {run} changes {measure} {size}, {meaning}.", _basis(answer, settings)]
    if answer.may_be_better:
        most = main.likely[1] if main.likely[1] > settings.margin else main.bounds[1]
        sentences.append(f"More grades could still show a gain, of up to {signed(most, 3)}.")
    if outcome in (BETTER, WORSE) and (main.p_value is None or main.p_value >= LEVEL):
        sentences.append("Other queries might not agree.")
    return sentences


def on_the_model(answer: Answer) -> str:
    unchecked = counted(answer.model_grades, "model-labelled pair")
    return f"That rests on {unchecked} that no person has checked, and people's grades could overturn it."


def _basis(answer: Answer, settings: Settings) -> str:
    if answer.basis == ON_MODEL:
        return on_the_model(answer)
    if answer.by_tolerance:
        return f"That rests on the tolerance, which allows it to be wrong by up to {settings.tolerance:g}."
    if answer.final:
        return "No further grade can change that."
    if answer.basis == "forecast" and answer.answer_for == NEW_QUERIES:
        return "The range allows for the missing grades."
    if answer.basis == "forecast":
        return f"That rests on the forecast, at {settings.confidence * 100:g}% confidence."
    return ""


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
        f"Going by the grades so far, it will likely end from {span(main.forecast.interval, 3)}."
        if main.forecast
        else "There are too few grades for a forecast yet."
    )
    return Uncertainty(
        question,
        f"However the {pairs}{of_them} are graded, the change on these queries stays within "
        f"{span(main.bounds, 3)}{wide}. {likely}",
    )


def about_queries(main: Metric, settings: Settings) -> Uncertainty:
    question, estimate, count = "Would other queries agree?", main.estimate, len(main.query_ids)
    if estimate is None:
        return Uncertainty(question, "Too early to say, with so few grades.")
    if main.is_final and main.tally["ties"] == count:
        return Uncertainty(question, "These queries show no difference at all.")
    sample = (
        f"On other queries like these, the change would likely lie from {span(estimate.interval, 3)} "
        f"({chance(estimate.p_value)})."
    )
    if main.is_final:
        sample += " The candidate wins {wins:,}, ties {ties:,} and loses {losses:,}.".format(**main.tally)
    if main.weights is not None:
        sample += f" By their weights, these {count:,} count as {main.effective_queries:,.1f} equal queries."
    if estimate.interval[0] > 0 or estimate.interval[1] < 0:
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
    deltas = [labeller.estimate for labeller in labellers if labeller.estimate is not None]
    if not deltas:
        return Uncertainty(question, "Too early to say, with so few grades.")
    whose = "each person's own grades"
    if len(tried := [one for one in labellers if one.verdict is not None]) < len(labellers):
        furthest = sum(one.differing > 0 for one in tried)
        whose = f"the own grades of the {furthest} people, of {len(labellers):,}, who move it furthest"
    spread = f"Under {whose}, the change runs from {span((min(deltas), max(deltas)), 3)}"
    rule = f"Where people disagree, {DISAGREEMENT_RULES[settings.disagreements].description}."
    changed = [f"{one.labeller}'s grades give '{one.verdict}'" for one in tried if one.verdict != verdict]
    if changed:
        return Uncertainty(question, f"Not everyone: {'; '.join(changed)}. {spread}. {rule}")
    return Uncertainty(
        question, f"Yes, as far as their grades overlap. {spread}, with the same verdict. {rule}"
    )


def next_step(answer: Answer, workload: Workload) -> NextStep | None:
    if answer.basis == ON_MODEL and answer.by_people:
        needed = answer.by_people.labels_needed
        start = " for a first forecast" if answer.by_people.probability is None else ""
        return NextStep(f"To check the model, have a person grade about {counted(needed, 'pair')}{start}.")
    if answer.may_stop:
        return _once_answered(answer, workload)
    if workload.queued and answer.held_up_by:
        return NextStep(
            f"First have the {counted(answer.held_up_by, 'passed-over pair')} graded, "
            "since the rest of the queue leaves less in doubt."
        )
    if workload.queued:
        return NextStep(_grading(answer, workload))
    if wider := _wider_scope(workload, "could still change the answer"):
        return wider
    return NextStep(
        "The queue is empty, but skipped or disputed pairs could still change the answer. "
        "Give them to another labeller, or adjudicate them."
    )


def _grading(answer: Answer, workload: Workload) -> str:
    needed, queued = (
        min(max(answer.labels_needed, 1), workload.queued),
        counted(workload.queued, "queued pair"),
    )
    aim = ""
    if answer.verdict != NOT_KNOWN:
        aim = " to settle the gate's rules" if answer.open_rules else " to learn whether it is better"
    if needed == workload.queued:
        return f"Grade the {queued}{aim}."
    if workload.to_start:
        return f"Grade about {needed:,} of the {queued} for a first forecast."
    return f"Grade about {needed:,} more of the {queued}{aim}."


def _once_answered(answer: Answer, workload: Workload) -> NextStep | None:
    whole = workload.queued_by_scope["union"]
    if needed := min(answer.labels_to_know, whole):
        each = workload.seconds / workload.queued if workload.queued else pace.USUAL_SECONDS
        cost = f"{counted(needed, 'more grade')} ({pace.duration(needed * each)})"
        return NextStep(
            f"If no worse is enough, grading can stop. Learning whether it is better takes about {cost}."
            if answer.may_be_better
            else f"Grading can stop, though about {cost} might still tell them apart.",
            pairs=needed,
            changes=Changes(grade_until=KNOWN, scope=workload.scope if workload.scope == "union" else AUTO),
        )
    if answer.outcome == TOO_CLOSE and answer.queries_needed:
        return NextStep("Grading can stop. Add queries, or decide on other grounds, such as cost.")
    if workload.queued:
        return NextStep(
            f"Grading can stop. The {counted(workload.queued, 'queued pair')} would sharpen the figures."
        )
    if answer.final or workload.scope == AUTO:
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
