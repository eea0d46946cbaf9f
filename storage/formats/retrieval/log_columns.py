"""Which columns of a search log count its searches, which their names alone cannot say."""

import re
from collections import defaultdict

from storage.errors import InputError
from storage.formats.retrieval.ambiguous_columns import Choice, is_named_as_id
from storage.formats.tables.columns import NO_COLUMN, column_option, listed, simplified, words
from storage.messages import Message

COUNT = re.compile(r"\d{1,9}|[1-9]\d{0,2}([,.'’ \xa0\u202f])\d{3}(?:\1\d{3})*")
# Some logs count searches under these names, and others the results of one search.
VAGUE_COUNTS = ("n", "hits", "nb_hits", "total", "num")

_TIME = re.compile(r".*\b\d{1,2}:\d\d.*|.*T\d\d:\d\d.*|1\d{9}(\d{3})?(\.\d+)?")
_MIDNIGHT = re.compile(r"[ T]00:00(:00)?\b")
_NO_COUNT = re.compile(
    r"\b(results?|found|user|session|client|time|timestamp|ts|date|day|week|month|year|hour|rank|position|page"
    r"|size|limit|offset|k|ms|took|latency|duration|status|tokens|version|index|column \d+)\b"
)


def check_counts(choice: Choice) -> None:
    if "count" in choice.options.columns:
        return
    queries = [text.casefold() for text in choice.texts(choice.table.columns["query"])]
    repeats, name = len(set(queries)) < len(queries), choice.guessed("count")
    spare = [one for one in choice.table.header if one not in choice.table.columns.values()]
    timed = any(_holds_times(choice.texts(one)) for one in spare)
    if name is None:
        whole = [one for one in spare if _may_count(one, choice.texts(one))]
        if whole and not repeats and not timed:
            raise _undecided(
                choice, f"no query repeats, so {listed(whole)} may count the searches.", whole[0]
            )
        if whole:
            note = f"each row counts as one search. If {listed(whole)} counts them, use "
            choice.note(Message(note, column_option("count", whole[0]), "."))
        return
    counts: dict[str, list[str]] = defaultdict(list)
    for query, count in zip(queries, choice.texts(name), strict=True):
        counts[query].append(count)
    # One query finds as many results each time.
    repeated = [set(one) for one in counts.values() if len(one) > 1]
    steady = all(len(one) == 1 for one in repeated) and any(one != {"1"} for one in repeated)
    if simplified(name) not in map(simplified, VAGUE_COUNTS):
        if timed and steady and simplified(name) == "count":
            raise _undecided(choice, f"each row has a time, so {name} may count a search's results.", name)
    elif timed or steady or "0" in choice.texts(name):
        choice.switch("count", NO_COLUMN)
        note = f"{name} seems to count results, so each row counts as one search. If it counts searches, use "
        choice.note(Message(note, column_option("count", name), "."))
    else:
        note = f"{name} was read as the number of searches. If it counts results, use "
        choice.note(Message(note, column_option("count", NO_COLUMN), "."))


def _holds_times(texts: list[str]) -> bool:
    return all(map(_TIME.fullmatch, texts)) and not all(map(_MIDNIGHT.search, texts))


def _may_count(name: str, texts: list[str]) -> bool:
    if is_named_as_id(name) and words(name).split()[-1:] != ["number"]:
        return False
    return (
        not _NO_COUNT.search(words(name))
        and all(map(COUNT.fullmatch, texts))
        and not set(texts) <= {"0", "1"}
    )


def _undecided(choice: Choice, problem: str, name: str) -> InputError:
    advice = Message(
        " Use ",
        column_option("count", name),
        " if it counts the searches, or ",
        column_option("count", NO_COLUMN),
        " if each row is one search.",
    )
    return InputError(choice.table.source, problem + advice, code="rival_columns")


def check_search_ids(choice: Choice) -> None:
    """Events and the steps of a trace have several rows for one search, which share its id."""
    found = choice.table.columns
    queries = choice.texts(found["query"])
    if name := choice.guessed("search_id"):
        searches = [one for one in zip(queries, choice.texts(name), strict=True) if one[1]]
        # Elsewhere, a query_id stands for the query's text, however often that is searched.
        of_texts = len(set(searches)) == len({query for query, _ in searches})
        has_events = any(re.search(r"\b(action|event)", words(one)) for one in choice.table.header)
        of_texts &= simplified(name) == "queryid" and not has_events
        if "count" in found or of_texts or len(set(searches)) == len(searches):
            choice.switch("search_id", NO_COLUMN)
        else:
            choice.note(f"rows with the same {name} and query count as one search.")
