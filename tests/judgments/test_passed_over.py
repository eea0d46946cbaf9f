"""However grades arrive, a workspace and its export reach no wrong verdict, and there is a way to the right one."""

import json
import random
from pathlib import Path

import pytest

from benchmarks.labels_cases import Shape, made_up, with_baseline_judged
from judging import Workbench
from judging.evaluation.measures import Measure
from judging.state.comparison import load_state
from tests.gate_folders import NDCG, write_baseline, write_folder, write_gate
from tests.sweep import contrast_of, settled

pytestmark = pytest.mark.slow


@pytest.fixture
def case(diffset):
    """The candidate is worse, and only its own documents are left to grade."""
    case = with_baseline_judged(made_up(Shape(40, (0.3, 1, 1.7), churn=0.9), 1, -0.06))
    folder = write_baseline("base", case.start.runs[0], labels=None)
    rows = [f"{q} 0 {d} {grade}\n" for q, row in case.start.base.items() for d, grade in row.items()]
    (folder / "qrels.txt").write_text("".join(rows))
    write_folder("new", case.start.runs[1])
    write_gate(NDCG)
    diffset("compare", "base", "new", "--name", "c", "--scope", "union", "--margin", 0.012)
    diffset("configure", "c", "--answer-for", "these-queries")
    return case


def state(workbench):
    return load_state(workbench.workspace, "c")


def queue(workbench, limit=None):
    return [tuple(pair) for pair in workbench.labelling.queue("c", limit).pairs]


def record(workbench, case, pairs, labeller="ada"):
    workbench.labelling.record("c", case.grades(pairs), labeller=labeller)


def without_most_zeros(case, pairs):
    zeros = [pair for pair in pairs if not case.grade(pair)]
    return [pair for pair in pairs if pair not in zeros[5:]], zeros[5:]


def both_gates(diffset, status):
    """In the workspace, and from its export alone."""
    here = diffset("gate", "--comparison", "c", "--json", status=status).json
    diffset("export", "c", "-o", "labels.txt")
    arguments = ("--run", "new", "--qrels", "labels.txt", "--workspace", "none", "--json")
    in_ci = diffset("gate", *arguments, status=status).json
    for key in ("probability", "forecast", "labels_needed"):
        assert here["gates"][0][key] == in_ci["gates"][0][key]
    return here, in_ci


def follow_the_queue(workbench, case):
    while not state(workbench).answer.may_stop:
        record(workbench, case, queue(workbench, 20))
    return state(workbench).answer.outcome


def as_first_release_wrote():
    path = Path("labels.txt.manifest.json")
    manifest = json.loads(path.read_text())
    for key in ("picked", "blanks", "unresolved", "requeued"):
        del manifest[key]
    path.write_text(json.dumps(manifest))
    return "gate", "--run", "new", "--qrels", "labels.txt", "--workspace", "none"


@pytest.mark.parametrize("rows", [40, 120])
def test_blank_rows_hold_the_verdict_up_until_they_are_counted(diffset, workbench, case, rows):
    filled, blank = without_most_zeros(case, queue(workbench, rows))
    record(workbench, case, filled)
    assert state(workbench).evidence().passed_over == set(blank)
    for gate in both_gates(diffset, 3):
        assert any(f"{len(blank)} pairs were passed over" in warning for warning in gate["warnings"])
    assert set(blank) <= set(queue(workbench))

    diffset("configure", "c", "--blanks", "irrelevant")
    counted = state(workbench).evidence()
    assert not counted.passed_over and not counted.picked and not set(blank) & set(queue(workbench))
    assert counted.graded == case.grades(filled + blank)
    assert follow_the_queue(workbench, case) == "worse"
    both_gates(diffset, 1)


def test_taken_at_face_value_the_same_grades_would_pass(workbench, case):
    filled, _ = without_most_zeros(case, queue(workbench, 120))
    assert settled(contrast_of(case.after(filled)), Measure("ndcg", 10), -0.012).holds


def on_the_page(workbench, case, listed, left):
    contents = state(workbench).contents
    entries = [
        {
            "id": f"r{n}",
            "pair": contents.token(pair),
            "kind": "skip" if pair in left else "grade",
            "grade": case.grade(pair),
        }
        for n, pair in enumerate(listed)
    ]
    workbench.labelling.submit("c", "ada", entries)


@pytest.mark.parametrize("answer_for", ["these-queries", "new-queries"])
def test_the_next_step_is_the_skipped_pairs_when_more_grades_would_not_help(
    diffset, workbench, case, answer_for
):
    diffset("configure", "c", "--answer-for", answer_for)
    _, left = without_most_zeros(case, listed := queue(workbench, 120))
    on_the_page(workbench, case, listed, left)
    report = diffset("report", "c", "--json").json
    assert report["answer"]["labels_needed"] >= report["answer"]["held_up_by"] == len(left)
    assert f"First have the {len(left)} passed-over pairs graded" in report["next_step"]["text"]
    assert all(gate["labels_needed"] >= len(left) for gate in both_gates(diffset, 3))
    assert set(map(tuple, workbench.labelling.queue("c", len(left), "bo").pairs)) == set(left)
    cards = workbench.labelling.hand_out("c", "bo").cards
    assert cards and {card.pair for card in cards} <= set(map(state(workbench).contents.token, left))

    record(workbench, case, left, "bo")
    assert not state(workbench).answer.held_up_by


