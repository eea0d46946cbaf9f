import pytest

from judging.evaluation.analysis import Analysis
from judging.reports import layout
from sample_data import FOLDER

QUERIES = [f"q{n}" for n in range(20)]
OLD = {query_id: ["old", "shared"] for query_id in QUERIES}
NEW = {query_id: ["new", "shared"] for query_id in QUERIES}


def every_query(**grades):
    return dict.fromkeys(QUERIES, grades)


@pytest.mark.parametrize(
    ("old", "new", "verdict"), [(0, 3, "better"), (3, 0, "worse"), (2, 2, "within the margin")]
)
def test_the_answer_comes_first(workbench, old, new, verdict):
    asked = "these-queries" if old == new else None
    workbench.comparisons.create(OLD, NEW, name="c", qrels=every_query(shared=3), answer_for=asked)
    waiting = workbench.reports.report("c")
    assert (waiting.answer.verdict, waiting.main.forecast) == ("not known yet", None)
    workbench.labelling.record("c", every_query(old=old, new=new), labeller="a")
    report = workbench.reports.report("c")
    assert (report.answer.verdict, report.answer.basis, report.next_step) == (verdict, "bounds", None)
    assert report.headline.lower().startswith(report.answer.outcome)
    assert report.main.bounds == pytest.approx((report.main.delta,) * 2)


def test_an_empty_queue_offers_the_moved_documents(workbench):
    workbench.comparisons.create(
        OLD, {query_id: ["shared", "old"] for query_id in QUERIES}, name="c", scope="diff"
    )
    report = workbench.reports.report("c")
    assert (report.workload.queued, report.answer.verdict) == (0, "not known yet")
    assert (report.next_step.scope, report.next_step.pairs) == ("moved", 40)


def test_identical_runs_need_no_grades(workbench):
    workbench.comparisons.create(OLD, OLD, name="c")
    report = workbench.reports.report("c")
    assert (report.answer.verdict, report.main.p_value, report.main.ci) == ("about the same", 1, (0, 0))


def test_too_few_queries_are_not_blamed_on_labels(workbench):
    workbench.comparisons.create(OLD, NEW, name="c", qrels=every_query(shared=0))
    grades = {query_id: {"old": int(n < 9), "new": int(n >= 9)} for n, query_id in enumerate(QUERIES)}
    workbench.labelling.record("c", grades, labeller="a")
    report = workbench.reports.report("c")
    needed = report.answer.queries_needed
    assert report.headline.startswith("Too close to call: ") and needed > 20
    assert f"rules out a loss of more than {-report.answer.interval[0]:.3f}" in report.headline
    assert f"About {needed:,} queries would tell, and there are 20." in report.headline
    assert "Add queries" in report.next_step.text

    workbench.comparisons.configure("c", answer_for="these-queries")
    headline = workbench.reports.report("c").headline
    assert headline.startswith("Better: on these 20 queries") and "Other queries might not agree" in headline


def test_another_labellers_verdict_is_reported(workbench):
    workbench.comparisons.create(OLD, NEW, name="c", qrels=every_query(shared=0))
    workbench.labelling.record("c", every_query(old=1, new=3), labeller="a")
    assert workbench.reports.report("c").uncertainties[2].answer.startswith("Not measured")
    workbench.labelling.record("c", every_query(new=0), labeller="b")
    report = workbench.reports.report("c")
    assert report.answer.verdict == "worse"
    assert [(one.labeller, one.differing, one.verdict) for one in report.labellers] == [
        ("a", 20, "better"),
        ("b", 0, "worse"),
    ]
    assert "a's grades give 'better'" in report.uncertainties[2].answer


def test_a_labellers_delta_is_the_one_that_their_grades_alone_give(workbench):
    own = every_query(old=1, new=3)
    for name in ("alone", "c"):
        workbench.comparisons.create(
            OLD, NEW, name=name, qrels=every_query(shared=1), pool="off", scale="0-3"
        )
        workbench.labelling.record(name, own, labeller="a")
    workbench.labelling.record("c", {"q3": {"new": 0}, "q7": {"new": 1}}, labeller="b")
    report = workbench.reports.report("c")
    assert report.labellers[0].delta == pytest.approx(workbench.reports.report("alone").main.delta)
    assert report.labellers[0].delta > report.main.delta


def test_the_first_screen_works_out_one_measure_and_one_answer(workbench, monkeypatch):
    workbench.comparisons.create(OLD, NEW, name="c", qrels=every_query(shared=0))
    workbench.labelling.record("c", every_query(old=1, new=3), labeller="a")
    workbench.labelling.record("c", every_query(new=0), labeller="b")
    asked, ends = set(), Analysis.ends
    monkeypatch.setattr(Analysis, "ends", lambda *given: (asked.add(given[:2]), ends(*given))[1])
    layout.one_screen(workbench.reports.report("c"), lambda changes: "", "")
    assert [str(measure) for _, measure in asked] == ["ndcg@10"]


def test_the_trend_narrows_to_the_delta(workbench):
    workbench.comparisons.create(OLD, NEW, name="c", qrels=every_query(shared=3))
    workbench.labelling.record("c", every_query(old=1, new=2), labeller="a")
    points = workbench.reports.trend("c")
    widths = [point.bounds[1] - point.bounds[0] for point in points]
    assert (points[0].grades, points[-1].grades) == (0, 40)
    assert widths == sorted(widths, reverse=True)
    assert points[-1].bounds == pytest.approx((workbench.reports.report("c").main.delta,) * 2)


