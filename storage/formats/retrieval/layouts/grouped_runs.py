"""Nested runs under further keys: MTEB's subset and split, or the names of several systems."""

from collections.abc import Iterator, Mapping
from typing import Any

from storage.formats.retrieval.nested import RESULT_LISTS, run_records
from storage.formats.tables.columns import Matcher, Recognised, Records, listed
from storage.formats.tables.json_tables import is_list

# The column that names each run. Unlike other such columns, it always tells runs apart.
GROUP = "group of queries"


def _holds_runs(value: Mapping[Any, Any]) -> bool:
    """In a run, a query holds scores or a list. Here it would hold queries."""
    inner = next((one for one in value.values() if isinstance(one, Mapping) and one), {})
    entry = next(iter(inner.values()), None)
    if isinstance(entry, Mapping):
        return "score" not in entry
    return is_list(entry) and inner.keys().isdisjoint(("scores", *RESULT_LISTS))


def _runs(value: Mapping[Any, Any], path: tuple[str, ...]) -> Iterator[tuple[str, Mapping[Any, Any]]]:
    if path and not _holds_runs(value):
        yield "/".join(path), value
        return
    for key, inner in value.items():
        if isinstance(inner, Mapping) and key != "mteb_model_meta":
            yield from _runs(inner, (*path, str(key)))


def runs(value: Mapping[Any, Any], matcher: Matcher) -> Recognised | None:
    mteb = "mteb_model_meta" in value
    if not mteb:
        parts = not set(matcher.schema.parts).isdisjoint(value)
        if parts or not _holds_runs(value) or not all(isinstance(one, Mapping) for one in value.values()):
            return None

    def records() -> Records:
        for name, run in _runs(value, ()):
            yield from ((None, {**record, GROUP: name}) for record in run_records(run))

    if mteb:
        return Recognised("MTEB predictions", records)
    inner = list(map(str, dict.fromkeys(key for one in value.values() for key in one)))
    note = (
        f"{listed(list(map(str, value)))} were read as the names of runs, and {listed(inner)} as queries. "
        "If it is the other way round, save it as {run: {query: results}}."
    )
    return Recognised("nested JSON by system", records, (note,) if 1 < len(value) >= len(inner) else ())
