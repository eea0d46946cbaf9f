import os
import subprocess
import sys
from pathlib import Path

import pytest

import diffset as package
from tests.small import BASE, DOCS, NEW, OLD, QUERIES

ROOT = Path(__file__).parents[2]
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def compare(tmp_path):
    made = []

    def call(name="c", candidate=NEW, **changes):
        given = {"qrels": BASE, "queries": QUERIES, "docs": DOCS} | changes
        made.append(
            package.compare(OLD, candidate, name=name, workspace=tmp_path / "diffset-workspace", **given)
        )
        return made[-1]

    yield call
    for comparison in made:
        comparison.close()


def grade_all(comparison):
    while len(queue := comparison.queue(limit=3)):
        comparison.grade(
            queue.assign(grade=[3 * (doc in ("top", "low")) for doc in queue.doc_id]), labeller="me"
        )


def test_the_main_job_gives_what_the_commands_give(compare, diffset):
    comparison = compare(answer_for="these-queries")
    assert {"query_id", "doc_id", "query_text", "text"} <= set(comparison.queue(limit=2))
    grade_all(comparison)
    with package.open("c") as reopened:
        summary = reopened.report().summary()
        export = reopened.export("out.txt", with_base=True)
    printed = diffset("report", "c", "--json").json
    assert printed["answer"]["verdict"] == "better"
    assert summary["delta"].to_dict() == {name: one["delta"] for name, one in printed["metrics"].items()}
    assert package.score(NEW, export.path, "ndcg@10").mean == {
        "ndcg@10": pytest.approx(summary.loc["ndcg@10", "candidate"])
    }


def test_everything_offered_is_documented():
    offered = [getattr(package, name) for name in package.__all__]
    methods = [one for name, one in vars(package.Comparison).items() if not name.startswith("_")]
    assert all(one.__doc__ for one in [*filter(callable, offered), *methods])


def test_results_display_themselves_briefly_and_escaped(compare, tmp_path):
    comparison = compare(name="a<u>c", queries=dict.fromkeys(QUERIES, MARKUP))
    recorded = comparison.grade({"q1": {"top": 3}}, labeller="me")
    report = comparison.report()
    results = [
        comparison,
        recorded,
        report,
        comparison.export(tmp_path / "a<u>c.txt"),
        package.score(NEW, BASE),
    ]
    for result in results:
        assert "<u>c" not in result._repr_html_()
        assert MARKUP not in result._repr_html_()
        assert len(repr(result)) < 2_000
    assert "a&lt;u&gt;c" in report._repr_html_()
    assert report.headline in repr(report)


def import_in(folder, code):
    command = [sys.executable, "-c", code]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("file", ["storage.py", "storage/__init__.py", "judging.py"])
def test_a_module_of_the_users_that_hides_one_of_ours_is_named(tmp_path, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).touch()
    said = import_in(tmp_path, "import diffset").stderr.splitlines()[-1]
    assert said.startswith("ImportError")
    assert str(tmp_path / file) in said


def test_a_data_folder_named_storage_hides_nothing(tmp_path):
    (tmp_path / "storage").mkdir()
    assert import_in(tmp_path, "import diffset; print(diffset.compare.__name__)").stdout == "compare\n"
