"""A run folder's manifest.json, and the seal that shows a frozen baseline to be unchanged.

The file is free-form. Diffset keeps its own fields under the key `diffset`.
"""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import msgspec

from storage import fingerprints
from storage.atomic import write_json
from storage.errors import InputError
from storage.formats.gate import stamps
from storage.formats.run_folders.layout import CAPTURED_FILES, RunFolder, locate
from storage.formats.tables.columns import shown
from storage.formats.tables.json_tables import read_json
from storage.formats.tables.streams import InputFile
from storage.messages import Action, Message

MANIFEST_NAME = "manifest.json"
FIGURES = ("index_size_bytes", "duplicate_result_share")
_OWN = "diffset"
_NO_SETTINGS = {_OWN, "corpus_snapshot", *FIGURES}


class _Own(TypedDict, total=False):
    format: int
    retriever: str
    # The git commit that the retriever's code was at.
    revision: str
    k: int
    captured_at: str
    queries_hash: str
    frozen_at: str
    cutoff: int
    gain: str
    relevant_from: float
    parent_separator: str
    files: dict[str, str]
    seal: str
    index: dict[str, str | int | None]
    # How the index changed while the queries were asked.
    drift: str
    # How many hybrid searches found nothing by their vectors.
    keyword_only: int
    # Among the configurations that were captured together.
    place: int


class IndexState(NamedTuple):
    """What an engine told of its index when a run was captured."""

    # A hash that says which index it is.
    address: str
    documents: int | None = None
    size_bytes: int | None = None
    # Changes whenever the documents do.
    revision: str | None = None

    @classmethod
    def from_json(cls, stored: Mapping[str, Any] | None) -> "IndexState | None":
        return cls(*(stored.get(name) for name in cls._fields)) if stored else None  # type: ignore[arg-type]


@dataclass(frozen=True)
class RunManifest:
    # The configuration that produced the run.
    settings: Mapping[str, Any] = field(default_factory=dict)
    corpus_snapshot: str | None = None
    # Measurements of the run as a whole, by the names in FIGURES.
    figures: Mapping[str, float] = field(default_factory=dict)
    # What `capture` and `baseline freeze` noted. Empty for a folder made by hand.
    own: Mapping[str, Any] = field(default_factory=dict)

    @property
    def index(self) -> IndexState | None:
        return IndexState.from_json(self.own.get("index"))

    def to_json(self) -> dict[str, Any]:
        own = {name: value for name, value in self.own.items() if value is not None}
        snapshot = {"corpus_snapshot": self.corpus_snapshot} if self.corpus_snapshot else {}
        return {
            "settings": dict(self.settings),
            **snapshot,
            **self.figures,
            _OWN: {"format": stamps.FORMAT, **own},
        }


def read_run_manifest(folder: RunFolder, encoding: str = "utf-8") -> RunManifest:
    """A frozen baseline's files are checked against their hashes."""
    if folder.manifest is None:
        return RunManifest()
    file = InputFile(folder.manifest, encoding)
    fields = read_json(file)
    if not isinstance(fields, dict) or not isinstance(own := fields.get(_OWN, {}), dict):
        raise file.error('this is not a manifest. Give one JSON object, such as {"index_size_bytes": 1024}.')
    stamps.refuse_newer(own, str(file.path))
    try:
        msgspec.convert(own, _Own)
    except ValueError as error:
        raise file.error(f"its part named {_OWN} is damaged ({error}). Restore the file.") from None
    if own.keys() & {"frozen_at", "files", "seal"}:
        _verify(folder, file, fields)
    # Python writes NaN and half an emoji into JSON, which no output could then hold.
    fields = json.loads(json.dumps(fields, ensure_ascii=False).encode(errors="replace"), parse_constant=str)
    settings = fields["settings"] if isinstance(fields.get("settings"), dict) else fields
    fields = {**settings, **fields}
    snapshot = fields.get("corpus_snapshot")
    return RunManifest(
        settings={name: value for name, value in settings.items() if name not in _NO_SETTINGS},
        corpus_snapshot=None if snapshot in (None, "") else str(snapshot),
        figures={name: _figure(file, name, fields[name]) for name in FIGURES if fields.get(name) is not None},
        own=own,
    )


def is_capture(folder: Path) -> bool:
    """Whether `capture` wrote this folder, and it holds nothing else."""
    try:
        files = locate(folder)
        own = read_run_manifest(files).own
    except InputError:
        return False
    names = {path.name for path in folder.glob("[!.]*")}
    return "captured_at" in own and "frozen_at" not in own and names <= CAPTURED_FILES


def _figure(file: InputFile, name: str, value: Any) -> float:
    try:
        if not isinstance(value, bool) and 0 <= float(value) < math.inf:
            return value if isinstance(value, int) else float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise file.error(f"its {name} is {shown(value)}. Give a plain number, 0 or more, with no unit.")


def write_run_manifest(folder: Path, manifest: RunManifest, *, sealed: bool = False) -> None:
    """With `sealed`, it records the hash of every file in the folder, and of itself."""
    fields = manifest.to_json()
    if sealed:
        fields[_OWN]["files"] = {path.name: _hash(path) for path in sorted(folder.iterdir())}
        fields[_OWN]["seal"] = _seal(fields)
    try:
        write_json(folder / MANIFEST_NAME, fields)
    except ValueError:
        raise InputError(
            "The settings", "one is NaN or infinite, which JSON cannot hold. Quote it."
        ) from None


def _hash(path: Path) -> str:
    """Blind to line ends, which git may change at checkout."""
    digest = hashlib.sha256()
    with path.open("rb") as lines:
        for line in lines:
            digest.update(line.rstrip(b"\r\n") + b"\n")
    return digest.hexdigest()[: fingerprints.HASH_LENGTH]


def _seal(fields: Mapping[str, Any]) -> str:
    own = {name: value for name, value in fields[_OWN].items() if name != "seal"}
    return fingerprints.of_value({**fields, _OWN: own})


def _verify(folder: RunFolder, manifest: InputFile, fields: Mapping[str, Any]) -> None:
    root = manifest.path.parent
    recorded = fields[_OWN].get("files", {})
    present = {path.name: path for path in root.iterdir() if path.is_file()}
    read = (folder.run, folder.costs, folder.docs, folder.queries, folder.qrels)
    if fields[_OWN].get("seal") != _seal(fields):
        changes = [f"{manifest.path.name} was edited"]
    else:
        changes = [
            *(f"{name} was removed" for name in recorded if name not in present),
            *(f"{name} was edited" for name, path in present.items() if _differs(path, recorded.get(name))),
            *(f"{path.name} was added" for path in read if path and path.name not in recorded),
        ]
    if changes:
        raise InputError(
            str(root),
            Message(
                f"this baseline has changed since it was frozen: {', '.join(changes)}. Restore it "
                "from version control, or make a new one with ",
                Action("baseline freeze"),
                ".",
            ),
        )


def _differs(path: Path, recorded: str | None) -> bool:
    return recorded is not None and _hash(path) != recorded
