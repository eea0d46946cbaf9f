"""Releases scored together on one set of labels, as deltas against the first."""

from dataclasses import dataclass
from typing import Any

from judging.errors import JudgingError, counted
from judging.evaluation.analysis import Analysis, have_met
from judging.evaluation.rules.metrics import Metric, RunCosts
from judging.evaluation.rules.observations import Measurer
from judging.evaluation.settings import MAX_DEPTH
from judging.evaluation.written_queries import about_model_written
from judging.gate.config import GateConfig
from judging.render.blocks import Block, Command, Heading, Paragraph, Range, Ranges, Table, Tone, signed, span
from judging.state.comparison import State

# Begins the name of the comparison that holds the releases.
KIND = "history"


@dataclass(frozen=True)
class Release:
    revision: str
    # None while there are too few grades for a forecast. The interval is then the bounds, and otherwise 95%.
    delta: float | None
    interval: tuple[float, float]

    @property
    def tone(self) -> Tone:
        return "good" if self.interval[0] > 0 else "bad" if self.interval[1] < 0 else "neutral"


@dataclass(frozen=True)
class Trend:
    metric: str
    releases: tuple[Release, ...]
    comparison: str
    # The pairs whose grades would narrow the ranges, and the command that opens their queue.
    unjudged: int
    command: str = ""
    warnings: tuple[str, ...] = ()
    # What became of the labels file.
    advice: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "metric": self.metric,
            "releases": [{**vars(one), "interval": list(one.interval)} for one in self.releases],
            "comparison": self.comparison,
            "unjudged": self.unjudged,
            "command": self.command if self.unjudged else None,
            "warnings": list(self.warnings),
        }

    def blocks(self, chart: bool = False) -> list[Block]:
        first, *later = self.releases
        rows = [
            (
                one.revision,
                "-" if one.delta is None else signed(one.delta),
                "exact" if have_met(one.interval) else span(one.interval),
            )
            for one in later
        ]
        blocks: list[Block] = [
            Heading(f"{self.metric} against {first.revision}, on today's queries and labels")
        ]
        if chart:
            blocks.append(Ranges([Range(one.revision, one.delta, one.interval, one.tone) for one in later]))
        blocks.append(Table(("Release", "Delta", "Range"), rows, numeric=(1, 2), quoted=(0,)))
        if self.unjudged:
            kind = (
                "every delta that their grades could give"
                if any(one.delta is None for one in later)
                else "where it is 95% likely to end"
            )
            lack = f"{counted(self.unjudged, 'result is', 'results are')} not graded, and a range is {kind}."
            blocks.append(
                Paragraph(lack + " To narrow the ranges, grade the most telling first:" * bool(self.command))
            )
            blocks += [Command(self.command)] if self.command else []
        return [*blocks, *([Paragraph(self.advice)] if self.advice else [])]


def metric_of(config: GateConfig, named: str | None) -> Metric:
    """The one named, else the gate file's first measure of quality."""
    metrics = [Metric.parse(named)] if named else [*config.metrics, Metric.parse("ndcg@10")]
    for metric in metrics:
        if metric.is_graded_within(MAX_DEPTH):
            return metric
    raise JudgingError(f"Releases are scored by a measure of quality, such as ndcg@10, and not by {named}.")


def trend_of(state: State, metric: Metric) -> Trend:
    assert metric.measure is not None
    analysis, releases = Analysis(state.evidence()), []
    rows = Measurer(analysis.contrast(), (RunCosts(), RunCosts())).rows(metric)
    for place, name in enumerate(state.record.run_names):
        contrast = analysis.contrast(0, place)
        if not place:
            releases.append(Release(name, 0.0, (0.0, 0.0)))
        elif forecast := contrast.forecast(metric.measure, rows):
            releases.append(Release(name, forecast.delta, forecast.interval))
        else:
            releases.append(Release(name, None, contrast.bounds(metric.measure, rows)))
    is_open = not all(have_met(one.interval) for one in releases)
    unjudged = analysis.contrast().unjudged(rows) if is_open else 0
    on_model = len(analysis.evidence.by_model)
    doubt = [f"These figures count {counted(on_model, 'model-labelled pair')}."] if on_model else []
    doubt += about_model_written(state.contents.queries)
    return Trend(str(metric), tuple(releases), state.record.name, unjudged, warnings=tuple(doubt))
