"""From two sets of answers to a stored comparison."""

import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from judging.answers.ballots import UNIT, Ballot, usual_settings
from judging.errors import JudgingError, Message, Option, counted, some
from judging.evaluation.alignment import key_by_id
from judging.evaluation.names import checked_name, first_free
from judging.evaluation.settings import Changes, Settings
from judging.inputs.naming import printable
from judging.inputs.sources import path_of
from judging.state.comparison import State, load_state
from judging.state.contents import Contents
from judging.state.pool_index import query_hash
from judging.state.settings_check import have_weights, require_fit, require_for_answers
from storage import fingerprints
from storage.errors import InputError
from storage.formats.answers import AnswerSet, Generated, read_answers
from storage.formats.records import Document, Query, QuerySet, Reading, ReadOptions, Source
from storage.formats.retrieval.documents import read_documents
from storage.formats.retrieval.queries import read_queries
from storage.formats.run_folders.layout import file_in
from storage.formats.tables.columns import unused_mappings
from storage.rankings import Rankings
from storage.workspace.bulk import Staging
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons, events, inputs
from storage.workspace.repositories.comparisons import ComparisonRecord
from storage.workspace.repositories.provenance import Provenance, RunRecord, stored_caveats


@dataclass(frozen=True)
class System:
    name: str
    # For every question of the comparison.
    answers: Mapping[str, Generated]
    folder: Path | None = None

    @property
    def fingerprint(self) -> str:
        return fingerprints.of_value(
            {
                key: [one.text, [(doc_id, doc.text_hash) for doc_id, doc in one.passages.items()]]
                for key, one in self.answers.items()
            }
        )


@dataclass(frozen=True)
class AnswersDraft:
    queries: Mapping[str, Query]
    # The baseline, then the candidate.
    systems: tuple[System, System]
    # What every report has to mention, and what is said only once.
    caveats: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()

    def texts(self, query_id: str) -> tuple[str, str]:
        baseline, candidate = (system.answers[query_id].text for system in self.systems)
        return baseline, candidate

    def ballot(self, query_id: str) -> Ballot | None:
        """None where the two answers differ in nothing but the white space around them."""
        texts, query = self.texts(query_id), self.queries[query_id]
        if len({text.strip().replace("\r\n", "\n") for text in texts}) == 1:
            return None
        return Ballot.drawn(query_hash(query) if query.text else query_id, texts)


def read(
    sources: Sequence[Source],
    queries: "Source | QuerySet | None",
    docs: "Source | None",
    names: Sequence[str],
    options: ReadOptions,
) -> AnswersDraft:
    """Each of the two sources is a file of answers, a run folder that holds one, a DataFrame or a dict."""
    if len(sources) != 2 or any(source is None for source in sources) or len(names) not in (0, 2):
        raise JudgingError("Answers are compared two systems at a time. Give a baseline and one candidate.")
    folders = [path if (path := path_of(source)) and path.is_dir() else None for source in sources]
    sets = [
        read_answers(_answers_in(folder) if folder else source, options)
        for source, folder in zip(sources, folders, strict=True)
    ]
    if queries is None:
        queries = next(filter(None, (folder and file_in(folder, "queries.") for folder in folders)), None)
    listed = queries if queries is None or isinstance(queries, QuerySet) else read_queries(queries, options)
    names = [checked_name("run", name) for name in names] or _names(sources, sets)
    asked = dict(listed.queries) if listed else _questions_in(sets)
    texts = {key: query.text for key, query in asked.items()}
    found = [key_by_id(one.answers, texts, texts) for one in sets]
    _require_same_questions(sets, texts)
    if not any(key in found[0] and key in found[1] for key in asked):
        raise JudgingError(
            f"No question has an answer from both systems{' and is in the queries' if listed else ''}. "
            f"{names[0]} answers {some(map(repr, found[0]), 3)}, and {names[1]} {some(map(repr, found[1]), 3)}. "
            "Give both the same query ids."
        )
    kept = {key: query for key, query in asked.items() if key in found[0] or key in found[1]}
    caveats = []
    if len(kept) < len(asked):
        neither = [key for key in asked if key not in kept]
        caveats.append(f"Neither system answers {counted(len(neither), 'question')}: {some(neither)}.")
    if unasked := sorted({*found[0], *found[1]} - asked.keys()):
        caveats.append(
            f"{counted(len(unasked), 'question')} left out, as not in the queries: {some(unasked)}."
        )
    systems, readings = [], [one.reading for one in (*sets, listed) if one]
    for name, given, folder in zip(names, found, folders, strict=True):
        for what, keys in (
            ("no answer, which counts as an empty one,", [key for key in kept if key not in given]),
            ("an empty answer", [key for key in kept if key in given and not given[key].text]),
        ):
            if keys:
                caveats.append(f"{name} has {what} to {counted(len(keys), 'question')}: {some(keys)}.")
        answers = {key: given.get(key, Generated("")) for key in kept}
        corpus = docs if docs is not None else folder and file_in(folder, "docs.")
        systems.append(System(name, _with_texts(answers, corpus, options, readings), folder))
    remarks = [
        *(one for reading in readings for one in reading.warnings),
        *unused_mappings(options, readings),
    ]
    return AnswersDraft(kept, (systems[0], systems[1]), tuple(caveats), tuple(remarks))


