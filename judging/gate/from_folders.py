"""A case from plain files: a baseline folder, a run, and any exported labels. It touches no workspace."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from judging.errors import JudgingError, counted
from judging.evaluation.alignment import require_shared_queries
from judging.evaluation.analysis import Analysis
from judging.evaluation.diffset import SCOPES, DiffSet, Pair
from judging.evaluation.evidence import Evidence, overlay, without
from judging.evaluation.measures import DEFAULT_SCORING, Grades, Measure, Scoring
from judging.evaluation.rules.metrics import NO_RESULTS, Metric
from judging.evaluation.rules.observations import Measurer
from judging.evaluation.selection import Selection, with_selection
from judging.gate import comparability
from judging.gate.case import GateCase, strata_of
from judging.gate.commands import compare_command
from judging.gate.config import GateConfig
from judging.inputs.matching import keyed_by_id, laid_over
from judging.inputs.run_folders import (
    Location,
    MeasuredRun,
    changed_settings,
    input_warnings,
    is_diff_only,
    queries_hash,
    refuse_diff_only,
)
from judging.inputs.runs import RunSet, load_runs
from judging.inputs.sources import CHUNK, Sources
from storage import fingerprints
from storage.formats.records import Qrels, ReadOptions
from storage.formats.retrieval.qrels import read_qrels
from storage.workspace.folder import Workspace

_DEFAULT_DEPTH = 10
_KEPT_DEPTH = 100


def as_selected(evidence: Evidence, exports: Sequence[Qrels], diff: DiffSet, measure: Measure) -> Evidence:
    """`exports` are the diff-only files that the evidence's grades come from."""
    if not exports:
        return evidence
    manifests = [(labels.manifest, labels) for labels in exports if labels.manifest]
    graded = set(_pairs(evidence.graded))
    blanks, unresolved, requeued, picked = set[Pair](), set[Pair](), set[Pair](), dict[Pair, int]()
    unrecorded = set[Pair]()
    listed: list[Pair] = []
    for manifest, labels in manifests:
        in_scope = diff.pairs(manifest.scope if manifest.scope in SCOPES else "diff")
        listed = [pair for pair in in_scope if pair[1] not in evidence.base.get(pair[0], ())]
        counts = manifest.counts
        as_written = counts.get("grades") == sum(map(len, labels.grades.values()))
        if manifest.picked is not None and as_written:
            blanks.update(_pairs(manifest.blanks))
            unresolved.update(_pairs(manifest.unresolved))
            requeued.update(_pairs(manifest.requeued))
            picked.update({pair: manifest.picked[pair[0]][pair[1]] for pair in _pairs(manifest.picked)})
        elif graded.issuperset(listed) or (as_written and counts.get("queued") == 0):
            # The whole scope was asked for, so whatever has no grade was passed over.
            unresolved.update(listed)
            picked.update(dict.fromkeys(graded.difference(listed), 0))
        elif counts.get("skipped") or counts.get("disputed"):
            picked.update(dict.fromkeys(graded, 0))
        else:
            unrecorded = graded
    return with_selection(
        evidence, Selection(blanks, unresolved, requeued, picked, unrecorded), listed, measure
    )


def _pairs(documents: Mapping[str, Iterable[str]] | None) -> list[Pair]:
    return [(query_id, doc_id) for query_id, doc_ids in (documents or {}).items() for doc_id in doc_ids]


