"""The inputs of a comparison: what the user gave, and what a run folder or the workspace adds."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from storage.formats.records import DEFAULT_OPTIONS, Corpus, Qrels, QuerySet, ReadOptions, Run, Source
from storage.formats.run_folders.layout import RunFolder, locate

DOCUMENT, CHUNK = UNITS = ("document", "chunk")
ROLES = ("baseline", "candidate", "qrels", "queries", "docs", "baseline_docs", "candidate_docs")


@dataclass(frozen=True)
class Stored:
    """Names a run, query set or qrels version in the workspace; for documents, a comparison's texts."""

    name: str


@dataclass(frozen=True)
class StoredRun(Run):
    rolled_up: bool = False
    cut_at: int | None = None


Given: TypeAlias = "Source | Stored | Run | Qrels | QuerySet | Corpus"


@dataclass(frozen=True, eq=False)
class Sources:
    baseline: Given
    candidate: Given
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

    def of(self, role: str) -> Any:
        return getattr(self, role)

    def options_for(self, role: str) -> ReadOptions:
        return self.options_by_role.get(role, self.options)

    def with_folder_files(self) -> "Sources":
        """Fills what was not given from the runs' folders."""
        baseline, candidate = _folder(self.baseline), _folder(self.candidate)
        found = {"qrels": baseline.qrels, "queries": baseline.queries or candidate.queries}
        if self.docs is None:
            found |= {"baseline_docs": baseline.docs, "candidate_docs": candidate.docs}
        missing: dict[str, Any] = {role: path for role, path in found.items() if self.of(role) is None}
        return replace(self, **missing)


def path_of(source: object) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) else None


def _folder(source: Given) -> RunFolder:
    path = path_of(source)
    return locate(path) if path else RunFolder(Path())
