"""The calls of `workbench.tuning`."""

import math
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from numbers import Real
from typing import Any

from judging.capture.capturing import check_amounts, queries_of
from judging.capture.configurations import configurations
from judging.capture.retrievers import Retriever
from judging.comparisons import Comparisons, drafts, stored
from judging.errors import JudgingError, Message, Option, counted, some, unknown_name
from judging.evaluation.names import MAX_NAME_LENGTH, checked_name
from judging.evaluation.rules.metrics import COSTS
from judging.evaluation.settings import Settings
from judging.gate.setting_up import keep_out_of_git
from judging.inputs.sources import Given, Sources, path_of
from judging.reports import Report, Reports
from judging.state.caveats import caveats_of
from judging.state.comparison import load_state
from judging.tuning.results import Tuned
from judging.tuning.search import FLATTERED, SEARCH_SETTINGS, Search, grades_given, grades_wanted
from judging.tuning.space import Space, require_optuna
from judging.tuning.study import TODAY, Plan, Shelf, Study, Trial, set_aside
from storage import fingerprints
from storage.clients.engines.searching import Session
from storage.clients.pacing import Pacer
from storage.formats.records import DEFAULT_OPTIONS, Progress, QuerySet, ReadOptions, Source, no_progress
from storage.formats.retrieval.qrels import read_qrels
from storage.formats.retrieval.queries import read_queries
from storage.formats.run_folders.recipes import EngineSource
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons

TRIALS, MAX_TRIALS, BUDGET, HOLDOUT = 40, 500, 300, 0.3
_ROOM_FOR_SUFFIX = len("-held-out-99")


class Tuning:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._shelf = workspace, Shelf(workspace)

    def tune(
        self,
        name: str,
        queries: "Source | QuerySet",
        *,
        retriever: str | Callable[..., Any] | None = None,
        engine: EngineSource | None = None,
        ranges: Mapping[str, str | Sequence[Any]] | None = None,
        grid: Mapping[str, Sequence[Any]] | None = None,
        settings: Mapping[str, Any] | None = None,
        limits: Mapping[str, float] | None = None,
        trials: int | None = None,
        budget: int | None = None,
        holdout: float = HOLDOUT,
        seed: int = 0,
        qrels: "Given | None" = None,
        docs: "Given | None" = None,
        pictures: str | None = None,
        parent_separator: str | None = None,
        depth: int = 10,
        k: int | None = None,
        concurrency: int = 1,
        rate: float | None = None,
        dry_run: bool = False,
        options: ReadOptions = DEFAULT_OPTIONS,
        progress: Progress = no_progress,
        announce: Callable[[str], None] = lambda requests: None,
        **changes: Any,
    ) -> Tuned:
        """Searches `ranges` and `grid` for better than `settings`, which are today's, as far as the grades allow.

        Where the result names a `comparison`, grade its queue and repeat the call. `trials` and `budget`, the most
        grades to ask for while searching, can be raised later. `announce` is told how many requests may be sent,
        before the first is. The other keywords are a comparison's settings, such as `measure`.
        """
        require_optuna()
        name, today = checked_name("tuning", name), dict(settings or {})
        _check_amounts(name, trials, budget)
        check_amounts(k, 1, concurrency, rate, retriever)
        changes = {key: value for key, value in changes.items() if value is not None}
        chosen = Settings.at_depth(depth).changed(changes)
        space = Space.read(ranges or {}, grid or {})
        options = drafts.options_under(options, chosen, changes.get("weighted"))
        query_set = queries if isinstance(queries, QuerySet) else read_queries(queries_of(queries), options)
        searched, held_out = set_aside(query_set, holdout, seed)
        search, today = _identify(retriever, engine, today, space, k, options)
        plan = Plan(
            search=search,
            settings=today,
            ranges=space.around((Retriever.find(retriever).defaults if retriever else {}) | today),
            limits=_checked_limits(limits or {}),
            queries=fingerprints.of_value({key: asdict(one) for key, one in query_set.queries.items()}),
            qrels=self._hash_of(qrels, options),
            holdout=holdout,
            seed=seed,
            k=k,
            depth=depth,
        )
        if (path := path_of(docs)) and not path.exists():
            raise JudgingError(f"There are no documents at {path}. Name a file or a folder that holds them.")
        if dry_run:
            return self._result(self._study(name, plan, searched, held_out, trials, budget), dry_run=True)
        keep_out_of_git(self._workspace)
        with self._shelf.holding(name):
            study = self._study(name, plan, searched, held_out, trials, budget)
            if not study.candidates:
                shutil.rmtree(self._shelf.captures(name), ignore_errors=True)
            study.warnings = list(dict.fromkeys([*query_set.reading.warnings, *study.warnings]))
            self._shelf.save(study)
            self._configure(study, changes)
            if study.searches_left:
                announce(study.requests)
            capturing = {"retriever": retriever, "engine": engine, "k": k, "concurrency": concurrency}
            comparing = {"qrels": qrels, "docs": docs, "parent_separator": parent_separator, "depth": depth}
            Search(
                self._workspace,
                study,
                searched,
                held_out,
                capturing | {"rate": rate, "options": options},
                comparing | {"pictures": pictures, "options": options},
                changes,
                progress,
            ).go_on()
            return self._result(study)

    def names(self) -> list[str]:
        """Of the tunings that have something to show, newest first."""
        uids = self._comparisons()
        return [study.name for study in self._shelf.all() if study.uid and uids.get(study.name) == study.uid]

    def status(self, name: str) -> Tuned:
        """A tuning as it stands. It asks the search nothing."""
        if name not in self.names() or (study := self._shelf.find(name)) is None:
            raise unknown_name("tuning", name, self.names())
        return self._result(study)

    def _comparisons(self) -> dict[str, str]:
        """Their uids by name."""
        if not self._workspace.exists():
            return {}
        with self._workspace.database.transaction() as connection:
            return {record.name: record.uid for record in comparisons.newest_first(connection)}

    def _hash_of(self, qrels: "Given | None", options: ReadOptions) -> str | None:
        """Reading them now also finds a fault in them before any request is sent."""
        if qrels is None:
            return None
        found = stored.resolve(self._workspace, Sources({}, {}, qrels=qrels)).of("qrels")
        return fingerprints.of_grades(
            (found if hasattr(found, "grades") else read_qrels(found, options)).grades
        )

    def _study(
        self,
        name: str,
        plan: Plan,
        searched: QuerySet,
        held_out: QuerySet,
        trials: int | None,
        budget: int | None,
    ) -> Study:
        """The one to go on with. It starts afresh if nothing has been scored, or if its comparison is gone."""
        study, uid = self._shelf.find(name), self._comparisons().get(name)
        is_ours = study is not None and (study.uid == uid if study.uid else study.round_is_open)
        differing = [
            key for key in plan.__struct_fields__ if study and getattr(study.plan, key) != getattr(plan, key)
        ]
        if uid and (differing or not is_ours):
            what = f"was tuned with other {some(differing)}" if is_ours else "is the name of a comparison"
            raise JudgingError(
                Message(
                    f"{name!r} {what}. Choose another ", Option("name"), ". Its grades will count there too."
                )
            )
        if study is None or differing or not is_ours:
            study = Study(
                name,
                plan,
                searched=sorted({query.wording_hash for query in searched.queries.values()}),
                held_out=sorted({query.wording_hash for query in held_out.queries.values()}),
                trials=[Trial(TODAY, plan.settings)],
                wanted=TRIALS,
                budget=BUDGET,
                sizes=(len(searched.queries), len(held_out.queries)),
                reused=0,
                spent=sorted(study.used) if study else [],
            )
        study.wanted = max(trials or study.wanted, len(study.candidates))
        study.budget = study.budget if budget is None else budget
        if not study.tests:
            others = (other.used for other in self._shelf.all() if other.name != name)
            study.reused = len(set(study.spent).union(*others).intersection(study.held_out))
        return study

    def _configure(self, study: Study, changes: Mapping[str, Any]) -> None:
        names, workflow = self._comparisons(), Comparisons(self._workspace)
        searching = {key: value for key, value in changes.items() if key not in SEARCH_SETTINGS}
        if study.uid and searching:
            workflow.configure(study.name, **searching)
        if study.test and study.test.comparison in names and changes:
            workflow.configure(study.test.comparison, **changes)

    def _result(self, study: Study, dry_run: bool = False) -> Tuned:
        if dry_run or study.uid is None:
            return Tuned(study, dry_run=True)
        state = load_state(self._workspace, study.name)
        grades, report, wanted = grades_given(state), None, 0
        if study.round_is_open:
            wanted = grades_wanted(study, state)
        elif study.test and study.test.comparison in self._comparisons():
            found = Reports(self._workspace).report(study.test.comparison, candidate=study.test.trial)
            assert isinstance(found, Report)
            report = found
            grades += grades_given(load_state(self._workspace, report.name))
            wanted = 0 if report.answer.may_stop else max(report.answer.labels_needed, 1)
        importance = {} if study.winner is None else study.plan.ranges.importance(study.tried)
        caveats = tuple(one for one in caveats_of(state) if one != FLATTERED)
        return Tuned(study, state.settings.measure, grades, wanted, report, importance, caveats)


