"""Scoring both runs of a comparison, over all queries and for each stratum."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from judging.core.answer import WORSE, answer_of
from judging.core.diffset import Pair
from judging.core.grades import MODEL
from judging.core.measures import Floats, Measure, evaluate, parse_measures
from judging.core.settling import Outlook
from judging.core.significance import paired_tests
from judging.errors import counted, some
from judging.state.comparison import State
from judging.state.workload import workload_of
from judging.workflows.reports import wording
from judging.workflows.reports.results import Group, Metric, OtherLabeller, Report

_Values = Sequence[Mapping[Measure, Floats]]


def report(state: State, names: Iterable[str]) -> Report:
    settings, contents = state.settings, state.contents
    asked = parse_measures(names, settings.depth)
    measures = tuple(dict.fromkeys([*asked, settings.main_measure]))
    evidence = state.evidence_for(measures)
    outlook = Outlook(evidence)
    shares = {Measure("judged", max(measure.k, settings.depth)) for measure in measures}
    values = [
        evaluate(evidence.query_ids, lists, evidence.grades, [*measures, *shares], settings.scoring)
        for lists in (evidence.baseline, evidence.candidate)
    ]
    whole = _group(outlook, values, measures, range(len(evidence.query_ids)))
    main, answer = whole.metrics[str(settings.main_measure)], answer_of(outlook, settings)
    workload, labellers = workload_of(state), _other_labellers(state, main.delta, answer.verdict)
    unjudged = len(state.ungraded("union"))
    strata = {name: _group(outlook, values, measures, rows) for name, rows in contents.strata.items()}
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
        labellers=labellers,
        headline=wording.headline(answer, main, settings, workload),
        uncertainties=(
            wording.about_unjudged(main, unjudged, workload.queued),
            wording.about_queries(main, settings, unjudged),
            wording.about_labellers(answer.verdict, labellers, settings),
        ),
        next_step=wording.next_step(answer, workload),
        footnote=wording.footnote(workload, settings),
        warnings=(
            *(wording.about_strata(strata, settings) if answer.verdict != WORSE else ()),
            *state.caveats(),
            *_about_grades(state, outlook),
            *_about_depth(asked, settings.depth, values),
        ),
    )


def _group(outlook: Outlook, values: _Values, measures: Sequence[Measure], rows: Sequence[int]) -> Group:
    evidence, places = outlook.evidence, np.asarray(rows, dtype=np.intp)
    before, after = ({measure: found[places] for measure, found in run.items()} for run in values)
    tests = paired_tests(np.column_stack([after[measure] - before[measure] for measure in measures]))
    query_ids = [evidence.query_ids[row] for row in rows]
    metrics = {
        str(measure): Metric(
            query_ids,
            before[measure],
            after[measure],
            test,
            outlook.bounds(measure, places),
            outlook.exact(measure, places),
            outlook.forecast(measure, places),
        )
        for measure, test in zip(measures, tests, strict=True)
    }
    judged = Measure("judged", evidence.depth)
    shares = {"baseline": float(before[judged].mean()), "candidate": float(after[judged].mean())}
    return Group(len(rows), metrics, shares)


def _only(measures: Sequence[Measure], group: Group) -> Group:
    return replace(group, metrics={name: group.metrics[name] for name in map(str, measures)})


def _other_labellers(state: State, delta: float, verdict: str) -> tuple[OtherLabeller, ...]:
    """Those whose grades can be set against someone else's."""
    dissent: dict[str, dict[Pair, float]] = {}
    for pair, standing in state.standings.items():
        if len(standing.answers) > 1 or standing.adjudication:
            votes = standing.votes
            for vote in votes if len(votes) > 1 or standing.adjudication else ():
                own = dissent.setdefault(vote.labeller, {})
                if vote.grade is not None and vote.grade != standing.grade:
                    own[pair] = vote.grade
    found = []
    for labeller, own in sorted(dissent.items()):
        result = OtherLabeller(labeller, len(own), delta, verdict)
        if own:
            outlook = Outlook(state.evidence(graded=state.graded_with(own)))
            own_verdict = answer_of(outlook, state.settings).verdict
            result = replace(result, delta=outlook.delta(state.settings.main_measure), verdict=own_verdict)
        found.append(result)
    return tuple(found)


def _about_grades(state: State, outlook: Outlook) -> list[str]:
    settings, grades = state.settings, outlook.evidence.grades
    warnings = []
    hopeless = [
        query_id
        for query_id in state.contents.query_ids
        if max(grades.get(query_id, {}).values(), default=0) < settings.relevant_from
    ]
    if hopeless:
        warnings.append(
            f"No document is known to be relevant for {counted(len(hopeless), 'query', 'queries')} "
            f"({some(hopeless)}). They score 0 for both runs, and stay in the mean."
        )
    by_model = [standing for standing in state.standings.values() if standing.model_answers]
    counting = sum(bool(one.deciders) and one.deciders[0].source == MODEL for one in by_model)
    if counting:
        warnings.append(f"These scores include {counted(counting, 'model-labelled pair')}.")
    elif by_model:
        warnings.append(
            f"Model grades for {counted(len(by_model), 'pair')} are kept apart, and do not count."
        )
    if state.withdrawn:
        warnings.append(f"The grades of {some(sorted(state.withdrawn))} are withdrawn, and do not count.")
    return warnings


def _about_depth(measures: Sequence[Measure], depth: int, values: _Values) -> list[str]:
    warnings = []
    for measure in measures:
        if measure.k > depth and measure.family != "judged":
            before, after = (run[Measure("judged", measure.k)].mean() for run in values)
            warnings.append(
                f"{measure} looks below the top {depth} that is queued, where unjudged documents count as 0. "
                f"Of the top {measure.k}, {before:.0%} is judged for the baseline and {after:.0%} for the candidate."
            )
    return warnings
