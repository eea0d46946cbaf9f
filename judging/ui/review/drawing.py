"""Draws the macros of this folder's parts.html."""

from functools import partial
from pathlib import Path

from judging.ui import parts

draw = partial(parts.draw, file=Path(__file__).with_name("parts.html"))
