"""A Quepid book as JSON: pairs of query and document, each with its judges' ratings."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from storage.formats.tables.columns import Matcher, Recognised, Records


def book(value: Mapping[Any, Any], matcher: Matcher) -> Recognised | None:
    if not isinstance(pairs := value.get("query_doc_pairs"), list):
        return None

    def records() -> Records:
        for place, pair in enumerate(pairs, 1):
            given = [
                one for one in pair["judgements"] if not (one.get("unrateable") or one.get("judge_later"))
            ]
            ratings = [float(one["rating"]) for one in given if one["rating"] is not None]
            grade = fmean(ratings) if ratings else None
            yield place, {"query": pair["query_text"], "doc_id": pair["doc_id"], "grade": grade}

    return Recognised("Quepid book in JSON", records, ("each grade is the mean of its judges' ratings.",))
