"""The pairs that want a ruling, those that move the verdict most first."""

import statistics
from collections.abc import Collection, Mapping, Sequence

from judging.answers.tally import vote_that_counts
from judging.evaluation.analysis import Analysis
from judging.evaluation.diffset import Pair
from judging.evaluation.grades import Event
from judging.evaluation.pictures import picture_of
from judging.evaluation.priority import stakes
from judging.judgments.review.results import Cases, Opinion, PairToReview
from judging.state.comparison import State


def cases(state: State, limit: int | None) -> tuple[Cases, Cases, Cases]:
    """The disagreements, the skipped pairs, and the adjudicated ones."""
    levels = state.settings.scale.grades
    spreads: dict[Pair, int] = {}
    supposed: dict[Pair, float] = {}
    disagreed, skipped, ruled = [], [], []
    for pair, standing in state.standings.items():
        if not state.contents.in_pool(pair):
            continue
        if standing.adjudication:
            ruled.append(standing.adjudication)
        elif standing.disagreed:
            grades = [vote.grade for vote in standing.answers if vote.grade is not None]
            disagreed.append(pair)
            spreads[pair] = levels.index(max(grades)) - levels.index(min(grades))
            # Weighed at the middle grade under any rule, since a held pair has none.
            supposed[pair] = statistics.median_low(grades)
        elif standing.skipped:
            skipped.append(pair)
            spreads[pair] = len(levels) - 1
    at_stake = {pair: step * spreads[pair] for pair, step in _steps(state, spreads, supposed).items()}
    for pairs in (disagreed, skipped):
        pairs.sort(key=lambda pair: (-at_stake[pair], -spreads[pair], pair))
    latest = [ruling.pair for ruling in sorted(ruled, key=lambda ruling: ruling.order, reverse=True)]
    return (
        _listed(state, disagreed, at_stake, limit),
        _listed(state, skipped, at_stake, limit),
        _listed(state, latest, at_stake, limit),
    )


def _steps(state: State, pairs: Collection[Pair], supposed: Mapping[Pair, float]) -> dict[Pair, float]:
    """What one level is worth for each pair, together with the chunks that share its grade."""
    if not pairs:
        return {}
    if state.record.of_answers:
        weights = state.weights or dict.fromkeys(state.contents.queries, 1.0)
        return {pair: weights[pair[0]] / total for total in [sum(weights.values())] for pair in pairs}
    twins = {twin: first for twin, first in state.contents.twins.items() if first in pairs}
    contrast = state.contrast.within(Analysis(state.evidence(graded=state.graded_with(supposed))))
    steps = stakes(contrast, [*pairs, *twins], state.settings.main_measure)
    for twin, first in twins.items():
        steps[first] += steps[twin]
    return {pair: steps[pair] for pair in pairs}


def _listed(state: State, pairs: Sequence[Pair], at_stake: Mapping[Pair, float], limit: int | None) -> Cases:
    shown, listed = pairs[:limit], []
    images = {pair: one.image for pair, one in state.contents.texts(shown).items()}
    for pair, row in zip(shown, state.contents.rows(shown), strict=True):
        standing = state.standings[pair]
        listed.append(
            PairToReview(
                *pair,
                query=row.query_text or row.query_id,
                description=row.description,
                title=row.title,
                text=row.text,
                text_hash=row.text_hash,
                opinions=tuple(map(_opinion, standing.answers)),
                ruling=_opinion(standing.adjudication) if standing.adjudication else None,
                grade=vote_that_counts(standing, state.settings)
                if state.record.of_answers
                else standing.grade,
                stake=at_stake.get(pair, 0.0),
                fields=row.fields,
                picture=picture_of(images.get(pair, ""), state.settings.image_hosts),
            )
        )
    return Cases(len(pairs), tuple(listed))


def _opinion(event: Event) -> Opinion:
    return Opinion(event.labeller, event.grade, event.note)
