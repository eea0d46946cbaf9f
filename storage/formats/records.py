"""What the readers take and return."""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

from storage import erased, fingerprints
from storage.rankings import Rankings

if TYPE_CHECKING:
    import pandas as pd

Value = TypeVar("Value")

Source: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | Mapping[Any, Any]"

# Told what is being done and, where it is known, the share of it that is finished.
Progress: TypeAlias = Callable[[str, float | None], None]

# Fewer relevant grades from the usual scale, 0 to 3, could stay this low by chance.
_GRADES_THAT_SHOW_A_TOP = {1: 10, 2: 30}


def no_progress(step: str, share: float | None) -> None:
    """For callers that show none."""


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"
    # Role (query_id, doc_id, score, rank, grade, text, ...) to the column that plays it.
    columns: Mapping[str, str] = field(default_factory=dict)
    # None is the score, but refuses a run whose order is in doubt, unless it is in TREC's format.
    order_by: Literal["score", "rank", "file"] | None = None
    # A file's path or name to its own encoding.
    encodings: Mapping[str, str] = field(default_factory=dict)
    # Columns of the documents: those that together make up the text, those only displayed, and the picture's.
    text: tuple[str, ...] = ()
    show: tuple[str, ...] = ()
    image: str | None = None
    # True refuses queries without weights, and False leaves unsound ones out. None takes them if they are given.
    weights_needed: bool | None = None
    # The line or row that holds the columns' names, or 0 if none does. None finds it.
    header_row: int | None = None
    # A file's path or name to its own header row.
    header_rows: Mapping[str, int] = field(default_factory=dict)
    # Which run to take from a file that holds several.
    system: str | None = None
    # The grade that each word stands for, in a file whose grades are words.
    grade_words: Mapping[str, float] = field(default_factory=dict)

    def encoding_of(self, path: Path) -> str:
        return next(_named_for(path, self.encodings), self.encoding)

    def header_row_of(self, path: Path) -> int | None:
        return next(_named_for(path, self.header_rows), self.header_row)


def _named_for(path: Path, by_file: Mapping[str, Value]) -> Iterator[Value]:
    return (value for file, value in by_file.items() if Path(file) in (path, Path(path.name)))


DEFAULT_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class Reading:
    """How a source was understood, for previews and warnings."""

    source: str
    # The file's name without its endings, or a run folder's name. Empty for data given in memory.
    name: str
    layout: str
    rows: int
    columns: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    # Of documents: the columns that were read, and those that hold something and were not.
    used: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()


@dataclass(frozen=True)
class Document:
    text: str
    title: str = ""
    url: str = ""
    parent_id: str = ""
    # Names and values that are only displayed, such as a price. They may change without voiding a grade.
    fields: tuple[tuple[str, str], ...] = ()
    # A picture's URL or path.
    image: str = ""

    @cached_property
    def text_hash(self) -> str:
        """Identifies what a labeller reads."""
        kept = erased.hash_in(self.text or self.title)
        return kept or fingerprints.of_text(f"{len(self.title)}:{self.title}{self.text}")

    @property
    def is_erased(self) -> bool:
        return erased.hash_in(self.text or self.title) is not None

    @property
    def likeness(self) -> str:
        """Equal for two ids that are one document. Empty without a body text, since products share titles."""
        return f"{self.text_hash} {len(self.url)}:{self.url}{self.image}" if self.text.strip() else ""


@dataclass(frozen=True)
class Corpus:
    documents: Mapping[str, Document]
    reading: Reading


@dataclass(frozen=True)
class Run:
    rankings: Rankings
    reading: Reading
    # Chunk id to document id, when the run has a parent_id column.
    parents: Mapping[str, str] = field(default_factory=dict)
    # Texts given inside the run file.
    documents: Mapping[str, Document] = field(default_factory=dict)
    query_texts: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Query:
    text: str
    stratum: str = ""
    description: str = ""
    # How much traffic it stands for. Either every query of a set has one, or none has.
    weight: float | None = None
    # The chance with which a sample took it, 1 for certainty. Only a query with a weight has one.
    chance: float | None = None

    @property
    def wording_hash(self) -> str:
        """Equal for two queries that ask the same, whatever their case and spacing."""
        wording = [" ".join(part.split()).casefold() for part in (self.text, self.description)]
        return erased.hash_in(self.text or self.description) or fingerprints.of_value(wording)


