"""Grades that are written as words: True, Exact, L2."""

import re
from collections.abc import Iterable, Mapping

from storage.formats.tables.columns import simplified
from storage.formats.tables.rows import is_number

GRADE_NAMES = (
    *("grade", "relevance", "rating", "label", "rel", "judgment", "judgement"),
    *("is_relevant", "relevant", "esci_label", "gain"),
)

# These mean one thing wherever they are used.
_PLAIN = {"true": 1, "false": 0, "yes": 1, "no": 0, "y": 1, "n": 0, "t": 1, "f": 0}
_LEVEL = re.compile(r"l(\d)|(\d)(?: ?[-–=:] | ?\()[^\W\d]\D*")
# The first that has all of a file's words is taken, and the user is told.
_VOCABULARIES: tuple[Mapping[str, float], ...] = (
    {"relevant": 1, "irrelevant": 0, "notrelevant": 0, "nonrelevant": 0},
    # WANDS
    {"exact": 2, "partial": 1, "irrelevant": 0},
    # ESCI
    {"exact": 3, "substitute": 2, "complement": 1, "irrelevant": 0},
    {"e": 3, "s": 2, "c": 1, "i": 0},
    # TREC Deep Learning
    {"perfectlyrelevant": 3, "highlyrelevant": 2, "related": 1, "irrelevant": 0},
    {"highlyrelevant": 2, "relevant": 1, "irrelevant": 0, "notrelevant": 0, "nonrelevant": 0},
    {"relevant": 2, "partiallyrelevant": 1, "irrelevant": 0, "notrelevant": 0, "nonrelevant": 0},
    # Quepid
    {"perfect": 3, "good": 2, "fair": 1, "poor": 0},
    {"perfect": 4, "excellent": 3, "good": 2, "fair": 1, "bad": 0},
)


def plain_grade(word: str) -> float | None:
    """For True and False, NTCIR's levels L0 to L9, and a number with its label, as in "3 - Perfect"."""
    name = word.strip().lower()
    return int(found[1] or found[2]) if (found := _LEVEL.fullmatch(name)) else _PLAIN.get(name)


def is_grade(cell: str) -> bool:
    """Whether it may be one, in a file with no header."""
    known = any(simplified(cell) in vocabulary for vocabulary in _VOCABULARIES)
    return is_number(cell) or plain_grade(cell) is not None or (known and simplified(cell) != "relevant")


def grades_for(words: Iterable[str], scale: Mapping[str, float]) -> tuple[dict[str, float], bool]:
    """Each word's grade, and whether that was assumed. If no vocabulary fits, only the scale's words have one."""
    names = {word: simplified(word) for word in words}
    given = {simplified(label): grade for label, grade in scale.items()}
    found = {word: given[name] for word, name in names.items() if name in given}
    # One word shows no order, and "good" is a grade of many scales.
    if len(found) < len(names) and (len(set(names.values())) > 1 or "relevant" in names.values()):
        for vocabulary in _VOCABULARIES:
            if vocabulary.keys() >= set(names.values()):
                return {word: vocabulary[name] for word, name in names.items()}, True
    return found, False
