"""A comparison that has been read and checked, but not stored."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from judging.core.diffset import Pair
from judging.core.measures import MAX_CUTOFF, Measure, evaluate
from judging.core.names import DIFF_ONLY_SUFFIX
from judging.core.settings import Settings
from judging.errors import Action, JudgingError, Message, Option
from judging.inputs.naming import printable
from judging.inputs.run_folders import MeasuredRun
from judging.inputs.runs import RunSet, load_runs
from judging.inputs.sources import CHUNK, Sources, path_of
from judging.state.workload import Workload
from storage import fingerprints
from storage.errors import InputError
from storage.formats.records import Document, Progress, Reading
from storage.formats.run_folders.layout import locate

USUAL_KEEP_DEPTH = 1_000
BIG_RUN_KEEP_DEPTH = 100
BIG_RUN_BYTES = 32 * 1024 * 1024


@dataclass(frozen=True, eq=False)
class Draft:
    sources: Sources
    runs: RunSet
    caveats: tuple[str, ...]
    # By role, what a run's folder says: its settings and its costs.
    measured: Mapping[str, tuple[dict[str, Any], dict[str, float]]] = field(default_factory=dict)

    @property
    def readings(self) -> Mapping[str, Reading]:
        """How each input was understood, by role."""
        return self.runs.readings

    def name_of(self, role: str) -> str:
        reading = self.readings.get(role)
        names = {run.role: run.name for run in self.runs.runs}
        return names.get(role) or printable(reading.name if reading else "") or role

    def folder_of(self, role: str) -> str | None:
        """A run's folder, where the gate can find its costs."""
        path = path_of(self.sources.of(role))
        return str(path.absolute()) if path and path.is_dir() else None

    @cached_property
    def text_hashes(self) -> dict[Pair, str]:
        return {pair: document.text_hash for pair, document in self.runs.texts.items()}

    @cached_property
    def documents(self) -> dict[str, Document]:
        """By the hash of their text."""
        return {document.text_hash: document for document in self.runs.texts.values()}

    @property
    def base_text_hashes(self) -> Mapping[Pair, str]:
        return self.runs.qrels.text_hashes if self.runs.qrels else {}

    @cached_property
    def grades_hash(self) -> str | None:
        return fingerprints.of_grades(self.runs.base) if self.runs.qrels else None

    @cached_property
    def judged_hashes(self) -> list[str]:
        return [run.lists.fingerprint(self.runs.depth, self.runs.own_query_ids) for run in self.runs.runs]

    @cached_property
    def identity(self) -> str:
        """Equal for two drafts of one comparison, whatever their texts and settings."""
        runs = self.runs
        # A chunk's judged id depends on its text.
        lists = list(runs.source_hashes) if runs.unit == CHUNK else self.judged_hashes
        return fingerprints.of_value([lists, list(runs.queries), self.grades_hash, runs.depth, runs.unit])

    def with_warnings(self, workload: Workload) -> Workload:
        return replace(workload, warnings=tuple(dict.fromkeys([*self.runs.remarks, *workload.warnings])))


def read(
    sources: Sources, depth: int, keep_depth: int | None, allow_other_run: bool, progress: Progress
) -> Draft:
    # numpy's integers cannot be stored as JSON.
    depth = Settings.at_depth(operator.index(depth)).depth
    if keep_depth is None:
        sizes = [_size(sources.of(role)) for role in sources.run_roles]
        big = max(sizes) > BIG_RUN_BYTES or sum(sizes) > 2 * BIG_RUN_BYTES
        keep_depth = BIG_RUN_KEEP_DEPTH if big else USUAL_KEEP_DEPTH
    if not 1 <= keep_depth <= MAX_CUTOFF:
        raise JudgingError(f"The depth to keep must be from 1 to {MAX_CUTOFF:,}, not {keep_depth:,}.")
    runs = load_runs(sources, depth=depth, keep_depth=operator.index(keep_depth), progress=progress)
    if runs.cut_at is not None and runs.cut_at < depth:
        raise JudgingError(
            f"A stored run keeps only {runs.cut_at} results a query, too few for a top {depth}. Give its file."
        )
    measured, remarks = _measured(sources, runs)
    caveats = (*runs.caveats, *_about_diff_only_base(runs, allow_other_run))
    return Draft(sources, replace(runs, remarks=(*runs.remarks, *remarks)), caveats, measured)


def _size(source: object) -> int:
    path = path_of(source)
    return locate(path).run.stat().st_size if path else 0


def _measured(
    sources: Sources, runs: RunSet
) -> tuple[dict[str, tuple[dict[str, Any], dict[str, float]]], list[str]]:
    """No score depends on a folder's manifest or costs, so a fault in them is only remarked on."""
    measured = {}
    remarks: list[str] = []
    for run in runs.runs:
        if run.stored and run.stored.record:
            measured[run.role] = run.stored.record.settings, run.stored.record.costs
        elif (path := path_of(sources.of(run.role))) and path.is_dir():
            try:
                folder = MeasuredRun.open(path, sources.options_for(run.role))
                measured[run.role] = dict(folder.manifest.settings), {}
                measured[run.role][1].update(folder.cost_summary(runs.queries))
            except (InputError, JudgingError) as error:
                lost = "costs" if run.role in measured else "settings and costs"
                remarks.append(Message(f"The {lost} of {run.name} are left out. ", error.message))
    return measured, remarks


def _about_diff_only_base(runs: RunSet, allowed: bool) -> list[str]:
    manifest = runs.base_manifest
    if manifest is None and runs.qrels and runs.qrels.reading.name.lower().endswith(DIFF_ONLY_SUFFIX):
        return [
            f"The base qrels {runs.qrels.reading.name} are named as diff-only, but have no manifest beside "
            "them. They favour the runs that they were made for, which may not be these."
        ]
    if manifest is None or not manifest.diff_only or runs.made_for(manifest):
        return []
    problem = (
        f"The base qrels {manifest.version} are diff-only, made for {manifest.run_names}. "
        "They favour what those runs found."
    )
    if not allowed:
        raise JudgingError(
            Message(
                f"{problem} Give the main qrels and take the grades over with ",
                Option("reuse"),
                ", make a main version with ",
                Action("promote"),
                ", or use them anyway with ",
                Option("allow_other_run"),
                ".",
            ),
            code="other_run",
        )
    judged, query_ids = Measure("judged", runs.depth), list(runs.queries)
    first, *others = (
        (evaluate(query_ids, run.lists, runs.base, [judged])[judged].mean(), run.label) for run in runs.runs
    )
    rest = " and ".join(f"{share:.0%} of {label}'s" for share, label in others)
    return [f"{problem} They judge {first[0]:.0%} of {first[1]}'s top results and {rest}."]
