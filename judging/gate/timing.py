"""Timing two revisions fairly, and telling a slower one from a busy machine."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import msgspec

from judging.evaluation.rules.metrics import Metric, RunCosts
from judging.evaluation.rules.rule import Rule
from storage import atomic
from storage.formats.records import Query
from storage.formats.retrieval.runs import read_run
from storage.formats.run_folders.costs import Request, read_costs, write_costs
from storage.formats.run_folders.layout import locate

# After the first round, base and then candidate. Each round is a fresh process, so no cache of answers survives.
_TURNS = (1, 0, 0, 1)
# How often those turns may be taken. On a busy machine, some query is unlucky in each of three rounds.
_MOST_REPEATS = 3
# Two processes with the same code differ by a good part of this.
_LEAST_NOISE_MS = 1.0
_KEPT_AS = "timing.json"


@dataclass(frozen=True)
class Timing:
    # For each side and query, its time in each round.
    times: Sequence[Mapping[str, Sequence[float]]]
    # The hash of the candidate's results.
    results: str
    warnings: Sequence[str]

    @classmethod
    def kept_in(cls, folder: Path) -> "Timing | None":
        with suppress(OSError, msgspec.MsgspecError):
            return msgspec.json.decode((folder / _KEPT_AS).read_bytes(), type=cls)
        return None

    def keep_in(self, folder: Path) -> None:
        atomic.write_text(folder / _KEPT_AS, msgspec.json.encode(self).decode())

    def write_best(self, side: int, folder: Path) -> None:
        """Noise only ever adds, so a query's best time is its truest."""
        best = [one._replace(latency_ms=min(self.times[side][one.query_id])) for one in _requests(folder)]
        write_costs(folder, best)

    def blocks(self, rules: Sequence[Rule], queries: Mapping[str, Query]) -> bool:
        return any(
            rule.blocks
            and rule.metric.column == "latency_ms"
            and not rule.holds(*self._values(rule.metric, queries, min))
            for rule in self.excusing_noise(rules, queries)[0]
        )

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


def time_in_turns(
    folders: Sequence[Path],
    again: Callable[[int], Path],
    blocks: Callable[[Timing], bool],
    may_share_an_index: bool,
) -> Timing:
    """Captures both sides twice more, and again while they block. Each query's best time is left in its folder."""
    times = [{one.query_id: [one.latency_ms or 0] for one in _requests(folder)} for folder in folders]
    timing = Timing(times, results_of(folders[1]), [])
    for turn, side in enumerate(_TURNS * _MOST_REPEATS):
        if turn and not turn % len(_TURNS) and not blocks(timing):
            break
        folder = again(side)
        results = {results_of(folder), results_of(folders[side])}
        requests = _requests(folder)
        shutil.rmtree(folder)
        if may_share_an_index and not side and len(results) > 1:
            once = [{key: one[:1] for key, one in both.items()} for both in times]
            warning = (
                "The base gave other results when it was asked again, as if both revisions built one index. "
                "So each was timed once only, and latencies are rough."
            )
            timing = Timing(once, timing.results, [warning])
            break
        for request in requests:
            times[side][request.query_id].append(request.latency_ms or 0)
    for side, folder in enumerate(folders):
        timing.write_best(side, folder)
    return timing


def results_of(folder: Path) -> str:
    return read_run(folder).rankings.fingerprint()


def _requests(folder: Path) -> Sequence[Request]:
    return read_costs(locate(folder).costs or folder).requests
