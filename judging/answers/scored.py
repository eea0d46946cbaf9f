"""The figures of a comparison of answers."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from judging.answers.findings import Lengths, ModelLook, Retrieval
from judging.answers.preference import Votes
from judging.answers.tally import Tally, newly_unsupported
from judging.evaluation.answer import Answer
from judging.evaluation.settings import Settings
from judging.state.workload import Workload

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Preference:
    """The candidate's. A question with identical answers is a tie."""

    wins: int
    ties: int
    losses: int
    identical: int
    # Questions that have no vote yet.
    open: int
    # The share of wins less that of losses, over all the questions. None before the first vote.
    net: float | None
    interval: tuple[float, float] | None

    @classmethod
    def of(cls, votes: Votes) -> "Preference":
        wins, ties, losses = (int((votes.values == value).sum()) for value in (1, 0, -1))
        net, identical, missing = votes.estimate, int(votes.identical.sum()), int(votes.missing.sum())
        return cls(wins, ties, losses, identical, missing, net, None if net is None else votes.interval())


@dataclass(frozen=True)
class Unsupported:
    """The share of each system's answers that were marked, among the questions that have a vote."""

    baseline: float | None
    candidate: float | None
    # The change over all the questions, of which those with identical answers change nothing.
    delta: float | None
    interval: tuple[float, float] | None

    @classmethod
    def of(cls, tally: Tally, stratum: str | None = None, these_only: bool | None = None) -> "Unsupported":
        change = tally.of_stratum(tally.votes(newly_unsupported, these_only), stratum)
        voted = ~change.missing & ~change.identical
        if not change.weights[voted].any():
            return cls(None, None, change.estimate, None)
        baseline, candidate = (
            float(np.average(marked.values[voted], weights=change.weights[voted]))
            for marked in (
                tally.of_stratum(tally.votes(lambda vote: vote.unsupported[0]), stratum),
                tally.of_stratum(tally.votes(lambda vote: vote.unsupported[1]), stratum),
            )
        )
        return cls(baseline, candidate, change.estimate, change.interval())


@dataclass(frozen=True)
class LostQuestion:
    """A question whose candidate's answer lost, or was marked as unsupported."""

    query_id: str
    question: str
    baseline: str
    candidate: str
    lost: bool
    unsupported: bool
    # Each with its labeller.
    notes: tuple[tuple[str, str], ...]
    # Where retrieval was graded: whether the candidate's passages were worse, as good or better.
    passages: str | None


@dataclass(frozen=True)
class Scored:
    name: str
    workload: Workload
    settings: Settings
    answer: Answer
    preference: Preference
    unsupported_share: Unsupported
    strata: Mapping[str, Preference]
    # Where the questions count by their weights: the net preference without them, and how many they amount to.
    unweighted: float | None
    effective_questions: float | None
    # Questions without a vote that stand before the last one with a vote.
    passed_over: int
    # Questions that can get no vote any more.
    erased_unvoted: int
    lengths: Lengths
    retrieval: Retrieval | None
    # The candidate's passages, counted for the questions that it lost and for those that it won.
    passages: Mapping[str, Mapping[str, int]]
    cases: Sequence[LostQuestion]
    models: Sequence[ModelLook]
    warnings: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        workload, answer = self.workload, self.answer
        told = (
            "outcome",
            "delta",
            "interval",
            "queries_needed",
            "final",
            "basis",
            "labels_needed",
            "may_stop",
        )
        retrieval = self.retrieval and {"comparison": self.retrieval.comparison, **self.passages}
        return {
            **{
                name: getattr(workload, name)
                for name in ("name", "baseline", "candidate", "queries", "queued")
            },
            "identical": workload.identical,
            "verdict": answer.verdict,
            "answer": {name: getattr(answer, name) for name in told},
            "preference": asdict(self.preference),
            "unsupported_share": asdict(self.unsupported_share),
            "strata": {name: asdict(one) for name, one in self.strata.items()},
            "weighted": self.settings.weighted,
            "unweighted": self.unweighted,
            "passed_over": self.passed_over,
            "lengths": {**asdict(self.lengths), "nearly_always": self.lengths.nearly_always},
            "retrieval": retrieval,
            "cases": list(map(asdict, self.cases)),
            "models": list(map(asdict, self.models)),
            "warnings": list(self.warnings),
        }

    def summary(self) -> "pd.DataFrame":
        """The preference over all the questions, and then in each stratum."""
        import pandas as pd

        rows = [("all", self.preference), *self.strata.items()]
        return pd.DataFrame([asdict(one) for _, one in rows], index=[name for name, _ in rows])
