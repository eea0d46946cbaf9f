"""Scoring every run of a comparison on one set of grades."""

from collections.abc import Iterable, Sequence

import numpy as np

from judging.evaluation.analysis import Analysis, Forecast
from judging.evaluation.answer import BETTER, NO_WORSE, NOT_KNOWN, ON_MODEL, SAME, WORSE, answer_between
from judging.evaluation.coverage import MOST_UNGRADED, ungraded_shares
from judging.evaluation.measures import Measure, parse_measures
from judging.evaluation.new_queries import holm
from judging.evaluation.question import Question
from judging.evaluation.ranking import Ranking
from judging.evaluation.settings import EACH, THESE_QUERIES
from judging.evaluation.slots import shares_of
from judging.reports import alerts, layout, models, scoring
from judging.reports.leaderboard import wording
from judging.reports.leaderboard.results import (
    BEHIND,
    BEST,
    CLOSE,
    IN_THE_RACE,
    OUT,
    TIES,
    Best,
    Entry,
    Leaderboard,
    RunForecast,
)
from judging.reports.results import NextStep
from judging.reports.wording import footnote, next_step
from judging.state.caveats import caveats_of
from judging.state.comparison import State
from judging.state.passed_over import passed_over_in
from judging.state.workload import workload_of

_LEAST_CHANCE = 0.01


def leaderboard(state: State, names: Iterable[str]) -> Leaderboard:
    settings, answer, question = state.settings, state.answer, state.question.decisive
    analysis, ranking, measures = question.analysis, question.ranking, parse_measures(names, settings.depth)
    entries, workload = _entries(state, question, measures), workload_of(state)
    ties = tuple(entry.run for entry in entries if entry.standing == TIES)
    is_settled = _is_settled(question)
    basis = (
        ON_MODEL if is_settled and analysis.evidence.by_model else ranking.lead.basis if is_settled else None
    )
    best = Best(entries[0].run, is_settled, basis, ties)
    level = [
        state.record.run_names[run]
        for run in ranking.order[1:]
        if not _is_behind(ranking, run, settings.main_measure)
    ]
    beside = (
        *models.about_race(state),
        *alerts.among(caveats_of(state)),
        *alerts.about_passed_over(passed_over_in(state), answer),
        *alerts.about_picked(state, answer),
    )
    main, failing = scoring.behind_the_answer(state), scoring.failing_queries(state)
    notes = (
        *scoring.about_grades(state if analysis is state.analysis else state.by_people, failing),
        *wording.about_depth(measures, settings.depth),
    )
    scored = _scored(state, question, measures)
    if not main.has_scores:
        scored -= {settings.measure}
    return Leaderboard(
        name=state.record.name,
        version=state.record.version,
        settings=settings,
        workload=workload,
        queries=state.contents.queries,
        answer=answer,
        best=best,
        entries=entries,
        unjudged=analysis.unjudged,
        scored=scored,
        losses=lambda count: main.extremes(count)[0],
        headline=wording.headline(answer, best, entries, level, main, settings, workload),
        alerts=beside,
        find_uncertainties=lambda: (
            wording.about_unjudged(best, entries, analysis.unjudged),
            wording.about_queries(entries, level, len(state.contents.queries)),
            wording.about_picking(len(entries) - 1, len(state.record.provenance.dropped)),
        ),
        next_step=next_step(answer, workload),
        footnote=footnote(workload, settings),
        own_scores=NextStep("") if settings.measure in scored else scoring.offer_of_scores(state, workload),
        failing=failing,
        warnings=scoring.warnings_of(state, beside, notes),
        layout=layout.for_notebook,
    )


def _deep_enough(state: State, question: Question, measures: Sequence[Measure]) -> Analysis:
    deep = state.contrast_for(measures).analysis
    return question.analysis if deep is state.analysis else deep


def _scored(state: State, question: Question, measures: Sequence[Measure]) -> frozenset[str]:
    analysis, measures = _deep_enough(state, question, measures), [*measures, state.settings.main_measure]
    shares = shares_of(analysis.evidence)
    lacking = {
        depth: (ungraded_shares(analysis, depth) @ shares).max() for depth in {one.k for one in measures}
    }
    return frozenset(
        str(one) for one in measures if one.family == "judged" or lacking[one.k] <= MOST_UNGRADED
    )


