"""A comparison's results."""

from judging.workflows.reports.api import Reports
from judging.workflows.reports.details import SideBySide, TrendPoint
from judging.workflows.reports.results import Metric, Report

__all__ = ["Metric", "Report", "Reports", "SideBySide", "TrendPoint"]
