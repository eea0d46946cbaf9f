"""A comparison's results at one moment. Everything taken from one snapshot rests on the same grades."""

from collections.abc import Iterable

from judging.core.measures import Measure
from judging.state.comparison import State
from judging.workflows.reports import details, scoring
from judging.workflows.reports.details import SideBySide, TrendPoint
from judging.workflows.reports.results import Report


class Snapshot:
    def __init__(self, state: State) -> None:
        self._state = state
        self._trends: dict[Measure, tuple[TrendPoint, ...]] = {}

    def report(self, measures: Iterable[str] = ()) -> Report:
        return scoring.report(self._state, measures)

    def side_by_side(self, query_id: str) -> SideBySide:
        return details.side_by_side(self._state, query_id)

    def trend(self, measure: str | None = None) -> tuple[TrendPoint, ...]:
        chosen = Measure.parse(measure or self._state.settings.measure)
        if chosen not in self._trends:
            self._trends[chosen] = details.trend(self._state, chosen)
        return self._trends[chosen]

    def html(self, report: Report) -> str:
        """`report` is one of this snapshot's."""
        from judging.workflows.reports import html_report

        return html_report.document(report, self.trend(), self.side_by_side)
