"""Shows the workflows' warnings and errors on a page."""

from collections.abc import Iterable

from judging.ui import literal
from judging.ui.literal import showing_errors
from judging.ui.spelling import for_page

__all__ = ["for_page", "showing_errors", "warn"]


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        literal.warning(warning)
