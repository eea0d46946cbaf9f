"""Draws the parts of the HTML report on the page."""

from functools import partial

from judging.ui import parts
from judging.workflows.reports.html_report import PARTS

draw = partial(parts.draw, file=PARTS)
chart = partial(parts.draw_live, file=PARTS)
