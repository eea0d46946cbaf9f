"""A model's grades guide, and are never passed off as people's."""

import json
import random

import pandas as pd
import pytest

from judging import InputError, Workbench
from tests import small
from tests.example import write_run
from tests.residue import files_with
from tests.small import answer, create, state

QUERIES = [f"q{number}" for number in range(30)]
OLD, NEW = ({query: [f"{side}{rank}" for rank in range(5)] for query in QUERIES} for side in ("old", "new"))
PAIRS = [(query, doc) for query in QUERIES for doc in OLD[query] + NEW[query]]
_chance = random.Random(1)
# The candidate is better.
TRUTH = {
    pair: _chance.choices(range(4), (1, 2, 3, 3) if "new" in pair[1] else (4, 3, 2, 1))[0] for pair in PAIRS
}
BIASED = {pair: max(0, grade - 2) if "new" in pair[1] else min(3, grade + 1) for pair, grade in TRUTH.items()}
NOISE = {pair: _chance.randrange(4) for pair in PAIRS}
GATE = "baseline: base\nqrels: [labels.txt]\ngates:\n  - {metric: ndcg@10, rule: delta >= -0.01, on_fail: block}\n"


def frame(grades, **columns):
    return pd.DataFrame(
        {
            "query_id": query,
            "doc_id": doc,
            "grade": grade,
            **{name: of((query, doc)) for name, of in columns.items()},
        }
        for (query, doc), grade in grades.items()
    )


def by_model(workbench, grades, labeller="llm", name="c", **columns):
    return workbench.labelling.record(name, frame(grades, **columns), labeller=labeller, model=True)


