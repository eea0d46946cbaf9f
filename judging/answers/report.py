"""The report on a comparison of answers."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from judging.answers import findings, layout
from judging.answers.findings import Lengths, Retrieval
from judging.answers.preference import Votes
from judging.answers.scored import LostQuestion, Preference, Scored, Unsupported
from judging.answers.tally import Tally
from judging.errors import counted
from judging.evaluation import weights
from judging.evaluation.answer import NOT_KNOWN
from judging.render import html
from judging.render.blocks import Block, Caution, Command
from judging.state.comparison import State
from judging.state.summaries import Results
from judging.state.workload import workload_of
from storage.workspace.folder import Workspace


class AnswersReport(Scored):
    def blocks(self, most_cases: int = 5, command: str = "", *, warnings: bool = False) -> list[Block]:
        """`command` opens the queue."""
        cautions = map(Caution, self.warnings if warnings else ())
        opening = [Command(command)] if command else []
        return [*layout.answer(self), *opening, *cautions, *layout.details(self, most_cases)]

    def _repr_html_(self) -> str:
        return html.for_notebook(self.blocks(warnings=True))


def report_on(workspace: Workspace, state: State) -> AnswersReport:
    tally, workload = Tally(state), workload_of(state)
    people = tally.answer.by_people
    counting = Tally(state.by_people) if people and people.outcome != NOT_KNOWN else tally
    votes, given = counting.preference, counting.given
    answers = findings.answers_to(tally, [one for one in tally.questions if one.query_id in given])
    retrieval = findings.retrieval_of(workspace, counting)
    passages = {
        name: dict(Counter(retrieval.passages(key) for key, vote in given.items() if vote.value == value))
        for name, value in (("losses", -1), ("wins", 1))
        if retrieval
    }
    alike = Votes(votes.values, np.ones(len(votes.values)), votes.identical, votes.certain)
    warnings = list(workload.warnings)
    if erased := len(given) - len(answers):
        warnings.append(f"The answers to {counted(erased, 'question')} were erased. Their votes still count.")
    return AnswersReport(
        name=state.record.name,
        workload=workload,
        settings=state.settings,
        answer=tally.answer,
        preference=Preference.of(votes),
        unsupported_share=Unsupported.of(counting),
        strata={name: Preference.of(counting.of_stratum(votes, name)) for name in state.contents.strata},
        unweighted=alike.estimate if state.weights else None,
        effective_questions=weights.effective_count(votes.weights) if state.weights else None,
        passed_over=int(votes.passed_over.sum()),
        erased_unvoted=sum(
            one.pair in state.contents.erased for one in tally.questions if one.query_id not in given
        ),
        lengths=Lengths.of(counting, answers),
        retrieval=retrieval,
        passages=passages,
        cases=list(_cases(counting, answers, retrieval)),
        models=findings.model_looks(state),
        warnings=tuple(warnings),
    )


def _cases(
    tally: Tally, answers: Mapping[str, tuple[str, str]], retrieval: Retrieval | None
) -> Iterator[LostQuestion]:
    """The heaviest questions first, and among equals those that are unsupported or have a note."""
    given, weight = tally.given, tally.state.weights or {}
    notes = {
        key: tuple((one.labeller, one.note) for one in vote.events if one.note)
        for key, vote in given.items()
        if key in answers and (vote.value < 0 or vote.unsupported[1])
    }
    for key in sorted(
        notes, key=lambda key: (-weight.get(key, 1), not given[key].unsupported[1], not notes[key])
    ):
        question, vote = tally.state.contents.queries[key].text or key, given[key]
        passages = retrieval.passages(key) if retrieval else None
        yield LostQuestion(
            key, question, *answers[key], vote.value < 0, vote.unsupported[1], notes[key], passages
        )


def results_of(state: State) -> Results:
    """Its line in a list of comparisons."""
    answer = Tally(state).answer
    return Results(
        workload=workload_of(state),
        outcome=answer.outcome,
        verdict=answer.verdict,
        basis=answer.basis,
        final=answer.final,
        measure="preference",
        delta=answer.delta or 0.0,
        forecast=answer.delta,
        delta_is_final=answer.final,
        grades=len(state.with_grade),
    )
