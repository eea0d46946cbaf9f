"""The gate's answer in words, the same for the terminal, the page, Markdown and JUnit."""

import json
import math
from collections.abc import Mapping
from typing import Any

from judging import shell
from judging.errors import Action, Message, counted
from judging.evaluation.analysis import have_met
from judging.evaluation.coverage import are_scores
from judging.evaluation.rules.metrics import Metric
from judging.evaluation.rules.verdicts import Basis, Status, Verdict
from judging.gate.results import GateResult, LabelsFile, Loss, LostDocument, MonthlyCost
from judging.render.blocks import signed, span

HEADERS = ("Metric", "Before", "After", "Change", "Rule", "New queries", "Outcome", "Why")
NUMERIC = (1, 2, 3, 5)
LOSS_HEADERS = ("Id", "Query", "Change", "Good documents lost")
LOSS_NUMERIC = (2,)
MISSING = "-"
OUTCOMES = {"ok": "ok", "warn": "warn", "needs_labels": "needs labels", "block": "block"}

_LONGEST_QUERY = 200
_NO_CHANGE = 1e-6
_HEADLINES = {
    Status.OK: "Passed",
    Status.WARN: "Passed",
    Status.NEEDS_LABELS: "Needs labels",
    Status.BLOCK: "Blocked",
}


def value(metric: str, number: float | None, sign: str = "") -> str:
    if number is None:
        return MISSING
    if Metric.parse(metric).is_score:
        return f"{number:{sign}z.4f}"
    decimals = 0 if abs(number) >= 100 or number == round(number) else 1 if abs(number) >= 10 else 3
    return f"{number:{sign}z,.{decimals}f}"


def has_scores(verdict: Verdict) -> bool:
    """Whether Before and After can be shown: they count unjudged documents as 0."""
    seen, bounds = verdict.seen, verdict.bounds
    if bounds is None or verdict.rule.metric.is_voted:
        # A cost, a share of votes, or a rule that is about those very figures.
        return True
    if seen.baseline is None or seen.candidate is None:
        return False
    expected = verdict.forecast.delta if verdict.forecast else sum(bounds) / 2
    return are_scores(seen.ungraded, seen.candidate - seen.baseline, expected)


def cells(verdict: Verdict) -> tuple[str, ...]:
    """One for each of HEADERS."""
    rule, seen, change = verdict.rule, verdict.seen, verdict.change
    metric, values = str(rule.metric), (MISSING, MISSING)
    if has_scores(verdict):
        values = value(metric, seen.baseline), value(metric, seen.candidate)
    if rule.kind == "ratio" and change is not None and has_scores(verdict):
        shown = "from 0" if change == math.inf else f"x{change:,.3f}"
    elif verdict.bounds:
        shown = expected_change(verdict) if verdict.forecast else MISSING
    else:
        shown = value(metric, change, "+")
    outcome = OUTCOMES[verdict.status] + (", narrowly" if verdict.narrow else "")
    ahead = span(verdict.estimate.interval, 3) if verdict.estimate else MISSING
    return metric, *values, shown, str(rule), ahead, outcome, reason(verdict)


def answer(result: GateResult) -> str:
    """What new queries would likely show, in the measure that fared worst. Empty where no rule has one."""
    scored = [one for one in result.verdicts if one.bounds or one.estimate]
    worst = max(
        scored, key=lambda one: (list(Status).index(one.status), not one.rule.metric.stratum), default=None
    )
    if worst is None:
        return ""
    metric, doubt = worst.rule.metric, ", if the model is right" * (worst.basis is Basis.MODEL)
    if metric.is_voted and worst.holds is not None and worst.forecast:
        return f"On these questions, {metric} moves by {expected_change(worst)}{doubt}."
    if worst.estimate is None:
        return f"The change in {metric} is not known yet."
    delta, (low, high) = worst.estimate.delta, worst.estimate.interval
    if max(-low, high) < _NO_CHANGE:
        return f"No change in {metric}{doubt}."
    if worst.wants_labels or low <= 0 <= high:
        opening = "Not known yet" if worst.wants_labels else "No clear change on new queries"
        return f"{opening}{doubt}: {metric} moves by about {signed(delta, 3)} ({span((low, high), 3)})."
    size = f"{abs(delta):.2f}" if abs(delta) >= 0.1 else f"{abs(delta):.2g}"
    return f"{'Better' if delta > 0 else 'Worse'} by about {size} in {metric}{doubt}."


