"""What each model thinks of the pairs, and which one guides the forecast and the queue."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from judging.evaluation.diffset import Pair
from judging.evaluation.grades import Event, Standing

CLOSEST, NO_GUIDE = "auto", "none"
# People's grades say little about which model is better before there are this many.
FEWEST_TO_CHOOSE = 20
# A model that was only tried on some pairs does not take over from one that read them all.
_LEAST_COVERAGE = 0.9


@dataclass(frozen=True, eq=False)
class Guide:
    labeller: str
    answers: Mapping[Pair, Event]

    @cached_property
    def is_raw(self) -> bool:
        """It gave scores alone, and so has no view of its own on the scale."""
        return all(answer.grade is None for answer in self.answers.values())

    @cached_property
    def grades(self) -> Mapping[Pair, float]:
        return {pair: one.grade for pair, one in self.answers.items() if one.grade is not None}

    @cached_property
    def values(self) -> Mapping[Pair, float]:
        """Its finest opinion of each pair, on one scale."""
        scores = {pair: one.score for pair, one in self.answers.items() if one.score is not None}
        if len(scores) == len(self.answers) or len(scores) > len(self.grades):
            return scores
        # An expected grade can stand beside plain grades, and a raw score cannot.
        expected = all(abs(score - self.grades.get(pair, np.inf)) < 2 for pair, score in scores.items())
        return {**self.grades, **scores} if expected else self.grades

    @cached_property
    def latest(self) -> tuple[float, str]:
        return max(answer.order for answer in self.answers.values())


def guides_in(standings: Mapping[Pair, Standing]) -> dict[str, Guide]:
    """Every model that is not withdrawn, in the order of their names."""
    found: dict[str, dict[Pair, Event]] = {}
    for pair, standing in standings.items():
        for answer in standing.model_answers:
            if answer.grade is not None or answer.score is not None:
                found.setdefault(answer.labeller, {})[pair] = answer
    return {labeller: Guide(labeller, found[labeller]) for labeller in sorted(found)}


def by_people(standings: Mapping[Pair, Standing]) -> dict[Pair, float]:
    return {
        pair: standing.grade
        for pair, standing in standings.items()
        if standing.grade is not None and not standing.rests_on_model
    }


def shared_pairs(guides: Collection[Guide], people: Mapping[Pair, float]) -> list[Pair]:
    """Those on which the models can be set side by side."""
    return [pair for pair in people if all(pair in guide.values for guide in guides)]


def concordance(guide: Guide, people: Mapping[Pair, float], pairs: Sequence[Pair]) -> float | None:
    """Of two pairs that people graded differently, how often it prefers the same one. Chance is a half."""
    values = np.array([guide.values[pair] for pair in pairs])
    grades = np.array([people[pair] for pair in pairs])
    agreeing = compared = 0.0
    for grade in np.unique(grades)[1:]:
        lower, here = np.sort(values[grades < grade]), values[grades == grade]
        agreeing += (np.searchsorted(lower, here, "left") + np.searchsorted(lower, here, "right")).sum() / 2
        compared += len(lower) * len(here)
    return float(agreeing / compared) if compared else None


def choose(guides: Mapping[str, Guide], standings: Mapping[Pair, Standing], wanted: str) -> Guide | None:
    """The one that is named. Otherwise the closest to people or, until they have graded enough, the latest."""
    if wanted in guides or wanted == NO_GUIDE or not guides:
        return guides.get(wanted)
    most = max(len(guide.values) for guide in guides.values())
    rivals = [guide for guide in guides.values() if len(guide.values) >= _LEAST_COVERAGE * most]
    if len(rivals) == 1:
        return rivals[0]
    people = by_people(standings)
    pairs = shared_pairs(rivals, people)
    if len(pairs) < FEWEST_TO_CHOOSE:
        pairs = []
    return max(rivals, key=lambda guide: (concordance(guide, people, pairs) or 0, guide.latest))
