"""A comparison's thumbnails. They are spread over files by their first digits, so that a look-up is quick."""

import base64
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby

from storage.formats import pictures
from storage.workspace.bulk import BulkStore, Row

_MOST_IN_SIXTEEN_FILES = 2_000


def rows_by_digit(thumbnails: Mapping[str, bytes]) -> Iterator[tuple[str, list[Row]]]:
    digits = 1 if len(thumbnails) <= _MOST_IN_SIXTEEN_FILES else 2
    for digit, hashes in groupby(sorted(thumbnails), lambda one: one[:digits]):
        yield digit, [(one, base64.b64encode(thumbnails[one]).decode()) for one in hashes]


def load(store: BulkStore, files: Mapping[str, str], hashes: Collection[str]) -> dict[str, bytes]:
    """Those of these thumbnails that the files hold."""
    found: dict[str, bytes] = {}
    for digit, file in files.items():
        if wanted := {one for one in hashes if one.startswith(digit)}:
            rows = store.rows("pictures", file, wanted)
            found |= {one: base64.b64decode(data) for one, data in rows}
    return found


def is_sound(row: Row) -> bool:
    try:
        data = base64.b64decode(row[1], validate=True)
    except ValueError:
        return False
    return pictures.is_thumbnail(data) and pictures.hash_of(data) == row[0]