@dataclass(frozen=True, eq=False)
class Folders:
    config: GateConfig
    baseline: MeasuredRun
    candidate: MeasuredRun
    label_files: Sequence[Path]
    options: ReadOptions

    @classmethod
    def open(
        cls,
        config: GateConfig,
        baseline: Location,
        run: Location,
        label_files: Sequence[Location],
        options: ReadOptions,
    ) -> "Folders":
        options = replace(options, weights_needed=config.weighted)
        runs = (MeasuredRun.open(location, options) for location in (baseline, run))
        return cls(config, next(runs), next(runs), list(dict.fromkeys(map(Path, label_files))), options)

    @cached_property
    def overlays(self) -> list[Qrels]:
        return [read_qrels(path, self.options) for path in self.label_files]

    def _exported(self, name: str) -> Any:
        """A setting of the comparison that the last exported labels came from."""
        manifests = [labels.manifest for labels in self.overlays if labels.manifest]
        return next((getattr(one, name) for one in reversed(manifests) if one.diff_only), None)

    @property
    def depth(self) -> int:
        cutoff = self.baseline.manifest.own.get("cutoff", _DEFAULT_DEPTH)
        return int(max(cutoff, self._exported("depth") or 0))

    @property
    def separator(self) -> str | None:
        frozen = self.baseline.manifest.own.get("parent_separator")
        found: str | None = self.config.parent_separator or frozen or self._exported("parent_separator")
        return found

    @property
    def scoring(self) -> Scoring:
        exported = self._exported("gain") and Scoring(self._exported("gain"), self._exported("relevant_from"))
        return self.config.scoring(self.baseline.scoring or exported or DEFAULT_SCORING)

    @cached_property
    def sources(self) -> Sources:
        """For a baseline without qrels, the first main qrels listed are the base."""
        main = (labels for labels in self.overlays if not is_diff_only(labels))
        return Sources(
            self.baseline.path,
            self.candidate.path,
            qrels=None if self.baseline.files.qrels else next(main, None),
            docs=self.config.docs,
            parent_separator=self.separator,
            options=self.options,
        )

    @cached_property
    def pair(self) -> RunSet:
        keep_depth = max(_KEPT_DEPTH, _deepest(self.config.metrics))
        with_texts = any(labels.text_hashes for labels in self.overlays)
        pair = load_runs(self.sources, depth=self.depth, keep_depth=keep_depth, with_texts=with_texts)
        if pair.qrels:
            refuse_diff_only(pair.qrels)
        return pair

    @property
    def counts_gaps(self) -> bool:
        """A run file cannot list a query with no results, so a gate that measures those expects gaps."""
        return any(metric.name == NO_RESULTS for metric in self.config.metrics)

    def require_alike(self) -> list[str]:
        """Raises unless the two runs can be compared, and returns what could not be checked."""
        if not any(self.pair.baseline.values()) and any(metric.measure for metric in self.config.metrics):
            raise JudgingError(
                f"{self.baseline.path} has no result for any query, so any change would pass. Capture it again."
            )
        warnings = comparability.about_seal(self.baseline)
        warnings += comparability.require_same_corpus(self.baseline, self.candidate)
        comparability.require_same_queries(self.baseline, self.candidate, self.pair, self.counts_gaps)
        warnings += comparability.require_same_qrels(self.baseline, self.candidate, self.pair)
        for labels in self.overlays:
            if is_diff_only(labels):
                self._require_made_for_these(labels)
                warnings += _about_unmarked(labels)
            elif labels.manifest is None:
                warnings.append(
                    f"{labels.reading.source} has no manifest, so it is taken as main qrels, fit for any run. "
                    "If it is a diff-only export, commit the .manifest.json that was written beside it."
                )
        return warnings

    def _require_made_for_these(self, labels: Qrels) -> None:
        source, manifest = labels.reading.source, labels.manifest
        if manifest is None:
            raise JudgingError(
                f"{source} is named as diff-only, but its manifest is missing, so nothing shows which runs "
                f"it was made for. Commit {Path(source).name}.manifest.json beside it, or export it again."
            )
        if not self.pair.made_for(manifest):
            raise JudgingError(
                f"{source} was made for other runs ({manifest.baseline} and {manifest.candidate}, as they "
                f"were then), not for {self.baseline.path} and {self.candidate.path}. Take it out of the "
                "gate's qrels, and the gate will print the command that gets labels for these two."
            )
        brings_its_base = manifest.with_base and not self.pair.base
        if manifest.base_hash not in (None, fingerprints.of_grades(self.pair.base)) and not brings_its_base:
            detail = f"{source} was made on {manifest.base_version}, which the baseline does not hold"
            comparability.refuse(self.baseline, "qrels", detail, "--qrels FILE")

    @cached_property
    def labels(self) -> Qrels | None:
        """All that the files hold, for any run. Where a grade names no text, it is for the baseline's."""
        pair = self.pair
        files = [keyed_by_id(one, pair.queries) for one in sorted(self.overlays, key=is_diff_only)]
        if not (every := [*filter(None, [pair.qrels]), *files]):
            return None
        found = laid_over(every, "shipped-labels")
        texts = pair.runs[0].documents if pair.unit == CHUNK else {}
        implied = {
            (query_id, doc_id): texts[doc_id].text_hash
            for query_id, row in found.grades.items()
            for doc_id in row.keys() & texts.keys()
        }
        return replace(found, manifest=None, text_hashes={**implied, **found.text_hashes})

    @cached_property
    def evidence(self) -> Evidence:
        pair = self.pair
        own = pair.qrels and pair.on_its_texts(pair.qrels)
        base: Grades = own.grades if own else {}
        graded: dict[str, dict[str, float]] = {}
        by_model = set(own.by_model if own else ())
        for labels in self.overlays:
            placed = pair.on_its_texts(keyed_by_id(labels, pair.queries))
            grades, marked = placed.grades, placed.by_model
            # A person's grade replaces a model's, even where the two agree.
            checked = {one for one in by_model - marked if one[1] in grades.get(one[0], ())}
            base, by_model = without(base, checked) if checked else base, by_model - checked | marked
            if not is_diff_only(labels):
                require_shared_queries("The baseline", pair.queries, labels.reading.source, grades)
                base = overlay(base, grades)
                continue
            # An export may repeat its base, whose grades must not teach the forecast.
            rest: dict[str, dict[str, float]] = {}
            for query_id, row in grades.items():
                for doc_id, grade in row.items():
                    pooled = doc_id in pair.diff.pool.get(query_id, ())
                    if base.get(query_id, {}).get(doc_id) != grade:
                        (graded if pooled else rest).setdefault(query_id, {})[doc_id] = grade
            base = overlay(base, rest)
        depth = max(self.depth, _deepest(self.config.metrics))
        query_ids = list(pair.queries)
        lists = (run.top(depth, query_ids) for run in (pair.baseline, pair.candidate))
        evidence = Evidence(
            query_ids,
            tuple(lists),
            base,
            graded,
            self.depth,
            self._scale(),
            self.scoring,
            weights=self.config.weights(pair.queries),
            chances={key: one.chance for key, one in pair.queries.items() if one.chance},
            strata=strata_of(pair.queries),
            guide=self._exported("guide") or {},
            by_model={one for one in by_model if one[1] in pair.diff.pool.get(one[0], ())},
        )
        exports = [labels for labels in self.overlays if is_diff_only(labels)]
        return as_selected(evidence, exports, pair.diff, Measure("ndcg", self.depth))

    def _scale(self) -> tuple[int, ...]:
        exported: tuple[int, ...] | None = None if self.config.scale else self._exported("scale")
        return exported or self.config.grade_scale(self.pair.qrels, *self.overlays).grades

    def case(self, workspace: Workspace, warnings: Sequence[str] = ()) -> GateCase:
        pair, runs = self.pair, (self.baseline, self.candidate)
        costs = self.baseline.costs(pair.queries), self.candidate.costs(pair.queries)
        settings = [run.manifest.settings for run in runs]
        return GateCase(
            baseline=self.baseline.name,
            candidate=self.candidate.name,
            queries=pair.queries,
            observer=Measurer(Analysis(self.evidence).contrast(), costs),
            changed_settings=changed_settings(*settings),
            inputs=self._inputs(),
            labelling=partial(
                compare_command, workspace, self.config, self.sources, pair.qrels, self.evidence
            ),
            warnings=(*input_warnings(pair, runs, self.overlays), *warnings),
        )

    def _inputs(self) -> dict[str, Any]:
        def relative(path: Path) -> str:
            return Path(os.path.relpath(path.resolve(), self.config.path.resolve().parent)).as_posix()

        return {
            "baseline": relative(self.baseline.path),
            "run": relative(self.candidate.path),
            "qrels": [relative(path) for path in self.label_files],
            "baseline_hash": self.pair.source_hashes[0],
            "run_hash": self.pair.source_hashes[1],
            "queries_hash": queries_hash(self.pair.queries),
            "strata_hash": fingerprints.of_value(strata_of(self.pair.queries)),
            "labels_hash": fingerprints.of_grades(self.labels.grades if self.labels else {}),
            "corpus_snapshot": self.candidate.manifest.corpus_snapshot,
            "scoring": str(self.scoring),
            "weights_hash": self.evidence.weights and fingerprints.of_value(self.evidence.weights),
            "parent_separator": self.separator,
            "settings": dict(self.candidate.manifest.settings),
            "baseline_settings": dict(self.baseline.manifest.settings),
        }


def _about_unmarked(labels: Qrels) -> list[str]:
    """The first release counted a model's grades in the manifest, and did not say which they were."""
    manifest = labels.manifest
    if not manifest or manifest.by_model or not (count := manifest.counts.get("model_grades")):
        return []
    return [
        f"{labels.reading.source} includes {counted(count, 'model-labelled pair')}, and does not say which. "
        "The outcome may rest on a model. Export it again to find out."
    ]


def _deepest(metrics: Sequence[Metric]) -> int:
    return max((metric.measure.k for metric in metrics if metric.measure), default=1)
