"""The grade log, and the one definition of how it resolves into a grade for each pair."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from judging.evaluation.diffset import Pair

GRADE, SKIP, UNDO, ADJUDICATE, WITHDRAW, RESTORE, SCORE = KINDS = (
    "grade",
    "skip",
    "undo",
    "adjudicate",
    "withdraw",
    "restore",
    # A model's raw score, which is no grade.
    "score",
)
PERSON, MODEL = SOURCES = ("person", "model")
# The side whose answer its passages do not support, and whether a model voted alike with the sides swapped.
LEFT, RIGHT, STEADY, WAVERED = MARKS = ("left", "right", "steady", "wavered")
MAX_NOTE_LENGTH = 2_000
MAX_SCORE = 1e9


class Event(NamedTuple):
    """One line of the append-only log."""

    request_id: str
    kind: str
    # For a withdrawal or its reversal: whose grades.
    labeller: str
    # Seconds since 1970. Events resolve in this order, so that merged logs agree whichever came first.
    recorded_at: float
    query_id: str = ""
    doc_id: str = ""
    # The text that was on screen; empty when the pair had none.
    text_hash: str = ""
    grade: float | None = None
    note: str = ""
    source: str = PERSON
    # The request that an undo cancels.
    target: str = ""
    # The version that a pooled grade was first given in.
    origin: str = ""
    seconds: float | None = None
    # A model's finer opinion, higher for more relevant: its expected grade, or a raw score on any scale.
    score: float | None = None
    # The file or sitting that it came in; empty in logs of the first release.
    batch: str = ""
    # The pairs that its file left blank, as a JSON list of [query, document].
    blanks: str = ""
    # Of a vote on two answers: some of MARKS, with spaces between them.
    marks: str = ""

    @property
    def pair(self) -> Pair:
        return self.query_id, self.doc_id

    @property
    def order(self) -> tuple[float, str]:
        return self.recorded_at, self.request_id


class DisagreementRule(NamedTuple):
    description: str
    # Takes the differing grades, oldest first.
    pick: Callable[[Sequence[float]], float | None]


DISAGREEMENT_RULES = {
    "median": DisagreementRule(
        "the middle grade counts, or the lower of the middle two", statistics.median_low
    ),
    "first": DisagreementRule("the earliest grade counts", lambda grades: grades[0]),
    "hold": DisagreementRule("the pair counts as unjudged until it is adjudicated", lambda grades: None),
}


@dataclass(frozen=True, slots=True)
class Standing:
    """Where one pair stands. Answers are each labeller's latest grade or skip of today's text, oldest first."""

    # What scoring uses. None for a pair that was skipped, is held in dispute, or has only uncounted grades.
    grade: float | None = None
    answers: tuple[Event, ...] = ()
    model_answers: tuple[Event, ...] = ()
    withdrawn_answers: tuple[Event, ...] = ()
    adjudication: Event | None = None
    # It was graded on a text that has since changed.
    outdated: bool = False

    @property
    def votes(self) -> list[Event]:
        """People's grades."""
        return [answer for answer in self.answers if answer.kind == GRADE]

    @property
    def disagreed(self) -> bool:
        return len({vote.grade for vote in self.votes}) > 1

    @property
    def disputed(self) -> bool:
        return self.grade is None and self.disagreed

    @property
    def skipped(self) -> bool:
        return self.grade is None and bool(self.answers) and not self.votes

    @property
    def deciders(self) -> list[Event]:
        """The events that the grade comes from."""
        if self.grade is None:
            return []
        if self.adjudication:
            return [self.adjudication]
        return self.votes or [answer for answer in self.model_answers if answer.kind == GRADE]

    @property
    def rests_on_model(self) -> bool:
        """Whether the grade is a model's, counted because no person has given one."""
        return self.grade is not None and not self.adjudication and not self.votes


UNTOUCHED = Standing()


