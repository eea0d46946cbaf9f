"""Scoring both runs of a comparison, over all queries and for each stratum."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from judging.errors import counted, some, with_query_texts
from judging.evaluation import weights
from judging.evaluation.analysis import Analysis, Contrast
from judging.evaluation.coverage import MOST_UNGRADED, ungraded_shares
from judging.evaluation.diffset import Pair
from judging.evaluation.measures import Floats, Measure, parse_measures
from judging.evaluation.question import Question
from judging.evaluation.settings import EACH, Changes
from judging.evaluation.slots import shares_of
from judging.reports import alerts, layout, models, wording
from judging.reports.first_look import first_look
from judging.reports.metric import Metric
from judging.reports.results import Alert, FailingQueries, Group, NextStep, OtherLabeller, Report, Traffic
from judging.state.caveats import about_weights, caveats_of
from judging.state.comparison import State
from judging.state.passed_over import passed_over_in
from judging.state.workload import Workload, workload_of

NO_STRATUM = "(no stratum)"

_FURTHEST_EACH_WAY = 4


def report(state: State, names: Iterable[str]) -> Report:
    settings, contents, answer = state.settings, state.contents, state.answer
    asked = parse_measures(names, settings.depth)
    measures = tuple(dict.fromkeys([*asked, settings.main_measure]))
    contrast = state.contrast_for(measures)
    ungraded = _ungraded(contrast, measures)
    whole = _group(contrast, ungraded, range(len(contents.query_ids)))
    main = whole.metrics[str(settings.main_measure)]
    workload, labellers = workload_of(state), cache(partial(_other_labellers, state, main.delta))
    unjudged = len(state.ungraded("union"))
    rows, weightless = _strata(state)
    groups = {name: _group(contrast, ungraded, places) for name, places in rows.items()}
    strata = dict(sorted(groups.items(), key=lambda named: named[1].metrics[settings.measure].expected))
    traffic, passed, look = _traffic(state, main), passed_over_in(state), first_look(contents)
    provisional = models.provisional(state, main)
    fallen, falling = alerts.about_strata(strata, answer, settings)
    by_traffic, failing = alerts.about_traffic(traffic, main, answer, settings), failing_queries(state)
    beside = (
        *models.alerts(provisional, state),
        *by_traffic,
        *alerts.among(one for one in caveats_of(state) if not (by_traffic and one in about_weights(state))),
        *fallen,
        *([Alert("no_results", look.alert)] if look.alert else []),
        *alerts.about_passed_over(passed, answer),
        *alerts.about_picked(state, answer),
        *alerts.about_close_call(state),
    )
    notes = (
        *falling,
        *about_grades(state, failing),
        *_about_depth(asked, contrast),
        *([f"These strata have no weight, and so no score: {some(weightless)}."] if weightless else []),
    )
    decisive = behind_the_answer(state, main)
    scores = f"{settings.measure} goes from {decisive.baseline:.4f} to {decisive.candidate:.4f}."
    return Report(
        name=state.record.name,
        version=state.record.version,
        settings=settings,
        workload=workload,
        queries=contents.queries,
        answer=answer,
        main=main,
        metrics=_only(asked, whole).metrics,
        judged=whole.judged,
        strata={name: _only(asked, group) for name, group in strata.items()},
        find_labellers=labellers,
        headline=wording.headline(answer, decisive, settings, workload),
        find_uncertainties=lambda: (
            wording.about_unjudged(main, unjudged, workload.queued),
            wording.about_queries(main, settings),
            wording.about_labellers(answer.verdict, labellers(), settings),
        ),
        next_step=_next_step(state, workload),
        footnote=wording.footnote(workload, settings),
        own_scores=NextStep(scores) if decisive.has_scores else offer_of_scores(state, workload),
        failing=failing,
        warnings=warnings_of(state, beside, notes),
        layout=layout.for_notebook,
        alerts=beside,
        traffic=traffic,
        passed_over=passed,
        first_look=look,
        provisional=provisional,
    )


def behind_the_answer(state: State, main: Metric | None = None) -> Metric:
    """The main measure for the two runs that the answer is about. Where people's grades give it, on theirs."""
    decisive, measure = state.question.decisive, state.settings.main_measure
    if main and decisive is state.question:
        return main
    ungraded = _ungraded(decisive.contrast, [measure])
    return _group(decisive.contrast, ungraded, range(len(state.contents.queries))).metrics[str(measure)]


