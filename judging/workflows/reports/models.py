"""What a report says of a model: its provisional view, and what rests on its grades where they are counted."""

from judging.core.answer import BETTER, NOT_KNOWN, ON_MODEL, SAME, WORSE, Answer
from judging.core.forecast import guide_worth
from judging.errors import counted
from judging.state.comparison import State
from judging.workflows.reports.results import Alert, Metric, Provisional, signed


def provisional(state: State, main: Metric) -> Provisional | None:
    """Only until people's grades give a forecast, which then has what the model is worth in it."""
    guide, answer, settings = state.models.guide, state.answer, state.settings
    if guide is None or main.forecast or answer.verdict != NOT_KNOWN or answer.model_grades:
        return None
    margin = settings.margin
    view = guide_worth.provisional(
        state.evidence(),
        settings.main_measure,
        -margin,
        confidence=settings.confidence,
        tolerance=settings.tolerance,
    )
    if view is None:
        return None
    leaning = SAME if abs(view.delta) <= margin else BETTER if view.delta > 0 else WORSE
    delta = None if guide.is_raw else view.delta
    return Provisional(guide.labeller, leaning, delta, view.unjudged - view.covered, view.labels_needed)


def alerts(view: Provisional | None, answer: Answer, main: Metric, measure: str) -> list[Alert]:
    if view:
        size = "going by its scores" if view.delta is None else f"{measure} {signed(view.delta)}"
        unread = f", with {counted(view.unread, 'pair')} unread" if view.unread else ""
        text = (
            f"Provisional: {view.model} finds the candidate {view.leaning} ({size}{unread}). That is a model's "
            f"view and no verdict. People can check it with about {counted(view.labels_needed, 'grade')}."
        )
        return [Alert("provisional", text)]
    if not answer.model_grades or answer.basis == ON_MODEL:
        return []
    included = f"The figures below include {counted(answer.model_grades, 'model-labelled pair')}"
    if answer.verdict == NOT_KNOWN:
        return [Alert("model_grades", f"{included}.")]
    text = (
        f"That answer needs no model's grade. {included}, and with those the delta is {signed(main.delta)}."
    )
    return [Alert("model_grades", text)]


def about_model_grades(state: State) -> list[str]:
    counting = sum(standing.rests_on_model for standing in state.standings.values())
    if counting:
        return [f"These scores include {counted(counting, 'model-labelled pair')}."]
    if not state.models.guides:
        return []
    read = len({pair for guide in state.models.guides.values() for pair in guide.answers})
    role = (
        f" Those of {state.models.guide.labeller} guide the forecast and the queue."
        if state.models.guide
        else ""
    )
    return [f"Model grades for {counted(read, 'pair')} are kept apart, and do not count.{role}"]
