"""Why a comparison's pairs were passed over."""

from judging.core.advice import PassedOver
from judging.state.comparison import State


def passed_over_in(state: State) -> PassedOver:
    pairs = state.evidence().passed_over
    skipped = sum(state.standing(pair).skipped for pair in pairs)
    return PassedOver(len(pairs) - skipped, skipped)
