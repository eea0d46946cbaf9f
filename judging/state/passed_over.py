"""Why a comparison's pairs were passed over."""

from judging.evaluation.obstacles import PassedOver
from judging.state.comparison import State


def passed_over_in(state: State) -> PassedOver:
    pairs = state.evidence().passed_over
    skipped = sum(state.standing(pair).skipped for pair in pairs)
    disputed = sum(state.standing(pair).disputed for pair in pairs)
    blank = len(state.selection.shared_with(state.contents.twins).blanks & pairs)
    return PassedOver(blank, skipped, len(pairs) - blank - skipped - disputed, disputed)