def _entries(state: State, question: Question, measures: Sequence[Measure]) -> tuple[Entry, ...]:
    analysis, ranking, main = question.analysis, question.ranking, state.settings.main_measure
    evidence, forecast, shares = analysis.evidence, ranking.forecast, shares_of(analysis.evidence)
    scored, ungraded = _deep_enough(state, question, measures), ungraded_shares(analysis, main.k)
    scores = {str(measure): scored.known(measure) @ shares for measure in measures}
    judged = analysis.known(Measure("judged", evidence.depth)) @ shares
    estimates = {run: ranking.contrast(0, run).estimate(main) for run in range(1, len(evidence.runs))}
    tested = {evidence.originals[run]: one.p_value for run, one in estimates.items() if one}
    corrected = dict(zip(tested, holm(list(tested.values()), evidence.candidate_count), strict=True))
    answers = question.against_baseline if state.settings.settle == EACH else {}
    complete = np.ones(len(shares), dtype=np.bool_)
    complete[analysis.plain.unjudged.rows] = False

    def entry(run: int) -> Entry:
        record, estimate, known = state.contents.runs[run], estimates.get(run), analysis.known(main)[run]
        return Entry(
            run=record.name,
            is_baseline=run == 0,
            standing=_standing(question, run),
            score=float(ranking.scores[run]),
            delta=float(ranking.scores[run] - ranking.scores[0]),
            forecast=_forecast(ranking, run, main),
            chance_best=float(forecast.chances_best[run]) if forecast else None,
            estimate=estimate,
            p_value=estimate.p_value if estimate else None,
            p_adjusted=corrected[evidence.originals[run]] if estimate else None,
            outcome=answers[run].outcome if run in answers else None,
            judged=float(judged[run]),
            scores={name: float(values[run]) for name, values in scores.items()},
            settings=record.settings,
            costs=record.costs,
            values=known,
            expected_values=forecast.by_query[run] if forecast else known,
            complete=complete,
            graded=ungraded[run] == 0,
        )

    return tuple(map(entry, ranking.order))


def _is_settled(question: Question) -> bool:
    has_answer = question.answer.outcome != NOT_KNOWN or question.settings.settle == EACH
    return has_answer and question.ranking.lead.winner is not None


def _standing(question: Question, run: int) -> str:
    ranking, settings = question.ranking, question.settings
    leader, forecast = ranking.order[0], ranking.forecast
    if not _is_settled(question):
        # Under a confidence of 1 only the bounds count, and they seldom rule a run out before the end.
        hopeless = forecast and settings.confidence < 1 and forecast.chances_close[run] < _LEAST_CHANCE
        return OUT if hopeless and run != leader else IN_THE_RACE
    if settings.answer_for == THESE_QUERIES:
        return BEST if run == leader else TIES if ranking.is_close(run) else BEHIND
    if run == leader:
        outcome = answer_between(question.contrast, settings).outcome
        return BEST if outcome in ((BETTER, SAME) if leader else (WORSE, SAME)) else CLOSE
    if answer_between(ranking.contrast(leader, run), settings).outcome in (SAME, NO_WORSE):
        return TIES
    return BEHIND if _is_behind(ranking, run, settings.main_measure) else CLOSE


def _is_behind(ranking: Ranking, run: int, measure: Measure) -> bool:
    """Whether other queries would put it below the leader too."""
    estimate = ranking.contrast(ranking.order[0], run).estimate(measure)
    return estimate is not None and estimate.interval[1] < 0


def _forecast(ranking: Ranking, run: int, measure: Measure) -> RunForecast | None:
    gain = ranking.contrast(0, run).forecast(measure) if run else Forecast(0, (0, 0))
    if ranking.forecast is None or gain is None:
        return None
    score, (low, high) = float(ranking.forecast.scores[run]), ranking.forecast.intervals[run].tolist()
    return RunForecast(gain.delta, gain.interval, score, (min(low, score), max(high, score)))
