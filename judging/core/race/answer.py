"""What a comparison of three runs or more has settled, and whether grading may stop."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from judging.core import priority
from judging.core.answer import NOT_KNOWN, ON_MODEL, Answer, OpenRule, answer_of, open_gate_rules, targets_of
from judging.core.diffset import Pair
from judging.core.evidence import Evidence
from judging.core.forecast.scenarios import between
from judging.core.race import order
from judging.core.race.outlook import RaceOutlook
from judging.core.settings import BEST, Settings
from judging.core.settling import Outlook
from judging.errors import some

SETTLED = "settled"


@dataclass(frozen=True)
class RaceAnswer(Answer):
    """Its verdict is SETTLED or NOT_KNOWN. Its open rules are a gate's alone."""

    # The run that is within the margin of the best, where that was asked and is known.
    winner: str | None = None
    ties: tuple[str, ...] = ()

    @property
    def outcome(self) -> str:
        if self.verdict == NOT_KNOWN:
            return NOT_KNOWN
        if self.ties:
            return f"best: {self.winner}, tied with {some(self.ties)}"
        return "every candidate is settled" if self.winner is None else f"best: {self.winner}"


class Race:
    def __init__(
        self,
        evidence: Evidence,
        settings: Settings,
        names: Sequence[str],
        strata: Mapping[str, Sequence[int]] | None = None,
    ) -> None:
        self.settings, self.names, self._strata = settings, names, strata or {}
        # A tolerance lets the winner fall that much further behind.
        margin = settings.margin + settings.tolerance
        self.outlook = RaceOutlook(evidence, settings.main_measure, margin, settings.confidence)

    @cached_property
    def answer(self) -> RaceAnswer:
        found = self._for_the_best() if self.settings.settle == BEST else self._for_each()
        waiting: tuple[OpenRule, ...] = ()
        if self.settings.rules:
            waiting = tuple(open_gate_rules(Outlook(self.pair(self.gated)), self.settings, self._strata))
        return replace(
            found,
            labels_needed=max([found.labels_needed, *(one.labels_needed for one in waiting)]),
            open_rules=waiting,
            model_grades=len(self.outlook.evidence.by_model),
            by_people=self.by_people.answer if self.by_people else None,
        )

    @cached_property
    def by_people(self) -> "Race | None":
        """Where a model's grades are counted, the race without them."""
        evidence = self.outlook.evidence
        return (
            Race(evidence.by_people, self.settings, self.names, self._strata) if evidence.by_model else None
        )

    @property
    def standing(self) -> "Race":
        """Itself, unless people's grades alone settle a winner that a model's counted grades would deny."""
        people = self.by_people
        return (
            people
            if people and people.outlook.finish.winner not in (None, self.outlook.finish.winner)
            else self
        )

    @cached_property
    def basis(self) -> str | None:
        """What the winner rests on. It is ON_MODEL unless people's grades alone settle the same run."""
        finish = self.outlook.finish
        if finish.winner is None or not self.by_people:
            return finish.basis
        people = self.by_people.outlook.finish
        return people.basis if people.winner == finish.winner else ON_MODEL

    def _for_the_best(self) -> RaceAnswer:
        finish = self.outlook.finish
        if finish.winner is None:
            return RaceAnswer(NOT_KNOWN, None, False, None, finish.labels_needed)
        ties = tuple(self.names[run] for run in self.outlook.ties)
        return RaceAnswer(SETTLED, self.basis, False, None, 0, winner=self.names[finish.winner], ties=ties)

    def _for_each(self) -> RaceAnswer:
        answers = self.against_baseline.values()
        if not all(one.may_stop for one in answers):
            return RaceAnswer(NOT_KNOWN, None, False, None, max(one.labels_needed for one in answers))
        if any(one.basis == ON_MODEL for one in answers):
            return RaceAnswer(SETTLED, ON_MODEL, False, None, 0)
        return RaceAnswer(
            SETTLED, "bounds" if all(one.final for one in answers) else "forecast", False, None, 0
        )

    @cached_property
    def against_baseline(self) -> dict[int, Answer]:
        """For each candidate's place, the answer that a report on it alone gives."""
        settings = replace(self.settings, gate_rules=())
        return {run: answer_of(Outlook(self.pair(run)), settings) for run in range(1, len(self.names))}

    @cached_property
    def best_candidate(self) -> int:
        return next(run for run in self.outlook.order if run)

    @property
    def gated(self) -> int:
        """The candidate that a gate's rules are about. The one that was named may have been dropped since."""
        named = self.settings.gate_run
        return self.names.index(named) if named in self.names[1:] else self.best_candidate

    def pair(self, candidate: int, baseline: int = 0) -> Evidence:
        return between(self.outlook.evidence, baseline, candidate)

    def in_turn(self, open_pairs: Iterable[Pair], *, seed: str) -> Iterator[Pair]:
        """The queue. It serves the race until that is settled, and then a gate's rules."""
        answer = self.answer
        if answer.open_rules and (answer.verdict == SETTLED or self.settings.gate_run):
            targets = targets_of(answer.open_rules, self.settings)
            return priority.in_turn(self.pair(self.gated), open_pairs, targets, seed=seed)
        runs: list[int] = []
        if self.settings.settle != BEST:
            answers = self.against_baseline
            runs = [run for run, one in answers.items() if not one.may_stop] or list(answers)
        return order.in_turn(self.outlook, open_pairs, seed=seed, against_baseline=runs)
