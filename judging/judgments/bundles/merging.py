"""Merging a bundle into the comparison that it is a copy of. A merged log is the union of both."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from judging.errors import JudgingError, Message, Option, counted, some
from judging.evaluation.grades import RESTORE, WITHDRAW, Event
from judging.evaluation.settings import Settings
from judging.state import snapshots
from judging.state.contents import Contents
from judging.state.log import Log, Logs
from judging.state.log_check import faults_in_grades
from judging.state.pool_index import query_hash
from storage.workspace.repositories.comparisons import ComparisonRecord

_APART = Message("Import it as a comparison of its own, with ", Option("name"), " and a new name.")


def counterpart(
    records: Sequence[ComparisonRecord], theirs: ComparisonRecord, name: str | None
) -> ComparisonRecord | None:
    """The workspace's comparison to merge into, if it has one."""
    alike = [
        record
        for record in records
        if record.provenance.identity == theirs.provenance.identity
        or ((record.uid == theirs.uid or name is not None) and _identities(record) & _identities(theirs))
    ]
    if name is not None:
        named = next((record for record in records if name in (record.name, record.version)), None)
        if named is not None and named not in alike:
            raise JudgingError(
                Message(
                    f"A comparison named {name!r} exists, with other runs, queries, qrels or depth "
                    "than the bundle's. Choose another name with ",
                    Option("name"),
                    ".",
                )
            )
        return named
    on_scale = [record for record in alike if _scale(record) == _scale(theirs)]
    found = (
        [record for record in alike if record.uid == theirs.uid]
        or [record for record in on_scale if record.name == theirs.name]
        or on_scale
    )
    if len(found) > 1:
        raise JudgingError(
            Message(
                f"The bundle fits several comparisons: {some(record.name for record in found)}. "
                "Say which to merge it into, with ",
                Option("name"),
                ".",
            )
        )
    return found[0] if found else None


def _identities(record: ComparisonRecord) -> set[str]:
    """Adding runs or queries changes a comparison's identity, and a copy from before is a copy still."""
    return {record.provenance.identity, *record.provenance.earlier_identities}


def _scale(record: ComparisonRecord) -> tuple[int, ...]:
    return Settings.from_json(record.settings).scale.grades


def merged(
    log: Log, theirs: ComparisonRecord, contents: Contents, events: Sequence[Event], take_settings: bool
) -> tuple[ComparisonRecord, list[Event], list[str]]:
    """Returns the comparison as it will be, the events that are new to it, and warnings."""
    return _merged(log, snapshots.sent(log), theirs, contents, events, take_settings)


class Rehearsal:
    """Works a merge out between two transactions, since every labeller waits during one."""

    def __init__(
        self,
        logs: Logs,
        name: str,
        theirs: ComparisonRecord,
        contents: Contents,
        events: Sequence[Event],
        take_settings: bool,
        path: Path,
    ) -> None:
        """No other thread may use these `logs`."""
        with logs.open(name) as log:
            self._sent = snapshots.sent(log)
        self._logged, self._position = log.logged, log.position
        self._request_ids = {event.request_id for event in events}
        self.result = _merged(log, self._sent, theirs, contents, events, take_settings)
        self.staged = log.stage(self.result[1], path)
        self._checks_our_grades = take_settings or self.result[0] != log.record

    def holds_for(self, log: Log) -> bool:
        """Grades that were given meanwhile matter only if the merge changes what they were given on."""
        if log.logged is not self._logged or snapshots.sent(log) != self._sent:
            return False
        meanwhile = set(islice(reversed(log.logged), log.position - self._position))
        return not (meanwhile if self._checks_our_grades else meanwhile & self._request_ids)