def test_results_do_not_depend_on_the_order_of_rows(workbench, example):
    for name, order in (("forward", list), ("backward", reversed)):
        runs = (dict(order(run.items())) for run in (example.baseline, example.candidate))
        workbench.comparisons.create(*runs, name=name)
        workbench.labelling.record(name, example.grades_for(order(sorted(example.to_grade))), labeller="a")
    forward, backward = (workbench.reports.report(name, ["ndcg@10"]).main for name in ("forward", "backward"))
    assert forward.to_json() == backward.to_json()


@pytest.mark.parametrize("measures", [(), ("mrr@10",)])
def test_a_stratum_that_falls_is_named_though_the_mean_rises(workbench, measures):
    strata = {query_id: "billing" if n < 2 else "other" for n, query_id in enumerate(QUERIES)}
    queries = {query_id: {"text": query_id, "stratum": stratum} for query_id, stratum in strata.items()}
    workbench.comparisons.create(OLD, NEW, name="c", qrels=every_query(shared=0), queries=queries)
    assert not any("strata" in warning for warning in workbench.reports.report("c", measures).warnings)
    grades = every_query(old=0, new=3) | {query_id: {"old": 3, "new": 0} for query_id in QUERIES[:2]}
    workbench.labelling.record("c", grades, labeller="a")
    report = workbench.reports.report("c", measures)
    assert report.answer.verdict == "better"
    assert [one.text for one in report.alerts] == [
        "In some strata, ndcg@10 falls by more than the margin: billing (-1.0000 on 2 queries). "
        "Other queries might not agree."
    ]
    assert list(report.strata["billing"].metrics) == list(report.metrics)


def test_unjudged_pairs_are_told_apart_from_queued_ones(workbench):
    workbench.comparisons.create(OLD, NEW, name="c", scope="diff")
    assert "60 unjudged pairs (40 of them queued)" in workbench.reports.report("c").uncertainties[0].answer


def test_no_worse_says_what_grading_on_could_show_and_cost(diffset, workbench):
    workbench.comparisons.create(
        OLD, NEW, name="c", qrels=every_query(old=0, shared=1), scale="0-3", answer_for="these-queries"
    )
    report = workbench.reports.report("c")
    assert report.headline.startswith("No worse and perhaps better")
    assert "No further grade" not in report.headline
    assert f"a gain, of up to {report.main.bounds[1]:+.3f}" in report.headline
    assert "takes about 20 more grades" in report.next_step.text
    assert "diffset configure c --grade-until known --scope auto" in diffset("report", "c").stdout
    assert workbench.labelling.hand_out("c", "a").progress.may_stop
    workbench.comparisons.configure("c", **report.next_step.changes)
    assert not workbench.labelling.hand_out("c", "a").progress.may_stop
    workbench.labelling.record("c", every_query(new=3), labeller="a")
    answer = diffset("report", "c", "--json").json["answer"]
    assert (answer["outcome"], answer["final"], answer["may_stop"]) == ("better", True, True)


def test_queries_with_no_stratum_get_a_row(workbench):
    queries = {key: {"text": key, "stratum": "billing" if n < 2 else ""} for n, key in enumerate(QUERIES)}
    workbench.comparisons.create(OLD, NEW, name="c", qrels=every_query(shared=0), queries=queries)
    workbench.labelling.record("c", every_query(old=1, new=0) | {"q0": {"old": 0, "new": 1}}, labeller="a")
    strata = workbench.reports.report("c").strata
    assert [(name, group.queries) for name, group in strata.items()] == [("(no stratum)", 18), ("billing", 2)]


@pytest.mark.slow
def test_an_unjudged_article_that_moved_up_does_not_make_a_worst_query(workbench):
    runs = (FOLDER / "runs" / f"{name}.trec" for name in ("chunk-500-50", "chunk-500-50-titles"))
    workbench.comparisons.create(*runs, name="c", qrels=FOLDER / "qrels-v4.txt", scope="diff")
    rows = map(str.split, (FOLDER / "finished-grades.txt").read_text().splitlines())
    truth = {(query_id, doc_id): int(grade) for query_id, _, doc_id, grade in rows}

    def grade_the_queue():
        grades = {}
        for query_id, doc_id in workbench.labelling.queue("c").pairs:
            grades.setdefault(query_id, {})[doc_id] = truth[query_id, doc_id]
        workbench.labelling.record("c", grades, labeller="a")
        return workbench.reports.report("c", ["ndcg@10"]).main.worst_first

    scores = grade_the_queue()
    assert (round(scores["q108"].delta, 2), scores["q108"].complete) == (-0.38, False)
    worst = list(scores)[:4]
    assert "q108" not in worst
    workbench.comparisons.configure("c", whole_queries=["q108", *worst])
    assert {pair.query_id for pair in workbench.labelling.queue("c").pairs} == {"q108", *worst}
    scores = grade_the_queue()
    assert (round(scores["q108"].delta, 2), scores["q108"].complete) == (0.39, True)
    assert all(scores[query_id].delta < 0 for query_id in worst)


@pytest.mark.parametrize(
    ("option", "fault"),
    [
        (("--grade-query", "q99"), "Unknown query 'q99'"),
        (("--gate-rule", "ndcg@10:stratum=x delta >= 0"), "Unknown stratum 'x'"),
        (("--gate-rule", "recall@50 delta >= 0"), "cannot rest on recall@50"),
        (("--gate-rule", "ndcg@10"), "Cannot read the rule"),
        (("--tolerance", "-1"), "The tolerance must be from 0 to 1"),
    ],
)
def test_a_setting_that_the_queries_cannot_serve_is_refused(diffset, workbench, option, fault):
    workbench.comparisons.create(OLD, NEW, name="c")
    assert fault in diffset("configure", "c", *option, status=2).stderr
