"""Which grades of one comparison count in another."""

import pandas as pd
import pytest

from judging import JudgingError, Workbench
from tests.small import DOCS, NEW, OLD, QUERIES, answer, create, state, undo

TOP = ("q1", "top")
THIRD = NEW | {"q2": ["low", "kept", "end"]}


def pooling(workbench, name="second", **changes):
    return create(workbench, name, **{"candidate": THIRD, "pool": "texts"} | changes)


def grade_in(workbench, name="second", pair=TOP):
    return state(workbench, name).standing(pair).grade


@pytest.fixture
def first(workbench):
    create(workbench, "first")
    return answer(workbench, "labeller-a", TOP, 3, "first")


def test_everything_that_happens_to_a_grade_carries_over(workbench, first):
    assert pooling(workbench).reused == 1
    corrected = answer(workbench, "labeller-a", TOP, 1, "first")
    assert grade_in(workbench) == 1
    undo(workbench, "labeller-a", corrected, "first")
    assert grade_in(workbench) == 3
    workbench.review.adjudicate("first", *TOP, 2)
    assert grade_in(workbench) == 2
    workbench.review.reopen("second", *TOP)
    assert grade_in(workbench, "first") == 3
    workbench.review.withdraw("first", "labeller-a")
    assert (grade_in(workbench), pooling(workbench, "third").reused) == (None, 0)
    answer(workbench, "labeller-b", ("q2", "low"), 2, "first")
    assert state(workbench, "second").graded == {"q2": {"low": 2}}
    assert [event.origin for event in state(workbench, "second").events] == ["qrels-v1-diffonly"]


def test_an_open_queue_follows_the_pool(workbench, first):
    pooling(workbench)
    token = state(workbench, "second").contents.token(TOP)

    def handed():
        return {card.pair for card in workbench.labelling.hand_out("second", "labeller-b", count=20).cards}

    assert token not in handed()
    undo(workbench, "labeller-a", first, "first")
    assert token in handed()


def test_another_process_is_followed(workbench, first):
    pooling(workbench)
    assert grade_in(workbench) == 3
    with Workbench(workbench.workspace.path) as other:
        answer(other, "labeller-a", TOP, 0, "first")
    assert grade_in(workbench) == 0


def test_a_labeller_can_undo_their_grade_from_where_it_is_reused(workbench, first):
    pooling(workbench)
    (own,) = workbench.labelling.own_grades("second", "labeller-a")
    undo(workbench, "labeller-a", own.request_id, "second")
    assert grade_in(workbench, "first") is grade_in(workbench) is None
    assert workbench.upkeep.check().problems == ()


def test_the_same_grade_given_here_outlives_the_pooled_one(workbench, first):
    pooling(workbench)
    assert workbench.labelling.record("second", {"q1": {"top": 3}}, labeller="labeller-a").saved == 1
    workbench.removal.delete("first")
    assert grade_in(workbench) == 3


@pytest.mark.parametrize(("description", "reused"), [("The  Animal", 1), ("the car", 0), ("", 0)])
def test_a_query_is_its_text_and_its_description(workbench, description, reused):
    def described(words):
        return pd.DataFrame({"query_id": list(QUERIES), "text": list(QUERIES.values()), "description": words})

    create(workbench, "first", queries=described("the animal"))
    answer(workbench, "labeller-a", TOP, 3, "first")
    assert pooling(workbench, queries=described(description), reuse=True).reused == reused


@pytest.mark.parametrize(
    ("graded", "other", "reused"),
    [
        ({"text": "Oak desk"}, {"text": "Oak desk"}, 1),
        (
            {"text": "Oak desk", "url": "https://shop.example/1"},
            {"text": "Oak desk", "url": "https://shop.example/2"},
            0,
        ),
        ({"title": "Oak desk", "text": ""}, {"title": "Oak desk", "text": ""}, 0),
    ],
)
def test_two_ids_are_one_document_only_with_a_body_and_one_url(workbench, graded, other, reused):
    def compare(name, doc_id, document):
        docs = pd.DataFrame([{"doc_id": doc_id, **document}, {"doc_id": "x", **dict.fromkeys(document, "x")}])
        given = {"name": name, "docs": docs, "queries": {"q": "desk"}, "pool": "texts"}
        return workbench.comparisons.create({"q": ["x"]}, {"q": [doc_id]}, **given)

    compare("first", "a", graded)
    answer(workbench, "labeller-a", ("q", "a"), 3, "first")
    assert compare("other id", "b", other).reused == reused
    assert compare("same id", "a", graded).reused == 1