def _merged(
    log: Log,
    snapshot: Sequence[Event],
    theirs: ComparisonRecord,
    contents: Contents,
    events: Sequence[Event],
    take_settings: bool,
) -> tuple[ComparisonRecord, list[Event], list[str]]:
    ours, known = log.record, log.logged
    sent = {event.request_id for event in snapshot}
    reshaped = ours.provenance.identity != theirs.provenance.identity
    _require_same_task(log, contents, reshaped)
    for event in events:
        if not _same_account(known.get(event.request_id, event), event):
            raise JudgingError(
                f"The bundle and {ours.name!r} give different accounts of the event {event.request_id}, "
                f"so one was altered. Nothing was changed. " + _APART
            )
    # Our own snapshot comes back with their work. Only a copy that someone has undone needs to be kept.
    undone = {event.target for event in events if not event.origin}
    new = [
        event
        for event in events
        if event.request_id not in known and (event.request_id not in sent or event.request_id in undone)
    ]
    result, to_check = ours, new
    if take_settings:
        result = result._replace(settings=theirs.settings)
    notes: list[str] = []
    if reshaped:
        result, new, notes = _across_additions(result, log.contents, theirs, contents, new, take_settings)
        to_check = new
    else:
        if theirs.provenance.has_texts and (take_settings or not ours.provenance.has_texts):
            result = _with_texts_of(theirs, result)
        if _has_query_texts(contents) and (take_settings or not _has_query_texts(log.contents)):
            result = result._replace(queries_hash=theirs.queries_hash)
    if result != ours:
        to_check = [*known.values(), *new]
    _require_one_scale(ours, theirs, list(known.values()) if take_settings else new)
    shown = contents if result.pool_hash == theirs.pool_hash else log.contents
    for fault in faults_in_grades(to_check, shown.text_hashes, _scale(result), shown.is_fixed):
        raise JudgingError(f"Cannot merge the bundle into {ours.name!r}: {fault}. " + _APART)
    return result, new, [*notes, *_differences(result, theirs, shown, new)]


def _across_additions(
    ours: ComparisonRecord,
    here: Contents,
    theirs: ComparisonRecord,
    there: Contents,
    new: list[Event],
    take: bool,
) -> tuple[ComparisonRecord, list[Event], list[str]]:
    """The bundle's runs and queries are taken up when asked, or when they only add to the workspace's."""
    has_our_queries = here.queries.keys() <= there.queries.keys()
    only_adds = (
        ours.provenance.identity in theirs.provenance.earlier_identities
        and set(ours.run_names) <= set(theirs.run_names)
        and here.text_hashes.items() <= there.text_hashes.items()
        and theirs.provenance.identity not in ours.provenance.earlier_identities
    )
    if has_our_queries and (take or only_adds):
        earlier = tuple(sorted((_identities(ours) | _identities(theirs)) - {theirs.provenance.identity}))
        provenance = theirs.provenance.changed(
            earlier_identities=earlier, documents=ours.provenance.documents
        )
        files = {name: getattr(theirs, name) for name in ("queries_hash", "pool_hash", "texts_hash")}
        taken = ours._replace(provenance=provenance, **files).with_runs(theirs.runs)
        return (
            taken,
            new,
            [f"{ours.name} now has the bundle's runs and queries: {', '.join(theirs.run_names)}."],
        )
    known = [event for event in new if not event.query_id or event.query_id in here.queries]
    note = Message(f"The bundle has other runs or queries than {ours.name} has now. This workspace's stay")
    note += Message(", unless you add ", Option("take_settings"), ".") if has_our_queries else "."
    if left_out := len(new) - len(known):
        note += f" Left out: {counted(left_out, 'event')} for queries that are not here."
    return ours, known, [note]


def _same_account(ours: Event, theirs: Event) -> bool:
    """Two machines may call a pooled grade's first version differently, and one may have erased a note."""
    note = theirs.note if ours.note and theirs.note else ours.note
    return ours == theirs._replace(origin=ours.origin, note=note)