def _answers_in(folder: Path) -> Path:
    if file := file_in(folder, "answers."):
        return file
    raise InputError(
        str(folder),
        'this folder holds no answers.* file. Capture a retriever that returns {"results": ..., "answer": ...}, '
        "or name a file of answers.",
    )


def _names(sources: Sequence[Source], sets: Sequence[AnswerSet]) -> list[str]:
    """Each file's or folder's own, or else that of the folder around it."""
    paths = [path.absolute() if (path := path_of(source)) else Path() for source in sources]
    own = [path.name if path.is_dir() else one.reading.name for path, one in zip(paths, sets, strict=True)]
    for names in (own, [path.parent.name for path in paths]):
        if all(names := list(map(printable, names))) and names[0] != names[1]:
            return names
    return ["baseline", "candidate"]


def _questions_in(sets: Sequence[AnswerSet]) -> dict[str, Query]:
    """A file with ids names the questions, where the other has only their texts."""
    asked: dict[str, Query] = {}
    for one in sorted(sets, key=lambda one: "query_id" not in one.reading.columns):
        texts = {key: query.text for key, query in asked.items()}
        for key, text in key_by_id(
            {key: one.questions.get(key, "") for key in one.answers}, texts, texts
        ).items():
            asked[key] = Query(texts.get(key) or text)
    return asked


def _require_same_questions(sets: Sequence[AnswerSet], texts: Mapping[str, str]) -> None:
    for one in sets:
        for key, question in one.questions.items():
            if texts.get(key) and query_hash(Query(question)) != query_hash(Query(texts[key])):
                raise InputError(
                    one.reading.source,
                    f"it answers {question[:80]!r} under the id {key!r}, which elsewhere stands for "
                    f"{texts[key][:80]!r}. Give each question one id.",
                )


def _with_texts(
    answers: Mapping[str, Generated], corpus: "Source | None", options: ReadOptions, readings: list[Reading]
) -> Mapping[str, Generated]:
    """Passages that were given by id alone get their texts from the documents."""
    wanted = {key for one in answers.values() for key, doc in one.passages.items() if not doc.text}
    if corpus is None or not wanted:
        return answers
    found = read_documents(corpus, wanted, options)
    readings.append(found.reading)

    def filled(doc_id: str, given: Document) -> Document:
        known = given if given.text else found.documents.get(doc_id, given)
        return Document(known.text, known.title)

    return {
        key: Generated(one.text, {doc_id: filled(doc_id, doc) for doc_id, doc in one.passages.items()})
        for key, one in answers.items()
    }


def save(workspace: Workspace, draft: AnswersDraft, name: str | None, changes: Changes) -> State:
    """Over the comparison that it repeats, if there is one."""
    name = None if name is None else checked_name("comparison", name)
    identity = fingerprints.of_value([UNIT, [system.fingerprint for system in draft.systems]])
    # Before the workspace is made, so that a slip in a setting leaves nothing behind.
    _settings(usual_settings(), draft.queries, {**changes, "weighted": None})
    while True:
        with workspace.database.transaction() as connection:
            earlier = _repeated(comparisons.newest_first(connection), identity, name)
            has_votes = bool(earlier and earlier.uid in events.counts(connection))
        before = earlier and Contents(workspace.bulk, earlier)
        if before:
            draft = replace(draft, queries=_requeried(before, draft.queries, has_votes))
        settings = Settings.from_json(earlier.settings) if earlier else usual_settings()
        if not (before and have_weights(before.queries)):
            settings = settings.changed({"weighted": have_weights(draft.queries)})
        settings = _settings(settings, draft.queries, changes)
        with workspace.bulk.staging() as staging:
            record = _staged(staging, draft, identity, settings, before)
            with workspace.database.transaction() as connection:
                records = comparisons.newest_first(connection)
                if _repeated(records, identity, name) != earlier:
                    # Another process has stored or changed it meanwhile.
                    continue
                with staging.published():
                    if earlier:
                        record = ComparisonRecord._make((*earlier[:4], *record[4:]))
                        comparisons.update(connection, record)
                    else:
                        taken = {one for other in records for one in (other.name, other.version)}
                        name = name or first_free("-vs-".join(map(printable, record.run_names)), taken)
                        comparisons.insert(connection, record := record._replace(name=name))
        return load_state(workspace, record.name)