@dataclass(frozen=True)
class QuerySet:
    queries: Mapping[str, Query]
    reading: Reading


@dataclass(frozen=True)
class Manifest:
    """What an exported qrels file is, and which runs it may score."""

    version: str
    diff_only: bool
    comparison: str = ""
    baseline: str = ""
    # `Rankings.fingerprint(depth, query_ids)` of each run's lists as they were judged.
    baseline_hash: str = ""
    candidate: str = ""
    candidate_hash: str = ""
    base_version: str | None = None
    base_hash: str | None = None
    with_base: bool = False
    depth: int = 10
    scale: tuple[int, ...] = (0, 1, 2, 3)
    scope: str = "diff"
    unit: str = "document"
    parent_separator: str | None = None
    gain: str = "linear"
    relevant_from: float = 1
    # The comparison's queries, when they are not simply those of the two runs.
    query_ids: tuple[str, ...] | None = None
    # Further hashes under which the two runs are known: their lists as given, before chunks were resolved.
    source_hashes: tuple[str, ...] = ()
    log_position: int = 0
    counts: Mapping[str, int] = field(default_factory=dict)
    # With three runs or more: each one's name, and the hash of its lists as they were judged.
    runs: Mapping[str, str] = field(default_factory=dict)
    # Those of the grades that are a model's, by query and document.
    by_model: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    # Where one id may stand for several texts: the hash of the one that each grade is for.
    text_hashes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # The opinions of the model that guided the forecast. They are no grades.
    guide: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    # The grades that the queue did not ask for, each with the number before it that it did. None if not recorded.
    picked: Mapping[str, Mapping[str, int]] | None = None
    # By query, the documents passed over: left blank, left without an agreed grade, and queued afresh.
    blanks: Mapping[str, Sequence[str]] = field(default_factory=dict)
    unresolved: Mapping[str, Sequence[str]] = field(default_factory=dict)
    requeued: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def judged_hashes(self) -> tuple[str, ...]:
        return self.baseline_hash, self.candidate_hash, *self.runs.values()

    @property
    def run_names(self) -> str:
        *others, last = self.runs or (self.baseline, self.candidate)
        return f"{', '.join(others)} and {last}"


@dataclass(frozen=True)
class Qrels:
    grades: Mapping[str, Mapping[str, float]]
    reading: Reading
    manifest: Manifest | None = None
    # The texts that the grades were given on, where that is known.
    text_hashes: Mapping[tuple[str, str], str] = field(default_factory=dict)
    # The pairs whose grade is known to be a model's.
    by_model: frozenset[tuple[str, str]] = frozenset()

    @property
    def top_grade(self) -> float:
        """The top of their scale, which an export states. It is 0 where they are too few to show it."""
        relevant = [grade for row in self.grades.values() for grade in row.values() if grade > 0]
        stated = self.manifest.scale if self.manifest else ()
        top = max([0, *relevant, *stated])
        return top if stated or len(relevant) >= _GRADES_THAT_SHOW_A_TOP.get(math.ceil(top), 0) else 0


@dataclass(frozen=True)
class ExportRow:
    query_id: str
    doc_id: str
    # None for a pair that has no grade, which only the queue lists.
    grade: float | None
    query_text: str = ""
    description: str = ""
    title: str = ""
    text: str = ""
    text_hash: str = ""
    labellers: str = ""
    note: str = ""
    origin: str = ""
    source: str = ""
    # For a labeller to see. They are no part of what was graded, and so of no export.
    fields: tuple[tuple[str, str], ...] = ()

    @property
    def query_hash(self) -> str:
        return Query(self.query_text, description=self.description).wording_hash


@dataclass(frozen=True)
class GradeRow:
    """One row of a file of grades, with the line that errors can point at."""

    query_id: str
    doc_id: str
    grade: float
    line: int | None = None
    note: str = ""
    # The text that was graded, when the file came from an offline queue.
    text_hash: str | None = None
    query_hash: str = ""
    # Of a vote on two answers: the sides that are unsupported.
    marks: str = ""
