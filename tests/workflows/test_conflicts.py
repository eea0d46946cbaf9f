"""A file never undoes a newer answer in silence."""

import openpyxl
import pytest

from tests.small import PAIRS, answer, create, state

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


def test_nobody_is_told_to_stop_before_giving_second_opinions(workbench):
    create(workbench, overlap=1, scope="union")
    everything = {query_id: {"top": 3, "low": 3, "was": 0, "end": 0} for query_id in ("q1", "q2")}
    workbench.labelling.record("c", everything, labeller="a")
    stops = [workbench.labelling.hand_out("c", who).progress.may_stop for who in "ab"]
    assert stops == [True, False]
