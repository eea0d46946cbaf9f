"""Deleting, renaming and erasing."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

from judging import JudgingError, Workbench
from judging.cli.main import main
from tests.residue import files_with
from tests.small import DOCS, NEW, OLD, QUERIES, answer, create, state

TOP = ("q1", "top")
THIRD = NEW | {"q2": ["low", "kept", "end"]}
SECRET = "zq-0451-private"
PRIVATE = f"The account number of this customer is {SECRET}."


@pytest.fixture
def two(workbench):
    create(workbench, "first", docs=DOCS | {"top": PRIVATE})
    create(workbench, "second", candidate=THIRD, docs=DOCS | {"top": PRIVATE}, pool="texts")
    answer(workbench, "labeller-a", TOP, 3, "first", note=f"It gives {SECRET}")
    answer(workbench, "labeller-a", ("q1", "was"), 1, "first", note="Harmless")


def names(workbench):
    return [one.name for one in workbench.comparisons.list()]


def asked(*arguments, reply):
    return CliRunner().invoke(main, list(arguments), input=reply)


class TestDelete:
    @pytest.mark.parametrize("reply", ["", "n\n", "\n"])
    def test_it_says_what_will_go_and_asks(self, workbench, two, diffset, reply):
        refused = asked("delete", "first", reply=reply)
        assert refused.exit_code == 2
        assert "2 by labeller-a" in refused.stderr
        assert "second uses its grades for 2 pairs" in refused.stderr
        assert names(workbench) == ["second", "first"]
        assert json.loads(asked("delete", "first", "--json", reply="y\n").stdout)["used_by"] == {"second": 2}
        assert (names(workbench), state(workbench, "second").graded) == (["second"], {})

    def test_it_leaves_what_others_need_and_nothing_else(self, workbench, two, diffset):
        promoted = workbench.versions.promote("first").name
        diffset("delete", "first", "--yes")
        assert workbench.comparisons.stored_inputs()["run"] == ("candidate-2", "baseline")
        assert workbench.upkeep.check().problems == ()
        assert "is used by second" in diffset("delete", "baseline", "--yes", status=2).stderr
        for name in ("second", promoted, "qrels"):
            diffset("delete", name, "--yes")
        assert not list(workbench.workspace.bulk.folder.iterdir())
        assert files_with(SECRET, workbench.workspace.path) == []
        assert create(workbench, "first").graded == 0

    def test_a_damaged_comparison_can_be_deleted(self, workbench, two):
        workbench.workspace.bulk.path("run", state(workbench, "first").record.candidate_hash).unlink()
        workbench.removal.delete("first")
        assert workbench.upkeep.check().problems == ()

    def test_a_file_that_another_import_counts_on_survives(self, workbench, two):
        store, file = workbench.workspace.bulk, state(workbench, "first").record.candidate_hash
        with store.staging() as staging:
            assert staging.add("run", list(store.rows("run", file))) == file
            workbench.removal.delete("first")
            with staging.published():
                assert list(store.rows("run", file))


def test_renaming_keeps_the_grades_and_refuses_a_taken_name(workbench, two, diffset):
    promoted = workbench.versions.promote("first").name
    for taken in ("second", "qrels-v2-diffonly", " "):
        diffset("rename", "first", taken, status=2)
    assert diffset("rename", "first", "naïve 'one'", "--json").json["name"] == "naïve 'one'"
    assert state(workbench, "naïve 'one'").graded == state(workbench, "second").graded != {}
    assert {one.name: one.comparison for one in workbench.versions.list()}[promoted] == "naïve 'one'"
    with pytest.raises(JudgingError, match="Unknown comparison"):
        state(workbench, "first")


class TestErase:
    def test_the_text_is_in_no_file_and_the_grades_still_count(self, workbench, two, diffset, tmp_path):
        (elsewhere := tmp_path / "else" / "where").mkdir(parents=True)
        older = [workbench.upkeep.backup(elsewhere).path, workbench.bundles.export("second", elsewhere).path]
        before = [state(workbench, name).graded for name in ("first", "second")]
        assert asked("erase", "--doc", "top", reply="n\n").exit_code == 2
        assert "workbench.duckdb" in " ".join(files_with(SECRET, workbench.workspace.path))

        erased = diffset("erase", "--doc", "top", "--yes", "--json").json
        assert (erased["texts"], erased["notes"], erased["backups"]) == (1, 1, list(map(str, older)))
        assert str(older[0]) in erased["warnings"][0]
        later = [workbench.upkeep.backup(tmp_path).path, workbench.bundles.export("second", tmp_path).path]
        assert files_with(SECRET, workbench.workspace.path, *later) == []
        assert [state(workbench, name).graded for name in ("first", "second")] == before
        assert [event.note for event in state(workbench, "first").events] == ["", "Harmless"]
        assert workbench.upkeep.check().problems == ()
        assert diffset("erase", "--doc", "top", "--yes", "--json").json["texts"] == 0
        with Workbench(tmp_path / "away") as away:
            away.bundles.merge(later[1])
            assert state(away, "second").graded == before[1]

    def test_neither_an_older_bundle_nor_a_repeat_brings_it_back(self, workbench, two, tmp_path):
        older = workbench.bundles.export("first", tmp_path).path
        workbench.removal.erase(docs=["top"], queries=["q1"])
        assert workbench.bundles.merge(older).added == 0
        assert create(workbench, "first", docs=None, queries=None).graded == 2
        assert ("q2", "top") not in state(workbench, "first").queued()
        for words in (SECRET, QUERIES["q1"]):
            assert files_with(words, workbench.workspace.path) == []

    def test_what_cannot_be_read_is_not_handed_out(self, workbench, two):
        workbench.removal.erase(docs=["top"])
        cards = workbench.labelling.hand_out("first", "labeller-b", count=20).cards
        assert len(cards) == workbench.comparisons.workload("first").queued == 5
        assert not any("erased" in card.text for card in cards)
        assert "1 pair cannot be graded" in " ".join(workbench.reports.report("first").warnings)

    def test_a_query_goes_with_its_description_under_any_id(self, workbench):
        for name, query_id in (("first", "q1"), ("second", "other")):
            queries = pd.DataFrame(
                [{"query_id": query_id, "text": f"who is {SECRET}", "description": f"about {SECRET}"}]
            )
            runs = [{query_id: run["q1"]} for run in (OLD, NEW)]
            workbench.comparisons.create(*runs, name=name, queries=queries, docs=DOCS, pool="texts")
        answer(workbench, "labeller-a", TOP, 3, "first", note=SECRET)
        assert workbench.removal.erase(queries=["q1"]).queries == ("other", "q1")
        assert files_with(SECRET, workbench.workspace.path) == []
        assert state(workbench, "second").graded == {"other": {"top": 3}}

    @pytest.mark.parametrize("unit", ["document", "chunk"])
    @pytest.mark.parametrize("doc_id", ["faq", "faq#1"])
    def test_a_chunk_goes_from_whatever_was_made_of_it(self, workbench, unit, doc_id):
        old, new = {"q": ["faq#0", "faq#1", "a#0"]}, {"q": ["b#0", "faq#1", "faq#0"]}
        texts = {"faq#0": "Opening hours", "a#0": "About a", "b#0": "About b"}
        workbench.comparisons.create(
            old, new, name="c", queries={"q": "why"}, unit=unit, parent_separator="#" if unit == "document" else None,
            baseline_docs=texts | {"faq#1": SECRET}, candidate_docs=texts | {"faq#1": SECRET + " again"},
        )  # fmt: skip
        workbench.removal.erase(docs=[doc_id])
        assert files_with(SECRET, workbench.workspace.path) == []
        assert files_with("About b", workbench.workspace.path)
        assert workbench.upkeep.check().problems == ()

    def test_titles_and_urls_go_and_products_stay_apart(self, workbench):
        def compare(name, doc_id):
            rows = [
                {"doc_id": one, "title": SECRET, "text": "Oak", "url": f"https://shop.example/{SECRET}/{one}"}
                for one in "ab"
            ]
            given = {"name": name, "docs": pd.DataFrame(rows), "queries": {"q": "desk"}, "pool": "texts"}
            workbench.comparisons.create({"q": ["a"]}, {"q": [doc_id, "a"]}, scope="union", **given)

        compare("first", "b")
        compare("second", "b")
        answer(workbench, "labeller-a", ("q", "a"), 3, "first")
        assert workbench.removal.erase(docs=["a"]).docs == ("a", "b")
        assert files_with(SECRET, workbench.workspace.path) == []
        assert state(workbench, "second").graded == {"q": {"a": 3}}

    def test_a_slip_in_an_id_erases_nothing(self, workbench, two, diffset):
        assert "'tpo'" in diffset("erase", "--doc", "top", "--doc", "tpo", "--yes", status=2).stderr
        assert "--doc or --query" in diffset("erase", "--yes", status=2).stderr
        assert files_with(SECRET, workbench.workspace.bulk.folder)


def test_a_replaced_text_is_in_no_file(workbench, two, tmp_path):
    answer(workbench, "labeller-b", TOP, 3, "first", note=f"It says: {PRIVATE}")
    older = workbench.upkeep.backup(tmp_path).path
    redacted = DOCS | {"top": "The account number is withheld."}
    warnings = " ".join(create(workbench, "first", docs=redacted).warnings)
    assert "but not in second" in warnings
    assert str(older) in warnings
    create(workbench, "second", candidate=THIRD, docs=redacted)
    assert files_with(PRIVATE, workbench.workspace.path, workbench.upkeep.backup(tmp_path).path) == []
    assert workbench.upkeep.check().problems == ()
    assert workbench.removal.erase(docs=["top"], dry_run=True).backups.count(str(older)) == 1
