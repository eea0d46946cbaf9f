"""Recording a file of grades: all of them, or none."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from judging.core.alignment import key_by_id, plain_text
from judging.core.diffset import Pair
from judging.core.grades import GRADE, MAX_NOTE_LENGTH, MODEL, PERSON, SCORE, UNTOUCHED, Event, Standing
from judging.display import Displayed
from judging.errors import Action, Message, Option, counted, some
from judging.state.comparison import State, load_state
from judging.state.contents import Contents
from judging.state.log import Log, open_log
from judging.workflows.labelling import batches
from storage.errors import InputError
from storage.formats.records import GradeRow, ReadOptions, Source
from storage.formats.retrieval.model_grades import read_model_file
from storage.formats.retrieval.qrels import read_grade_rows
from storage.formats.tables import columns
from storage.workspace import Workspace

# Starts the request id of each grade that a file gave.
_FROM_FILE = "file-"


@dataclass(frozen=True)
class Conflict:
    """A row that would replace an answer which the same labeller may have given later."""

    query_id: str
    doc_id: str
    query: str
    # None for "can't judge".
    kept: float | None
    in_file: float | None


@dataclass(frozen=True)
class Recorded(Displayed):
    saved: int
    # Grades that this labeller, or the base qrels, had given already.
    unchanged: int
    ignored: int
    queued: int
    warnings: tuple[str, ...]
    conflicts: tuple[Conflict, ...] = ()

    def figures(self) -> dict[str, object]:
        return {
            "Saved": self.saved,
            "Unchanged": self.unchanged,
            "Left out": self.ignored,
            "Still queued": self.queued,
        }

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def record(
    workspace: Workspace,
    name: str,
    source: Source,
    labeller: str,
    model: bool,
    ignore_extra: bool,
    options: ReadOptions,
    overwrite: bool = False,
) -> Recorded:
    state = load_state(workspace, name)
    if model:
        rows, scores, is_raw, reading = read_model_file(source, options, state.settings.scale.grades)
    else:
        (rows, reading), scores, is_raw = read_grade_rows(source, options), {}, False
    if not rows:
        raise InputError(reading.source, "it holds no grades. Fill in the grade column, and save the file.")
    rows, scores = _by_id(state.contents, rows, scores)
    matched, in_base, ignored = _match(state, rows, reading.source, ignore_extra, model, is_raw)
    text_hashes = state.contents.text_hashes
    events = [
        Event(
            _FROM_FILE + uuid.uuid4().hex,
            SCORE if is_raw else GRADE,
            labeller,
            0,
            *pair,
            text_hash=row.text_hash or text_hashes.get(pair, ""),
            grade=None if is_raw else row.grade,
            note=row.note[:MAX_NOTE_LENGTH],
            source=MODEL if model else PERSON,
            score=scores.get((row.query_id, row.doc_id)),
        )
        for pair, row in matched.items()
    ]
    batch = batches.batch_of(workspace, state if model else state.by_people, events)
    with open_log(workspace, name) as log:
        new = [
            event for event in events if not _repeats(event, log.ledger.standings.get(event.pair, UNTOUCHED))
        ]
        unchanged = len(events) - len(new) + in_base
        newer = (
            {} if overwrite or model else _newer_answers(log, new, reading.source.lower().endswith(".xlsx"))
        )
        new = [event for event in new if event.pair not in newer]
        log.append(log.stamped(batches.marked(new, batch)))
    conflicts = tuple(
        Conflict(*pair, state.contents.queries[pair[0]].text, answer.grade, matched[pair].grade)
        for pair, answer in newer.items()
    )

    warnings = [*reading.warnings, *columns.unused_mappings(options, [reading])]
    if conflicts:
        warnings.append(_about(conflicts))
    if ignored:
        warnings.append(f"{counted(ignored, 'grade')} left out: not this comparison's to give.")
    if outdated := sum(event.text_hash != text_hashes.get(event.pair, "") for event in new):
        warnings.append(
            f"{counted(outdated, 'grade')} given on a text that has changed since: kept, but not counted."
        )
    if model and not is_raw and not state.settings.count_model_grades:
        warnings.append(
            Message(
                "Model grades guide the forecast and the queue, and do not count until ",
                Action("configure", ("NAME", Option("count_model_grades"))),
                ".",
            )
        )
    if labeller in state.withdrawn:
        warnings.append(f"The grades of {labeller} are withdrawn, and these do not count either.")
    queued = len(load_state(workspace, name).queued())
    return Recorded(len(new), unchanged, ignored, queued, tuple(warnings), conflicts)


def _newer_answers(log: Log, events: Sequence[Event], is_workbook: bool) -> dict[Pair, Event]:
    """The labeller's answers that the rows must not replace unasked.

    A workbook is filled in over days, so it may be older than any answer on the page, and than any correction of a
    row that it gave before. Another file is taken as a correction, unless it repeats what the page has corrected.
    """
    current = {
        event.pair: answer
        for event in events
        if (answer := log.answers_of.get(event.labeller, {}).get(event.pair)) and answer.grade != event.grade
    }
    if not current:
        return {}
    given_before = {
        (one.labeller, one.pair, one.grade) for one in log.ledger.events.values() if one.pair in current
    }
    newer = {}
    for event in events:
        if answer := current.get(event.pair):
            repeated = (event.labeller, event.pair, event.grade) in given_before
            pooled = log.drawn.pooled.get(answer.request_id)
            on_page = not (pooled.original if pooled else answer).request_id.startswith(_FROM_FILE)
            if (repeated or on_page) if is_workbook else (repeated and on_page):
                newer[event.pair] = answer
    return newer


def _about(conflicts: Sequence[Conflict]) -> str:
    def shown(grade: float | None) -> str:
        return "can't judge" if grade is None else f"{grade:g}"

    listed = some(
        f"{one.query_id} and {one.doc_id} (kept {shown(one.kept)}, the file has {shown(one.in_file)})"
        for one in conflicts
    )
    return Message(
        f"{counted(len(conflicts), 'grade')} not saved, since the labeller has given another answer that may be "
        f"newer: {listed}. To take the file's grades instead, repeat this with ",
        Option("overwrite"),
        ".",
    )


def _repeats(event: Event, standing: Standing) -> bool:
    return any(
        (answer.labeller, answer.source, answer.grade) == (event.labeller, event.source, event.grade)
        and event.score in (None, answer.score)
        and event.note in ("", answer.note)
        # A grade from the pool may go again, so the same one given here is worth keeping.
        and not answer.origin
        for answer in (*standing.answers, *standing.model_answers, *standing.withdrawn_answers)
    )


def _match(
    state: State, rows: Sequence[GradeRow], source: str, ignore_extra: bool, model: bool, is_raw: bool
) -> tuple[dict[Pair, GradeRow], int, int]:
    """The row for each pair, the number that repeat the base qrels, and the number that were left out.

    A person's grade may replace a model's in the base. A model's may differ from the base, which stands.
    """
    contents, scale = state.contents.by_people, state.settings.scale.grades
    ids_for = _query_ids(contents, rows)
    matched: dict[Pair, GradeRow] = {}
    in_base = ignored = 0
    for row in rows:
        about = f"query {row.query_id!r} and document {columns.shown(row.doc_id)}"
        pairs = [
            pair for query_id in ids_for.get(row.query_id, ()) if (pair := _pooled(contents, query_id, row))
        ]
        base_grades = {
            contents.base.get(query_id, {}).get(row.doc_id) for query_id in ids_for.get(row.query_id, ())
        }
        base_grades |= {contents.base[pair[0]][pair[1]] for pair in pairs if contents.in_base(pair)}
        open_pairs = [pair for pair in pairs if not contents.in_base(pair)]
        if not open_pairs and row.grade in base_grades:
            in_base += 1
        elif not open_pairs and (ignore_extra or (model and base_grades - {None})):
            ignored += 1
        elif not open_pairs:
            cause = (
                f"the base qrels give {about} another grade, and they never change"
                if base_grades - {None}
                else f"{about} are not among the pairs on which the runs of {state.record.name!r} differ"
            )
            raise InputError(
                source,
                Message(
                    f"{cause}. Nothing was saved. Remove such rows, or add ", Option("ignore_extra"), "."
                ),
                row.line,
            )
        elif row.grade not in scale and not is_raw:
            raise InputError(
                source,
                f"the grade {row.grade:g} for {about} is not on the scale. Nothing was saved. "
                f"Give one of {', '.join(map(str, scale))}, or leave it blank.",
                row.line,
            )
        for pair in open_pairs:
            if (first := matched.setdefault(pair, row)).grade != row.grade and not model:
                raise InputError(
                    source,
                    f"{about} stand for the same text as document {first.doc_id!r}, which has the grade "
                    f"{first.grade:g}. Nothing was saved. Give the text one grade.",
                    row.line,
                )
    return matched, in_base, ignored


def _query_ids(contents: Contents, rows: Sequence[GradeRow]) -> dict[str, list[str]]:
    """The queries that each key of the file stands for, be it an id or a query's text."""
    keys = {row.query_id: row.query_id for row in rows}
    texts = {query_id: query.text for query_id, query in contents.queries.items()}
    ids_for: dict[str, list[str]] = {}
    for query_id, key in key_by_id(keys, texts, texts).items():
        ids_for.setdefault(key, []).append(query_id)
    return ids_for