@pytest.mark.parametrize("missing", ["docs", "queries"])
def test_ids_stand_in_only_when_reuse_is_asked_for(workbench, missing):
    create(workbench, "first", **{missing: None})
    answer(workbench, "labeller-a", TOP, 3, "first")
    offered = pooling(workbench, **{missing: None})
    assert (offered.reused, offered.reusable, offered.reusable_by_id) == (0, 1, 1)
    taken = workbench.comparisons.reuse("second")
    assert taken.reused == 1
    assert any("by their ids" in warning for warning in taken.warnings)


def test_a_grade_given_without_texts_is_pooled_once_they_are_added(workbench):
    create(workbench, "first", docs=None, queries=None)
    answer(workbench, "labeller-a", TOP, 3, "first")
    assert pooling(workbench).reused == 0
    create(workbench, "first")
    assert grade_in(workbench) == 3


def test_other_guidelines_are_mentioned_even_if_they_were_changed_since(workbench, first):
    assert not pooling(workbench).warnings
    for name in ("first", "second"):
        workbench.comparisons.configure(name, guidelines="Be strict.")
    assert any("other guidelines" in one for one in workbench.reports.report("second").warnings)


def test_a_models_grade_stays_a_models(workbench):
    create(workbench, "first")
    workbench.labelling.record("first", {"q1": {"top": 3}}, labeller="model-a", model=True)
    assert pooling(workbench).reused == 0
    assert len(state(workbench, "second").standing(TOP).model_answers) == 1
    workbench.comparisons.configure("second", count_model_grades=True)
    assert state(workbench, "second").standing(TOP).rests_on_model


def test_only_its_own_grades_hold_a_comparison_to_its_scale(workbench, first):
    pooling(workbench)
    assert workbench.comparisons.configure("second", scale="0-4").reused == 0
    with pytest.raises(JudgingError, match="present scale"):
        workbench.comparisons.configure("first", scale="0-4")


def test_the_queue_offers_the_pool_where_it_is_off(workbench, first, diffset):
    assert create(workbench, "second", candidate=THIRD, pool="off").reused == 0
    assert "already graded 1 queued pair" in diffset("queue", "second").stderr
    assert "`diffset reuse second`" in diffset("queue", "second", "--json").json["warnings"][0]
    diffset("reuse", "second")
    assert not diffset("queue", "second", "--json").json["warnings"]


def test_python_draws_on_the_pool_unless_a_comparison_was_told_otherwise(workbench, first):
    import diffset

    def compare(**more):
        given = {"queries": QUERIES, "docs": DOCS, "workspace": workbench.workspace.path}
        with diffset.compare(OLD, THIRD, name="second", **given, **more) as comparison:
            return comparison.workload.reused

    assert [compare(), compare(pool="off"), compare()] == [1, 0, 0]


def test_an_export_is_a_snapshot_and_can_be_repeated_when_the_pool_shrinks(workbench, first, tmp_path):
    pooling(workbench)
    assert workbench.versions.export("second", tmp_path).grades == 1
    workbench.review.withdraw("first", "labeller-a")
    assert workbench.versions.export("second", tmp_path).grades == 0


def test_what_is_undone_abroad_stays_undone_at_home(workbench, first, tmp_path):
    pooling(workbench)
    with Workbench(tmp_path / "away") as away:
        away.bundles.merge(workbench.bundles.export("second", tmp_path).path)
        (own,) = away.labelling.own_grades("second", "labeller-a")
        undo(away, "labeller-a", own.request_id, "second")
        workbench.bundles.merge(away.bundles.export("second", tmp_path).path)
    assert (grade_in(workbench, "first"), grade_in(workbench)) == (3, None)
    assert workbench.upkeep.check().problems == ()


def test_a_pooled_grade_that_is_kept_for_a_corrected_text_still_follows(workbench, first, tmp_path):
    pooling(workbench)
    with Workbench(tmp_path / "away") as away:
        away.bundles.merge(workbench.bundles.export("second", tmp_path).path)
        workbench.comparisons.add("second", docs={"top": "Text of top."}, keep_grades=True)
        assert grade_in(workbench) == 3
        answer(workbench, "labeller-a", TOP, 1, "first")
        away.bundles.merge(workbench.bundles.export("second", tmp_path).path, take_settings=True)
        assert grade_in(workbench) == grade_in(away) == 1
    workbench.review.withdraw("first", "labeller-a")
    assert grade_in(workbench) is None


def test_a_persons_pooled_grade_replaces_a_models_in_the_base(workbench):
    create(workbench, "first", count_model_grades=True)
    workbench.labelling.record("first", {"q1": {"top": 3}}, labeller="model-a", model=True)
    pooling(workbench, qrels=workbench.versions.promote("first").name)
    answer(workbench, "labeller-a", TOP, 0, "first")
    assert grade_in(workbench) == 0