def warnings_of(state: State, beside: Iterable[Alert], notes: Iterable[str]) -> tuple[str, ...]:
    passed = passed_over_in(state)
    left = [str(passed)] if passed.count and all(one.kind != "passed_over" for one in beside) else []
    named = [with_query_texts(one, state.contents.queries) for one in notes]
    return tuple(dict.fromkeys([*(alert.text for alert in beside), *caveats_of(state), *left, *named]))


def offer_of_scores(state: State, workload: Workload) -> NextStep:
    """For runs whose own scores are not known well enough."""
    analysis, pool = state.question.decisive.analysis, state.whole.contents.diff.pool
    lacking = ungraded_shares(analysis, state.settings.main_measure.k) * shares_of(analysis.evidence)
    agreed = [query_id not in pool for query_id in analysis.evidence.query_ids]
    text, pairs = "The runs' own scores are not known", workload.queued_by_scope["union"]
    if lacking[:, agreed].sum(axis=1).max() > MOST_UNGRADED:
        queries = counted(sum(agreed), "query", "queries")
        return NextStep(f"{text}. They need qrels for the {queries} on which the runs agree.")
    if not pairs:
        return NextStep(f"{text}, since too many of their results were left without a grade.")
    scope = None if pairs == workload.queued else "union"
    return NextStep(f"{text} yet. {counted(pairs, 'more grade')} would give them.", scope, pairs)


def failing_queries(state: State) -> FailingQueries:
    found, offer = state.failures, None
    unknown = set(found.ungraded)
    if pairs := [pair for pair in state.queued("union") if pair[0] in unknown]:
        queries = len({query_id for query_id, _ in pairs})
        offer = NextStep(
            f"One relevant result clears a query, so telling {queries:,} of these may take as few as "
            f"{counted(queries, 'grade')}, and takes {len(pairs):,} at most.",
            pairs=queries,
            changes=Changes(find_failures=True),
        )
    elif found.ungraded:
        offer = NextStep("These cannot be queued: the runs agree on them, or their pairs were passed over.")
    return FailingQueries(found.failed, found.ungraded, offer)


def _next_step(state: State, workload: Workload) -> NextStep | None:
    """Two runs of many share the whole comparison's queue, which may have stopped before they were told apart."""
    if state.whole is not state and state.whole.answer.may_stop and not state.answer.may_stop:
        return NextStep(
            "The comparison has its answer, which does not need these two runs told apart. "
            "To go on, have it settle each candidate against the baseline.",
            pairs=state.answer.labels_needed,
            changes=Changes(settle=EACH),
        )
    return wording.next_step(state.answer, workload)


def _strata(state: State) -> tuple[dict[str, Sequence[int]], list[str]]:
    """Each one's places, with those of the queries that have none. Then the names of any that weigh nothing."""
    rows: dict[str, Sequence[int]] = dict(state.contents.strata)
    rest = [row for row, query in enumerate(state.contents.queries.values()) if not query.stratum]
    if rows and rest:
        name = NO_STRATUM
        while name in rows:
            name = f"({name})"
        rows[name] = rest
    sizes = state.evidence().query_weights
    weightless = [name for name, places in rows.items() if not sizes[list(places)].any()]
    return {name: places for name, places in rows.items() if name not in weightless}, weightless


def _ungraded(contrast: Contrast, measures: Sequence[Measure]) -> dict[Measure, Floats]:
    """For each measure, by run and query. A judged share is exact whatever is missing."""
    runs = list(contrast.places)
    by_depth = {
        depth: ungraded_shares(contrast.analysis, depth)[runs] for depth in {one.k for one in measures}
    }
    return {measure: by_depth[measure.k] * (measure.family != "judged") for measure in measures}


def _group(contrast: Contrast, ungraded: Mapping[Measure, Floats], rows: Sequence[int]) -> Group:
    evidence, places = contrast.evidence, np.asarray(rows, dtype=np.intp)
    sizes = None if evidence.weights is None else evidence.query_weights[places]
    judged = (
        weights.mean(run, sizes) for run in contrast.known(Measure("judged", evidence.depth))[:, places]
    )
    shares = dict(zip(("baseline", "candidate"), judged, strict=True))
    metrics = {
        str(measure): Metric(contrast, measure, places, lacking) for measure, lacking in ungraded.items()
    }
    return Group(len(rows), metrics, shares)


