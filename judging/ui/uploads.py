"""Uploads as files for the readers. They keep their names, since `qrels-v4.txt` names a version."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from itertools import count
from pathlib import Path
from typing import Any
from weakref import WeakSet

import streamlit as st
from streamlit.typing import UploadedFile

from judging import StorageError
from judging.ui import forms

_PREFIX = "diffset-upload-"
_MOST_NAME_BYTES = 240
_folders: WeakSet[tempfile.TemporaryDirectory[str]] = WeakSet()


@dataclass(frozen=True)
class Temporary:
    path: Path
    # Removes itself once no form holds it.
    folder: tempfile.TemporaryDirectory[str]


def temporary(field: str, name: str) -> Temporary:
    """A path in a new folder, which is named after the field so as to tell apart two runs of one name."""
    _folders.add(folder := tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True))
    Path(folder.name, field).mkdir()
    return Temporary(Path(folder.name, field, name), folder)


def remove_all() -> None:
    for folder in list(_folders):
        folder.cleanup()


def file_name(name: str) -> str:
    """What the browser sent is never trusted as a path."""
    base = "".join(filter(str.isprintable, re.split(r"[/\\]", name)[-1]))
    if os.name == "nt":
        base = re.sub(r'[:*?"<>|]', "_", base)
    return base.encode()[-_MOST_NAME_BYTES:].decode(errors="ignore").strip(". ") or "upload"


def one(label: str, key: str, **options: Any) -> Path | None:
    return next(iter(several(label, key, accept_multiple_files=False, **options)), None)


def several(label: str, key: str, *, accept_multiple_files: bool = True, **options: Any) -> tuple[Path, ...]:
    """A field whose files are kept like the rest of its form. The key's last word names a file's folder.

    No script can put a file back into the browser's own box, so those from before a reload are listed under it.
    """
    slot, last_in_box = f"{key}.files", f"{key}.in_box"
    files: dict[str, Temporary] = forms.own(slot, {})

    def in_box() -> dict[str, UploadedFile]:
        given = st.session_state.get(key) or []
        return {file.file_id: file for file in (given if isinstance(given, list) else [given]) if file}

    def take_out(*gone: str) -> None:
        forms.keep(slot, {which: file for which, file in forms.own(slot, files).items() if which not in gone})

    st.file_uploader(
        label,
        key=key,
        accept_multiple_files=accept_multiple_files,
        # The box is empty after a visit to another page too, but only the user's own doing calls this.
        on_change=lambda: take_out(*st.session_state.get(last_in_box, set()) - in_box().keys()),
        **options,
    )
    shown = in_box()
    st.session_state[last_in_box] = set(shown)
    for which in [which for which in shown if which not in files]:
        files = dict(files) if accept_multiple_files else {}
        name, taken = key.rpartition(".")[2], {file.path.parent.name for file in files.values()}
        if accept_multiple_files:
            name = next(one for number in count(1) if (one := f"{name}-{number}") not in taken)
        with _writing():
            files[which] = temporary(name, file_name(shown[which].name))
            files[which].path.write_bytes(shown[which].getbuffer())
        forms.keep(slot, files)
    for which in [which for which in files if which not in shown]:
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
            st.html(f'<p class="literal kept-file" dir="auto">{escape(files[which].path.name)}</p>')
            st.button("Remove", f"{key}.{which}", type="tertiary", on_click=take_out, args=(which,))
    return tuple(file.path for file in files.values())


def side_by_side(main: Path, *others: Path) -> Temporary:
    """A copy of `main` with the others beside it, where a reader looks for them."""
    with _writing():
        together = temporary(main.parent.name, main.name)
        for path in (main, *others):
            shutil.copy(path, together.path.parent)
    return together


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"Cannot hold the upload: {error.strerror}. Make room in the server's temporary folder."
        ) from error


def without_folders(message: str) -> str:
    start = re.escape(str(Path(tempfile.gettempdir(), _PREFIX)))
    for folder in set(re.findall(rf"{start}\w+[/\\][\w-]+[/\\]", message)):
        message = message.replace(folder, "")
    return message
