"""Which of the runs leads, how sure that is, and whether more grades could find a better one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np

from judging.evaluation.analysis import Analysis, Contrast
from judging.evaluation.forecast.information import Target
from judging.evaluation.forecast.scenarios import Scenario
from judging.evaluation.forecast.stopping import chance_of_room, doubt_allowed, grades_to_forecast, widening
from judging.evaluation.measures import EPSILON, Floats
from judging.evaluation.settings import NEW_QUERIES, Settings
from judging.evaluation.settling import grades_to_start
from judging.evaluation.slots import Ints, shares_of

_ENDS = (0.025, 0.975)
# Draws are scored in single precision.
_ROUNDING = 1e-6
# A few draws are enough to show that the lead is wide open, and to gauge the noise between two runs.
_WIDE_OPEN, _ROUGHNESS, _DRAWS_FOR_NOISE = 2, 0.03, 16
# Runs times unjudged pairs.
_MOST_TO_SPAN = 100_000
_LEAST_VARIANCE, _NEGLIGIBLE = 1e-12, 1e-3


@dataclass(frozen=True)
class Lead:
    """Whether some run is as good as the best, give or take the slack."""

    # Its place among the runs. None while none is known to be.
    winner: int | None
    # "bounds" if no grading of the rest can change that, "forecast" if it is only likely.
    basis: Literal["bounds", "forecast"] | None
    # Roughly how many more; 0 when settled.
    labels_needed: int


@dataclass(frozen=True)
class RunScores:
    """Where the runs would end with the whole pool graded. Each array leads with the run."""

    scores: Floats
    # 95%: a low and a high.
    intervals: Floats
    # Runs that end level share a draw, so these add up to 1.
    chances_best: Floats
    # Of ending within the margin of the best.
    chances_close: Floats
    by_query: Floats


class Ranking:
    def __init__(self, analysis: Analysis, settings: Settings) -> None:
        self.analysis, self._settings, self._measure = analysis, settings, settings.main_measure
        # A tolerance lets the winner fall that much further behind.
        self._margin = settings.margin + settings.tolerance
        self._runs, self._shares = range(len(analysis.evidence.runs)), shares_of(analysis.evidence)

    @cached_property
    def scores(self) -> Floats:
        """With unjudged documents as 0."""
        return self.analysis.known(self._measure) @ self._shares

    @cached_property
    def lead(self) -> Lead:
        analysis, confidence = self.analysis, self._settings.confidence
        if (proved := next(filter(self._is_proved, self._hopefuls()), None)) is not None:
            return Lead(proved, "bounds", 0)
        if confidence == 1 or not analysis.can_forecast:
            return Lead(None, None, grades_to_start(analysis.unjudged, analysis.progress[0], confidence))
        allowed = doubt_allowed(confidence, *analysis.progress)
        rooms = _rooms(self._means(analysis.plain, rough=True), self._slack)
        room = rooms[(rooms >= 0).mean(axis=1).argmax()]
        if (room < 0).mean() <= _WIDE_OPEN * allowed + _ROUGHNESS:
            for run in self._by_forecast:
                if self._is_sure(run, allowed):
                    return Lead(run, "forecast", 0)
        return Lead(None, None, grades_to_forecast(room, confidence, *analysis.progress))

    @cached_property
    def order(self) -> list[int]:
        """The runs' places: the winner first, then by forecast, or by score while there is none."""
        ranked = _best_first(self.forecast.scores if self.forecast else self.scores).tolist()
        return sorted(ranked, key=lambda run: run != self.lead.winner)

    def is_close(self, run: int) -> bool:
        """Whether it is likely to end within the margin of the best, on these queries."""
        return bool(self.forecast.chances_close[run] >= 0.5) if self.forecast else self._is_proved(run)

    def contrast(self, baseline: int, candidate: int) -> Contrast:
        """For a row of a table, where there may be many to work out."""
        if len(self._runs) * self.analysis.unjudged <= _MOST_TO_SPAN or not self.analysis.can_forecast:
            return self.analysis.contrast(baseline, candidate)
        return Contrast(self.analysis, baseline, candidate, (0, next(filter(None, self._by_forecast))))

    @cached_property
    def forecast(self) -> RunScores | None:
        """None while there are too few grades."""
        if not self._scenarios:
            return None
        means = [self._means(one) for one in self._scenarios]
        tops = [each >= each.max(axis=0) - _ROUNDING for each in means]
        wider = widening(self.analysis.progress[0]) if self.analysis.unjudged else 1
        middles = np.array([each.mean(axis=1) for each in means])
        ends = np.array([np.quantile(each, _ENDS, axis=1, method="weibull") for each in means])
        ends = np.concatenate(ends + (ends - middles[:, None]) * (wider - 1))
        margins = np.full((len(self._runs),) * 2, self._margin)
        return RunScores(
            scores=middles.mean(axis=0),
            intervals=np.stack([ends.min(axis=0), ends.max(axis=0)], axis=1).clip(0, 1),
            chances_best=np.mean([(top / top.sum(axis=0)).mean(axis=1) for top in tops], axis=0),
            chances_close=np.min([(_rooms(each, margins) >= 0).mean(axis=1) for each in means], axis=0),
            by_query=np.mean([self._by_query(one) for one in self._scenarios], axis=0),
        )

    def for_the_lead(self) -> Target:
        """Every two runs count by the first's chance of being best, and by how nearly the second could upset it."""
        means, variances = self._gaps
        scores = means.mean(axis=1)
        safety = np.maximum(scores[:, None] - scores + self._slack, 0) ** 2 / variances / 2
        chances = np.bincount(means.argmax(axis=0), minlength=len(means))
        copies = np.flatnonzero(np.not_equal(self.analysis.evidence.originals, self._runs))
        # Once every upset is remote, the least remote still leads the queue.
        safety[chances == 0] = safety[:, copies] = safety[np.diag_indices(len(means))] = np.inf
        return self._target(chances[:, None] * np.exp(safety.min() - safety) / variances)

    def against_the_baseline(self, runs: Sequence[int]) -> Target:
        _, variances = self._gaps
        stakes = np.zeros_like(variances)
        stakes[0, runs] = 1 / variances[0, runs]
        return self._target(stakes)

    @cached_property
    def _gaps(self) -> tuple[Floats, Floats]:
        """Rough means by run and draw, and the variance of the gap between every two runs."""
        means = self._means(self.analysis.plain, rough=True)[self.analysis.evidence.originals]
        covariance = np.cov(means)
        own = covariance.diagonal()
        return means, np.maximum(own[:, None] + own - 2 * covariance, _LEAST_VARIANCE)

    def _target(self, stakes: Floats) -> Target:
        """A few weighted sums of the runs' scores, whose variances add up as the gaps' do under these stakes."""
        stakes = (stakes + stakes.T) / stakes.max()
        sizes, sums = np.linalg.eigh(np.diag(stakes.sum(axis=1)) - stakes)
        kept = sizes > _NEGLIGIBLE * sizes[-1]
        return Target(self._measure, (sums[:, kept] * np.sqrt(sizes[kept])).T)

    @cached_property
    def _slack(self) -> Floats:
        """By run and rival: how far the run may fall behind and still do.

        New queries would often reverse a gap of one standard error, so no grades are spent on less.
        """
        slack, analysis = np.full((len(self._runs),) * 2, self._margin), self.analysis
        if self._settings.answer_for != NEW_QUERIES or not analysis.can_forecast:
            return slack
        places, sample = analysis.contrast(*analysis.evidence.distinct[:2]).sample()
        scores = analysis.plain.scores(self._measure, self._runs, _DRAWS_FOR_NOISE)[:, places]
        for one, other in combinations(self._runs, 2):
            error = sample.errors(scores[one] - scores[other]).mean()
            slack[one, other] = slack[other, one] = max(error, self._margin)
        return slack

    @cached_property
    def _by_forecast(self) -> list[int]:
        return list(map(int, _best_first(self._means(self.analysis.plain).mean(axis=1))))

    @cached_property
    def _scenarios(self) -> list[Scenario]:
        """Passed-over pairs may favour the leader, or whoever it must beat."""
        if not self.analysis.unjudged:
            return [self.analysis.plain]
        if not self.analysis.can_forecast:
            return []
        leader, second = self._by_forecast[:2]
        rivals = sorted({second, 0} - {leader})
        return list(dict.fromkeys(one for rival in rivals for one in self.analysis.scenarios(rival, leader)))

    def _means(self, scenario: Scenario, rough: bool = False) -> Floats:
        return scenario.means(self._measure, self._runs, self._shares, rough)

    def _by_query(self, scenario: Scenario) -> Floats:
        scores = scenario.known(self._measure, self._runs)
        scores[:, scenario.unjudged.rows] += [
            own.mean(axis=1) for own in scenario.added(self._measure, self._runs)
        ]
        return scores

    def _hopefuls(self) -> Iterator[int]:
        """The runs that the bounds might prove, best first. One way to grade the rest is with the lowest grade."""
        ranked = _best_first(self.scores)
        close = ranked[self.scores[ranked] >= self.scores.max() - self._margin - EPSILON].tolist()
        if self.analysis.unjudged and self.analysis.can_forecast:
            # A bound costs more than a look at the draws, and one draw that goes against a run refutes it.
            rooms = _rooms(
                self._means(self.analysis.plain, rough=True), np.full_like(self._slack, self._margin)
            )
            close = sorted(
                (run for run in close if rooms[run].min() >= 0), key=lambda run: -rooms[run].mean()
            )
        yield from close

    def _is_proved(self, run: int) -> bool:
        """Whether a run ends within the margin of the best, however the rest is graded."""
        rivals = (rival for rival in _best_first(self.scores).tolist() if rival != run)
        leads = (self.analysis.contrast(run, rival).bounds(self._measure)[1] for rival in rivals)
        return all(lead <= self._margin + EPSILON for lead in leads)

    def _is_sure(self, run: int, allowed: float) -> bool:
        """Each rival gets the passed-over pairs as suits it best, and the run must stay close to them all."""
        room = _rooms(self._means(self.analysis.plain), self._slack)[run]
        for rival in self._by_forecast:
            if 1 - chance_of_room(room) > allowed:
                return False
            if rival != run:
                leads = [lead + self._slack[run, rival] for lead in self._hardest(run, rival)]
                worst = max(leads, key=lambda lead: (np.mean(lead < 0), -lead.mean()))
                # Scenarios with other numbers of unjudged pairs have other numbers of draws.
                room = np.minimum(room, np.resize(worst, len(room)))
        return 1 - chance_of_room(room) <= allowed

    def _hardest(self, run: int, rival: int) -> Iterator[Floats]:
        """The run's lead in each draw, under the scenarios that favour the rival."""
        for scenario in self.analysis.scenarios(rival, run, only_worst=True):
            yield np.diff(scenario.means(self._measure, (rival, run), self._shares), axis=0)[0]


def _rooms(means: Floats, slack: Floats) -> Floats:
    """By run and draw: what each has to spare beside the others."""
    allowed = slack + np.diag(np.full(len(means), np.inf))
    return np.asarray((means[:, None] - means + allowed[..., None]).min(axis=1) + _ROUNDING)


def _best_first(scores: Floats) -> Ints:
    """Of runs that are level, the earlier comes first, so that the baseline never gives way for nothing."""
    return np.argsort(-scores.round(9), kind="stable")