def _settings(settings: Settings, queries: Mapping[str, Query], changes: Changes) -> Settings:
    require_for_answers(changes)
    settings = settings.changed(changes)
    require_fit(settings, changes, queries, of_answers=True)
    return settings


def _repeated(
    records: Sequence[ComparisonRecord], identity: str, name: str | None
) -> ComparisonRecord | None:
    for record in records:
        same = record.provenance.identity == identity
        if name in (record.name, record.version) and not same:
            raise JudgingError(
                Message(
                    f"A comparison named {name!r} exists, with other answers or runs. Choose another name with ",
                    Option("name"),
                    ". The votes on answers that stayed the same count there too.",
                )
            )
        if same and name in (None, record.name):
            return record
    return None


def _requeried(before: Contents, queries: Mapping[str, Query], has_votes: bool) -> Mapping[str, Query]:
    """A repeat that leaves out the queries keeps those of the first time."""
    if not any(query.text for query in queries.values()):
        return before.queries
    for key, query in queries.items() if has_votes else ():
        if (old := before.queries[key]).text and query_hash(old) != query_hash(query):
            raise JudgingError(
                Message(
                    f"Question {key!r} or its description has changed since {before.record.name!r} was voted "
                    "on. Create a comparison under another name, with ",
                    Option("name"),
                    ".",
                )
            )
    return queries


def _staged(
    staging: Staging, draft: AnswersDraft, identity: str, settings: Settings, before: Contents | None
) -> ComparisonRecord:
    """A run lists the ballots on which its answer stands on the left."""
    ballots = {key: ballot for key in draft.queries if (ballot := draft.ballot(key))}
    for key, ballot in ballots.items() if before else ():
        # Its sides were drawn before the question's text was known.
        if before and (key, ballot.swapped.doc_id) in before.text_hashes:
            ballots[key] = ballot.swapped
    documents = {(key, ballot.doc_id): ballot.document for key, ballot in ballots.items()}
    texts = {document.text_hash: document for document in documents.values()}
    runs = []
    for system in draft.systems:
        on_left = {key: [one.doc_id] for key, one in ballots.items() if one.left == system.answers[key].text}
        given, passages = _passages(system, list(ballots))
        texts |= {passage.text_hash: passage for passage in passages.values()}
        files: dict[str, Any] = {}
        if passages:
            files["given_hash"] = staging.add("run", inputs.run_rows(Rankings.of(given)))
            files["passages_hash"] = staging.add("passages", inputs.passage_rows(passages, {}))
        lists = Rankings.of({key: on_left.get(key, []) for key in draft.queries})
        content = staging.add("run", inputs.run_rows(lists))
        folder = str(system.folder.absolute()) if system.folder else None
        runs.append(RunRecord(system.name, content, content, system.fingerprint, folder=folder, **files))
    uid = uuid.uuid4().hex
    return ComparisonRecord(
        uid=uid,
        name="",
        version=f"votes-{uid[:8]}",
        created_at=time.time(),
        archived=False,
        baseline_name=runs[0].name,
        candidate_name=runs[1].name,
        base_name=None,
        baseline_hash=runs[0].hash,
        candidate_hash=runs[1].hash,
        queries_hash=staging.add("queries", inputs.query_rows(draft.queries)),
        base_hash=None,
        pool_hash=staging.add(
            "pool", inputs.pool_rows({key: one.text_hash for key, one in documents.items()})
        ),
        texts_hash=staging.add("texts", inputs.text_rows(texts)),
        settings=settings.to_json(),
        provenance=Provenance(
            identity=identity,
            unit=UNIT,
            rolled_up=False,
            parent_separator=None,
            cut_at=None,
            has_texts=True,
            own_queries=True,
            runs=tuple(runs),
            caveat_parts=stored_caveats(draft.caveats),
        ),
    )


def _passages(system: System, query_ids: Sequence[str]) -> tuple[dict[str, list[str]], dict[str, Document]]:
    """Each question's passage ids, and their texts. An id that stands for several texts is told apart."""
    given: dict[str, list[str]] = {}
    passages: dict[str, Document] = {}
    for key in query_ids:
        for doc_id, passage in system.answers[key].passages.items():
            own = (
                doc_id
                if passages.setdefault(doc_id, passage) == passage
                else f"{doc_id}#{passage.text_hash[:8]}"
            )
            passages[own] = passage
            given.setdefault(key, []).append(own)
    return given, passages