def _by_id(
    contents: Contents, rows: list[GradeRow], scores: Mapping[Pair, float]
) -> tuple[list[GradeRow], Mapping[Pair, float]]:
    """A judge's output may give a document's text, with or without its title, in place of its id."""
    known = {doc_id for _, doc_id in contents.text_hashes}
    if all(row.doc_id in known or row.doc_id in contents.pair_by_token for row in rows):
        return rows, scores
    ids_for = _query_ids(contents, rows)
    asked = {query_id for query_ids in ids_for.values() for query_id in query_ids}
    having: dict[Pair, dict[str, str]] = {}
    for (query_id, doc_id), one in contents.texts(
        pair for pair in contents.text_hashes if pair[0] in asked
    ).items():
        for text in one.text, f"{one.title} {one.text}":
            having.setdefault((query_id, plain_text(text)), {})[doc_id] = one.text_hash
    found, moved = [], dict(scores)
    for row in rows:
        texts = (having.get((query_id, plain_text(row.doc_id))) for query_id in ids_for.get(row.query_id, ()))
        documents = next(filter(None, texts), {}) if row.doc_id not in known else {}
        # One text under two titles could be either document.
        for doc_id in documents if len(set(documents.values())) == 1 else [row.doc_id]:
            found.append(replace(row, doc_id=doc_id))
            if (row.query_id, row.doc_id) in scores:
                moved[row.query_id, doc_id] = scores[row.query_id, row.doc_id]
    return found, moved


def _pooled(contents: Contents, query_id: str, row: GradeRow) -> Pair | None:
    pair = query_id, row.doc_id
    if contents.in_pool(pair):
        return contents.twins.get(pair, pair)
    # An offline queue of chunks holds tokens in place of ids.
    by_token = contents.pair_by_token.get(row.doc_id)
    return by_token if by_token and by_token[0] == query_id else None
