"""How many grades a verdict takes, how often it is right, and whether the forecast can be believed.

\b
python benchmarks/labels.py FOLDER              (qrels.txt, and runs/ or *.trec)
python benchmarks/labels.py FOLDER --play untidy --base baseline
python benchmarks/labels.py FOLDER --play tidy --play guided --guide FILE
python benchmarks/labels.py FOLDER --play equal --play drawn --play best-of-eight
python benchmarks/labels.py FOLDER --answer-for these-queries
python benchmarks/labels.py --made-up --answer-for these-queries    (near the threshold)

The labeller answers from the qrels, and looks at the answer every 20 grades. For new queries the settings are the
defaults. For these queries, the question is whether ndcg@10 has fallen by more than 0.012.
The exit status is 1 if a target is missed, or if a real workspace would have gone differently.
"""

import os

# The matrices are small, so more threads only get in each other's way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click
import labels_new_queries
import numpy as np
from labels_cases import NDCG, SHAPES, Case, from_folder, near, with_baseline_judged
from labels_guides import guided, prediction_powered
from labels_play import (
    BETWEEN_LOOKS,
    MARGIN,
    ON_THESE_QUERIES,
    Grading,
    Labeller,
    differs_from_workbench,
    in_random_order,
    tidy,
)
from labels_untidy import UNTIDY

from judging.evaluation.answer import BETTER, NO_WORSE, SAME, WORSE
from judging.evaluation.diffset import Pair
from judging.evaluation.measures import EPSILON
from judging.evaluation.settings import NEW_QUERIES, POPULATIONS, Settings
from storage.formats.retrieval.qrels import read_qrels

TOLERANCE, NEAR = 0.01, 0.01
LEAST_RIGHT, LEAST_RIGHT_WITHIN, LEAST_COVERED = 0.99, 0.995, 0.92
MOST_SHARE, MOST_WITH_TOLERANCE = 0.35, 0.65
# Where the interval is checked, in shares of the symmetric difference, whether or not grading could stop.
# It takes most of the time, so only `--play stages` does it.
STAGES = {"at first": 0, "at 25%": 0.25, "at 50%": 0.5, "at 100%": 1}
AT_THE_STOP = "at the stop"
_CLAIMS = {BETTER: (MARGIN, 1), WORSE: (-1, -MARGIN), SAME: (-MARGIN, MARGIN), NO_WORSE: (-MARGIN, 1)}


def stop(case: Case, graded: Sequence[Pair], outcome: str, tolerance: float) -> dict:
    """`right` is about the rule alone, and `claim` about all that the outcome's words say."""
    low, high = _CLAIMS[NO_WORSE if outcome != WORSE else WORSE]
    slack = tolerance + EPSILON
    return {
        "grades": len(graded),
        "share": len(graded) / max(len(case.pairs("diff")), 1),
        "queries": len({query_id for query_id, _ in graded}),
        "right": low - slack <= case.final_delta <= high + slack,
        "claim": _CLAIMS[outcome][0] - slack <= case.final_delta <= _CLAIMS[outcome][1] + slack,
        "as_qrels": (outcome != WORSE) == (case.delta(case.truth) >= -MARGIN - EPSILON),
    }


