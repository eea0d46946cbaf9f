"""A report as one HTML file, which needs no script and no network. The Results page draws the same parts."""

from judging.workflows.reports.html_report.page import FOLDER, PARTS, document

__all__ = ["FOLDER", "PARTS", "document"]
