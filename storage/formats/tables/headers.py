"""Finding the header whatever its names: it is the last row of words above rows that agree with each other."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

Cells = Sequence[object]

_NUMBER = re.compile(r"[-+−]?[\d.,]*\d([eE][-+]?\d+)?")
_DATE = re.compile(r"\d{1,4}[-./]\d{1,2}[-./]\d{1,4}([ T].*)?")
_WORDS = "words"


def _kind(cell: object) -> str:
    text = "" if cell is None else str(cell).strip()
    if not text:
        return ""
    if _DATE.fullmatch(text):
        return "date"
    if _NUMBER.fullmatch(text):
        return "number"
    if text[0] + text[-1] == "{}":
        return "object"
    return "code" if " " not in text and any(map(str.isdigit, text)) else _WORDS


def header_among(rows: Sequence[Cells], known_names: Callable[[Cells], int]) -> int:
    """The header's place among a table's first rows, blank ones included."""
    kinds = [[_kind(cell) for cell in row] for row in rows]
    filled = [place for place, row in enumerate(kinds) if any(row)]
    if not filled:
        return 0
    lower = [kinds[place] for place in filled[len(filled) // 2 :]]
    width = max(map(len, lower))
    kinds = [row + [""] * (width - len(row)) for row in kinds]
    usual = [
        Counter(row[at] if at < len(row) else "" for row in lower).most_common(1)[0][0] for at in range(width)
    ]
    typed = [at for at, kind in enumerate(usual) if kind not in ("", _WORDS)]

    def is_full(place: int) -> bool:
        # pandas leaves its index unnamed.
        return sum(map(bool, kinds[place])) >= max(
            min(2, width), sum(map(bool, usual)) - (not kinds[place][0])
        )

    def is_data(place: int) -> bool:
        return is_full(place) and all(kinds[place][at] == usual[at] for at in typed)

    def merit(place: int) -> tuple[int, ...]:
        worded = not {"number", "date", "object"} & set(kinds[place])
        # Among rows of words alone, only a gap or a label's colon sets the header apart from a title.
        labelled = str(rows[place][0]).endswith(":")
        set_off = place > 0 and not any(kinds[place - 1]) and place < filled[-1]
        nearness = sum(kinds[place][at] != usual[at] for at in typed) * len(rows) + place
        names = [cell for cell, kind in zip(rows[place], kinds[place], strict=False) if kind]
        distinct = len(set(names)) == len(names)
        return (
            is_full(place),
            worded,
            distinct,
            known_names(rows[place]),
            not labelled,
            nearness if typed else set_off,
        )

    # A title may look like data, but is not followed by more of it.
    data = (
        one
        for one, after in zip(filled, [*filled[1:], filled[-1]], strict=True)
        if is_data(one) and is_data(after)
    )
    first = next(data, None) if typed else None
    above = filled[:10] if first is None else [place for place in filled if place < first]
    return max(above, key=merit, default=filled[0])
