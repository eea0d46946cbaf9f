"""What capturing, freezing and replaying report."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from judging.errors import JudgingError, Message, Option
from judging.evaluation.rules.metrics import COSTS, Metric
from judging.inputs.run_folders import Location, MeasuredRun
from storage import fingerprints
from storage.formats.records import Query


@dataclass(frozen=True)
class Summary:
    folder: Path
    queries: int
    # By metric: the costs that were measured and, for a baseline with labels, its mean scores.
    values: Mapping[str, float]
    settings: Mapping[str, Any]
    corpus_snapshot: str | None
    warnings: tuple[str, ...]
    # After a replay, the archived baseline's values.
    before: Mapping[str, float] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return {
            "folder": str(self.folder),
            "queries": self.queries,
            "values": dict(self.values),
            **({"before": dict(self.before)} if self.before else {}),
            "settings": dict(self.settings),
            "corpus_snapshot": self.corpus_snapshot,
            "warnings": list(self.warnings),
        }


@dataclass(frozen=True)
class Captured:
    """The run folders of one capture, in the order of their configurations."""

    folder: Path
    runs: tuple[Summary, ...]
    warnings: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        alone = self.runs[0].to_json() if self.runs[0].folder == self.folder else {}
        return {
            **alone,
            "folder": str(self.folder),
            "queries": self.runs[0].queries,
            "runs": [str(run.folder) for run in self.runs],
            "configurations": [run.to_json() for run in self.runs],
            "warnings": list(self.warnings),
        }


def summarise_costs(run: MeasuredRun, queries: Mapping[str, Query]) -> dict[str, float]:
    costs = run.costs(queries)
    values = {name: costs.value(Metric.parse(name)) for name in COSTS}
    return {name: value for name, value in values.items() if value is not None}


def corpus_snapshot_of(corpus: Location | None, name: str | None) -> str | None:
    """The name given, or the hash of a corpus file or of every file in a corpus folder."""
    if corpus is None:
        return name or None
    if name:
        raise JudgingError(
            Message(
                Option("corpus"),
                " and ",
                Option("corpus_snapshot"),
                " both name the corpus. Give one of them.",
            )
        )
    root = Path(corpus)
    if root.is_file():
        return fingerprints.of_file(root)
    files = {path.relative_to(root): path for path in root.rglob("*") if path.is_file()}
    hashes = {
        relative.as_posix(): fingerprints.of_file(path)
        for relative, path in files.items()
        if not any(part.startswith(".") for part in relative.parts)
    }
    if not hashes:
        raise JudgingError(f"There is no corpus at {root}. Name a file, or a folder of files.")
    return fingerprints.of_value(hashes)
