"""Closer looks at a comparison: one query's two lists, and how the forecast has narrowed."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from judging.errors import unknown_name
from judging.evaluation.analysis import Analysis, Forecast
from judging.evaluation.measures import Measure
from judging.evaluation.pictures import Picture, picture_of
from judging.state.comparison import State
from storage.formats.records import Document, Query

_TREND_POINTS = 12
# Each point is a whole forecast, so a large comparison gets fewer.
_TREND_QUERIES = 6_000
_FEWEST_POINTS = 3


@dataclass(frozen=True)
class Result:
    rank: int
    doc_id: str
    document: Document | None
    grade: float | None
    # "base", "diff-only", "can't judge", "disputed" or "unjudged".
    status: str
    # "entered", "left", "moved up", "moved down" or "unmoved", from the baseline to the candidate.
    change: str
    other_rank: int | None
    notes: tuple[str, ...]
    # The id that its grade is kept under, where it was matched by text and that is not the run's own.
    judged_as: str | None = None
    picture: Picture | None = None


@dataclass(frozen=True)
class SideBySide:
    query_id: str
    query: Query
    baseline: tuple[Result, ...]
    candidate: tuple[Result, ...]
    # The stored pictures, as data URLs by hash.
    thumbnails: Mapping[str, str] = field(default_factory=dict, repr=False)
    # The baseline's name and the candidate's.
    runs: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "thumbnails"}


@dataclass(frozen=True)
class TrendPoint:
    grades: int
    delta: float
    bounds: tuple[float, float]
    forecast: Forecast | None


def side_by_side(state: State, query_id: str) -> SideBySide:
    contents = state.contents
    if query_id not in contents.queries:
        raise unknown_name("query", query_id, contents.queries)
    before, after = (lists[query_id] for lists in contents.lists(0))
    texts = contents.texts((query_id, doc_id) for doc_id in (*before, *after))
    pictures = {pair[1]: picture_of(one.image, state.settings.image_hosts) for pair, one in texts.items()}

    def results(run: int, doc_ids: Sequence[str], others: Sequence[str]) -> tuple[Result, ...]:
        own = contents.own_ids(run, query_id)
        return tuple(
            Result(
                rank,
                own.get(doc_id, doc_id),
                texts.get((query_id, doc_id)),
                *_grade(state, query_id, doc_id),
                change=_change(_rank(before, doc_id), _rank(after, doc_id)),
                other_rank=_rank(others, doc_id),
                notes=tuple(
                    f"{answer.labeller}: {answer.note}"
                    for answer in state.standing((query_id, doc_id)).answers
                    if answer.note
                ),
                judged_as=doc_id if doc_id in own else None,
                picture=pictures.get(doc_id),
            )
            for rank, doc_id in enumerate(doc_ids, 1)
        )

    return SideBySide(
        query_id,
        contents.queries[query_id],
        results(0, before, after),
        results(1, after, before),
        contents.thumbnails(pictures.values()),
        state.record.run_names,
    )


def _rank(doc_ids: Sequence[str], doc_id: str) -> int | None:
    return doc_ids.index(doc_id) + 1 if doc_id in doc_ids else None


def _change(before: int | None, after: int | None) -> str:
    if before is None or after is None:
        return "entered" if before is None else "left"
    return "unmoved" if before == after else "moved up" if after < before else "moved down"


def _grade(state: State, query_id: str, doc_id: str) -> tuple[float | None, str]:
    for status, grades in (("diff-only", state.graded), ("base", state.contents.base)):
        if doc_id in grades.get(query_id, ()):
            return grades[query_id][doc_id], status
    standing = state.standing((query_id, doc_id))
    return None, "disputed" if standing.disputed else "can't judge" if standing.skipped else "unjudged"


def trend(state: State, measure: Measure) -> tuple[TrendPoint, ...]:
    contrast = state.contrast_for([measure])
    steps = (
        max(min(_TREND_POINTS, _TREND_QUERIES // max(state.contents.diff.differing, 1)), _FEWEST_POINTS) - 1
    )
    points = {}
    for position in sorted({len(state.events) * step // steps for step in range(steps + 1)}):
        then = state.at(position)
        earlier, grades = (
            contrast.within(Analysis(then.evidence(measure.k))),
            sum(map(len, then.graded.values())),
        )
        points[grades] = TrendPoint(
            grades, earlier.delta(measure), earlier.bounds(measure), earlier.forecast(measure)
        )
    # After a withdrawal, earlier points can have more grades than there are now.
    return tuple(points[count] for count in sorted(points) if count <= grades)
