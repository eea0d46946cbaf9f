"""Each labeller's work, and the grades that agreement is measured on."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from judging.evaluation.grades import ADJUDICATE, GRADE, MODEL, PERSON, SCORE, SKIP, UNDO, Event
from judging.judgments.review.agreement import Opinions, agreement, leanings
from judging.judgments.review.results import Work
from judging.state.comparison import State


def opinions_of(state: State) -> list[Opinions]:
    """For each pair that several people graded."""
    return [
        {vote.labeller: vote.grade for vote in standing.answers if vote.grade is not None}
        for standing in state.standings.values()
        if len(standing.answers) > 1
    ]


def people(state: State, opinions: Sequence[Opinions]) -> tuple[Work, ...]:
    leans = leanings(opinions)
    return tuple(
        replace(_work(state, who, answers), lean=leans.get(who))
        for who, answers in answers_by(state, PERSON).items()
    )


def models(state: State) -> tuple[Work, ...]:
    found = []
    for who, answers in answers_by(state, MODEL).items():
        opinions = []
        for answer in answers:
            standing = state.standings[answer.pair]
            by_people = standing.grade if standing.votes or standing.adjudication else None
            if answer.grade is not None and by_people is not None:
                opinions.append({MODEL: answer.grade, PERSON: by_people})
        with_people = agreement(opinions, state.settings.scale.grades)
        lean = leanings(opinions).get(MODEL)
        found.append(replace(_work(state, who, answers), agreement=with_people, lean=lean))
    return tuple(found)


def answers_by(state: State, source: str) -> dict[str, list[Event]]:
    """Each labeller's current answers and rulings, withdrawn or not, in the order of their names."""
    found: defaultdict[str, list[Event]] = defaultdict(list)
    for standing in state.standings.values():
        for answer in (*standing.answers, *standing.model_answers, *standing.withdrawn_answers):
            if answer.source == source:
                found[answer.labeller].append(answer)
    if source == PERSON:
        for ruling in {(one.labeller, one.pair): one for one in rulings(state.events)}.values():
            found[ruling.labeller].append(ruling)
    return dict(sorted(found.items()))


def rulings(events: Sequence[Event]) -> list[Event]:
    """The adjudications that were not taken back."""
    undone = {event.target for event in events if event.kind == UNDO}
    return [event for event in events if event.kind == ADJUDICATE and event.request_id not in undone]


def _work(state: State, who: str, answers: Sequence[Event]) -> Work:
    kinds = Counter(answer.kind for answer in answers)
    grades = Counter(answer.grade for answer in answers if answer.kind == GRADE)
    timed = [answer.seconds for answer in answers if answer.seconds]
    return Work(
        labeller=who,
        graded=kinds[GRADE] + kinds[SCORE],
        skipped=kinds[SKIP],
        adjudicated=kinds[ADJUDICATE],
        seconds_per_pair=statistics.median(timed) if timed else None,
        distribution={grade: grades[grade] for grade in state.settings.scale.grades},
        lean=None,
        withdrawn=who in state.withdrawn,
    )
