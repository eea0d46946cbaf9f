"""The rounds of a tuning: propose, capture, grade until the leaders are known, keep them, and at last test one."""

import math
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judging.capture.capturing import capture_runs
from judging.capture.grids import MAX_CONFIGURATIONS
from judging.comparisons import Comparisons
from judging.errors import Action, JudgingError, Message, counted, unknown_name
from judging.evaluation.grades import PERSON
from judging.evaluation.names import first_free
from judging.evaluation.rules.metrics import TOKENS
from judging.evaluation.settings import DECLARED, THESE_QUERIES, Changes
from judging.inputs.run_folders import MeasuredRun
from judging.state.comparison import State, load_state
from judging.state.log import find_record
from judging.tuning.study import TODAY, Shelf, Study, Test, Trial
from storage.errors import StorageError
from storage.formats.records import DEFAULT_OPTIONS, Progress, QuerySet
from storage.formats.run_folders.journal import JOURNAL_NAME
from storage.formats.run_folders.manifests import is_capture
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons as records
from storage.workspace.repositories.provenance import stored_caveats

# The shares of the trials that the first round and each later one take, and the leaders that go on to the next.
_FIRST_SHARE, _LATER_SHARE, _LEADERS = 0.4, 0.3, 5
# A round has to rank close trials, and leaves new queries to the held-out test. On few grades the forecast draws
# all trials together, so that any leader would pass for good enough at a lower confidence.
SEARCH_SETTINGS: Changes = {"answer_for": THESE_QUERIES, "confidence": 0.99}
# The last round picks the winner among close trials, so it gets more than its share of the grades.
_LATE_SPENDING = 1.5
_FEWEST_TO_ASK = 20
FLATTERED = Message(
    "The tuning picked these trials on these very queries, so the figures flatter them. Its own answer is about "
    "held-out queries: repeat ",
    Action("tune"),
    ".",
)
# These are about one comparison's queries, runs or stopping. The held-out test takes the rest from the search.
_NOT_INHERITED = {*SEARCH_SETTINGS, "gate_rules", "gate_run", "whole_queries", "guide"}


