"""A comparison as it stands at one position of its grade log.

The analysis is imported when it is first asked for, which a list of kept answers never does.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse, takewhile
from typing import TYPE_CHECKING

from judging.errors import JudgingError, Message, Option, some
from judging.evaluation import weights
from judging.evaluation.backlog import Backlog
from judging.evaluation.diffset import AUTO, SCOPES, Pair
from judging.evaluation.evidence import Evidence, without
from judging.evaluation.grades import UNTOUCHED, Event, Ledger, Standing
from judging.evaluation.measures import Grades, Measure
from judging.evaluation.settings import IRRELEVANT, Settings
from judging.state.contents import Contents
from judging.state.log import Log, open_log
from judging.state.model_grades import ModelGrades
from judging.state.pool import NOTHING, Drawn, Pooled
from storage.workspace.folder import Workspace
from storage.workspace.repositories.comparisons import ComparisonRecord

if TYPE_CHECKING:
    from judging.evaluation.analysis import Analysis, Contrast
    from judging.evaluation.answer import Answer
    from judging.evaluation.coverage import Failures
    from judging.evaluation.question import Question
    from judging.evaluation.selection import Selection


@dataclass(frozen=True, eq=False)
class State:
    record: ComparisonRecord
    settings: Settings
    contents: Contents
    # Those that count: the pool's, and then its own log's in the order in which this workspace received them.
    events: Sequence[Event]
    standings: Mapping[Pair, Standing]
    withdrawn: frozenset[str]
    drawn: Drawn = NOTHING
    # Its own log whole, where that is not simply `events`.
    _logged: Sequence[Event] | None = None

    @property
    def logged(self) -> Sequence[Event]:
        """The events of its own log, which only ever grows."""
        return self.events if self._logged is None else self._logged

    def drawing(self, drawn: Drawn) -> State:
        """With these grades from the pool."""
        events = drawn.beside(self.logged)
        return replace(self, events=events, drawn=drawn, _logged=self.logged).at(len(events))

    @cached_property
    def pooled(self) -> Mapping[Pair, Sequence[Pooled]]:
        """Each pair whose grade rests on the pool, with what it takes from there."""
        pooled = self.drawn.pooled
        return {
            pair: taken
            for pair in dict.fromkeys(one.event.pair for one in pooled.values())
            if (
                taken := [
                    pooled[one.request_id] for one in self.standing(pair).deciders if one.request_id in pooled
                ]
            )
        }

    @property
    def is_race(self) -> bool:
        return len(self.contents.runs) > 2

    @property
    def whole(self) -> State:
        """The comparison with all of its runs: itself, unless this was made by `between`."""
        return self if self.contents.whole is self.contents else self._whole

    @cached_property
    def _whole(self) -> State:
        return replace(self, contents=self.contents.whole, record=self.contents.whole.record)

    def between(self, baseline: str | int, candidate: str | int, *, may_be_same: bool = False) -> State:
        """Two of the runs, by name or place. They keep the whole comparison's grades, forecast and queue."""
        whole = self.whole
        contents = whole.contents.between(baseline, candidate)
        if not may_be_same and whole.contents.place_of(baseline) == whole.contents.place_of(candidate):
            others = [name for name in whole.record.run_names if name != contents.run_names[0]]
            raise JudgingError(
                f"{contents.run_names[0]!r} is the baseline. Set another run beside it: {some(others)}."
            )
        if contents is whole.contents:
            return whole
        view = replace(whole, contents=contents, record=contents.record)
        vars(view)["_whole"] = whole
        return view

    @cached_property
    def models(self) -> ModelGrades:
        return ModelGrades(self.standings, self.settings, self.contents)

    @cached_property
    def guide(self) -> Grades:
        """A model's opinion of each pair."""
        return self.models.opinions

    @property
    def by_people(self) -> State:
        """What people work on: a pair that only a model has graded still waits, even if that grade counts."""
        return self._without_model_grades if self.contents.to_check or self.models.unchecked else self

    @cached_property
    def _without_model_grades(self) -> State:
        view = replace(
            self,
            settings=self.settings.changed({"count_model_grades": False}),
            contents=self.contents.by_people,
            standings={
                pair: replace(one, grade=None) if one.rests_on_model else one
                for pair, one in self.standings.items()
            },
        )
        vars(view)["guide"] = self.guide
        return view

    @cached_property
    def analysis(self) -> Analysis:
        """Of all the runs. Kept, so that the queue's order and the forecast share what they learn from it."""
        from judging.evaluation.analysis import Analysis

        return Analysis(self.evidence()) if self.whole is self else self.whole.analysis

    @cached_property
    def question(self) -> Question:
        return self.question_to(self.analysis)

    def question_to(self, analysis: Analysis) -> Question:
        """The comparison's question, on other grades or weights."""
        from judging.evaluation.question import Question

        whole, settings = self.whole, self.settings
        if whole is not self:
            baseline, candidate = map(whole.contents.place_of, self.record.run_names)
            own = settings.changed({"gate_rules": ()}) if whole.is_race else settings
            return Question(analysis, own, only=(baseline, candidate))
        # The run that a gate named may have been dropped since.
        names = self.record.run_names
        return Question(
            analysis, settings, gated=names.index(settings.gate_run) if settings.gate_run in names else None
        )

    @property
    def answer(self) -> Answer:
        return self.question.answer

    @property
    def contrast(self) -> Contrast:
        """The baseline and the best candidate, or the two runs that `between` chose."""
        return self.question.decisive.contrast.within(self.analysis)

    def contrast_for(self, measures: Iterable[Measure]) -> Contrast:
        """Refuses a measure that is deeper than the runs were stored, which would be scored too low."""
        from judging.evaluation.analysis import Analysis

        deepest = max(measures, key=lambda measure: measure.k, default=self.settings.main_measure)
        cut_at = self.record.provenance.cut_at
        if cut_at is not None and deepest.k > cut_at:
            raise JudgingError(
                Message(
                    f"{deepest} needs deeper lists than the {cut_at} results a query that {self.record.name!r} "
                    "keeps. Compare the same runs again with ",
                    Option("keep_depth", str(deepest.k)),
                    "; the grades stay.",
                )
            )
        if deepest.k <= self.settings.depth:
            return self.contrast
        return self.contrast.within(Analysis(self.evidence(deepest.k)))

    @property
    def best_candidate(self) -> int:
        """Its place among the runs."""
        return self.contrast.candidate if self.is_race else 1

    def standing(self, pair: Pair) -> Standing:
        return self.standings.get(self.contents.twins.get(pair, pair), UNTOUCHED)

    @cached_property
    def graded(self) -> Grades:
        """The diff-only version."""
        return self.graded_with({})

    def graded_with(self, replacements: Mapping[Pair, float]) -> Grades:
        """The diff-only version, had these pairs been given these grades."""
        resolved = {
            pair: standing.grade for pair, standing in self.standings.items() if standing.grade is not None
        }
        resolved.update(dict.fromkeys(sorted(self.counted_blanks), self.settings.scale.grades[0]))
        resolved.update(replacements)
        for twin, first in self.contents.twins.items():
            grade = resolved.get(first, self.contents.base.get(first[0], {}).get(first[1]))
            if grade is not None:
                resolved[twin] = grade
        grades: defaultdict[str, dict[str, float]] = defaultdict(dict)
        pool = self.contents.whole.diff.pool
        for (query_id, doc_id), grade in resolved.items():
            if doc_id in pool.get(query_id, ()):
                grades[query_id][doc_id] = grade
        return dict(grades)

    @cached_property
    def selection(self) -> Selection:
        """How its pairs came to be graded or left. Of chunks with one text, it names the first alone."""
        if (people := self.by_people) is self:
            return self._selection()
        # A model that grades everything makes no fair sample of what people picked.
        picked = {
            pair: one for pair, one in self._selection().picked.items() if pair in self.models.unchecked
        }
        return replace(people.selection, picked={**picked, **people.selection.picked})

    def _selection(self) -> Selection:
        from judging.evaluation.selection import selection_of

        contents, settings, standings = self.contents, self.settings, self.standings

        def is_answered(pair: Pair) -> bool:
            standing = standings.get(pair, UNTOUCHED)
            return standing.grade is not None or bool(standing.answers)

        scopes = map(contents.pairs_to_grade, SCOPES if standings else ())
        complete = [(), *takewhile(lambda pairs: all(map(is_answered, pairs)), scopes)][-1]
        return selection_of(
            self.events,
            standings,
            self.withdrawn,
            is_open=lambda pair: contents.in_pool(pair) and not contents.in_base(pair),
            blanks_count=settings.blanks == IRRELEVANT,
            models_count=settings.count_model_grades,
            complete=complete,
        )

    @property
    def counted_blanks(self) -> Set[Pair]:
        """The pairs that have the lowest grade only because a file left them blank."""
        if self.settings.blanks != IRRELEVANT:
            return frozenset()
        return self.selection.blanks - self.models.unchecked

    def evidence(self, depth: int = 0, graded: Grades | None = None) -> Evidence:
        """On all the runs, with lists as deep as `depth`, or as the comparison if that is deeper."""
        if self.whole is not self:
            return self.whole.evidence(depth, graded)
        if depth <= self.settings.depth and graded is None:
            return self._plain_evidence
        return self._evidence(depth, self.graded if graded is None else graded)

    @cached_property
    def _plain_evidence(self) -> Evidence:
        return self._evidence(0, self.graded)

    def _evidence(self, depth: int, graded: Grades) -> Evidence:
        from judging.evaluation.selection import with_selection

        base, unchecked = self.contents.base, self.models.unchecked
        evidence = Evidence(
            query_ids=self.contents.query_ids,
            runs=tuple(self.contents.every_list(depth)),
            # A person's grade in place of a model's is one of the comparison's own.
            base=without(base, checked) if (checked := self.contents.to_check - unchecked) else base,
            graded=graded,
            depth=self.settings.depth,
            scale=self.settings.scale.grades,
            scoring=self.settings.scoring,
            weights=self.weights,
            chances={key: one.chance for key, one in self.contents.queries.items() if one.chance},
            dropped=len(self.record.provenance.dropped),
            strata=self.contents.strata,
            guide=self.guide,
            by_model=unchecked,
        )
        listed = self.contents.pairs_to_grade(self.settings.scope) if self.selection.unrecorded else ()
        selection = self.selection.shared_with(self.contents.twins)
        return with_selection(evidence, selection, listed, self.settings.main_measure)

    @cached_property
    def weights(self) -> Mapping[str, float] | None:
        """None unless the means follow them."""
        if not self.settings.weighted:
            return None
        queries = self.contents.queries
        return dict(zip(queries, weights.required([one.weight for one in queries.values()]), strict=True))

    @cached_property
    def failures(self) -> Failures:
        from judging.evaluation.coverage import failures_in

        return failures_in(self.evidence())

    @cached_property
    def beyond_scope(self) -> Sequence[Pair]:
        """What is asked for besides the scope's own pairs: whole queries, and in `auto` whatever matters now."""
        contents, settings = self.contents, self.settings
        query_ids, is_auto = set(settings.whole_queries), settings.scope == AUTO
        keeps_answered = is_auto or settings.find_failures
        if not query_ids and not keeps_answered:
            return ()
        query_ids.update(self.failures.ungraded if settings.find_failures else ())
        own = set(contents.pairs_to_grade(settings.scope))
        rest = [pair for pair in contents.pairs_to_grade("union") if pair not in own]
        if is_auto and rest:
            query_ids |= self.question.queries_that_matter()
        return [
            pair for pair in rest if pair[0] in query_ids or (keeps_answered and pair in self._with_answer)
        ]

    def in_scope(self, scope: str | None = None) -> Sequence[Pair]:
        """The pairs that the base qrels have not judged: those of a scope, or those that the comparison asks for."""
        if self.whole is not self:
            return self.whole.in_scope(scope)
        if scope is not None:
            return self.contents.pairs_to_grade(scope)
        own = self.contents.pairs_to_grade(self.settings.scope)
        return [*own, *self.beyond_scope] if self.beyond_scope else own

    def ungraded(self, scope: str | None = None) -> list[Pair]:
        """The pairs of a scope, by default the comparison's, that still have no grade."""
        return self._in_scope_but(scope, self.with_grade)

    def queued(self, scope: str | None = None) -> list[Pair]:
        """The ungraded pairs, less those that someone could not judge or that wait for adjudication."""
        return self._in_scope_but(scope, self._with_answer)

    def _in_scope_but(self, scope: str | None, left_out: Set[Pair]) -> list[Pair]:
        pairs = self.in_scope(scope)
        return list(filterfalse(left_out.__contains__, pairs) if left_out else pairs)

    @cached_property
    def with_grade(self) -> Set[Pair]:
        graded = {pair for pair, standing in self.standings.items() if standing.grade is not None}
        return graded | self.counted_blanks

    @cached_property
    def _with_answer(self) -> Set[Pair]:
        answered = {pair for pair, standing in self.standings.items() if standing.answers}
        return self.with_grade | answered | self.contents.erased

    def backlog(self) -> Backlog:
        return Backlog(
            self.in_scope(), self.standings, self.record.uid, self.settings.overlap, self.contents.erased
        )

    def at(self, position: int) -> State:
        """As it stood after the first `position` of its events."""
        ledger = Ledger(
            self.contents.text_hashes, self.settings.disagreements, self.settings.count_model_grades
        )
        ledger.add(self.events[:position])
        return replace(
            self, events=self.events[:position], standings=ledger.standings, withdrawn=ledger.withdrawn
        )


def load_state(workspace: Workspace, name: str) -> State:
    with open_log(workspace, name) as log:
        return snapshot(log)


def snapshot(log: Log) -> State:
    """A copy that stays valid after the log is closed."""
    ledger, logged = log.ledger, list(log.logged.values())
    return State(
        log.record,
        log.settings,
        log.contents,
        logged if log.drawn is NOTHING else log.drawn.beside(logged),
        dict(ledger.standings),
        ledger.withdrawn,
        log.drawn,
        logged,
    )
