"""A comparison's votes, question by question, and the answer that they give."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from judging.answers.preference import Votes
from judging.evaluation.answer import BETTER, NO_WORSE, NOT_KNOWN, ON_MODEL, SAME, TOO_CLOSE, WORSE, Answer
from judging.evaluation.diffset import Pair
from judging.evaluation.grades import LEFT, RIGHT, UNTOUCHED, Event, Standing
from judging.evaluation.settings import KNOWN, THESE_QUERIES, Settings
from judging.state.comparison import State
from storage import fingerprints

# With fewer votes than this, their mean says little about how many more it will take.
_FEWEST_TO_FORECAST, _USUAL_VOTES = 10, 30


class Vote(NamedTuple):
    # 1 if the candidate's answer is the better one, -1 if the baseline's is, and 0 for a tie.
    value: int
    # Whether the baseline's answer is unsupported, and whether the candidate's is.
    unsupported: tuple[bool, bool]
    events: Sequence[Event]


class AskedQuestion(NamedTuple):
    query_id: str
    # None where the two answers are the same.
    pair: Pair | None
    candidate_on_left: bool
    standing: Standing

    def vote(self, grade: float, events: Sequence[Event]) -> Vote:
        """An answer is unsupported if at least half of those who voted say so."""
        left, right = (
            bool(events) and 2 * sum(side in one.marks.split() for one in events) >= len(events)
            for side in (LEFT, RIGHT)
        )
        for_right = int(grade) - 1
        if self.candidate_on_left:
            return Vote(-for_right, (right, left), events)
        return Vote(for_right, (left, right), events)


@dataclass(frozen=True, eq=False)
class Tally:
    state: State
    # The model whose votes to take, in place of those that count.
    model: str | None = None

    @cached_property
    def questions(self) -> list[AskedQuestion]:
        """In the order of the draw, in which they are also handed out.

        A question's place depends only on its own id and answers. So the votes that another comparison has on
        unchanged answers are the first ones here too.
        """
        contents, weights = self.state.contents, self.state.weights or {}
        pairs, on_left = {pair[0]: pair for pair in contents.text_hashes}, contents.top_lists[1]

        def place(query_id: str) -> tuple[float, str]:
            draw = fingerprints.of_value([query_id, pairs.get(query_id)])
            return -weights[query_id] if query_id in self._certain else 1, draw

        return [
            AskedQuestion(key, pair, bool(on_left[key]), self.state.standing(pair) if pair else UNTOUCHED)
            for key in sorted(contents.queries, key=place)
            for pair in [pairs.get(key)]
        ]

    @cached_property
    def _certain(self) -> set[str]:
        """A sample that took every question is no more than those questions."""
        queries = self.state.contents.queries
        certain = {key for key, query in queries.items() if query.chance == 1}
        return certain if self.state.weights and len(certain) < len(queries) else set()

    @cached_property
    def given(self) -> dict[str, Vote]:
        """By question."""
        return {one.query_id: vote for one in self.questions if (vote := self._vote_on(one))}

    def _vote_on(self, question: AskedQuestion) -> Vote | None:
        standing = question.standing
        if self.model is not None:
            own = next((one for one in standing.model_answers if one.labeller == self.model), None)
            return None if own is None or own.grade is None else question.vote(own.grade, [own])
        grade = vote_that_counts(standing, self.state.settings)
        return None if grade is None else question.vote(grade, standing.votes or standing.deciders)

    def votes(self, value: Callable[[Vote], float], these_only: bool | None = None) -> Votes:
        """Of anything that a vote says, from -1 to 1. `these_only` defaults to what the comparison asks about."""
        state, given, questions = self.state, self.given, self.questions
        if these_only is None:
            whole = bool(state.weights) and all(one.chance == 1 for one in state.contents.queries.values())
            these_only = whole or state.settings.answer_for == THESE_QUERIES
        values = [
            value(given[one.query_id]) if one.query_id in given else math.nan if one.pair else 0
            for one in questions
        ]
        return Votes(
            np.array(values, float),
            np.array([state.weights[one.query_id] if state.weights else 1 for one in questions], float),
            np.array([one.pair is None for one in questions]),
            np.array([one.query_id in self._certain for one in questions]),
            these_only,
        )

    @cached_property
    def preference(self) -> Votes:
        return self.votes(preferred)

    def of_stratum(self, votes: Votes, stratum: str | None) -> Votes:
        queries = self.state.contents.queries
        if stratum is None:
            return votes
        return votes.among(np.array([queries[one.query_id].stratum == stratum for one in self.questions]))

    @cached_property
    def queue(self) -> list[Pair]:
        queued = set(self.state.queued())
        return [one.pair for one in self.questions if one.pair and one.pair in queued]

    @cached_property
    def answer(self) -> Answer:
        """A model's votes, where they count, answer only as long as people's alone do not."""
        answer, people = self._by_all_that_count(), self.state.by_people
        if people is self.state:
            return answer
        by_people = Tally(people).answer
        if by_people.outcome != NOT_KNOWN:
            answer = by_people
        elif answer.outcome != NOT_KNOWN:
            answer = replace(answer, basis=ON_MODEL, final=False)
        return replace(answer, model_grades=len(self.state.models.unchecked), by_people=by_people)

    def _by_all_that_count(self) -> Answer:
        votes, settings, waiting = self.preference, self.state.settings, len(self.queue)
        net, (low, high), margin = votes.estimate, votes.interval(), settings.margin
        if votes.identical.all():
            outcome = SAME
        elif low > 0 or high < 0:
            outcome = BETTER if low > 0 else WORSE
        elif net is None:
            outcome = NOT_KNOWN
        elif -margin <= low and high <= margin:
            outcome = SAME
        elif -margin <= low and not (waiting and settings.grade_until == KNOWN):
            outcome = NO_WORSE
        else:
            outcome = NOT_KNOWN if waiting else TOO_CLOSE
        needed = votes.needed(net or 0)
        too_few = outcome == TOO_CLOSE and not votes.missing.any() and len(votes.values) < needed < math.inf
        held = self._held_up_by() if outcome == NOT_KNOWN else 0
        return Answer(
            outcome,
            basis=None if outcome == NOT_KNOWN else "forecast" if votes.missing.any() else "bounds",
            delta=net,
            interval=None if net is None else (low, high),
            labels_needed=held or (min(waiting, votes_to_show(votes, 0)) if outcome == NOT_KNOWN else 0),
            held_up_by=held,
            queries_needed=math.ceil(needed / 10) * 10 if too_few else None,
            final=not votes.missing.any(),
            answer_for=settings.answer_for,
        )

    def _held_up_by(self) -> int:
        """The number of passed-over questions, if the other votes would call a side without them."""
        erased = self.state.contents.erased
        left = self.preference.passed_over & np.array([one.pair not in erased for one in self.questions])
        rest = self.preference.among(~left)
        return int(left.sum()) if left.any() and (rest.exceed(0) or rest.opposite.exceed(0)) else 0


def vote_that_counts(standing: Standing, settings: Settings) -> float | None:
    """As for a grade, but that the lower of the middle two would be whichever was drawn to stand on the left."""
    if standing.grade is None or settings.disagreements != "median":
        return standing.grade
    middle = statistics.median(one.grade for one in standing.deciders if one.grade is not None)
    return float(1 + np.sign(middle - 1))


def preferred(vote: Vote) -> float:
    return vote.value


def newly_unsupported(vote: Vote) -> float:
    return vote.unsupported[1] - vote.unsupported[0]


def votes_to_show(votes: Votes, threshold: float) -> int:
    """Roughly how many more tell on which side of the threshold the mean lies, or else all that are missing."""
    missing = int(votes.missing.sum())
    given = int((~votes.identical).sum()) - missing
    if given < _FEWEST_TO_FORECAST or votes.estimate is None:
        return min(missing, _USUAL_VOTES - given)
    more = votes.needed(votes.estimate - threshold) * (~votes.identical).mean() - given
    return math.ceil(min(missing, max(more, 5)))
