"""Storing a comparison's new runs, queries and texts over its old ones, with every grade that still holds."""

from collections.abc import Iterator

from msgspec import structs

from judging.comparisons import saving, stored
from judging.comparisons.catalogue import Catalogue
from judging.comparisons.drafts import Draft
from judging.comparisons.files import store_rows
from judging.comparisons.more_queries import reworded
from judging.errors import JudgingError, Message, Option, counted
from judging.evaluation.diffset import Pair
from judging.evaluation.grades import Event, Standing
from judging.state.comparison import State, snapshot
from judging.state.log import open_log
from judging.state.replacing import Replacement
from storage import fingerprints
from storage.engine import Connection
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons, removal
from storage.workspace.repositories.comparisons import ComparisonRecord
from storage.workspace.repositories.provenance import RunRecord


def update(workspace: Workspace, earlier: State, draft: Draft, *, keep_grades: bool = False) -> list[str]:
    """All or nothing. `earlier` is the comparison as the draft found it. Returns warnings."""
    draft = stored.with_pictures(workspace, draft)
    changed = _changed_texts(earlier, draft)
    replacement = Replacement(workspace)
    with workspace.bulk.staging() as staging:
        files = store_rows(draft, staging.add, with_base=False)
        with open_log(workspace, earlier.record.name) as log:
            if (log.record.uid, log.record.files) != (earlier.record.uid, earlier.record.files):
                raise JudgingError(
                    f"{earlier.record.name!r} was changed meanwhile, so this was not done. Try again."
                )
            now, catalogue = snapshot(log), Catalogue.read(log.connection)
            record = saving.record_of(catalogue, draft, files, None, None, {}, now)
            record = _with_history(
                record, now, changed if keep_grades else {}, _rewordings(now, draft) if keep_grades else {}
            )
            carried = list(_carried_over(now, draft, changed, keep_grades))
            with staging.published():
                catalogue.store_new_names(log.connection)
                comparisons.update(log.connection, record)
                log.append(carried)
                replacement.record(log.connection, now.record, record)
                is_drop = len(record.runs) < len(now.record.runs)
                unnamed = _unname_dropped(log.connection, now.record) if is_drop else []
    warnings = replacement.finish()
    # Passages go with their run, and that replaces no text.
    return unnamed if is_drop else [*_about_grades(now, changed, keep_grades), *warnings]


def _changed_texts(earlier: State, draft: Draft) -> dict[Pair, str]:
    return {
        pair: text_hash
        for pair, before in earlier.contents.text_hashes.items()
        if (text_hash := draft.text_hashes.get(pair, before)) != before
    }


def about_lapsing(earlier: State, draft: Draft, keep_grades: bool) -> str:
    """Which grades the draft would take out of the scores. Empty if none."""
    contents, pool = earlier.contents, draft.runs.diff.pool
    voided = sum(
        any(event.text_hash for event in earlier.standing(pair).deciders)
        or (contents.in_base(pair) and pair in contents.base_text_hashes)
        for pair in (() if keep_grades else _changed_texts(earlier, draft))
    )
    unlisted = sum(doc_id not in pool.get(key, ()) for key, row in earlier.graded.items() for doc_id in row)
    reasons = {
        "{} will stop counting, since the text changes. Those pairs are to be graded again.": voided,
        "{} will leave the scores and the export, since no other run has those results.": unlisted,
    }
    return " ".join(reason.format(counted(count, "grade")) for reason, count in reasons.items() if count)


def _unname_dropped(connection: Connection, before: ComparisonRecord) -> list[str]:
    """A run of chunks is not stored on by itself, as its own ids and passages are gone with its record."""
    held = {(run.stored_name, run.hash) for one in comparisons.newest_first(connection) for run in one.runs}
    gone = [run for run in before.runs if run.given_hash and (run.stored_name, run.hash) not in held]
    for run in gone:
        removal.delete_input(connection, "run", run.stored_name)
    return [f"To bring {run.name} back, give its file and its chunks again." for run in gone]


