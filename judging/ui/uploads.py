"""Uploads as files for the readers. They keep their names, since `qrels-v4.txt` names a version."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from weakref import WeakSet

import streamlit as st
from streamlit.typing import UploadedFile

from judging import StorageError

_KEPT = "uploads.kept"
_MOST_NAME_BYTES = 240
_folders: WeakSet[TemporaryDirectory[str]] = WeakSet()


@dataclass(frozen=True)
class _Kept:
    file_ids: tuple[str, ...]
    # Removes itself once the session, or a later upload, lets go of it.
    folder: TemporaryDirectory[str]
    paths: tuple[Path, ...]


def _folder() -> TemporaryDirectory[str]:
    _folders.add(folder := TemporaryDirectory(prefix="diffset-upload-", ignore_cleanup_errors=True))
    return folder


def remove_all() -> None:
    for folder in list(_folders):
        folder.cleanup()


def file_name(name: str) -> str:
    """What the browser sent is never trusted as a path."""
    base = "".join(filter(str.isprintable, re.split(r"[/\\]", name)[-1]))
    if os.name == "nt":
        base = re.sub(r'[:*?"<>|]', "_", base)
    return base.encode()[-_MOST_NAME_BYTES:].decode(errors="ignore").strip(". ") or "upload"


def keep(field: str, files: Sequence[UploadedFile]) -> tuple[Path, ...]:
    """Writes a field's files side by side, once. The folder's name tells apart two runs of one name."""
    kept: dict[str, _Kept] = st.session_state.setdefault(_KEPT, {})
    file_ids = tuple(file.file_id for file in files)
    if not files:
        kept.pop(field, None)
        return ()
    if field not in kept or kept[field].file_ids != file_ids:
        try:
            folder = _folder()
            inside = Path(folder.name, field)
            inside.mkdir()
            paths = tuple(inside / file_name(file.name) for file in files)
            for file, path in zip(files, paths, strict=True):
                path.write_bytes(file.getbuffer())
        except OSError as error:
            raise StorageError(
                f"Cannot hold the upload: {error.strerror}. Make room in the server's temporary folder."
            ) from error
        kept[field] = _Kept(file_ids, folder, paths)
    return kept[field].paths


def new_folder(field: str) -> Path:
    """An empty folder for files that stand in for uploads. It takes the place of the field's last one."""
    folder = _folder()
    st.session_state.setdefault(_KEPT, {})[field] = _Kept((), folder, (Path(folder.name, field),))
    return Path(folder.name, field)


def without_folders(message: str) -> str:
    for kept in st.session_state.get(_KEPT, {}).values():
        message = message.replace(f"{kept.paths[0].parent}{os.sep}", "")
    return message
