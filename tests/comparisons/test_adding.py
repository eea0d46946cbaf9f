import json

import pytest

from judging import JudgingError, ReadOptions, Workbench
from judging.state.comparison import load_state
from tests.comparisons.test_chunks import LARGE, LARGE_TEXTS, SMALL, SMALL_TEXTS, texts_queued
from tests.comparisons.test_many_runs import DOCS, RUNS, queued, write_run

QUERIES = {"q1": "first", "q2": "second", "same": "third"}


def grade_all(workbench, name="c", grade=2):
    workbench.labelling.record(
        name, workbench.labelling.queue(name).to_frame().assign(grade=grade), labeller="ann"
    )


def graded(workbench, name="c"):
    return sorted(doc for row in load_state(workbench.workspace, name).graded.values() for doc in row)


def holds(workspace, text):
    import pyarrow.parquet as pq

    return any(text in str(pq.read_table(file).to_pylist()) for file in workspace.path.glob("data/*.parquet"))


@pytest.fixture
def files(tmp_path):
    (tmp_path / "docs.json").write_text(json.dumps(DOCS))
    return {name: write_run(tmp_path / f"{name}.trec", lists) for name, lists in RUNS.items()}


@pytest.fixture
def made(workbench, files, tmp_path):
    """Two runs, with a, b and c graded."""
    made = workbench.comparisons.create(
        files["base"], files["one"], name="c", queries=QUERIES, docs=tmp_path / "docs.json", scope="union"
    )
    grade_all(workbench)
    return made


class TestRuns:
    def test_a_run_adds_only_its_new_pairs_with_their_texts(self, workbench, made, files):
        after = workbench.comparisons.add("c", files["two"])
        assert (after.runs, after.version, after.graded) == (tuple(RUNS), made.version, 3)
        assert texts_queued(workbench) == {key: DOCS[key] for key in "def"}
        assert not workbench.upkeep.check().problems

    def test_it_is_then_the_comparison_that_all_three_would_make(self, workbench, made, files):
        workbench.comparisons.add("c", files["two"])
        assert workbench.comparisons.create(*files.values(), queries=QUERIES).name == "c"

    def test_without_the_first_documents_it_says_what_has_no_text(self, workbench, made, files, tmp_path):
        (tmp_path / "docs.json").unlink()
        assert workbench.comparisons.add("c", files["two"]).without_text == 1
        assert workbench.comparisons.add("c", docs={"d": "late"}).without_text == 0

    def test_a_name_that_is_taken(self, workbench, made, files, tmp_path):
        other = write_run(tmp_path / "later" / "one.trec", RUNS["two"])
        for run, how in ((files["one"], "the same results"), (other, "other results for 2 queries")):
            with pytest.raises(JudgingError, match=f"name 'one' already, with {how}"):
                workbench.comparisons.add("c", run)
        assert workbench.comparisons.add("c", other, run_names=["new"]).runs[-1] == "new"

    def test_a_run_is_dropped_and_comes_back_with_its_grades(self, diffset, workbench, made, files):
        diffset("add", "c", files["two"])
        grade_all(workbench)
        dropped = diffset("drop", "c", "one", "--json").json
        assert (dropped["runs"], dropped["queued"], dropped["warnings"]) == (["base", "two"], 0, [])
        assert graded(workbench) == list("abdef")
        assert "only two runs" in diffset("drop", "c", "two", status=2).stderr
        assert diffset("add", "c", "one", "--json").json["queued"] == 0
        assert graded(workbench) == list("abcdef")
        assert "is the baseline" in diffset("drop", "c", "base", status=2).stderr

    def test_a_labeller_whose_pairs_were_dropped_gets_others(self, workbench, made, files):
        workbench.comparisons.add("c", files["two"])
        assert len(workbench.labelling.hand_out("c", "bob").cards) == 3
        workbench.comparisons.drop("c", "two")
        assert not workbench.labelling.hand_out("c", "bob").cards

    def test_a_bundle_sent_out_before_still_merges(self, workbench, made, files, tmp_path):
        with Workbench(tmp_path / "away") as away:
            away.bundles.merge(workbench.bundles.export("c", tmp_path / "out.diffset").path)
            workbench.comparisons.add("c", files["two"])
            away.labelling.record("c", {"q1": {"a": 0}}, labeller="bob")
            back = workbench.bundles.merge(away.bundles.export("c", tmp_path / "back.diffset").path)
            assert (back.created, back.added, workbench.comparisons.workload("c").runs) == (
                False,
                1,
                tuple(RUNS),
            )
            grown = workbench.bundles.export("c", tmp_path / "grown.diffset").path
            assert "now has the bundle's runs" in " ".join(away.bundles.merge(grown).warnings)
            assert (len(away.comparisons.list()), queued(away)) == (1, queued(workbench))
            assert not away.upkeep.check().problems
            away.comparisons.drop("c", "two")
            fewer = away.bundles.export("c", tmp_path / "fewer.diffset").path
            assert "This workspace's stay" in " ".join(workbench.bundles.merge(fewer).warnings)
            workbench.bundles.merge(fewer, take_settings=True)
            assert workbench.comparisons.workload("c").runs == ("base", "one")


