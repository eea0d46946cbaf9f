"""The calls of `workbench.gates`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from judging.answers import creating
from judging.capture.revisions import Search
from judging.comparisons import Comparisons
from judging.errors import JudgingError, Message, Option
from judging.evaluation.rules.metrics import Metric
from judging.evaluation.rules.rule import Rule
from judging.evaluation.settings import Settings
from judging.gate import checking, monitoring, setting_up, shipping, timeline, trend, voting, wording
from judging.gate.bands import Noise, measure_noise
from judging.gate.case import GateCase, on_other_grades
from judging.gate.commands import own_command
from judging.gate.config import GateConfig
from judging.gate.documents import to_junit, to_markdown
from judging.gate.from_comparison import about_baseline, comparison_case
from judging.gate.from_folders import Folders
from judging.gate.from_revisions import WORKING_TREE, Captures, as_last_captured
from judging.gate.in_workspace import graded_case
from judging.gate.kept_answers import Revision
from judging.gate.labelled_runs import Grading, LabelledRuns, main_qrels
from judging.gate.labels import Labels, Listed
from judging.gate.results import GateResult, LabelsFile
from judging.inputs.run_folders import UNJUDGED_ANSWERS, Location, holds_a_run, holds_answers
from judging.inputs.runs import require_few_enough
from judging.state.comparison import load_state
from storage.formats.gate import stamps
from storage.formats.gate.history import append_record
from storage.formats.records import DEFAULT_OPTIONS, Progress, ReadOptions, Source, no_progress
from storage.git import is_uncommitted
from storage.workspace.folder import Workspace


class Gates:
    """`config` is the gate file's path. `at` stands in for the present time."""

    markdown = staticmethod(to_markdown)
    junit = staticmethod(to_junit)
    is_uncommitted = staticmethod(is_uncommitted)

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def check(
        self,
        config: Location,
        *,
        run: Location | None = None,
        comparison: str | None = None,
        candidate: str | None = None,
        against: str | None = None,
        retriever: str | None = None,
        engine: Location | None = None,
        prepare: str | None = None,
        qrels: Sequence[Location] = (),
        grade: Grading | None = None,
        record: bool = False,
        write_labels: bool = True,
        at: datetime | None = None,
        options: ReadOptions = DEFAULT_OPTIONS,
        progress: Progress = no_progress,
    ) -> GateResult:
        """Of a run folder, of a comparison, or of the working tree against its merge base with a git revision.

        `qrels` adds to the gate file's. A labels file takes in the workspace's grades, and `grade` is called if it
        lacks some. Without `write_labels` they count all the same, and the result tells how many lines would be
        added. The history is written only with `record`.
        """
        gate = GateConfig(config, options.encoding, write_labels)
        rules, now, search = gate.rules(), _time(at), Search(retriever, engine, prepare)
        if candidate is not None and comparison is None:
            raise JudgingError(Message(Option("candidate"), " names a run of a ", Option("comparison"), "."))
        if [run, comparison, against].count(None) != 2 or (qrels and run is None):
            raise JudgingError(
                Message("Give either ", Option("run"), ", with any ", Option("qrels"), ", or ")
                + Message(Option("comparison"), ", or ", Option("against"), ".")
            )
        if search.flags and against is None:
            raise JudgingError(Message(f"{search.flags[0]} goes with ", Option("against", "REVISION"), "."))
        if grade and against is None and not (gate.names_labels or gate.voted_rules):
            raise JudgingError(
                Message(Option("open"), f" needs a labels file. Add 'labels: FILE' to {gate.path}.")
            )
        if against is not None:
            captures = Captures(self._workspace, gate, search, options, progress)
            case, result = self._against(captures, against, rules, grade)
        elif voted := self._of_answers_alone(gate, run, comparison, options, grade):
            if record:
                append_record(gate.history, shipping.record_of(gate, None, voted, now))
            return as_last_captured(voted)
        elif run is not None:
            case, result = self._of_run(gate, rules, run, qrels, now, options, grade)
        else:
            case, result = self._of_comparison(gate, str(comparison), candidate, now, options, grade)
            result = as_last_captured(result)
        result = voting.about_answers(result, gate)
        if record:
            append_record(gate.history, shipping.record_of(gate, case, result, now))
        return result

    def init(
        self,
        config: Location,
        *,
        queries: Location,
        retriever: str | None = None,
        engine: Location | None = None,
        corpus: Location | None = None,
        prepare: str | None = None,
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> setting_up.Setup:
        """Writes a gate file, a CI workflow and the labels file's merge rule, and overwrites nothing."""
        search = Search(retriever, engine, prepare)
        return setting_up.init(Path(config), search, Path(queries), Path(corpus) if corpus else None, options)

    def ship(
        self,
        config: Location,
        *,
        run: Location | None = None,
        qrels: Sequence[Location] = (),
        name: str | None = None,
        override: str | None = None,
        revert: str | None = None,
        at: datetime | None = None,
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> shipping.Shipment:
        """Checks the gate and records the outcome. `override` and `revert` are reasons to ship regardless."""
        shipping.require_reason(override, revert)
        gate, now = GateConfig(config, options.encoding), _time(at)
        if run is None:
            if revert is None:
                raise JudgingError(
                    Message(
                        "Name the run that ships with ", Option("run"), ". Only a revert can go without one."
                    )
                )
            return shipping.revert_unmeasured(gate, now, name, revert)
        case, result = self._of_run(gate, gate.rules(), run, qrels, now, options)
        return shipping.ship(gate, case, result, now, name=name, override=override, revert=revert)

    def monitor(
        self,
        config: Location,
        run: Location,
        *,
        grade: Grading | None = None,
        at: datetime | None = None,
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> monitoring.Watch:
        """Checks a later run against the rollback trigger of the last change shipped, and records that."""
        gate = GateConfig(config, options.encoding)
        return monitoring.monitor(self._workspace, gate, run, _time(at), options, grade)

    def releases(
        self,
        config: Location,
        revisions: Sequence[str],
        *,
        retriever: str | None = None,
        engine: Location | None = None,
        prepare: str | None = None,
        metric: str | None = None,
        grade: Grading | None = None,
        options: ReadOptions = DEFAULT_OPTIONS,
        progress: Progress = no_progress,
    ) -> trend.Trend:
        """Scores git revisions on today's corpus, queries and labels, each against the first."""
        gate, search = GateConfig(config, options.encoding), Search(retriever, engine, prepare)
        scored = trend.metric_of(gate, metric)
        if len(set(revisions)) < max(len(revisions), 2):
            raise JudgingError("Name two revisions or more, oldest first, and each once.")
        require_few_enough(len(revisions))
        captures = Captures(self._workspace, gate, search, options, progress)
        sources = captures.sources(captures.of_commits(revisions), revisions)
        rule = Rule(scored, "delta", True, -Settings().margin)
        depth = scored.measure.k if scored.measure else None
        runs = LabelledRuns(self._workspace, gate, sources, [rule], trend.KIND, depth=depth)
        runs.collect()
        runs.store()
        if grade:
            grade(runs.name)
            runs.collect()
        with runs.on_the_file() as scratch:
            found = trend.trend_of(load_state(scratch, runs.name), scored)
        flags = ["--revisions", ",".join(revisions), *search.flags, *(["-m", metric] if metric else [])]
        return replace(
            found,
            command=own_command(self._workspace, gate, "history", *flags),
            warnings=(*captures.warnings, *runs.warnings, *runs.labels.warnings, *found.warnings),
            advice=wording.added_labels(LabelsFile(str(gate.labels), runs.labels.added)),
        )

    def last_releases(self) -> trend.Trend | None:
        """The releases that were scored last, on the grades that the workspace has for them now."""
        for one in Comparisons(self._workspace).list():
            if re.fullmatch(rf"{trend.KIND}-[0-9a-f]{{8}}", one.name):
                state = load_state(self._workspace, one.name)
                return trend.trend_of(state, Metric.parse(state.settings.measure))
        return None

    def write_rules(self, config: Location, comparison: str | None = None) -> None:
        """A new gate file with one rule: the comparison's own margin, or the usual one."""
        settings = Comparisons(self._workspace).settings(comparison) if comparison else Settings()
        setting_up.write_rules(Path(config), settings)

    def history(self, config: Location, metric: str | None = None) -> timeline.History:
        return timeline.history(GateConfig(config).history, metric)

    def noise(
        self,
        runs: Sequence[Location],
        *,
        config: Location | None = None,
        metrics: Sequence[str] = (),
        qrels: "Source | None" = None,
        queries: "Source | None" = None,
        parent_separator: str | None = None,
        out: Location | None = None,
        at: datetime | None = None,
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> Noise:
        """Writes each metric's band to `out`. A gate file supplies the metrics, the queries and the qrels."""
        return measure_noise(
            runs,
            None if config is None else GateConfig(config, options.encoding),
            metrics=metrics,
            qrels=qrels,
            queries=queries,
            parent_separator=parent_separator,
            out=out,
            now=_time(at),
            options=options,
        )

    def _against(
        self, captures: Captures, revision: str, rules: Sequence[Rule], grade: Grading | None
    ) -> tuple[GateCase, GateResult]:
        gate, commit = captures.config, captures.repository.merge_base(revision)
        base, candidate, timing = captures.against(commit)
        sources = captures.sources([base, candidate], [f"base-{commit[:7]}", WORKING_TREE])
        rules, excuses = timing.excusing_noise(rules, captures.queries.queries) if timing else (rules, [])
        asked = captures.queries.queries
        before, after = (
            Revision(gate, captures.repository, one, folder, captures.search, asked)
            for one, folder in ((commit, base), (None, candidate))
        )
        runs = LabelledRuns(self._workspace, gate, sources, rules, code=f"{before.code} {after.code}")
        runs.warnings += [*captures.warnings, *excuses]
        command = own_command(self._workspace, gate, "gate", "--against", revision, *captures.search.flags)
        case, result = runs.check(command, grade)
        if not gate.voted_rules:
            return case, result
        for name, folder in zip(sources.names, (base, candidate), strict=True):
            if not holds_answers(folder):
                raise JudgingError(
                    f"{gate.path} has a rule on answers, and the retriever of {name} returned none. Have it return "
                    '{"results": ..., "answer": ...}, and merge that before you add the rule.'
                )
        revisions = (before, before if before.is_same_as(after) else replace(after, unlike=before.kept))
        folders = [one.kept or one.capture for one in revisions]
        draft = creating.read(folders, captures.queries, gate.docs, sources.names, captures.options)
        voted = voting.on_labels_file(
            self._workspace, gate, draft, command, grade, [one.keep for one in revisions]
        )
        if voted.labelling or (voted.labels_file and voted.labels_file.added):
            kept = f"Commit {gate.kept_answers} with the labels. It holds the answers that are voted on, for CI to use."
            voted = replace(voted, warnings=(*voted.warnings, kept))
        return case, voting.joined(result, voted)

    def _of_answers_alone(
        self,
        gate: GateConfig,
        run: Location | None,
        comparison: str | None,
        options: ReadOptions,
        grade: Grading | None,
    ) -> GateResult | None:
        """None where there are rankings too."""
        if run is not None:
            has_lists = all(map(holds_a_run, (gate.baseline, Path(run))))
            only_votes = len(gate.voted_rules) == len(gate.entries)
            return self._of_answers(gate, run, (), options, grade) if only_votes and not has_lists else None
        state = load_state(self._workspace, str(comparison))
        if not state.record.of_answers:
            return None
        name, labels = state.record.name, None
        if gate.names_labels:
            labels = Labels(gate, Listed.in_comparison(state), state.settings.scale.grades)
            labels.collect(self._workspace, state)
            labels.bring_into(self._workspace, name)
        command = own_command(self._workspace, gate, "gate", "--comparison", name)
        result = voting.on_comparison(gate, load_state(self._workspace, name), command)
        if grade and result.labelling:
            Comparisons(self._workspace).configure(name, **result.labelling.changes)
            grade(name)
            return self._of_answers_alone(gate, None, name, options, None)
        return replace(result, labels_file=LabelsFile(str(labels.path), labels.added) if labels else None)

    def _of_answers(
        self,
        gate: GateConfig,
        run: Location,
        qrels: Sequence[Location],
        options: ReadOptions,
        grade: Grading | None,
    ) -> GateResult:
        queries = gate.queries if gate.names_queries and not holds_a_run(gate.baseline) else None
        draft = creating.read([gate.baseline, Path(run)], queries, gate.docs, (), options)
        flags = [word for file in qrels for word in ("--qrels", file)]
        command = own_command(self._workspace, gate, "gate", "--run", run, *flags)
        return voting.on_labels_file(self._workspace, gate, draft, command, grade)

    def _of_comparison(
        self,
        gate: GateConfig,
        name: str,
        candidate: str | None,
        now: datetime,
        options: ReadOptions,
        grade: Grading | None,
    ) -> tuple[GateCase, GateResult]:
        """With a labels file, each first takes in what the other has, so that neither gives a stale verdict."""
        labels = None
        if gate.names_labels:
            state = load_state(self._workspace, name)
            labels = Labels(gate, Listed.in_comparison(state), state.settings.scale.grades)
            labels.collect(self._workspace, state)
            labels.bring_into(self._workspace, name)
        case = comparison_case(self._workspace, gate, name, options, candidate)
        result = checking.check(gate, gate.rules(), case, now)
        if doubt := about_baseline(load_state(self._workspace, name), gate, options):
            result = replace(result, unlike_ci=doubt, warnings=(doubt, *result.warnings))
        if labels is None:
            return case, result
        if grade and result.labelling:
            Comparisons(self._workspace).configure(name, **result.labelling.changes)
            grade(name)
            return self._of_comparison(gate, name, candidate, now, options, None)
        flags = ["--comparison", name, *(["--candidate", candidate] if candidate else [])]
        command = own_command(self._workspace, gate, "gate", *flags)
        return case, replace(
            result,
            labelling=result.labelling and replace(result.labelling, command=command),
            labels_file=LabelsFile(str(labels.path), labels.added),
            warnings=(*labels.warnings, *result.warnings),
        )

    def _of_run(
        self,
        gate: GateConfig,
        rules: Sequence[Rule],
        run: Location,
        qrels: Sequence[Location],
        now: datetime,
        options: ReadOptions,
        grade: Grading | None = None,
    ) -> tuple[GateCase, GateResult]:
        case, result = self._of_rankings(gate, rules, run, qrels, now, options, grade)
        if gate.voted_rules:
            return case, voting.joined(result, self._of_answers(gate, run, qrels, options, grade))
        if holds_answers(Path(run)):
            result = replace(result, warnings=(*result.warnings, UNJUDGED_ANSWERS))
        return case, voting.about_answers(result, gate)

    def _of_rankings(
        self,
        gate: GateConfig,
        rules: Sequence[Rule],
        run: Location,
        qrels: Sequence[Location],
        now: datetime,
        options: ReadOptions,
        grade: Grading | None,
    ) -> tuple[GateCase, GateResult]:
        folders = Folders.open(gate, gate.baseline, run, [*gate.qrels, *qrels], options)
        case = folders.case(self._workspace, folders.require_alike())
        if gate.names_labels:
            files = [*filter(None, [folders.baseline.files.qrels]), *folders.label_files]
            sources = replace(folders.sources, qrels=main_qrels(files, options))
            runs = LabelledRuns(self._workspace, gate, sources, rules, scoring=folders.scoring)
            flags = [word for file in qrels for word in ("--qrels", file)]
            command = own_command(self._workspace, gate, "gate", "--run", run, *flags)
            return runs.check(command, grade, lambda found: on_other_grades(case, found))
        result = checking.check(gate, rules, case, now)
        listed = {file.resolve() for file in gate.qrels}
        if unlisted := [Path(file) for file in qrels if Path(file).resolve() not in listed]:
            result = replace(result, unlike_ci=gate.how_to_list(unlisted))
        if graded := graded_case(self._workspace, folders, case):
            newer = checking.check(gate, rules, graded, now)
            if result.labelling or newer.status is not result.status:
                result = replace(result, in_workspace=newer)
        return case, result


def _time(at: datetime | None) -> datetime:
    """In whole seconds either way, so that a given time and the present one compare truly."""
    return stamps.now() if at is None else stamps.parse_time(at.isoformat(timespec="seconds"))
