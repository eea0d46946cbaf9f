"""What a gate file asks for. Every fault in it is reported with its line."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from judging.errors import JudgingError
from judging.evaluation import weights
from judging.evaluation.measures import GAINS, Scoring
from judging.evaluation.rules.metrics import Metric
from judging.evaluation.rules.rule import AMOUNT, Amount, Rule, plain
from judging.evaluation.scale import Scale
from judging.gate.rollback import Trigger, parse_duration
from judging.inputs.run_folders import Location
from storage.formats.gate.config import Setting, read_gate_file
from storage.formats.gate.history import history_path
from storage.formats.gate.noise_bands import NoiseBand, read_noise_band
from storage.formats.records import Qrels, Query
from storage.formats.run_folders.recipes import as_mapping

DEFAULT_FILE = "ship-gate.yaml"
_PRICING = ("monthly_answers", "price_per_million_tokens")
_KEYS = (
    *("gates", "baseline", "qrels", "docs", "noise_band", "noise_band_max_age", "confidence", "unjudged"),
    *("rollback_trigger", *_PRICING, "parent_separator", "gain", "relevant_from", "scale"),
    *("tolerance", "weighted", "queries", "labels", "corpus", "settings"),
)
_TRUTHS = ("true", "false", "yes", "no")
_MAX_BAND_AGE = timedelta(days=90)


@contextmanager
def blaming(setting: Setting) -> Iterator[Setting]:
    """Gives any error in the block the setting's file and line."""
    try:
        yield setting
    except JudgingError as error:
        raise setting.error(error.message) from None


@dataclass(frozen=True)
class RuleEntry:
    metric: Metric
    blocks: bool
    fields: Mapping[str, Setting]


