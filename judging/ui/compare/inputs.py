"""The fields for a new comparison's files, and for how to read them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from judging import ReadOptions
from judging.comparisons import Sources, Stored
from judging.evaluation.measures import MAX_CUTOFF
from judging.files import DOCUMENTS, MANIFEST_SUFFIX, QRELS, QUERIES, RUN, Schema, manifest_path
from judging.inputs.sources import UNITS
from judging.ui import columns, forms, literal, memo, session, uploads
from judging.ui.compare import engine, engine_fields, products
from judging.ui.vectors.fields import as_path


class Field(NamedTuple):
    label: str
    hint: str
    schema: Schema
    # Which stored inputs it can take.
    kind: str


FIELDS = {
    "baseline": Field("Baseline run", "The ranked results before your change.", RUN, "run"),
    "candidate": Field("Candidate run", "The ranked results after it.", RUN, "run"),
    "queries": Field("Queries", "Ids and texts, and optionally strata.", QUERIES, "queries"),
    "docs": Field("Documents", "Ids and texts, for the labeller to read.", DOCUMENTS, "docs"),
    "qrels": Field("Base qrels", "Grades that you have already, if any.", QRELS, "qrels"),
    "baseline_docs": Field(
        "Baseline's own chunks", "If the runs were chunked differently.", DOCUMENTS, "docs"
    ),
    "candidate_docs": Field(
        "Candidate's own chunks", "If the runs were chunked differently.", DOCUMENTS, "docs"
    ),
}
_ORDERS: tuple[Literal["score", "rank", "file"], ...] = ("score", "rank", "file")


@dataclass(frozen=True)
class Inputs:
    """Equal from one rerun to the next for as long as reading would give the same."""

    given: Mapping[str, Path | Stored]
    options: Mapping[str, ReadOptions]
    parent_separator: str | None
    unit: str | None
    keep_depth: int | None
    allow_other_run: bool
    pictures: Path | None = None

    def graded_in(self, words: Mapping[str, float]) -> "Inputs":
        """The base qrels may spell their grades as the scale's labels."""
        if "qrels" not in self.options:
            return self
        return replace(
            self, options={**self.options, "qrels": replace(self.options["qrels"], grade_words=words)}
        )

    def sources(self, baseline_run: str | None = None) -> Sources:
        given: dict[str, Any] = {"candidate": None, **self.given}
        more = tuple(given.pop(role) for role in self.given if role not in FIELDS)
        return Sources(
            **given,
            parent_separator=self.parent_separator,
            unit=self.unit,
            options_by_role=self.options,
            more=more,
            baseline_run=baseline_run,
            pictures=self.pictures,
        )


def field_of(role: str) -> Field:
    return FIELDS.get(role) or FIELDS["candidate"]._replace(label="Further candidate")


