"""The labels benchmark's plays for the answer about new queries, and their targets."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np
from labels_cases import Case, drawn, equally_good
from labels_guides import guided
from labels_play import Grading, Labeller, tidy
from labels_untidy import UNTIDY

from judging.evaluation.answer import BETTER, WORSE
from judging.evaluation.settings import Settings
from storage.formats.retrieval.qrels import read_qrels

PLAYS = ("equal", "drawn", "best-of-eight")
MOST_CALLED, LEAST_FOUND, MOST_WRONG, LEAST_COVERED = 0.05, 0.9, 0.01, 0.92
MOST_GRADES, MOST_FOR_A_LARGE_DELTA = 140, 100
CLEAR, LARGE, DRAWN = 0.005, 0.05, 300
_FLIPS = 20_000


def play(case: Case, labeller: Labeller, scope: str) -> dict:
    grading = Grading(case, scope, settings=Settings())
    for _ in labeller(grading):
        if grading.answer().may_stop:
            break
    answer, found = grading.answer(), {"grades": len(grading.own_grades), "truth": case.true_delta, "p": None}
    if case.true_delta is None:
        found |= {
            "truth": case.final_delta,
            "p": _randomisation_test(case.deltas(case.grades(case.pairs("union")))),
        }
    return found | {"outcome": answer.outcome, "interval": answer.interval}


def _randomisation_test(deltas: np.ndarray) -> float:
    """Not the product's own test, which would be marking itself."""
    signs = np.random.default_rng(0).choice([-1, 1], size=(_FLIPS, len(deltas)))
    return float((np.abs(signs @ deltas) >= abs(deltas.sum()) - 1e-9).mean())


def _ways(
    plays: Sequence[str], cases: list[Case], guides: Sequence[Path]
) -> Iterator[tuple[str, Labeller, list[Case]]]:
    labellers = {name: one for name, one in UNTIDY.items() if {name, "untidy"} & set(plays)}
    for name, labeller in (({"tidy": tidy} if "tidy" in plays else {}) | labellers).items():
        yield name, labeller, cases
    if "equal" in plays:
        for name, labeller in {"tidy": tidy, **labellers}.items():
            yield f"equal, {name}", labeller, list(map(equally_good, cases))
    if "drawn" in plays:
        yield f"{DRAWN} drawn", tidy, [drawn(case, DRAWN) for case in cases]
    if "best-of-eight" in plays:
        runs = list({id(run): run for case in cases for run in case.start.runs}.values())
        yield (
            "best of eight",
            tidy,
            [equally_good(one, random.Random(one.name).choices(runs, k=8)) for one in cases],
        )
    for path in guides if "guided" in plays else ():
        model = read_qrels(path).grades
        yield path.stem, tidy, [guided(case, model) for case in cases]


def measure(
    plays: Sequence[str],
    cases: list[Case],
    guides: Sequence[Path],
    scope: str,
    results_of: Callable[..., list[dict]],
) -> list[str]:
    """Prints each play's figures, and returns the targets that they miss."""
    missed = []
    for name, labeller, played in _ways(plays, cases, guides):
        results = results_of(name, partial(play, labeller=labeller, scope=scope), played)
        missed += [f"{name}: {target}" for target, is_met in _report(name, results).items() if not is_met]
    return missed


def _report(name: str, results: list[dict]) -> dict[str, bool]:
    grades, truths = (np.array([one[key] for one in results]) for key in ("grades", "truth"))
    sides = np.array([{BETTER: 1, WORSE: -1}.get(one["outcome"], 0) for one in results])
    covered = np.mean(
        [one["interval"][0] <= one["truth"] <= one["interval"][1] for one in results if one["interval"]]
    )
    tally = ", ".join(
        f"{count} {outcome}" for outcome, count in Counter(one["outcome"] for one in results).items()
    )
    click.echo(f"{name}: {tally}")
    click.echo(
        f"  grades: mean {grades.mean():.0f}, median {np.median(grades):.0f}; the range covers {covered:.1%}"
    )
    met = {"coverage": covered >= LEAST_COVERED}
    if not truths.any():
        click.echo(f"  called better or worse: {np.mean(sides != 0):.1%}")
        return met | {"false calls": np.mean(sides != 0) <= MOST_CALLED}
    is_drawn, found, wrong = results[0]["p"] is None, sides * truths > 0, np.mean(sides * truths < 0)
    due = np.abs(truths) > LARGE if is_drawn else np.array([one["p"] < CLEAR for one in results])
    met["wrong side"] = wrong <= MOST_WRONG
    click.echo(f"  on the wrong side: {wrong:.1%}")
    if due.any():
        which, median = (
            f"deltas over {LARGE}" if is_drawn else f"pairs with p < {CLEAR}",
            np.median(grades[due]),
        )
        click.echo(f"  {which}: {found[due].sum()} of {due.sum()} found, in a median of {median:.0f} grades")
        met["found"] = found[due].mean() >= LEAST_FOUND
        met["grades"] = (
            median <= MOST_FOR_A_LARGE_DELTA if is_drawn else name != "tidy" or grades.mean() <= MOST_GRADES
        )
    return met
