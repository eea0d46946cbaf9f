"""Checking a case against the gate's rules."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from judging.errors import Action, Message, Option, counted, some, with_query_texts
from judging.evaluation import weights
from judging.evaluation.alignment import plain_text
from judging.evaluation.analysis import Forecast
from judging.evaluation.coverage import failures_in
from judging.evaluation.measures import EPSILON
from judging.evaluation.obstacles import PassedOver, about_picked
from judging.evaluation.rules.metrics import NO_RESULTS, TOKENS, Metric, monthly_cost
from judging.evaluation.rules.observations import SIDES
from judging.evaluation.rules.rule import Rule
from judging.evaluation.rules.verdicts import Basis, Evaluator, Status, Verdict
from judging.evaluation.settings import IRRELEVANT
from judging.evaluation.slots import shares_of
from judging.evaluation.written_queries import about_model_written
from judging.gate import wording
from judging.gate.case import GateCase
from judging.gate.config import GateConfig
from judging.gate.results import GateResult, Loss, LostDocument, MonthlyCost
from judging.inputs.run_folders import queries_hash
from storage import fingerprints

WORST_QUERIES = 5
LOST_DOCUMENTS = 3


def check(config: GateConfig, rules: Sequence[Rule], case: GateCase, now: datetime) -> GateResult:
    case.require_strata(config)
    evidence = case.observer.evidence
    evaluator = Evaluator(case.observer, config.confidence, config.complete)
    verdicts = tuple(evaluator.verdict(rule) for rule in rules)
    # A rule that only warns never widens the labelling that a blocking rule asks for.
    blocking = [verdict for verdict in verdicts if verdict.status is Status.NEEDS_LABELS]
    unsettled = blocking or [verdict for verdict in verdicts if verdict.wants_labels]
    # Further grades can unsettle what rests on a forecast, so the queue keeps those rules in view.
    likely = [verdict for verdict in verdicts if verdict.rule.blocks and verdict.basis is Basis.FORECAST]
    passed_over = case.passed_over or PassedOver(other=len(evidence.passed_over))
    by_traffic = _by_traffic(config, case, rules)
    warnings = [
        *_about_traffic(verdicts, by_traffic),
        *_about_passed_over(passed_over, case, verdicts),
        *(about_picked(case.observer.contrast.analysis) if unsettled else ()),
        *_about_model_grades(case, verdicts),
        *case.warnings,
        *about_model_written(case.queries),
        *_about_thresholds(rules),
        *_about_strata(case, rules),
        *_about_band(config, case, now),
        *_about_lists(case, verdicts),
        *_about_requests(case, rules),
        *_about_labels(case, verdicts),
    ]
    return GateResult(
        baseline=case.baseline,
        candidate=case.candidate,
        comparison=case.inputs.get("comparison"),
        queries=len(case.queries),
        scoring=evidence.scoring,
        diff_only=bool(evidence.graded),
        verdicts=verdicts,
        labels_needed=max((verdict.labels_needed for verdict in unsettled), default=0),
        labelling=case.labelling([*unsettled, *likely]) if unsettled else None,
        monthly_cost=_monthly_cost(config, case),
        worst_queries=_worst_queries(case, verdicts),
        changed_settings=case.changed_settings,
        warnings=tuple(with_query_texts(one, case.queries) for one in dict.fromkeys(warnings)),
        passed_over=passed_over,
        effective_queries=None
        if evidence.weights is None
        else weights.effective_count(evidence.query_weights),
        by_traffic=by_traffic,
    )


def _by_traffic(config: GateConfig, case: GateCase, rules: Sequence[Rule]) -> tuple[Verdict, ...]:
    observer = case.observer
    given = {key: query.weight for key, query in case.queries.items() if query.weight is not None}
    if observer.evidence.weights is not None or len(given) < len(case.queries) or not any(given.values()):
        return ()
    evidence = replace(observer.evidence, weights=given)
    evaluator = Evaluator(observer.on(evidence), config.confidence, config.complete)
    return tuple(
        evaluator.verdict(rule)
        for rule in rules
        if (rule.metric.measure or rule.metric.name == NO_RESULTS)
        and shares_of(evidence, observer.rows(rule.metric)).any()
    )


def _about_traffic(verdicts: Sequence[Verdict], by_traffic: Sequence[Verdict]) -> list[str]:
    plain = {verdict.rule: verdict for verdict in verdicts}
    return [
        f"By traffic, {one.rule.metric} {'holds' if one.holds else 'is not settled' if one.holds is None else 'fails'} "
        f"({wording.expected_change(one)}). The queries have weights, which this verdict does not use. "
        "To use them, put 'weighted: true' in the gate file."
        for one in by_traffic
        if one.holds != plain[one.rule].holds and (one.holds is not None or plain[one.rule].holds)
    ]


def _about_passed_over(passed_over: PassedOver, case: GateCase, verdicts: Sequence[Verdict]) -> list[str]:
    if not passed_over.count or not any(verdict.bounds for verdict in verdicts):
        return []
    if not passed_over.blank and not passed_over.other:
        return [str(passed_over)]
    offer = Action(
        "configure", (shlex.quote(case.inputs.get("comparison", "NAME")), Option("blanks", IRRELEVANT))
    )
    again = "" if "comparison" in case.inputs else ", and export again"
    return [Message(str(passed_over), " If a blank meant irrelevant, say so with ", offer, again, ".")]


def _monthly_cost(config: GateConfig, case: GateCase) -> MonthlyCost | None:
    seen = case.observer.observe(Metric(TOKENS))
    if config.pricing is None or seen.problem or seen.baseline is None or seen.candidate is None:
        return None
    tokens = seen.candidate - seen.baseline
    return MonthlyCost(tokens, *config.pricing, monthly_cost(tokens, *config.pricing))


def _worst_queries(case: GateCase, verdicts: Sequence[Verdict]) -> tuple[Loss, ...]:
    """By the quality rule that fared worst, and by what each query is expected to take from its mean."""
    scored = [verdict for verdict in verdicts if verdict.seen.per_query is not None]
    worst = max(scored, key=lambda verdict: list(Status).index(verdict.status), default=None)
    if worst is None or worst.seen.per_query is None or worst.rule.metric.measure is None:
        return ()
    (before, after), rows = worst.seen.per_query, list(case.observer.rows(worst.rule.metric))
    ahead = case.observer.contrast.by_query(worst.rule.metric.measure) if worst.bounds else None
    expected = after - before
    if ahead:
        expected = (ahead.bounds.mean(axis=0) if ahead.forecast is None else ahead.forecast)[rows]
    losses = []
    for place in np.argsort(expected * weights.shares(worst.seen.weights, len(rows)), kind="stable")[
        :WORST_QUERIES
    ]:
        query_id, row = worst.seen.query_ids[place], rows[place]
        scores = before[place].item(), after[place].item()
        loss = Loss(str(worst.rule.metric), query_id, case.queries[query_id].text, *scores)
        loss = replace(loss, lost=_lost_documents(case, query_id, worst.rule.metric.measure.k))
        if ahead and np.ptp(ahead.bounds[:, row]) > EPSILON:
            loss = replace(loss, bounds=tuple(ahead.bounds[:, row].tolist()))
            if ahead.interval is not None:
                likely = Forecast(expected[place].item(), tuple(ahead.interval[:, row].tolist()))
                loss = replace(loss, forecast=likely)
        if expected[place] < -EPSILON:
            losses.append(loss)
    return tuple(losses)


def _lost_documents(case: GateCase, query_id: str, cutoff: int) -> tuple[LostDocument, ...]:
    evidence = case.observer.evidence
    grades = evidence.grades.get(query_id, {})
    before, after = (
        {doc_id: rank for rank, doc_id in enumerate(lists[query_id][:cutoff], 1)}
        for lists in case.observer.contrast.lists
    )
    fallen = [
        LostDocument(doc_id, case.titles.get((query_id, doc_id), ""), grades[doc_id], rank, after.get(doc_id))
        for doc_id, rank in before.items()
        if grades.get(doc_id, 0) >= evidence.scoring.relevant_from and after.get(doc_id, cutoff + 1) > rank
    ]
    return tuple(sorted(fallen, key=lambda one: (-one.grade, one.rank))[:LOST_DOCUMENTS])


def _about_model_grades(case: GateCase, verdicts: Sequence[Verdict]) -> list[str]:
    resting = dict.fromkeys(str(one.rule.metric) for one in verdicts if one.basis is Basis.MODEL)
    if not resting:
        return []
    pairs = counted(len(case.observer.evidence.by_model), "model-labelled pair")
    return [
        f"The outcome for {some(resting)} rests on a model, and is not proved: the labels include {pairs}. "
        "People can check them by grading the comparison, and their grades replace the model's."
    ]


def _about_thresholds(rules: Sequence[Rule]) -> list[str]:
    return [
        f"{rule.metric} runs from 0 to 1, so '{rule}' tests nothing. For one point in a hundred, write 0.01."
        for rule in rules
        if rule.metric.is_score and rule.kind == "delta" and abs(rule.threshold) >= 1
    ]


def _about_strata(case: GateCase, rules: Sequence[Rule]) -> list[str]:
    return [
        f"The queries' stratum {other!r} does not count as {named!r}. If they are one, spell them alike."
        for named in dict.fromkeys(rule.metric.stratum for rule in rules if rule.metric.stratum)
        for other in case.observer.strata
        if other != named and plain_text(other) == plain_text(named)
    ]


def _about_band(config: GateConfig, case: GateCase, now: datetime) -> list[str]:
    if (band := config.measured_band) is None:
        return []
    faults = []
    if (age := now - band.measured_at) > config.max_band_age:
        faults.append(f"is {counted(age.days, 'day')} old")
    snapshot = case.inputs.get("corpus_snapshot")
    others = {
        "another corpus snapshot": snapshot and band.corpus_snapshot not in (None, snapshot),
        "other queries": band.queries_hash not in (None, queries_hash(case.queries)),
        "other qrels": band.qrels_hash not in (None, fingerprints.of_grades(case.observer.evidence.base)),
    }
    faults += [f"was measured on {what}" for what, differs in others.items() if differs]
    fix = Message("Measure it again with ", Action("noise"), ".")
    return [f"The noise band in {config.band_file} {' and '.join(faults)}. {fix}"] if faults else []


def _about_lists(case: GateCase, verdicts: Sequence[Verdict]) -> list[str]:
    measures = [verdict.rule.metric.measure for verdict in verdicts if verdict.rule.metric.measure]
    evidence = case.observer.evidence
    longest = [max(map(len, lists.values())) for lists in case.observer.contrast.lists]
    cut = [measure for measure in measures if min(longest) < min(measure.k, max(longest))]
    if not cut or min(longest) < evidence.depth:
        return []
    return [
        f"The {SIDES[longest.index(min(longest))]} lists at most {counted(min(longest), 'result')} a query, "
        f"and the other run more, which tilts {cut[0]}. Retrieve {cut[0].k} for both."
    ]


def _about_requests(case: GateCase, rules: Sequence[Rule]) -> list[str]:
    warnings = []
    for metric in (rule.metric for rule in rules if rule.metric.column):
        before, after = (set(costs.measured(metric)) for costs in case.observer.costs)
        if before and after and before != after:
            warnings.append(f"Only one run has a {metric.column} for {some(sorted(before ^ after))}.")
    return warnings


def _about_labels(case: GateCase, verdicts: Sequence[Verdict]) -> list[str]:
    """Names the queries with nothing relevant, once no label is awaited that could change that."""
    quality = [verdict for verdict in verdicts if verdict.rule.metric.measure]
    evidence = case.observer.evidence
    if not quality or any(verdict.wants_labels for verdict in quality):
        return []
    ungraded = set(failures_in(evidence).ungraded if any(one.bounds for one in quality) else ())
    hopeless = [
        query_id
        for query_id in evidence.query_ids
        if query_id not in ungraded
        and max(evidence.grades.get(query_id, {}).values(), default=0) < evidence.scoring.relevant_from
    ]
    found = f"{counted(len(hopeless), 'query', 'queries')} ({some(hopeless)})"
    gainful = any(grade > 0 for query_id in hopeless for grade in evidence.grades.get(query_id, {}).values())
    effect = (
        "only a measure of gain, such as nDCG, can be above 0" if gainful else "scored as 0 for both runs"
    )
    return [f"Nothing is known to be relevant for {found}: {effect}."] if hopeless else []