def gather(key: str, main_fields: DeltaGenerator) -> Inputs | None:
    """None until there are two runs, and while a field holds what it cannot use."""
    stored = session.workbench().comparisons.stored_inputs()
    given: dict[str, Path | Stored] = {}
    usable = True

    def row(*roles: str) -> None:
        nonlocal usable
        for role, column in zip(roles, st.columns(len(roles), border=True), strict=True):
            with column, st.container(key=f"field-{role}", gap="xsmall"):
                found = _field(role, f"{key}.{role}", stored[FIELDS[role].kind])
            usable &= found is not False
            if found:
                given[role] = found

    with main_fields:
        more: Sequence[Path | Stored]
        if engine.is_chosen(key):
            setup = engine_fields.gather(f"{key}.engine")
            row("queries", "docs", "qrels")
            more = engine.capture(key, setup, given.get("queries"), FIELDS["queries"].schema)
        else:
            row("baseline", "candidate")
            row("queries", "docs", "qrels")
            with st.expander("More candidates: pick the best of up to 20 runs"):
                more = _more_runs(key, stored["run"])
    for_products = st.expander("Products: fields and pictures")
    with st.expander("Chunks: the runs return pieces of documents"):
        left, right = st.columns(2)
        separator = forms.kept(left.text_input)(
            "Parent separator",
            key=f"{key}.separator",
            placeholder="Such as #, if faq#3 is a chunk of faq",
            help="Rolls chunks up, so that whole documents are judged. A parent_id column does the same.",
        )
        unit = forms.kept(right.selectbox)(
            "Judge by",
            UNITS,
            None,
            key=f"{key}.unit",
            placeholder="Decide from the files",
            help="Left blank: by chunk if each run has its own texts and no parents, else by document.",
        )
        row("baseline_docs", "candidate_docs")
    with st.expander("How to read the files"):
        left, right = st.columns(2)
        order_by = forms.kept(left.selectbox)(
            "Order results by",
            _ORDERS,
            None,
            key=f"{key}.order",
            placeholder="Decide from the files",
            help="For a run whose scores and ranks disagree. “file” keeps the order in which the results were saved.",
        )
        keep_depth = forms.kept(right.number_input)(
            "Results to keep",
            1,
            MAX_CUTOFF,
            None,
            key=f"{key}.keep",
            placeholder="1,000, or 100 of a large run",
            help="For each query. Measures such as recall@50 can look this deep.",
        )
        other_run = forms.kept(st.checkbox)(
            "Accept diff-only qrels made for other runs", key=f"{key}.other_run"
        )
    if more:
        runs = [*(given.pop(role) for role in ("baseline", "candidate") if role in given), *more]
        roles = ["baseline", "candidate", *(f"candidate_{n}" for n in range(2, len(runs)))]
        given |= dict(zip(roles, runs, strict=False))
    options = {
        role: columns.options_for(source, order_by=order_by)
        for role, source in given.items()
        if isinstance(source, Path)
    }
    files = {
        path: options[role]
        for role, path in given.items()
        if role.endswith("docs") and isinstance(path, Path)
    }
    with for_products:
        chosen, pictures = products.choose(f"{key}.new", files)
    for role in ("docs", "baseline_docs", "candidate_docs"):
        options[role] = products.naming(options.get(role, ReadOptions()), chosen)
    if not usable or not (more or given.keys() >= {"baseline", "candidate"}):
        return None
    return Inputs(given, options, separator or None, unit, keep_depth, other_run, pictures)


def _more_runs(key: str, stored: Sequence[str]) -> list[Path | Stored]:
    left, right = st.columns(2)
    with left, st.container(key="field-more"):
        paths = uploads.several(
            "More runs",
            f"{key}.more",
            help="Each is named after its file. One file may hold several systems.",
        )
    picked = (
        forms.kept(right.multiselect)("Or stored runs", stored, key=f"{key}.more_stored") if stored else []
    )
    folder = as_path(
        forms.kept(right.text_input)(
            "Or a folder on this machine",
            key=f"{key}.folder",
            placeholder="path/to/sweep",
            help="A run folder, or a folder of them such as a grid's. Their settings and costs come too.",
        )
    )
    return [*paths, *map(Stored, picked), *([Path(folder)] if folder else [])]


def _field(role: str, key: str, stored: Sequence[str]) -> Path | Stored | Literal[False] | None:
    field = FIELDS[role]
    st.markdown(f"**{field.label}**  \n:small[:gray[{field.hint}]]")
    picked = None
    paths = uploads.several(
        field.label, key, accept_multiple_files=role == "qrels", label_visibility="collapsed"
    )
    if paths:
        return _qrels_among(paths) if role == "qrels" else paths[0]
    if stored:
        picked = forms.kept(st.selectbox)(
            f"{field.label}, stored",
            stored,
            None,
            key=f"{key}.stored",
            placeholder="Or a comparison's texts" if field.kind == "docs" else "Or pick a stored one",
            label_visibility="collapsed",
        )
    return Stored(picked) if picked else None


def _qrels_among(paths: Sequence[Path]) -> Path | Literal[False]:
    """An export's manifest may come with it. The readers find it by its name."""
    qrels = [path for path in paths if not path.name.endswith(MANIFEST_SUFFIX)]
    if len(qrels) != 1:
        literal.error("Give one qrels file. If Diffset exported it, add its .manifest.json too.")
        return False
    expected = manifest_path(qrels[0].with_suffix("") if qrels[0].suffix == ".gz" else qrels[0])
    for stray in set(paths) - {qrels[0], expected, manifest_path(qrels[0])}:
        literal.error(f"{stray.name} is not the manifest of {qrels[0].name}, which would be {expected.name}.")
        return False
    if len(paths) == 1:
        return qrels[0]
    return memo.remembered(
        "qrels", paths, lambda: uploads.side_by_side(qrels[0], *set(paths) - {qrels[0]})
    ).path
