"""A leaderboard in words."""

from collections import Counter
from collections.abc import Sequence

from judging.errors import counted
from judging.evaluation.answer import NOT_KNOWN, ON_MODEL, OUTCOMES, Answer
from judging.evaluation.measures import Measure
from judging.evaluation.settings import EACH, Settings
from judging.reports import wording
from judging.reports.leaderboard.results import IN_THE_RACE, Best, Entry, chance
from judging.reports.metric import Metric
from judging.reports.results import Uncertainty
from judging.state.workload import Workload

_MOST_NAMED = 3


def headline(
    answer: Answer,
    best: Best,
    entries: Sequence[Entry],
    level: Sequence[str],
    main: Metric,
    settings: Settings,
    workload: Workload,
) -> str:
    """First whether the best candidate, which `main` scores, can be told from the baseline, and then the rest.

    `level` names the runs that other queries might put ahead of the leader.
    """
    if settings.settle == EACH:
        return _against_the_baseline(answer, best, entries)
    if answer.outcome == NOT_KNOWN:
        return _while_open(entries, settings)
    baseline, candidate = (
        next(one.run for one in entries if one.is_baseline is kind) for kind in (True, False)
    )
    subject = f"{candidate}, {'the best' if main.forecast else 'one'} of {len(entries) - 1} candidates,"
    text = wording.headline(answer, main, settings, workload, subject)
    if baseline in best.ties or (best.run == baseline and best.ties):
        return f"{text} {_listed([best.run, *best.ties])} are level, so quality gives no reason to change."
    if best.ties:
        text += f" {_listed([best.run, *best.ties])} are level, so cost may decide among them."
    if close := [run for run in level if run not in (*best.ties, baseline, candidate)]:
        text += f" On other queries, {_listed(close, 'or')} might come first."
    return text


def _while_open(entries: Sequence[Entry], settings: Settings) -> str:
    leader = entries[0]
    if leader.chance_best is None:
        return (
            f"Not known yet: there are too few grades to forecast which of the {len(entries)} runs is best."
        )
    left = sum(entry.standing == IN_THE_RACE for entry in entries)
    rest = f"Still in the race: {left} of {len(entries)} runs."
    if settings.confidence == 1:
        rest = "Only proof counts at a confidence of 1."
    return (
        f"Not known yet: {leader.run} leads on {settings.measure} so far, and its chance of being best on these "
        f"queries is {chance(leader.chance_best)}. {rest}"
    )


def _against_the_baseline(answer: Answer, best: Best, entries: Sequence[Entry]) -> str:
    counts = Counter(entry.outcome for entry in entries)
    tally = [f"{counts[one]} {'is' if counts[one] == 1 else 'are'} {one}" for one in OUTCOMES if counts[one]]
    verdict = wording.title(NOT_KNOWN if answer.verdict == NOT_KNOWN else "settled", answer)
    lead = f"{best.run} leads." if best.settled else "Which run is best is not known yet."
    if best.ties:
        lead = f"{_listed([best.run, *best.ties])} tie for the best."
    if answer.basis == ON_MODEL:
        lead += f" {wording.on_the_model(answer)}"
    return f"{verdict}: of {len(entries) - 1} candidates against the baseline, {'; '.join(tally)}. {lead}"


def about_unjudged(best: Best, entries: Sequence[Entry], unjudged: int) -> Uncertainty:
    pairs = f"{counted(unjudged, 'pooled pair')} {'has' if unjudged == 1 else 'have'} no grade."
    if not unjudged:
        answer = "Nothing. Every list is graded in full wherever the runs differ."
    elif best.basis == "bounds":
        answer = f"{pairs} The scores may still move, but {best.run} stays within the margin of the best."
    elif entries[0].forecast is None:
        answer = f"{pairs} Any run could still come first."
    else:
        answer = f"{pairs} Each run's change and its range allow for them."
    return Uncertainty("What could the unjudged pairs change?", answer)


def about_queries(entries: Sequence[Entry], level: Sequence[str], queries: int) -> Uncertainty:
    leader, these = entries[0], f"With {counted(queries, 'query', 'queries')}"
    if leader.forecast is None:
        answer = "That cannot be said until there is a forecast."
    elif level:
        answer = (
            f"{these} and these grades, {leader.run} cannot be told from {_listed(level, 'or')} "
            "for sure. Other queries could put them in another order."
        )
    else:
        answer = f"Probably. {these}, {leader.run} differs from every other run by more than chance explains."
    return Uncertainty("Would other queries agree?", answer)


def about_picking(kept: int, dropped: int) -> Uncertainty:
    candidates, tried = kept + dropped, f" ({dropped} since dropped)" if dropped else ""
    return Uncertainty(
        "Is the winner's gain flattered?",
        f"Yes. The best of {candidates} candidates{tried} is picked on the same queries that score it, so some of "
        f"its gain is luck. The ranges and the p-values allow for {candidates} comparisons with the baseline.",
    )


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