def reason(verdict: Verdict) -> str:
    parts = [_basis(verdict)]
    if verdict.narrow:
        noise = value(str(verdict.rule.metric), verdict.noise)
        kind = "one standard error" if verdict.rule.band is None else "the noise band"
        parts.append(f"within {kind} ({noise}) of the threshold")
    return "; ".join(filter(None, parts))


def _basis(verdict: Verdict) -> str:
    seen, bounds, forecast = verdict.seen, verdict.bounds, verdict.forecast
    if verdict.basis is Basis.MODEL:
        return f"rests on {counted(verdict.model_grades, 'model-labelled pair')} that no person has checked"
    if verdict.basis is Basis.FORECAST and forecast and verdict.rule.metric.is_voted:
        return f"shown by the votes so far (95% range {span(forecast.interval, 2)})"
    if verdict.basis is Basis.UNJUDGED_AS_ZERO and seen.judged:
        return f"unjudged as 0; {seen.judged[0]:.0%} and {seen.judged[1]:.0%} judged"
    if verdict.basis is Basis.BOUNDS and bounds:
        return "proved by the bounds" + ("" if have_met(bounds) else f" (delta {span(bounds)})")
    if verdict.by_tolerance and bounds:
        delta = (
            f"delta {forecast.delta:+z.4f}" if forecast else f"delta {bounds[0]:+z.4f} to {bounds[1]:+z.4f}"
        )
        source = "the forecast and the tolerance" if forecast else "the tolerance"
        return f"rests on {source} ({delta}; it may end up to {verdict.rule.tolerance:g} past the threshold)"
    if verdict.basis is Basis.FORECAST and forecast and verdict.probability is not None:
        sure = math.floor(max(verdict.probability, 1 - verdict.probability) * 1000) / 10
        return f"rests on the forecast (delta {forecast.delta:+z.4f}, {min(sure, 99.9):g}% sure)"
    if verdict.labels_needed:
        start = " to start with" if bounds and not forecast else ""
        noun = "more vote" if verdict.rule.metric.is_voted else "more label"
        possible = f" (delta could be {span(bounds)})" if bounds else ""
        return f"not settled{possible}: about {counted(verdict.labels_needed, noun)}{start}"
    return seen.problem


def loss_cells(loss: Loss) -> tuple[str, ...]:
    """One for each of LOSS_HEADERS."""
    change = signed(loss.candidate - loss.baseline)
    if loss.forecast:
        change = f"about {signed(loss.forecast.delta, 2)} ({span(loss.forecast.interval, 2)})"
    elif loss.bounds:
        change = span(loss.bounds, 2)
    return (
        loss.query_id[:_LONGEST_QUERY],
        loss.text[:_LONGEST_QUERY],
        change,
        "; ".join(map(_lost, loss.lost)),
    )


def expected_change(verdict: Verdict) -> str:
    """The delta, or where it is heading."""
    before, after, bounds = verdict.seen.baseline, verdict.seen.candidate, verdict.bounds
    if bounds and have_met(bounds):
        return signed(bounds[0])
    if bounds:
        return f"about {signed(verdict.forecast.delta, 3)}" if verdict.forecast else span(bounds)
    return MISSING if before is None or after is None else signed(after - before)


def title(result: GateResult) -> str:
    changes = f" ({settings(result.changed_settings)})" if result.changed_settings else ""
    return f"{result.candidate} against {result.baseline}{changes}"


def settings(changed: Mapping[str, list[Any]]) -> str:
    def shown(setting: Any) -> str:
        return "unset" if setting is None else setting if isinstance(setting, str) else json.dumps(setting)

    return ", ".join(f"{name} {shown(old)} to {shown(new)}" for name, (old, new) in changed.items())


def summary(result: GateResult) -> str:
    """As in `Blocked: 2 blocking failures, 1 warning.`"""
    statuses = [verdict.status for verdict in result.verdicts]
    nouns = {
        Status.BLOCK: ("blocking failure", None),
        Status.NEEDS_LABELS: ("unsettled rule", None),
        Status.WARN: ("warning", None),
        Status.OK: ("rule holds", "rules hold"),
    }
    counts = [counted(statuses.count(status), *noun) for status, noun in nouns.items() if status in statuses]
    deciding = [one for one in result.verdicts if result.passed or one.status is result.status]
    on_model = [one.basis is Basis.MODEL for one in deciding if one.rule.blocks]
    # A pass needs every rule, and a block only one.
    doubt = ", if the model is right" * (any(on_model) if result.passed else all(on_model))
    return f"{_HEADLINES[result.status]}{doubt}: {', '.join(counts)}."