def play(case: Case, labeller: Labeller, scope: str, stages: dict[str, float]) -> dict:
    """The queue does not depend on the tolerance, so one play serves with and without it."""
    grading, found, covered, said = Grading(case, scope), {}, {}, []
    for helped in labeller(grading):
        _check_interval(grading, stages, covered)
        if "tolerant" not in found and (answer := grading.answer(TOLERANCE)).may_stop:
            found["tolerant"] = stop(case, grading.own_grades, answer.outcome, TOLERANCE)
        if "tolerant" not in found:
            continue
        if (answer := grading.answer()).may_stop:
            found["strict"] = stop(case, grading.own_grades, answer.outcome, 0) | {"helped": helped}
            _check_interval(grading, {AT_THE_STOP: 0}, covered)
            break
        said.append((len(grading.own_grades), answer.labels_needed))
    grading.scope = "union"
    while stages.keys() - covered.keys() and (waiting := grading.queued()):
        due = min(share for stage, share in stages.items() if stage not in covered) * len(case.pairs("diff"))
        done = len(grading.own_grades)
        grading.on_page(grading.head(max(min(int(due) + 1 - done, done // 2, len(waiting)), BETWEEN_LOOKS)))
        _check_interval(grading, stages, covered)
    ratios = [
        needed / (found["strict"]["grades"] - done)
        for done, needed in said
        if found["strict"]["grades"] > done
    ]
    return found | {"covered": covered, "estimates": ratios}


def _check_interval(grading: Grading, stages: dict[str, float], covered: dict[str, float]) -> None:
    """Notes the forecast's error, as a share of the way to the interval's end on that side."""
    share = len(grading.own_grades) / max(len(grading.case.pairs("diff")), 1)
    due = [stage for stage, start in stages.items() if stage not in covered and share >= start]
    if due and (forecast := grading.question.contrast.forecast(NDCG)) and np.ptp(forecast.interval):
        error = grading.case.final_delta - forecast.delta
        reach = abs(forecast.interval[error > 0] - forecast.delta) + EPSILON
        covered.update(dict.fromkeys(due, round(error / reach, 4)))


def without_forecast(case: Case, way: Callable[[Case, float], tuple[list[Pair], bool]]) -> dict:
    found = {}
    for name, tolerance in (("strict", 0), ("tolerant", TOLERANCE)):
        graded, holds = way(case, tolerance)
        found[name] = stop(case, graded, NO_WORSE if holds else WORSE, tolerance)
    return found


def whole_difference(case: Case, tolerance: float) -> tuple[list[Pair], bool]:
    """Grades all of it and nothing else, and reads the delta with unjudged as 0."""
    return case.pairs("diff"), case.delta(case.grades(case.pairs("diff"))) >= -MARGIN - EPSILON


def model_alone(case: Case, tolerance: float) -> tuple[list[Pair], bool]:
    return [], case.delta(case.start.guide) >= -MARGIN - EPSILON


@dataclass(frozen=True)
class Way:
    name: str
    play: Callable[[Case], dict]
    cases: Sequence[Case]
    is_peer: bool = False
    # The most that it may take: in all, beside the tidy labeller; as a median share; and that with the tolerance.
    limits: tuple[float, float, float] = (np.inf, np.inf, np.inf)


def ways_to_play(
    plays: Sequence[str], cases: list[Case], guides: Sequence[Path], scope: str
) -> Iterator[Way]:
    following = partial(play, labeller=tidy, scope=scope, stages={})
    if "tidy" in plays:
        yield Way("tidy", partial(following, stages=STAGES if "stages" in plays else {}), cases)
    if "random-order" in plays:
        yield Way("random order", partial(following, labeller=in_random_order), cases, is_peer=True)
    if "peers" in plays:
        yield Way("whole difference", partial(without_forecast, way=whole_difference), cases, is_peer=True)
    for name, labeller in UNTIDY.items():
        if {name, "untidy"} & set(plays):
            yield Way(name, partial(following, labeller=labeller), cases)
    for place, path in enumerate(guides):
        model = read_qrels(path).grades
        # The first guide is the one that should be good.
        kinds = [(path.stem, False, (1.05, np.inf, np.inf) if place else (0.8, 0.2, 0.15))] * (
            "guided" in plays
        )
        kinds += [(f"{path.stem}, flattering", True, (1, np.inf, np.inf))] * (
            "flattered" in plays and not place
        )
        for name, flattering, limits in kinds:
            led = [guided(case, model, flattering) for case in cases]
            yield Way(name, following, led, limits=limits)
            if "peers" in plays:
                yield Way("  alone", partial(without_forecast, way=model_alone), led, is_peer=True)
                yield Way(
                    "  prediction-powered", partial(without_forecast, way=prediction_powered), led, True
                )
    if "random-guide" in plays:
        yield Way(
            "random guide", following, [guided(case, None) for case in cases], limits=(1.05, np.inf, np.inf)
        )


def results_of(
    name: str, play: Callable[[Case], dict], cases: Sequence[Case], jobs: int, kept: Path | None
) -> list[dict]:
    """Each is appended to `kept` as it comes, and one that is there already is not played again."""
    lines = map(json.loads, kept.read_text().splitlines()) if kept and kept.exists() else ()
    found = {line["case"]: line for line in lines if line["way"] == name}
    left = [case for case in cases if case.name not in found]
    with ProcessPoolExecutor(jobs) as pool, (kept or Path(os.devnull)).open("a") as file:
        for case, result in zip(left, pool.map(play, left), strict=True):
            found[case.name] = result
            print(json.dumps({"way": name, "case": case.name, **result}), file=file, flush=True)
    return [found[case.name] for case in cases]


def report(way: Way, results: list[dict], tidy_total: int | None, *, close_calls: bool) -> list[str]:
    """Prints a way's figures, and returns the targets that they miss."""
    strict, tolerant = (
        {key: np.array([one[name][key] for one in results]) for key in results[0][name]}
        for name in ("strict", "tolerant")
    )
    total, lenient_total = strict["grades"].sum(), tolerant["grades"].sum()
    share, lenient_share = np.median(strict["share"]), np.median(tolerant["share"])
    click.echo(
        f"{way.name:22}{np.median(strict['grades']):7.0f}{share:7.1%}{np.median(strict['queries']):8.0f}"
        f"{total:9,}{f'{total / tidy_total:.1%}' if tidy_total else '':>8}{strict['right'].mean():8.1%}"
        f"{strict['claim'].mean():8.1%}{strict['as_qrels'].mean():8.1%} |{np.median(tolerant['grades']):7.0f}"
        f"{lenient_share:7.1%}{lenient_total:9,}{tolerant['right'].mean():8.1%}"
    )
    if way.is_peer:
        return []
    met = {"verdicts": close_calls or strict["right"].mean() >= LEAST_RIGHT}
    taken = (total / (tidy_total or np.inf), share, lenient_share)
    met["grades"] = all(np.less_equal(taken, way.limits))
    if way.name in UNTIDY:
        click.echo(f"  {np.mean(~strict['helped']):.1%} had their verdict while still untidy")
    for stage in (*STAGES, AT_THE_STOP):
        if covered := [abs(one["covered"][stage]) <= 1 for one in results if stage in one["covered"]]:
            click.echo(f"  the 95% interval covers {np.mean(covered):.1%} of {len(covered)} {stage}")
            met[f"coverage {stage}"] = way.name != "tidy" or np.mean(covered) >= LEAST_COVERED
    if way.name == "tidy" and not close_calls:
        met["grades"] = share <= MOST_SHARE
        met["tolerance"] = lenient_total <= MOST_WITH_TOLERANCE * total
        met["verdicts within the tolerance"] = tolerant["right"].mean() >= LEAST_RIGHT_WITHIN
        if ratios := [ratio for one in results for ratio in one["estimates"]]:
            click.echo(
                f"  grades said to be needed, over those that were: median {np.median(ratios):.2f}, "
                f"and within a factor of 2 at {np.mean(abs(np.log2(ratios)) <= 1):.0%} of {len(ratios):,} looks"
            )
    return [f"{way.name}: {target}" for target, is_met in met.items() if not is_met]


def measure(ways: Iterator[Way], jobs: int, kept: Path | None, *, close_calls: bool = False) -> list[str]:
    click.echo(
        f"{'':22}{'grades':>7}{'share':>7}{'queries':>8}{'in all':>9}{'of tidy':>8}{'right':>8}{'words':>8}"
        f"{'qrels':>8} | the same with a tolerance of {TOLERANCE}"
    )
    missed, tidy_total = [], None
    for way in ways:
        results = results_of(
            way.name, way.play, way.cases, jobs, None if way.play.func is without_forecast else kept
        )
        if way.name == "tidy":
            tidy_total = sum(one["strict"]["grades"] for one in results)
        missed += report(way, results, tidy_total, close_calls=close_calls)
    return missed


PLAYS = (
    "tidy",
    "stages",
    "peers",
    "random-order",
    "untidy",
    *UNTIDY,
    "guided",
    "flattered",
    "random-guide",
    *labels_new_queries.PLAYS,
)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path), required=False)
@click.option("--made-up", is_flag=True, help=f"Play made-up cases within {NEAR} of the threshold.")
@click.option("--play", "plays", type=click.Choice(PLAYS), multiple=True, default=("tidy", "peers"))
@click.option(
    "--guide", "guides", type=click.Path(exists=True, path_type=Path), multiple=True, help="A model's grades."
)
@click.option("--answer-for", type=click.Choice(POPULATIONS), default=NEW_QUERIES, show_default=True)
@click.option("--scope", type=click.Choice(["union", "auto"]), default="auto", show_default=True)
@click.option("--pairs", default=435, show_default=True, help="At most so many comparisons of each kind.")
@click.option("--positives", default=0.0, help="Start from this share of the relevant pairs as base qrels.")
@click.option(
    "--base", type=click.Choice(["baseline"]), help="Start from qrels that cover the baseline's top 10."
)
@click.option("--check", default=3, show_default=True, help="Comparisons to repeat in a real workspace.")
@click.option(
    "--keep", type=click.Path(path_type=Path), help="Write each result here, and go on from those there."
)
@click.option("--seed", default=0, show_default=True)
@click.option("--jobs", default=1, show_default=True, help="Processes.")
def main(
    folder: Path | None,
    made_up: bool,
    plays: tuple[str, ...],
    guides: tuple[Path, ...],
    answer_for: str,
    scope: str,
    pairs: int,
    positives: float,
    base: str | None,
    check: int,
    keep: Path | None,
    seed: int,
    jobs: int,
) -> None:
    if made_up == (folder is not None):
        raise click.UsageError("Give either a folder or --made-up.")
    if made_up and answer_for == NEW_QUERIES:
        raise click.UsageError("The made-up cases are for --answer-for these-queries.")
    missed, settings = [], Settings() if answer_for == NEW_QUERIES else ON_THESE_QUERIES
    if folder is None:
        for name, shape in SHAPES.items():
            click.echo(f"\n{name}: {shape}")
            cases = list(near(-MARGIN, NEAR, shape, pairs, seed))
            ways = ways_to_play(plays, cases, (), scope)
            kept = keep and keep.with_stem(f"{keep.stem}-{name}")
            missed += [f"{name}, {one}" for one in measure(ways, jobs, kept, close_calls=True)]
    else:
        cases = from_folder(folder, pairs, seed, positives)
        cases = list(map(with_baseline_judged, cases)) if base else cases
        if not cases:
            raise click.UsageError(f"{folder} needs two runs that differ, in runs/ or as *.trec.")
        if parted := next(
            filter(None, (differs_from_workbench(one, scope, settings) for one in cases[:check])), None
        ):
            raise click.ClickException(f"A real workspace goes differently: {parted}.")
        click.echo(f"{len(cases)} pairs of runs. {len(cases[:check])} went the same in a real workspace.")
        if answer_for == NEW_QUERIES:
            missed = labels_new_queries.measure(
                plays, cases, guides, scope, partial(results_of, jobs=jobs, kept=keep)
            )
        else:
            missed = measure(ways_to_play(plays, cases, guides, scope), jobs, keep)
    if missed:
        raise click.ClickException(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
