"""Files that leave the workspace and come back: none loses a grade, or misleads in silence."""

import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner

import diffset as package
from judging import JudgingError, Workbench
from judging.cli.main import main
from tests import small
from tests.small import BASE, DOCS, NEW, OLD, create


def fill_in(path, grade):
    book = openpyxl.load_workbook(path)
    header, first, *_ = book.worksheets[0].iter_rows()
    first[[cell.value for cell in header].index("grade")].value = grade
    book.save(path)


@pytest.mark.parametrize("unit", ["document", "chunk"])
def test_a_new_queue_does_not_replace_grades_that_are_not_recorded(workbench, tmp_path, unit):
    create(workbench, unit=unit)
    path, queue = tmp_path / "queue.xlsx", workbench.labelling.queue("c")
    queue.write(path)
    queue.write(path)
    fill_in(path, 2)
    with pytest.raises(JudgingError, match="holds 1 grade"):
        queue.write(path)
    assert workbench.labelling.record("c", path, labeller="a").saved == 1
    workbench.labelling.queue("c").write(path)
    assert openpyxl.load_workbook(path).worksheets[0].max_row == len(queue.pairs)


@pytest.mark.parametrize(("name", "file"), [("-c", "queue.xlsx"), ("c", "-queue.xlsx")])
def test_the_printed_grade_command_runs(diffset, workbench, name, file):
    create(workbench, name)
    printed = diffset("queue", f"--output={file}", "--", name).stdout.splitlines()[-1]
    fill_in(file, 2)
    assert "Saved 1 grade" in diffset(*shlex.split(printed)[1:]).stdout


def test_an_empty_queue_has_its_columns(workbench):
    create(workbench, candidate=OLD)
    assert list(workbench.labelling.queue("c").to_frame()["doc_id"]) == []


def test_exporting_a_base_leaves_its_own_file_alone(diffset, workbench):
    Path("qrels-v4.txt").write_text(original := "# Checked in March\nq1 0 kept 3\n")
    create(workbench, qrels="qrels-v4.txt")
    assert "never change" in diffset("export", "qrels-v4", status=2).stderr
    assert Path("qrels-v4.txt").read_text() == original
    for _ in range(2):
        diffset("export", "qrels-v4", "-o", "new/")
    assert Path("new/qrels-v4.txt").read_text() == "q1 0 kept 3\n"


@pytest.mark.parametrize("candidate", [NEW, {"q1": ["other"]}])
def test_a_default_name_does_not_replace_another_workspace_s_grades(diffset, workbench, candidate):
    with Workbench("theirs") as theirs:
        create(theirs)
        theirs.labelling.record("c", {"q1": {"top": 2}}, labeller="a")
        for _ in range(2):
            path = theirs.versions.export("c").path
    create(workbench, candidate=candidate)
    assert "-o" in diffset("export", "c", status=2).stderr
    assert path.read_text() == "q1 0 top 2\n"
    diffset("export", "c", "-o", path)
    assert not path.read_text()


@pytest.mark.parametrize(
    ("format", "expected"), [("trec", "1 fractional grade"), ("quepid", "its id was written"), ("json", None)]
)
def test_an_export_that_its_reader_would_misread_gets_a_warning(workbench, tmp_path, format, expected):
    create(workbench, candidate=OLD, qrels={"q1": {"kept": 1.5}}, queries=None)
    warnings = workbench.versions.export("c", tmp_path, format=format, with_base=True).warnings
    assert [expected in warning for warning in warnings] == ([True] if expected else [])


@pytest.mark.parametrize("format", ["jsonl", "parquet", "xlsx"])
def test_exported_grades_stay_tied_to_their_text(workbench, tmp_path, format):
    create(workbench, qrels=None)
    workbench.labelling.record("c", {"q1": {"top": 2, "low": 1}}, labeller="a")
    path = workbench.versions.export("c", tmp_path, format=format).path
    with Workbench(tmp_path / "other") as other:
        workload = create(other, qrels=path, docs=DOCS | {"top": "Rewritten"})
    assert workload.already_judged == 1
    assert "1 graded pair has changed" in " ".join(workload.warnings)


def test_score_says_when_it_will_differ_from_the_report(workbench, tmp_path):
    create(workbench)
    workbench.labelling.record("c", {"q1": {"top": 2}}, labeller="a")
    alone, merged = (
        workbench.score(NEW, workbench.versions.export("c", tmp_path, with_base=with_base).path)
        for with_base in (False, True)
    )
    assert "--with-base" in " ".join(alone.warnings)
    assert f"over 1 query, and the comparison has {len(BASE)}" in " ".join(alone.warnings)
    assert "differ" not in " ".join(merged.warnings)
    assert merged.mean["ndcg@10"] == pytest.approx(workbench.reports.report("c").main.candidate)


def test_diff_only_base_qrels_that_lost_their_manifest_get_a_warning(workbench, tmp_path):
    (path := tmp_path / "qrels-v5-diffonly.txt").write_text("q1 0 top 2\n")
    assert "no manifest" in " ".join(create(workbench, qrels=path).warnings)


def test_output_in_a_narrow_code_page_spells_out_what_it_lacks(workbench):
    create(workbench, candidate={"q1": ["中"]})
    arguments = ["queue", "c", "--workspace", str(workbench.workspace.path)]
    assert "\\u4e2d" in CliRunner(charset="cp1252").invoke(main, arguments).stdout


def test_opening_the_app_leaves_one_json_object_on_standard_output(diffset, workbench, monkeypatch):
    monkeypatch.setattr("judging.ui.launch.serve", lambda *_, path, **__: print(path))
    create(workbench)
    result = diffset("queue", "c", "--open", "--json")
    assert result.json["total"] == 8
    assert "judge?comparison=c" in result.stderr


def test_reuse_says_why_nothing_fits(workbench):
    create(workbench)
    workbench.labelling.record("c", {"q1": {"top": 2}}, labeller="a")
    assert "same --queries and --docs" in create(workbench, "bare", docs=None, reuse=True).warnings[-1]
    assert not create(workbench, "full", reuse=True).warnings


def test_a_run_that_was_stored_short_is_not_compared_deeper(workbench):
    create(workbench, depth=np.int64(2), keep_depth=np.int64(2))
    with pytest.raises(JudgingError, match="keeps only 2 results"):
        workbench.comparisons.create("baseline", NEW)


def test_an_export_is_scored_as_its_comparison_was(workbench, diffset):
    small.create(workbench, gain="exponential", relevant_from=2)
    grades = {query_id: {"was": 1, "end": 0, "top": 2, "low": 1} for query_id in ("q1", "q2")}
    workbench.labelling.record("c", grades, labeller="ada")
    diffset("export", "c", "--with-base", "-o", "out.txt")
    reported = workbench.reports.report("c", ["ndcg@10", "precision@10"]).metrics
    expected = {name: pytest.approx(metric.candidate) for name, metric in reported.items()}
    assert package.score(small.NEW, "out.txt", list(reported)).mean == expected
    assert package.score(small.NEW, "out.txt", list(reported), gain="linear").mean != expected
