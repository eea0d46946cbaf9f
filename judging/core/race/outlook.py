"""Which of many runs leads, how sure that is, and whether it is settled."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from judging.core.evidence import Evidence
from judging.core.forecast.model import FEWEST_GRADES
from judging.core.forecast.scenarios import at_face_value, scenarios
from judging.core.forecast.stopping import chance_of_room, doubt_allowed, share_to_forecast, widening
from judging.core.measures import Floats, Measure
from judging.core.race.field import Field
from judging.core.settling import TOLERANCE
from judging.core.slots import Ints

_ENDS = (0.025, 0.975)
# Worlds are scored in single precision.
_DIGITS = 6
# A few worlds are enough to show that a race is wide open.
_WIDE_OPEN, _ROUGHNESS = 2, 0.03
# Runs times unjudged pairs.
_MOST_TO_SPAN = 100_000


@dataclass(frozen=True)
class Finish:
    """Whether some run is within the margin of the best."""

    # Its place among the runs. None while none is known to be.
    winner: int | None
    # "bounds" if no grading of the rest can change that, "forecast" if it is only likely.
    basis: Literal["bounds", "forecast"] | None
    # Roughly how many more; 0 when settled.
    labels_needed: int


@dataclass(frozen=True)
class Prospects:
    """Where the runs would end with the whole pool graded. Each array leads with the run."""

    scores: Floats
    # 95%: a low and a high for each run's score, and for its gain on the baseline.
    intervals: Floats
    delta_intervals: Floats
    # Runs that end level share a world, so these add up to 1.
    chances_best: Floats
    # Of ending within the margin of the best.
    chances_close: Floats
    by_query: Floats


class _Reading(NamedTuple):
    """Tells scenarios apart. Many pairs of runs have the same ones."""

    # The grades supposed for the passed-over pairs.
    supposed: tuple[float | None, ...]
    # The number of grades that count without being examples.
    believed: int


class RaceOutlook:
    def __init__(self, evidence: Evidence, measure: Measure, margin: float, confidence: float) -> None:
        self.evidence, self.margin, self.confidence = evidence, margin, confidence
        self.plain = Field(at_face_value(evidence), measure)
        self.unjudged = int(self.plain.scenario.unjudged.counts.sum())
        self._means: dict[_Reading, Floats] = {}

    @cached_property
    def scores(self) -> Floats:
        """With unjudged documents as 0."""
        return self.plain.known @ self.plain.shares

    @cached_property
    def finish(self) -> Finish:
        if (proved := next(filter(self._is_proved, self._hopefuls()), None)) is not None:
            return Finish(proved, "bounds", 0)
        if self.confidence == 1:
            return Finish(None, None, self.unjudged)
        if not self.can_forecast:
            return Finish(None, None, min(self.unjudged, 2 * FEWEST_GRADES))
        progress = self.plain.scenario.model.example_count, self.unjudged
        allowed = doubt_allowed(self.confidence, *progress)
        rooms = self._rooms(self.plain.means(rough=True))
        room = rooms[(rooms >= 0).mean(axis=1).argmax()]
        if (room < 0).mean() <= _WIDE_OPEN * allowed + _ROUGHNESS:
            for run in _best_first(self.plain.means().mean(axis=1)).tolist():
                if self._is_sure(run, allowed):
                    return Finish(run, "forecast", 0)
        share = share_to_forecast(room, self.confidence, *progress)
        return Finish(None, None, math.ceil(share * self.unjudged - TOLERANCE))

    @cached_property
    def order(self) -> list[int]:
        """The runs' places: the winner first, then by forecast, or by score while there is none."""
        ranked = _best_first(self.prospects.scores if self.prospects else self.scores).tolist()
        return sorted(ranked, key=lambda run: run != self.finish.winner)

    @cached_property
    def ties(self) -> list[int]:
        """The other runs that are likely to be within the margin of the best too, once there is a winner."""
        if self.finish.winner is None:
            return []
        prospects = self.prospects
        return [
            run
            for run in self.order[1:]
            if (prospects.chances_close[run] >= 0.5 if prospects else self._is_proved(run))
        ]

    @cached_property
    def fields(self) -> list[Field]:
        """The readings that a forecast spans: passed-over pairs may favour the leader, or whoever it must beat."""
        if not self.unjudged:
            return [self.plain]
        if not self.can_forecast:
            return []
        leader, second = _best_first(self.plain.means().mean(axis=1))[:2].tolist()
        rivals = {second, 0} - {leader}
        readings = {
            key: one for rival in sorted(rivals) for key, one in self._readings(leader, rival).items()
        }
        return list(readings.values())

    @cached_property
    def prospects(self) -> Prospects | None:
        """None while there are too few grades."""
        if not self.fields:
            return None
        means = [one.means() for one in self.fields] if self.unjudged else [self.scores[:, None]]
        tops = [each >= each.max(axis=0) - 10**-_DIGITS for each in means]
        widest = [*means, *self._against_the_baseline()]
        wider = widening(self.plain.scenario.model.example_count) if self.unjudged else 1
        return Prospects(
            scores=np.mean([each.mean(axis=1) for each in means], axis=0),
            intervals=_spanning(widest, wider).clip(0, 1),
            delta_intervals=_spanning([each - each[0] for each in widest], wider).clip(-1, 1),
            chances_best=np.mean([(top / top.sum(axis=0)).mean(axis=1) for top in tops], axis=0),
            chances_close=np.min([(self._rooms(each) >= 0).mean(axis=1) for each in means], axis=0),
            by_query=np.mean([one.by_query().mean(axis=-1, dtype=np.float64) for one in self.fields], axis=0),
        )

    @cached_property
    def can_forecast(self) -> bool:
        return self.plain.scenario.model.can_forecast(self.plain.scenario.unjudged)

    def _rooms(self, means: Floats) -> Floats:
        """By run and world: what each has to spare, beside the best of the others less the margin."""
        second, first = np.sort(means, axis=0)[-2:]
        return np.asarray(means - np.where(means == first, second, first) + self.margin + 10**-_DIGITS)

    def _hopefuls(self) -> Iterator[int]:
        """The runs that the bounds might prove, best first. One way to grade the rest is with the lowest grade."""
        ranked = _best_first(self.scores)
        close = ranked[self.scores[ranked] >= self.scores.max() - self.margin - TOLERANCE].tolist()
        if self.unjudged and self.can_forecast:
            # A bound costs more than a look at the worlds, and one world that goes against a run refutes it.
            rooms = self._rooms(self.plain.means(rough=True))
            close = sorted(
                (run for run in close if rooms[run].min() >= 0), key=lambda run: -rooms[run].mean()
            )
        yield from close

    def _is_proved(self, run: int) -> bool:
        """Whether a run ends within the margin of the best, however the rest is graded."""
        rivals = (rival for rival in _best_first(self.scores).tolist() if rival != run)
        return all(self.plain.widest_lead(rival, run) <= self.margin + TOLERANCE for rival in rivals)

    def _is_sure(self, run: int, allowed: float) -> bool:
        """Each rival gets the passed-over pairs as suits it best, and the run must stay close to them all."""
        means = self.plain.means()
        if 1 - chance_of_room(self._rooms(means)[run]) > allowed:
            return False
        room = np.full(means.shape[1], np.inf)
        for rival in _best_first(means.mean(axis=1)).tolist():
            if rival != run:
                leads = [each[run] - each[rival] for each in self._hardest(run, rival)]
                worst = max(leads, key=lambda lead: (np.mean(lead + self.margin < 0), -lead.mean()))
                # Readings with other numbers of unjudged pairs have other numbers of worlds.
                room = np.minimum(room, np.resize(worst, means.shape[1]) + self.margin)
                if 1 - chance_of_room(room) > allowed:
                    return False
        return True

    def _against_the_baseline(self) -> list[Floats]:
        """Rough means with the passed-over pairs at each candidate's worst and best, where that is affordable."""
        runs = len(self.scores)
        if not (self.unjudged and self.evidence.passed_over) or runs * self.unjudged > _MOST_TO_SPAN:
            return []
        found: dict[_Reading, Floats] = {}
        for run in range(1, runs):
            readings = self._readings(run, 0).items()
            found |= {key: field.means(rough=True) for key, field in readings if key not in found}
        return list(found.values())

    def _hardest(self, run: int, rival: int) -> Iterator[Floats]:
        """The means under each reading that favours the rival. Only these are kept, since a field is large."""
        readings = self._readings(run, rival)

        def lead(key: _Reading) -> float:
            return float((readings[key].known[run] - readings[key].known[rival]) @ self.plain.shares)

        for believed in sorted({key.believed for key in readings}):
            key = min((key for key in readings if key.believed == believed), key=lead)
            if key not in self._means:
                self._means[key] = readings[key].means()
            yield self._means[key]

    def _readings(self, run: int, rival: int) -> dict[_Reading, Field]:
        plain, evidence = self.plain, self.evidence
        pair = replace(evidence, baseline=evidence.runs[rival], candidate=evidence.runs[run])
        found = {}
        for scenario in scenarios(plain.scenario, pair):
            graded, base = scenario.evidence.graded, scenario.evidence.base
            supposed = tuple(
                graded.get(query_id, {}).get(doc_id) for query_id, doc_id in evidence.passed_over
            )
            key = _Reading(supposed, sum(map(len, base.values())))
            found[key] = plain if scenario is plain.scenario else Field(scenario, plain.measure)
        return found


def _best_first(scores: Floats) -> Ints:
    """Of runs that are level, the earlier comes first, so that the baseline never gives way for nothing."""
    return np.argsort(-scores.round(9), kind="stable")


def _spanning(outcomes: list[Floats], wider: float) -> Floats:
    """By run: from the lowest to the highest end of any reading's 95% interval."""
    middles = np.array([each.mean(axis=1) for each in outcomes])[:, None]
    ends = np.array([np.quantile(each, _ENDS, axis=1, method="weibull") for each in outcomes])
    ends = np.concatenate(ends + (ends - middles) * (wider - 1))
    return np.stack([ends.min(axis=0), ends.max(axis=0)], axis=1)
