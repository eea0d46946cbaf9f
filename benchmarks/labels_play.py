"""A labeller who takes the head of the queue, grades it, looks at the gate, and stops once it is settled."""

import random
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from labels_cases import NDCG, Case

from judging import Workbench
from judging.core import priority
from judging.core.diffset import Pair
from judging.core.evidence import Evidence
from judging.core.settling import Outlook
from judging.state.comparison import load_state

BETWEEN_LOOKS = 20
THRESHOLD = -0.012

# Picks the pairs to grade before the next look.
Order = Callable[[Evidence, list[Pair], str], list[Pair]]


@dataclass(frozen=True)
class Look:
    graded: tuple[Pair, ...]
    holds: bool | None
    interval: tuple[float, float] | None
    labels_needed: int


def queue_order(evidence: Evidence, waiting: list[Pair], seed: str) -> list[Pair]:
    return list(islice(priority.in_turn(evidence, waiting, NDCG, seed=seed), BETWEEN_LOOKS))


def random_order(evidence: Evidence, waiting: list[Pair], seed: str) -> list[Pair]:
    return random.Random(f"{seed} {len(waiting)}").sample(waiting, min(len(waiting), BETWEEN_LOOKS))


def looks(case: Case, order: Order, seed: str) -> Iterator[Look]:
    """From no grades to all of them, by the functions that `diffset queue` and `diffset gate` call."""
    graded, waiting = [], case.pairs("union")
    while True:
        evidence = case.after(graded)
        outlook = Outlook(evidence)
        settled, forecast = outlook.settle(NDCG, THRESHOLD), outlook.forecast(NDCG)
        yield Look(tuple(graded), settled.holds, forecast and forecast.interval, settled.labels_needed)
        if not waiting:
            return
        taken = order(evidence, waiting, seed)
        graded, waiting = graded + taken, [pair for pair in waiting if pair not in taken]


def differs_from_workbench(case: Case) -> str | None:
    """Plays the case through a real workspace too, and names the first look at which the two part."""
    start = case.start
    with tempfile.TemporaryDirectory() as scratch, Workbench(Path(scratch) / "workspace") as workbench:
        gate = Path(scratch) / "gate.yaml"
        gate.write_text(f"gates:\n  - {{metric: {NDCG}, rule: delta >= {THRESHOLD}, on_fail: block}}\n")
        runs = [
            {query_id: {doc_id: -rank for rank, doc_id in enumerate(row)} for query_id, row in run.items()}
            for run in (start.baseline, start.candidate)
        ]
        workbench.comparisons.create(
            *runs,
            name="check",
            qrels=start.base or None,
            queries={query_id: query_id for query_id in start.query_ids},
            scope="union",
            scale=f"0-{start.scale[-1]}",
        )
        seed = load_state(workbench.workspace, "check").record.provenance["identity"]
        graded = []
        for look in looks(case, queue_order, seed):
            verdict = workbench.gates.check(gate, comparison="check").verdicts[0]
            forecast = workbench.reports.report("check", [str(NDCG)]).main.forecast
            if look != Look(
                tuple(graded), verdict.holds, forecast and forecast.interval, verdict.labels_needed
            ):
                return f"{case.name}, after {len(graded)} grades"
            if look.holds is not None:
                break
            taken = list(workbench.labelling.queue("check", BETWEEN_LOOKS).pairs)
            workbench.labelling.record("check", case.grades(taken), labeller="qrels")
            graded += taken
    return None
