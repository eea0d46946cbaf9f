"""Labellers who grade truthfully, but choose what to grade by what it is. Each ends as the report would advise."""

import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from labels_cases import Case
from labels_play import BETWEEN_LOOKS, MARGIN, Grading, tidy

from judging.evaluation.diffset import Pair

_ZEROS_FILLED_IN = 5


def cant_judge(grading: Grading) -> Iterator[bool]:
    """Marks 70% of the irrelevant pairs "can't judge". Someone else grades those when the report says so."""
    chance = random.Random(grading.seed)
    while listing := grading.head():
        grading.on_page(
            listing, [pair for pair in listing if not grading.case.grade(pair) and chance.random() < 0.7]
        )
        yield False
        if grading.answer().held_up_by:
            grading.on_page(sorted(grading.selection.unresolved))
            yield False
    grading.on_page(sorted(grading.selection.unresolved))
    yield from tidy(grading)


def blanks(grading: Grading) -> Iterator[bool]:
    """Sends a file for every 20 rows, with the irrelevant ones blank after the first five, until told."""
    seen: list[Pair] = []
    while rows := list(islice((pair for pair in grading.queue() if pair not in seen), BETWEEN_LOOKS)):
        left = [pair for pair in seen if pair not in grading.ledger.standings]
        seen += rows
        grading.record([pair for pair in _filled_in(grading.case, seen) if pair in rows], left + rows)
        yield False
        if grading.answer().held_up_by:
            break
    grading.count_blanks()
    yield from tidy(grading)


def workbook(grading: Grading) -> Iterator[bool]:
    """Fills in the whole queue in that way, at one go."""
    listing = list(grading.queue())
    grading.record(_filled_in(grading.case, listing), listing)
    yield False
    grading.count_blanks()
    yield from tidy(grading)


def _filled_in(case: Case, rows: list[Pair]) -> list[Pair]:
    left = set([pair for pair in rows if not case.grade(pair)][_ZEROS_FILLED_IN:])
    return [pair for pair in rows if pair not in left]


def only_relevant(grading: Grading) -> Iterator[bool]:
    """After one round of the queue, sends a file of all the relevant pairs, and then follows the queue again."""
    grading.on_page(grading.head())
    listing = list(grading.queue())
    grading.record([pair for pair in listing if grading.case.grade(pair)], listing)
    yield False
    yield from tidy(grading)


def hand_picked(grading: Grading) -> Iterator[bool]:
    """After none to two rounds, picks up to 80 of the pairs that argue most for the wrong verdict."""
    case, chance = grading.case, random.Random(grading.seed)
    for _ in range(chance.randrange(3)):
        grading.on_page(grading.head())
    wrong_way = 1 if case.final_delta < -MARGIN else -1

    def argues(pair: Pair) -> float:
        before, after = (
            1 / (2 + list(run[pair[0]]).index(pair[1])) if pair[1] in run[pair[0]] else 0
            for run in case.start.runs
        )
        return wrong_way * (after - before) * (case.grade(pair) - case.start.scale[-1] / 2)

    listing = list(grading.queue())
    picks = sorted((pair for pair in listing if argues(pair) > 0), key=argues, reverse=True)
    grading.record(picks[: chance.randrange(10, 81)], listing)
    yield False
    yield from tidy(grading)


def from_pool(grading: Grading) -> Iterator[bool]:
    """Starts with those of 120 grades that apply, from a comparison of the baseline with a third run."""
    case = grading.case
    earlier = Grading(
        replace(case, start=replace(case.start, runs=(case.start.runs[0], case.third or case.start.runs[1])))
    )
    for count in (20, 40, 60):
        earlier.on_page(earlier.head(count))
    queued = set(grading.queued())
    grading.on_page([pair for pair in earlier.own_grades if pair in queued], origin="earlier")
    yield from tidy(grading)


UNTIDY = {
    "cant-judge": cant_judge,
    "blanks": blanks,
    "workbook": workbook,
    "only-relevant": only_relevant,
    "hand-picked": hand_picked,
    "pool": from_pool,
}
