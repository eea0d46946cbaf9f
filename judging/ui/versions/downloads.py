"""A version's export, as files to download."""

import io
import os
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from tempfile import TemporaryDirectory

import streamlit as st

from judging import ERRORS, JudgingError
from judging.errors import counted
from judging.files import EXPORT_FORMATS
from judging.judgments.versions import Version
from judging.judgments.versions.exporting import Export
from judging.ui import forms, literal, messages, session
from judging.ui.memo import remembered


@dataclass(frozen=True)
class _Written:
    export: Export
    # By file name.
    contents: Mapping[str, bytes]


def show(version: Version, comparison: str | None) -> None:
    formats = [name for name, one in EXPORT_FORMATS.items() if comparison or not one.keyed_by_text]
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        format = forms.kept(st.selectbox)(
            "Format", formats, format_func=_describe, key="export.format", width=420
        )
        with_base = bool(comparison and version.base) and forms.kept(st.checkbox)(
            "Include the base qrels", key="export.with_base"
        )
    revision = comparison and session.workbench().reports.revision(comparison)
    with st.spinner("Writing the export"):
        written = remembered(
            "export",
            (version, revision, format, with_base),
            lambda: _write(comparison or version.name, format, with_base, main_version=not comparison),
        )
    export = written.export
    messages.warn(export.warnings)
    files = [
        ("Qrels", export.path, counted(export.grades, "grade")),
        ("Manifest", export.manifest, "keep it beside the qrels, since it says which runs they may score"),
        *(
            (label, path, "with the ids that were judged")
            for label, path in zip(("Baseline run", "Candidate run"), export.runs, strict=False)
        ),
    ]
    for label, path, about in files:
        with st.container(horizontal=True, vertical_alignment="center"):
            _button(label, written.contents[path.name], path.name, primary=path == export.path)
            literal.text(f"{path.name}: {about}")
    _button("All as a zip", lambda: _zipped(written.contents), f"{export.version}.zip")


def _describe(format: str) -> str:
    return EXPORT_FORMATS[format].description


def _button(label: str, data: bytes | Callable[[], bytes], name: str, *, primary: bool = False) -> None:
    st.download_button(
        label,
        data,
        name,
        icon=":material/download:",
        type="primary" if primary else "secondary",
        on_click="ignore",
        width=170,
    )


def _write(name: str, format: str, with_base: bool, *, main_version: bool = False) -> _Written:
    with TemporaryDirectory(prefix="diffset-export-") as folder:
        try:
            export = session.workbench().versions.export(
                name, folder, format=format, with_base=with_base, main_version=main_version
            )
        except ERRORS as error:
            raise JudgingError(error.message.replace(folder + os.sep, "")) from error
        paths = (export.path, export.manifest, *export.runs)
        return _Written(export, {path.name: path.read_bytes() for path in paths})


def _zipped(contents: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return packed.getvalue()
