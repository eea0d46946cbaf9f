"""A gate's rules on votes. As its other rules are, they are about these very questions."""

from dataclasses import replace

from judging.answers.tally import Tally, newly_unsupported, preferred, votes_to_show
from judging.evaluation.analysis import Forecast
from judging.evaluation.rules.metrics import PREFERENCE
from judging.evaluation.rules.observations import Observation
from judging.evaluation.rules.rule import Rule
from judging.evaluation.rules.verdicts import Basis, Verdict
from judging.state.comparison import State

# A delta that equals the threshold meets the rule.
_EQUAL = 1e-6


def verdict_on(state: State, rule: Rule, confidence: float) -> Verdict:
    """A model's votes, where they count, decide only as long as people's alone do not."""
    verdict = _verdict(Tally(state.by_people), rule, confidence)
    if verdict.holds is not None or state.by_people is state:
        return verdict
    with_model = _verdict(Tally(state), rule, confidence)
    if with_model.holds is None:
        return verdict
    return replace(with_model, basis=Basis.MODEL, model_grades=len(state.models.unchecked))


def _verdict(tally: Tally, rule: Rule, confidence: float) -> Verdict:
    stratum, by_preference = rule.metric.stratum, rule.metric.name == PREFERENCE
    votes, before, after = (
        tally.of_stratum(tally.votes(value, these_only=True), stratum)
        for value in (
            (preferred, lambda vote: vote.value < 0, lambda vote: vote.value > 0)
            if by_preference
            else (newly_unsupported, lambda vote: vote.unsupported[0], lambda vote: vote.unsupported[1])
        )
    )
    wanted, threshold = (votes, rule.threshold) if rule.at_least else (votes.opposite, -rule.threshold)
    # No risk is small enough to win a bet with, so a confidence of 1 leaves it to the bounds.
    risk = max(1 - confidence, 1e-300)
    (low, high), threshold = wanted.bounds, threshold - _EQUAL
    holds, basis = None, None
    if low > threshold or high < threshold:
        holds, basis = low > threshold, Basis.BOUNDS
    elif (met := wanted.exceed(threshold, risk)) != wanted.opposite.exceed(-threshold, risk):
        holds, basis = met, Basis.FORECAST
    return Verdict(
        rule,
        Observation(before.estimate, after.estimate),
        holds,
        basis,
        bounds=votes.bounds,
        forecast=None if votes.estimate is None else Forecast(votes.estimate, votes.interval()),
        labels_needed=votes_to_show(votes, rule.threshold) if holds is None else 0,
    )


def may_stop(state: State) -> bool:
    """A comparison that serves a gate is done when the gate has its verdict."""
    settings, strata = state.settings, {None, *state.contents.strata}
    if not (rules := [rule for rule in settings.rules if rule.metric.stratum in strata]):
        return Tally(state).answer.may_stop
    found = [verdict_on(state, rule, settings.confidence).holds for rule in rules]
    return False in found or None not in found
