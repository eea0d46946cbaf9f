"""The fields for what a labeller sees of a document besides its text: further columns, and a picture."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import streamlit as st

from judging import ReadOptions
from judging.ui import columns, forms, uploads


def choose(key: str, files: Mapping[Path, ReadOptions]) -> tuple[ReadOptions, Path | None]:
    """Options that name columns of these documents files, and the zip of pictures, if one was given."""
    names = list(
        dict.fromkeys(name for path, options in files.items() for name in columns.of_documents(path, options))
    )
    if not names:
        st.caption("Upload the documents, and their columns can be chosen here.")
    first, second, third = st.columns(3)
    text = forms.kept(first.multiselect)(
        "Text columns",
        names,
        key=f"{key}.text",
        placeholder="The one called text",
        help="Together they make up the text that is graded. If one changes, the pair is graded again.",
    )
    show = forms.kept(second.multiselect)(
        "Displayed fields",
        names,
        key=f"{key}.show",
        placeholder="Such as brand and price",
        help="The labeller sees these too. They may change without voiding a grade.",
    )
    image = forms.kept(third.selectbox)(
        "Picture column",
        names,
        None,
        key=f"{key}.image",
        placeholder="None",
        help="Paths within the zip, or URLs.",
    )
    with st.container(key=f"field-{key.rpartition('.')[2]}-pictures"):
        zipped = uploads.one("Pictures, as a zip", f"{key}.pictures", type="zip")
    return ReadOptions(text=tuple(text), show=tuple(show), image=image), zipped


def naming(options: ReadOptions, chosen: ReadOptions) -> ReadOptions:
    return replace(options, text=chosen.text, show=chosen.show, image=chosen.image)
