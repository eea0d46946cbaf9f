"""Deriving the noise band from repeated runs of one configuration."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from judging.errors import JudgingError, Message, Option, some
from judging.evaluation.analysis import Analysis
from judging.evaluation.evidence import Evidence
from judging.evaluation.measures import DEFAULT_SCORING, EPSILON
from judging.evaluation.rules.metrics import COSTS, Metric
from judging.evaluation.rules.observations import Measurer
from judging.gate import comparability, wording
from judging.gate.case import strata_of
from judging.gate.config import GateConfig
from judging.inputs.run_folders import (
    Location,
    MeasuredRun,
    changed_settings,
    input_warnings,
    queries_hash,
    refuse_diff_only,
)
from judging.inputs.runs import RunSet, load_runs
from judging.inputs.sources import Sources
from storage import fingerprints
from storage.formats.gate.noise_bands import NoiseBand, read_noise_band, write_noise_band
from storage.formats.records import ReadOptions, Source

DEFAULT_FILE = "noise-band.json"
# One more run falls outside the range of n runs with probability 2 / (n + 1).
ENOUGH_RUNS = 5


@dataclass(frozen=True)
class Spread:
    values: tuple[float, ...]
    mean: float
    deviation: float
    # The largest delta between any two of the runs.
    band: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        width = max(values) - min(values)
        band = width if width > EPSILON else 0.0
        return cls(tuple(values), statistics.fmean(values), statistics.stdev(values), band)


@dataclass(frozen=True)
class Noise:
    # By metric.
    spreads: Mapping[str, Spread]
    band: NoiseBand
    path: Path
    warnings: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        values = {metric: list(spread.values) for metric, spread in self.spreads.items()}
        return {
            **self.band.to_json(),
            "values": values,
            "file": str(self.path),
            "warnings": list(self.warnings),
        }


def measure_noise(
    locations: Sequence[Location],
    config: GateConfig | None,
    *,
    metrics: Sequence[str],
    qrels: "Source | None",
    queries: "Source | None",
    parent_separator: str | None,
    out: Location | None,
    now: datetime,
    options: ReadOptions,
) -> Noise:
    runs = _one_configuration([MeasuredRun.open(location, options) for location in locations])
    asked = list(dict.fromkeys([*(config.metrics if config else ()), *map(Metric.parse, metrics)]))
    chosen = asked or [Metric.parse(name) for name in ("ndcg@10", *COSTS)]
    reference = MeasuredRun.open(config.baseline, options) if config else runs[0]
    scoring = reference.scoring or DEFAULT_SCORING
    scoring = config.scoring(scoring) if config else scoring
    stated = config.parent_separator if config else None
    separator = parent_separator or stated or reference.manifest.own.get("parent_separator")
    depth = max((metric.measure.k for metric in chosen if metric.measure), default=10)
    values: dict[Metric, list[float | None]] = {metric: [] for metric in chosen}
    warnings = []
    for run in runs:
        sources = Sources(
            reference.path, run.path, qrels, queries, parent_separator=separator, options=options
        )
        pair = load_runs(sources, keep_depth=depth, with_texts=False)
        _require_comparable(reference, run, pair, own_queries=queries is not None)
        lists = pair.candidate.top(depth, pair.queries)
        evidence = Evidence(
            list(pair.queries),
            (lists, lists),
            pair.counted_base,
            depth=depth,
            scoring=scoring,
            weights=config.weights(pair.queries) if config else None,
            strata=strata_of(pair.queries),
        )
        costs = run.costs(pair.queries)
        observer = Measurer(Analysis(evidence).contrast(), (costs, costs))
        for metric in chosen:
            values[metric].append(observer.observe(metric).candidate)
        warnings += input_warnings(pair, [run])
    measured = {str(metric): [one for one in found if one is not None] for metric, found in values.items()}
    spreads = {metric: Spread.of(found) for metric, found in measured.items() if len(found) == len(runs)}
    if not spreads:
        raise JudgingError(
            Message(
                "The runs have nothing to measure. Give labels with ",
                Option("qrels"),
                " or ",
                Option("config"),
                ".",
            )
        )
    if missing := [str(metric) for metric in asked if str(metric) not in spreads]:
        warnings.append(f"These get no band, for lack of labels or costs in some run: {some(missing)}.")
    if len(runs) < ENOUGH_RUNS:
        warnings.append(f"The spread of {len(runs)} runs understates the noise. Use {ENOUGH_RUNS} or more.")
    band = NoiseBand(
        measured_at=now,
        bands={metric: spread.band for metric, spread in spreads.items()},
        runs=tuple(run.name for run in runs),
        settings=runs[0].manifest.settings,
        corpus_snapshot=runs[0].manifest.corpus_snapshot,
        queries_hash=queries_hash(pair.queries) if "queries" in pair.readings else None,
        qrels_hash=fingerprints.of_grades(pair.base) if pair.base else None,
    )
    path = Path(out or (config and (config.band_file or config.path.parent / DEFAULT_FILE)) or DEFAULT_FILE)
    if path.exists():
        # Raises for any other kind of file, which would be lost.
        read_noise_band(path)
    write_noise_band(path, band)
    return Noise(spreads, band, path, tuple(dict.fromkeys(warnings)))


def _one_configuration(runs: list[MeasuredRun]) -> list[MeasuredRun]:
    if len({run.path.resolve() for run in runs}) < max(len(runs), 2):
        raise JudgingError("Noise shows between repeated runs. Give two or more, and each of them once.")
    for run in runs[1:]:
        first, other = (
            {**one.manifest.settings, "corpus_snapshot": one.manifest.corpus_snapshot}
            for one in (runs[0], run)
        )
        if runs[0].files.manifest and run.files.manifest and (changed := changed_settings(first, other)):
            raise JudgingError(
                f"{runs[0].path} and {run.path} are not one configuration: {wording.settings(changed)}. "
                "Repeat the same capture into several folders. If those keys only describe a run, as a date "
                "does, put the manifest's real settings under a key named settings."
            )
    return runs


def _require_comparable(reference: MeasuredRun, run: MeasuredRun, pair: RunSet, own_queries: bool) -> None:
    if pair.qrels:
        refuse_diff_only(pair.qrels)
    if not own_queries and (detail := comparability.other_queries(reference, run, pair)):
        raise JudgingError(f"The query sets differ: {detail}. Capture every run on the same queries.")
