"""Scoring every run of a comparison on one set of grades."""

from collections.abc import Iterable, Sequence

import numpy as np

from judging.core.forecast.race_design import rarity
from judging.core.measures import GradedLists, Measure, join, parse_measures
from judging.core.race.outlook import RaceOutlook
from judging.core.race.significance import p_values
from judging.core.settings import EACH
from judging.state.comparison import State
from judging.state.passed_over import passed_over_in
from judging.state.workload import workload_of
from judging.workflows.reports import alerts, models, scoring
from judging.workflows.reports.race import wording
from judging.workflows.reports.race.results import (
    BEHIND,
    BEST,
    IN_THE_RACE,
    OUT,
    TIES,
    Best,
    Entry,
    Leaderboard,
    RunForecast,
)
from judging.workflows.reports.wording import footnote

_LEAST_CHANCE = 0.01
_SIGNIFICANT = 0.05
_RARE = 0.1


def leaderboard(state: State, names: Iterable[str]) -> Leaderboard:
    settings, race = state.settings, state.race
    outlook, measures = race.outlook, parse_measures(names, settings.depth)
    # People's grades may have overruled a model's.
    shown = state if outlook.evidence.by_model else state.by_people
    entries, workload = _entries(shown, measures), workload_of(state)
    finish = outlook.finish
    ties = tuple(entry.run for entry in entries if entry.standing == TIES)
    best = Best(entries[0].run, finish.winner is not None, race.basis, ties)
    level = _level_with_leader(outlook, race.names)
    runs_low = bool(outlook.unjudged and outlook.prospects and rarity(outlook.evidence) > _RARE)
    beside = (
        *([wording.RUNS_LOW] if runs_low else []),
        *wording.about_the_model(race.answer, best),
        *models.about_race(state),
        *alerts.about_passed_over(passed_over_in(state)),
        *alerts.about_picked(state, race.answer),
    )
    return Leaderboard(
        name=state.record.name,
        version=state.record.version,
        settings=settings,
        workload=workload,
        queries=state.contents.queries,
        answer=race.answer,
        best=best,
        entries=entries,
        unjudged=outlook.unjudged,
        runs_low=runs_low,
        headline=wording.headline(race.answer, best, entries, level, settings),
        alerts=beside,
        uncertainties=(
            wording.about_unjudged(best, entries, outlook.unjudged),
            wording.about_queries(entries, level, len(state.contents.queries)),
            wording.about_picking(len(entries) - 1, len(state.record.provenance.dropped)),
        ),
        next_step=wording.next_step(race.answer, workload),
        footnote=footnote(workload, settings),
        warnings=(
            *(alert.text for alert in beside),
            *state.caveats(),
            *scoring.about_grades(shown, shown.outlook),
            *wording.about_depth(measures, settings.depth),
        ),
    )


def _entries(state: State, measures: Sequence[Measure]) -> tuple[Entry, ...]:
    race, outlook = state.race, state.race.outlook
    field, prospects, tests = (
        outlook.plain,
        outlook.prospects,
        p_values(outlook, 0, len(state.record.provenance.dropped)),
    )
    answers = race.against_baseline if state.settings.settle == EACH else {}
    lists, judged = _deep_enough(state, measures), Measure("judged", state.settings.depth)
    is_open = np.zeros(len(field.shares), dtype=np.bool_)
    is_open[field.scenario.unjudged.rows] = True

    def entry(run: int) -> Entry:
        record, graded = state.contents.runs[run], judged.of(field.lists[run])
        return Entry(
            run=record.name,
            is_baseline=run == 0,
            standing=_standing(outlook, run),
            score=float(outlook.scores[run]),
            delta=float(outlook.scores[run] - outlook.scores[0]),
            forecast=_forecast(outlook, run),
            chance_best=float(prospects.chances_best[run]) if prospects else None,
            p_value=tests.alone.get(run),
            p_adjusted=tests.corrected.get(run),
            outcome=answers[run].outcome if run in answers else None,
            judged=float(graded @ field.shares),
            scores={str(measure): float(measure.of(lists[run]) @ field.shares) for measure in measures},
            settings=record.settings,
            costs=record.costs,
            values=field.known[run],
            expected_values=(prospects.by_query if prospects else field.known)[run],
            complete=~is_open,
        )

    return tuple(map(entry, outlook.order))


def _deep_enough(state: State, measures: Sequence[Measure]) -> list[GradedLists]:
    depth = max(measure.k for measure in measures)
    if depth <= state.settings.depth:
        return state.race.outlook.plain.lists
    evidence = state.evidence_for(measures)
    return [join(evidence.query_ids, run, evidence.grades, depth, evidence.scoring) for run in evidence.runs]


def _standing(outlook: RaceOutlook, run: int) -> str:
    prospects, winner = outlook.prospects, outlook.finish.winner
    if winner is None:
        # Under a confidence of 1 only the bounds count, and they seldom rule a run out before the end.
        hopeless = prospects and outlook.confidence < 1 and prospects.chances_close[run] < _LEAST_CHANCE
        return OUT if hopeless and run != outlook.order[0] else IN_THE_RACE
    if run == winner:
        return BEST
    return TIES if run in outlook.ties else BEHIND


def _forecast(outlook: RaceOutlook, run: int) -> RunForecast | None:
    if (prospects := outlook.prospects) is None:
        return None
    score, delta = float(prospects.scores[run]), float(prospects.scores[run] - prospects.scores[0])
    return RunForecast(
        delta, _around(delta, prospects.delta_intervals[run]), score, _around(score, prospects.intervals[run])
    )


def _around(middle: float, ends: Iterable[float]) -> tuple[float, float]:
    return float(min(middle, *ends)), float(max(middle, *ends))


def _level_with_leader(outlook: RaceOutlook, names: Sequence[str]) -> list[str]:
    """The runs that these queries do not tell from the one that leads."""
    leader, *rest = outlook.order
    corrected = p_values(outlook, leader).corrected
    return [names[run] for run in rest if corrected[run] > _SIGNIFICANT]