@dataclass(frozen=True)
class Search:
    workspace: Workspace
    study: Study
    searched: QuerySet
    held_out: QuerySet
    # Arguments of `capture_runs`, and of `Comparisons.create`.
    capturing: Mapping[str, Any]
    comparing: Mapping[str, Any]
    changes: Changes
    progress: Progress

    def go_on(self) -> None:
        """As far as the grades allow. Every step can be repeated after a kill."""
        study = self.study
        self._follow_withdrawals()
        while study.round_is_open or self._open_round():
            self._capture_round()
            if any(trial.running and trial.gain is None for trial in study.candidates):
                self._enter_round()
                self.progress("Scoring the trials", None)
                state = load_state(self.workspace, study.name)
                if grades_wanted(study, state):
                    return
                _score(study, state)
            study.round_is_open = False
            self._save()
        if study.winner is None:
            study.winner = _winner(study).name
            self._save()
        if study.winner != TODAY:
            self._test(study.trial(study.winner))

    def _follow_withdrawals(self) -> None:
        """The trials that are still in the comparison are scored again, on the grades that count now."""
        study = self.study
        withdrawn = sorted(load_state(self.workspace, study.name).withdrawn) if study.uid else []
        if withdrawn != study.withdrawn:
            for trial in study.candidates:
                trial.gain = None if trial.running else trial.gain
            study.withdrawn, study.round_is_open, study.winner = withdrawn, True, None
            self._save()

    def _open_round(self) -> bool:
        study, done = self.study, len(self.study.candidates)
        share, room = (_LATER_SHARE, _LEADERS + 1) if done else (_FIRST_SHARE, 1)
        count = min(math.ceil(share * study.wanted), MAX_CONFIGURATIONS - room, study.wanted - done)
        if count <= 0 or study.is_exhausted:
            return False
        proposed = study.plan.ranges.propose(study.tried, count, (study.plan.seed * 7919 + done) % 2**32)
        if not proposed:
            study.is_exhausted = True
            self._save()
            return False
        for trial in _best_first([one for one in study.candidates if one.running])[_LEADERS:]:
            trial.running = False
        study.trials += [
            Trial(f"trial-{number}", study.plan.settings | settings)
            for number, settings in enumerate(proposed, done + 1)
        ]
        study.round_is_open, study.winner = True, None
        self._save()
        return True

    def _capture_round(self) -> None:
        for trial in self.study.trials:
            if trial.costs is None and trial.running:
                self._try(trial)
                self._save()

    def _try(self, trial: Trial) -> None:
        limits = self.study.plan.limits
        try:
            folder = self._capture(trial, self.searched)
        except JudgingError as error:
            if trial.name == TODAY or error.code != "capture_failed":
                raise
            self._require_service()
            trial.error, trial.running = str(error.__cause__), False
        else:
            costs = MeasuredRun.open(folder, DEFAULT_OPTIONS).cost_summary(self.searched.queries)
            for name in limits.keys() - costs.keys():
                raise unknown_name("measured cost", name, costs)
            trial.costs, trial.over = costs, [name for name, most in limits.items() if costs[name] > most]
            trial.running = trial.name == TODAY or not trial.over
        if not trial.running:
            shutil.rmtree(self._folder(trial, self.searched), ignore_errors=True)

    def _require_service(self) -> None:
        """A search that is down is no fault of a trial's settings, and must not use up the trials."""
        first = dict([next(iter(self.searched.queries.items()))])
        folder = Shelf(self.workspace).captures(self.study.name) / "probe"
        try:
            self._ask(self.study.today, QuerySet(first, self.searched.reading), folder)
        except (JudgingError, StorageError) as error:
            raise JudgingError(
                f"The search now fails with today's settings too. {error.__cause__ or error} "
                "The trials so far are saved: repeat this once the search works again."
            ) from error
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _enter_round(self) -> None:
        """Makes the comparison hold today's settings, the leaders and the new trials."""
        study, comparisons = self.study, Comparisons(self.workspace)
        running = [trial for trial in study.trials if trial.running]
        if study.uid is None:
            self._compare(study.name, running, self.searched, {**self.changes, **SEARCH_SETTINGS})
            with self.workspace.database.transaction() as connection:
                record = find_record(connection, study.name)
                caveats = stored_caveats([FLATTERED, *record.provenance.caveats])
                records.update(
                    connection, record._replace(provenance=record.provenance.changed(caveat_parts=caveats))
                )
            study.uid = record.uid
            self._save()
        held = load_state(self.workspace, study.name).record.run_names
        if leaving := [trial.name for trial in study.trials if trial.name in held and not trial.running]:
            comparisons.drop(study.name, *leaving)
        if new := [trial for trial in running if trial.name not in held]:
            comparisons.add(
                study.name,
                *(self._capture(trial, self.searched) for trial in new),
                run_names=[trial.name for trial in new],
                docs=self.comparing["docs"],
                pictures=self.comparing["pictures"],
                options=self.comparing["options"],
                progress=self.progress,
            )
        shutil.rmtree(Shelf(self.workspace).captures(study.name), ignore_errors=True)

    def _test(self, winner: Trial) -> None:
        study, comparisons = self.study, Comparisons(self.workspace)
        taken = {one.name for one in comparisons.list(include_archived=True)}
        if (test := study.test) is None:
            test = Test(winner.name, first_free(f"{study.name}-held-out", taken))
            study.tests.append(test)
            self._save()
        if test.comparison not in taken:
            settings = comparisons.settings(study.name)
            inherited = {name: getattr(settings, name) for name in DECLARED.keys() - _NOT_INHERITED}
            self._compare(test.comparison, [study.today, winner], self.held_out, inherited | self.changes)
        shutil.rmtree(Shelf(self.workspace).captures(study.name), ignore_errors=True)

    def _compare(self, name: str, trials: Sequence[Trial], queries: QuerySet, changes: Changes) -> None:
        today, first, *rest = (self._capture(trial, queries) for trial in trials)
        Comparisons(self.workspace).create(
            today,
            first,
            *rest,
            name=name,
            run_names=[trial.name for trial in trials],
            queries=queries,
            progress=self.progress,
            **self.comparing,
            **changes,
        )

    def _capture(self, trial: Trial, queries: QuerySet) -> Path:
        folder = self._folder(trial, queries)
        if not is_capture(folder) or (folder / JOURNAL_NAME).exists():
            self._ask(trial, queries, folder)
        return folder

    def _ask(self, trial: Trial, queries: QuerySet, folder: Path) -> None:
        if rate := self.capturing["rate"]:
            # Each capture keeps the pace by itself, and knows nothing of the last request of the one before.
            time.sleep(1 / rate)
        label = "Today's settings" if trial.name == TODAY else f"{trial.name} of {self.study.wanted}"
        captured = capture_runs(
            queries,
            folder,
            settings=trial.settings,
            progress=lambda step, share: self.progress(f"{label}: {step}", share),
            **self.capturing,
        )
        if folder.name != "probe" and (trial.name == TODAY or queries is self.held_out):
            remarks = (f"{trial.name}: {one}" for one in captured.runs[0].warnings)
            self.study.warnings = list(dict.fromkeys([*self.study.warnings, *remarks]))
            self._save()

    def _folder(self, trial: Trial, queries: QuerySet) -> Path:
        part = "held-out" if queries is self.held_out else "searched"
        return Shelf(self.workspace).captures(self.study.name) / part / trial.name

    def _save(self) -> None:
        Shelf(self.workspace).save(self.study)


