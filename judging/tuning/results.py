"""A tuning as it stands, for programs and for people."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from judging.capture.grids import grid_assignment
from judging.errors import Message, Option, counted
from judging.evaluation.answer import BETTER, SAME, WORSE, Answer
from judging.evaluation.rules.metrics import TOKENS
from judging.gate.wording import value
from judging.render import html, text
from judging.render.blocks import Block, Command, Heading, Headline, Notes, Paragraph, Ranges, Table, signed
from judging.reports import Report, layout, wording
from judging.shell import command_line
from judging.tuning.study import TODAY, Study, Trial

_LATENCY = "p95_latency_ms"
_LEADERS_SHOWN, _FAILURES_SHOWN = 5, 3


@dataclass(frozen=True, repr=False)
class Tuned:
    study: Study
    measure: str = ""
    # People's, in its own comparisons.
    grades: int = 0
    # Roughly how many more it needs before it can go on.
    labels_needed: int = 0
    # The winner against today's settings on the held-out queries, once there is one.
    report: Report | None = None
    importance: Mapping[str, float] = field(default_factory=dict)
    caveats: tuple[str, ...] = ()
    dry_run: bool = False
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.warnings:
            object.__setattr__(self, "warnings", tuple(dict.fromkeys(self._warnings())))

    @property
    def comparison(self) -> str | None:
        """The one whose queue has to be graded before the tuning can go on."""
        if not self.labels_needed:
            return None
        return self.report.name if self.report else self.study.name

    @property
    def answer(self) -> Answer | None:
        """None until the tuning has ended."""
        if self.study.winner == TODAY:
            return Answer(SAME, "bounds", 0.0, (0.0, 0.0), 1.0, final=True)
        return self.report.answer if self.report and not self.labels_needed else None

    @property
    def best(self) -> dict[str, Any] | None:
        """The settings to use, with those of today's that were not tuned. None until the tuning has ended."""
        return self._to_use.settings if self.answer else None

    @property
    def _to_use(self) -> Trial:
        """The winner, unless the held-out queries show it to be worse."""
        is_worse = self.answer and self.answer.outcome == WORSE
        return self.study.trial(TODAY if is_worse else self.study.winner or TODAY)

    @property
    def headline(self) -> str:
        study, report = self.study, self.report
        if self.dry_run:
            return f"Nothing was sent: {study.requests}"
        if study.winner == TODAY:
            return f"Keep today's settings: none of {counted(len(self.scored) - 1, 'trial')} did better."
        if report and self.answer:
            return wording.headline(
                report.answer, report.main, report.settings, report.workload, "the winner"
            )
        if not self.labels_needed:
            return "Ready to go on: repeat the tuning, and it starts where it stopped."
        step = (
            f"test the winner on {study.sizes[1]:,} held-out queries"
            if report
            else f"pick the leaders of {len(study.candidates)} trials, out of {study.wanted} at most"
        )
        return f"Needs grades: about {self.labels_needed:,} more in {self.comparison}, to {step}."

    @property
    def scored(self) -> list[Trial]:
        """Today's settings and the trials that have a forecast: the winner, and then the rest by their gain."""
        scored = [trial for trial in self.study.trials if trial.gain is not None]
        return sorted(
            scored, key=lambda one: (one.name != self.study.winner, not one.running, -(one.gain or 0))
        )

    @property
    def cost(self) -> str:
        """The one to set quality against: a limited one, else tokens where they are counted, else latency."""
        return next(
            iter(self.study.plan.limits), TOKENS if TOKENS in (self.study.today.costs or {}) else _LATENCY
        )

    def cost_of(self, trial: Trial) -> float:
        return (trial.costs or {}).get(self.cost, 0)

    @property
    def frontier(self) -> list[Trial]:
        """From the cheapest up, each trial that beats all the cheaper ones."""
        found: list[Trial] = []
        for trial in sorted(self.scored, key=lambda one: (self.cost_of(one), -(one.gain or 0))):
            if not found or (trial.gain or 0) > (found[-1].gain or 0):
                found.append(trial)
        return found

    def to_json(self) -> dict[str, Any]:
        study, answer = self.study, self.answer
        found: dict[str, Any] = {
            "name": study.name,
            "search_queries": study.sizes[0],
            "holdout_queries": study.sizes[1],
            "holdout_used_before": self._holdout_is_used,
            "requests": study.searches_left,
            "grades": self.grades,
            "trials": [
                {
                    "name": trial.name,
                    "settings": trial.settings,
                    "state": _state(trial),
                    "forecast": trial.gain,
                    "costs": trial.costs,
                    "error": trial.error,
                }
                for trial in study.candidates
            ],
        }
        if self.comparison:
            return found | {"comparison": self.comparison, "labels_needed": self.labels_needed}
        if answer is None or study.winner is None:
            return found
        best, keys = self._to_use, ("outcome", "delta", "interval", "queries_needed", "final")
        told = self.report.to_json()["answer"] if self.report else {key: getattr(answer, key) for key in keys}
        return found | {
            "best": {"name": best.name, "settings": best.settings, "costs": best.costs},
            "answer": told | {"text": self.headline},
            "holdout_comparison": self.report and self.report.name,
            "importance": dict(self.importance),
            "frontier": [trial.name for trial in self.frontier],
        }

    def blocks(self) -> list[Block]:
        study, report = self.study, self.report
        if self.answer is None or self.best is None:
            return [Headline(self.headline, "neutral" if self.dry_run else "caution")]
        if report is None:
            blocks: list[Block] = [Headline(self.headline)]
        else:
            about = (
                f"{study.name}: the winner against today's settings, on {study.sizes[1]:,} held-out queries"
            )
            blocks = [Paragraph(about, quiet=True), layout.headline(replace(report, headline=self.headline))]
            blocks += [block for block in layout.answer(report) if isinstance(block, Ranges)]
            advice = {
                BETTER: "The winning settings:",
                WORSE: "The winner did not hold up, so keep today's settings" + (":" if self.best else "."),
            }.get(self.answer.outcome, "The winning settings, which are not shown to be better than today's:")
            flags = (
                word for name, one in self.best.items() for word in ("--set", grid_assignment(name, [one]))
            )
            lines = [command_line(list(flags)), f"settings: {_as_yaml(self.best)}"] if self.best else []
            blocks += [Paragraph(advice), *map(Command, lines)]
        if self.importance:
            rows = [(name, f"{share:.0%}") for name, share in self.importance.items()]
            blocks += [Heading("Which settings matter, roughly"), Table(["Setting", "Share"], rows, [1], [0])]
        leaders = self.scored[:_LEADERS_SHOWN]
        notes = [
            f"Gains in the tables are forecasts of {self.measure} against today's settings, on the "
            f"{study.sizes[0]:,} queries that chose the winner. They flatter it.",
            f"{counted(len(study.candidates), 'trial')} and {counted(self.grades, 'grade')} in all.",
        ]
        if over := sum(bool(trial.over) for trial in study.candidates):
            notes.append(f"{counted(over, 'trial')} broke a limit, and took no grades.")
        return [
            *blocks,
            Heading("The leading trials"),
            self._table(leaders if study.today in leaders else [*leaders, study.today]),
            Heading("Quality against cost: each beats every cheaper trial"),
            self._table(self.frontier),
            Notes(notes),
        ]

    def _table(self, trials: Sequence[Trial]) -> Table:
        names = self.study.plan.ranges.names
        rows = [
            [
                trial.name,
                *(_shown(trial.settings[name]) if name in trial.settings else "default" for name in names),
                signed(trial.gain or 0, 3),
                value(self.cost, self.cost_of(trial)),
            ]
            for trial in trials
        ]
        return Table(["Trial", *names, "Gain", self.cost], rows, numeric=range(1, len(names) + 3))

    @property
    def _holdout_is_used(self) -> bool:
        return bool(self.study.reused) or len(self.study.tests) > 1

    def _warnings(self) -> list[str]:
        study, found = self.study, [*self.study.warnings]
        if self._holdout_is_used:
            how = (
                f"{study.reused:,} of its {len(study.held_out):,} queries helped an earlier tuning to choose or "
                "test a winner"
                if study.reused
                else f"it has tested {len(study.tests)} winners of this tuning"
            )
            found.append(
                f"The held-out set has been used before: {how}. Each use makes a lucky result likelier, so confirm "
                "the gain on new queries."
            )
        if failed := [trial for trial in study.candidates if trial.error]:
            found += [
                f"{trial.name} failed, and was not scored: {json.dumps(trial.settings, ensure_ascii=False)}. "
                f"{trial.error}"
                for trial in failed[:_FAILURES_SHOWN]
            ]
            if more := failed[_FAILURES_SHOWN:]:
                found.append(f"{counted(len(more), 'more trial')} failed too.")
        if study.today.over:
            found.append(
                f"Today's settings break the limit on {', '.join(study.today.over)}, so they cannot win."
            )
        if study.out_of_grades and self.answer:
            found.append(
                Message(
                    "The grades for the search ran out while the leaders were still close, so another may be a "
                    "little better than the winner. To search further, raise ",
                    Option("budget"),
                    " and ",
                    Option("trials"),
                    ".",
                )
            )
        return [*found, *(self.report.warnings if self.report else self.caveats)]

    def __repr__(self) -> str:
        return text.render(self.blocks())

    def _repr_html_(self) -> str:
        return html.for_notebook(self.blocks())


def _state(trial: Trial) -> str:
    if trial.error or trial.over:
        return "failed" if trial.error else "over the limit"
    return "waiting" if trial.gain is None else "scored"


def _as_yaml(settings: Mapping[str, Any]) -> str:
    """On one line. JSON would not do, since YAML reads its 1e-05 as text."""
    return yaml.safe_dump(dict(settings), default_flow_style=True, sort_keys=False, width=math.inf).strip()


def _shown(setting: Any) -> str:
    return setting if isinstance(setting, str) else json.dumps(setting, ensure_ascii=False)
