"""How good each model is, measured on the pairs that people graded too."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from judging.evaluation.diffset import Pair
from judging.evaluation.forecast.guide_worth import grades_saved
from judging.evaluation.grades import MODEL, PERSON
from judging.evaluation.guides import Guide, by_people, concordance, shared_pairs
from judging.evaluation.pictures import Picture, picture_of
from judging.judgments.review.agreement import Agreement, agreement
from judging.judgments.review.judge_bias import lean_towards
from judging.state.comparison import State


@dataclass(frozen=True)
class RunLean:
    candidate: str
    baseline: str
    # Above 0, it overrates the candidate's documents. In grades, or for raw scores in their own units.
    size: float
    interval: tuple[float, float]
    pairs: int

    @property
    def favours(self) -> str | None:
        low, high = self.interval
        return self.candidate if low > 0 else self.baseline if high < 0 else None


@dataclass(frozen=True)
class Miss:
    """A pair on which the model and people differ."""

    query_id: str
    doc_id: str
    query: str
    description: str
    title: str
    text: str
    text_hash: str
    people: float
    # For raw scores: the grade that people gave to pairs with such a score.
    model: float
    score: float | None
    reason: str
    fields: tuple[tuple[str, str], ...]
    picture: Picture | None


@dataclass(frozen=True)
class Quality:
    labeller: str
    guides: bool
    # It gave scores alone. They are cut into grades in the shares in which people gave each.
    is_raw: bool
    read: int
    # The pairs that people graded too.
    checked: int
    # A row for each of people's grades, and a column for each of the model's.
    confusion: tuple[tuple[int, ...], ...]
    leans: tuple[RunLean, ...]
    # An estimate, for the model that guides. None where it cannot be told yet.
    grades_saved: int | None
    disagreed: int
    # The widest gaps first, up to the limit.
    disagreements: tuple[Miss, ...]


@dataclass(frozen=True)
class Rival:
    """One model, on the pairs that people and every model graded."""

    labeller: str
    pairs: int
    # Of two pairs that people graded differently, how often it prefers the same one.
    same_order: float | None
    agreement: Agreement | None


def qualities(state: State, limit: int | None) -> tuple[Quality, ...]:
    """The model that guides comes first."""
    people = by_people(state.standings)
    guides = sorted(state.models.guides.values(), key=lambda guide: guide is not state.models.guide)
    return tuple(_quality(state, guide, people, limit) for guide in guides)


def side_by_side(state: State) -> tuple[Rival, ...]:
    """The closest to people first. Empty with one model."""
    people, scale = by_people(state.standings), state.settings.scale.grades
    # One that people have not checked at all would leave the others nothing in common.
    guides = [guide for guide in state.models.guides.values() if shared_pairs([guide], people)]
    pairs = shared_pairs(guides, people)
    if len(guides) < 2 or not pairs:
        return ()
    rivals = [
        Rival(
            guide.labeller,
            len(pairs),
            concordance(guide, people, pairs),
            agreement(
                ({MODEL: guide.grades[pair], PERSON: people[pair]} for pair in pairs if pair in guide.grades),
                scale,
            ),
        )
        for guide in guides
    ]
    return tuple(sorted(rivals, key=lambda rival: -(rival.same_order or 0)))


def _quality(state: State, guide: Guide, people: Mapping[Pair, float], limit: int | None) -> Quality:
    scale = state.settings.scale.grades
    given = _cut_like(guide.values, people) if guide.is_raw else guide.grades
    checked = [pair for pair in people if pair in given]
    cells = Counter((people[pair], given[pair]) for pair in checked)
    missed = [pair for pair in checked if people[pair] != given[pair]]
    missed.sort(key=lambda pair: (-abs(people[pair] - given[pair]), pair))
    return Quality(
        labeller=guide.labeller,
        guides=guide is state.models.guide and not state.record.of_answers,
        is_raw=guide.is_raw,
        read=len(guide.answers),
        checked=len(checked),
        confusion=tuple(tuple(cells[row, column] for column in scale) for row in scale),
        leans=() if state.record.of_answers else _leans(state, guide, people),
        grades_saved=grades_saved(
            state.contrast.within(state.analysis.by_people or state.analysis), state.settings.main_measure
        )
        if guide is state.models.guide and not state.record.of_answers
        else None,
        disagreed=len(missed),
        disagreements=_misses(state, guide, missed[:limit], people, given),
    )


def _cut_like(scores: Mapping[Pair, float], people: Mapping[Pair, float]) -> dict[Pair, float]:
    """Equal scores get one grade: the one at their middle place."""
    pairs = [pair for pair in people if pair in scores]
    values = np.array([scores[pair] for pair in pairs])
    ordered, grades = np.sort(values), sorted(people[pair] for pair in pairs)
    places = (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right") - 1) // 2
    return {pair: grades[place] for pair, place in zip(pairs, places.tolist(), strict=True)}


def _leans(state: State, guide: Guide, people: Mapping[Pair, float]) -> tuple[RunLean, ...]:
    contents = state.contents
    (baseline, *others), names = contents.every_list(contents.depth), contents.run_names
    values, grades = state.models.with_twins(guide.values), state.models.with_twins(people)
    return tuple(
        RunLean(name, names[0], *lean)
        for name, run in zip(names[1:], others, strict=True)
        if (lean := lean_towards(run, baseline, values, grades))
    )


def _misses(
    state: State,
    guide: Guide,
    pairs: Sequence[Pair],
    people: Mapping[Pair, float],
    given: Mapping[Pair, float],
) -> tuple[Miss, ...]:
    images = {pair: one.image for pair, one in state.contents.texts(pairs).items()}
    return tuple(
        Miss(
            *pair,
            query=row.query_text or row.query_id,
            description=row.description,
            title=row.title,
            text=row.text,
            text_hash=row.text_hash,
            people=people[pair],
            model=given[pair],
            score=guide.answers[pair].score,
            reason=guide.answers[pair].note,
            fields=row.fields,
            picture=picture_of(images.get(pair, ""), state.settings.image_hosts),
        )
        for pair, row in zip(pairs, state.contents.rows(pairs), strict=True)
    )
