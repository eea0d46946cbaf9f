"""A capture's answers so far, saved one by one so that it can go on after a failure."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from storage.errors import StorageError
from storage.formats.gate import stamps
from storage.formats.run_folders.manifests import is_capture
from storage.messages import Message, Option

JOURNAL_NAME = "unfinished-capture.jsonl"
_LOCK_NAME = ".capture.lock"


class Hit(NamedTuple):
    """One result."""

    doc_id: str
    score: float | None = None
    text: str = ""
    title: str = ""
    url: str = ""
    parent_id: str = ""
    fields: tuple[tuple[str, str], ...] = ()
    image: str = ""


class Journal:
    """Its first line says what is being captured, and each later line holds one answer."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def resume(self, plan: Mapping[str, Any]) -> list[dict[str, Any]]:
        """The answers saved under the same plan. A line that a crash cut short is dropped."""
        entries, whole = [], 0
        with self.path.open("ab+") as lines:
            lines.seek(0)
            for line in lines:
                try:
                    entries.append(dict(json.loads(line if line.endswith(b"\n") else b"")))
                except (TypeError, ValueError):
                    break
                whole += len(line)
            lines.truncate(whole if len(entries) > 1 else 0)
        header = {"format": stamps.FORMAT, **plan}
        if len(entries) <= 1:
            self.add(header)
        elif other := [name for name, value in header.items() if entries[0].get(name) != value]:
            raise StorageError(
                Message(
                    f"{self.path.parent} holds an unfinished capture that differs in: {', '.join(other)}. "
                    "Repeat that capture to finish it, or discard it with ",
                    Option("restart"),
                    ".",
                ),
                code="unfinished",
            )
        return entries[1:]

    def add(self, entry: Mapping[str, Any]) -> None:
        with self.path.open("ab") as lines:
            lines.write(json.dumps(entry).encode() + b"\n")

    def has_answers(self) -> bool:
        with suppress(FileNotFoundError), self.path.open("rb") as lines:
            return bool(lines.readline() and lines.readline())
        return False

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)


@contextmanager
def open_journal(folder: Path, *, replace: bool = False) -> Iterator[Journal]:
    """Refuses a folder that holds anything but an unfinished capture or, with `replace`, a finished one."""
    journal = Journal(folder / JOURNAL_NAME)
    used = folder.is_file() or any(path.name != _LOCK_NAME for path in folder.glob("*"))
    if used and not journal.path.exists():
        refusal = f"Cannot write {folder}: it exists and is not an empty folder. Name a new one"
        if not is_capture(folder):
            raise StorageError(f"{refusal}. Only a folder that holds a capture and nothing else is replaced.")
        if not replace:
            raise StorageError(
                Message(f"{refusal}, or replace its capture with ", Option("replace"), "."), code="exists"
            )
    made = [one for one in (folder, *folder.parents) if not one.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK_NAME).acquire(blocking=False)
    except Timeout:
        raise StorageError(f"Another capture is writing {folder}. Wait for it, or name another.") from None
    try:
        with lock:
            try:
                yield journal
            finally:
                if not journal.has_answers():
                    journal.discard()
    finally:
        # A capture that got no answer leaves nothing behind.
        with suppress(OSError):
            (folder / _LOCK_NAME).unlink(missing_ok=True)
            for one in made:
                one.rmdir()
