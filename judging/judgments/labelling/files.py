"""Recording a file of grades: all of them, or none."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from judging.answers.offline import read_votes
from judging.display import Displayed
from judging.errors import Action, Message, Option, counted, some
from judging.evaluation.admission import FROM_FILE, FROM_SHEET, Admission
from judging.evaluation.alignment import key_by_id, plain_text
from judging.evaluation.diffset import Pair
from judging.evaluation.grades import GRADE, MAX_NOTE_LENGTH, MODEL, PERSON, SCORE, Event
from judging.judgments.labelling import batches
from judging.state.comparison import State, load_state
from judging.state.contents import Contents
from judging.state.log import open_log
from storage.errors import InputError
from storage.formats.records import GradeRow, ReadOptions, Source
from storage.formats.retrieval.model_grades import read_model_file
from storage.formats.retrieval.qrels import read_grade_rows
from storage.formats.tables import columns
from storage.workspace.folder import Workspace


@dataclass(frozen=True)
class Conflict:
    """A row that would replace an answer which the same labeller may have given later."""

    query_id: str
    doc_id: str
    query: str
    # None for "can't judge".
    kept: float | None
    in_file: float | None
    # The rest of the row, so that taking it later still ties it to what its labeller read.
    note: str = ""
    text_hash: str = ""
    query_hash: str = ""


@dataclass(frozen=True)
class Recorded(Displayed):
    saved: int
    # Grades that this labeller, or the base qrels, had given already.
    unchanged: int
    ignored: int
    queued: int
    warnings: tuple[str, ...]
    conflicts: tuple[Conflict, ...] = ()
    # How many of the saved grades replace another by this labeller, and the first few in words.
    changed: int = 0
    changes: str = ""

    @property
    def summary(self) -> str:
        known = f", and {self.unchanged:,} had been given already" if self.unchanged else ""
        changed = (
            f" That changed {counted(self.changed, 'earlier grade')}: {self.changes}." if self.changed else ""
        )
        return (
            f"Saved {counted(self.saved, 'grade')}{known}.{changed} {counted(self.queued, 'pair')} to grade."
        )

    def figures(self) -> dict[str, object]:
        return {
            "Saved": self.saved,
            "Changed": self.changed,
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
    dry_run: bool = False,
) -> Recorded:
    state = load_state(workspace, name)
    options = replace(options, grade_words={**state.settings.scale.words, **options.grade_words})
    scores: Mapping[Pair, float]
    if of_answers := state.record.of_answers:
        (rows, reading), scores, is_raw = read_votes(state.contents, source, options, ignore_extra), {}, False
    elif model:
        rows, scores, is_raw, reading = read_model_file(source, options, state.settings.scale.grades)
    else:
        (rows, reading), scores, is_raw = read_grade_rows(source, options), {}, False
    if not rows:
        noun = "vote" if of_answers else "grade"
        raise InputError(
            reading.source, f"it holds no {noun}s. Fill in the {noun} column, and save the file."
        )
    rows, scores = _by_id(state.contents, rows, scores)
    matched, in_base, ignored = _match(state, rows, reading.source, ignore_extra, model, is_raw)
    text_hashes = state.contents.text_hashes
    is_sheet = reading.source.lower().endswith(".xlsx") or any(
        row.query_hash or row.text_hash for row in rows
    )
    events = [
        Event(
            (FROM_SHEET if is_sheet else FROM_FILE) + uuid.uuid4().hex,
            SCORE if is_raw else GRADE,
            labeller,
            0,
            *pair,
            text_hash=row.text_hash or text_hashes.get(pair, ""),
            grade=None if is_raw else row.grade,
            note=row.note[:MAX_NOTE_LENGTH],
            source=MODEL if model else PERSON,
            score=scores.get((row.query_id, row.doc_id)),
            marks=row.marks,
        )
        for pair, row in matched.items()
    ]
    batch = batches.batch_of(workspace, state if model else state.by_people, events)
    with open_log(workspace, name) as log:
        asked = {event.request_id: matched[event.pair].query_hash for event in events}
        admitted = log.admit(events, asked, overwrite=overwrite)
        new, unchanged = admitted.events, admitted.repeats + in_base
        if not dry_run:
            log.append(batches.marked(new, batch))
    conflicts = tuple(
        _conflict(state, event, answer, matched[event.pair]) for event, answer in admitted.conflicts
    )

    warnings = [*reading.warnings, *columns.unused_mappings(options, [reading]), *_about(admitted)]
    if ignored:
        warnings.append(f"{counted(ignored, 'grade')} left out: not this comparison's to give.")
    if outdated := sum(event.text_hash != text_hashes.get(event.pair, "") for event in new):
        warnings.append(
            f"{counted(outdated, 'grade')} given on a text that has changed since: kept, but not counted."
        )
    if model and not is_raw and not state.settings.count_model_grades:
        warnings.append(
            Message(
                "A model's votes give a first look"
                if of_answers
                else "Model grades guide the forecast and the queue",
                ", and do not count until ",
                Action("configure", ("NAME", Option("count_model_grades"))),
                ".",
            )
        )
    if labeller in state.withdrawn:
        warnings.append(f"The grades of {labeller} are withdrawn, and these do not count either.")
    # By itself, since starting the whole call again would count the saved grades as repeats.
    queued = workspace.rereading(lambda: len(load_state(workspace, name).queued()))
    changes = _listed(admitted.changes, "from {} to {}")
    return Recorded(
        len(new), unchanged, ignored, queued, tuple(warnings), conflicts, len(admitted.changes), changes
    )


def _conflict(state: State, event: Event, answer: Event, row: GradeRow) -> Conflict:
    query = state.contents.queries[event.query_id]
    return Conflict(
        *event.pair,
        query.text,
        answer.grade,
        event.grade,
        event.note,
        event.text_hash,
        row.query_hash or query.wording_hash,
    )


def _listed(differing: Sequence[tuple[Event, Event]], words: str) -> str:
    def shown(grade: float | None) -> str:
        return "can't judge" if grade is None else f"{grade:g}"

    return some(
        f"{new.query_id} and {new.doc_id} ({words.format(shown(old.grade), shown(new.grade))})"
        for new, old in differing
    )


def _about(admitted: Admission) -> Iterator[str]:
    if conflicts := admitted.conflicts:
        yield Message(
            f"{counted(len(conflicts), 'grade')} not saved, since the labeller has given another answer that may be "
            f"newer: {_listed(conflicts, 'kept {}, the file has {}')}. To take the file's grades instead, repeat "
            "this with ",
            Option("overwrite"),
            ".",
        )
    if reworded := admitted.reworded:
        yield (
            f"{counted(len(reworded), 'grade')} not saved, since the query has been reworded since the file was "
            f"written: {some(dict.fromkeys(event.query_id for event in reworded))}. If its meaning is the same, "
            "empty the file's query_hash column."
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
