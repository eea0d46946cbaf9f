"""A comparison's results at one moment. Everything taken from one snapshot rests on the same grades."""

from collections.abc import Iterable
from functools import cached_property

from judging.evaluation.measures import Measure
from judging.reports import details, scoring
from judging.reports.details import SideBySide, TrendPoint
from judging.reports.html_report import page
from judging.reports.leaderboard.results import Leaderboard
from judging.reports.leaderboard.scoring import leaderboard
from judging.reports.results import Report
from judging.state.comparison import State


class Snapshot:
    def __init__(self, state: State) -> None:
        self._state = state
        self._trends: dict[Measure, tuple[TrendPoint, ...]] = {}

    @property
    def candidates(self) -> tuple[str, ...]:
        return self._state.record.run_names[1:]

    def between(self, candidate: str | None, baseline: str | None = None) -> "Snapshot":
        """Two of the runs, on the grades of them all. With neither name, the whole comparison."""
        if candidate is None and baseline is None:
            return self
        return Snapshot(self._state.between(baseline or 0, candidate or self._state.best_candidate))

    def report(self, measures: Iterable[str] = ()) -> Report | Leaderboard:
        if self._state.is_race:
            return leaderboard(self._state, measures)
        return scoring.report(self._state, measures)

    def side_by_side(self, query_id: str) -> SideBySide:
        """Of three runs or more, the baseline and the best candidate."""
        return details.side_by_side(self._two_runs, query_id)

    def any_two_lists(self, query_id: str, left: str, right: str) -> SideBySide:
        return details.side_by_side(self._state.between(left, right, may_be_same=True), query_id)

    def trend(self, measure: str | None = None) -> tuple[TrendPoint, ...]:
        chosen = Measure.parse(measure or self._state.settings.measure)
        if chosen not in self._trends:
            self._trends[chosen] = details.trend(self._two_runs, chosen)
        return self._trends[chosen]

    def html(self, report: Report | Leaderboard) -> str:
        """`report` is one of this snapshot's."""
        if isinstance(report, Leaderboard):
            return page.of_leaderboard(report, self.side_by_side)
        return page.of_report(report, self.trend(), self.side_by_side)

    @cached_property
    def _two_runs(self) -> State:
        return self._state.between(0, self._state.best_candidate) if self._state.is_race else self._state