def _check_amounts(name: str, trials: int | None, budget: int | None) -> None:
    if len(name) > MAX_NAME_LENGTH - _ROOM_FOR_SUFFIX:
        raise JudgingError(
            f"A tuning's name can have {MAX_NAME_LENGTH - _ROOM_FOR_SUFFIX} characters. Shorten it."
        )
    if trials is not None and not 1 <= trials <= MAX_TRIALS:
        raise JudgingError(Message("Give ", Option("trials"), f" from 1 to {MAX_TRIALS}."))
    if budget is not None and budget < 0:
        raise JudgingError(Message("Give ", Option("budget"), " as a number of grades, 0 or more."))


def _checked_limits(limits: Mapping[str, float]) -> dict[str, float]:
    for name, most in limits.items():
        if name not in COSTS:
            raise unknown_name("cost", name, COSTS)
        if isinstance(most, bool) or not isinstance(most, Real) or not 0 < most < math.inf:
            raise JudgingError(f"The limit on {name} is {most!r}. Give a number above 0.")
    return {name: float(most) for name, most in limits.items()}


def _identify(
    retriever: str | Callable[..., Any] | None,
    engine: EngineSource | None,
    today: Mapping[str, Any],
    space: Space,
    k: int | None,
    options: ReadOptions,
) -> tuple[str, dict[str, Any]]:
    """What is searched, and today's settings in full. It checks every setting's name, and sends nothing."""
    with Session(Pacer()) as session:
        configurations(retriever, engine, {**today, **space.corner}, {}, k, session, options)
        found = configurations(retriever, engine, today, {}, k, session, options)
    if list(found) != [""]:
        raise JudgingError(
            f"The engine file has {counted(len(found), 'variant')}, and a tuning takes one request. "
            "Remove `variants:`, and make what differs a setting."
        )
    return found[""].identity or found[""].name, dict(found[""].settings)
