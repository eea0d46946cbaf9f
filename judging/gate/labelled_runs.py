"""Runs that are scored on the labels file.

Their verdict comes from a comparison that is made for the moment and holds the file's grades alone, so a laptop and
CI reach it by the same road. The workspace has a second one, for people to grade.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from judging.comparisons import Comparisons
from judging.errors import JudgingError, counted
from judging.evaluation import weights
from judging.evaluation.evidence import nested, overlay
from judging.evaluation.grades import Ledger
from judging.evaluation.measures import DEFAULT_SCORING, Grades, Scoring
from judging.evaluation.rules.rule import Rule
from judging.evaluation.rules.verdicts import Basis
from judging.evaluation.settings import EACH, MAX_DEPTH, TEXTS, THESE_QUERIES
from judging.gate import checking
from judging.gate.case import GateCase
from judging.gate.commands import Labelling, settings_serving
from judging.gate.config import GateConfig
from judging.gate.from_comparison import comparison_case
from judging.gate.labels import Labels, Listed
from judging.gate.results import GateResult, LabelsFile
from judging.gate.setting_up import keep_out_of_git
from judging.inputs.matching import laid_over
from judging.inputs.run_folders import is_diff_only
from judging.inputs.sources import Sources
from judging.state.comparison import State, load_state
from judging.state.log import WorkspaceInUse
from judging.state.pool_index import query_hash
from storage import fingerprints
from storage.formats.gate import stamps
from storage.formats.records import Qrels, ReadOptions
from storage.formats.retrieval.qrels import read_qrels
from storage.workspace.folder import Workspace

_USUAL_DEPTH = 10

# Lets people grade the comparison of this name, and returns when they have stopped.
Grading = Callable[[str], None]


class LabelledRuns:
    """`kind` begins the name of their comparison, and `rules` are those that its queue serves."""

    def __init__(
        self,
        workspace: Workspace,
        config: GateConfig,
        sources: Sources,
        rules: Sequence[Rule],
        kind: str = "gate",
        scoring: Scoring = DEFAULT_SCORING,
        depth: int | None = None,
        code: str = "",
    ) -> None:
        self._workspace, self._config, self._rules, self._code = workspace, config, rules, code
        cutoffs = [rule.metric.measure.k for rule in rules if rule.metric.measure]
        # Base qrels score a deeper measure with nothing to grade.
        graded = [k for k in cutoffs if k <= (_USUAL_DEPTH if sources.qrels else MAX_DEPTH)]
        depth = depth or max(graded, default=_USUAL_DEPTH)
        self.draft = Comparisons(workspace).read(sources, depth=depth)
        runs, scoring = self.draft.runs, config.scoring(scoring)
        # A rule that only warns never widens the labelling that a blocking rule asks for.
        blocking = [rule for rule in rules if rule.blocks and rule.metric.measure]
        given = weights.are_given([query.weight for query in runs.queries.values()])
        self._settings: dict[str, Any] = {
            **settings_serving(blocking or rules, depth),
            "scope": "union",
            "settle": EACH,
            "pool": TEXTS,
            "answer_for": THESE_QUERIES,
            "scale": config.grade_scale(runs.qrels),
            "gain": scoring.gain,
            "relevant_from": scoring.relevant_from,
            "confidence": config.confidence,
            "weighted": given and config.weights(runs.queries) is not None,
        }
        scale = self._settings["scale"].grades
        self.labels = Labels(config, Listed.in_runs(runs), scale, code)
        identity = [self.draft.identity, list(map(query_hash, runs.queries.values())), scale]
        self.name = f"{kind}-{fingerprints.of_value(identity)[:8]}"
        self.warnings = list(self._about_texts())

    def _about_texts(self) -> Iterator[str]:
        runs = self.draft.runs
        if lacking := sum(pair not in runs.texts for pair in runs.diff.pairs("union")):
            yield (
                f"{counted(lacking, 'result')} came with no text, so a labeller sees only an id, and a grade "
                "outlives any change to the document. Name the documents under `docs:` in the gate file."
            )

    def _stored(self) -> State | None:
        names = {one.name for one in Comparisons(self._workspace).list(include_archived=True)}
        return load_state(self._workspace, self.name) if self.name in names else None

    def collect(self) -> None:
        """Adds the workspace's new grades, corrections and withdrawals to the file."""
        self.labels.collect(self._workspace, self._stored())

    def store(self) -> None:
        """Makes or updates the workspace's comparison, so that its queue asks only for what the file lacks."""
        keep_out_of_git(self._workspace)
        self._save(self._workspace)

    def _save(self, workspace: Workspace) -> None:
        Comparisons(workspace).save(self.draft, name=self.name, **self.labels.settings, **self._settings)
        self.labels.bring_into(workspace, self.name)

    @contextmanager
    def on_the_file(self) -> Iterator[Workspace]:
        """A workspace whose one comparison holds these runs and the file's grades."""
        with tempfile.TemporaryDirectory(prefix="diffset-") as folder:
            scratch = WorkspaceInUse(folder)
            try:
                self._save(scratch)
                yield scratch
            finally:
                scratch.close()

    def check(
        self, command: str, grade: Grading | None, dress: Callable[[GateCase], GateCase] = lambda case: case
    ) -> tuple[GateCase, GateResult]:
        """The verdict on the file, once that is up to date. `command` opens the queue, and so does `grade`."""
        self.collect()
        with self.on_the_file() as scratch:
            found = comparison_case(scratch, self._config, self.name, self.draft.sources.options)
            evidence, texts = found.observer.evidence, self.draft.runs.texts
            case = dress(
                replace(
                    found,
                    observer=found.observer.on(
                        replace(evidence, base=overlay(self._where_alike(), evidence.base))
                    ),
                    labelling=lambda verdicts: found.labelling(verdicts) and Labelling(command),
                    titles={pair: document.title for pair, document in texts.items()},
                )
            )
            result = checking.check(self._config, self._rules, case, stamps.now())
        if stored := bool(result.labelling or grade or self._stored()):
            self.store()
        if grade and (result.labelling or self._may_fall_short_in_ci(result)):
            grade(self.name)
            return self.check(command, None, dress)
        return case, replace(
            result,
            comparison=self.name if stored else None,
            labels_file=LabelsFile(str(self.labels.path), self.labels.added),
            warnings=(*self.warnings, *self.labels.warnings, *result.warnings),
        )

    def _may_fall_short_in_ci(self, result: GateResult) -> bool:
        """The only reason to ask for the queue after a pass, with nothing new to commit and nothing to vote on."""
        forecast = any(verdict.basis is Basis.FORECAST for verdict in result.verdicts)
        idle = not (self.labels.added or self._config.voted_rules)
        return bool(self._code) and result.passed and forecast and idle

    def _where_alike(self) -> Grades:
        """The grades for queries whose lists are the same. They move no delta, but belong in each run's score."""
        ledger = Ledger(self.draft.text_hashes)
        ledger.add(
            event for _, event in self.labels.events() if event.query_id not in self.draft.runs.diff.pool
        )
        return nested({pair: one.grade for pair, one in ledger.standings.items() if one.grade is not None})


def main_qrels(files: Sequence[Path], options: ReadOptions) -> Qrels | None:
    """Laid over one another, the last on top."""
    every = [read_qrels(file, options) for file in files]
    for qrels in every:
        if is_diff_only(qrels):
            raise JudgingError(
                f"{qrels.reading.source} is diff-only, and the gate file's `labels:` takes the place of such "
                "files. Take it out of the qrels. The workspace's grades go into the labels file by themselves."
            )
    return laid_over(every, "gate-qrels") if len(every) > 1 else next(iter(every), None)
