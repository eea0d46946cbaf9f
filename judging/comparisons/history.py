"""The workspace's past comparisons, each with its answer, and searching them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from judging.errors import some
from judging.evaluation.settings import Settings
from judging.state import summaries
from judging.state.comparison import State
from judging.state.offers import Offer
from judging.state.summaries import Results
from storage.workspace.folder import Workspace
from storage.workspace.repositories.comparisons import ComparisonRecord
from storage.workspace.repositories.provenance import RunRecord

_LONGEST_VALUE = 40
_NOT_SET = "(not set)"


@dataclass(frozen=True)
class Summary:
    name: str
    version: str
    baseline: str
    candidate: str
    base: str | None
    created_at: float
    archived: bool
    settings: Settings
    # The baseline, then each candidate.
    runs: tuple[RunRecord, ...] = ()

    @classmethod
    def of(cls, record: ComparisonRecord) -> "Summary":
        return cls(
            name=record.name,
            version=record.version,
            baseline=record.baseline_name,
            candidate=record.candidate_name,
            base=record.base_name,
            created_at=record.created_at,
            archived=record.archived,
            settings=Settings.from_json(record.settings),
            runs=record.runs,
        )

    @property
    def date(self) -> str:
        return date.fromtimestamp(self.created_at).isoformat()

    @property
    def candidates(self) -> str:
        return some((run.name for run in self.runs[1:]), 3) or self.candidate

    @property
    def differing_settings(self) -> dict[str, list[Any]]:
        """The settings of the runs' manifests that are not all the same, each with every run's value or None."""
        runs = [dict(_flattened(run.settings)) for run in self.runs]
        values = {
            name: [run.get(name) for run in runs] for name in sorted({name for run in runs for name in run})
        }
        return {name: found for name, found in values.items() if any(one != found[0] for one in found)}

    @property
    def changes(self) -> list[str]:
        """The differing settings in words, as `boost: 1 → 3`."""
        return [
            f"{name}: {_shown(before)} → {' / '.join(dict.fromkeys(_shown(one) for one in after if one != before))}"
            for name, (before, *after) in self.differing_settings.items()
        ]


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _shown(value: Any) -> str:
    text = (
        _NOT_SET
        if value is None
        else value
        if isinstance(value, str)
        else json.dumps(value, ensure_ascii=False)
    )
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"


@dataclass(frozen=True)
class ListedComparison:
    summary: Summary
    # None if the comparison cannot be read, and then `problem` says why.
    results: Results | None
    problem: str = ""
    offer: Offer = field(default_factory=Offer)

    def matches(self, search: str) -> bool:
        """Whether each of these words is in a name, the answer, the date or a differing setting."""
        summary = self.summary
        about = [
            *(summary.name, summary.version, summary.base or "", summary.date),
            *(run.name for run in summary.runs),
            *(f"{name}={value}" for name, values in summary.differing_settings.items() for value in values),
            *summary.changes,
            self.results.outcome if self.results else "",
        ]
        text = " ".join(about).casefold()
        return all(word in text for word in search.casefold().split())


def _results_of(state: State) -> Results:
    if not state.record.of_answers:
        return summaries.results_of(state)
    from judging.answers import report

    return report.results_of(state)


def entries(
    workspace: Workspace,
    records: Sequence[ComparisonRecord],
    search: str,
    limit: int | None,
    with_offers: bool,
) -> tuple[ListedComparison, ...]:
    records = records if search.strip() else records[:limit]
    results = summaries.results(workspace, records, _results_of)
    listed = []
    for record in records:
        found = results[record.uid]
        entry = (
            ListedComparison(Summary.of(record), None, str(found))
            if isinstance(found, Exception)
            else ListedComparison(Summary.of(record), found)
        )
        if not search.strip() or entry.matches(search):
            listed.append((record, entry))
    listed = listed[:limit]
    waiting = [
        record for record, entry in listed if with_offers and entry.results and entry.results.workload.queued
    ]
    offers = summaries.offers(workspace, waiting)
    return tuple(
        replace(entry, offer=offer) if isinstance(offer := offers.get(record.uid), Offer) else entry
        for record, entry in listed
    )
