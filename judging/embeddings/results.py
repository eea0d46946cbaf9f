"""What an audit returns, and its JSON."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from judging.embeddings.changes import Changes
from judging.embeddings.checks.findings import VERDICTS, Finding
from judging.embeddings.checks.plan import Step
from judging.embeddings.checks.space import Space
from storage.formats.vectors import settings as vector_settings
from storage.formats.vectors.settings import AuditInputs


@dataclass(frozen=True)
class Retrieval:
    """Without qrels, `exact` and `ranked` hold only the figures that need none."""

    exact: Mapping[str, float]
    ranked: Mapping[str, float] | None
    scored_queries: int
    # Queries with no relevant judgment.
    unscored_queries: tuple[str, ...]

    @property
    def sides(self) -> dict[str, Mapping[str, float]]:
        return {"exact": self.exact} | ({"ranked": self.ranked} if self.ranked else {})


@dataclass(frozen=True)
class Audit:
    inputs: AuditInputs
    findings: tuple[Finding, ...]
    plan: tuple[Step, ...]
    retrieval: Retrieval | None
    baseline: Changes | None
    warnings: tuple[str, ...]
    # The distributions behind the findings, for plots.
    space: Space = field(repr=False, compare=False)

    @property
    def _verdicts(self) -> dict[str, str]:
        """The plan's too, since a low overlap_with_exact has a step and is no finding."""
        placed = {one.name: one.verdict for step in self.plan for one in step.findings}
        return {one.name: one.verdict for one in self.findings} | placed

    @property
    def verdict(self) -> str:
        return max(self._verdicts.values(), key=VERDICTS.index)

    @property
    def passed(self) -> bool:
        return self.verdict != "fail" and not (self.baseline and self.baseline.regressions)

    @property
    def summary(self) -> str:
        named = {
            "Failing": [name for name, verdict in self._verdicts.items() if verdict == "fail"],
            "Worse than the baseline": self.baseline.regressions if self.baseline else (),
            "Warnings": [name for name, verdict in self._verdicts.items() if verdict == "warn"],
        }
        parts = [f"{label}: {', '.join(names)}." for label, names in named.items() if names]
        return " ".join(parts) or "Every finding is ok."

    def examples(self, name: str) -> str:
        """The documents, or else the rows, that show a finding best. Empty when it is about none."""
        details = next((one.details for one in self.findings if one.name == name), {})
        for key, noun in ("doc_ids", "documents"), ("rows", "rows"), ("query_rows", "query rows"):
            if details.get(key):
                return f"{noun} {', '.join(map(str, details[key]))}"
        return ""

    def to_json(self) -> dict[str, Any]:
        changes = self.baseline and asdict(self.baseline)
        return {
            "format": vector_settings.FORMAT,
            "verdict": self.verdict,
            "passed": self.passed,
            "sampled": self.inputs.audited_rows < self.inputs.rows,
            "inputs": asdict(self.inputs),
            "findings": [asdict(finding) for finding in self.findings],
            "plan": [asdict(step) for step in self.plan],
            "retrieval": self.retrieval and asdict(self.retrieval),
            **({"baseline": changes.pop("source"), **changes} if changes else {}),
            "warnings": list(self.warnings),
        }
