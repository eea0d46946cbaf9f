"""Letting the user say which row of an upload is its header, and which column plays which role."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import streamlit as st

from judging import ReadOptions
from judging.errors import some
from judging.inspecting import KINDS, NO_COLUMN, Columns, Schema, UnknownColumnsError, columns_of
from judging.ui import encodings, forms, literal, messages, parts
from judging.ui.memo import remembered

_MAPPINGS = "columns.mappings"
_HEADER_ROWS = "columns.header_rows"
_PARTS = Path(__file__).with_suffix(".html")
_LABELS = {
    "query_id": "Query id",
    "doc_id": "Document id",
    "score": "Score (highest first)",
    "rank": "Rank (lowest first)",
    "parent_id": "Parent document id",
    "url": "URL",
    "system": "Run's name",
}


def _label(role: str) -> str:
    return _LABELS.get(role, role.replace("_", " ").capitalize())


def mapping(path: Path) -> dict[str, str]:
    """The user's choices for this upload. They outlast the boxes, which come and go with the errors."""
    mappings: dict[Path, dict[str, str]] = forms.own(_MAPPINGS, {})
    return mappings.setdefault(path, {})


def _header_rows() -> dict[Path, int | None]:
    return forms.own(_HEADER_ROWS, {})


def options_for(path: Path, **others: Any) -> ReadOptions:
    """All that the user has said about how to read this upload."""
    header_row = _header_rows().get(path)
    return ReadOptions(encodings.of(path), dict(mapping(path)), header_row=header_row, **others)


def explain(error: Exception, path: Path, schema: Schema, options: ReadOptions) -> None:
    """Says why an upload was refused, and offers the choice of columns that may put it right."""
    if not isinstance(error, UnknownColumnsError) or not error.found:
        literal.error(messages.for_page(getattr(error, "message", str(error))))
        encodings.offer(path, error)
        offer_change(path, schema, options, expanded=getattr(error, "code", None) == "rival_columns")
        return
    missing = [group for group in schema.groups if group[0] in error.missing]
    literal.warning(
        f"{path.name} cannot be read as {schema.kind} yet: no column is known for "
        f"{', '.join(map(' or '.join, missing))}. The columns found are {some(error.found, 30)}. "
        "Say which is which, or upload another file."
    )
    encodings.offer(path)
    found = _columns(path, schema, options)
    asked = {*mapping(path), *found.roles, *chain(*missing), *chain(*schema.groups)}
    _choose(path, [role for role in schema.roles if role in asked], found)


def offer_change(
    path: Path, schema: Schema, options: ReadOptions, label: str = "Change columns", *, expanded: bool = False
) -> None:
    found = _columns(path, schema, options)
    if len(found.names) > 1 or found.first_rows:
        with st.expander(label, expanded, type="compact", key=f"columns.{path.parent}"):
            _choose(path, list(schema.roles), found)


def of_documents(path: Path, options: ReadOptions) -> Sequence[str]:
    return _columns(path, KINDS["docs"], options).names


def _columns(path: Path, schema: Schema, options: ReadOptions) -> Columns:
    return remembered(
        f"header.{path.parent.name}", (path, options), lambda: columns_of(path, schema, options)
    )


def _choose(path: Path, roles: Sequence[str], found: Columns) -> None:
    chosen = mapping(path)

    def remember(role: str, key: str) -> None:
        name = st.session_state[key]
        # A column plays one role, so choosing it for another takes it from the first.
        for other in [
            other
            for other, taken in chosen.items()
            if taken == name and {role, other} != {"query_id", "text"}
        ]:
            del chosen[other]
        chosen[role] = NO_COLUMN if name is None else name

    if found.first_rows:
        parts.draw("first_rows", found.first_rows, found.header_row, file=_PARTS)
    with st.container(horizontal=True):
        if found.first_rows:
            _choose_header_row(path, found)
        for role in roles if found.names else ():
            key = f"columns.{path.parent}.{role}"
            shown = chosen.get(role, found.roles.get(role))
            st.session_state[key] = shown if shown in found.names else None
            st.selectbox(
                _label(role),
                found.names,
                None,
                key=key,
                placeholder="None",
                on_change=remember,
                args=(role, key),
                width=160,
            )


def _choose_header_row(path: Path, found: Columns) -> None:
    key = f"columns.{path.parent}.header row"

    def remember() -> None:
        _header_rows()[path] = st.session_state[key]
        # They named the old header's columns.
        mapping(path).clear()

    numbers = sorted({0, found.header_row or 0, *(number for number, _ in found.first_rows)})
    st.session_state[key] = found.header_row
    st.selectbox(
        "Header row",
        numbers,
        None,
        format_func=lambda number: f"Row {number}" if number else "No header",
        key=key,
        placeholder="Find it",
        on_change=remember,
        width=160,
    )
