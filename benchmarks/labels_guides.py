"""A model's grades as the guide, and the two usual ways of using them."""

import random
from dataclasses import replace

import numpy as np
from labels_cases import Case
from labels_play import MARGIN
from scipy.stats import t as student

from judging.evaluation.diffset import Pair
from judging.evaluation.measures import Grades

_FEWEST_QUERIES = 5


def guided(case: Case, model: Grades | None, flattering: bool = False) -> Case:
    """With no model, the grades are random. A flattering one adds a grade to half of the candidate's own documents."""
    chance, top, guide = random.Random(case.name), case.start.scale[-1], {}
    for query_id, doc_id in case.pairs("union"):
        grade = chance.randint(0, top) if model is None else model.get(query_id, {}).get(doc_id)
        if grade is not None:
            flattered = flattering and doc_id not in case.start.runs[0][query_id] and chance.random() < 0.5
            guide.setdefault(query_id, {})[doc_id] = min(grade + flattered, top)
    return replace(case, start=replace(case.start, guide=guide))


def prediction_powered(case: Case, tolerance: float) -> tuple[list[Pair], bool]:
    """People grade random queries in full, and their mean difference from the model corrects its delta.

    It stops when a one-sided 99% t interval, narrowed as the queries run out, clears the threshold.
    """
    pairs, query_ids = case.pairs("union"), case.start.query_ids
    by_model, by_people = case.deltas(case.start.guide), case.deltas(case.grades(pairs))
    open_queries = {query_id for query_id, _ in pairs}
    rows = [row for row, query_id in enumerate(query_ids) if query_id in open_queries]
    random.Random(case.name).shuffle(rows)
    scale = len(rows) / len(query_ids)
    for count in range(min(_FEWEST_QUERIES, len(rows)), len(rows) + 1):
        errors = (by_people - by_model)[rows[:count]]
        room = by_model.mean() + scale * errors.mean() + MARGIN
        spread = scale * errors.std(ddof=1) * np.sqrt(1 / count - 1 / len(rows))
        if abs(room) + tolerance >= student.ppf(0.99, count - 1) * spread:
            break
    read = {query_ids[row] for row in rows[:count]}
    return [pair for pair in pairs if pair[0] in read], bool(room >= 0)
