import pandas as pd
import pytest

from judging import JudgingError
from tests.example import read_qrels
from tests.small import BASE, DOCS, NEW, OLD, QUERIES, answer, create, state

THIRD = NEW | {"q2": ["low", "kept", "end"]}


def grades_of(workbench, version, folder):
    return read_qrels(workbench.versions.export(version, folder).path)


@pytest.mark.parametrize("through_a_file", [False, True])
def test_a_chunk_id_keeps_the_grade_of_each_of_its_texts(workbench, tmp_path, through_a_file):
    texts = {"S": "Short chunk.", "L": "A longer chunk.", "T": "A third chunk."}

    def compare(old, new, qrels):
        run = {"q": ["faq1#0"]}
        docs = {
            f"{role}_docs": {"faq1#0": texts[one]} for role, one in (("baseline", old), ("candidate", new))
        }
        return workbench.comparisons.create(
            run, run, name=old + new, qrels=qrels, queries={"q": "why"}, unit="chunk", **docs
        )

    compare("S", "L", {"q": {"faq1#0": 3}})
    (pair,) = state(workbench, "SL").queued()
    answer(workbench, "labeller-a", pair, 0, "SL")
    promoted = workbench.versions.promote("SL").name
    if through_a_file:
        promoted = workbench.versions.export(promoted, tmp_path / "later.jsonl").path
        assert "by ids alone" in " ".join(workbench.score({"q": ["faq1#0"]}, promoted).warnings)

    assert compare("L", "T", promoted).queued == 1
    assert state(workbench, "LT").contents.base["q"] == {"faq1#0": 0}
    assert compare("L", "S", promoted).queued == 0
    main = workbench.reports.report("LS").main
    assert (main.baseline, main.candidate) == (0, 1)
    assert compare("T", "S", promoted).queued == 1


def test_a_version_knows_which_grades_are_a_models(workbench, tmp_path):
    create(workbench, count_model_grades=True)
    workbench.labelling.record("c", {"q1": {"top": 3, "low": 2}}, labeller="model-a", model=True)
    answer(workbench, "labeller-a", ("q1", "low"), 0)
    version = workbench.versions.promote("c")
    assert "1 grade came from a model" in version.warnings[0]
    rows = pd.read_parquet(workbench.versions.export(version.name, tmp_path / "v.parquet").path).query(
        "query_id == 'q1'"
    )
    assert dict(zip(rows.doc_id, rows.source, strict=True)) == {
        "kept": "person",
        "low": "person",
        "top": "model",
    }
    create(workbench, "later", candidate=THIRD, qrels=version.name)
    assert state(workbench, "later").contents.base_by_model == {("q1", "top")}
    assert any("model-labelled" in one for one in workbench.reports.report("later").warnings)
    assert workbench.upkeep.check().problems == ()


@pytest.mark.parametrize("arguments", [["first", "second"], ["second", "first", "second"], ["--all"]])
def test_several_comparisons_are_resolved_together(workbench, diffset, tmp_path, arguments):
    create(workbench, "first")
    create(workbench, "second", candidate=THIRD)
    create(workbench, "ungraded", scale="binary")
    workbench.labelling.record(
        "second", {"q1": {"top": 3, "low": 3}, "q2": {"low": 1}}, labeller="labeller-a"
    )
    workbench.labelling.record("first", {"q1": {"top": 2}, "q2": {"top": 2}}, labeller="labeller-a")
    workbench.labelling.record("first", {"q1": {"low": 1}}, labeller="labeller-b")
    made = diffset("promote", *arguments, "--json").json
    assert made["comparison"] == "first, second"
    assert grades_of(workbench, made["version"], tmp_path) == BASE | {
        "q1": {"kept": 3, "top": 2, "low": 1},
        "q2": {"kept": 3, "top": 2, "low": 1},
    }


def test_the_newest_text_keeps_a_documents_id(workbench, tmp_path):
    for name, docs, grade in (("first", DOCS, 3), ("second", DOCS | {"top": "Rewritten"}, 0)):
        create(workbench, name, docs=docs)
        answer(workbench, "labeller-a", ("q1", "top"), grade, name)
    version = workbench.versions.promote(None)
    assert grades_of(workbench, version.name, tmp_path)["q1"]["top"] == 0
    assert "older text" in version.warnings[0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"scale": "binary"}, "is graded 0, 1"),
        ({"queries": QUERIES | {"q1": "other"}}, "'q1' has another text"),
    ],
)
def test_comparisons_that_ask_different_things_are_refused(workbench, changes, cause):
    create(workbench, "first")
    create(workbench, "second", **changes)
    for name in ("first", "second"):
        answer(workbench, "labeller-a", ("q1", "top"), 1, name)
    with pytest.raises(JudgingError, match=cause):
        workbench.versions.promote(None)


def test_promote_needs_names_or_the_pool_and_some_grades(workbench, diffset):
    workbench.comparisons.create(OLD, NEW, name="c")
    diffset("promote", status=2)
    diffset("promote", "c", "--all", status=2)
    assert "no grades" in diffset("promote", "--all", status=2).stderr


def test_a_main_version_with_a_comparisons_name_can_be_exported(workbench, tmp_path):
    create(workbench)
    answer(workbench, "labeller-a", ("q1", "top"), 1)
    workbench.versions.promote("c", "c")
    assert [workbench.versions.export("c", tmp_path, main_version=main).grades for main in (False, True)] == [
        1,
        4,
    ]


def test_an_export_that_is_given_as_base_qrels_is_listed_once(workbench, tmp_path):
    create(workbench)
    answer(workbench, "labeller-a", ("q1", "top"), 1)
    create(workbench, "again", qrels=workbench.versions.export("c", tmp_path).path)
    assert [one.name for one in workbench.versions.list()].count("qrels-v1-diffonly") == 1


def test_an_export_replaces_only_an_export(workbench, diffset, tmp_path):
    create(workbench)
    (tmp_path / "notes.txt").write_text("Mine")
    assert "left as it is" in diffset("export", "c", "-o", "notes.txt", status=2).stderr
    assert (tmp_path / "notes.txt").read_text() == "Mine"
    answer(workbench, "labeller-a", ("q1", "top"), 1)
    for _ in range(2):
        diffset("export", "c", "-o", "out.txt")