class Ledger:
    """Resolves events as they arrive, in any order. Adding one costs the same however long the log is."""

    def __init__(
        self, text_hashes: Mapping[Pair, str], rule: str = "median", count_models: bool = False
    ) -> None:
        self._text_hashes = text_hashes
        self._pick = DISAGREEMENT_RULES[rule].pick
        self._count_models = count_models
        self._by_pair: defaultdict[Pair, list[Event]] = defaultdict(list)
        self._undone: set[str] = set()
        self._last_ruling_on: dict[str, Event] = {}
        self.events: dict[str, Event] = {}
        self.standings: dict[Pair, Standing] = {}
        self.withdrawn: frozenset[str] = frozenset()
        self.latest_time = 0.0

    def add(self, events: Iterable[Event]) -> list[Pair]:
        """Returns the pairs whose standing may have changed."""
        touched: dict[Pair, None] = {}
        for event in events:
            if event.request_id in self.events:
                continue
            self.events[event.request_id] = event
            self.latest_time = max(self.latest_time, event.recorded_at)
            if event.kind in (WITHDRAW, RESTORE):
                self._rule_on_labeller(event)
                touched.update(dict.fromkeys(self._by_pair))
                continue
            if event.kind == UNDO:
                self._undone.add(event.target)
            else:
                self._by_pair[event.pair].append(event)
            touched[event.pair] = None
        for pair in touched:
            self.standings[pair] = self._resolve(pair)
        return list(touched)

    def remove(self, request_ids: Iterable[str]) -> list[Pair]:
        """For answers that came from the pool, or that yield to one, and for the undoing of those."""
        touched: dict[Pair, None] = {}
        for request_id in request_ids:
            event = self.events.pop(request_id)
            if event.kind == UNDO:
                self._undone.discard(event.target)
            else:
                self._by_pair[event.pair].remove(event)
            touched[event.pair] = None
        for pair in touched:
            self.standings[pair] = self._resolve(pair)
        return list(touched)

    def history(self, pair: Pair) -> Sequence[Event]:
        """Every answer and ruling on the pair, including those that no longer stand."""
        return self._by_pair.get(pair, ())

    def _rule_on_labeller(self, event: Event) -> None:
        last = self._last_ruling_on.get(event.labeller, event)
        self._last_ruling_on[event.labeller] = max(last, event, key=lambda ruling: ruling.order)
        self.withdrawn = frozenset(
            who for who, ruling in self._last_ruling_on.items() if ruling.kind == WITHDRAW
        )

    def _resolve(self, pair: Pair) -> Standing:
        text_hash, events = self._text_hashes.get(pair, ""), self._by_pair[pair]
        # Nearly every pair has one grade from one person, and a long log opens in half the time for this.
        if len(events) == 1 and (only := events[0]).kind == GRADE and only.source == PERSON:
            stands = only.request_id not in self._undone and only.labeller not in self.withdrawn
            if stands and only.text_hash in ("", text_hash):
                return Standing(only.grade, (only,))
        latest: dict[tuple[str, str], Event] = {}
        adjudication, outdated = None, False
        for event in sorted(events, key=lambda event: event.order):
            if event.request_id in self._undone:
                continue
            # A grade given without a text is tied to none.
            if event.text_hash and event.text_hash != text_hash:
                outdated = outdated or event.grade is not None
            elif event.kind != ADJUDICATE:
                latest.pop((event.labeller, event.source), None)
                latest[event.labeller, event.source] = event
            elif event.labeller not in self.withdrawn:
                adjudication = event
        counted = [answer for answer in latest.values() if answer.labeller not in self.withdrawn]
        people = tuple(answer for answer in counted if answer.source == PERSON)
        models = tuple(answer for answer in counted if answer.source == MODEL)
        return Standing(
            grade=adjudication.grade if adjudication else self._agree(people, models),
            answers=people,
            model_answers=models,
            withdrawn_answers=tuple(
                answer for answer in latest.values() if answer.labeller in self.withdrawn
            ),
            adjudication=adjudication,
            outdated=outdated,
        )

    def _agree(self, people: Sequence[Event], models: Sequence[Event]) -> float | None:
        grades = [answer.grade for answer in people if answer.grade is not None]
        if not grades and self._count_models:
            grades = [answer.grade for answer in models if answer.grade is not None]
        if not grades:
            return None
        return grades[0] if len(set(grades)) == 1 else self._pick(grades)
