"""Immutable Parquet files, named by the hash of their rows: runs, queries, qrels, pools and texts."""

import glob
import hashlib
import json
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import duckdb

from storage import atomic, engine
from storage.errors import MissingFileError, WorkspaceError
from storage.fingerprints import HASH_LENGTH
from storage.messages import Action, Message

Row: TypeAlias = tuple[Any, ...]

COLUMNS: dict[str, dict[str, str]] = {
    # doc_ids is a list packed as in `Rankings`.
    "run": {"query_id": "VARCHAR", "doc_ids": "VARCHAR"},
    "queries": {
        "query_id": "VARCHAR",
        "text": "VARCHAR",
        "stratum": "VARCHAR",
        "description": "VARCHAR",
        "weight": "DOUBLE",
        "chance": "DOUBLE",
    },
    # Only a model's grade names its source.
    "qrels": {
        "query_id": "VARCHAR",
        "doc_id": "VARCHAR",
        "grade": "DOUBLE",
        "text_hash": "VARCHAR",
        "source": "VARCHAR",
    },
    "pool": {"query_id": "VARCHAR", "doc_id": "VARCHAR", "text_hash": "VARCHAR"},
    # Sorted by hash, so that a look-up reads few row groups.
    "texts": {"text_hash": "VARCHAR", "title": "VARCHAR", "text": "VARCHAR", "url": "VARCHAR"},
    # What a pair shows beside its text. `fields` is a JSON list of names and values.
    "display": dict.fromkeys(["query_id", "doc_id", "url", "image", "fields"], "VARCHAR"),
    # One run's own documents and chunks, by its own ids. Their texts are in the comparison's "texts".
    "passages": dict.fromkeys(["doc_id", "parent_id", "text_hash", "url", "image", "fields"], "VARCHAR"),
    # Thumbnails, in base64.
    "pictures": {"hash": "VARCHAR", "data": "VARCHAR"},
}
# The columns after these came with a later format. A row ends at its last value, so that old hashes hold.
FIRST_WIDTHS = {
    "run": 2,
    "queries": 4,
    "qrels": 4,
    "pool": 3,
    "texts": 4,
    "display": 5,
    "passages": 6,
    "pictures": 2,
}
_ROWS_AT_ONCE = 2048
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_connecting = threading.Lock()


@cache
def _memory() -> engine.Connection:
    return engine.connect()


@contextmanager
def _cursor() -> Iterator[engine.Connection]:
    """Parquet is read apart from the workspace's database, so that it never holds up a grade."""
    with engine.in_use():
        with _connecting:
            cursor = _memory().cursor()
        with cursor:
            yield cursor


def lines(rows: Iterable[Row]) -> Iterator[bytes]:
    """What a file's hash is taken over."""
    return (f"{_encode(row)}\n".encode() for row in rows)


def hash_rows(rows: Iterable[Row]) -> str:
    digest = hashlib.sha256()
    for line in lines(rows):
        digest.update(line)
    return digest.hexdigest()[:HASH_LENGTH]


@dataclass(frozen=True)
class BulkStore:
    folder: Path

    def path(self, kind: str, content_hash: str) -> Path:
        return self.folder / f"{kind}-{content_hash}.parquet"

    def rows(
        self, kind: str, content_hash: str, keys: Collection[str] | None = None, *, by: str | None = None
    ) -> Iterator[Row]:
        """The rows in their stored order; with `keys`, those that have one in the column `by`, or else the first."""
        path, width = self.path(kind, content_hash), FIRST_WIDTHS[kind]
        sql = "SELECT * FROM read_parquet(?, hive_partitioning = false)"
        values: list[object] = [glob.escape(str(path.absolute()))]
        if keys is not None:
            if by:
                # A file of the first format may lack the column.
                sql = f"FROM ({sql} UNION ALL BY NAME SELECT NULL::VARCHAR AS {by} WHERE false)"
            sql += f" WHERE {by or next(iter(COLUMNS[kind]))} IN ({', '.join('?' * len(keys)) or 'NULL'})"
            values += keys
        try:
            with _cursor() as cursor:
                cursor.execute(sql, values)
                while batch := cursor.fetchmany(_ROWS_AT_ONCE):
                    yield from batch if len(batch[0]) == width else (_trimmed(row, width) for row in batch)
        except (duckdb.Error, UnicodeDecodeError) as error:
            raise _damaged(path, str(error).splitlines()[0]) from error

    def keys(self, kind: str, content_hash: str) -> set[str]:
        """The values of the first column, for which the others need not be read."""
        path = self.path(kind, content_hash)
        sql = f"SELECT {next(iter(COLUMNS[kind]))} FROM read_parquet(?, hive_partitioning = false)"
        try:
            with _cursor() as cursor:
                return {key for (key,) in cursor.execute(sql, [glob.escape(str(path.absolute()))]).fetchall()}
        except (duckdb.Error, UnicodeDecodeError) as error:
            raise _damaged(path, str(error).splitlines()[0]) from error

    def verified_lines(self, kind: str, content_hash: str) -> Iterator[bytes]:
        """The rows as JSON Lines. It raises at the end if they are not those that the file is named for."""
        digest = hashlib.sha256()
        for line in lines(self.rows(kind, content_hash)):
            digest.update(line)
            yield line
        if digest.hexdigest()[:HASH_LENGTH] != content_hash:
            raise _damaged(self.path(kind, content_hash), "its rows do not match its hash")

    @contextmanager
    def staging(self) -> Iterator["Staging"]:
        """Files are written apart, and join the store only through `Staging.published`."""
        try:
            with atomic.draft_folder(self.folder.parent) as drafts:
                yield Staging(self, drafts)
        except (OSError, duckdb.IOException) as error:
            raise WorkspaceError(
                f"Cannot write to the workspace {self.folder.parent} ({getattr(error, 'strerror', error)}). "
                "Nothing was changed. Make the folder writable or free some disk space, then try again."
            ) from error