def notes(result: GateResult) -> list[str]:
    lines = [monthly(result.monthly_cost)] if result.monthly_cost else []
    queries = counted(result.queries, "query", "queries")
    if any(verdict.rule.metric.measure for verdict in result.verdicts):
        lines.append(f"The rules are about these {queries}; {result.scoring}.")
    if any(verdict.estimate for verdict in result.verdicts):
        lines.append("New queries is the change's 95% range on other queries like these.")
    if not all(map(has_scores, result.verdicts)):
        lines.append("Before and After are left out where too many results are ungraded to give a score.")
    if result.effective_queries is not None:
        lines.append(
            f"Scores are weighted by traffic, so they rest on {result.effective_queries:,.1f} effective queries. "
            "Costs count every request alike."
        )
    if whole := [one for one in result.by_traffic if not one.rule.metric.stratum]:
        changes = dict.fromkeys(f"{one.rule.metric} {expected_change(one)}" for one in whole)
        lines.append(f"The queries' weights are not used. By traffic: {', '.join(changes)}.")
    if not result.passed:
        lines += _close_calls(result)
    if result.diff_only and not result.labels_file:
        lines.append("Diff-only labels: these scores hold for this comparison only.")
    if any(one.rule.metric.is_voted for one in result.verdicts):
        lines.append(
            "Votes come from two runs' answers. Before and After are the shares of all the questions that a side "
            "won, or where its answer was marked as unsupported. Identical answers count for neither."
        )
    if any(
        one.seen.problem and not (one.rule.metric.measure or one.rule.metric.is_voted)
        for one in result.verdicts
    ):
        lines.append(
            "A missing measurement never passes. Latency and tokens come from the columns latency_ms and "
            "prompt_tokens of a run folder's costs file, and the other costs from its manifest.json."
        )
    if any(one.wants_labels and not one.labels_needed for one in result.verdicts):
        lines.append(
            "A measure deeper than the comparison is scored on base qrels. Add qrels, or compare to that depth."
        )
    return lines


def _close_calls(result: GateResult) -> list[str]:
    """A stratum is not named, since a note holds none of the user's text."""
    return [
        f"Rule {number} ({one.rule.metric.name}): {call}"
        + (f" To set one, add 'tolerance: {call.tolerance:g}' to the gate file." if call.tolerance else "")
        for number, one in enumerate(result.verdicts, 1)
        if one.status is Status.NEEDS_LABELS and (call := one.close_call)
    ]


def monthly(cost: MonthlyCost) -> str:
    amount = f"${abs(cost.delta):,.{0 if abs(cost.delta) >= 100 else 2}f}"
    return (
        f"Monthly cost: {amount} {'less' if cost.delta < 0 else 'more'} ({cost.tokens_per_answer:+z,.0f} tokens "
        f"on {cost.answers:,.0f} answers at ${cost.price_per_million_tokens:g} a million)."
    )


def how_to_label(result: GateResult) -> str:
    """Introduces `result.command`."""
    if result.status is Status.NEEDS_LABELS:
        return "To grade what is missing:"
    return "The outcome does not depend on the unsettled rules. To grade them anyway:"


def added_labels(file: LabelsFile) -> str | None:
    return f"Added {counted(file.added, 'line')} to {file.path}. Commit it, and push." if file.added else None


def _lost(document: LostDocument) -> str:
    name = f"{document.title[:_LONGEST_QUERY]} ({document.doc_id})" if document.title else document.doc_id
    now = f"now {document.new_rank}" if document.new_rank else "now out"
    return f"{name}, grade {document.grade:g}, was at {document.rank}, {now}"


def about_workspace(result: GateResult) -> str | None:
    """What stands between grades in a workspace and the same verdict in CI."""
    if file := result.labels_file:
        return added_labels(file)
    graded = result.in_workspace or result
    if graded.comparison is None or not graded.diff_only:
        return None
    export = Action("export", (shell.command_line([graded.comparison]),))
    files = "commit the labels with their manifest, and list them under `qrels:` in the gate file."
    if graded is result:
        return Message("For CI, run ", export, f", {files}") if result.passed else None
    found = f"The comparison {graded.comparison!r} holds grades for these runs that are not exported."
    return Message(found, f" With them: {summary(graded)} To use them, run ", export, f", {files}")


def after_labelling(result: GateResult) -> str:
    if result.labels_file:
        return (
            f"Grade until you may stop, and press Ctrl-C. Then commit {result.labels_file.path}, and push. "
            "If CI asks again, your machine ranks a little differently, so grade a few dozen more."
        )
    if result.comparison:
        return "Then check the gate again."
    return Message(
        "Then run ",
        Action("export", ("NAME",)),
        " with the comparison's name, commit the labels with their manifest, and list them "
        "under `qrels:` in the gate file.",
    )
