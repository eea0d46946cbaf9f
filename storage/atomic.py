"""Writing a file so that it is either whole or absent."""

import json
import os
import shutil
import sys
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from storage.errors import StorageError

DRAFT_SUFFIX = ".partial"
_IN_USE = "in-use.lock"
# Far longer than it takes a new folder to get its lock, or a file that is being written to grow.
_GRACE_SECONDS = 60


def _draft_in(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}{DRAFT_SUFFIX}"


def cannot_write(path: Path, error: OSError) -> StorageError:
    return StorageError(
        f"Cannot write {path}: {error.strerror or error}. "
        "Check that the folder is writable and the disk has room, then try again."
    )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft beside `path`, which takes its place once the block ends without an error."""
    # A link stays, and what it points to is replaced.
    target = Path(os.path.realpath(path))
    draft = _draft_in(target.parent)
    try:
        if path.exists() and not path.is_file():
            raise StorageError(f"Cannot write {path}: it is a folder, pipe or device. Name an ordinary file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        move(draft, target)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        # DuckDB keeps a .wal beside a database, even a draft.
        for left in (draft, draft.with_name(f"{draft.name}.wal")):
            with suppress(OSError):
                left.unlink()


def flush(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        # There, fsync stops at the drive's own cache. Some file systems offer nothing more.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def move(draft: Path, path: Path) -> None:
    """Once it returns, not even a power cut undoes it."""
    with draft.open("rb+") as written:
        flush(written.fileno())
    draft.replace(path)
    # Windows and some network drives cannot flush a folder.
    with suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            flush(folder)
        finally:
            os.close(folder)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(text.encode())


def write_json(path: Path, fields: Mapping[str, object]) -> None:
    write_text(path, json.dumps(fields, indent=2, allow_nan=False) + "\n")


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A folder that lasts for the block. If `parent` had to be made for it and stays empty, that goes too."""
    parent = parent.absolute()
    made = [folder for folder in (parent, *parent.parents) if not folder.exists()]
    drafts = _draft_in(parent)
    try:
        drafts.mkdir(0o700, parents=True)
        with FileLock(drafts / _IN_USE):
            yield drafts
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
        with suppress(OSError):
            for folder in made:
                folder.rmdir()


def clear_abandoned(folder: Path) -> int:
    """Removes the drafts that killed processes left, and none that is still in use. Returns how many."""
    cleared = 0
    for draft in folder.glob(f".{'[0-9a-f]' * 32}{DRAFT_SUFFIX}*"):
        with suppress(OSError):
            if (draft / _IN_USE).exists():
                # A lock dies with its process. If that is alive, this raises.
                FileLock(draft / _IN_USE).acquire(blocking=False).lock.release()
            elif time.time() - draft.stat().st_mtime < _GRACE_SECONDS:
                continue
            (shutil.rmtree if draft.is_dir() else os.unlink)(draft)
            cleared += 1
    return cleared
