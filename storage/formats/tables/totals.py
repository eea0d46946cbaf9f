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
    figures, labels = set(), set()
    for place, text in enumerate(texts):
        if _FIGURE.fullmatch(text):
            figures.add(place)
        elif LABEL.fullmatch(text.rstrip(": ")):
            labels.add(place)
        elif text:
            return False
    if not (labels and figures):
        return False
    # Of an id and a text, the id is the label.
    if len(needed) == 2 and not labels.isdisjoint(needed[0]):
        return True
    filled = figures | labels
    return max(filled) >= width or any(filled.isdisjoint(places) for places in needed)
