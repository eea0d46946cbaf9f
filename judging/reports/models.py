"""What a report says of a model: its provisional view, and what rests on its grades where they are counted."""

from judging.errors import Action, Message, counted
from judging.evaluation.answer import BETTER, NOT_KNOWN, SAME, WORSE
from judging.evaluation.forecast import guide_worth
from judging.evaluation.measures import evaluate
from judging.evaluation.slots import shares_of
from judging.render.blocks import signed
from judging.reports.metric import Metric
from judging.reports.results import Alert, Provisional
from judging.state.comparison import State

_BY_SCORES = "going by its scores"
_NO_VERDICT = "That is a model's view and no verdict."


def provisional(state: State, main: Metric) -> Provisional | None:
    """Only until people's grades give a forecast, which then has what the model is worth in it."""
    guide, answer, settings = state.models.guide, state.answer, state.settings
    if guide is None or main.forecast or answer.verdict != NOT_KNOWN or answer.model_grades:
        return None
    margin = settings.margin
    view = guide_worth.provisional(
        state.contrast,
        settings.main_measure,
        -margin,
        confidence=settings.confidence,
        tolerance=settings.tolerance,
    )
    if view is None:
        return None
    leaning = SAME if abs(view.delta) <= margin else BETTER if view.delta > 0 else WORSE
    delta = None if guide.is_raw else view.delta
    # Never fewer than the report asks for as its next step.
    needed = min(max(view.labels_needed, answer.labels_needed), view.unjudged)
    return Provisional(guide.labeller, leaning, delta, view.unjudged - view.covered, needed)


def alerts(view: Provisional | None, state: State) -> list[Alert]:
    if not view:
        return []
    size = _BY_SCORES if view.delta is None else f"{state.settings.measure} {signed(view.delta, 3)}"
    text = (
        f"Provisional: {view.model} finds the candidate {view.leaning} ({size}{_unread(view.unread)}). "
        f"{_NO_VERDICT} People can check it with about {counted(view.labels_needed, 'grade')}."
    )
    return [Alert("provisional", Message(text, _quality(state)))]


def _quality(state: State) -> str:
    return Message(
        " How well the model agrees with people is shown by ", Action("review", (state.record.name,)), "."
    )


def about_race(state: State) -> list[Alert]:
    """As `provisional` and `alerts`, for three runs or more."""
    guide, answer, measure = state.models.guide, state.answer, state.settings.main_measure
    analysis = state.question.decisive.analysis
    evidence = analysis.evidence
    if state.models.unchecked and not evidence.by_model:
        left_out = counted(len(state.models.unchecked), "model-labelled pair")
        text = (
            f"People's grades settle that by themselves. The figures below leave out the {left_out} "
            "that an export would include."
        )
        return [
            Alert("model_grades", text, "Stop counting the model's grades", {"count_model_grades": False})
        ]
    if not guide or evidence.by_model or analysis.can_forecast or answer.verdict != NOT_KNOWN:
        return []
    pairs = analysis.plain.unjudged.pairs
    unread = sum(doc_id not in evidence.guide.get(query_id, ()) for query_id, doc_id in pairs)
    if unread == len(pairs):
        return []
    grades = guide_worth.supposing(evidence, pairs, whole=measure.family != "ndcg").grades
    shares = shares_of(evidence)
    scores = [
        float(evaluate(evidence.query_ids, run, grades, [measure], evidence.scoring)[measure] @ shares)
        for run in evidence.runs
    ]
    best = max(range(len(scores)), key=scores.__getitem__)
    size = f"{measure} {signed(scores[best] - scores[0], 3)} on the baseline" if best else "the baseline"
    text = (
        f"Provisional: {guide.labeller} puts {state.record.run_names[best]} first "
        f"({_BY_SCORES if guide.is_raw else size}{_unread(unread)}). {_NO_VERDICT} "
        f"People can check it, starting with about {counted(answer.labels_needed, 'grade')}."
    )
    return [Alert("provisional", Message(text, _quality(state)))]


def _unread(pairs: int) -> str:
    return f", with {counted(pairs, 'pair')} unread" if pairs else ""


def about_model_grades(state: State) -> list[str]:
    counting = sum(standing.rests_on_model for standing in state.standings.values())
    if counting:
        included = f"These scores include {counted(counting, 'model-labelled pair')}."
        aside = " The answer needs none of them." * (state.question.decisive is not state.question)
        return [Message(included, aside, _quality(state))]
    if not state.models.guides:
        return []
    read = len({pair for guide in state.models.guides.values() for pair in guide.answers})
    role = (
        f" Those of {state.models.guide.labeller} guide the forecast and the queue."
        if state.models.guide
        else ""
    )
    apart = f"Model grades for {counted(read, 'pair')} are kept apart, and do not count.{role}"
    return [Message(apart, _quality(state))]
