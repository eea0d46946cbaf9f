"""How many labels the gate needs, how often it is right, and whether the forecast can be believed.

python benchmarks/labels.py FOLDER      (qrels.txt, and runs/ or *.trec)
python benchmarks/labels.py --made-up   (cases that end near the threshold)

The labeller answers from the qrels, and looks at `ndcg@10 delta >= -0.012` every 20 grades, in scope `union`.
With a folder, the exit status is 1 if a target is missed, or if a real workspace would have gone differently.
"""

import os

# The matrices are small, so more threads only get in each other's way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click
import numpy as np
from labels_cases import NDCG, SHAPES, Case, from_folder, near
from labels_play import THRESHOLD, Look, Order, differs_from_workbench, looks, queue_order, random_order

from judging.core.settling import TOLERANCE, Outlook

MOST_SHARE, LEAST_RIGHT, COVERAGE = 0.35, 0.98, (0.92, 0.99)
# Where the interval is checked, in shares of the symmetric difference, whether or not the gate has settled.
STAGES = {"first forecast": 0, "at 25%": 0.25, "at 50%": 0.5, "at 100%": 1}
NEAR = 0.01


@dataclass(frozen=True)
class Outcome:
    labels: int
    # Of the symmetric difference.
    share: float
    holds: bool
    # By stage, whether the interval held the final delta. Only where there was still a forecast to make.
    covered: dict[str, bool]
    # At each unsettled look with a forecast: the labels said to be needed, over those that were.
    estimates: list[float]


def play(case: Case, order: Order, stages: dict[str, float]) -> Outcome:
    size, covered, unsettled, stop = max(len(case.pairs("diff")), 1), {}, [], None
    for look in looks(case, order, case.name):
        if look.interval and look.interval[0] < look.interval[1]:
            for stage, share in stages.items():
                if len(look.graded) >= share * size:
                    covered.setdefault(stage, _covers(look, case))
        if stop is None and look.holds is not None:
            stop = look
            if look.interval and look.interval[0] < look.interval[1]:
                covered["at the stop"] = _covers(look, case)
        elif stop is None and look.interval:
            unsettled.append(look)
        if stop and covered.keys() >= stages.keys():
            break
    labels = len(stop.graded)
    estimates = [look.labels_needed / (labels - len(look.graded)) for look in unsettled]
    return Outcome(labels, labels / size, stop.holds, covered, estimates)


def _covers(look: Look, case: Case) -> bool:
    return look.interval[0] - TOLERANCE <= case.final_delta <= look.interval[1] + TOLERANCE


def whole_difference(case: Case) -> Outcome:
    """Grades all of it and nothing else, and reads the delta with unjudged as 0."""
    pairs = case.pairs("diff")
    return Outcome(len(pairs), 1, _holds(Outlook(case.after(pairs)).delta(NDCG)), {}, [])


def _holds(delta: float) -> bool:
    return delta >= THRESHOLD - TOLERANCE


def measure(cases: Sequence[Case], jobs: int, peers: bool) -> list[str]:
    """Prints the figures, and returns the targets that they miss."""
    ways = {"Diffset's queue": partial(play, order=queue_order, stages=STAGES)}
    if peers:
        ways["Random order"] = partial(play, order=random_order, stages={})
        ways["Whole difference"] = whole_difference
    final = np.array([_holds(case.final_delta) for case in cases])
    by_qrels = np.array([_holds(case.delta(case.truth)) for case in cases])
    click.echo(f"{'':18}{'labels':>7}{'share (quartiles)':>20}{'right':>20}{'as under all qrels':>20}")
    figures = []
    with ProcessPoolExecutor(jobs) as pool:
        for name, way in ways.items():
            outcomes = list(pool.map(way, cases))
            holds = np.array([one.holds for one in outcomes])
            low, share, high = np.quantile([one.share for one in outcomes], [0.25, 0.5, 0.75])
            click.echo(
                f"{name:18}{np.median([one.labels for one in outcomes]):7.0f}"
                f"{f'{share:.1%} ({low:.0%}-{high:.0%})':>20}{_tally(holds == final):>20}"
                f"{np.mean(holds == by_qrels):20.1%}"
            )
            figures.append((outcomes, share, np.mean(holds == final)))
    click.echo(f"Both lists in full agree with all qrels for {np.mean(final == by_qrels):.1%}.")
    outcomes, share, right = figures[0]
    missed = ["labels"] * (share > MOST_SHARE).item() + ["verdicts"] * (right < LEAST_RIGHT).item()
    for stage in [*STAGES, "at the stop"]:
        if covered := [one.covered[stage] for one in outcomes if stage in one.covered]:
            click.echo(f"The 95% interval covers, {stage + ':':16}{_tally(covered):>20}")
            if stage in STAGES and not COVERAGE[0] <= np.mean(covered) <= COVERAGE[1]:
                missed.append(f"coverage {stage}")
    if estimates := [ratio for one in outcomes for ratio in one.estimates]:
        click.echo(
            f"Labels said to be needed, over those that were: median {np.median(estimates):.2f}, "
            f"and within a factor of 2 at {_tally(abs(np.log2(estimates)) <= 1)} looks"
        )
    return missed


def _tally(flags: Sequence[bool]) -> str:
    return f"{np.mean(flags):.1%} of {len(flags):,}"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path), required=False)
@click.option("--made-up", is_flag=True, help=f"Play made-up cases within {NEAR} of the threshold.")
@click.option("--pairs", default=435, show_default=True, help="At most so many comparisons of each kind.")
@click.option("--positives", default=0.0, help="Start from this share of the relevant pairs as base qrels.")
@click.option("--check", default=3, show_default=True, help="Comparisons to repeat in a real workspace.")
@click.option("--peers/--no-peers", default=True, help="Also play a random order and the whole difference.")
@click.option("--seed", default=0, show_default=True)
@click.option("--jobs", default=1, show_default=True, help="Processes.")
def main(
    folder: Path | None,
    made_up: bool,
    pairs: int,
    positives: float,
    check: int,
    peers: bool,
    seed: int,
    jobs: int,
) -> None:
    if made_up == (folder is not None):
        raise click.UsageError("Give either a folder or --made-up.")
    if folder is None:
        for name, shape in SHAPES.items():
            click.echo(f"\n{name}: {shape}")
            measure(list(near(THRESHOLD, NEAR, shape, pairs, seed)), jobs, peers)
        return
    cases = from_folder(folder, pairs, seed, positives)
    if not cases:
        raise click.UsageError(f"{folder} needs two runs that differ, in runs/ or as *.trec.")
    if parted := next(filter(None, map(differs_from_workbench, cases[:check])), None):
        raise click.ClickException(f"A real workspace goes differently: {parted}.")
    click.echo(
        f"{len(cases)} pairs of runs. {len(cases[:check])} went the same in a real workspace, look by look."
    )
    if missed := measure(cases, jobs, peers):
        raise click.ClickException(f"Missed: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
