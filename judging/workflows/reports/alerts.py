"""What has to be read together with the headline, since it could overturn it."""

from collections.abc import Mapping

from judging.core import advice
from judging.core.analysis import Forecast
from judging.core.answer import BETTER, NOT_KNOWN, SAME, WORSE, Answer, OpenRule, margin_rule
from judging.core.measures import EPSILON
from judging.core.settings import IRRELEVANT, THESE_QUERIES, Settings
from judging.errors import counted, some
from judging.state.comparison import State
from judging.workflows.reports import wording
from judging.workflows.reports.metric import Metric, signed
from judging.workflows.reports.results import Alert, Group, Traffic


def about_strata(strata: Mapping[str, Group], answer: Answer, settings: Settings) -> list[Alert]:
    """Those that surely fall and, once the whole has an answer, those that probably do."""
    if answer.verdict == WORSE:
        return []
    found = wording.about_strata(strata, settings)
    likely = [
        f"{name} ({signed(forecast.delta)} on {counted(group.queries, 'query', 'queries')})"
        for name, group in strata.items()
        if (forecast := group.metrics[settings.measure].forecast)
        and forecast.delta < -settings.margin - EPSILON <= forecast.interval[1]
    ]
    if likely and answer.verdict != NOT_KNOWN:
        found.append(
            f"In some strata, {settings.measure} is forecast to fall by more than the margin, "
            f"though that is not sure yet: {some(likely)}."
        )
    return [Alert("strata", text) for text in found]


def about_traffic(traffic: Traffic | None, main: Metric, answer: Answer, settings: Settings) -> list[Alert]:
    if traffic is None or traffic.used:
        return []
    leaning = _leaning(traffic.outcome, traffic.forecast, settings)
    if leaning == _leaning(answer.outcome, main.forecast, settings):
        return []
    text = (
        f"By traffic, the answer differs: it is '{traffic.outcome}', with a change of {traffic.change}. "
        "The queries have weights, which the answer above does not use."
    )
    return [Alert("weights", text, "Weight by traffic", {"weighted": True})]


def _leaning(outcome: str, forecast: Forecast | None, settings: Settings) -> str:
    if outcome in (BETTER, WORSE, SAME) or forecast is None:
        return outcome
    return SAME if abs(forecast.delta) <= settings.margin else BETTER if forecast.delta > 0 else WORSE


def about_passed_over(passed: advice.PassedOver) -> list[Alert]:
    if not passed.blank:
        return [Alert("passed_over", str(passed))] if passed.count else []
    text = f"{passed} If a blank meant irrelevant, count the blanks that way."
    return [Alert("passed_over", text, "Count blanks as irrelevant", {"blanks": IRRELEVANT})]


def about_picked(state: State, answer: Answer) -> list[Alert]:
    return [] if answer.may_stop else [Alert("picked", text) for text in advice.about_picked(state.analysis)]


def about_close_call(state: State) -> list[Alert]:
    """Of the rule that holds grading up the longest."""
    answer, rules = state.answer, list(state.answer.open_rules)
    if answer.answer_for == THESE_QUERIES and answer.outcome == NOT_KNOWN:
        rules.append(OpenRule(margin_rule(state.settings), None, answer.labels_needed))
    waiting = max(rules, key=lambda one: one.labels_needed, default=None)
    call = waiting and advice.close_call(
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
