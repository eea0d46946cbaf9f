"""Which grades are a fair sample, because the queue chose their pairs, and which pairs were passed over.

Why a pair has no grade is evidence: a labeller who leaves the irrelevant rows blank makes the rest look too good.
So a file of grades is matched to the listing that it answers when it is recorded, and its gaps are kept with it.
"""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise, takewhile

from judging.evaluation.analysis import Analysis
from judging.evaluation.diffset import Pair
from judging.evaluation.evidence import Evidence
from judging.evaluation.grades import GRADE, PERSON, SKIP, Event, Standing
from judging.evaluation.measures import Measure
from judging.evaluation.priority import ROUND, in_turn

# An event's batch, where it is not a file's own: the queue asked for the pair, or someone chose it.
QUEUE, PICKED = "queue", "picked"

# A batch with more gaps than this, plus this share of its grades, is no sample worth having.
_FEW_GAPS, _GAP_SHARE = 20, 0.1
# So many rows without a gap are one labeller's part of a longer listing.
_PART = 20
_FEW_GRADES = 10
# For grades with no record: the most of the queue to play again, and a share of irrelevant grades that is too low.
_REPLAYED, _SCARCE = 100, 0.1


@dataclass(frozen=True)
class Batch:
    """How a file of grades answers a listing of the queue."""

    # Its pairs that the listing asked for. Someone picked the others.
    served: Set[Pair] = frozenset()
    blanks: Sequence[Pair] = ()
    # How many of the blanks lie before its last grade.
    gaps: int = 0


@dataclass(frozen=True)
class Selection:
    # Pairs with no grade: left blank in a file, or answered "can't judge" or held in dispute.
    blanks: Set[Pair] = frozenset()
    unresolved: Set[Pair] = frozenset()
    # As in Evidence.
    requeued: Set[Pair] = frozenset()
    picked: Mapping[Pair, int] = field(default_factory=dict)
    # Graded from a file by the first release, which kept no record of what was asked for.
    unrecorded: Set[Pair] = frozenset()

    @property
    def passed_over(self) -> Set[Pair]:
        return self.blanks | self.unresolved

    def shared_with(self, twins: Mapping[Pair, Pair]) -> "Selection":
        """`twins` holds each pair that has the grade of another, and that other."""

        def both(pairs: Set[Pair]) -> Set[Pair]:
            return pairs | {twin for twin, first in twins.items() if first in pairs}

        picked = {twin: self.picked[first] for twin, first in twins.items() if first in self.picked}
        blanks, unresolved, requeued = map(both, (self.blanks, self.unresolved, self.requeued))
        return Selection(blanks, unresolved, requeued, {**self.picked, **picked}, both(self.unrecorded))


def match(
    grades: Mapping[Pair, float],
    lowest: float,
    listings: Iterable[Sequence[Pair]],
    waiting: Set[Pair],
    query_ids: Sequence[str],
) -> Batch:
    """`waiting` holds the queued pairs that nobody has passed over. `listings` is read only as far as need be."""
    asked = grades.keys() & waiting
    if len(asked) == len(waiting) or not asked:
        return Batch(asked)
    best, least = Batch(), len(waiting) + len(grades)
    for listing in listings:
        rows = [pair for pair in listing if pair in waiting or pair in grades]
        orders = (dict.fromkeys(query_id for query_id, _ in rows), query_ids, sorted(query_ids))
        for batch in (_along(rows, grades), *(_whole_queries(order, asked, waiting) for order in orders)):
            unexplained = len(asked - batch.served)
            if 2 * unexplained <= len(asked) and unexplained + batch.gaps < least:
                best, least = batch, unexplained + batch.gaps
        if not least:
            break
    given = [grades[pair] for pair in best.served]
    scattered = len(best.blanks) > max(_FEW_GAPS, 3 * len(given))
    # Gaps among grades that are nearly all relevant are the irrelevant pairs, however many there are.
    return (
        Batch() if scattered and (len(given) < _FEW_GRADES or 4 * given.count(lowest) > len(given)) else best
    )


def _along(rows: Sequence[Pair], graded: Container[Pair]) -> Batch:
    places = [place for place, pair in enumerate(rows) if pair in graded]
    served = {rows[place] for place in places}
    if not places or _PART <= len(places) == places[-1] + 1 - places[0]:
        return Batch(served)
    # The last rows were left blank too if there are about as few as in the gaps, and otherwise never reached.
    longest = max(after - before - 1 for before, after in pairwise([-1, *places]))
    end = len(rows) if len(rows) - 1 - places[-1] <= 2 * longest else places[-1]
    return Batch(served, [pair for pair in rows[:end] if pair not in served], places[-1] + 1 - len(places))


def _whole_queries(order: Iterable[str], graded: Set[Pair], waiting: Set[Pair]) -> Batch:
    """Queries taken one after another. Any other choice of them may have followed their results."""
    unfinished = {query_id for query_id, _ in waiting - graded}
    finished = set(takewhile(lambda query_id: query_id not in unfinished, order))
    return Batch({pair for pair in graded if pair[0] in finished})


