"""Fitting thresholds to saved audits."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from judging.embeddings.auditing import load_audit
from judging.embeddings.checks import calibration
from judging.embeddings.checks.calibration import ADVISED_STATES, AuditedVersion, Calibration
from judging.embeddings.checks.retrieval import QUALITY_KEYS
from judging.embeddings.inputs import Target, require_not_an_input
from judging.embeddings.results import Audit
from judging.errors import JudgingError, Message, Option, unknown_name
from storage import outputs
from storage.formats.records import DEFAULT_OPTIONS, ReadOptions
from storage.formats.vectors.settings import SavedAudit, SettingsSource, read_thresholds, write_thresholds


@dataclass(frozen=True)
class Calibrated(Calibration):
    metric: str
    min_quality: float
    states: int
    acceptable: int
    out: str | None
    warnings: tuple[str, ...]

    @property
    def summary(self) -> str:
        return f"{self.acceptable} of {self.states} audits have {self.metric} >= {self.min_quality:g}."

    @property
    def outcome(self) -> str:
        lines = [f"Leave one out: {self.leave_one_out}."]
        if self.holdout:
            lines.append(f"Holdout: {self.holdout}.")
        if self.out:
            lines.append(f"Wrote {self.out}: {', '.join(self.thresholds) or 'no pair'}.")
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def would_replace(out: Target | None, *inputs: object) -> bool:
    """Whether `out` holds thresholds already. Anything else there is refused."""
    require_not_an_input(out, *inputs)
    if out is None:
        return False
    if Path(out).is_dir():
        raise outputs.refusal(Path(out), "a file of thresholds")
    outputs.require_own_kind(Path(out), "a file of thresholds", read_thresholds)
    return outputs.holds_something(Path(out))


def calibrate(
    audits: Sequence[Audit | SettingsSource],
    min_quality: float,
    *,
    holdout: Sequence[Audit | SettingsSource] = (),
    metric: str = "ndcg",
    allow_mixed_qrels: bool = False,
    include_low_confidence: bool = False,
    out: Target | None = None,
    options: ReadOptions = DEFAULT_OPTIONS,
) -> Calibrated:
    """Audits at or above `min_quality` are acceptable. `out` receives the thresholds, for `audit` to take."""
    would_replace(out, *audits, *holdout)
    if isinstance(audits, str | os.PathLike) or isinstance(holdout, str | os.PathLike):
        raise JudgingError("Give the audits as a list.")
    saved = [load_audit(one, f"audit {number}", options) for number, one in enumerate([*audits, *holdout], 1)]
    key = _metric_key(metric, saved)
    states = [_state(one, key) for one in saved]
    warnings = _about_mixing(saved, allow_mixed_qrels)
    warnings += _about_repeats(saved)
    fitted, held_out = states[: len(audits)], states[len(audits) :]
    result = calibration.calibrate(fitted, min_quality, held_out, include_low_confidence)
    if len(fitted) < ADVISED_STATES:
        warnings.append(f"{len(fitted)} audits are fewer than ten, so these thresholds are rough. Add more.")
    exploratory = [fit.name for fit in result.findings if fit.status == "exploratory"]
    if exploratory:
        fate = (
            "They are included"
            if include_low_confidence
            else Message(Option("include_low_confidence"), " includes them")
        )
        warnings.append(f"Chance could explain the pairs for {', '.join(exploratory)}. " + fate + ".")
    if not result.thresholds:
        warnings.append("No finding has a calibrated pair, so the default thresholds stay.")
    if out is not None:
        if result.thresholds or not outputs.holds_something(Path(out)):
            write_thresholds(Path(out), result.thresholds)
        else:
            warnings.append(f"{out} was left as it is, since there is no pair to put in its place.")
            out = None
    return Calibrated(
        **vars(result),
        metric=key,
        min_quality=min_quality,
        states=len(fitted),
        acceptable=sum(state.quality >= min_quality for state in fitted),
        out=None if out is None else str(out),
        warnings=tuple(warnings),
    )


def _metric_key(metric: str, audits: Sequence[SavedAudit]) -> str:
    family, _, cutoff = metric.lower().removesuffix("_at_k").partition("@")
    if f"{family}_at_k" not in QUALITY_KEYS:
        raise unknown_name("metric", metric, QUALITY_KEYS.values())
    for one in audits:
        if cutoff not in ("", "k", str(one.inputs.k)):
            raise JudgingError(f"{one.source} was made with k = {one.inputs.k}, so it has no {metric}.")
    return f"{family}_at_k"


def _state(audit: SavedAudit, key: str) -> AuditedVersion:
    quality = audit.retrieval.get("exact", {}).get(key)
    if quality is None:
        raise JudgingError(
            Message(
                f"{audit.source} has no {key}. Audit again with ",
                Option("queries"),
                " and ",
                Option("qrels"),
                ".",
            )
        )
    return AuditedVersion(
        audit.source, quality, {name: value / scale for name, (value, scale) in audit.findings.items()}
    )


def _about_mixing(audits: Sequence[SavedAudit], allowed: bool) -> list[str]:
    for other in audits[1:]:
        first = audits[0]
        if (first.inputs.qrels_hash, first.inputs.k) != (other.inputs.qrels_hash, other.inputs.k):
            what = "qrels" if first.inputs.qrels_hash != other.inputs.qrels_hash else "k"
            problem = (
                f"{first.source} and {other.source} have different {what}, so their quality differs in kind."
            )
            if not allowed:
                raise JudgingError(
                    Message(f"{problem} Audit both alike, or add ", Option("allow_mixed_qrels"), ".")
                )
            return [problem]
    return []


def _about_repeats(audits: Sequence[SavedAudit]) -> list[str]:
    seen: dict[str, SavedAudit] = {}
    return [
        f"{earlier.source} and {audit.source} are the same audit, which overstates the evidence."
        for audit in audits
        if (earlier := seen.setdefault(repr((audit.inputs, audit.findings, audit.retrieval)), audit))
        is not audit
    ]