def _rewordings(earlier: State, draft: Draft) -> dict[str, str]:
    before, after = earlier.contents.queries, draft.runs.queries
    return {before[key].wording_hash: after[key].wording_hash for key in reworded(before, after)}


def _with_history(
    record: ComparisonRecord, earlier: State, same_meaning: dict[Pair, str], same_queries: dict[str, str]
) -> ComparisonRecord:
    before, contents = earlier.record.provenance, earlier.contents
    identities = dict.fromkeys([*before.earlier_identities, before.identity])
    back = {run.hash for run in record.runs if run.name not in earlier.record.run_names}
    returning = {run.hash: run for run in before.dropped if run.hash in back}
    leaving = (run for run in before.runs if run.name not in record.run_names)
    now = {contents.text_hashes[pair]: text_hash for pair, text_hash in same_meaning.items()}
    graded_on = set(contents.stored_base[1].values())
    moved = now | same_queries
    corrected = {old: moved.get(new, new) for old, new in before.corrected_texts.items()}
    provenance = record.provenance.changed(
        earlier_identities=tuple(one for one in identities if one != record.provenance.identity),
        runs=tuple(_as_it_left(run, returning.get(run.hash)) for run in record.runs),
        dropped=(*(run for run in before.dropped if run.hash not in back), *leaving),
        corrected_texts=corrected | same_queries | {old: new for old, new in now.items() if old in graded_on},
    )
    return record._replace(
        base_name=earlier.record.base_name, base_hash=earlier.record.base_hash, provenance=provenance
    )


def _as_it_left(run: RunRecord, dropped: RunRecord | None) -> RunRecord:
    """A stored run is its lists alone, so one that comes back by name gets back what its folder told."""
    if dropped is None or run.folder or run.settings or run.costs:
        return run
    return structs.replace(run, folder=dropped.folder, settings=dropped.settings, costs=dropped.costs)


def _carried_over(state: State, draft: Draft, changed: dict[Pair, str], keep_grades: bool) -> Iterator[Event]:
    """An answer is tied to its pair and its text. Where it holds for another now, it is said again of that."""
    logged = {event.request_id for event in state.logged}
    queries = set(reworded(state.contents.queries, draft.runs.queries))
    for pair, standing in state.standings.items() if keep_grades else ():
        for event in _answers(standing):
            # The pool finds its grades by their query's text too.
            if (pair in changed and event.text_hash) or (
                pair[0] in queries and event.request_id not in logged
            ):
                yield _again(event, pair, changed.get(pair, event.text_hash), state)
    pool = draft.runs.diff.pool
    for twin, first in state.contents.twins.items():
        parted = first[1] not in pool.get(first[0], ()) or changed.get(first) != changed.get(twin)
        if parted and twin in draft.text_hashes and (keep_grades or twin not in changed):
            yield from (
                _again(one, twin, draft.text_hashes[twin], state) for one in _answers(state.standing(first))
            )


def _answers(standing: Standing) -> list[Event]:
    ruling = [standing.adjudication] if standing.adjudication else []
    return [*standing.answers, *standing.model_answers, *standing.withdrawn_answers, *ruling]


def _again(event: Event, pair: Pair, text_hash: str, state: State) -> Event:
    request_id = "kept-" + fingerprints.of_value([event.request_id, pair, text_hash, len(state.logged)])
    return event._replace(request_id=request_id, doc_id=pair[1], text_hash=text_hash, seconds=None, blanks="")


def _about_grades(state: State, changed: dict[Pair, str], keep_grades: bool) -> list[str]:
    graded = sum(any(event.text_hash for event in state.standing(pair).deciders) for pair in changed)
    if graded and keep_grades:
        return [f"The text of {counted(graded, 'graded pair')} changed. Those grades were kept, as asked."]
    if not graded:
        return []
    return [
        Message(
            "If a text's meaning has not changed, its grades can be had back: add the old text again, and then "
            "the new one with ",
            Option("keep_grades"),
            ".",
        )
    ]
