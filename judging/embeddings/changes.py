"""What has changed since a baseline audit, and whether the two can be compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from judging.embeddings.checks.findings import CheckLimits, Finding, FindingChange, Measurement
from storage.formats.vectors.settings import AuditInputs, SavedAudit


@dataclass(frozen=True)
class RetrievalChange:
    # exact or ranked
    results: str
    name: str
    baseline: float
    value: float
    delta: float


@dataclass(frozen=True)
class Changes:
    source: str
    changes: tuple[FindingChange, ...]
    retrieval_changes: tuple[RetrievalChange, ...]
    retrieval_comparable: bool
    not_comparable_because: tuple[str, ...]

    @property
    def regressions(self) -> tuple[str, ...]:
        return tuple(change.name for change in self.changes if change.regressed)


def changes_since(
    baseline: SavedAudit,
    inputs: AuditInputs,
    findings: Sequence[Finding],
    retrieval: Mapping[str, Mapping[str, float]],
    rules: Mapping[str, CheckLimits],
) -> Changes:
    reasons = differences(baseline.inputs, inputs)
    return Changes(
        source=baseline.source,
        changes=tuple(
            FindingChange.of(finding, Measurement(earlier[0], scale=earlier[1]), rules[finding.name])
            for finding in findings
            if (earlier := baseline.findings.get(finding.name))
        ),
        retrieval_changes=retrieval_changes(baseline.retrieval, retrieval),
        retrieval_comparable=not reasons,
        not_comparable_because=reasons,
    )


def retrieval_changes(
    before: Mapping[str, Mapping[str, float]], after: Mapping[str, Mapping[str, float]]
) -> tuple[RetrievalChange, ...]:
    return tuple(
        RetrievalChange(results, name, earlier, value, value - earlier)
        for results, values in after.items()
        for name, value in values.items()
        if (earlier := before.get(results, {}).get(name)) is not None
    )


def differences(one: AuditInputs, other: AuditInputs) -> tuple[str, ...]:
    """Why two audits' retrieval figures do not measure the same thing."""
    # A new model changes every vector, so queries are known by their ids. Row numbers cannot vouch for them
    # when the corpus stays and the queries' vectors do not.
    replaced = (
        one.query_ids_hash is None
        and one.corpus_hash == other.corpus_hash
        and one.query_vectors_hash != other.query_vectors_hash
    )
    reasons = {
        "an audit has no qrels": None in (one.qrels_hash, other.qrels_hash),
        "the qrels differ": one.qrels_hash and other.qrels_hash and one.qrels_hash != other.qrels_hash,
        "the queries differ": replaced
        or (one.queries, one.query_ids_hash) != (other.queries, other.query_ids_hash),
        "k differs": one.k != other.k,
    }
    return tuple(reason for reason, holds in reasons.items() if holds)


def same_rows(one: AuditInputs, other: AuditInputs) -> bool:
    """Whether both audits' findings looked at the very same vectors."""
    same_sample = one.audited_rows == other.audited_rows and (
        one.audited_rows == one.rows or one.seed == other.seed
    )
    return one.corpus_hash == other.corpus_hash and same_sample


def about_baseline(earlier: AuditInputs, inputs: AuditInputs, changes: Changes) -> list[str]:
    warnings = []
    if not changes.retrieval_comparable and (earlier.qrels_hash or inputs.qrels_hash):
        reasons = " and ".join(changes.not_comparable_because)
        warnings.append(f"Retrieval is not comparable with the baseline's: {reasons}.")
    if earlier.k != inputs.k:
        warnings.append(f"The baseline used k = {earlier.k}, which alone moves the neighbour findings.")
    if earlier.queries and inputs.queries and not same_rows(earlier, inputs):
        warnings.append("query_shift is not measured: it needs the baseline's own corpus and sample.")
    return warnings
