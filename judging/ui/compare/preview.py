"""How each file was read, shown before anything is stored."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import streamlit as st

from judging.comparisons import Stored
from judging.comparisons.drafts import Draft
from judging.ui import columns, encodings, messages, parts
from judging.ui.compare.inputs import FIELDS, Inputs, field_of

_ROWS = 3
_PARTS = Path(__file__).with_suffix(".html")


def show(draft: Draft, inputs: Inputs) -> set[str]:
    """Returns the warnings that it has shown."""
    roles = [role for role in FIELDS if role in draft.readings and role in inputs.given]
    runs = draft.runs.runs
    if len(runs) > 2 or any(draft.readings[run.role].source != _source(inputs, run.role) for run in runs):
        roles = [role for role in roles if FIELDS[role].kind != "run"]
        _runs(draft, inputs)
    first = sum(FIELDS[role].kind == "run" for role in roles)
    for row in filter(None, (roles[:first], roles[first : first + 3], roles[first + 3 :])):
        for role, column in zip(row, st.columns(max(len(row), 2)), strict=False):
            with column.container(border=True, key=f"reading-{role}", height="stretch", gap="xsmall"):
                _reading(draft, inputs, role)
    return {warning for role in roles for warning in draft.readings[role].warnings}


def _source(inputs: Inputs, role: str) -> str | None:
    given = inputs.given.get(role)
    return given.name if isinstance(given, Stored) else str(given) if given else None


def _runs(draft: Draft, inputs: Inputs) -> None:
    rows = [
        (
            run.name + " (baseline)" * (run.role == "baseline"),
            run.run.reading.layout,
            f"{len(run.lists):,}",
            ", ".join(next(iter(run.given.top(_ROWS, islice(draft.runs.queries, 1)).values()))),
        )
        for run in draft.runs.runs
    ]
    with st.container(border=True, key="reading-runs", gap="xsmall"):
        parts.draw("runs", ("Run", "Format", "Queries", "The first query's results"), rows, file=_PARTS)
        for role, source in inputs.given.items():
            if field_of(role).kind == "run" and isinstance(source, Path) and source.is_file():
                encodings.offer(source)
                label = f"Change columns: upload {inputs.sources().run_roles.index(role) + 1}"
                columns.offer_change(source, field_of(role).schema, inputs.options[role], label)


def _reading(draft: Draft, inputs: Inputs, role: str) -> None:
    reading, source, field = draft.readings[role], inputs.given[role], FIELDS[role]
    table = islice(_understood(draft, role), _ROWS + 1)
    filled = [column for column in zip(*table, strict=True) if len(column) == 1 or any(column[1:])]
    headings, *rows = zip(*filled, strict=True)
    named = messages.for_page(f"{reading.source}: ")
    warnings = [messages.for_page(one).removeprefix(named) for one in reading.warnings]
    parts.draw("reading", field.label, source.name, reading, headings, rows, warnings)
    if isinstance(source, Path):
        encodings.offer(source)
        columns.offer_change(source, field.schema, inputs.options[role])


def _understood(draft: Draft, role: str) -> Iterator[Sequence[str]]:
    """The headings, then the rows as the comparison will use them."""
    runs = draft.runs
    if role in ("baseline", "candidate"):
        yield "Query", "Rank", "Document"
        for query_id, doc_ids in runs.runs[role == "candidate"].given.items():
            yield from ((query_id, str(rank), doc_id) for rank, doc_id in enumerate(doc_ids, 1))
    elif role == "queries":
        yield "Query", "Text", "Stratum", "Description"
        yield from ((key, one.text, one.stratum, one.description) for key, one in runs.queries.items())
    elif role == "qrels":
        yield "Query", "Document", "Grade"
        for query_id, grades in runs.base.items():
            yield from ((query_id, doc_id, f"{grade:g}") for doc_id, grade in grades.items())
    else:
        yield "Document", "Title", "Text", "Fields"
        run = runs.candidate if role == "candidate_docs" else runs.baseline
        for (query_id, doc_id), document in runs.texts.items():
            if role == "docs" or doc_id in run.get(query_id, ()):
                yield doc_id, document.title, document.text, ", ".join(map(": ".join, document.fields))
