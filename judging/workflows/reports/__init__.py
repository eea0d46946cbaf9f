"""A comparison's results."""

from judging.workflows.reports.api import Reports
from judging.workflows.reports.details import SideBySide, TrendPoint
from judging.workflows.reports.first_look import FirstLook
from judging.workflows.reports.metric import Metric
from judging.workflows.reports.race.results import Leaderboard
from judging.workflows.reports.results import Report
from judging.workflows.reports.snapshot import Snapshot

__all__ = ["FirstLook", "Leaderboard", "Metric", "Report", "Reports", "SideBySide", "Snapshot", "TrendPoint"]