def grades_given(state: State) -> int:
    """By people, in this comparison itself, but for those that are withdrawn."""
    return len(
        {one.pair for one in state.logged if one.source == PERSON and one.labeller not in state.withdrawn}
    )


def grades_wanted(study: Study, state: State) -> int:
    """Roughly how many more before the round can end. It ends at the latest where its queue says to stop."""
    question = state.question.decisive
    lead = question.ranking.lead
    if lead.winner is not None or state.answer.may_stop or not (queued := len(state.queued())):
        return 0
    wanted = lead.labels_needed
    if question.analysis.can_forecast:
        spendable = study.budget * min(len(study.candidates) / study.wanted, 1) ** _LATE_SPENDING
        if (left := round(spendable) - grades_given(state)) <= 0:
            return 0
        wanted = min(wanted, left)
    return min(max(wanted, _FEWEST_TO_ASK), queued)


def _score(study: Study, state: State) -> None:
    question, measure = state.question.decisive, state.settings.main_measure
    study.today.gain = 0.0
    for trial in study.candidates:
        if trial.running:
            contrast = question.ranking.contrast(0, state.record.run_names.index(trial.name))
            forecast = contrast.forecast(measure)
            # A round ends with no forecast only where no grade is left to give, or none could change the lead.
            trial.gain = forecast.delta if forecast else sum(contrast.bounds(measure)) / 2
    study.out_of_grades = bool(state.queued()) and not question.ranking.is_close(question.ranking.order[0])


def _best_first(trials: Sequence[Trial]) -> list[Trial]:
    """Today's settings never give way for nothing. Of other trials that are level, the one with fewest tokens leads."""
    return sorted(
        trials,
        key=lambda one: (-round(one.gain or 0, 6), one.name != TODAY, (one.costs or {}).get(TOKENS, 0)),
    )


def _winner(study: Study) -> Trial:
    if not any(trial.gain is not None for trial in study.candidates):
        failed = [trial for trial in study.candidates if trial.error]
        over = len(study.candidates) - len(failed)
        example = f" The first to fail was {failed[0].settings}: {failed[0].error}" if failed else ""
        raise JudgingError(
            f"No trial could be scored: {counted(len(failed), 'trial')} failed, and {over} broke a limit."
            f"{example} Change the ranges or the limits."
        )
    return _best_first([trial for trial in study.trials if trial.running and not trial.over])[0]