def _require_same_task(log: Log, theirs: Contents, reshaped: bool) -> None:
    ours = log.contents
    if len(ours.runs) != len(theirs.runs) and not reshaped:
        raise JudgingError(f"The bundle has other runs than {log.record.name!r}. " + _APART)
    if (ours.query_ids, ours.depth, ours.stored_base[0]) != (
        ours.query_ids if reshaped else theirs.query_ids,
        theirs.depth,
        theirs.stored_base[0],
    ):
        raise JudgingError(
            f"The bundle has other queries, qrels or depth than {log.record.name!r}. " + _APART
        )
    for query_id, query in theirs.queries.items():
        here = ours.queries[query_id].text if query_id in ours.queries else ""
        if (
            here
            and query.text
            and here != query.text
            and query_hash(ours.queries[query_id]) != query_hash(query)
        ):
            raise JudgingError(
                f"Query {query_id!r} is {here!r} in {log.record.name!r}, and {query.text!r} in the bundle. "
                + _APART
            )


def _require_one_scale(ours: ComparisonRecord, theirs: ComparisonRecord, moving: Sequence[Event]) -> None:
    """A 1 on one scale is not a 1 on another. `moving` are the events that would change scale."""
    if _scale(ours) != _scale(theirs) and any(event.grade is not None for event in moving):
        here, there = (", ".join(map(str, _scale(record))) for record in (ours, theirs))
        raise JudgingError(f"{ours.name!r} is graded {here}, and the bundle {there}. " + _APART)


def _has_query_texts(contents: Contents) -> bool:
    return any(query.text for query in contents.queries.values())


def _with_texts_of(theirs: ComparisonRecord, ours: ComparisonRecord) -> ComparisonRecord:
    """A chunk's judged id depends on its text, so the lists come with the texts."""
    same_ids = theirs.provenance.judged_hashes == ours.provenance.judged_hashes
    runs = [
        replace(here, passages_hash=there.passages_hash, own_texts=there.own_texts)
        if same_ids
        else replace(there, name=here.name, stored_as=here.stored_as, folder=here.folder)
        for here, there in zip(ours.runs, theirs.runs, strict=True)
    ]
    provenance = ours.provenance.changed(
        has_texts=True,
        display_hash=theirs.provenance.display_hash,
        picture_files=theirs.provenance.picture_files,
        picture_hosts=theirs.provenance.picture_hosts,
        corrected_texts=theirs.provenance.corrected_texts,
        cut_at=(ours if same_ids else theirs).provenance.cut_at,
    )
    taken = ours._replace(pool_hash=theirs.pool_hash, texts_hash=theirs.texts_hash, provenance=provenance)
    return taken.with_runs(runs)


def _differences(
    ours: ComparisonRecord, theirs: ComparisonRecord, shown: Contents, new: Sequence[Event]
) -> list[str]:
    warnings: list[str] = []
    here, there = (Settings.from_json(record.settings).to_json() for record in (ours, theirs))
    if other := [name.replace("_", "-") for name in here if here[name] != there[name]]:
        warnings.append(
            Message(
                f"The bundle's settings differ ({', '.join(other)}). This workspace's stay, unless you add ",
                Option("take_settings"),
                ".",
            )
        )
    graded = [event for event in new if event.grade is not None]
    if stale := sum(event.text_hash not in ("", shown.text_hashes.get(event.pair, "")) for event in graded):
        warnings.append(
            f"{counted(stale, 'grade')} given on another text than this workspace's: kept, but not counted."
        )
    elif (
        theirs.provenance.has_texts
        and ours.pool_hash != theirs.pool_hash
        and ours.provenance.identity == theirs.provenance.identity
    ):
        warnings.append(
            Message(
                "The bundle's texts differ. This workspace's stay, unless you add ",
                Option("take_settings"),
                ".",
            )
        )
    if ruled_on := sorted({event.labeller for event in new if event.kind in (WITHDRAW, RESTORE)}):
        warnings.append(f"The bundle withdraws or brings back the grades of {some(ruled_on)}.")
    return warnings
