import json
import zipfile

import openpyxl
import pytest
from playwright.sync_api import expect

from tests import small
from tests.browser.engineer import AWKWARD, Engineer
from tests.example import read_qrels, write_qrels

GRADES = {"q1": {"top": 3, "was": 0}}
MERGED = small.BASE | {"q1": small.BASE["q1"] | GRADES["q1"]}


@pytest.fixture
def engineer(serve, page, workbench, tmp_path):
    """At a comparison with an awkward name and two grades."""
    small.create(workbench, AWKWARD, qrels=write_qrels(tmp_path / "qrels-v4.txt", small.BASE))
    workbench.labelling.record(AWKWARD, GRADES, labeller="one")
    visitor = Engineer(page, serve(workbench.workspace.path))
    yield visitor.open("versions", comparison=AWKWARD)
    assert not visitor.strays()


@pytest.fixture
def downloads(tmp_path):
    return tmp_path / "downloads"


def bring_back(engineer, path):
    engineer.drop(path, engineer.page)
    engineer.click("Save grades")


def test_downloads_come_with_a_manifest_and_can_include_the_base(engineer, page, downloads):
    expect(page.get_by_role("cell", name=AWKWARD, exact=True)).to_be_visible()
    expect(engineer.warning("6 pairs still to grade.")).to_be_visible()
    qrels, manifest = (engineer.download(name, downloads) for name in ("Qrels", "Manifest"))
    assert (qrels.name, manifest.name) == ("qrels-v5-diffonly.txt", "qrels-v5-diffonly.txt.manifest.json")
    assert read_qrels(qrels) == GRADES
    described = json.loads(manifest.read_text())
    assert (described["comparison"], described["diff_only"]) == (AWKWARD, True)

    engineer.click_text("Include the base qrels")
    expect(page.get_by_text("qrels-v5-diffonly.txt: 5 grades")).to_be_visible()
    with zipfile.ZipFile(engineer.download("All as a zip", downloads)) as archive:
        assert archive.namelist() == [qrels.name, manifest.name]
        archive.extractall(downloads)
    assert read_qrels(qrels) == MERGED


def test_the_queue_goes_out_as_a_workbook_and_comes_back(engineer, workbench, downloads):
    engineer.tab("Grade offline")
    path = engineer.download("Download the queue", downloads)
    workbook = openpyxl.load_workbook(path)
    header, *rows = workbook.active.iter_rows()
    column = [cell.value for cell in header].index("grade")
    assert len(rows) == 6
    for row in rows[:4]:
        row[column].value = 2
    workbook.save(path)
    engineer.fill("Who graded it", "two")
    bring_back(engineer, path)
    expect(engineer.success).to_have_text("Saved 4 grades. 2 pairs to grade.")
    graded = small.state(workbench, AWKWARD).graded
    assert sorted(grade for row in graded.values() for grade in row.values()) == [0, 2, 2, 2, 2, 3]


@pytest.mark.parametrize(("choice", "standing"), [("Keep the newer grades", 0), ("Take all of", 2)])
def test_a_file_that_would_undo_a_correction_waits_for_a_decision(
    engineer, workbench, tmp_path, choice, standing
):
    path = write_qrels(tmp_path / "finished.txt", {"q2": {"top": 2}})
    workbench.labelling.record(AWKWARD, path, labeller="two")
    small.answer(workbench, "two", ("q2", "top"), 0, name=AWKWARD)
    engineer.tab("Grade offline")
    engineer.fill("Who graded it", "two")
    bring_back(engineer, write_qrels(path, {"q2": {"top": 2, "was": 1}}))
    expect(engineer.success).to_contain_text("Saved 1 grade.")
    assert small.state(workbench, AWKWARD).graded["q2"] == {"top": 0, "was": 1}
    engineer.click(choice)
    expect(engineer.success).to_contain_text("from the file.")
    assert small.state(workbench, AWKWARD).graded["q2"] == {"top": standing, "was": 1}


def test_a_file_says_first_what_it_would_change_and_the_name_is_not_kept(engineer, page, workbench, tmp_path):
    workbench.labelling.record(AWKWARD, {"q2": {"top": 2}}, labeller="two")
    engineer.tab("Grade offline")
    engineer.fill("Who graded it", "two")
    engineer.drop(write_qrels(tmp_path / "next.txt", {"q2": {"top": 0, "was": 1}}), page)
    expect(engineer.warning("This file would change 1 grade that two gave before")).to_be_visible()
    assert small.state(workbench, AWKWARD).graded["q2"] == {"top": 2}
    engineer.click("Save, and change 1 grade")
    expect(engineer.success).to_contain_text("That changed 1 earlier grade")
    expect(page.get_by_label("Who graded it")).to_have_value("")


def test_a_wrong_file_of_grades_saves_nothing(engineer, workbench, tmp_path):
    engineer.tab("Grade offline")
    engineer.fill("Who graded it", "two")
    for name, text, message in [
        ("empty.txt", "", "empty.txt: "),
        ("scale.txt", "q2 0 top 1\nq2 0 was 7\n", "scale.txt, line 2: the grade 7"),
        ("extra.csv", f"query_id,doc_id,grade\nq2,top,1\nq2,{AWKWARD},1\n", f"document '{AWKWARD}' are not"),
    ]:
        (tmp_path / name).write_text(text)
        bring_back(engineer, tmp_path / name)
        expect(engineer.error).to_contain_text(message)
        assert small.state(workbench, AWKWARD).graded == GRADES
    engineer.click_text("Leave out other pairs")
    engineer.click("Save grades")
    expect(engineer.success).to_have_text("Saved 1 grade. 5 pairs to grade.")


def test_promoting_makes_a_main_version_and_leaves_the_old_one(engineer, page, downloads):
    engineer.tab("Promote")
    engineer.fill("Version name", "qrels-v4")
    engineer.click("Promote to a main version")
    expect(engineer.error).to_contain_text("This workspace has a version named qrels-v4.")
    engineer.fill("Version name", "")
    engineer.click("Promote to a main version")
    expect(engineer.success).to_contain_text("qrels-v5 holds 5 grades.")

    for version, grades in {"qrels-v5": MERGED, "qrels-v4": small.BASE}.items():
        engineer.settle().page.locator(f"tr[data-choice='{version}']").click()
        expect(page.get_by_text(f"{version}.txt: ")).to_be_visible()
        assert read_qrels(engineer.download("Qrels", downloads)) == grades
