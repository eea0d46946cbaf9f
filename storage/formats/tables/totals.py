"""The rows of totals that reports and spreadsheets add to a table."""

import re
from collections.abc import Collection, Sequence
from typing import Any

# In the languages that spreadsheets most often say it in.
LABEL = re.compile(
    r"(grand |sub-? ?)?totals?( \w+)?|sum|summe|gesamt\w*|totale|totaal|somme|suma|итого|合计|合計|all|overall"
    r"|average|mean",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"\W{0,3}\d[\d.,'\s]*(\W{0,2}| \w+)")


def is_totals(cells: Sequence[Any], width: int, needed: Sequence[Collection[int]]) -> bool:
    """A label with figures alone beside it, in a row that is no whole row of the table.

    `needed` has the places of each thing that a row must have. So a search for "total" stays a row.
    """
    texts = ["" if cell is None else str(cell).strip() for cell in cells]
    labels = [text for text in texts if text and not _FIGURE.fullmatch(text)]
    if not labels or len(labels) == sum(map(bool, texts)):
        return False
    if not all(LABEL.fullmatch(label.rstrip(": ")) for label in labels):
        return False
    filled = {place for place, text in enumerate(texts) if text}
    return max(filled) >= width or any(filled.isdisjoint(places) for places in needed)
