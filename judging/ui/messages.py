"""The workflows' messages speak of files by path and of options by flag. A page has uploads and fields."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from judging import ERRORS
from judging.errors import Action, Option, worded
from judging.ui import literal, uploads

_IN_PLACE_OF = {
    "--allow-other-run": "“Accept diff-only qrels made for other runs”",
    "--baseline-docs": "“Baseline's own chunks”",
    "--candidate-docs": "“Candidate's own chunks”",
    "--column": "“Change columns”:",
    "--docs": "the “Documents” field",
    "--encoding": "“Text encoding”",
    "--encoding FILE=NAME": "“Text encoding”",
    "--ignore-extra": "a tick at “Leave out other pairs”",
    "--cross-encoder": "“Cross-encoder”",
    "--max-chars": "“Characters of a document”",
    "--model": "“Model”",
    "--prompt": "“Prompt”",
    "--url": "“Server URL”",
    "--image": "“Picture column”",
    "--image-hosts": "“Picture hosts”:",
    "--keep-grades": "“Keep the grades of changed texts”",
    "--pictures": "“Pictures, as a zip”",
    "--run-names": "another file name",
    "--show": "“Displayed fields”",
    "--text": "“Text columns”",
    "`diffset add`": "“Add or drop”",
    "`diffset compare`": "“New comparison”",
    "--name": "the “Name” field",
    "--order-by": "“Order results by”",
    "--header-row": "“Header row”",
    "--grade-words": "the labels of “Grade scale”:",
    "--relevant-from": "“Relevant from grade”",
    "--overwrite": "“Take all of the file's grades” below",
    "--parent-separator": "“Parent separator”",
    "--queries": "the “Queries” field",
    "--reuse": "“Reuse”",
    "--scale": "“Grade scale”",
    "--scale binary": "the grade scale “binary”",
    "--unit": "“Judge by”",
    "--version": "the “Version name” field",
    "--with-base": "“Include the base qrels”",
    "`diffset configure NAME --count-model-grades`": "you tick “Count model grades” in the comparison's settings",
    "--doc": "“Document ids”",
    "--query": "“Query ids”",
    "`diffset delete`": "“Delete” on the Compare page",
    "`diffset erase`": "“Erase texts” on the Compare page",
    "`diffset promote`": "“Promote” on the Versions page",
    "Run the same `diffset compare` again with --keep-depth": "Create it again with “Results to keep” at",
}
_FLAG = re.compile(rf"(?<!\S)(?:{'|'.join(map(re.escape, sorted(_IN_PLACE_OF, reverse=True)))})(?![\w-])")


def _spell(remedy: Option | Action) -> str:
    return _IN_PLACE_OF.get(str(remedy), str(remedy))


def for_page(message: str) -> str:
    return _FLAG.sub(lambda found: _IN_PLACE_OF[found[0]], uploads.without_folders(worded(message, _spell)))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        literal.warning(for_page(warning))


@contextmanager
def showing_errors() -> Iterator[None]:
    try:
        yield
    except ERRORS as problem:
        literal.error(for_page(problem.message))
