"""The inputs of a comparison: what the user gave, and what a run folder or the workspace adds."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from storage.formats.records import (
    DEFAULT_OPTIONS,
    Corpus,
    Document,
    Qrels,
    QuerySet,
    ReadOptions,
    Run,
    Source,
)
from storage.formats.run_folders.layout import RunFolder, locate
from storage.rankings import Rankings
from storage.workspace.repositories.provenance import RunRecord

DOCUMENT, CHUNK = UNITS = ("document", "chunk")
ROLES = ("baseline", "candidate", "qrels", "queries", "docs", "baseline_docs", "candidate_docs")


@dataclass(frozen=True)
class Stored:
    """Names a run, query set or qrels version in the workspace; for documents, a comparison's texts."""

    name: str


@dataclass(frozen=True)
class StoredRun(Run):
    """With the texts and passages that it had in the comparison that stored it."""

    rolled_up: bool = False
    cut_at: int | None = None
    record: RunRecord | None = None
    # The chunks behind the top results of a run that was rolled up.
    chunks: Rankings | None = None
    # By query: its list under the ids that grades were given to, where those are to stay.
    judged: Mapping[str, str] = field(default_factory=dict)
    # Whether a file has added results for further queries.
    extended: bool = False


@dataclass(frozen=True)
class StoredTexts(Corpus):
    """A comparison's texts. Where its runs give one id different texts, `documents` is empty."""

    depth: int = 0
    query_ids: tuple[str, ...] | None = None
    # Each of its runs with that run's own texts, where they cannot be shared.
    apart: tuple[tuple[RunRecord, Mapping[str, Document]], ...] = ()


Given: TypeAlias = "Source | Stored | Run | Qrels | QuerySet | Corpus"


@dataclass(frozen=True, eq=False)
class Sources:
    baseline: Given
    # None if `baseline` is a folder or a file of several runs.
    candidate: "Given | None"
    qrels: "Given | None" = None
    queries: "Given | None" = None
    docs: "Given | None" = None
    baseline_docs: "Given | None" = None
    candidate_docs: "Given | None" = None
    parent_separator: str | None = None
    # What is judged. None leaves it to the inputs: chunks if each run has its own texts and no parents.
    unit: str | None = None
    options: ReadOptions = DEFAULT_OPTIONS
    # For inputs that are to be read otherwise than the rest.
    options_by_role: Mapping[str, ReadOptions] = field(default_factory=dict)
    # Further candidates, and the own texts of each. Their roles are candidate_2, candidate_2_docs, and so on.
    more: tuple[Given, ...] = ()
    more_docs: "tuple[Given | None, ...]" = ()
    # A name for each run, in place of its file's.
    names: tuple[str, ...] = ()
    # The name of the run that is the baseline, if that is not the first.
    baseline_run: str | None = None
    # The folder or zip with the documents' local pictures, if that is not their own folder.
    pictures: str | os.PathLike[str] | None = None

    @property
    def run_roles(self) -> list[str]:
        return ["baseline", "candidate", *(f"candidate_{n}" for n in range(2, len(self.more) + 2))]

    @property
    def roles(self) -> list[str]:
        return [*ROLES, *(role + ending for role in self.run_roles[2:] for ending in ("", "_docs"))]

    def of(self, role: str) -> Any:
        if role in ROLES:
            return getattr(self, role)
        place = int(role.split("_")[1]) - 2
        return next(iter((self.more_docs if role.endswith("_docs") else self.more)[place:]), None)

    def with_inputs(self, by_role: Mapping[str, Any]) -> "Sources":
        given = {role: by_role.get(role, self.of(role)) for role in self.roles}
        return replace(
            self,
            **{role: given[role] for role in ROLES},
            more=tuple(given[role] for role in self.run_roles[2:]),
            more_docs=tuple(given[f"{role}_docs"] for role in self.run_roles[2:]),
        )

    def options_for(self, role: str) -> ReadOptions:
        return self.options_by_role.get(role, self.options)

    def with_folder_files(self) -> "Sources":
        """Fills what was not given from the runs' folders. The candidate's texts serve every candidate."""
        folders = {role: _folder(self.of(role)) for role in self.run_roles}
        queries = next((folder.queries for folder in folders.values() if folder.queries), None)
        found: dict[str, Any] = {"qrels": folders["baseline"].qrels, "queries": queries}
        if self.docs is None:
            found |= {f"{role}_docs": folder.docs for role, folder in folders.items()}
        if self.candidate_docs is not None:
            found |= {f"{role}_docs": self.candidate_docs for role in self.run_roles[2:]}
        return self.with_inputs({role: path for role, path in found.items() if self.of(role) is None})


def path_of(source: object) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) else None


def _folder(source: object) -> RunFolder:
    path = path_of(source)
    return locate(path) if path else RunFolder(Path())
