"""A leaderboard in words."""

from collections import Counter
from collections.abc import Sequence

from judging.core.answer import NOT_KNOWN, ON_MODEL, OUTCOMES, Answer
from judging.core.measures import Measure
from judging.core.settings import EACH, NEW_QUERIES, Settings
from judging.errors import counted
from judging.state.workload import Workload
from judging.workflows.reports.metric import signed, span
from judging.workflows.reports.race.results import IN_THE_RACE, Best, Entry, chance
from judging.workflows.reports.results import Alert, NextStep, Uncertainty

_MOST_NAMED = 5

RUNS_LOW = Alert(
    "few_relevant",
    "Few of the graded documents are relevant. Each run's own forecast is then likely to be too low, even at the "
    "top of its range, because the queue passes by what all the runs agree on. Go by the deltas and the order.",
)


def headline(
    answer: Answer, best: Best, entries: Sequence[Entry], level: Sequence[str], settings: Settings
) -> str:
    """The verdict, a colon, and its reason. `level` names the runs that the queries do not tell from the leader."""
    if settings.settle == EACH:
        text = _against_the_baseline(answer, best, entries)
    elif best.settled and answer.answer_for == NEW_QUERIES:
        text = _on_new_queries(answer, best, entries, level, settings)
    else:
        text = _for_the_best(best, entries, settings)
        if best.settled and not best.ties and entries[0].forecast and level:
            text += f" On other queries, {_listed(level, 'or')} might come first."
    return text.replace(": ", ", if the model is right: ", 1) if answer.basis == ON_MODEL else text


def _on_new_queries(
    answer: Answer, best: Best, entries: Sequence[Entry], level: Sequence[str], settings: Settings
) -> str:
    baseline, candidate = (
        next(one for one in entries if one.is_baseline is wanted) for wanted in (True, False)
    )
    text = f"{answer.outcome.capitalize()}: {candidate.run} is the best candidate."
    if answer.delta is not None and answer.interval is not None:
        text += (
            f" On queries like these, it changes {settings.measure} by about {signed(answer.delta)} "
            f"({span(answer.interval)})."
        )
    if answer.queries_needed:
        text += f" About {answer.queries_needed:,} queries would tell it from the baseline."
    if ties := [run for run in best.ties if run != baseline.run]:
        text += f" {_listed([best.run, *ties])} are level, so cost may decide among them."
    if close := [run for run in level if run not in (*best.ties, baseline.run, candidate.run)]:
        text += f" On other queries, {_listed(close, 'or')} might come first."
    return text


def _for_the_best(best: Best, entries: Sequence[Entry], settings: Settings) -> str:
    leader = entries[0]
    if not best.settled:
        if leader.chance_best is None:
            return f"Not known yet: there are too few grades to forecast which of the {len(entries)} runs is best."
        left = sum(entry.standing == IN_THE_RACE for entry in entries)
        rest = f"Still in the race: {left} of {len(entries)} runs."
        if settings.confidence == 1:
            rest = "Only proof counts at a confidence of 1."
        return (
            f"Not known yet: {leader.run} leads on {settings.measure}, and its chance of being best is "
            f"{chance(leader.chance_best)}. {rest}"
        )
    margin = settings.margin + settings.tolerance
    sure = {
        "bounds": ", whatever else is graded",
        "forecast": f", at {100 * settings.confidence:g}% confidence",
    }
    others = f"no run beats {leader.run if best.ties else 'it'} by more than {margin:g} on {settings.measure}"
    others += sure.get(best.basis or "", "")
    if best.ties:
        baseline = next(entry.run for entry in entries if entry.is_baseline)
        advice = (
            "The baseline is among them, so quality gives no reason to change."
            if baseline in (best.run, *best.ties)
            else f"Cost may decide among them. {_gain(leader)}"
        )
        return f"A tie: {_listed([best.run, *best.ties])} are level, and {others}. {advice}".strip()
    if leader.is_baseline:
        return f"Keep the baseline: {leader.run} leads, and {others}."
    return f"A winner: {leader.run} leads, and {others}. {_gain(leader)}".strip()


def _gain(entry: Entry) -> str:
    if (forecast := entry.forecast) is None:
        return ""
    if signed(forecast.interval[0]) == signed(forecast.interval[1]):
        return f"{entry.run} gains {signed(forecast.delta)} on the baseline."
    return f"{entry.run} gains about {signed(forecast.delta)} on the baseline ({span(forecast.interval)})."