class TestQueries:
    def test_those_that_the_stored_runs_hold(self, workbench, files, tmp_path):
        runs = files["base"], files["two"]
        workbench.comparisons.create(
            *runs, name="c", queries={"q2": "second"}, docs=tmp_path / "docs.json", scope="union"
        )
        grade_all(workbench)
        after = workbench.comparisons.add("c", queries={"q1": "first"})
        assert (after.queries, after.graded) == (2, 2)
        assert texts_queued(workbench) == {key: DOCS[key] for key in "abd"}

    def test_those_whose_results_come_in_new_files(self, workbench, made, tmp_path):
        more = [
            write_run(tmp_path / "more" / f"{name}.trec", {"q3": [doc]})
            for name, doc in (("base", "g"), ("one", "h"))
        ]
        with pytest.raises(JudgingError, match=r"no results for the 1 new query \(q3\) from one,"):
            workbench.comparisons.add("c", more[0], queries={"q3": "fourth"})
        after = workbench.comparisons.add("c", *more, queries={"q3": "fourth"})
        assert (after.runs, after.queries, after.graded) == (("base", "one"), 4, 3)
        assert queued(workbench) == [("q3", "g"), ("q3", "h")]

    def test_a_chosen_set_does_not_grow_with_a_run(self, workbench, files):
        workbench.comparisons.create(files["base"], files["one"], name="c", queries={"q1": "first"})
        assert workbench.comparisons.add("c", *files.values()).queries == 1

    def test_a_graded_query_is_reworded_only_on_purpose(self, workbench, made):
        with pytest.raises(JudgingError, match="was graded as 'first'"):
            workbench.comparisons.add("c", queries={"q1": "frist"})
        assert workbench.comparisons.add("c", queries={"q1": "frist"}, keep_grades=True).graded == 3
        assert load_state(workbench.workspace, "c").contents.queries["q1"].text == "frist"


class TestTexts:
    def test_one_corrected_text_voids_its_own_grade_alone(self, workbench, made):
        after = workbench.comparisons.add("c", docs={"b": "corrected"})
        assert (after.graded, texts_queued(workbench)) == (2, {"b": "corrected"})
        assert not holds(workbench.workspace, "text of b") and holds(workbench.workspace, "text of a")

    def test_a_typo_keeps_grades_rulings_and_withdrawals(self, diffset, workbench, made, tmp_path):
        workbench.labelling.record("c", {"q1": {"b": 0, "c": 0}}, labeller="bob")
        workbench.review.adjudicate("c", "q1", "c", 3, by="cy")
        for text in ("fixed", "fixed again"):
            (tmp_path / "fix.json").write_text(json.dumps({"b": text, "c": text + "!"}))
            assert diffset("add", "c", "--docs", "fix.json", "--keep-grades", "--json").json["queued"] == 0
        assert load_state(workbench.workspace, "c").graded == {"q1": {"a": 2, "b": 0, "c": 3}}
        diffset("withdraw", "c", "bob")
        assert load_state(workbench.workspace, "c").graded["q1"]["b"] == 2
        assert not workbench.upkeep.check().problems

    @pytest.mark.parametrize("source", ["pool", "promoted"])
    def test_a_typo_keeps_grades_from_elsewhere(self, workbench, made, files, source):
        given = {"pool": "texts"} if source == "pool" else {"qrels": workbench.versions.promote("c").name}
        runs = files["one"], files["base"]
        assert workbench.comparisons.create(*runs, name="d", queries=QUERIES, docs=DOCS, **given).queued == 0
        for text in ("fixed", "fixed again"):
            assert workbench.comparisons.add("d", docs={"b": text}, keep_grades=True).queued == 0
        assert workbench.comparisons.add("d", docs={"b": "another thing"}).queued == 1

    def test_a_file_of_prices_changes_nothing_else(self, workbench):
        shop = [{"sku": key, "title": key.upper(), "brand": "Oak", "price": 5} for key in "ab"]
        options = ReadOptions(columns={"doc_id": "sku"}, show=("brand", "price"))
        workbench.comparisons.create({"q": ["a"]}, {"q": ["b"]}, name="c", docs=shop, options=options)
        grade_all(workbench)
        assert workbench.comparisons.add("c", docs=[{"sku": "a", "price": 7}]).queued == 0
        lists = workbench.reports.side_by_side("c", "q")
        assert (lists.baseline[0].document.title, lists.baseline[0].document.fields) == (
            "A",
            (("brand", "Oak"), ("price", "7")),
        )
        assert lists.candidate[0].document.fields == (("brand", "Oak"), ("price", "5"))

    def test_an_erased_text_stays_erased(self, workbench, made, files):
        workbench.removal.erase(docs=["a"])
        assert workbench.comparisons.add("c", files["two"]).graded == 3
        assert not holds(workbench.workspace, "text of a")


