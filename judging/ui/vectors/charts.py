"""The distributions behind an audit's findings. Binned here, so that a chart's size is not the corpus's."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import altair as alt
import numpy as np
import pandas as pd

from judging.embeddings.checks.space import Space
from judging.embeddings.results import Audit
from judging.evaluation.measures import Floats

# Each is legible on both themes.
_TEAL, _AMBER, _GREY = "#2f8791", "#d19a1f", "#8a8f96"
_BINS = 40
_MOST_COLUMNS = 20


class Plot(NamedTuple):
    title: str
    reading: str
    chart: Any


def plots(audit: Audit) -> list[Plot]:
    space = audit.space
    rogue_from = next(one.warn for one in audit.findings if one.name == "rogue_dimensions")
    return [_distances(space), _hubs(space), _spectrum(space), _columns(space, rogue_from)]


def _histogram(groups: Mapping[str, Floats], edges: Floats, title: str) -> Any:
    bins = pd.concat(
        pd.DataFrame(
            {"of": name, "from": edges[:-1], "to": edges[1:], "count": np.histogram(values, edges)[0]}
        )
        .assign(share=lambda frame: frame["count"] / frame["count"].sum())
        .query("count > 0")
        for name, values in groups.items()
    )
    legend = alt.Legend(title=None, orient="top") if len(groups) > 1 else None
    return (
        alt.Chart(bins)
        .mark_bar(opacity=0.7, orient="vertical")
        .encode(
            alt.X("from:Q", title=title, scale=alt.Scale(domain=[edges[0], edges[-1]], nice=False)),
            alt.X2("to:Q"),
            # A few hubs or outliers are the point, and a linear axis would hide them.
            alt.Y(
                "share:Q", title="Share", stack=None, scale=alt.Scale(type="sqrt"), axis=alt.Axis(format="%")
            ),
            alt.Y2(datum=0),
            alt.Color("of:N", scale=alt.Scale(domain=list(groups), range=[_TEAL, _AMBER]), legend=legend),
            tooltip=[alt.Tooltip("from:Q", format=".3~g"), alt.Tooltip("to:Q", format=".3~g"), "count:Q"],
        )
    )


def _rule(**position: Any) -> Any:
    return alt.Chart(pd.DataFrame({"rule": [0]})).mark_rule(color=_GREY, strokeDash=[4, 4]).encode(**position)


def _distances(space: Space) -> Plot:
    sides = {"Documents": space.distances, "Queries": space.query_distances}
    groups = {name: np.maximum(values, 0) for name, values in sides.items() if len(values)}
    farthest = max(space.copy_distance, *(values.max() for values in groups.values()))
    return Plot(
        "Distance to the nearest document",
        "A spike at 0 is duplicates, and a far tail is outliers. Queries that sit far to the right of the "
        "documents may come from another model.",
        _histogram(groups, np.linspace(0, farthest, _BINS + 1), "1 − cosine"),
    )


def _hubs(space: Space) -> Plot:
    counts = space.occurrences
    width = counts.max() // _BINS + 1
    edges = np.arange(0, counts.max() + width + 1, width, dtype=float)
    return Plot(
        "Hubs",
        f"On average a document is in {space.k} neighbour lists (dashed). Those far to the right are near "
        "everything, and those at 0 are near nothing.",
        _histogram({"Documents": counts.astype(float)}, edges, "Lists that hold the document")
        + _rule(x=alt.datum(space.k)),
    )


def _spectrum(space: Space) -> Plot:
    shares = np.append(0, space.spectrum.cumsum() / (space.spectrum.sum() or 1))
    curve = alt.Chart(pd.DataFrame({"directions": range(len(shares)), "share": shares})).encode(
        alt.X("directions:Q", title="Principal directions", scale=alt.Scale(nice=False)),
        alt.Y(
            "share:Q",
            title="Share of the variance",
            axis=alt.Axis(format="%"),
            scale=alt.Scale(domain=[0, 1]),
        ),
        tooltip=["directions:Q", alt.Tooltip("share:Q", format=".1%")],
    )
    even = pd.DataFrame({"directions": [0, len(shares) - 1], "share": [0, 1]})
    return Plot(
        "Dimensions in use",
        "The sooner the curve reaches the top, the lower the effective rank. Vectors that used every "
        "dimension alike would follow the dashed line.",
        curve.mark_line(color=_TEAL) + curve.properties(data=even).mark_line(color=_GREY, strokeDash=[4, 4]),
    )


def _columns(space: Space, rogue_from: float) -> Plot:
    ratios = space.column_variances / (space.column_variances.mean() or 1)
    widest = np.argsort(-ratios, kind="stable")[:_MOST_COLUMNS]
    bars = (
        alt.Chart(pd.DataFrame({"column": widest, "ratio": ratios[widest]}))
        .mark_bar(color=_TEAL)
        .encode(
            alt.X("column:O", title="Column", sort=widest.tolist(), axis=alt.Axis(labelAngle=0)),
            alt.Y("ratio:Q", title="Variance over the mean"),
            tooltip=["column:O", alt.Tooltip("ratio:Q", format=".2f")],
        )
    )
    return Plot(
        "The columns that vary most",
        f"A column that passes {rogue_from:g} times the mean variance (dashed) weighs on every cosine far "
        "more than the others do.",
        bars + _rule(y=alt.datum(rogue_from)),
    )