def test_one_skipped_pair_does_not_turn_anyone_away_from_the_queue(workbench, case):
    listed = queue(workbench, 30)
    on_the_page(workbench, case, listed, listed[:1])
    found = state(workbench).answer
    assert found.delta is not None and not found.may_stop and not found.held_up_by


def test_pairs_that_one_cannot_judge_wait_for_another_labeller(diffset, workbench, case):
    _, left = without_most_zeros(case, listed := queue(workbench, 120))
    on_the_page(workbench, case, listed, left)
    diffset("configure", "c", "--blanks", "irrelevant")
    assert state(workbench).evidence().passed_over == set(left)
    both_gates(diffset, 3)
    diffset(*as_first_release_wrote(), status=3)

    record(workbench, case, left, "bo")
    assert not state(workbench).evidence().picked
    assert follow_the_queue(workbench, case) == "worse"


@pytest.mark.parametrize("first", [0, 20])
@pytest.mark.parametrize("count", [25, 999])
def test_a_file_of_relevant_pairs_teaches_the_forecast_nothing(diffset, workbench, case, first, count):
    if first:
        record(workbench, case, queue(workbench, first))
    relevant = [pair for pair in state(workbench).queued() if case.grade(pair)]
    chosen = random.Random(0).sample(relevant, min(count, len(relevant)))
    record(workbench, case, chosen)
    assert state(workbench).evidence().picked == dict.fromkeys(chosen, first)
    for reply in (*both_gates(diffset, 3), diffset("report", "c", "--json").json):
        assert any(f"did not ask for {len(chosen)} of the" in text for text in reply["warnings"]) == (
            not first
        )
    assert follow_the_queue(workbench, case) == "worse"


def test_a_listing_still_counts_after_the_queue_has_been_planned_again(workbench, case):
    listed = queue(workbench, 100)
    for labeller, part in (("bo", listed[40:70]), ("ada", listed[:10]), ("ada", listed[10:40])):
        record(workbench, case, part, labeller)
        queue(workbench, 20)
        evidence = state(workbench).evidence()
        assert not evidence.picked and not evidence.passed_over


def test_a_listing_from_another_workspace_counts(workbench, case, tmp_path):
    with Workbench(tmp_path / "other") as other:
        other.comparisons.create("base", "new", name="c", scope="union")
        record(workbench, case, queue(other, 30))
    assert not state(workbench).evidence().picked


def test_whole_queries_are_a_sample_only_when_taken_in_turn(workbench, case):
    def whole(query_ids):
        return [pair for pair in state(workbench).queued() if pair[0] in query_ids]

    record(workbench, case, whole(case.start.query_ids[:6]))
    assert not state(workbench).evidence().picked
    gains = dict(zip(case.start.query_ids, case.deltas(case.truth), strict=True))
    best = whole(sorted(case.start.query_ids[8:], key=gains.get)[-6:])
    record(workbench, case, best)
    assert state(workbench).evidence().picked.keys() == set(best)


def test_blanks_travel_in_a_bundle_and_go_with_a_withdrawal(workbench, case, tmp_path):
    filled, blank = without_most_zeros(case, queue(workbench, 40))
    record(workbench, case, filled)
    with Workbench(tmp_path / "other") as other:
        other.bundles.merge(workbench.bundles.export("c", tmp_path / "c.diffset").path)
        assert state(other).evidence().passed_over == set(blank)
    workbench.review.withdraw("c", "ada")
    assert not state(workbench).evidence().passed_over


def test_an_export_of_the_first_release_keeps_a_tidy_verdict(diffset, workbench, case):
    follow_the_queue(workbench, case)
    assert both_gates(diffset, 1)[0]["gates"][0]["basis"] == "forecast"
    diffset(*as_first_release_wrote(), status=1)


def test_an_export_of_the_first_release_with_blanks_does_not_pass(diffset, workbench, case):
    record(workbench, case, without_most_zeros(case, queue(workbench, 120))[0])
    both_gates(diffset, 3)
    diffset(*as_first_release_wrote(), status=3)


def test_picked_grades_for_most_pairs_give_the_bounds_as_the_forecast(workbench, case):
    queued = state(workbench).queued()
    chosen = random.Random(0).sample(queued, len(queued) * 2 // 3)
    workbench.comparisons.create("base", "new", name="earlier", scope="union")
    workbench.labelling.record("earlier", case.grades(chosen), labeller="ada")
    workbench.comparisons.configure("c", pool="ids")
    contrast, measure = state(workbench).contrast, Measure("ndcg", 10)
    assert contrast.evidence.picked.keys() == set(chosen) and not contrast.analysis.can_forecast
    assert contrast.forecast(measure).interval == contrast.bounds(measure)
    assert settled(contrast, measure, -0.012).basis != "forecast"
