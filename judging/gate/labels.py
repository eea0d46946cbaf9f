"""Carrying grades between the labels file and a workspace's logs.

The file holds answers and not resolved grades, so that the log's own rules decide on every machine. An answer
is known by what it judged, who gave it and when, and so has one id wherever it has been copied.
"""

import heapq
import time
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from judging.errors import counted
from judging.evaluation.chunks import plain_id
from judging.evaluation.diffset import Pair
from judging.evaluation.grades import ADJUDICATE, GRADE, RESTORE, SCORE, SKIP, UNDO, WITHDRAW, Event
from judging.evaluation.measures import Lists
from judging.evaluation.selection import PICKED, QUEUE, blanks_of
from judging.evaluation.settings import Settings
from judging.gate.config import GateConfig
from judging.gate.setting_up import add_merge_rule
from judging.inputs.runs import RunSet
from judging.state.comparison import State, snapshot
from judging.state.log import open_log
from judging.state.pool_index import Access, Keys, indexed_logs, query_key
from storage import fingerprints
from storage.formats.gate import stamps
from storage.formats.gate.labels import Grade, Line, Origin, Resolution, Withdrawal, add_labels, read_labels
from storage.formats.records import Document, Query
from storage.git import GitError
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons, events, pool

_ANSWERS = (GRADE, SKIP, ADJUDICATE, SCORE)
# Begins the request id of an event that came from the file.
_FROM_FILE = "labels-"
_SHORT = 16
# Runs of the same code count as the same where this share of so many of their results is.
_ALIKE, _SKETCHED = 0.9, 100
# A comparison's settings that decide what its answers come to. They travel with the grades.
_RESOLVING = ("count_model_grades", "disagreements", "blanks", "guide")


class LoggedLabel(NamedTuple):
    """An event of a log, as the file would have it."""

    line: Grade
    event: Event
    # The last that the log says of whether it counts.
    ruling: Withdrawal | None

    @property
    def stands(self) -> bool:
        return self.ruling is None or self.ruling.restored


def runs_key(source_hashes: Sequence[str]) -> str:
    return fingerprints.of_value(list(source_hashes))[:_SHORT]


class Listed(NamedTuple):
    """What some runs have in their top results."""

    source_hashes: Sequence[str]
    queries: Mapping[str, Query]
    lists: Sequence[Lists]
    texts: Mapping[Pair, Document]
    # The queries whose lists differ.
    differing: Container[str]

    @classmethod
    def in_runs(cls, runs: RunSet) -> "Listed":
        lists = [run.lists.top(runs.depth, runs.queries) for run in runs.runs]
        return cls(runs.source_hashes, runs.queries, lists, runs.texts, runs.diff.pool)

    @classmethod
    def in_comparison(cls, state: State) -> "Listed":
        contents, hashes = state.contents, state.record.provenance.source_hashes
        texts = contents.texts(contents.text_hashes)
        return cls(hashes, contents.queries, contents.top_lists, texts, contents.diff.pool)

    def sketch(self) -> tuple[int, ...]:
        results = (
            f"{place} {query_id} {plain_id(doc_id)}"
            for place, lists in enumerate(self.lists)
            for query_id in filter(self.differing.__contains__, self.queries)
            for doc_id in lists[query_id]
        )
        return tuple(heapq.nsmallest(_SKETCHED, (int(fingerprints.of_text(one)[:7], 16) for one in results)))


