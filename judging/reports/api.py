"""The calls of `workbench.reports`."""

from collections.abc import Iterable
from functools import cached_property

from judging.evaluation.measures import Measure
from judging.render import markdown
from judging.reports import details, layout, scoring
from judging.reports.details import SideBySide, TrendPoint
from judging.reports.leaderboard.results import Leaderboard
from judging.reports.leaderboard.scoring import leaderboard
from judging.reports.results import Report
from judging.state.comparison import State, load_state
from judging.state.log import open_log
from storage import fingerprints
from storage.workspace.folder import Workspace


class Snapshot:
    def __init__(self, state: State) -> None:
        self._state = state
        self._trends: dict[Measure, tuple[TrendPoint, ...]] = {}

    @property
    def of_answers(self) -> bool:
        return self._state.record.of_answers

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
        self._state.contents.require_rankings()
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
        from judging.reports.html_report import page

        if isinstance(report, Leaderboard):
            return page.of_leaderboard(report, self.side_by_side)
        return page.of_report(report, self.trend(), self.side_by_side)

    @cached_property
    def _two_runs(self) -> State:
        return self._state.between(0, self._state.best_candidate) if self._state.is_race else self._state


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
