"""A comparison's answer and workload, kept in the workspace until a grade, a text or a setting changes them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from judging.errors import JudgingError
from judging.evaluation.settings import OFF
from judging.render.blocks import signed
from judging.state.caveats import about_weights
from judging.state.comparison import State, snapshot
from judging.state.log import open_log
from judging.state.offers import Offer, offer_for
from judging.state.pool_index import Access, Keys, indexed_logs
from judging.state.workload import Workload, workload_of
from storage import fingerprints
from storage.errors import StorageError, WorkspaceError
from storage.workspace.folder import Workspace
from storage.workspace.repositories import summaries
from storage.workspace.repositories.comparisons import ComparisonRecord

_Kept = TypeVar("_Kept")
_RESERVATIONS = {"forecast": " (likely)", "model": " (if the model is right)"}


@dataclass(frozen=True)
class Results:
    workload: Workload
    # The answer in words, and as `Answer.verdict` has it.
    outcome: str
    verdict: str
    basis: str | None
    # No further grade can change it.
    final: bool
    measure: str
    # With unjudged documents as 0, and as it is expected to be once they are graded.
    delta: float
    forecast: float | None
    delta_is_final: bool
    # In its diff-only version.
    grades: int
    # Of three runs or more, the one that the answer is about.
    best_candidate: str | None = None
    ignores_weights: bool = False

    @property
    def answer(self) -> str:
        """In words, which say so where it rests on the forecast or on a model, or ignores the weights."""
        return (
            self.outcome
            + _RESERVATIONS.get(self.basis or "", "")
            + ", weights ignored" * self.ignores_weights
        )

    @property
    def change(self) -> str:
        """The delta in words, or nothing while there is no forecast of it."""
        if self.forecast is None:
            return ""
        size = signed(self.forecast) if self.delta_is_final else f"about {signed(self.forecast, 3)}"
        return f"{self.measure} {size}" + (f" for {self.best_candidate}" if self.best_candidate else "")

    def to_json(self) -> dict[str, Any]:
        answer = {name: getattr(self, name) for name in ("outcome", "verdict", "basis", "final", "measure")}
        return {**self.workload.to_json(), "answer": answer, "delta": self.delta, "forecast": self.forecast}


def results_of(state: State) -> Results:
    from judging.evaluation.analysis import have_met

    answer, measure = state.answer, state.settings.main_measure
    contrast = state.contrast
    decisive = state.question.decisive.contrast
    forecast = decisive.forecast(measure)
    return Results(
        workload=workload_of(state),
        outcome=answer.outcome,
        verdict=answer.verdict,
        basis=answer.basis,
        final=answer.final,
        measure=str(measure),
        delta=float(contrast.delta(measure)),
        forecast=float(forecast.delta) if forecast else None,
        delta_is_final=have_met(decisive.bounds(measure)),
        grades=sum(map(len, state.graded.values())),
        best_candidate=state.record.run_names[decisive.candidate] if state.is_race else None,
        ignores_weights=bool(about_weights(state)),
    )


def results(
    workspace: Workspace,
    records: Sequence[ComparisonRecord],
    work_out: Callable[[State], Results] = results_of,
) -> dict[str, Results | Exception]:
    """By uid. A comparison that cannot be read has its error, so that it hides no other."""
    return dict(_kept(workspace, records, Results, work_out))


def offers(workspace: Workspace, records: Sequence[ComparisonRecord]) -> dict[str, Offer | Exception]:
    return dict(_kept(workspace, records, Offer, lambda state: offer_for(workspace, state)))


def _kept(
    workspace: Workspace,
    records: Sequence[ComparisonRecord],
    kind: type[_Kept],
    work_out: Callable[[State], _Kept],
) -> Iterator[tuple[str, _Kept | Exception]]:
    if not records:
        return
    indexed_logs(Access.to(workspace))
    with workspace.database.transaction() as connection:
        kept: Mapping[str, Any] = summaries.current(connection, kind.__name__, _release())
    for record in records:
        try:
            if record.uid in kept:
                yield record.uid, msgspec.convert(kept[record.uid], kind)
            else:
                yield (
                    record.uid,
                    workspace.rereading(partial(_renewed, workspace, record.name, kind, work_out)),
                )
        except (JudgingError, StorageError) as error:
            yield record.uid, error


def _renewed(workspace: Workspace, name: str, kind: type[_Kept], work_out: Callable[[State], _Kept]) -> _Kept:
    with open_log(workspace, name) as log:
        record, settings, contents = log.record, log.settings, log.contents
    reads_pool = settings.pool != OFF or kind is Offer
    keys = set(
        map(
            Keys(record, settings, contents).of_pair,
            contents.by_people.pairs_to_grade("union") if reads_pool else (),
        )
    )
    with open_log(workspace, name) as log:
        state, revision = snapshot(log), summaries.revision(log.connection, record.uid, keys, _release())
    made: Any = work_out(state)
    if state.record == record:
        # On a full disk it is worked out again the next time.
        with suppress(WorkspaceError), workspace.database.transaction() as connection:
            summaries.put(connection, record.uid, kind.__name__, revision, asdict(made))
    found: _Kept = made
    return found


@cache
def _release() -> str:
    """Stands for the code that works an answer out, so that an upgrade outdates what an earlier one kept."""
    package = Path(__file__).parents[1]
    files = (
        file for folder in ("answers", "evaluation", "state") for file in (package / folder).rglob("*.py")
    )
    return fingerprints.of_text("".join(file.read_text("utf-8") for file in sorted(files, key=str)))
