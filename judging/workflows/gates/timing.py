"""Timing two revisions fairly, and telling a slower one from a busy machine."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from judging.core.gate.metrics import Metric, RunCosts
from judging.core.gate.rules import Rule
from storage.formats.records import Query
from storage.formats.retrieval.runs import read_run
from storage.formats.run_folders.costs import read_costs, write_costs
from storage.formats.run_folders.layout import locate

# After the first round, base and then candidate. Each round is a fresh process, so no cache of answers survives.
_TURNS = (1, 0, 0, 1)
# Two processes with the same code differ by a good part of this.
_LEAST_NOISE_MS = 1.0


@dataclass(frozen=True)
class Timing:
    # For each side and query, its time in each round.
    times: Sequence[Mapping[str, Sequence[float]]]
    warnings: Sequence[str]

    def _values(
        self, metric: Metric, queries: Mapping[str, Query], pick: Callable[[Sequence[float]], float]
    ) -> list[float]:
        among = [key for key, query in queries.items() if metric.stratum in (None, query.stratum)]
        costs = (
            RunCosts({"latency_ms": {key: [pick(one)] for key, one in side.items()}}) for side in self.times
        )
        return [one.value(metric, among) or 0 for one in costs]

    def excusing_noise(
        self, rules: Sequence[Rule], queries: Mapping[str, Query]
    ) -> tuple[list[Rule], list[str]]:
        """The rules, where one that fails by no more than the rounds differ only warns, and a warning for each."""
        kept, warnings = [], []
        for rule in rules:
            if rule.blocks and rule.metric.column == "latency_ms":
                best, usual = (self._values(rule.metric, queries, pick) for pick in (min, median))
                noise = max(_LEAST_NOISE_MS, min(high - low for low, high in zip(best, usual, strict=True)))
                if not rule.holds(*best) and rule.distance(*best) <= noise:
                    rule = replace(rule, blocks=False)
                    warnings.append(
                        f"{rule.metric} misses its rule by {rule.distance(*best):.2g} ms, which is within the "
                        f"{noise:.2g} ms that timings vary here, so it only warns."
                    )
            kept.append(rule)
        return kept, warnings


def time_in_turns(folders: Sequence[Path], again: Callable[[int], Path], may_share_an_index: bool) -> Timing:
    """Captures both sides twice more, and leaves each query's best time in its folder. Noise only ever adds."""
    first = [read_costs(locate(folder).costs or folder).requests for folder in folders]
    times = [{one.query_id: [one.latency_ms or 0] for one in requests} for requests in first]
    warnings = []
    for side in _TURNS:
        folder = again(side)
        results = {read_run(one).rankings.fingerprint() for one in (folder, folders[side])}
        requests = read_costs(locate(folder).costs or folder).requests
        shutil.rmtree(folder)
        if may_share_an_index and not side and len(results) > 1:
            times = [{key: one[:1] for key, one in both.items()} for both in times]
            warnings.append(
                "The base gave other results when it was asked again, as if both revisions built one index. "
                "So each was timed once only, and latencies are rough."
            )
            break
        for request in requests:
            times[side][request.query_id].append(request.latency_ms or 0)
    for folder, requests, measured in zip(folders, first, times, strict=True):
        write_costs(folder, [one._replace(latency_ms=min(measured[one.query_id])) for one in requests])
    return Timing(times, warnings)