def _trimmed(row: Row, shortest: int) -> Row:
    while len(row) > shortest and row[-1] is None:
        row = row[:-1]
    return row


def _damaged(path: Path, cause: str) -> WorkspaceError:
    message = Message(
        f"{path} is missing or damaged ({cause}). Run ",
        Action("check"),
        ", and bring a backup back with ",
        Action("restore"),
        ".",
    )
    return WorkspaceError(message) if path.exists() else MissingFileError(message, path)


@dataclass(frozen=True)
class LayeredStore(BulkStore):
    """Reads from `beneath` what its own folder lacks."""

    beneath: BulkStore

    def path(self, kind: str, content_hash: str) -> Path:
        own = super().path(kind, content_hash)
        return own if own.exists() else self.beneath.path(kind, content_hash)


@dataclass(frozen=True)
class Staging:
    store: BulkStore
    drafts: Path

    @property
    def as_published(self) -> BulkStore:
        """The store as it would be with the drafts in it."""
        return LayeredStore(self.drafts, self.store)

    def add(self, kind: str, rows: Iterable[Row]) -> str:
        """Makes a draft of these rows, and returns their hash."""
        spool, digest, longest = self.drafts / "rows.jsonl", hashlib.sha256(), 0
        with spool.open("wb") as stream:
            for line in lines(rows):
                digest.update(line)
                longest = max(longest, len(line))
                stream.write(b'{"row":' + line[:-1] + b"}\n")
        content_hash = digest.hexdigest()[:HASH_LENGTH]
        stored = self.store.path(kind, content_hash)
        if not (target := self.drafts / stored.name).exists():
            try:
                # Held on to, since deleting another comparison may take it out of the store meanwhile.
                target.hardlink_to(stored)
            except OSError:
                with atomic.replacing(target) as draft:
                    _convert(spool, longest, list(COLUMNS[kind].items()), draft)
        spool.unlink()
        return content_hash

    @contextmanager
    def published(self, only: Collection[tuple[str, str]] | None = None) -> Iterator[None]:
        """Moves the drafts, or `only` those of these kinds and hashes, into the store, and out if the block fails.

        Use it inside the transaction that refers to them, so that no other import can come to rely on them first.
        """
        moved, wanted = [], {self.store.path(*file) for file in only or ()}
        try:
            self.store.folder.mkdir(exist_ok=True)
            for draft in self.drafts.glob("*.parquet"):
                stored = self.store.folder / draft.name
                if not stored.exists() and (only is None or stored in wanted):
                    moved.append(stored)
                    atomic.move(draft, stored)
            yield
        except BaseException:
            for stored in moved:
                stored.unlink(missing_ok=True)
            raise


def _convert(spool: Path, longest_line: int, columns: Sequence[tuple[str, str]], target: Path) -> None:
    selected = ", ".join(f'"row"[{place}]::{kind} AS {name}' for place, (name, kind) in enumerate(columns, 1))
    with _cursor() as cursor:
        cursor.execute(
            f"""COPY (
                SELECT {selected} FROM read_json($spool, format = 'newline_delimited', hive_partitioning = false,
                    columns = {{'row': 'VARCHAR[]'}}, maximum_object_size = {longest_line + 2**20})
            ) TO $target (FORMAT parquet, ROW_GROUP_SIZE {_ROWS_AT_ONCE}, USE_TMP_FILE false)""",
            {"spool": glob.escape(str(spool)), "target": str(target)},
        )
