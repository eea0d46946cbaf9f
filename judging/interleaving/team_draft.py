"""Team-draft interleaving (Radlinski, Kurup and Joachims, 2008), and the credit for its clicks."""

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

BASELINE, CANDIDATE = TEAMS = ("baseline", "candidate")
CONFIDENCE = 0.95

_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


@dataclass(frozen=True)
class Interleaved:
    doc_ids: tuple[str, ...]
    # Who picked each result. None where a click would say nothing about either ranking.
    teams: tuple[str | None, ...]

    def lead(self, clicked: Iterable[str]) -> int:
        """The candidate's clicks less the baseline's."""
        chosen = set(clicked)
        teams = [team for doc_id, team in zip(self.doc_ids, self.teams, strict=True) if doc_id in chosen]
        return teams.count(CANDIDATE) - teams.count(BASELINE)


def team_draft(baseline: Sequence[str], candidate: Sequence[str], seed: int | str, k: int) -> Interleaved:
    """In each round both rankings pick their best result not yet shown, and a coin says who goes first.

    A result that both would pick, or that faces no rival, belongs to no team. So a coin only ever swaps two
    neighbours, and clicks that ignore the results favour neither team.
    """
    coin = random.Random(str(seed))
    shown: dict[str, str | None] = {}
    remaining = [(doc_id for doc_id in ranking if doc_id not in shown) for ranking in (baseline, candidate)]
    while len(shown) < k:
        offers = {team: next(rest, None) for team, rest in zip(TEAMS, remaining, strict=True)}
        picks = {doc_id: team for team, doc_id in offers.items() if doc_id is not None}
        if not picks:
            break
        if len(picks) == 1:
            shown.update(dict.fromkeys(picks))
        else:
            shown.update(picks.items() if coin.random() < 0.5 else reversed(picks.items()))
    return Interleaved(tuple(shown)[:k], tuple(shown.values())[:k])


@dataclass(frozen=True)
class Preference:
    """One vote for each impression or user: a win, a loss or a tie for the candidate."""

    wins: int
    losses: int
    ties: int

    @classmethod
    def of(cls, leads: Iterable[float]) -> "Preference":
        signs = [(lead > 0) - (lead < 0) for lead in leads]
        return cls(signs.count(1), signs.count(-1), signs.count(0))

    @property
    def decided(self) -> int:
        return self.wins + self.losses

    @property
    def share(self) -> float | None:
        """The candidate's share of the decided votes. A half is no preference."""
        return self.wins / self.decided if self.decided else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, with the continuity correction that keeps small logs from showing false preferences."""
        return _lower_end(self.wins, self.decided), 1 - _lower_end(self.losses, self.decided)

    @property
    def p_value(self) -> float:
        """Of the two-sided sign test, by the approximation that the interval inverts."""
        excess = max(abs(self.wins - self.losses) - 1, 0)
        return max(math.erfc(excess / math.sqrt(2 * max(self.decided, 1))), math.ulp(0))

    @property
    def preferred(self) -> str | None:
        low, high = self.interval
        return CANDIDATE if low > 0.5 else BASELINE if high < 0.5 else None


def _lower_end(count: int, total: int) -> float:
    if not count:
        return 0.0
    eased = count - 0.5
    spread = _Z * math.sqrt(eased * (1 - eased / total) + _Z**2 / 4)
    return (eased + _Z**2 / 2 - spread) / (total + _Z**2)