class Labels:
    """The labels file, as it bears on some runs. `code` is the hash of what gave them, if that is known."""

    def __init__(self, config: GateConfig, runs: Listed, scale: Sequence[int], code: str = "") -> None:
        self.path, self._may_write = config.labels, config.write_labels
        # Where it may not be written: the lines that count as if they had been.
        self._unwritten: list[Line] = []
        self._runs, self._key = runs, runs_key(runs.source_hashes)
        self._code, self._sketch = code, runs.sketch() if code else ()
        self._read()
        self._first_length = self._length
        # The answers that it has taken back in a workspace.
        self._undone = 0
        self._listed: defaultdict[tuple[str, str], list[Pair]] = defaultdict(list)
        for query_id, query in runs.queries.items():
            key = query_key(query_id, query, scale)
            for pair in dict.fromkeys(
                (query_id, doc_id) for lists in runs.lists for doc_id in lists[query_id]
            ):
                self._listed[key, runs.texts[pair].text_hash if pair in runs.texts else ""].append(pair)

    @property
    def warnings(self) -> list[str]:
        withdrawn = (
            f"{self.path} withdraws {counted(self._undone, 'grade')} that this workspace still counted."
        )
        return [f"{withdrawn} They are now taken back here too."] if self._undone else []

    @property
    def added(self) -> int:
        """The lines that the file has gained since it was first read."""
        return max(self._length - self._first_length, 0)

    def _read(self) -> None:
        lines = read_labels(self.path, self._unwritten)
        self._length = len(lines)
        # One search may break a few near ties otherwise on each machine. A sample of its results is still fair.
        self._alike = {
            line.runs
            for line in lines
            if isinstance(line, Origin)
            and line.code == self._code
            and len({*line.sketch} & {*self._sketch}) >= _ALIKE * len({*self._sketch}) > 0
        }
        self._grades: dict[str, Grade] = {}
        self._rulings: dict[str, Withdrawal] = {}
        # The comparison's settings that the file holds for these runs.
        self.settings: Mapping[str, Any] = {}
        for line in lines:
            if isinstance(line, Grade):
                self._grades.setdefault(line.id, line)
            elif isinstance(line, Withdrawal):
                self._rulings[line.target] = line
            elif isinstance(line, Resolution) and line.runs in (self._key, *self._alike):
                self.settings = {name: value for name, value in line.settings.items() if name in _RESOLVING}

    def _is_withdrawn(self, line_id: str) -> bool:
        return line_id in self._rulings and not self._rulings[line_id].restored

    def _pairs_of(self, line: Grade) -> list[Pair]:
        """Under another id, a document needs a body text to be the same, since products share titles."""
        texts = self._runs.texts
        return [
            pair
            for pair in self._listed.get((line.query, line.text), ())
            if plain_id(pair[1]) == line.doc_id or (line.text and texts[pair].text.strip())
        ]

    def events(self) -> Iterator[tuple[Grade, Event]]:
        """The answers that stand, for each of the runs' pairs that they judge."""
        for line in self._grades.values():
            asked_for = line.runs == self._key or line.runs in self._alike
            for pair in () if self._is_withdrawn(line.id) else self._pairs_of(line):
                restored_at = self._rulings[line.id].at if line.id in self._rulings else None
                event = Event(
                    _FROM_FILE + fingerprints.of_value([line.id, pair, restored_at]),
                    line.act,
                    line.by,
                    line.at,
                    *pair,
                    text_hash=line.text,
                    grade=line.grade,
                    source=line.source,
                    score=line.score,
                    marks=line.marks,
                    # What another change's queue chose is no fair sample of this one's pairs.
                    origin="" if asked_for else self.path.name,
                    batch=line.batch if asked_for else PICKED,
                    blanks=msgspec.json.encode(line.blanks).decode() if asked_for and line.blanks else "",
                )
                yield line, event

    def collect(self, workspace: Workspace, state: State | None) -> None:
        """Adds to the file what the workspace has and it lacks.

        That is the answers for pairs on which these runs differ, and whatever corrects or withdraws a line.
        `state` is of the comparison of these very runs, if there is one.
        """
        # The Gate page may have added to it while people graded.
        self._read()
        answers = [*_every_log(workspace), *(_answers_in(state) if state else ())]
        rulings = dict(self._rulings)
        for ruling in (answer.ruling for answer in answers if answer.ruling):
            rulings[ruling.target] = max(rulings.get(ruling.target, ruling), ruling, key=lambda one: one.at)
        judged = {_judged(line) for line in self._grades.values()}
        differing = self._runs.differing
        grades: dict[str, Grade] = {}
        for line, _, _ in sorted(answers, key=lambda answer: not answer.line.runs):
            stands = line.id not in rulings or rulings[line.id].restored
            wanted = _judged(line) in judged or any(pair[0] in differing for pair in self._pairs_of(line))
            if stands and wanted and line.id not in self._grades:
                grades.setdefault(line.id, line)
        new: list[Line] = [*grades.values()]
        new += (
            ruling
            for line_id, ruling in rulings.items()
            if line_id in self._grades and ruling.restored == self._is_withdrawn(line_id)
        )
        about_runs: dict[str, Any] = {"at": time.time(), "format": stamps.FORMAT, "runs": self._key}
        if state and (settings := _resolving(state.settings)) != self.settings:
            new.append(Resolution(**about_runs, settings=settings))
        asked = any(line.runs == self._key for line in (*self._grades.values(), *grades.values()))
        if state and asked and self._sketch and self._key not in self._alike:
            new.append(Origin(**about_runs, code=self._code, sketch=self._sketch))
        if not new:
            return
        if self._may_write:
            is_first = not self.path.exists()
            add_labels(self.path, new)
            if is_first:
                with suppress(GitError):
                    add_merge_rule(self.path)
        else:
            self._unwritten += new
        self._read()

    def bring_into(self, workspace: Workspace, name: str) -> None:
        """Has a comparison of these runs count what the file does."""
        with open_log(workspace, name) as log:
            state = snapshot(log)
            standing = [answer for answer in _answers_in(state) if answer.stands]
            present = {(answer.line.id, answer.event.pair) for answer in standing}
            wanted = set(state.contents.by_people.pairs_to_grade("union"))
            missing = [
                event
                for line, event in self.events()
                if event.pair in wanted
                and (line.id, event.pair) not in present
                and event.request_id not in log.logged
            ]
            undone = {event.target for event in state.events}
            undoing = [
                Event(
                    _FROM_FILE + fingerprints.of_text(event.request_id),
                    UNDO,
                    event.labeller,
                    0,
                    *event.pair,
                    target=event.request_id,
                )
                for line, event, _ in standing
                if self._is_withdrawn(line.id) and event.request_id not in undone
            ]
            log.append([*missing, *log.stamped(undoing)])
        self._undone += len(undoing)


