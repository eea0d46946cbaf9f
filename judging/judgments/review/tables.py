"""A review's figures as rows of text, the same on the page and in the terminal."""

from collections.abc import Iterable

from judging.answers import ballots
from judging.errors import counted
from judging.evaluation.scale import Scale
from judging.judgments.review.agreement import Agreement
from judging.judgments.review.models import Quality, RunLean
from judging.judgments.review.results import Overview, Work

Rows = list[dict[str, str]]

ABOUT_CONFUSION = (
    "The queue gives people the pairs that are most in doubt, so the model may do better on the rest."
)


def _grade(grade: int, scale: Scale) -> str:
    """A voter never sees a vote's number."""
    return ballots.VOTES[grade] if scale == ballots.SCALE else str(grade)


def work(labellers: Iterable[Work], scale: Scale) -> Rows:
    return [
        {
            "Labeller": _name(one),
            "Graded": f"{one.graded:,}",
            "Skipped": f"{one.skipped:,}",
            "Seconds a pair": _figure(one.seconds_per_pair, ".1f"),
            **{
                f"Gave {_grade(grade, scale)}": _figure(
                    count / one.graded if any(one.distribution.values()) else None, ".0%"
                )
                for grade, count in one.distribution.items()
            },
            "Lean": _figure(one.lean, "+z.2f"),
        }
        for one in labellers
        if one.graded or one.skipped or one.withdrawn
    ]


def agreements(overview: Overview) -> Rows:
    rows = [_agreement(f"{two.first} and {two.second}", two.agreement) for two in overview.between]
    return (
        [_agreement("Everyone", overview.agreement), *rows] if overview.agreement and len(rows) > 1 else rows
    )


def models_with_people(overview: Overview) -> Rows:
    return [_agreement(f"{_name(one)} and people", one.agreement) for one in overview.models if one.agreement]


def side_by_side(overview: Overview) -> Rows:
    return [
        {
            "Model": one.labeller,
            "Pairs": f"{one.pairs:,}",
            "Same order": _figure(one.same_order, ".0%"),
            "Same grade": _figure(one.agreement.exact if one.agreement else None, ".0%"),
            "Within one": _figure(one.agreement.within_one if one.agreement else None, ".0%"),
            "Kappa": _figure(one.agreement.kappa if one.agreement else None, "z.2f"),
        }
        for one in overview.models_side_by_side
    ]


def confusion(quality: Quality, scale: Scale) -> Rows:
    names = [_grade(grade, scale) for grade in scale.grades]
    return [
        {
            "People gave": name,
            **{f"Model {one}": f"{count:,}" for one, count in zip(names, row, strict=True)},
        }
        for name, row in zip(names, quality.confusion, strict=True)
    ]


def findings(quality: Quality) -> list[str]:
    role = "guides the forecast and the queue" if quality.guides else "does not guide"
    found = [f"{quality.labeller} has read {counted(quality.read, 'pair')}, and {role}."]
    if not quality.checked:
        return [*found, "People have graded none of them, so nothing is known of its worth."]
    same = f"{1 - quality.disagreed / quality.checked:.0%}"
    found.append(
        f"People have graded {quality.checked:,} of them. "
        + (
            f"Its scores, cut into grades in the shares that people gave, match on {same}."
            if quality.is_raw
            else f"It gave the same grade to {same}."
        )
    )
    found += [_lean(one, "points" if quality.is_raw else "grades") for one in quality.leans]
    if not quality.leans:
        found.append("It takes more of people's grades to tell whether it leans towards a run.")
    if quality.guides:
        found.append(_saving(quality.grades_saved))
    return found


def _lean(lean: RunLean, unit: str) -> str:
    low, high = lean.interval
    verdict = f"It leans towards {lean.favours}." if lean.favours else "No lean towards either run is shown."
    return (
        f"{verdict} Where people gave the same grade, it puts the documents that {lean.candidate} ranks higher "
        f"{lean.size:+z.2f} {unit} from those that {lean.baseline} does (95%: {low:+z.2f} to {high:+z.2f})."
    )


def _saving(saved: int | None) -> str:
    if saved is None:
        return "It takes more of people's grades to tell how many it saves."
    if saved <= 0:
        return "It has saved no grades so far: the forecast is no surer with it than without."
    return f"It has saved about {counted(saved, 'grade')}: without it, that many more would give as sure a forecast."


def _agreement(between: str, agreement: Agreement) -> dict[str, str]:
    return {
        "Between": between,
        "Pairs": f"{agreement.pairs:,}",
        "Same grade": f"{agreement.exact:.0%}",
        "Within one": f"{agreement.within_one:.0%}",
        "Kappa": _figure(agreement.kappa, "z.2f"),
        "Alpha": _figure(agreement.alpha, "z.2f"),
    }


def _name(one: Work) -> str:
    return f"{one.labeller} (withdrawn)" if one.withdrawn else one.labeller


def _figure(value: float | None, spec: str) -> str:
    return "-" if value is None else format(value, spec)