def _against_the_baseline(answer: Answer, best: Best, entries: Sequence[Entry]) -> str:
    counts = Counter(entry.outcome for entry in entries)
    tally = [f"{counts[one]} {'is' if counts[one] == 1 else 'are'} {one}" for one in OUTCOMES if counts[one]]
    verdict = "Not known yet" if answer.verdict == NOT_KNOWN else "Settled"
    if best.settled:
        lead = (
            f"{_listed([best.run, *best.ties])} tie for the best."
            if best.ties
            else f"The best is {best.run}."
        )
    else:
        lead = "Which run is best is not known yet."
    return f"{verdict}: of {len(entries) - 1} candidates against the baseline, {'; '.join(tally)}. {lead}"


def about_the_model(answer: Answer, best: Best) -> list[Alert]:
    if ON_MODEL not in (answer.basis, best.basis):
        return []
    unchecked = counted(answer.model_grades, "model-labelled pair")
    text = f"That rests on {unchecked} that no person has checked, and people's grades could overturn it."
    return [Alert("model_grades", text)]


def about_unjudged(best: Best, entries: Sequence[Entry], unjudged: int) -> Uncertainty:
    pairs = f"{counted(unjudged, 'pooled pair')} {'has' if unjudged == 1 else 'have'} no grade."
    if not unjudged:
        answer = "Nothing. Every list is graded in full wherever the runs differ."
    elif best.basis == "bounds":
        answer = f"{pairs} The scores may still move, but {best.run} stays within the margin of the best."
    elif entries[0].forecast is None:
        answer = f"{pairs} They count as 0 in the scores so far, which therefore favour whichever run is judged most."
    else:
        answer = (
            f"{pairs} The forecast and its range allow for them. Do not rank by the score so far: it counts them "
            "as 0, and the queue grades some runs more than others."
        )
    return Uncertainty("What could the unjudged pairs change?", answer)


def about_queries(entries: Sequence[Entry], level: Sequence[str], queries: int) -> Uncertainty:
    leader, these = entries[0], f"With {counted(queries, 'query', 'queries')}"
    if leader.forecast is None:
        answer = "That cannot be said until there is a forecast."
    elif level:
        answer = (
            f"{these} and these grades, {leader.run} cannot be told from {_listed(level, 'or')} "
            "(corrected p above 0.05). Other queries could put them in another order."
        )
    else:
        answer = f"Probably. {these}, {leader.run} differs from every other run by more than chance explains."
    return Uncertainty("Would other queries agree?", answer)


def about_picking(kept: int, dropped: int) -> Uncertainty:
    candidates, tried = kept + dropped, f" ({dropped} since dropped)" if dropped else ""
    return Uncertainty(
        "Is the winner's gain flattered?",
        f"Yes. The best of {candidates} candidates{tried} is picked on the same queries that score it, so some of "
        f"its gain is luck. Expect less on new queries. The p-values are corrected for {candidates} comparisons "
        "with the baseline, by Holm's method.",
    )


def next_step(answer: Answer, workload: Workload) -> NextStep | None:
    if answer.basis == ON_MODEL and answer.by_people:
        to_check = counted(max(answer.by_people.labels_needed, 1), "pair")
        return NextStep(f"To check the model, have a person grade about {to_check}, and look again.")
    if answer.may_stop:
        return None
    what = "it" if answer.verdict == NOT_KNOWN else "the gate's rules"
    if workload.queued:
        needed = max(answer.labels_needed, 1)
        if needed > workload.queued or (needed == workload.queued and answer.basis is None):
            return NextStep(
                f"Grade on. The queue holds {counted(workload.queued, 'pair')}, most useful first."
            )
        if not workload.graded:
            return NextStep(
                f"Grade about {counted(needed, 'pair')}. There is then a forecast of how many more it takes."
            )
        return NextStep(
            f"Grade about {counted(needed, 'more pair')} of the {workload.queued:,} queued to settle {what}."
        )
    if rest := workload.queued_by_scope["union"]:
        text = f"The queue is empty, but the {counted(rest, 'pair')} that all runs share could still change {what}."
        return NextStep(text, "union", rest)
    return NextStep("The pairs that are left are disputed, or could not be judged. Review them.")


def about_depth(measures: Sequence[Measure], depth: int) -> list[str]:
    return [
        f"{measure} looks below the top {depth} that is queued, where unjudged documents count as 0."
        for measure in measures
        if measure.k > depth and measure.family != "judged"
    ]


def _listed(names: Sequence[str], conjunction: str = "and") -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"]
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if len(names) > 1 else names[0]