class TestChunks:
    def test_passages_change_only_where_nobody_has_graded(self, workbench):
        texts = {"baseline_docs": SMALL_TEXTS, "candidate_docs": LARGE_TEXTS}
        workbench.comparisons.create(SMALL, LARGE, name="c", parent_separator="#", scope="union", **texts)
        workbench.labelling.record("c", {"q": {"faq": 3}}, labeller="ann")
        third = {"faq#9": "more faq", "tour#9": "third tour"}
        assert workbench.comparisons.add("c", {"q": list(third)}, candidate_docs=third).graded == 1
        assert texts_queued(workbench)["tour"].split("\n\n[…]\n\n") == [
            "large tour",
            "small tour",
            "third tour",
        ]
        assert workbench.comparisons.add("c", docs={"terms#0": "new terms"}).graded == 1
        assert texts_queued(workbench)["terms"] == "new terms"

    def test_a_new_chunking_never_takes_an_old_text(self, workbench):
        workbench.comparisons.create({"q": ["c1"]}, {"q": ["c2"]}, name="c", docs={"c1": "one", "c2": "two"})
        grade_all(workbench)
        after = workbench.comparisons.add(
            "c", {"q": ["c1", "c9"]}, candidate_docs={"c1": "other", "c9": "two"}
        )
        assert (after.unit, after.graded, list(texts_queued(workbench).values())) == ("chunk", 2, ["other"])
        with pytest.raises(JudgingError, match="cannot be matched by its ids"):
            workbench.comparisons.add("c", {"q": ["c1"]})
        with pytest.raises(JudgingError, match="not known which to replace"):
            workbench.comparisons.add("c", docs={"c1": "fixed"})

    def test_a_twin_keeps_the_grade_of_one_that_is_dropped(self, workbench):
        runs = {"q": ["a"]}, {"q": ["x", "y"]}, {"q": ["y"]}
        workbench.comparisons.create(*runs, name="c", docs={"a": "A", "x": "same", "y": "same"}, unit="chunk")
        grade_all(workbench)
        assert workbench.comparisons.drop("c", "candidate").queued == 0

    def test_a_dropped_runs_text_is_not_shown_for_a_later_one(self, workbench):
        workbench.comparisons.create(
            {"q": ["a"]}, {"q": ["b"]}, name="c", docs={"a": "A", "b": "B"}, unit="chunk"
        )
        workbench.comparisons.add(
            "c", {"q": ["x", "a"]}, run_names=["third"], candidate_docs={"x": "X", "a": "other"}
        )
        grade_all(workbench)
        assert "give its file" in " ".join(workbench.comparisons.drop("c", "third").warnings)
        assert "third" not in workbench.comparisons.stored_inputs()["run"]
        workbench.comparisons.add("c", {"q": ["x"]}, candidate_docs={"x": "another X"})
        assert texts_queued(workbench) == {"x": "another X"}
