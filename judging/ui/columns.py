"""Letting the user say which column of an upload plays which role."""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

import streamlit as st

from judging.ui import encodings, literal, messages
from judging.ui.memo import remembered
from storage.errors import InputError, UnknownColumnsError
from storage.formats.records import ReadOptions
from storage.formats.retrieval.documents import DOCUMENTS
from storage.formats.tables.columns import Schema, listed
from storage.formats.tables.delimited import SEPARATORS, TextRows
from storage.formats.tables.reader import open_table

_MAPPINGS = "columns.mappings"
_LABELS = {
    "query_id": "Query id",
    "doc_id": "Document id",
    "score": "Score (highest first)",
    "rank": "Rank (lowest first)",
    "parent_id": "Parent document id",
    "url": "URL",
}


def _label(role: str) -> str:
    return _LABELS.get(role, role.replace("_", " ").capitalize())


def mapping(path: Path) -> dict[str, str]:
    """The user's choices for this upload. They outlast the boxes, which come and go with the errors."""
    mappings: dict[Path, dict[str, str]] = st.session_state.setdefault(_MAPPINGS, {})
    return mappings.setdefault(path, {})


def explain(error: Exception, path: Path, schema: Schema, options: ReadOptions) -> None:
    """Says why an upload was refused, and offers the choice of columns that may put it right."""
    if not isinstance(error, UnknownColumnsError) or len(error.found) < len(schema.groups):
        literal.error(messages.for_page(str(error)))
        encodings.offer(path, error)
        offer_change(path, schema, options)
        return
    missing = [group for group in schema.groups if group[0] in error.missing]
    literal.warning(
        f"{path.name} cannot be read as {schema.kind} yet: no column is known for "
        f"{', '.join(map(' or '.join, missing))}. The columns found are {listed(error.found, 30)}. "
        "Say which is which, or upload another file."
    )
    encodings.offer(path)
    asked = {*mapping(path), *chain(*missing)}
    _choose(path, [role for role in schema.roles if role in asked], error.found, {})


def offer_change(path: Path, schema: Schema, options: ReadOptions, label: str = "Change columns") -> None:
    header, guessed = remembered(
        f"header.{path.parent.name}", (path, options), lambda: _header(path, schema, options)
    )
    if len(header) > 1:
        with st.expander(label, type="compact", key=f"columns.{path.parent}"):
            _choose(path, list(schema.roles), header, guessed)


def of_documents(path: Path, options: ReadOptions) -> Sequence[str]:
    return remembered(
        f"header.{path.parent.name}", (path, options), lambda: _header(path, DOCUMENTS, options)
    )[0]


def _header(path: Path, schema: Schema, options: ReadOptions) -> tuple[Sequence[str], Mapping[str, str]]:
    """The columns that can be chosen, and those that are."""
    try:
        table = open_table(path, schema, options)
    except InputError as error:
        return error.found if isinstance(error, UnknownColumnsError) else (), {}
    if isinstance(table.rows, TextRows) and table.layout not in SEPARATORS.values():
        # Without a header, as in TREC, a field's place decides its role.
        return (), {}
    return [name for name in table.header if name], table.columns


def _choose(path: Path, roles: Sequence[str], header: Sequence[str], guessed: Mapping[str, str]) -> None:
    chosen = mapping(path)

    def remember(role: str, key: str) -> None:
        chosen.pop(role, None)
        if st.session_state[key] is not None:
            chosen[role] = st.session_state[key]

    with st.container(horizontal=True):
        for role in roles:
            key = f"columns.{path.parent}.{role}"
            shown = chosen.get(role, guessed.get(role))
            st.session_state[key] = shown if shown in header else None
            st.selectbox(
                _label(role),
                header,
                None,
                key=key,
                placeholder="None",
                on_change=remember,
                args=(role, key),
                width=160,
            )
