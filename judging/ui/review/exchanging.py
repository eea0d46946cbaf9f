"""Bundles: downloading a comparison, and merging one that came back."""

from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from judging import ERRORS
from judging.evaluation.names import MAX_NAME_LENGTH
from judging.files import BUNDLE_SUFFIX
from judging.judgments.review import Overview
from judging.ui import flash, forms, literal, messages, session, uploads

_FORM = "review.bundle"
_TAKE_SETTINGS = "Take the bundle's settings and texts"


def show(overview: Overview) -> None:
    out, back = st.columns(2, border=True)
    with out:
        _send_out(overview.name)
    with back:
        take_in()


def _send_out(name: str) -> None:
    bundles = session.workbench().bundles

    def bundle() -> bytes:
        with TemporaryDirectory(prefix="diffset-bundle-") as folder:
            return bundles.export(name, Path(folder)).path.read_bytes()

    st.subheader("Send this comparison", anchor=False)
    st.caption(
        "One file with both runs, the texts, the base qrels and every grade so far. "
        "Whoever imports it can grade on their own machine, and send a bundle back."
    )
    file_name = "".join(letter if letter.isalnum() else "-" for letter in name) + BUNDLE_SUFFIX
    st.download_button(
        "Download the bundle", bundle, file_name, icon=":material/download:", on_click="ignore"
    )


def take_in() -> None:
    st.subheader("Import a bundle", anchor=False)
    st.caption(
        "It merges into the comparison that it is a copy of, or else adds it. Merging twice changes nothing."
    )
    key = forms.current(_FORM)
    file = uploads.one("Bundle", f"{key}.bundle", label_visibility="collapsed")
    name = forms.kept(st.text_input)(
        "Name",
        max_chars=MAX_NAME_LENGTH,
        placeholder="The comparison that it fits",
        key=f"{key}.name",
    )
    take_settings = forms.kept(st.checkbox)(_TAKE_SETTINGS, key=f"{key}.take")
    if st.button("Import", type="primary", disabled=file is None) and file is not None:
        try:
            imported = session.workbench().bundles.merge(
                file, name=name.strip() or None, take_settings=take_settings
            )
        except ERRORS as error:
            literal.error(messages.for_page(error.message))
            return
        forms.empty(_FORM)
        session.choose_comparison(imported.name)
        flash.rerun_with(imported.summary, imported.warnings)
