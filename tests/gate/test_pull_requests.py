"""`gate --against`, in real repositories and clean clones."""

import json
import math
import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
import yaml

from judging import Workbench
from storage.formats.gate.labels import Grade, read_labels
from tests.git_project import GATE, QUERIES, commit, git, grade, start, true_grade, write_corpus, write_search
from tests.residue import files_with

pytestmark = pytest.mark.slow
AGAINST = ("gate", "--against", "main", "--retriever", "app:retrieve", "--json")
IDEAL = 3 + 2 / math.log2(3)
SECOND_AND_THIRD = (3 / math.log2(3) + 2 / 2) / IDEAL
LATENCY = "  - {metric: p95_latency_ms, rule: delta <= 10}\n"


@pytest.fixture(autouse=True)
def project(diffset, tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    start()


def clone(name, *options):
    git("clone", "-q", *options, Path.cwd().as_uri(), f"../{name}")
    return chdir(f"../{name}")


def in_ci(diffset, name, status):
    with clone(name):
        result = diffset("gate", "--against", "origin/main", *AGAINST[3:], status=status).json
        assert git("status", "--porcelain") == ""
    return result


def graded(diffset, order, status=0):
    """Changes the order, grades what the gate asks for, and commits."""
    write_search(order)
    name = diffset(*AGAINST, status=3).json["comparison"]
    pairs = grade(diffset, name)
    result = diffset(*AGAINST, status=status).json
    commit()
    return name, pairs, result


def calls():
    found = Path(os.environ["CALLS"]).read_text().split()
    Path(os.environ["CALLS"]).unlink()
    return set(found)


def test_a_harmless_change_passes_and_touches_nothing(diffset):
    write_search("cab", extra="pass")
    Path("notes.txt").write_text("staged")
    git("add", "notes.txt")
    before = (
        git("status", "--porcelain"),
        git("for-each-ref"),
        git("worktree", "list"),
        Path(".git/index").read_bytes(),
    )
    result = diffset(*AGAINST).json
    assert (result["gates"][0]["bounds"], result["comparison"]) == ([0, 0], None)
    assert Path(".git/index").read_bytes() == before[3]
    assert (git("status", "--porcelain"), git("for-each-ref"), git("worktree", "list")) == before[:3]


def test_a_forecast_holds_where_the_same_code_ranks_a_little_differently(diffset, monkeypatch):
    def check(workspace, drifting=(), grading=None):
        monkeypatch.setenv("DRIFTING", " ".join(map(str, drifting)))
        with Workbench(workspace) as one:
            return one.gates.check("ship-gate.yaml", against="main", retriever="app:retrieve", grade=grading)

    def grade_some(name):
        with Workbench() as one:
            while not one.reports.report(name).answer.may_stop:
                grade(diffset, name, pairs=one.labelling.queue(name, 10).pairs)

    drift = "order = 'abcdef' if query.split()[-1] in os.environ['DRIFTING'].split() else None"
    write_search("abcd", extra=drift)
    opened = []
    assert check("diffset-workspace", grading=grade_some).verdicts[0].basis == "forecast"
    assert check("diffset-workspace", grading=opened.append).passed and opened
    commit()
    assert check("../ci", [0]).verdicts[0].forecast
    assert check("../ci", range(QUERIES)).verdicts[0].forecast is None
    assert git("status", "--porcelain") == ""
    write_search("abcd", extra=drift + "  # Other code")
    assert check("../ci", [0]).verdicts[0].forecast is None


def test_grades_travel_to_ci_and_serve_the_next_change(diffset):
    _, pairs, result = graded(diffset, "abc")
    assert len(pairs) == result["labels_file"]["added"] - 1 == 3 * QUERIES
    assert result["gates"][0]["delta"] == pytest.approx(1 - SECOND_AND_THIRD)
    text = Path("labels.jsonl").read_text()
    assert not any(word in text for word in ("Secret", "Title", "private"))
    assert git("show", "--name-only", "--format=").split() == [".gitattributes", "app.py", "labels.jsonl"]
    assert in_ci(diffset, "ci", 0)["gates"] == result["gates"]

    git("switch", "-q", "main")
    git("merge", "-q", "change")
    with clone("colleague"):
        write_search("cb")
        worse = diffset(*AGAINST, "--markdown", "../comment.md", status=1).json
        lost = [
            (one["doc_id"][-1], one["rank"], one["new_rank"]) for one in worse["worst_queries"][0]["lost"]
        ]
        assert lost == [("a", 1, None)]
        assert "Title 0a (0-a), grade 3, was at 1, now out" in Path("../comment.md").read_text()
        # What no run has shown before is unjudged, and only that is asked for.
        write_search("dab")
        name = diffset(*AGAINST, status=3).json["comparison"]
        assert {doc_id[-1] for _, doc_id in grade(diffset, name)} == {"d"}


def test_a_stored_comparison_does_not_speak_for_todays_working_tree(diffset):
    name, _, _ = graded(diffset, "abc")
    write_search("fed")
    assert "as it was when" in diffset("gate", "--comparison", name, "--json").json["warnings"][0]
    Path("ship-gate.yaml").write_text(GATE + "  - {metric: preference, rule: delta >= 0}\n")
    assert "cannot measure preference" in diffset("gate", "--comparison", name, status=1).stderr


def test_ci_reaches_a_forecast_that_the_laptop_did(diffset):
    write_search("abcdef")
    commit()
    git("branch", "-f", "main")
    write_search("fedcba")
    name = diffset(*AGAINST, status=3).json["comparison"]
    queue = diffset("queue", name, "--limit", "50", "--json").json["pairs"]
    grade(diffset, name, pairs=[(one["query_id"], one["doc_id"]) for one in queue])
    laptop = diffset(*AGAINST, status=1).json["gates"]
    commit()
    assert laptop[0]["forecast"] and laptop[0]["bounds"][0] < laptop[0]["bounds"][1]
    assert in_ci(diffset, "ci", 1)["gates"] == laptop


def test_corrections_and_withdrawals_travel(diffset):
    name, pairs, _ = graded(diffset, "abc")
    grade(diffset, name, "--overwrite", pairs=pairs, grade_of=lambda doc_id: 3 - true_grade(doc_id))
    diffset(*AGAINST, status=1)
    commit()
    in_ci(diffset, "corrected", 1)

    with clone("colleague"):
        theirs = ("gate", "--against", "origin/main", *AGAINST[3:])
        assert diffset(*theirs, "--open", status=1).json["comparison"] == name
        diffset("withdraw", name, "first")
        diffset(*theirs, status=3)
        commit()
    git("pull", "-q", "../colleague", "change")
    assert "taken back here too" in " ".join(diffset(*AGAINST, status=3).json["warnings"])
    assert git("status", "--porcelain") == ""
    assert len(grade(diffset, name, labeller="second")) == len(pairs)
    diffset(*AGAINST)


def test_a_restored_labeller_and_counted_model_grades_travel(diffset):
    write_search("abc")
    name = diffset(*AGAINST, status=3).json["comparison"]
    grade(diffset, name, "--model", labeller="model")
    diffset(*AGAINST, status=3)
    diffset("configure", name, "--count-model-grades")
    diffset(*AGAINST)
    diffset("withdraw", name, "model")
    diffset(*AGAINST, status=3)
    diffset("withdraw", name, "model", "--undo")
    diffset(*AGAINST)
    commit()
    assert in_ci(diffset, "ci", 0)["gates"][0]["basis"] == "model"


def test_a_grade_does_not_outlive_its_text_or_its_query(diffset):
    graded(diffset, "abc")
    write_corpus(wording="Other words")
    assert len(diffset("queue", diffset(*AGAINST, status=3).json["comparison"], "--json").json["pairs"]) == 36
    git("checkout", "corpus.jsonl")
    Path("queries.tsv").write_text(Path("queries.tsv").read_text().replace("private", "another"))
    diffset(*AGAINST, status=3)


def test_two_branches_that_add_grades_merge(diffset):
    graded(diffset, "abc")
    git("switch", "-qc", "other", "main")
    Path("ship-gate.yaml").write_text(GATE + "settings: {order: dba}\n")
    name = diffset(*AGAINST, status=3).json["comparison"]
    assert {doc_id[-1] for _, doc_id in grade(diffset, name)} == {"d"}
    diffset(*AGAINST, status=1)
    commit()
    git("merge", "-q", "change")
    assert (
        len({line.id for line in read_labels(Path("labels.jsonl")) if isinstance(line, Grade)}) == 4 * QUERIES
    )
    assert in_ci(diffset, "ci", 1)["gates"][0]["basis"] == "bounds"


def test_a_new_document_does_not_hide_broken_code(diffset):
    write_search("gcab")
    commit()
    git("branch", "-f", "main")
    write_corpus("abcdefg")
    assert diffset(*AGAINST).json["gates"][0]["bounds"] == [0, 0]
    graded(diffset, "gcd", status=1)


def test_a_text_that_only_a_cached_capture_holds_can_be_erased(diffset):
    diffset(*AGAINST)
    assert files_with("Secret words 1 a", Path("diffset-workspace"))
    diffset("erase", "--doc", "1-x", "--yes", status=2)
    diffset("erase", "--doc", "1-a", "--query", "q2", "--yes")
    assert not files_with("Secret words 1 a", Path("diffset-workspace"))


def test_an_unchanged_base_is_captured_once(diffset):
    write_search("abc")
    diffset(*AGAINST, status=3)
    assert calls() == {"cab", "abc"}
    diffset(*AGAINST, status=3)
    assert calls() == {"abc"}
    write_corpus("abcde")
    diffset(*AGAINST, status=3)
    assert calls() == {"cab", "abc"}


FINDER = """
import sys
from importlib.util import spec_from_file_location

class Finder:
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, {!r}) if name == "ranking" else None

sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("install", ["pythonpath", "pth", "finder", "copy", "none"])
def test_the_base_runs_its_own_code_in_a_src_layout(diffset, monkeypatch, tmp_path, install):
    """The module that changes is not the retriever's own, and lies in another folder."""
    ranking = Path("src/shop/ranking.py" if install == "none" else "lib/ranking.py").absolute()
    write_search("cab", path=ranking)
    Path("src/shop").mkdir(parents=True, exist_ok=True)
    Path("src/shop/__init__.py").write_text(f"from {'.' * (install == 'none')}ranking import retrieve\n")
    commit()
    git("branch", "-f", "main")
    write_search("abc", path=ranking)
    site = tmp_path / "site-packages"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    if install == "pythonpath":
        monkeypatch.setenv("PYTHONPATH", str(ranking.parent))
    if install in ("pythonpath", "pth"):
        monkeypatch.syspath_prepend(ranking.parent)
    elif install == "finder":
        (site / "editable.py").write_text(FINDER.format(str(ranking)))
        Path("src/shop/__init__.py").write_text("import editable\nfrom ranking import retrieve\n")
        git("commit", "-qm", "finder", "src")
        git("branch", "-f", "main")
    elif install == "copy":
        write_search("abc", path=site / "ranking.py")
        (info := site / "shop-1.dist-info").mkdir()
        (info / "METADATA").write_text("Name: shop\nVersion: 1\n")
        (info / "RECORD").write_text("ranking.py,,\n")
        (info / "direct_url.json").write_text(json.dumps({"url": Path.cwd().as_uri(), "dir_info": {}}))
    diffset("gate", "--against", "main", "--retriever", "shop:retrieve", status=3)
    assert calls() == {"cab", "abc"}


@pytest.mark.parametrize("file", ["storage.py", "storage/__init__.py"])
def test_a_project_with_a_storage_of_its_own_on_the_path_is_gated(diffset, monkeypatch, file):
    write_search("cab", path=file)
    Path("app.py").write_text("from storage import retrieve\n")
    on_main()
    write_search("abc", path=file)
    monkeypatch.syspath_prepend(Path.cwd())
    diffset(*AGAINST, status=3)
    assert calls() == {"cab", "abc"}


def test_a_base_that_reads_the_working_tree_is_refused(diffset):
    Path("order.txt").write_text("cab")
    write_search("cab", extra=f"order = open({str(Path('order.txt').resolve())!r}).read()")
    commit()
    git("branch", "-f", "main")
    Path("order.txt").write_text("def")
    assert "read the working tree's" in diffset(*AGAINST, status=2).json["error"]


def test_prepare_builds_each_revisions_own_index(diffset):
    write_search("cab", extra="order = Path('index.csv').read_text().strip()")
    commit()
    git("branch", "-f", "main")
    write_search("abc", extra="order = Path('index.csv').read_text().strip()")
    error = diffset(*AGAINST, "--markdown", "../comment.md", status=2).json["error"]
    assert "Cannot capture revision" in error and "--prepare" in error
    assert "could not be checked" in Path("../comment.md").read_text()
    prepare = f"{sys.executable} -c 'import app; print(app.ORDER)' > index.csv"
    assert "--prepare" in diffset(*AGAINST, "--prepare", prepare, status=3).json["command"]
    assert "exit status 7" in diffset(*AGAINST, "--prepare", "exit 7", status=2).json["error"]


def on_main():
    commit()
    git("branch", "-f", "main")


def test_a_base_that_finds_nothing_passes_no_change(diffset):
    write_search("cab", extra="if not os.path.exists('index.csv'): return []")
    on_main()
    Path("index.csv").touch()
    write_search("fed")
    assert "finds nothing for any query" in diffset(*AGAINST, status=2).json["error"]
    assert not list(Path("diffset-workspace/captures").iterdir())


def test_a_base_that_makes_do_without_an_ignored_file_is_refused(diffset):
    reading = "order = Path('model.csv').read_text() if Path('model.csv').exists() else 'def'"
    write_search("cab", extra=reading)
    on_main()
    Path("model.csv").write_text("abc")
    assert "read model.csv, which git ignores" in diffset(*AGAINST, status=2).json["error"]
    diffset(*AGAINST, "--prepare", "printf abc > model.csv")


def test_a_cache_that_each_side_makes_is_no_fault_and_both_get_the_env_file(diffset):
    Path(".gitignore").write_text(".env\ncache/\n")
    Path(".env").write_text("ab")
    caching = (
        "os.makedirs('cache', exist_ok=True); kept = Path('cache', ORDER); "
        "kept.exists() or kept.write_text(ORDER); order = Path('.env').read_text() + kept.read_text()"
    )
    write_search("c", extra=caching)
    on_main()
    diffset(*AGAINST)
    Path(".env").write_text("de")
    diffset(*AGAINST)
    write_search("f", extra=caching)
    for _ in range(2):
        diffset(*AGAINST, status=3)


@pytest.mark.parametrize("corpus", ["shop", "."])
def test_a_corpus_that_holds_the_search_is_refused(diffset, corpus):
    write_search("cab", path="shop/ranking.py")
    Path("app.py").write_text("from shop.ranking import retrieve\n")
    Path("ship-gate.yaml").write_text(GATE.replace("corpus.jsonl", corpus))
    on_main()
    write_search("fed", path="shop/ranking.py")
    assert "holds only the documents" in diffset(*AGAINST, status=2).json["error"]


@pytest.mark.parametrize("where", ["default", "settings"])
def test_each_revision_returns_as_many_results_as_it_would_to_its_application(diffset, where):
    def write(k):
        write_search("cab", extra="order = ORDER[:k]")
        if where == "settings":
            Path("ship-gate.yaml").write_text(f"{GATE}settings: {{k: {k}}}\n")
        else:
            Path("app.py").write_text(Path("app.py").read_text().replace("query, k,", f"query, k={k},"))

    write(3)
    on_main()
    write(1)
    grade(diffset, diffset(*AGAINST, status=3).json["comparison"])
    assert diffset(*AGAINST, status=1).json["gates"][0]["delta"] == pytest.approx(-SECOND_AND_THIRD)


def test_no_key_reaches_the_comment(diffset, monkeypatch):
    def comment(*options, status):
        diffset(*AGAINST, *options, "--markdown", "../comment.md", status=status)
        return Path("../comment.md").read_text()

    monkeypatch.setenv("COHERE_KEY", "hushonehush")
    said = "401 for https://me:hushtwo@example.org/?q=mug&key=hushthree with "
    write_search("abc", extra=f"raise ValueError({said!r} + os.environ['COHERE_KEY'])")
    failed = comment(status=2)
    write_search("abc")
    waiting = comment("--prepare", "true hushonehush", status=3)
    assert "mug" in failed and "true ${COHERE_KEY}" in waiting
    assert "hush" not in failed + waiting + comment("--prepare", "false hushonehush", status=2)


def test_each_fault_names_its_fix(diffset):
    def error(*arguments):
        return diffset("gate", "--against", *arguments, "--json", status=2).json["error"]

    assert "no revision 'mian'" in error("mian", "--retriever", "app:retrieve")
    assert "Give either --engine or --retriever" in error("main")
    write_search("abc", path="newer.py")
    assert "has no newer:retrieve yet" in error("main", "--retriever", "newer:retrieve")
    write_search("abc", extra="os._exit(9)")
    assert "the working tree. Its process ended with status 9" in error("main", "--retriever", "app:retrieve")
    commit()
    for name, options in (("one", ()), ("all", ("--no-single-branch",))):
        with clone(name, "--depth", "1", *options):
            check = ("gate", "--against", "origin/main", "--retriever", "app:retrieve", "--markdown", "-")
            failed = diffset(*check, status=2)
            assert "could not be checked" in failed.stdout and "fetch-depth: 0" in failed.stderr
            subprocess.run(failed.stderr.split("`")[1], shell=True, check=True)
            assert "ended with status 9" in diffset(*check, status=2).stderr


def test_latency_blocks_a_slower_change_and_not_noise(diffset):
    Path("ship-gate.yaml").write_text(GATE + LATENCY)
    # Once, as on a busy machine.
    write_search(
        "cab", extra="Path('../busy').exists() or time.sleep(0.03); '11' in query and Path('../busy').touch()"
    )
    timed = diffset(*AGAINST).json["gates"]
    calls = len(Path(os.environ["CALLS"]).read_text().split())
    assert calls >= 6 * (QUERIES + 1)
    assert diffset(*AGAINST).json["gates"] == timed
    assert len(Path(os.environ["CALLS"]).read_text().split()) == calls + QUERIES + 1
    write_search("cab", extra="time.sleep(0.03)")
    assert diffset(*AGAINST, status=1).json["gates"][1]["delta"] > 20


def test_init_overwrites_nothing_and_its_workflow_runs(diffset, tmp_path):
    Path("ship-gate.yaml").unlink()
    Path(".gitattributes").write_text("*.png binary")
    init = (
        "init",
        "--retriever",
        "app:retrieve",
        "--queries",
        "queries.tsv",
        "--corpus",
        "corpus.jsonl",
        "--json",
    )
    files = diffset(*init).json["files"]
    assert files == ["ship-gate.yaml", ".github/workflows/diffset.yml", ".gitattributes"]
    assert Path(".gitattributes").read_text() == "*.png binary\n/labels.jsonl merge=union\n"
    Path("ship-gate.yaml").write_text(Path("ship-gate.yaml").read_text() + "# ours\n")
    commit()
    assert (diffset(*init).json["files"], git("status", "--porcelain")) == ([], "")

    *_, check, comment = yaml.safe_load(Path(files[1]).read_text())["jobs"]["gate"]["steps"]
    stand_ins = f"""diffset() {{ {sys.executable} -m judging "$@"; }}
        gh() {{ case "$*" in *--paginate*) echo $FOUND;; *) echo "$*" > sent;; esac; }}\n"""
    names = {
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_STEP_SUMMARY": "summary",
        "ISSUES": "issues",
        "NUMBER": "5",
    }
    names |= {"BASE": "main", "PYTHONPATH": str(Path(__file__).parents[2])}

    def run(step, **more):
        return subprocess.run(
            ["bash", "-ec", stand_ins + step["run"]], env=os.environ | names | more
        ).returncode

    write_search("abc")
    assert (run(check), run(comment)) == (3, 0)
    assert "--against main --retriever app:retrieve --open" in (tmp_path / "summary").read_text()
    assert (tmp_path / "sent").read_text() == "api --silent issues/5/comments --field body=@gate.md\n"
    run(comment, FOUND="77")
    assert "PATCH issues/comments/77 " in (tmp_path / "sent").read_text()


def test_releases_are_scored_on_one_set_of_labels(diffset):
    for tag, order in (("v2", "acb"), ("v3", "abd")):
        write_search(order)
        commit()
        git("tag", tag)
    history = ("history", "--revisions", "main,v2,v3", "--retriever", "app:retrieve", "--json")
    truth = [0, 4 / IDEAL - SECOND_AND_THIRD, 1 - SECOND_AND_THIRD]
    before = diffset(*history).json
    assert [one["revision"] for one in before["releases"]] == ["main", "v2", "v3"]
    for release, delta in zip(before["releases"][1:], truth[1:], strict=True):
        assert release["delta"] is None and release["interval"][0] < delta < release["interval"][1]
    grade(diffset, before["comparison"])
    assert [one["delta"] for one in diffset(*history).json["releases"]] == pytest.approx(truth)
    assert diffset(*AGAINST).json["gates"][0]["delta"] == pytest.approx(truth[2])
