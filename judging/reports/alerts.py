"""What could overturn the headline, and asks something of the reader. Anything else is only a note."""

from collections.abc import Iterable, Mapping

from judging.errors import Message, counted, some
from judging.evaluation import obstacles
from judging.evaluation.analysis import Forecast
from judging.evaluation.answer import BETTER, NOT_KNOWN, SAME, WORSE, Answer, OpenRule, margin_rule
from judging.evaluation.measures import EPSILON
from judging.evaluation.settings import IRRELEVANT, NEW_QUERIES, THESE_QUERIES, Settings
from judging.inputs.indexes import doubts_the_engine
from judging.render.blocks import span
from judging.reports.metric import UNKNOWN, Metric
from judging.reports.results import Alert, Group, Traffic
from judging.state.comparison import State


def about_strata(
    strata: Mapping[str, Group], answer: Answer, settings: Settings
) -> tuple[list[Alert], list[str]]:
    """A mean that holds can hide a stratum that does not. Those that only probably fall get a note."""
    sure, likely, bar, would_recur = [], [], -settings.margin - EPSILON, False
    for name, group in strata.items() if answer.verdict != WORSE else ():
        metric = group.metrics[settings.measure]
        if metric.likely[1] < bar:
            sure.append(_named(name, metric))
            would_recur = would_recur or (metric.ci is not None and metric.ci[1] < 0)
        elif metric.forecast and metric.forecast.delta < bar and answer.verdict != NOT_KNOWN:
            likely.append(_named(name, metric))
    opening = f"In some strata, {settings.measure}"
    doubt = " Other queries might not agree." * (answer.answer_for == NEW_QUERIES and not would_recur)
    alert = Alert("strata", f"{opening} falls by more than the margin: {some(sure, 3)}.{doubt}")
    note = (
        f"{opening} is forecast to fall by more than the margin, though that is not sure yet: {some(likely)}."
    )
    return [alert] * bool(sure), [note] * bool(likely)


def _named(stratum: str, metric: Metric) -> str:
    change = span(metric.likely, 3) if metric.change == UNKNOWN else metric.change
    return f"{stratum} ({change} on {counted(len(metric.places), 'query', 'queries')})"


def among(caveats: Iterable[str]) -> list[Alert]:
    """Those that name their remedy, and those by which a difference may be the engine's doing."""
    return [
        Alert("settings" if isinstance(caveat, Message) else "engine", caveat)
        for caveat in caveats
        if isinstance(caveat, Message) or doubts_the_engine(caveat)
    ]


def about_traffic(traffic: Traffic | None, main: Metric, answer: Answer, settings: Settings) -> list[Alert]:
    if traffic is None or traffic.used:
        return []
    leaning = _leaning(traffic.outcome, traffic.forecast, settings)
    if leaning == _leaning(answer.outcome, main.forecast, settings):
        return []
    text = (
        f"By traffic, the answer differs: it is '{traffic.outcome}', with a change of {traffic.change}. "
        "The queries have weights, which this comparison ignores."
    )
    return [Alert("weights", text, "Weight by traffic", {"weighted": True})]


def _leaning(outcome: str, forecast: Forecast | None, settings: Settings) -> str:
    if outcome in (BETTER, WORSE, SAME) or forecast is None:
        return outcome
    return SAME if abs(forecast.delta) <= settings.margin else BETTER if forecast.delta > 0 else WORSE


def about_passed_over(passed: obstacles.PassedOver, answer: Answer) -> list[Alert]:
    if answer.outcome in (BETTER, WORSE, SAME) and answer.may_stop:
        return []
    if not passed.blank:
        return [Alert("passed_over", str(passed))] if passed.count else []
    text = f"{passed} If a blank meant irrelevant, count the blanks that way."
    return [Alert("passed_over", text, "Count blanks as irrelevant", {"blanks": IRRELEVANT})]


def about_picked(state: State, answer: Answer) -> list[Alert]:
    return (
        [] if answer.may_stop else [Alert("picked", text) for text in obstacles.about_picked(state.analysis)]
    )


def about_close_call(state: State) -> list[Alert]:
    """Of the rule that holds grading up the longest."""
    answer, rules = state.answer, list(state.answer.open_rules)
    if answer.answer_for == THESE_QUERIES and answer.outcome == NOT_KNOWN:
        rules.append(OpenRule(margin_rule(state.settings), None, answer.labels_needed))
    waiting = max(rules, key=lambda one: one.labels_needed, default=None)
    call = waiting and obstacles.close_call(
        state.contrast, waiting.rule, state.settings.confidence, waiting.rows
    )
    if not waiting or not call:
        return []
    if waiting.rule in state.settings.rules:
        return [Alert("close_call", f"The gate's rule on {waiting.rule.metric} is still open. {call}")]
    if call.tolerance is None:
        return [Alert("close_call", str(call))]
    return [
        Alert(
            "close_call", str(call), f"Set a tolerance of {call.tolerance:g}", {"tolerance": call.tolerance}
        )
    ]
