"""Whether the order that scores or ranks give makes sense beside the order in which the file was saved."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, pairwise

from storage.errors import InputError
from storage.formats.records import ReadOptions
from storage.formats.retrieval.headerless import MS_MARCO, TREC
from storage.formats.retrieval.layouts import per_query
from storage.formats.retrieval.layouts.results import LIST_ORDER
from storage.formats.tables.columns import column_option
from storage.formats.tables.json_tables import NestedRows, is_list
from storage.formats.tables.table import Table
from storage.messages import Message, Option

_SAMPLE_ROWS = 2_000
_FOLLOW = Option("order_by", "file")

Lists = list[list[float]]


class SavedOrder:
    """The scores, ranks and systems of the first lists, as they stand in the file."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._table, self._options = table, options
        by_role: dict[str, dict[object, list[float]]] = {"score": {}, "rank": {}}
        self.systems: set[str] = set()
        with suppress(InputError):
            for row in islice(table, _SAMPLE_ROWS):
                self.systems.add(system := row.text("system"))
                for role, lists in by_role.items():
                    if not row.is_blank(role):
                        lists.setdefault((row.id("query_id"), system), []).append(row.number(role))
        self._scores, self._ranks = (list(lists.values()) for lists in by_role.values())
        # How many rows the first query has there.
        self.first_length = len(next(iter(self._ranks or self._scores), ()))

    @property
    def scores_rise(self) -> bool:
        return _go(self._scores, 1)

    def doubts(self, ordered_by: str) -> list[str]:
        """Raises InputError where the usual reading may well be the wrong one."""
        if ordered_by == self._options.order_by:
            return []
        if ordered_by == "score" and self.scores_rise and (doubts := self._about_rising_scores()):
            return doubts
        name = self._table.columns.get("score", "")
        if ordered_by == "score" and not self._ranks and "dist" in name.lower():
            return self.contradicted(f"the column {name} may hold distances", column_option("rank", name))
        if ordered_by == "score" and not self._ranks and not _go(self._scores, -1):
            shuffled = max(map(len, self._scores), default=0) >= 5 and _are_places(self._scores, 1)
            note = "each query's scores are 1, 2, 3 and on, as ranks are, and the highest was put first. "
            return [note + self._as_ranks()] if shuffled else self._about_unsorted_lists()
        if ordered_by == "rank" and self._table.columns["rank"] != LIST_ORDER:
            return self._about_ranks("rank" in self._options.columns)
        return []

    def contradicted(self, problem: str, other_way: Option, doubts: Sequence[str] = ()) -> list[str]:
        """The scores give one order, and something else another. TREC's format says that the scores decide."""
        if self._options.order_by == "score":
            return []
        if self._table.layout == TREC:
            advice = ". As in trec_eval, the highest score was put first. For the other order, use "
            return [Message(problem, advice, other_way, ".")]
        raise InputError(
            self._table.source,
            Message(
                f"{problem}. Say which order is right: ",
                other_way,
                ", or ",
                Option("order_by", "score"),
                " to put the highest score first.",
                *(" Also, " + doubt for doubt in doubts),
            ),
            code="order",
        )

    def _about_unsorted_lists(self) -> list[str]:
        """Rows and keys may come in any order, but a list has one of its own, as when a reranker made it."""
        rows = self._table.rows
        lists = self._table.layout == per_query.LAYOUT or (
            isinstance(rows, NestedRows) and any(map(is_list, islice(rows.value.values(), 50)))
        )
        if not lists or all(one == sorted(one, reverse=True) for one in self._scores):
            return []
        problem = f"its lists are not in the order of their scores ({_start(self._scores)})"
        return self.contradicted(f"{problem}, which may be distances or from before a reranking", _FOLLOW)

    def _as_ranks(self) -> Message:
        return Message("If they are ranks, use ", column_option("rank", self._table.columns["score"]), ".")

    def _about_rising_scores(self) -> list[str]:
        counted = _are_places(self._scores)
        if self._ranks and not _go(self._ranks, 1) and not _are_places(self._ranks) and counted:
            raise self._refusal(
                f"the scores count {_start(self._scores)} and on, and the ranks are {_start(self._ranks)}, "
                "so the score and the rank seem to be swapped. Swap them back"
            )
        # Ranks that rise as well are checked with the whole run, and ranks that fall agree with the scores.
        if _go(self._ranks, 1) or (_go(self._ranks, -1) and _are_places(self._ranks)):
            return []
        problem = f"the scores rise down the lists as they were saved ({_start(self._scores)})"
        return self.contradicted(f"{problem}, so they may be {'ranks' if counted else 'distances'}", _FOLLOW)

    def _about_ranks(self, asked_for: bool) -> list[str]:
        ranks, unnamed = self._ranks, self._table.layout == MS_MARCO
        what = "the third field" if unnamed else f"the column {self._table.columns['rank']}"
        name_them = (
            Message("add the header row: query_id, doc_id, score")
            if unnamed
            else Message("use ", column_option("score", self._table.columns["rank"]))
        )
        deepest = max(10, 2 * max(map(len, ranks), default=0))
        like_ranks = all(rank.is_integer() and 0 <= rank <= deepest for one in ranks for rank in one)
        if not _go(ranks, -1, 2 if like_ranks or asked_for else 1):
            unsorted = not asked_for and not _go(ranks, 1, 1) and any(len(one) > 1 for one in ranks)
            if (
                unsorted
                and not like_ranks
                and sum(map(len, ranks)) < _SAMPLE_ROWS
                and not any(min(one) in (0, 1) for one in ranks)
            ):
                return [
                    Message(
                        f"{what} was read as ranks, lowest first, but no list starts at 1. If it holds scores, ",
                        name_them,
                        ".",
                    )
                ]
            return []
        problem = f"{what} falls down the lists as they were saved ({_start(ranks)}), as scores do"
        if asked_for or (like_ranks and not unnamed):
            return [
                Message(
                    f"{problem}. It was read as ranks, which reverses the lists. To keep the file's own order, use ",
                    _FOLLOW,
                    ".",
                )
            ]
        raise self._refusal(
            Message(
                f"{problem}, and as a rank it would reverse them. If that is right, use ",
                Option("order_by", "rank"),
                ". If it holds scores, ",
                name_them,
            )
        )

    def _refusal(self, problem: str) -> InputError:
        return InputError(
            self._table.source,
            Message(problem, ", or keep the file's own order with ", _FOLLOW, "."),
            code="order",
        )


def _go(lists: Lists, direction: int, least_steps: int = 2) -> bool:
    """Whether they rise (1) or fall (-1) at nine steps in ten or more, ties aside."""
    steps = [(after - one) * direction for values in lists for one, after in pairwise(values) if one != after]
    return len(steps) >= least_steps and 10 * sum(step > 0 for step in steps) >= 9 * len(steps)


def _are_places(lists: Lists, *firsts: int) -> bool:
    """Whether each holds 1, 2, 3 and on, or counts from 0. The last may have been cut short by the sample."""
    whole = lists[:-1] if len(lists) > 1 and sum(map(len, lists)) >= _SAMPLE_ROWS else lists
    return any(
        all(sorted(one) == list(range(first, first + len(one))) for one in whole)
        for first in firsts or (0, 1)
    )


def _start(lists: Lists) -> str:
    return ", ".join(f"{number:g}" for number in max(lists, key=len)[:3])