def _traffic(state: State, main: Metric) -> Traffic | None:
    settings = state.settings
    given = {key: one.weight for key, one in state.contents.queries.items() if one.weight is not None}
    if len(given) < len(main.query_ids) or not any(given.values()):
        return None
    question = state.question
    if not settings.weighted:
        question = state.question_to(Analysis(replace(state.evidence(), weights=given)))
    contrast = question.contrast
    weighed = replace(main, contrast=main.contrast.within(contrast.analysis))
    return Traffic(
        settings.weighted,
        weighed.effective_queries,
        weighed.baseline,
        weighed.candidate,
        weighed.delta,
        contrast.bounds(settings.main_measure),
        contrast.forecast(settings.main_measure),
        question.answer.outcome,
    )


def _only(measures: Sequence[Measure], group: Group) -> Group:
    return replace(group, metrics={name: group.metrics[name] for name in map(str, measures)})


def _other_labellers(state: State, delta: float) -> tuple[OtherLabeller, ...]:
    """Those whose grades can be set against someone else's."""
    dissent: dict[str, dict[Pair, float]] = {}
    for pair, standing in state.standings.items():
        if len(standing.answers) > 1 or standing.adjudication:
            # A dispute that was settled in another comparison is reported there.
            settled = standing.adjudication is not None and standing.adjudication.origin
            votes = [vote for vote in standing.votes if not (settled and vote.origin)]
            for vote in votes if len(votes) > 1 or standing.adjudication else ():
                own = dissent.setdefault(vote.labeller, {})
                if vote.grade is not None and vote.grade != standing.grade:
                    own[pair] = vote.grade

    def question_of(labeller: str) -> Question:
        return state.question_to(Analysis(state.evidence(graded=state.graded_with(dissent[labeller]))))

    deltas = {labeller: _delta_with(state, own) for labeller, own in dissent.items() if own}
    # An answer takes a forecast of its own, so in a large team only those who pull hardest each way get one.
    ranked = sorted(deltas, key=lambda labeller: (deltas[labeller], labeller))
    furthest = {*ranked[:_FURTHEST_EACH_WAY], *ranked[-_FURTHEST_EACH_WAY:]}
    found = []
    for labeller, own in sorted(dissent.items()):
        answer = question_of(labeller).answer if labeller in furthest else None if own else state.answer
        verdict, estimate = (answer.verdict, answer.delta) if answer else (None, None)
        found.append(OtherLabeller(labeller, len(own), deltas.get(labeller, delta), verdict, estimate))
    return tuple(found)


def _delta_with(state: State, replacements: Mapping[Pair, float]) -> float:
    """Had these pairs been given these grades. Only their queries are scored again."""
    contrast, measure, evidence = state.contrast, state.settings.main_measure, state.evidence()
    graded, touched = state.graded_with(replacements), {query_id for query_id, _ in replacements}
    rows = [row for row, query_id in enumerate(evidence.query_ids) if query_id in touched]
    part = replace(
        evidence,
        query_ids=[evidence.query_ids[row] for row in rows],
        base={one: evidence.base.get(one, {}) for one in touched},
        graded={one: graded.get(one, {}) for one in touched},
        picked={},
    )
    scores = contrast.known(measure)
    scores[:, rows] = contrast.within(Analysis(part)).known(measure)
    return float((scores[1] - scores[0]) @ shares_of(evidence))


def about_grades(state: State, failing: FailingQueries) -> list[str]:
    warnings: list[str] = []
    if failed := failing.failures:
        queries = counted(len(failed), "query", "queries")
        warnings.append(
            f"No run finds anything relevant for {queries} ({some(failed)}). The mean includes that."
        )
    if unknown := failing.ungraded:
        queries = counted(len(unknown), "query", "queries")
        warnings.append(
            f"For {queries}, no result is known to be relevant, and some are ungraded: {some(unknown)}."
        )
    warnings += models.about_model_grades(state)
    if state.withdrawn:
        warnings.append(f"The grades of {some(sorted(state.withdrawn))} are withdrawn, and do not count.")
    return warnings


def _about_depth(measures: Sequence[Measure], contrast: Contrast) -> list[str]:
    warnings, depth = [], contrast.evidence.depth
    for measure in measures:
        if measure.k > depth and measure.family != "judged":
            before, after = contrast.known(Measure("judged", measure.k)).mean(axis=1)
            warnings.append(
                f"{measure} looks below the top {depth} that is queued, where unjudged documents count as 0. "
                f"Of the top {measure.k}, {before:.0%} is judged for the baseline and {after:.0%} for the candidate."
            )
    return warnings
