"""A comparison that has been read and checked, but not stored."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from judging.core.diffset import Pair
from judging.core.measures import MAX_CUTOFF, Measure, evaluate
from judging.core.names import DIFF_ONLY_SUFFIX, MAX_NAME_LENGTH
from judging.core.settings import Settings
from judging.errors import JudgingError
from judging.inputs.runs import RunPair, load_run_pair
from judging.inputs.sources import CHUNK, Sources, path_of
from judging.state.workload import Workload
from storage import fingerprints
from storage.formats.records import Document, Progress, Reading
from storage.formats.run_folders.layout import locate

USUAL_KEEP_DEPTH = 1_000
BIG_RUN_KEEP_DEPTH = 100
BIG_RUN_BYTES = 32 * 1024 * 1024


@dataclass(frozen=True, eq=False)
class Draft:
    sources: Sources
    runs: RunPair
    caveats: tuple[str, ...]

    @property
    def readings(self) -> Mapping[str, Reading]:
        """How each input was understood, by role."""
        return self.runs.readings

    def name_of(self, role: str) -> str:
        reading = self.readings.get(role)
        name = reading.name if reading else ""
        other = {"baseline": "candidate", "candidate": "baseline"}.get(role)
        if other and name == self.readings[other].name:
            # old/run.trec and new/run.trec are told apart by their folders.
            folders = [(path_of(self.sources.of(side)) or Path()).absolute().parent for side in (role, other)]
            name = folders[0].name if folders[0] != folders[1] else name
        return "".join(filter(str.isprintable, name)).strip()[: MAX_NAME_LENGTH // 2 - 5] or role

    def folder_of(self, role: str) -> str | None:
        """A run's folder, where the gate can find its costs."""
        path = path_of(self.sources.of(role))
        return str(path.absolute()) if path and path.is_dir() else None

    @cached_property
    def text_hashes(self) -> dict[Pair, str]:
        hash_of = {document: document.text_hash for document in set(self.runs.texts.values())}
        return {pair: hash_of[document] for pair, document in self.runs.texts.items()}

    @property
    def documents(self) -> dict[str, Document]:
        """By the hash of their text."""
        return {self.text_hashes[pair]: document for pair, document in self.runs.texts.items()}

    @property
    def base_text_hashes(self) -> Mapping[Pair, str]:
        return self.runs.qrels.text_hashes if self.runs.qrels else {}

    @cached_property
    def grades_hash(self) -> str | None:
        return fingerprints.of_grades(self.runs.base) if self.runs.qrels else None

    @cached_property
    def judged_hashes(self) -> list[str]:
        runs = self.runs
        return [run.fingerprint(runs.depth, runs.own_query_ids) for run in (runs.baseline, runs.candidate)]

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
        big = any(_is_big(sources.of(role)) for role in ("baseline", "candidate"))
        keep_depth = BIG_RUN_KEEP_DEPTH if big else USUAL_KEEP_DEPTH
    if not 1 <= keep_depth <= MAX_CUTOFF:
        raise JudgingError(f"The depth to keep must be from 1 to {MAX_CUTOFF:,}, not {keep_depth:,}.")
    runs = load_run_pair(sources, depth=depth, keep_depth=operator.index(keep_depth), progress=progress)
    if runs.cut_at is not None and runs.cut_at < depth:
        raise JudgingError(
            f"A stored run keeps only {runs.cut_at} results a query, too few for a top {depth}. Give its file."
        )
    return Draft(sources, runs, (*runs.caveats, *_about_diff_only_base(runs, allow_other_run)))


def _is_big(source: object) -> bool:
    path = path_of(source)
    return path is not None and locate(path).run.stat().st_size > BIG_RUN_BYTES


def _about_diff_only_base(runs: RunPair, allowed: bool) -> list[str]:
    manifest = runs.base_manifest
    if manifest is None and runs.qrels and runs.qrels.reading.name.lower().endswith(DIFF_ONLY_SUFFIX):
        return [
            f"The base qrels {runs.qrels.reading.name} are named as diff-only, but have no manifest beside "
            "them. They favour the two runs that they were made for, which may not be these."
        ]
    if manifest is None or not manifest.diff_only or runs.made_for(manifest):
        return []
    problem = (
        f"The base qrels {manifest.version} are diff-only, made for {manifest.baseline} and "
        f"{manifest.candidate}. They favour what those two runs found."
    )
    if not allowed:
        raise JudgingError(
            f"{problem} Give the main qrels and take the grades over with --reuse, make a main version with "
            "`diffset promote`, or use them anyway with --allow-other-run."
        )
    judged, query_ids = Measure("judged", runs.depth), list(runs.queries)
    before, after = (
        evaluate(query_ids, run, runs.base, [judged])[judged].mean()
        for run in (runs.baseline, runs.candidate)
    )
    return [
        f"{problem} They judge {before:.0%} of the baseline's top results and {after:.0%} of the candidate's."
    ]