def _resolving(settings: Settings) -> dict[str, Any]:
    usual = Settings()
    return {name: value for name in _RESOLVING if (value := getattr(settings, name)) != getattr(usual, name)}


def _judged(line: Grade) -> tuple[str, str]:
    return line.query, line.text or line.doc_id


def _every_log(workspace: Workspace) -> Iterator[LoggedLabel]:
    if not workspace.exists():
        return
    graded = indexed_logs(Access.to(workspace))
    with workspace.database.transaction() as connection:
        logs = [
            (record, events.since(connection, record.uid, 0), pool.entries(connection, record.uid))
            for record in comparisons.newest_first(connection)
            if record.uid in graded
        ]
    for record, rows, entries in logs:
        keys = {entry[0]: (entry[4], entry[5]) for entry in entries if entry[4]}
        yield from _answers(list(map(Event._make, rows)), keys, record.provenance.source_hashes)


def _answers_in(state: State) -> Iterator[LoggedLabel]:
    """With those that it draws from the pool, which its withdrawals cover too."""
    index = Keys(state.record, state.settings, state.contents)
    keys = {event.request_id: index.entry(event.pair, event.text_hash)[:2] for event in state.events}
    return _answers(state.events, keys, state.record.provenance.source_hashes)


def _answers(
    log: Sequence[Event], keys: Mapping[str, tuple[str, str]], source_hashes: Sequence[str]
) -> Iterator[LoggedLabel]:
    """`keys` holds each event's query and text, as the pool knows them."""
    runs = runs_key(source_hashes)
    undoings = {event.target: event for event in log if event.kind == UNDO}
    in_order = sorted(log, key=lambda event: event.order)
    on_labeller = {event.labeller: event for event in in_order if event.kind in (WITHDRAW, RESTORE)}
    for event in log:
        undoing = undoings.get(event.request_id)
        # What the file took back is for the file to restore.
        by_file = undoing and undoing.request_id.startswith(_FROM_FILE)
        if event.kind in _ANSWERS and event.request_id in keys and not by_file:
            line = _line(event, *keys[event.request_id], runs)
            last = undoing or on_labeller.get(event.labeller)
            ruling = last and Withdrawal(
                at=last.recorded_at, format=stamps.FORMAT, target=line.id, restored=last.kind == RESTORE
            )
            yield LoggedLabel(line, event, ruling)


def _line(event: Event, query: str, text: str, runs: str) -> Grade:
    """Without its note, which may quote the document."""
    doc_id = plain_id(event.doc_id)
    identity = [query, text or doc_id, event.labeller, event.source, event.kind, event.recorded_at]
    batch = event.batch or (QUEUE if event.seconds is not None else PICKED)
    fields: dict[str, Any] = {
        "act": event.kind,
        "source": event.source,
        "score": event.score,
        "marks": event.marks,
    }
    if not event.origin and batch != PICKED:
        fields |= {"runs": runs, "batch": batch, "blanks": tuple(blanks_of(event))}
    return Grade(
        at=event.recorded_at,
        format=stamps.FORMAT,
        id=fingerprints.of_value(identity)[:_SHORT],
        query=query,
        text=text,
        doc_id=doc_id,
        grade=event.grade,
        by=event.labeller,
        **fields,
    )
