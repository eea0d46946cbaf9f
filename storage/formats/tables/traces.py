"""Exported traces, as LangSmith, Langfuse and Phoenix write them, with one record for each trace.

An export has a record for every step. The root holds what a person asked and was told, while the steps within it
are asked prompts and rewritings.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from storage.formats.tables.columns import Matcher, Records, could_each_hold, simplified
from storage.formats.tables.paths import at, decoded
from storage.formats.tables.rows import as_text

LAYOUT = "traces"
ASKED, SAID, FOUND = "input", "output", "retrieved passages"

_COLUMNS = {
    ASKED: ("input", "inputs", "attributes.input.value"),
    SAID: ("output", "outputs", "attributes.output.value"),
}
_TRACE = ("trace_id", "context.trace_id")
_PARENT = ("parent_run_id", "parent_observation_id", "parent_span_id", "parent_id")
_KIND = ("run_type", "span_kind", "attributes.openinference.span.kind", "type")
_DOCUMENTS = (
    *("attributes.retrieval.documents", "outputs.documents", "outputs.output", "output.documents"),
    "output",
)
_PASSAGES = ("passages", "retrieved_contexts", "contexts", "context", "documents", "source_documents")
# What lies under these is searched for a text, in this order.
_ENVELOPES = ("content", "text", "message", "messages", "kwargs", "args")
_KEYS = {
    ASKED: ("user_query", "question", "user_input", "query_text", "query", "query_str", "input", *_ENVELOPES),
    SAID: ("answer", "response", "output", "result", "completion", "choices", "generations", *_ENVELOPES),
}
_SPEAKERS = {ASKED: ("user", "human"), SAID: ("assistant", "ai")}
_SAMPLE = 200

_Record = dict[str, Any]


def texts_in(cell: Any, side: str, path: str = "") -> Iterator[tuple[str, str]]:
    """What was asked or said, out of the objects, arguments or chat around it, the likeliest first, with its path."""
    if isinstance(cell, Mapping):
        names = {simplified(name): name for name in cell}
        for name in (names[key] for key in map(simplified, _KEYS[side]) if key in names):
            yield from texts_in(cell[name], side, f"{path}.{name}")
    elif isinstance(cell, str):
        yield path, cell
    elif items := _items(cell):
        if turns := [one for one in items if _speaker(one) in _SPEAKERS[side]]:
            last = turns[-1] if isinstance(turns[-1], Mapping) else _items(turns[-1])[1]
            yield from ((path, text) for _, text in islice(texts_in(last, side), 1))
        elif parts := [one["text"] for one in items if isinstance(one, Mapping) and "text" in one]:
            yield path, "\n".join(map(as_text, parts))
        elif path.endswith(".args") or (len(items) == 1 and not _speaker(items[0])):
            for place, item in enumerate(items):
                yield from texts_in(item, side, f"{path}.{place}")


def _speaker(turn: Any) -> str:
    """Of a turn in a chat, which is an object, or a pair of the speaker and the text."""
    found = [at(turn, path) for path in ("role", "kwargs.type", "type")] if isinstance(turn, Mapping) else []
    found = found or (pair[:1] if len(pair := _items(turn)) == 2 else [])
    known = ("system", "tool", *_SPEAKERS[ASKED], *_SPEAKERS[SAID])
    return next((one for one in map(as_text, found) if one in known), "")


def _flat(record: Any) -> _Record:
    """A span's attributes are columns of their own in some exports, and one object in others."""
    flat = dict(record) if isinstance(record, Mapping) else {}
    for name, key in ("attributes", "openinference.span.kind"), ("context", "trace_id"):
        if at(inner := decoded(flat.get(name)), key) is not None and isinstance(inner, Mapping):
            del flat[name]
            flat |= {f"{name}.{part}": cell for part, cell in inner.items()}
            flat |= {f"{name}.{side}.value": at(inner, f"{side}.value") for side in _COLUMNS}
    return flat


def _column(sample: Iterable[_Record], names: Iterable[str]) -> str:
    found = {simplified(name): name for record in sample for name in record}
    return next((found[name] for name in map(simplified, names) if name in found), "")


