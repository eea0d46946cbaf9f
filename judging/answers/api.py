"""The calls of `workbench.answers`. Votes are given through `workbench.labelling`, as grades are."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from judging.answers import creating, findings
from judging.answers.report import AnswersReport, report_on
from judging.answers.tally import Tally
from judging.display import Displayed
from judging.errors import JudgingError, Message, Option, counted
from judging.evaluation.grades import MODEL, PERSON
from judging.evaluation.settings import IDS
from judging.inputs.run_folders import holds_answers
from judging.state.comparison import State, load_state
from judging.state.log import find_record
from judging.state.workload import Workload, workload_of
from storage import atomic, outputs
from storage.formats.records import DEFAULT_OPTIONS, QuerySet, ReadOptions, Source
from storage.workspace.folder import Workspace


@dataclass(frozen=True)
class ExportedVotes(Displayed):
    path: Path
    # A line for each question on which one answer was chosen.
    votes: int
    ties: int
    warnings: tuple[str, ...] = ()

    def figures(self) -> dict[str, object]:
        return {"File": self.path, "Votes": self.votes, "Ties, left out": self.ties}

    def to_json(self) -> dict[str, Any]:
        return {"path": str(self.path), "votes": self.votes, "ties": self.ties}


class Answers:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def compare(
        self,
        *sources: Source,
        name: str | None = None,
        run_names: Sequence[str] = (),
        queries: "Source | QuerySet | None" = None,
        docs: "Source | None" = None,
        reuse: bool = False,
        options: ReadOptions = DEFAULT_OPTIONS,
        **settings: Any,
    ) -> Workload:
        """The baseline's answers, and the candidate's: each a file, a run folder, a DataFrame or a dict.

        `docs` gives the texts of passages that have only ids. Repeating a comparison keeps its votes.
        """
        draft = self.read(*sources, run_names=run_names, queries=queries, docs=docs, options=options)
        return self.save(draft, name=name, **(settings | ({"pool": IDS} if reuse else {})))

    def read(
        self,
        *sources: Source,
        run_names: Sequence[str] = (),
        queries: "Source | QuerySet | None" = None,
        docs: "Source | None" = None,
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> creating.AnswersDraft:
        """Reads and checks the inputs. Nothing is stored until `save`."""
        return creating.read(sources, queries, docs, run_names, options)

    def save(self, draft: creating.AnswersDraft, *, name: str | None = None, **settings: Any) -> Workload:
        changes = {name: value for name, value in settings.items() if value is not None}
        state = creating.save(self._workspace, draft, name, changes)
        workload = workload_of(state)
        return replace(workload, warnings=(*draft.remarks, *workload.warnings))

    def are_compared_in(self, name: str) -> bool:
        """False for a comparison of rankings, and for a name that is no comparison's."""
        if not self._workspace.exists():
            return False
        with self._workspace.database.transaction() as connection:
            try:
                return find_record(connection, name).of_answers
            except JudgingError:
                return False

    def folders_of(self, name: str) -> list[Path]:
        """The two run folders of a comparison of rankings, if both hold answers."""
        with self._workspace.database.transaction() as connection:
            folders = [Path(run.folder) for run in find_record(connection, name).runs if run.folder]
        return folders if len(folders) == 2 and all(map(holds_answers, folders)) else []

    def report(self, name: str) -> AnswersReport:
        return report_on(self._workspace, self._state(name))

    def export(self, name: str, path: str | os.PathLike[str] | None = None) -> ExportedVotes:
        """Writes JSON Lines with `prompt`, `chosen` and `rejected`. `path` is a file or a folder."""
        state = self._state(name)
        target = Path(path or ".")
        target = target / f"{state.record.version}.jsonl" if target.is_dir() else target
        if target.suffix.lower() not in (".jsonl", ".ndjson"):
            raise JudgingError(f"Votes are written as JSON Lines, so {target} must end in .jsonl.")
        outputs.require_own_kind(target, "a file of votes", outputs.starts_with(b'{"chosen_system": '))
        lines, ties, erased = _lines(state)
        atomic.write_text(target, "".join(lines))
        warnings = [f"{counted(erased, 'vote')} left out, since the answers were erased."] if erased else []
        return ExportedVotes(target, len(lines), ties, tuple(warnings))

    def as_json_lines(self, name: str) -> str:
        """What `export` would write."""
        return "".join(_lines(self._state(name))[0])

    def _state(self, name: str) -> State:
        state = load_state(self._workspace, name)
        if not state.record.of_answers:
            raise JudgingError(
                Message(
                    f"{name!r} compares rankings. Compare the runs' answers with ", Option("answers"), "."
                )
            )
        return state


def _lines(state: State) -> tuple[list[str], int, int]:
    """Also counts the ties, and the votes whose answers were erased."""
    tally, names = Tally(state), state.record.run_names
    decided = [
        one for one in tally.questions if one.query_id in tally.given and tally.given[one.query_id].value
    ]
    answers, lines = findings.answers_to(tally, decided), []
    for key, query in state.contents.queries.items():
        if key in answers:
            vote = tally.given[key]
            won, lost = int(vote.value > 0), int(vote.value < 0)
            line = {
                "chosen_system": names[won],
                "rejected_system": names[lost],
                "query_id": key,
                "prompt": query.text,
                "chosen": answers[key][won],
                "rejected": answers[key][lost],
                "chosen_unsupported": vote.unsupported[won],
                "rejected_unsupported": vote.unsupported[lost],
                "source": MODEL if all(one.source == MODEL for one in vote.events) else PERSON,
                "labellers": [one.labeller for one in vote.events],
                "notes": [one.note for one in vote.events if one.note],
            }
            lines.append(json.dumps(line) + "\n")
    return lines, len(tally.given) - len(decided), len(decided) - len(answers)