def by_person(workbench, count, name="c"):
    """Takes the queue in rounds."""
    for _ in range(count // 20):
        pairs = workbench.labelling.queue(name, limit=20, labeller="ann").pairs
        workbench.labelling.record(name, frame({tuple(pair): TRUTH[pair] for pair in pairs}), labeller="ann")


@pytest.fixture
def c(workbench):
    workbench.comparisons.create(OLD, NEW, name="c")
    return workbench


@pytest.fixture
def gate(c, diffset, tmp_path):
    """The gate's rule, on the comparison and then on its export."""
    (tmp_path / "base").mkdir()
    write_run(tmp_path / "base/run.trec", OLD)
    write_run(tmp_path / "new.trec", NEW)
    (tmp_path / "base/queries.tsv").write_text("".join(f"{query}\tAbout {query}\n" for query in QUERIES))
    (tmp_path / "gate.yaml").write_text(GATE)

    def check(status):
        c.close()
        (tmp_path / "labels.txt").unlink(missing_ok=True)
        diffset("export", "c", "-o", "labels.txt")
        here, in_ci = (
            diffset("gate", "--config", "gate.yaml", *how, "--json", status=status).json["gates"][0]
            for how in (["--comparison", "c"], ["--run", "new.trec"])
        )
        assert here == in_ci
        return here

    return check


def test_a_guide_enters_no_bound_delta_or_export(c, tmp_path):
    before = c.reports.report("c").main
    by_model(c, TRUTH)
    report = c.reports.report("c")
    assert (report.main.bounds, report.main.delta, report.answer.verdict) == (
        before.bounds,
        0,
        "not known yet",
    )
    assert (state(c).graded, c.labelling.queue("c").total) == ({}, len(PAIRS))


def test_the_models_view_is_provisional_until_people_give_a_forecast(c):
    by_model(c, BIASED)
    report = c.reports.report("c")
    view = report.provisional
    assert (view.model, view.leaning) == ("llm", "worse")
    assert 20 <= view.labels_needed <= len(PAIRS)
    assert report.alerts[0].text.startswith("Provisional: llm finds the candidate worse")
    assert view.delta == pytest.approx(
        c.comparisons.configure("c", count_model_grades=True) and c.reports.report("c").main.delta
    )
    c.comparisons.configure("c", count_model_grades=False)
    by_person(c, 40)
    assert c.reports.report("c").provisional is None


def test_a_good_guide_narrows_the_forecast_until_it_is_withdrawn(c):
    def width():
        low, high = c.reports.report("c").main.forecast.interval
        return high - low

    by_person(c, 40)
    alone = width()
    by_model(c, TRUTH)
    assert width() < 0.95 * alone
    assert c.review.overview("c").model_quality[0].grades_saved > 0
    c.comparisons.configure("c", guide="none")
    assert width() == alone
    c.comparisons.configure("c", guide="auto")
    c.review.withdraw("c", "llm")
    assert width() == alone


def test_the_latest_model_guides_until_people_show_which_is_better(c):
    by_model(c, TRUTH, "good")
    by_model(c, NOISE, "noise")
    by_model(c, dict(list(TRUTH.items())[:30]), "trial")
    assert state(c).models.guide.labeller == "noise"
    c.review.withdraw("c", "trial")
    by_person(c, 40)
    assert state(c).models.guide.labeller == "good"
    good, noise = c.review.overview("c").models_side_by_side
    assert (good.labeller, good.pairs, good.same_order, good.agreement.exact) == ("good", 40, 1, 1)
    assert noise.same_order < 0.8
    c.comparisons.configure("c", guide="noise")
    assert state(c).models.guide.labeller == "noise"
    assert "No model named 'nosie'" in " ".join(c.comparisons.configure("c", guide="nosie").warnings)


def test_review_shows_the_confusion_the_lean_and_the_reasons(c, diffset):
    by_model(c, BIASED, reason=lambda pair: f"Because of {pair[1]}.")
    by_model(c, NOISE, "noise")
    c.labelling.record("c", frame(TRUTH), labeller="ann")
    quality = {one.labeller: one for one in c.review.overview("c", limit=3).model_quality}
    biased = quality["llm"]
    assert biased.confusion[3][1] == sum(TRUTH[pair] == 3 and BIASED[pair] == 1 for pair in PAIRS)
    assert (biased.leans[0].favours, quality["noise"].leans[0].favours) == (
        state(c).record.baseline_name,
        None,
    )
    assert biased.disagreed == sum(TRUTH[pair] != BIASED[pair] for pair in PAIRS)
    assert [(abs(one.people - one.model), one.reason) for one in biased.disagreements] == [
        (2, f"Because of {one.doc_id}.") for one in biased.disagreements
    ]
    c.close()
    assert all(
        part in diffset("review", "c").stdout for part in ("leans towards", "Its reason: Because", "Model 3")
    )
    assert len(diffset("review", "c", "--json").json["model_quality"]) == 2


@pytest.mark.parametrize(
    ("text", "grades", "scores"),
    [
        ("grade,score\n0,-3.5\n3,8", [0, 3], [-3.5, 8]),
        ("grade,probability\n0,0.9\n3,0.8", [0, 3], [0, 3]),
        ("score\n-3.5\n8", [None, None], [-3.5, 8]),
        ("grade\n0.25\n0.75", [None, None], [0.25, 0.75]),
        ("score\n0\n3", [0, 3], [0, 3]),
        ("p0,p1,p2,p3\n0.75,0.25,0,0\n0,0,0.25,0.75", [0, 3], [0.25, 2.75]),
        ("grade,prob_0,prob_3\n0,0.5,0.5\n3,0,1", [0, 3], [1.5, 3]),
    ],
)
def test_a_file_may_hold_scores_or_probabilities(c, tmp_path, text, grades, scores):
    lines = zip(("query_id,doc_id", "q0,old0", "q0,new0"), text.splitlines(), strict=True)
    (tmp_path / "model.csv").write_text("\n".join(map(",".join, lines)))
    saved = [
        c.labelling.record("c", tmp_path / "model.csv", labeller="llm", model=True).saved for _ in range(2)
    ]
    assert saved == [2, 0]
    assert [one.grade for one in state(c).models.guide.answers.values()] == grades
    assert state(c).evidence().guide == {"q0": {"old0": scores[0], "new0": scores[1]}}


def test_a_models_grade_off_the_scale_is_refused(c):
    with pytest.raises(InputError, match="not on the scale"):
        by_model(c, {PAIRS[0]: 7, PAIRS[1]: 1})


def test_a_model_may_differ_from_the_base_qrels(workbench):
    create(workbench)
    assert by_model(workbench, {("q1", "kept"): 0, ("q1", "top"): 2}).saved == 1
    workbench.comparisons.configure("c", count_model_grades=True)
    assert state(workbench).evidence().grades["q1"] == {"kept": 3, "top": 2}


def test_a_labeller_is_shown_nothing_of_a_models(workbench, tmp_path):
    create(workbench)
    card = workbench.labelling.hand_out("c", "ann").cards[0]
    by_model(workbench, dict.fromkeys(small.PAIRS, 3), "reader", reason=lambda pair: "A giveaway.")
    for counting in (False, True):
        workbench.comparisons.configure("c", count_model_grades=counting)
        handout, queue = (
            workbench.labelling.hand_out("c", "ann"),
            workbench.labelling.queue("c", labeller="ann"),
        )
        assert card in handout.cards
        assert (handout.progress.done, workbench.labelling.own_grades("c", "reader")) == (0, [])
        queue.write(tmp_path / "queue.xlsx")
        assert not files_with("giveaway", tmp_path / "queue.xlsx")
        assert queue.to_frame()["grade"].isna().sum() == len(small.PAIRS)


def test_chunks_with_one_text_share_a_models_grade_and_its_check(workbench, tmp_path):
    workbench.comparisons.create(
        {"q": ["a#0", "b#0"]},
        {"q": ["a#0", "c#0", "d#0"]},
        name="c",
        baseline_docs={"a#0": "Old text.", "b#0": "Other."},
        candidate_docs={"a#0": "New text.", "c#0": "Repeated.", "d#0": "Repeated."},
        count_model_grades=True,
    )
    queued = workbench.labelling.queue("c").pairs
    assert len(queued) == 4
    by_model(workbench, dict.fromkeys(queued, 3))
    assert workbench.reports.report("c").answer.model_grades == 5
    manifest = json.loads(workbench.versions.export("c", tmp_path / "labels.txt").manifest.read_text())
    assert len(manifest["by_model"]["q"]) == len(manifest["guide"]["q"]) == 5
    workbench.labelling.record("c", {"q": {"d#0": 0}}, labeller="ann")
    assert workbench.reports.report("c").answer.model_grades == 3


def test_a_bundle_carries_the_guide_and_erasing_takes_its_reasons(workbench, tmp_path):
    create(workbench)
    scores = {pair: place - 3.5 for place, pair in enumerate(small.PAIRS)}
    by_model(workbench, scores, reason=lambda pair: f"Quoting {pair[1]}.")
    workbench.removal.erase(docs=["top"])
    bundle = workbench.bundles.export("c", tmp_path).path
    assert not files_with("Quoting top", workbench.workspace.path, bundle)
    with Workbench(tmp_path / "elsewhere") as other:
        other.bundles.merge(bundle)
        assert state(other).guide == state(workbench).guide != {}
        assert other.reports.report("c").provisional.delta is None
        assert other.upkeep.check().problems == ()


@pytest.mark.slow
def test_an_export_gives_the_gate_the_same_guided_verdict(c, gate, tmp_path):
    by_model(c, TRUTH, score=lambda pair: TRUTH[pair] * 0.9 + NOISE[pair] / 30)
    by_person(c, 40)
    assert gate(0)["basis"] == "forecast"
    assert len((tmp_path / "labels.txt").read_text().splitlines()) == 40


@pytest.mark.slow
def test_counted_grades_are_no_proof_and_people_overturn_them(c, gate):
    by_model(c, BIASED)
    c.comparisons.configure("c", count_model_grades=True)
    report = c.reports.report("c")
    assert report.headline.startswith("Worse, if the model is right")
    assert "300 model-labelled pairs" in report.headline
    assert (report.answer.basis, report.answer.final, report.workload.queued) == ("model", False, 0)
    assert (gate(1)["basis"], gate(1)["model_grades"]) == ("model", 300)

    handout = c.labelling.hand_out("c", "ann")
    assert (handout.progress.done, handout.progress.remaining, handout.progress.may_stop) == (0, 300, False)
    by_person(c, 100)
    report = c.reports.report("c")
    assert report.main.delta < 0
    assert report.headline.startswith("Better: ")
    assert gate(0)["basis"] == "forecast"
    json.dumps(report.to_json())


@pytest.mark.slow
def test_counted_grades_make_no_fair_sample_of_what_people_picked(c, gate):
    by_model(c, BIASED)
    c.comparisons.configure("c", count_model_grades=True)
    assert "lists them for a person to check" in c.labelling.queue("c").warnings[0]
    listed = c.labelling.queue("c", limit=100, labeller="ann").pairs
    kept = [tuple(pair) for place, pair in enumerate(listed) if TRUTH[pair] or place < 10]
    c.labelling.record("c", frame({pair: TRUTH[pair] for pair in kept}), labeller="ann")
    people = state(c).evidence().by_people
    assert people.passed_over == state(c).by_people.evidence().passed_over != set()
    assert people.picked == state(c).by_people.evidence().picked
    assert gate(1)["basis"] == "model"


@pytest.mark.slow
def test_among_many_runs_a_model_guides_and_people_overrule_it(workbench):
    mixed = {query: OLD[query][:3] + NEW[query][:2] for query in QUERIES}
    workbench.comparisons.create(OLD, NEW, mixed, name="c", run_names=("old", "new", "mixed"))
    by_model(workbench, BIASED)
    board = workbench.reports.report("c")
    assert not board.best.settled
    assert board.alerts[0].text.startswith("Provisional: llm puts old first (the baseline)")

    workbench.comparisons.configure("c", count_model_grades=True)
    board = workbench.reports.report("c")
    assert (board.best.run, board.best.basis) == ("old", "model")
    assert board.next_step.text.startswith("To check the model")
    by_person(workbench, 120)
    board = workbench.reports.report("c")
    assert (board.best.run, board.best.basis) == ("new", "forecast")
    assert "leave out the 180 model-labelled pairs" in board.warnings[0]
    assert len(workbench.review.overview("c").model_quality[0].leans) == 2


@pytest.mark.slow
@pytest.mark.parametrize("format", ["trec", "quepid"])
def test_a_baseline_frozen_on_a_models_grades_still_says_so(workbench, diffset, tmp_path, format):
    (tmp_path / "queries.tsv").write_text("".join(f"{query}\tAbout {query}\n" for query in QUERIES))
    write_run(tmp_path / "old.trec", OLD)
    write_run(tmp_path / "new.trec", NEW)
    (tmp_path / "gate.yaml").write_text(GATE)
    workbench.comparisons.create(
        OLD, NEW, name="c", queries=tmp_path / "queries.tsv", count_model_grades=True
    )
    by_model(workbench, BIASED)
    workbench.versions.export(workbench.versions.promote("c").name, tmp_path / "main.txt")
    workbench.close()
    assert "300 model-labelled pairs" in diffset("score", "old.trec", "main.txt").stderr
    diffset("baseline", "freeze", "old.trec", "--queries", "queries.tsv", "--qrels", "main.txt", "-o", "base")
    diffset("export", "c", "-o", "labels.txt", "--format", format)
    check = ("gate", "--config", "gate.yaml", "--run", "new.trec", "--json")
    (tmp_path / "gate.yaml").write_text(GATE.replace("qrels: [labels.txt]\n", ""))
    assert diffset(*check, status=1).json["gates"][0]["basis"] == "model"
    for path in (tmp_path / "base").glob("qrels.*"):
        path.unlink()
    (tmp_path / "base/manifest.json").unlink()
    (tmp_path / "gate.yaml").write_text(GATE)
    assert diffset(*check, status=1).json["gates"][0]["model_grades"] == 300


@pytest.mark.slow
def test_a_promoted_models_grade_stays_one_and_can_be_corrected(c, tmp_path):
    by_model(c, BIASED)
    c.comparisons.configure("c", count_model_grades=True)
    promoted = c.versions.promote("c")
    assert "300" in " ".join(promoted.warnings)
    c.comparisons.create(OLD, NEW, name="later", qrels=promoted.name)
    assert c.reports.report("later").headline.startswith("Worse, if the model is right")

    first, second = [pair for pair in PAIRS if TRUTH[pair] != BIASED[pair]][:2]
    assert c.labelling.record("later", frame({first: TRUTH[first]}), labeller="ann").saved == 1
    answer(c, "ann", second, TRUTH[second], name="later")
    agreed = next(pair for pair in PAIRS if TRUTH[pair] == BIASED[pair])
    assert c.labelling.record("later", frame({agreed: TRUTH[agreed]}), labeller="ann").saved == 1
    evidence = state(c, "later").evidence()
    assert [evidence.grades[query][doc] for query, doc in (first, second)] == [TRUTH[first], TRUTH[second]]
    assert c.reports.report("later").answer.model_grades == 297
    assert c.upkeep.check().problems == ()

    again = c.versions.promote("later")
    c.versions.export(again.name, tmp_path / "main.txt")
    with Workbench(tmp_path / "elsewhere") as other:
        other.comparisons.create(OLD, NEW, name="c", qrels=tmp_path / "main.txt")
        assert other.reports.report("c").answer.model_grades == 297
        assert state(other).evidence().grades[first[0]][first[1]] == TRUTH[first]
        other.bundles.merge(c.bundles.export("later", tmp_path).path)
        assert other.reports.report("later").answer.model_grades == 297
