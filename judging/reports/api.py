"""The calls of `workbench.reports`."""

from collections.abc import Iterable

from judging.render import markdown
from judging.reports import layout
from judging.reports.details import SideBySide, TrendPoint
from judging.reports.leaderboard.results import Leaderboard
from judging.reports.results import Report
from judging.reports.snapshot import Snapshot
from judging.state.comparison import load_state
from judging.state.log import open_log
from storage import fingerprints
from storage.workspace.folder import Workspace


class Reports:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def snapshot(self, name: str) -> Snapshot:
        """For several results that have to rest on the same grades."""
        return Snapshot(load_state(self._workspace, name))

    def report(
        self, name: str, measures: Iterable[str] = (), *, candidate: str | None = None
    ) -> Report | Leaderboard:
        """The runs scored on the base and diff-only grades. With no measures, all at the comparison's depth.

        Three runs or more give a leaderboard, unless `candidate` names one to set beside the baseline.
        """
        return self.snapshot(name).between(candidate).report(measures)

    def side_by_side(
        self, name: str, query_id: str, *, candidate: str | None = None, baseline: str | None = None
    ) -> SideBySide:
        return self.snapshot(name).between(candidate, baseline).side_by_side(query_id)

    def trend(self, name: str, measure: str | None = None) -> tuple[TrendPoint, ...]:
        """The bounds and the forecast as they stood at several points of the grading."""
        return self.snapshot(name).trend(measure)

    def html(self, name: str, measures: Iterable[str] = (), *, candidate: str | None = None) -> str:
        """The report as one page to send around. It quotes the documents of the queries that changed most."""
        snapshot = self.snapshot(name).between(candidate)
        return snapshot.html(snapshot.report(measures))

    @staticmethod
    def markdown(report: Report | Leaderboard) -> str:
        """For a pull request or a wiki."""
        subject, *opening = layout.opening(report)
        rest = [*layout.measures(report), layout.questions(report), subject, *layout.notes(report)]
        return markdown.render([*opening, *rest])

    def revision(self, name: str) -> str:
        """Changes whenever the results could, so it serves as a key to cache them by."""
        with open_log(self._workspace, name) as log:
            return fingerprints.of_value(
                [repr(log.record), log.position, next(reversed(log.logged), ""), sorted(log.drawn.pooled)]
            )