def marked(events: Sequence[Event], batch: Batch, name: str) -> list[Event]:
    """A file's events, with its gaps kept on the first."""
    served = [event._replace(batch=name) for event in events if event.pair in batch.served]
    if served and batch.blanks:
        served[0] = served[0]._replace(blanks=json.dumps(batch.blanks, ensure_ascii=False))
    return served + [event._replace(batch=PICKED) for event in events if event.pair not in batch.served]


def blanks_of(event: Event) -> list[Pair]:
    return [(query_id, doc_id) for query_id, doc_id in json.loads(event.blanks or "[]")]


def selection_of(
    events: Iterable[Event],
    standings: Mapping[Pair, Standing],
    withdrawn: Container[str] = (),
    *,
    is_open: Callable[[Pair], bool] = lambda pair: True,
    blanks_count: bool = False,
    models_count: bool = False,
    complete: Iterable[Pair] = (),
) -> Selection:
    """`is_open` tells the pairs that still want a grade, and `complete` holds any scope that is answered in full."""
    graded = {pair: one for pair, one in standings.items() if one.grade is not None}
    batches: defaultdict[str, set[Pair]] = defaultdict(set)
    gaps: defaultdict[str, set[Pair]] = defaultdict(set)
    for event in events:
        # Another comparison's queue chose what the pool holds.
        counts = not event.origin and event.labeller not in withdrawn
        if counts and event.kind in (GRADE, SKIP) and (models_count or event.source == PERSON):
            # The first release's grading page timed its grades, and its files did not.
            batches[event.batch or (QUEUE if event.seconds is not None else "")].add(event.pair)
            if event.blanks:
                gaps[event.batch].update(filter(is_open, blanks_of(event)))
    unresolved = {
        pair for pair, one in standings.items() if one.answers and pair not in graded and is_open(pair)
    }
    blanks = set[Pair]().union(*gaps.values()).difference(graded, unresolved)
    fair, unrecorded = set(complete), batches.pop("", set())
    batches.pop(PICKED, None)
    for name, pairs in batches.items():
        left = 0 if blanks_count else len(gaps[name] & blanks)
        if left <= _FEW_GAPS + _GAP_SHARE * (len(pairs) + len(gaps[name]) - left):
            fair |= pairs | gaps[name]
    unrecorded = (unrecorded & graded.keys()) - fair
    if graded.keys() <= fair:
        return Selection(blanks, unresolved, blanks - fair, {}, unrecorded)
    times = {pair: min(event.recorded_at for event in one.deciders) for pair, one in graded.items()}
    sample = sorted(time for pair, time in times.items() if pair in fair or pair in unrecorded)
    picked = {
        pair: bisect_left(sample, time)
        for pair, time in times.items()
        if pair not in fair and pair not in unrecorded
    }
    return Selection(blanks, unresolved, blanks - fair, picked, unrecorded)


def with_selection(
    evidence: Evidence, selection: Selection, listed: Sequence[Pair], measure: Measure
) -> Evidence:
    """`listed` holds the pairs of the comparison's scope, and `measure` is the one that its queue served."""
    grades = evidence.grades
    passed_over = {pair for pair in selection.passed_over if pair[1] not in grades.get(pair[0], ())}
    found = replace(
        evidence,
        passed_over=passed_over,
        requeued=passed_over & selection.requeued,
        picked=selection.picked,
        left_to_model={
            pair: pair in selection.requeued for pair in selection.passed_over & evidence.by_model
        },
    )
    if not selection.unrecorded or _follows_the_queue(found.by_people, listed, measure):
        return found
    return replace(found, picked={**selection.picked, **dict.fromkeys(selection.unrecorded, 0)})


def _follows_the_queue(evidence: Evidence, listed: Sequence[Pair], measure: Measure) -> bool:
    """A guess for want of a record: plays the queue again, and counts the gaps at its head.

    Some come of the queue having been planned at other moments. More of them, beside few irrelevant grades,
    mean that irrelevant pairs were left out.
    """
    given = {
        (query_id, doc_id): grade
        for query_id, row in evidence.graded.items()
        for doc_id, grade in row.items()
        if (query_id, doc_id) not in evidence.picked
    }
    waiting = set(listed).difference(evidence.passed_over, evidence.picked)
    replayed: dict[str, dict[str, float]] = {}
    asked, gaps, enough = 0, 0, min(len(given) // 2, _REPLAYED, len(waiting))
    while asked < enough:
        then = replace(evidence, graded=replayed, picked={}, passed_over=frozenset(), guide={})
        count = min(max(ROUND, asked // 2), enough - asked)
        contrast = Analysis(then).contrast()
        for pair in list(
            islice(in_turn(contrast.analysis, waiting, [contrast.target(measure)], seed=""), count)
        ):
            waiting.remove(pair)
            gaps += pair not in given
            if pair in given:
                replayed.setdefault(pair[0], {})[pair[1]] = given[pair]
        asked += count
    irrelevant = sum(grade == evidence.scale[0] for grade in given.values()) / max(len(given), 1)
    return asked > 0 and gaps <= asked * (min(2 * irrelevant, 1 / 3) if irrelevant >= _SCARCE else 0)
