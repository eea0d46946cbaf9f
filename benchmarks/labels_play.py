"""One comparison being graded: by the product's own functions, without a workspace around them."""

import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from labels_cases import Case

from judging import Workbench
from judging.evaluation import selection
from judging.evaluation.analysis import Analysis
from judging.evaluation.answer import Answer
from judging.evaluation.diffset import AUTO, Pair
from judging.evaluation.evidence import Evidence
from judging.evaluation.grades import GRADE, SKIP, Event, Ledger
from judging.evaluation.question import Question
from judging.evaluation.settings import THESE_QUERIES, Settings
from judging.state.comparison import load_state

BETWEEN_LOOKS = 20
MARGIN = 0.012
ON_THESE_QUERIES = Settings(margin=MARGIN, answer_for=THESE_QUERIES)


class Grading:
    def __init__(
        self, case: Case, scope: str = "union", seed: str = "", settings: Settings = ON_THESE_QUERIES
    ) -> None:
        self.settings = settings
        self.case, self.scope, self.seed = case, scope, seed or case.name
        self.ledger = Ledger({})
        self.blanks_count = False
        self._scopes = {name: case.pairs(name) for name in ("diff", "moved", "union")}

    @cached_property
    def selection(self) -> selection.Selection:
        standings = self.ledger.standings
        complete = [pairs for pairs in self._scopes.values() if all(map(standings.__contains__, pairs))]
        return selection.selection_of(
            self.ledger.events.values(),
            standings,
            blanks_count=self.blanks_count,
            complete=complete[-1] if complete else (),
        )

    @cached_property
    def evidence(self) -> Evidence:
        graded = [pair for pair, standing in self.ledger.standings.items() if standing.grade is not None]
        found = self.selection
        # Every blank that these labellers leave is irrelevant.
        counted = sorted(found.blanks) if self.blanks_count else []
        return replace(
            self.case.after(graded + counted),
            passed_over=found.passed_over.difference(counted),
            requeued=found.requeued,
            picked=found.picked,
        )

    @cached_property
    def question(self) -> Question:
        return Question(Analysis(self.evidence), self.settings)

    def answer(self, tolerance: float = 0) -> Answer:
        if not tolerance:
            return self.question.answer
        return Question(self.question.analysis, self.settings.changed({"tolerance": tolerance})).answer

    @property
    def own_grades(self) -> list[Pair]:
        return [one.pair for one in self.ledger.events.values() if one.kind == GRADE and not one.origin]

    def queued(self) -> list[Pair]:
        def unanswered(scope: str) -> list[Pair]:
            return [pair for pair in self._scopes[scope] if pair not in self.ledger.standings]

        if self.scope != AUTO:
            return unanswered(self.scope)
        query_ids, own = self.question.queries_that_matter(), set(self._scopes["diff"])
        return [pair for pair in unanswered("union") if pair in own or pair[0] in query_ids]

    def queue(self) -> Iterator[Pair]:
        return self.question.in_turn(self.queued(), seed=self.seed)

    def head(self, count: int = BETWEEN_LOOKS) -> list[Pair]:
        return list(islice(self.queue(), count))

    def record(self, pairs: Sequence[Pair], listing: Sequence[Pair]) -> None:
        """As `diffset grade` does with a file, after `diffset queue` gave that listing."""
        found, grades = self.selection, {pair: self.case.grade(pair) for pair in pairs}
        waiting = set(self.queued()) - (found.passed_over - found.requeued)
        batch = selection.match(grades, 0, [listing], waiting, self.case.start.query_ids)
        events = [Event("", GRADE, "qrels", 0, *pair, grade=grade) for pair, grade in grades.items()]
        self.add(selection.marked(events, batch, f"file {len(self.ledger.events)}"))

    def on_page(self, pairs: Sequence[Pair], skipped: Sequence[Pair] = (), origin: str = "") -> None:
        page = Event("", GRADE, "qrels", 0, batch=selection.QUEUE, origin=origin)
        events = [
            page._replace(query_id=pair[0], doc_id=pair[1], grade=self.case.grade(pair)) for pair in pairs
        ]
        self.add([one._replace(kind=SKIP, grade=None) if one.pair in skipped else one for one in events])

    def count_blanks(self) -> None:
        self.blanks_count = True
        self.add([])

    def add(self, events: Sequence[Event]) -> None:
        numbered = enumerate(events, len(self.ledger.events))
        self.ledger.add([one._replace(request_id=str(place), recorded_at=place) for place, one in numbered])
        for name in ("selection", "evidence", "question"):
            vars(self).pop(name, None)


# Grades, and yields whenever the answer is to be looked at: true once they have stopped passing pairs over.
Labeller = Callable[[Grading], Iterator[bool]]


def tidy(grading: Grading) -> Iterator[bool]:
    yield True
    while listing := grading.head():
        grading.record(listing, listing)
        yield True


def in_random_order(grading: Grading) -> Iterator[bool]:
    chance = random.Random(grading.seed)
    while queued := grading.queued():
        grading.on_page(chance.sample(queued, min(len(queued), BETWEEN_LOOKS)))
        yield True


def differs_from_workbench(case: Case, scope: str, settings: Settings) -> str | None:
    """Plays the case through a real workspace too, and names the first look at which the two part."""
    start = case.start
    with tempfile.TemporaryDirectory() as scratch, Workbench(Path(scratch) / "workspace") as workbench:
        runs = [
            {query_id: {doc_id: -rank for rank, doc_id in enumerate(row)} for query_id, row in run.items()}
            for run in start.runs
        ]
        workbench.comparisons.create(
            *runs,
            name="check",
            qrels=start.base or None,
            queries={query_id: query_id for query_id in start.query_ids},
            scope=scope,
            scale=f"0-{start.scale[-1]}",
            margin=settings.margin,
            answer_for=settings.answer_for,
        )
        grading = Grading(
            case, scope, load_state(workbench.workspace, "check").record.provenance.identity, settings
        )
        for _ in tidy(grading):
            state, answer = load_state(workbench.workspace, "check"), grading.answer()
            if (state.graded, state.answer) != (grading.evidence.graded, answer):
                return f"{case.name}, after {len(grading.own_grades)} grades"
            if answer.may_stop:
                break
            taken = list(workbench.labelling.queue("check", BETWEEN_LOOKS).pairs)
            workbench.labelling.record("check", case.grades(taken), labeller="qrels")
    return None
