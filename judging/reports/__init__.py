"""A comparison's results."""

from judging.reports.api import Reports, Snapshot
from judging.reports.details import SideBySide, TrendPoint
from judging.reports.first_look import FirstLook
from judging.reports.leaderboard.results import Leaderboard
from judging.reports.metric import Metric
from judging.reports.results import Report

__all__ = ["FirstLook", "Leaderboard", "Metric", "Report", "Reports", "SideBySide", "Snapshot", "TrendPoint"]
