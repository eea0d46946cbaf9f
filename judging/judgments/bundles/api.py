"""The calls of `workbench.bundles`."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from judging.errors import counted, some
from judging.evaluation.grades import Event
from judging.evaluation.names import checked_name
from judging.judgments.bundles import header, importing, merging
from judging.state import integrity, snapshots
from judging.state.comparison import snapshot
from judging.state.contents import Contents
from judging.state.log import Logs, open_log
from judging.state.replacing import Replacement
from storage.workspace import bundles, older_copies
from storage.workspace.archives import ArchiveSource
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons, events, inputs


@dataclass(frozen=True)
class Exported:
    name: str
    path: Path
    events: int

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "path": str(self.path)}


@dataclass(frozen=True)
class Imported:
    name: str
    version: str
    # False if it was merged into a comparison that was there.
    created: bool
    # Events that the workspace lacked, and those that it had.
    added: int
    known: int
    # The added grades and adjudications, by labeller.
    grades: Mapping[str, int]
    queued: int
    warnings: tuple[str, ...]

    @property
    def summary(self) -> str:
        by = some((f"{count:,} by {who}" for who, count in self.grades.items()), 10)
        grades = f"{counted(sum(self.grades.values()), 'grade')}{f' ({by})' if by else ''}"
        if self.created:
            done = f"Added {self.name}, with {grades}."
        elif self.added:
            done = f"Merged {counted(self.added, 'new event')} into {self.name}, with {grades}."
        else:
            done = f"{self.name} has all of the bundle's grades already."
        return f"{done} {counted(self.queued, 'pair')} to grade."

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class Bundles:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def export(self, name: str, path: str | os.PathLike[str] | None = None) -> Exported:
        """`path` is a file, or the folder for `<version>.diffset`. Pooled grades go in as they stand now."""
        with open_log(self._workspace, name) as log:
            record, log_so_far = log.record, [*log.logged.values(), *snapshots.take(log)]
            base = inputs.named(log.connection, "qrels").get(record.base_name or "")
        target = Path(path or "")
        if target.is_dir():
            target /= record.version + bundles.SUFFIX
        about = header.header_of(record, base_is_main=base is not None and not base.details.get("manifest"))
        bundles.write(target, about, self._workspace.bulk, record.files, log_so_far)
        older_copies.note(self._workspace.path, target)
        return Exported(record.name, target, len(log_so_far))

    def merge(
        self, source: ArchiveSource, *, name: str | None = None, take_settings: bool = False
    ) -> Imported:
        """Imports a bundle, all or nothing: as a new comparison, or into the one that it is a copy of.

        `name` is the comparison to merge into or to create. `take_settings` takes the bundle's settings and
        texts in place of the workspace's.
        """
        name = None if name is None else checked_name("comparison", name)
        replacement, logs = Replacement(self._workspace), Logs(self._workspace)
        with bundles.reading(source) as bundle, self._workspace.bulk.staging() as staging:
            theirs = header.record_in(bundle)
            their_log = list(map(Event._make, bundle.events()))
            for file in dict.fromkeys(theirs.files):
                bundle.stage(staging, *file)
            for fault in integrity.faults(staging.as_published, theirs, their_log):
                raise bundle.damaged(fault)
            contents = Contents(staging.as_published, theirs)
            details = importing.input_details(theirs, contents, bundle.header.get("base_is_main") is True)
            offer, staged = (theirs, contents, their_log, take_settings), staging.drafts / "events"
            with self._workspace.database.transaction() as connection:
                ours = merging.counterpart(comparisons.newest_first(connection), theirs, name)
            ahead = merging.Rehearsal(logs, ours.name, *offer, staged) if ours else None
            if not ahead:
                events.stage(staged, their_log)
            with self._workspace.database.transaction() as connection:
                # Read again, since another process may have changed them meanwhile.
                records = comparisons.newest_first(connection)
                if ours := merging.counterpart(records, theirs, name):
                    with logs.open(ours.name) as log:
                        ahead = ahead if ahead and ahead.holds_for(log) else None
                        record, new, warnings = ahead.result if ahead else merging.merged(log, *offer)
                        with staging.published(record.files):
                            if record != ours:
                                comparisons.update(connection, record)
                                replacement.record(connection, ours, record)
                            log.append(new, ahead.staged if ahead else None)
                else:
                    if ahead:
                        events.stage(staged, their_log)
                    with staging.published():
                        record, warnings = importing.add(connection, theirs, details, name, records)
                        events.append_staged(connection, record.uid, 0, staged)
                    new = their_log
        if ours:
            log.take_in_appended()
        warnings += replacement.finish()
        with logs.open(record.name) as log:
            state = snapshot(log)
        return Imported(
            name=record.name,
            version=record.version,
            created=ours is None,
            added=len(new),
            known=len(their_log) - len(new),
            grades=_grades_by_labeller(new),
            queued=len(state.queued()),
            warnings=tuple(warnings),
        )


def _grades_by_labeller(log: Sequence[Event]) -> dict[str, int]:
    """A grade that was undone does not count, and one that was corrected counts once."""
    undone = {event.target for event in log}
    given = {
        (event.labeller, event.kind, event.source, event.pair)
        for event in log
        if event.grade is not None and event.request_id not in undone
    }
    return dict(sorted(Counter(labeller for labeller, *_ in given).items()))
