"""Where a comparison's runs came from, and how they were made ready to compare."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import astuple

from storage.fingerprints import HASH_LENGTH
from storage.messages import Action, Message, Option

MAX_RUNS = 20

Hash = Annotated[str, Meta(pattern=f"^[0-9a-f]{{{HASH_LENGTH}}}\\Z")]


class RunRecord(Struct, frozen=True, omit_defaults=True):
    name: str
    # Of the file with its lists as they are judged and scored.
    hash: Hash
    # Fingerprints of its top results: as they are judged, and as its own file gave them.
    judged_hash: Hash
    source_hash: Hash
    # Its name among the workspace's stored runs, where another run had taken `name`.
    stored_as: str | None = None
    # Of the file with its own ids, where they are not those that are judged.
    given_hash: Hash | None = None
    # Of the file with its own texts and passages, where they are not simply those that the labeller reads.
    passages_hash: Hash | None = None
    # Whether its texts came with it, and not from documents that all the runs share.
    own_texts: bool = False
    # The run folder on the machine that made the comparison.
    folder: str | None = None
    # From its folder: the manifest's settings, and the costs under the gate's names, such as p95_latency_ms.
    settings: dict[str, Any] = {}
    costs: dict[str, float] = {}

    @property
    def stored_name(self) -> str:
        return self.stored_as or self.name


class DocumentsSource(Struct, frozen=True, omit_defaults=True):
    """How the documents were read, so that more of them can be read alike."""

    # The shared file and its pictures' folder or zip, on the machine that made the comparison.
    path: str | None = None
    pictures: str | None = None
    encoding: str = "utf-8"
    columns: dict[str, str] = {}
    text: tuple[str, ...] = ()
    show: tuple[str, ...] = ()
    image: str | None = None

    def __eq__(self, other: object) -> bool:
        """Wherever the files lie, so that a comparison equals its copy on another machine."""
        return isinstance(other, DocumentsSource) and astuple(self)[2:] == astuple(other)[2:]


class _Option(Struct, frozen=True, tag="option"):
    name: str
    value: str | None = None


class _Action(Struct, frozen=True, tag="action"):
    name: str
    arguments: tuple[str | _Option, ...] = ()


Caveat = str | tuple[str | _Option | _Action, ...]


def stored_caveats(messages: Iterable[str]) -> tuple[Caveat, ...]:
    """With the options that they name, so that each surface can still spell those its own way."""
    return tuple(tuple(map(_stored, one.parts)) if isinstance(one, Message) else one for one in messages)


def _stored(part: str | Option | Action) -> Any:
    if isinstance(part, Action):
        return _Action(part.name, tuple(map(_stored, part.arguments)))
    return _Option(*part) if isinstance(part, Option) else part


def _restored(part: str | _Option | _Action) -> Any:
    if isinstance(part, _Action):
        return Action(part.name, tuple(map(_restored, part.arguments)))
    return Option(part.name, part.value) if isinstance(part, _Option) else part


class Provenance(Struct, frozen=True, omit_defaults=True):
    # Equal for two copies of one comparison, whatever their texts and settings.
    identity: Hash
    unit: Literal["document", "chunk", "answer"]
    rolled_up: bool
    parent_separator: str | None
    # Where longer lists were cut, if any were.
    cut_at: Annotated[int, Meta(ge=1)] | None
    has_texts: bool
    # Whether the queries are other than simply those of the runs.
    own_queries: bool
    # The baseline first. Read them as `ComparisonRecord.runs`.
    runs: Annotated[tuple[RunRecord, ...], Meta(min_length=2, max_length=MAX_RUNS)]
    caveat_parts: tuple[Caveat, ...] = field(name="caveats")
    # Of the file with each pair's own URL, picture and displayed fields.
    display_hash: Hash | None = None
    # Of the files with its thumbnails, by the first digits of theirs.
    picture_files: dict[Annotated[str, Meta(pattern="^[0-9a-f]{1,2}\\Z")], Hash] = {}
    # Those that its pictures' URLs name.
    picture_hosts: tuple[str, ...] = ()
    documents: DocumentsSource = DocumentsSource()
    # What `identity` was before runs or queries were added or dropped, and the dropped runs, without their files.
    earlier_identities: tuple[Hash, ...] = ()
    dropped: tuple[RunRecord, ...] = ()
    # Whether a chunk takes the base grade that its text has under any id. In older comparisons, people graded those.
    base_by_text: bool = False
    # For a text or a query that was corrected without voiding its grades: the hash that it has now.
    corrected_texts: dict[Hash, Hash] = {}
    restored_at: float | None = None
    # The hashes of the texts that were erased, and that only a mark stands for.
    erased_texts: tuple[Hash, ...] = ()

    @property
    def caveats(self) -> list[str]:
        return [one if isinstance(one, str) else Message(*map(_restored, one)) for one in self.caveat_parts]

    @property
    def judged_hashes(self) -> list[str]:
        return [run.judged_hash for run in self.runs]

    @property
    def source_hashes(self) -> list[str]:
        return [run.source_hash for run in self.runs]

    def changed(self, **changes: Any) -> "Provenance":
        return msgspec.structs.replace(self, **changes)

    def portable(self) -> "Provenance":
        """Without what is true of one machine only."""
        runs, dropped = (
            tuple(msgspec.structs.replace(run, folder=None) for run in some)
            for some in (self.runs, self.dropped)
        )
        documents = msgspec.structs.replace(self.documents, path=None, pictures=None)
        return self.changed(runs=runs, dropped=dropped, documents=documents, restored_at=None)

    def to_json(self) -> dict[str, Any]:
        """The fingerprints and the first two folders stand where the first format has them."""
        fields: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        for run in fields["runs"]:
            del run["judged_hash"], run["source_hash"]
        folders = {"baseline": self.runs[0].folder, "candidate": self.runs[1].folder}
        hashes = {"judged_hashes": self.judged_hashes, "source_hashes": self.source_hashes}
        return {**fields, **hashes, "sources": folders}

    @classmethod
    def from_json(cls, fields: object, first_two: Iterable[tuple[str, str]]) -> "Provenance":
        """`first_two` has the names and hashes of the baseline and the first candidate. Raises a ValueError."""
        older = msgspec.convert(fields, _FirstFormat)
        runs = older.runs or [
            {
                "name": name,
                "hash": content,
                "folder": older.sources.get(role),
                "own_texts": older.unit == "chunk",
            }
            for role, (name, content) in zip(("baseline", "candidate"), first_two, strict=True)
        ]
        hashed = [
            {**run, "judged_hash": judged, "source_hash": source}
            for run, judged, source in zip(runs, older.judged_hashes, older.source_hashes, strict=True)
        ]
        return msgspec.convert({**msgspec.convert(fields, dict), "runs": hashed}, cls)


class _FirstFormat(Struct):
    unit: str
    judged_hashes: list[str]
    source_hashes: list[str]
    sources: Mapping[str, str | None] = {}
    runs: list[dict[str, Any]] = []
