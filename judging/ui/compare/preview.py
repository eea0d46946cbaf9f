"""How each file was read, shown before anything is stored."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import streamlit as st

from judging.ui import columns, encodings, messages, parts
from judging.ui.compare.inputs import FIELDS, Inputs
from judging.workflows.comparisons import Draft

_ROWS = 3


def show(draft: Draft, inputs: Inputs) -> None:
    roles = [role for role in FIELDS if role in draft.readings]
    for row in filter(None, (roles[:2], roles[2:5], roles[5:])):
        for role, column in zip(row, st.columns(max(len(row), 2)), strict=False):
            with column.container(border=True, key=f"reading-{role}", height="stretch", gap="xsmall"):
                _reading(draft, inputs, role)


def _reading(draft: Draft, inputs: Inputs, role: str) -> None:
    reading, source, field = draft.readings[role], inputs.given[role], FIELDS[role]
    table = islice(_understood(draft, role), _ROWS + 1)
    filled = [column for column in zip(*table, strict=True) if len(column) == 1 or any(column[1:])]
    headings, *rows = zip(*filled, strict=True)
    warnings = [messages.for_page(one.removeprefix(f"{reading.source}: ")) for one in reading.warnings]
    parts.draw("reading", field.label, source.name, reading, headings, rows, warnings)
    if isinstance(source, Path):
        encodings.offer(source)
        columns.offer_change(source, field.schema, inputs.options[role])


def _understood(draft: Draft, role: str) -> Iterator[Sequence[str]]:
    """The headings, then the rows as the comparison will use them."""
    runs = draft.runs
    if role in ("baseline", "candidate"):
        yield "Query", "Rank", "Document"
        for query_id, doc_ids in getattr(runs, role).items():
            yield from ((query_id, str(rank), doc_id) for rank, doc_id in enumerate(doc_ids, 1))
    elif role == "queries":
        yield "Query", "Text", "Stratum", "Description"
        yield from ((key, one.text, one.stratum, one.description) for key, one in runs.queries.items())
    elif role == "qrels":
        yield "Query", "Document", "Grade"
        for query_id, grades in runs.base.items():
            yield from ((query_id, doc_id, f"{grade:g}") for doc_id, grade in grades.items())
    else:
        yield "Document", "Title", "Text"
        run = runs.candidate if role == "candidate_docs" else runs.baseline
        for (query_id, doc_id), document in runs.texts.items():
            if role == "docs" or doc_id in run.get(query_id, ()):
                yield doc_id, document.title, document.text
