"""The calls of `workbench.reports`."""

from collections.abc import Iterable
from functools import partial

from judging.core.measures import Measure
from judging.state.comparison import load_state
from judging.state.log import open_log
from judging.workflows.reports import details, scoring
from judging.workflows.reports.details import SideBySide, TrendPoint
from judging.workflows.reports.results import Report
from storage import fingerprints
from storage.workspace import Workspace


class Reports:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def report(self, name: str, measures: Iterable[str] = ()) -> Report:
        """Both runs scored on the base and diff-only grades. With no measures, all at the comparison's depth."""
        return scoring.report(load_state(self._workspace, name), measures)

    def side_by_side(self, name: str, query_id: str) -> SideBySide:
        return details.side_by_side(load_state(self._workspace, name), query_id)

    def trend(self, name: str, measure: str | None = None) -> tuple[TrendPoint, ...]:
        """The bounds and the forecast as they stood at several points of the grading."""
        state = load_state(self._workspace, name)
        return details.trend(state, Measure.parse(measure or state.settings.measure))

    def html(self, name: str, measures: Iterable[str] = ()) -> str:
        """The report as one page to send around. It quotes the documents of the queries that changed most."""
        from judging.workflows.reports import html_report

        state = load_state(self._workspace, name)
        trend = details.trend(state, state.settings.main_measure)
        return html_report.document(
            scoring.report(state, measures), trend, partial(details.side_by_side, state)
        )

    def revision(self, name: str) -> str:
        """Changes whenever the results could, so it serves as a key to cache them by."""
        with open_log(self._workspace, name) as log:
            return fingerprints.of_value(
                [log.record, log.position, next(reversed(log.logged), ""), sorted(log.drawn.pooled)]
            )
