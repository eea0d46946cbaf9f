"""A review's figures as rows of text, the same on the page and in the terminal."""

from collections.abc import Iterable

from judging.core.agreement import Agreement
from judging.workflows.review.results import Overview, Work

Rows = list[dict[str, str]]


def work(labellers: Iterable[Work]) -> Rows:
    return [
        {
            "Labeller": _name(one),
            "Graded": f"{one.graded:,}",
            "Skipped": f"{one.skipped:,}",
            "Seconds a pair": _figure(one.seconds_per_pair, ".1f"),
            **{
                f"Gave {grade}": _figure(count / one.graded if one.graded else None, ".0%")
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