class GateConfig:
    """The rules and the noise band are read last, so that `noise` can make the band that they refer to."""

    def __init__(self, location: Location, encoding: str = "utf-8", write_labels: bool = True) -> None:
        self.path, self.write_labels = Path(location), write_labels
        self._fields = fields = read_gate_file(self.path, encoding).fields(_KEYS, required=["gates"])
        self.history = history_path(self.path)
        self.entries = [_entry(setting) for setting in fields["gates"].items("each gate")]
        if not self.entries:
            raise fields["gates"].error("gates lists no rule, so everything would pass. Add one.")
        self.confidence = fields["confidence"].number(0.6, 1) if "confidence" in fields else 0.99
        self.complete = "unjudged" in fields and fields["unjudged"].choice(["bound", "zero"]) == "zero"
        # None leaves it to the comparison that is checked, or else to whether the queries have weights.
        self.weighted = fields["weighted"].choice(_TRUTHS) in _TRUTHS[::2] if "weighted" in fields else None
        self.parent_separator = fields["parent_separator"].text() if "parent_separator" in fields else None
        self.pricing = self._pricing()
        self.trigger = _trigger(fields["rollback_trigger"]) if "rollback_trigger" in fields else None
        self.scale: Scale | None = None
        self.max_band_age = _MAX_BAND_AGE
        if "scale" in fields:
            with blaming(fields["scale"]) as given:
                self.scale = Scale.parse(given.text())
        if "noise_band_max_age" in fields:
            with blaming(fields["noise_band_max_age"]) as given:
                self.max_band_age = parse_duration(given.text())

    @property
    def metrics(self) -> list[Metric]:
        """Those that runs are measured by. Votes measure the rest."""
        return list(dict.fromkeys(metric for metric, _ in self.metric_settings if not metric.is_voted))

    @property
    def voted_rules(self) -> list[Rule]:
        return [rule for rule in self.rules() if rule.metric.is_voted]

    @property
    def kept_answers(self) -> Path:
        return self.labels.with_suffix(".answers")

    @property
    def metric_settings(self) -> list[tuple[Metric, Setting]]:
        """Each metric with the place that names it."""
        watched = [(self.trigger.metric, self._fields["rollback_trigger"])] if self.trigger else []
        return [*((entry.metric, entry.fields["metric"]) for entry in self.entries), *watched]

    @property
    def baseline(self) -> Path:
        if not self.names_baseline:
            raise JudgingError(f"{self.path} names no baseline. Add 'baseline: FOLDER' to check a run.")
        return self._existing(self._fields["baseline"])

    @property
    def qrels(self) -> list[Path]:
        listed = self._fields["qrels"].items("qrels") if "qrels" in self._fields else []
        return [self._existing(setting) for setting in listed]

    def how_to_list(self, files: Sequence[Path]) -> str:
        names = [Path(os.path.relpath(file, self.path.parent)).as_posix() for file in (*self.qrels, *files)]
        return (
            f"CI does not get these grades until {self.path} lists them. Give it the line "
            f"qrels: {json.dumps(names, ensure_ascii=False)}, and commit those files with their manifests."
        )

    @property
    def names_baseline(self) -> bool:
        return "baseline" in self._fields

    @property
    def docs(self) -> Path | None:
        return self._existing(self._fields["docs"]) if "docs" in self._fields else None

    @property
    def names_queries(self) -> bool:
        return "queries" in self._fields

    @property
    def queries(self) -> Path:
        if not self.names_queries:
            raise JudgingError(f"{self.path} names no queries. Add 'queries: FILE' to capture revisions.")
        return self._existing(self._fields["queries"])

    @property
    def corpus(self) -> Path | None:
        return self._existing(self._fields["corpus"]) if "corpus" in self._fields else None

    @property
    def names_labels(self) -> bool:
        return "labels" in self._fields

    @property
    def labels(self) -> Path:
        """It need not exist yet."""
        usual = self.path.with_suffix(".labels.jsonl")
        return self._found(self._fields["labels"]) if self.names_labels else usual

    @property
    def files(self) -> list[Path]:
        """All that a check may read or write."""
        named = [
            self._fields[key] for key in ("baseline", "docs", "queries", "corpus") if key in self._fields
        ]
        own = (self.labels, self.kept_answers, self.history, self.band_file)
        return [*map(self._found, named), *self.qrels, *filter(None, own)]

    def grade_scale(self, *base: Qrels | None) -> Scale:
        return self.scale or Scale.of_base(max((one.top_grade for one in base if one), default=0))

    def weights(self, queries: Mapping[str, Query], otherwise: bool = True) -> dict[str, float] | None:
        """None unless the means are to follow them. `otherwise` holds where the file does not say."""
        usual = otherwise and weights.are_given([query.weight for query in queries.values()])
        if not (usual if self.weighted is None else self.weighted):
            return None
        if self.weighted and any(query.weight is None for query in queries.values()):
            raise self._fields["weighted"].error(
                "the means are to be weighted, but the queries have no weights. Give the baseline or the "
                "comparison a queries file with a weight column."
            )
        return dict(zip(queries, weights.required([one.weight for one in queries.values()]), strict=True))

    def scoring(self, otherwise: Scoring) -> Scoring:
        gain, lowest = self._fields.get("gain"), self._fields.get("relevant_from")
        return Scoring(
            gain.choice(GAINS) if gain else otherwise.gain,
            lowest.number(1e-6) if lowest else otherwise.relevant_from,
        )

    @property
    def band_file(self) -> Path | None:
        """Where noise_band points, if it is a file's name rather than a number."""
        setting = self._fields.get("noise_band")
        return self._found(setting) if setting and setting.text().lower().endswith(".json") else None

    @cached_property
    def measured_band(self) -> NoiseBand | None:
        return read_noise_band(self._existing(self._fields["noise_band"])) if self.band_file else None

    def band(self, metric: Metric) -> float | None:
        if self.measured_band:
            return self.measured_band.bands.get(str(metric))
        band = self._fields["noise_band"].number(0, 1) if "noise_band" in self._fields else None
        return band if metric.is_score else None

    def rules(self) -> list[Rule]:
        rules = []
        for entry in self.entries:
            with blaming(entry.fields["rule"]) as given:
                rule = Rule.parse(
                    entry.metric, given.text(), blocks=entry.blocks, band=self.band(entry.metric)
                )
            rules.append(self.with_tolerance(rule))
        if self.trigger:
            with blaming(self._fields["rollback_trigger"]):
                self.trigger.limit(0, self.band(self.trigger.metric))
        return rules

    def with_tolerance(self, rule: Rule) -> Rule:
        return replace(rule, tolerance=self._tolerance(rule))

    def _tolerance(self, rule: Rule) -> float:
        if "tolerance" not in self._fields:
            return 0
        with blaming(self._fields["tolerance"]) as given:
            if not re.fullmatch(AMOUNT, plain(given.text())):
                raise JudgingError(
                    f"tolerance must be a number from 0 to 1, or noise_band, not {given.text()!r}."
                )
            amount = Amount.parse(plain(given.text()))
            if not amount.in_bands:
                given.number(0, 1)
            return amount.value(rule.metric, rule.band) if rule.metric.measure else 0

    def _pricing(self) -> tuple[float, float] | None:
        """Answers a month, and the price of a million tokens."""
        given = [self._fields[key] for key in _PRICING if key in self._fields]
        if len(given) == 1:
            raise given[0].error(f"a monthly cost needs both {' and '.join(_PRICING)}. Add the other.")
        return (given[0].number(), given[1].number()) if given else None

    def _found(self, setting: Setting) -> Path:
        """Relative to the gate file, else to the working directory."""
        given = Path(setting.text()).expanduser()
        beside = self.path.parent / given
        return given if given.exists() and not beside.exists() else beside

    def _existing(self, setting: Setting) -> Path:
        if not (path := self._found(setting)).exists():
            raise setting.error(
                f"the {setting.name} {setting.text()!r} is neither beside this file nor in the working "
                "directory. Check the path."
            )
        return path


def settings_of_revision(path: Path, encoding: str) -> dict[str, Any]:
    """Of a revision's gate file, nothing else is used. One that had no gate file has no settings."""
    found = _key_of_revision(path, encoding, "settings")
    return as_mapping(found) if found else {}


def corpus_of_revision(path: Path, encoding: str) -> Path | None:
    found = _key_of_revision(path, encoding, "corpus")
    return Path(found.text()) if found else None


def _key_of_revision(path: Path, encoding: str, key: str) -> Setting | None:
    return read_gate_file(path, encoding).fields(_KEYS).get(key) if path.exists() else None


def _entry(setting: Setting) -> RuleEntry:
    fields = setting.fields(["metric", "rule", "on_fail"], required=["metric", "rule"])
    with blaming(fields["metric"]) as given:
        metric = Metric.parse(given.text())
    blocks = "on_fail" not in fields or fields["on_fail"].choice(["block", "warn"]) == "block"
    return RuleEntry(metric, blocks, fields)


def _trigger(setting: Setting) -> Trigger:
    fields = setting.fields(["rule", "metric", "window"], required=["rule"])
    metric = window = None
    if "metric" in fields:
        with blaming(fields["metric"]) as given:
            if (metric := Metric.parse(given.text())).is_voted:
                raise JudgingError(f"A rollback trigger cannot watch {metric.name}, which needs votes.")
    if "window" in fields:
        with blaming(fields["window"]) as given:
            window = parse_duration(given.text())
    with blaming(fields["rule"]) as given:
        return Trigger.parse(given.text(), metric, window)
