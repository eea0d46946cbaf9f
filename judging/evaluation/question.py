"""A comparison's question, put to its analysis: the answer, whether grading may stop, and what to grade next."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from judging.evaluation import priority
from judging.evaluation.analysis import Analysis, Contrast
from judging.evaluation.answer import NOT_KNOWN, ON_MODEL, TOO_CLOSE, Answer, OpenRule, answer_between
from judging.evaluation.diffset import Pair
from judging.evaluation.forecast.information import Target
from judging.evaluation.measures import EPSILON
from judging.evaluation.ranking import Ranking
from judging.evaluation.settings import EACH, THESE_QUERIES, Settings
from judging.evaluation.settling import settle
from judging.evaluation.slots import shares_of


class Question:
    """Is the best candidate better than the baseline? Runs go by their places."""

    def __init__(
        self,
        analysis: Analysis,
        settings: Settings,
        *,
        only: tuple[int, int] | None = None,
        gated: int | None = None,
    ) -> None:
        """`only` sets two runs side by side. `gated` is the candidate of a gate's rules, or else the best is."""
        self.analysis, self.settings, self._only, self._gated = analysis, settings, only, gated
        self.ranking = Ranking(analysis, settings)
        self._has_rivals = only is None and len(analysis.evidence.distinct) > 2

    @cached_property
    def contrast(self) -> Contrast:
        """The two runs that the answer is about."""
        if self._only:
            return self.analysis.contrast(*self._only)
        evidence = self.analysis.evidence
        candidates = self.ranking.order if self._has_rivals else range(1, len(evidence.runs))
        return self.analysis.contrast(0, next((run for run in candidates if evidence.originals[run]), 1))

    @cached_property
    def answer(self) -> Answer:
        """What every page, command and banner says."""
        if self._by_people is None:
            return self._own_answer
        answer = self.decisive._own_answer
        if self.decisive is self and answer.outcome != NOT_KNOWN:
            answer = replace(answer, basis=ON_MODEL, final=False)
        return replace(
            answer, model_grades=len(self.analysis.evidence.by_model), by_people=self._by_people.answer
        )

    @property
    def decisive(self) -> "Question":
        """The question whose figures the answer gives: without a model's grades, if people's settle it."""
        people = self._by_people
        if people and self.analysis.decisive(lambda _: people.answer.outcome != NOT_KNOWN) is people.analysis:
            return people
        return self

    @cached_property
    def against_baseline(self) -> dict[int, Answer]:
        """For each candidate, the answer that a report on it alone gives."""
        runs = range(1, len(self.analysis.evidence.runs))
        contrasts = self.analysis.contrast if self.settings.settle == EACH else self.ranking.contrast
        return {run: answer_between(contrasts(0, run), self.settings) for run in runs}

    def in_turn(self, open_pairs: Iterable[Pair], *, seed: str) -> Iterator[Pair]:
        """The queue, planned only as far as it is read."""
        targets = self._targets() if self.analysis.unjudged else ()
        for_new = self.settings.answer_for != THESE_QUERIES
        return priority.in_turn(self.analysis, open_pairs, targets, seed=seed, representative=for_new)

    def queries_that_matter(self) -> set[str]:
        """Those whose remaining grades can move something that is still open."""
        answer, evidence = self.answer, self.analysis.evidence
        if self._has_rivals and not answer.may_stop:
            return set(self.analysis.plain.unjudged.query_ids)
        matters = np.zeros(len(evidence.query_ids), dtype=np.bool_)
        if answer.outcome == NOT_KNOWN or answer.labels_needed > _most_needed(answer.open_rules):
            matters |= (self.contrast.movable(self.settings.main_measure) > EPSILON) & (
                shares_of(evidence) > 0
            )
        for rule, rows, _ in answer.open_rules:
            assert rule.metric.measure is not None
            # A grade that moves both runs alike leaves the delta as it is, but not the ratio.
            moves = (
                self._gated_contrast.movable(rule.metric.measure) > EPSILON if rule.kind == "delta" else True
            )
            matters |= moves & (shares_of(evidence, rows) > 0)
        return {evidence.query_ids[row] for row in np.flatnonzero(matters).tolist()}

    @cached_property
    def _by_people(self) -> "Question | None":
        people = self.analysis.by_people
        return Question(people, self.settings, only=self._only, gated=self._gated) if people else None

    @cached_property
    def _own_answer(self) -> Answer:
        answer = self._among_rivals() if self._has_rivals else self._of_the_best
        waiting = self._open_rules()
        needed = max(answer.labels_needed, _most_needed(waiting))
        held = self.contrast.held_up_by(self.settings.main_measure) if needed else 0
        return replace(answer, labels_needed=max(needed, held), held_up_by=held, open_rules=waiting)

    @cached_property
    def _of_the_best(self) -> Answer:
        return answer_between(self.contrast, self.settings)

    def _among_rivals(self) -> Answer:
        best = self._of_the_best
        if self.settings.settle == EACH:
            others = self.against_baseline.values()
            needed = max(0 if one.may_stop else max(one.labels_needed, 1) for one in others)
            is_proved = all(one.final for one in others)
        else:
            lead = self.ranking.lead
            if lead.winner is not None and not best.may_stop and self.settings.answer_for == THESE_QUERIES:
                # The baseline won, and whether the next best is level or worse decides nothing.
                outcome = TOO_CLOSE if best.outcome == NOT_KNOWN else best.outcome
                best = replace(best, outcome=outcome, basis=lead.basis, labels_needed=0)
            needed = max(best.labels_needed, 0 if lead.winner is not None else max(lead.labels_needed, 1))
            is_proved = lead.basis == "bounds"
        if needed:
            return Answer(
                NOT_KNOWN,
                None,
                best.delta,
                best.interval,
                best.probability,
                needed,
                answer_for=best.answer_for,
            )
        return best if is_proved else replace(best, basis="forecast", final=False)

    @property
    def _gated_contrast(self) -> Contrast:
        return self.analysis.contrast(0, self._gated) if self._gated else self.contrast

    def _open_rules(self) -> tuple[OpenRule, ...]:
        """None once any of them fails, since the gate then blocks whatever the others do."""
        waiting, strata = [], self.analysis.evidence.strata
        for rule in self.settings.rules:
            stratum = rule.metric.stratum
            # New queries may have taken a stratum's name away.
            if stratum is not None and stratum not in strata:
                continue
            rows = None if stratum is None else strata[stratum]
            settled = settle(self._gated_contrast, rule, self.settings.confidence, rows)
            if settled.holds is False:
                return ()
            if settled.holds is None:
                waiting.append(OpenRule(rule, rows, settled.labels_needed))
        return tuple(waiting)

    def _targets(self) -> list[Target]:
        """Whatever is open. Once nothing is, the same figures are sharpened."""
        measure = self.settings.main_measure
        rules = [
            self._gated_contrast.target(rule.metric.measure or measure, rows)
            for rule, rows, _ in self._open_rules()
        ]
        if not self._has_rivals:
            return rules if rules and self._of_the_best.may_stop else [self.contrast.target(measure), *rules]
        if rules and (self._gated or self._among_rivals().may_stop):
            return rules
        if self.settings.settle == EACH:
            answers, originals = self.against_baseline, self.analysis.evidence.originals
            runs = [run for run in answers if originals[run] == run]
            return [
                self.ranking.against_the_baseline([run for run in runs if not answers[run].may_stop] or runs)
            ]
        if self.ranking.lead.winner is not None and not self._among_rivals().may_stop:
            return [self.contrast.target(measure)]
        return [self.ranking.for_the_lead()]


def _most_needed(rules: Iterable[OpenRule]) -> int:
    return max((one.labels_needed for one in rules), default=0)
