"""RankLib and LETOR judgment lists: `grade qid:N features # document`."""

import re

from storage.formats.tables.columns import Recognised, Records, shown
from storage.formats.tables.streams import InputFile

_START = re.compile(r"(?:[ \t,;]*(?:#.*)?\n)*+[ \t]*[-+.,\d]+[ \t]+qid:")
# Terrier gives a docno after its index's own docid, and Quepid ends the id with a semicolon.
_LINE = re.compile(
    r"\s*(\S+)\s+qid:([^\s#]++)[^#]*#\s*+(?:.*\bdocno\s*[=:]\s*|doc_?id\s*[=:]\s*|id\s*=\s*)?(\S+?);?(?!\S)",
    re.IGNORECASE,
)


def judgments(file: InputFile) -> Recognised | None:
    if file.path.is_dir() or not _START.match(file.head()):
        return None

    def records() -> Records:
        for number, line in file.lines():
            if found := _LINE.match(line) if not line.lstrip().startswith("#") else None:
                yield number, {"query_id": found[2], "doc_id": found[3], "grade": found[1]}
            elif line.strip()[:1] not in ("", "#"):
                raise file.error(
                    f"{shown(line)} is not a judgment with a document's id. Write it as: 3 qid:1 # document",
                    number,
                )

    return Recognised("RankLib judgments", records)