def are_in(records: Iterable[Any]) -> bool:
    sample = list(map(_flat, islice(records, _SAMPLE)))
    columns = [_column(sample, names) for names in _COLUMNS.values()]
    return bool(_column(sample, _PARENT) and _column(sample, _TRACE)) or any(
        isinstance(decoded(record.get(name)), Mapping) or any(map(_speaker, _items(record.get(name))))
        for record in sample
        for name in columns
    )


def _items(cell: Any) -> list[Any]:
    cell = decoded(cell)
    return list(cell) if hasattr(cell, "__len__") and not isinstance(cell, str | Mapping) else []


def roots(
    records: Callable[[], Records], matcher: Matcher
) -> tuple[Callable[[], Records], Matcher, list[str]]:
    """With a field for each of the schema's `traced` roles, a matcher that knows those fields, and warnings."""

    def steps() -> Iterator[tuple[int | None, _Record]]:
        return ((line, _flat(record)) for line, record in records())

    start = [record for _, record in islice(steps(), _SAMPLE)]
    parent, trace, roles = _column(start, _PARENT), _column(start, _TRACE), matcher.schema.traced
    named = [matcher.mapped[role] for side, role in roles.items() if role in matcher.mapped and side != FOUND]
    if roles[ASKED] not in matcher.mapped:
        named += filter(None, [_column(start, (*matcher.schema.roles[roles[ASKED]], *_COLUMNS[ASKED]))])

    def is_root(record: _Record) -> bool:
        return not as_text(record.get(parent))

    # An export may be of one kind of step alone, and the question may be in a field that only steps have.
    by_root = any(is_root(one) and all(as_text(at(one, name)) for name in named) for _, one in steps())
    sample = list(islice((one for _, one in steps() if is_root(one) or not by_root), _SAMPLE))
    header = list({name: None for record in sample for name in record})
    taken = {role: header[place] for role, place in matcher.positions(header).items()}
    notes = []
    if by_root and not all(map(is_root, start)):
        notes.append(f"rows with a {parent} are steps within a trace, and were left out.")
    fields: dict[str, tuple[str, str]] = {}
    for side, names in _COLUMNS.items():
        column, role = _column(sample, names), roles.get(side)
        if role and role not in matcher.mapped and taken.get(role, column) == column:
            found = (list(texts_in(decoded(record.get(column)), side, column)) for record in sample)
            if texts := next(filter(None, found), None):
                fields[side] = column, (path := texts[0][0])
                for rival in [other for other, text in texts if text not in ("", texts[0][1])][:1]:
                    notes.append(could_each_hold(role, f"the {side}", [path, rival], path, rival))
    mapped = {roles[side]: path for side, (_, path) in fields.items()}
    gathers = FOUND in roles and roles[FOUND] not in (*taken, *matcher.mapped)
    retrieved: dict[str, list[Any]] = defaultdict(list)
    if gathers:
        mapped[roles[FOUND]] = FOUND
        for _, step in steps() if trace else ():
            if as_text(step.get(_column([step], _KIND))).lower() == "retriever":
                retrieved[as_text(step.get(trace))] += _first_list(step, _DOCUMENTS)

    def traces() -> Records:
        for line, record in steps():
            if by_root and not is_root(record):
                continue
            own = {}
            for side, (column, path) in fields.items():
                cell = decoded(record.get(column))
                own[path] = next((text for _, text in texts_in(cell, side)), cell if side == SAID else None)
            if gathers:
                said = decoded(record.get(_column([record], _COLUMNS[SAID])))
                own[FOUND] = _first_list(said, _PASSAGES) or retrieved.get(as_text(record.get(trace)), [])
            if ASKED not in fields or "query_id" in taken or as_text(own[fields[ASKED][1]]):
                yield line, record | own

    if ASKED in fields and not all(
        any(texts_in(decoded(one.get(fields[ASKED][0])), ASKED)) for one in sample
    ):
        notes.append(f"the records that have no {fields[ASKED][1]} were left out.")
    return traces, replace(matcher, mapped={**mapped, **matcher.mapped}), notes


def _first_list(record: Any, paths: Iterable[str]) -> list[Any]:
    return next(filter(None, (_items(at(record, path)) for path in paths)), [])
