"""The bundle file: a header, and a comparison's bulk data and log as JSON Lines.

Parquet stays out of it, so that the only thing to parse a stranger's bytes is the JSON reader.
"""

import hashlib
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from storage.errors import InputError, StorageError
from storage.fingerprints import HASH_LENGTH
from storage.formats.limits import MAX_GRADE, MAX_WEIGHT, MB, is_bomb
from storage.messages import Action, Message
from storage.workspace import archives, bulk
from storage.workspace.archives import BUNDLE, ArchiveSource
from storage.workspace.bulk import BulkStore, Row, Staging
from storage.workspace.repositories.events import COLUMNS as EVENT_COLUMNS
from storage.workspace.repositories.events import LATER_DEFAULTS

SUFFIX = ".diffset"
MAX_BYTES = 2_000 * MB
MAX_EVENTS = 2_000_000
HASH = re.compile(f"[0-9a-f]{{{HASH_LENGTH}}}")

_LOG = "log"
_FIRST_WIDTHS = {**bulk.FIRST_WIDTHS, _LOG: len(EVENT_COLUMNS) - len(LATER_DEFAULTS)}


def _member(kind: str, content_hash: str) -> str:
    return f"{kind}-{content_hash}.jsonl"


def write(
    path: Path,
    header: Mapping[str, Any],
    store: BulkStore,
    files: Sequence[tuple[str, str]],
    events: Sequence[Row],
    *,
    compress: bool = True,
) -> None:
    log_hash = bulk.hash_rows(events)
    with archives.writing(path, BUNDLE, compress=compress) as archive:
        archive.add_header({**header, "events": len(events), "log_hash": log_hash})
        archive.add(_member(_LOG, log_hash), bulk.lines(events))
        for kind, content_hash in dict.fromkeys(files):
            archive.add(_member(kind, content_hash), store.verified_lines(kind, content_hash))
        size = archive.unpacked_bytes
        if size > MAX_BYTES or len(events) > MAX_EVENTS:
            raise StorageError(
                Message(f"Cannot write {path}: {_too_big()} Use ", Action("backup"), " instead.")
            )
    if compress and is_bomb(path.stat().st_size, size):
        # Very repetitive texts shrink so much that `reading` would refuse them.
        write(path, header, store, files, events, compress=False)


def _too_big() -> str:
    return f"a bundle holds at most {MAX_BYTES // MB:,} MB unpacked, and {MAX_EVENTS:,} events."


class BundleFile:
    def __init__(self, archive: archives.Reader) -> None:
        self._archive = archive
        self.source, self.header, self.damaged = archive.source, archive.header, archive.damaged
        if archive.unpacked_bytes > MAX_BYTES:
            raise InputError(self.source, _too_big())
        if is_bomb(archive.packed_bytes, archive.unpacked_bytes):
            raise self.damaged("it unpacks to far more than real data does")

    def events(self) -> list[Row]:
        """Each with the right number of fields. What the fields hold is for the caller to check."""
        count, rows = self.header.get("events"), []
        if type(count) is not int:
            raise self.damaged("its header does not say how long the log is")
        if count > MAX_EVENTS:
            raise InputError(self.source, _too_big())
        for row in self._rows(_LOG, self.header.get("log_hash"), len(EVENT_COLUMNS)):
            rows.append(row + LATER_DEFAULTS[len(row) - _FIRST_WIDTHS[_LOG] :])
            if len(rows) > count:
                break
        if len(rows) != count:
            raise self.damaged("its log is not as long as its header says")
        return rows

    def stage(self, staging: Staging, kind: str, content_hash: str) -> None:
        if staging.add(kind, self._typed_rows(kind, content_hash)) != content_hash:
            raise self.damaged(f"its {kind} data does not match its hash")

    def _typed_rows(self, kind: str, content_hash: str) -> Iterator[Row]:
        columns = bulk.COLUMNS[kind]
        for line, row in enumerate(self._rows(kind, content_hash, len(columns)), 1):
            if not all(map(_fits, row, columns, columns.values())):
                raise self.damaged(f"line {line:,} of its {kind} data holds a value of the wrong kind")
            yield row

    def _rows(self, kind: str, content_hash: object, width: int) -> Iterator[Row]:
        if not isinstance(content_hash, str) or not HASH.fullmatch(content_hash):
            raise self.damaged(f"its header has no hash for the {kind} data")
        digest, least = hashlib.sha256(), _FIRST_WIDTHS.get(kind, width)
        for number, line in enumerate(self._archive.lines(_member(kind, content_hash)), 1):
            digest.update(line)
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, list) or not least <= len(row) <= width:
                more = f", or up to {width}" if least < width else ""
                raise self.damaged(f"line {number:,} of its {kind} data is not a row of {least} values{more}")
            yield tuple(row)
        if digest.hexdigest()[:HASH_LENGTH] != content_hash:
            raise self.damaged(f"its {kind} data does not match its hash")


def _fits(value: object, column: str, column_type: str) -> bool:
    if column == "weight":
        return isinstance(value, float) and 0 <= value <= MAX_WEIGHT
    if column == "chance":
        return isinstance(value, float) and 0 < value <= 1
    if column_type == "DOUBLE":
        return isinstance(value, float) and math.isfinite(value) and abs(value) <= MAX_GRADE
    # JSON can spell half a character, which no file can hold.
    return isinstance(value, str) and (value.isascii() or not re.search("[\ud800-\udfff]", value))


@contextmanager
def reading(source: ArchiveSource) -> Iterator[BundleFile]:
    with archives.reading(source, BUNDLE) as archive:
        yield BundleFile(archive)
