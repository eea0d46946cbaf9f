"""A file never undoes a newer answer in silence."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from judging import Workbench
from judging.comparisons import Stored
from tests.small import PAIRS, QUERIES, answer, create, state

FIRST, SECOND, THIRD = PAIRS[:3]


@pytest.fixture
def fill(workbench, tmp_path):
    create(workbench)
    path = tmp_path / "queue.xlsx"
    workbench.labelling.queue("c").write(path)

    def and_record(grades, **options):
        book = openpyxl.load_workbook(path)
        header, *rows = book.worksheets[0].iter_rows()
        place = {cell.value: number for number, cell in enumerate(header)}
        for row in rows:
            row[place["grade"]].value = grades.get((row[place["query_id"]].value, row[place["doc_id"]].value))
        book.save(path)
        return workbench.labelling.record("c", path, labeller="a", **options)

    return and_record


def grades(workbench):
    now = state(workbench)
    return [now.standing(pair).grade for pair in (FIRST, SECOND, THIRD)]


def test_answers_on_the_page_stay_until_the_file_is_chosen(workbench, fill):
    fill({FIRST: 1})
    answer(workbench, "a", FIRST, 3)
    answer(workbench, "a", SECOND, 2)
    finished = {FIRST: 1, SECOND: 0, THIRD: 1}
    recorded = fill(finished)
    assert (recorded.saved, grades(workbench)) == (1, [3, 2, 1])
    assert {(one.query_id, one.doc_id): (one.kept, one.in_file) for one in recorded.conflicts} == {
        FIRST: (3, 1),
        SECOND: (2, 0),
    }
    assert "--overwrite" in recorded.warnings[0]
    assert not fill(finished, overwrite=True).conflicts
    assert grades(workbench) == [1, 0, 1]


def test_a_workbook_corrects_itself_but_not_a_later_file(workbench, fill):
    fill({FIRST: 1, SECOND: 1})
    workbench.labelling.record("c", {SECOND[0]: {SECOND[1]: 3}}, labeller="a")
    assert len(fill({FIRST: 2, SECOND: 1}).conflicts) == 1
    assert grades(workbench) == [2, 3, None]


def test_another_file_corrects_the_page_unless_it_repeats_what_the_page_corrected(workbench):
    create(workbench)
    for grade, kept in ((1, 1), (1, 3), (2, 2)):
        answer(workbench, "a", FIRST, 3)
        workbench.labelling.record("c", {FIRST[0]: {FIRST[1]: grade}}, labeller="a")
        assert grades(workbench)[0] == kept


@pytest.mark.parametrize("columns", ["workbook", "all", "three"])
def test_a_finished_workbook_undoes_no_correction_in_any_format(workbench, fill, tmp_path, columns):
    fill({FIRST: 1})
    corrected = workbench.labelling.record("c", {FIRST[0]: {FIRST[1]: 3, SECOND[1]: 3}}, labeller="a")
    assert "That changed 1 earlier grade: q1 and was (from 1 to 3)." in corrected.summary
    recorded = fill({FIRST: 1, SECOND: 0, THIRD: 2}, dry_run=columns != "workbook")
    if columns != "workbook":
        frame = pd.read_excel(tmp_path / "queue.xlsx")
        frame[frame.columns if columns == "all" else ["query_id", "doc_id", "grade"]].to_csv(
            tmp_path / "back.csv", index=False
        )
        recorded = workbench.labelling.record("c", tmp_path / "back.csv", labeller="a")
    # Three bare columns cannot be told from a further correction, so that one is taken, and counted.
    expected = ([3, 0, 2], 1) if columns == "three" else ([3, 3, 2], 0)
    assert (grades(workbench), recorded.changed) == expected


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_a_workbook_that_libreoffice_saved_is_still_known_as_one(workbench, suffix):
    """The files are the queue of `create`, graded 1, 0 and with the label for 2, and saved by LibreOffice 7.4."""
    create(workbench)
    workbench.labelling.record("c", {FIRST[0]: {FIRST[1]: 3}}, labeller="a")
    path = Path(__file__).parents[1] / f"fixtures/libreoffice/queue.{suffix}"
    recorded = workbench.labelling.record("c", path, labeller="a")
    assert (grades(workbench), len(recorded.conflicts), len(recorded.warnings)) == ([3, 0, 2], 1, 1)


def test_a_workbook_takes_its_scale_s_labels(workbench, fill):
    workbench.comparisons.configure("c", scale="0=Junk; 1=Meh; 2=Useful; 3=Spot on")
    fill({FIRST: "Junk", SECOND: "spot on", THIRD: 1})
    assert grades(workbench) == [0, 3, 1]


@pytest.mark.parametrize("keep_grades", [False, True])
def test_no_grade_lands_on_a_query_that_was_reworded_meanwhile(workbench, fill, keep_grades):
    card = next(one for one in workbench.labelling.hand_out("c", "b").cards if one.query == QUERIES["q1"])
    workbench.comparisons.add("c", queries={"q1": "another question"}, keep_grades=keep_grades)
    recorded = fill({FIRST: 1, ("q2", "top"): 2}, overwrite=True)
    assert (recorded.saved, "reworded" in " ".join(recorded.warnings)) == (1 + keep_grades, not keep_grades)
    entry = {"id": "one", "kind": "grade", "grade": 1, "pair": card.pair, "query_hash": card.query_hash}
    receipt = workbench.labelling.submit("c", "b", [entry])
    assert (bool(receipt.saved), bool(receipt.rejected)) == (keep_grades, not keep_grades)
    assert ("q1" in state(workbench).graded) == keep_grades


def test_a_row_for_an_old_text_is_no_conflict_and_never_counts(workbench, fill):
    workbench.comparisons.add("c", docs={FIRST[1]: "A new text"})
    answer(workbench, "a", FIRST, 3)
    for overwrite in (False, True):
        recorded = fill({FIRST: 0}, overwrite=overwrite)
        assert (recorded.conflicts, recorded.changed, grades(workbench)[0]) == ((), 0, 3)


@pytest.mark.parametrize("away", [False, True])
def test_a_promoted_chunk_s_grade_follows_its_text_through_trec(workbench, tmp_path, away):
    def compare(bench, name, texts, **more):
        runs = {"q": ["c1", "c2"]}, {"q": ["c3", "c1"]}
        given = {"queries": {"q": "why"}, "unit": "chunk", "scope": "union", "pool": "off"}
        bench.comparisons.create(
            *runs, name=name, docs=dict(zip(("c1", "c2", "c3"), texts, strict=True)), **given, **more
        )

    compare(workbench, "first", ["Alpha", "Beta", "Gamma"])
    workbench.labelling.record("first", {"q": {"c1": 1, "c2": 2, "c3": 3}}, labeller="a")
    version = workbench.versions.promote("first").name
    path = workbench.versions.export(version, tmp_path).path
    with Workbench(tmp_path / "away") as other, Workbench(tmp_path / "third") as third:
        bench = other if away else workbench
        compare(bench, "shifted", ["New", "Alpha", "Beta"], qrels=path if away else Stored(version))
        third.bundles.merge(bench.bundles.export("shifted", tmp_path).path)
        for now in (state(bench, "shifted"), state(third, "shifted")):
            assert (now.contents.base, list(now.queued())) == ({"q": {"c2": 1, "c3": 2}}, [("q", "c1")])


def test_nobody_is_told_to_stop_before_giving_second_opinions(workbench):
    create(workbench, overlap=1, scope="union")
    everything = {query_id: {"top": 3, "low": 3, "was": 0, "end": 0} for query_id in ("q1", "q2")}
    workbench.labelling.record("c", everything, labeller="a")
    stops = [workbench.labelling.hand_out("c", who).progress.may_stop for who in "ab"]
    assert stops == [True, False]


def test_a_correction_reaches_the_pool_after_its_text_was_sought_under_another_id(workbench):
    def compare(name, *doc_ids):
        docs = dict(zip(doc_ids, ("One text", "Another"), strict=True))
        runs = [{"q": [doc_id]} for doc_id in doc_ids]
        workbench.comparisons.create(*runs, name=name, queries={"q": "why"}, docs=docs, pool="texts")

    compare("home", "a", "b")
    answer(workbench, "a", ("q", "a"), 0, "home")
    compare("renumbered", "x", "y")
    assert state(workbench, "renumbered").graded == {"q": {"x": 0}}
    answer(workbench, "a", ("q", "a"), 3, "home")
    compare("same-ids", "a", "c")
    assert state(workbench, "same-ids").graded == {"q": {"a": 3}}
