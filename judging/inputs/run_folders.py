"""A run folder's measurements, and what its manifest says they were taken on."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from judging.errors import Action, JudgingError, Message, some
from judging.evaluation.alignment import key_by_id
from judging.evaluation.measures import Scoring
from judging.evaluation.rules.metrics import COSTS, Metric, RunCosts
from judging.evaluation.rules.observations import lacks_too_many
from judging.inputs.indexes import index_warnings
from judging.inputs.runs import RunSet
from storage import fingerprints
from storage.formats.records import Qrels, Query, ReadOptions
from storage.formats.run_folders.costs import Costs, read_costs
from storage.formats.run_folders.journal import JOURNAL_NAME
from storage.formats.run_folders.layout import RunFolder, file_in, locate
from storage.formats.run_folders.manifests import RunManifest, read_run_manifest
from storage.formats.tables.columns import unused_mappings

Location: TypeAlias = str | os.PathLike[str]

UNJUDGED_ANSWERS = "The runs hold generated answers, which are not judged yet: this is about retrieval alone."


@dataclass(frozen=True, eq=False)
class MeasuredRun:
    """A run folder, or a plain run file, which has no measurements."""

    path: Path
    files: RunFolder
    manifest: RunManifest
    options: ReadOptions

    @classmethod
    def open(cls, location: Location, options: ReadOptions) -> "MeasuredRun":
        """Refuses a frozen baseline that has been changed."""
        path = Path(location)
        if (path / JOURNAL_NAME).exists():
            raise JudgingError(f"The capture into {path} is unfinished. Run the same command again.")
        files = locate(path)
        return cls(path, files, read_run_manifest(files, options.encoding), options)

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @property
    def scoring(self) -> Scoring | None:
        """The scoring that a baseline was frozen with."""
        own = self.manifest.own
        return Scoring(own["gain"], own.get("relevant_from", 1)) if "gain" in own else None

    @cached_property
    def requests(self) -> Costs | None:
        return read_costs(self.files.costs, self.options) if self.files.costs else None

    def cost_warnings(self, queries: Mapping[str, Query]) -> list[str]:
        if self.requests is None:
            return []
        strays, left_out = self._strays(queries)
        effect = "left out" if left_out else "counted in the overall costs, and in no stratum"
        stray = f"{self.files.costs} has rows that name none of the queries ({some(strays)}): {effect}."
        return [*self.requests.reading.warnings, *([stray] if strays else [])]

    def _strays(self, queries: Mapping[str, Query]) -> tuple[list[str], bool]:
        """The ids in the costs that are no query, and whether they are left out.

        A few are slips, such as a row of totals. Many make it a log of wider traffic.
        """
        named = dict.fromkeys(one.query_id for one in self.requests.requests) if self.requests else {}
        texts = {query_id: query.text for query_id, query in queries.items()}
        strays = [key for key in key_by_id(named, texts, queries) if key not in queries]
        return strays, len(strays) < len(named) and not lacks_too_many(len(strays), len(named))

    def costs(self, queries: Mapping[str, Query]) -> RunCosts:
        texts = {query_id: query.text for query_id, query in queries.items()}
        strays, left_out = self._strays(queries)
        skipped = set(strays if left_out else ())
        columns: dict[str, dict[str, list[float]]] = {"latency_ms": {}, "prompt_tokens": {}}
        for request in self.requests.requests if self.requests else ():
            for column, by_query in columns.items():
                if (amount := getattr(request, column)) is not None and request.query_id not in skipped:
                    by_query.setdefault(request.query_id, []).append(amount)
        keyed = {column: key_by_id(by_query, texts, queries) for column, by_query in columns.items()}
        return RunCosts(keyed, self.manifest.figures)

    def cost_summary(self, queries: Mapping[str, Query]) -> dict[str, float]:
        """What was measured, under the names of the gate's metrics."""
        costs = self.costs(queries)
        return {name: float(value) for name in COSTS if (value := costs.value(Metric(name))) is not None}


def input_warnings(pair: RunSet, runs: Sequence[MeasuredRun], labels: Sequence[Qrels] = ()) -> list[str]:
    """The pair's, and those of the costs and labels that were read beside it."""
    options, readings = runs[0].options, list(pair.readings.values())
    beside = [*(run.requests.reading for run in runs if run.requests), *(one.reading for one in labels)]
    # A mapping that the pair had no use for may have served one of the others.
    served = set(unused_mappings(options, readings))
    warnings = [
        *(warning for warning in pair.warnings if warning not in served),
        *unused_mappings(options, [*readings, *beside]),
        *(warning for one in labels for warning in one.reading.warnings),
        *(warning for run in runs for warning in run.cost_warnings(pair.queries)),
        *index_warnings({str(run.path): run.manifest for run in runs}),
    ]
    return list(dict.fromkeys(warnings))


def queries_hash(queries: Mapping[str, Query]) -> str:
    """Strata play no part: regrouping queries does not change what a retriever is asked."""
    return fingerprints.of_value({query_id: query.text for query_id, query in queries.items()})


def holds_a_run(path: Path) -> bool:
    return path.is_dir() and file_in(path, "run.") is not None


def holds_answers(path: Path | None) -> bool:
    return bool(path and path.is_dir() and file_in(path, "answers."))


def changed_settings(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Each as [before, after]. Where one side states no settings at all, no change is known."""
    names = {**before, **after} if before and after else {}
    return {
        name: [before.get(name), after.get(name)] for name in names if before.get(name) != after.get(name)
    }


def is_diff_only(qrels: Qrels) -> bool:
    """By the manifest or, where that was lost, by the name."""
    return qrels.manifest.diff_only if qrels.manifest else qrels.reading.name.lower().endswith("-diffonly")


def refuse_diff_only(qrels: Qrels) -> None:
    if is_diff_only(qrels):
        raise JudgingError(
            Message(
                f"{qrels.reading.source} is diff-only: it judges only where particular runs differ, so it "
                "cannot be a baseline's qrels. Give the main qrels, or make new ones with ",
                Action("promote"),
                ".",
            )
        )
