import pandas as pd
import pytest

from judging import ERRORS, JudgingError
from judging.comparisons import Sources, Stored
from storage.errors import UnknownColumnsError
from tests.example import write_qrels, write_run

OLD = {"q1": ["a", "b", "c"], "q2": ["a", "b"], "q3": ["x", "y"]}
NEW = {"q1": ["a", "d", "b"], "q2": ["b", "a"], "q3": ["x", "y"]}
DOCS = {doc_id: f"text {doc_id}" for doc_id in "abcdexy"}
QUERIES = {"q1": "first question", "q2": "second question", "q3": "third question"}


def queued(workbench, name):
    return set(workbench.labelling.queue(name).pairs)


def test_scopes_widen_the_queue_and_keep_grades(workbench):
    workload = workbench.comparisons.create(OLD, NEW, name="c", scope="diff")
    assert (workload.identical, workload.differing, workload.order_only) == (1, 2, 1)
    assert workload.mean_overlap == pytest.approx((2 / 3 + 1 + 1) / 3)
    assert workload.queued_by_scope == {"diff": 2, "moved": 5, "union": 6}
    assert queued(workbench, "c") == {("q1", "c"), ("q1", "d")}
    workbench.labelling.record("c", {"q1": {"c": 0}}, labeller="a")
    workbench.comparisons.configure("c", scope="moved")
    assert queued(workbench, "c") == {("q1", "d"), ("q1", "b"), ("q2", "a"), ("q2", "b")}


def test_a_base_grade_of_zero_is_a_judgment(workbench):
    workbench.comparisons.create(OLD, NEW, name="c", qrels={"q1": {"c": 0}}, scope="diff")
    assert queued(workbench, "c") == {("q1", "d")}


def test_depth_cuts_the_lists(workbench):
    workload = workbench.comparisons.create(OLD, NEW, name="c", depth=1)
    assert (workload.differing, queued(workbench, "c")) == (1, {("q2", "a"), ("q2", "b")})
    assert "ndcg@1" in workbench.reports.report("c").metrics


def test_the_queries_file_fixes_the_denominator(workbench):
    queries = {"q1": "one", "q9": "in neither run"}
    workload = workbench.comparisons.create(OLD, NEW, name="c", queries=queries, qrels={"q1": {"d": 1}})
    assert workload.queries == 2
    assert any("q9" in warning for warning in workload.warnings)
    assert any("q2, q3" in warning for warning in workload.warnings)
    assert workbench.reports.report("c").metrics["hit_rate@10"].delta == 0.5


def test_inputs_keyed_by_query_text_are_matched(workbench):
    qrels = pd.DataFrame({"query": ["First  Question"], "docid": ["c"], "rating": [2]})
    by_text = {QUERIES[query_id]: doc_ids for query_id, doc_ids in NEW.items()}
    workbench.comparisons.create(OLD, by_text, name="c", queries=QUERIES, qrels=qrels, scope="diff")
    assert queued(workbench, "c") == {("q1", "d")}
    assert workbench.labelling.record("c", {"first question": {"d": 1}}, labeller="a").queued == 0


def test_version_names_take_the_next_free_number(workbench, tmp_path):
    base = write_qrels(tmp_path / "qrels-v4.txt", {"q1": {"a": 1}})
    create = workbench.comparisons.create
    assert create(OLD, NEW, name="first", qrels=base).version == "qrels-v5-diffonly"
    assert create(OLD, NEW, name="second", qrels=base).version == "qrels-v6-diffonly"
    assert create(OLD, NEW, name="bare").version == "qrels-v1-diffonly"
    assert create(OLD, NEW, name="own", version="spring").version == "spring"
    with pytest.raises(JudgingError, match="has a version named spring"):
        create(OLD, NEW, name="clash", version="spring")
    write_qrels(base, {"q1": {"a": 2}})
    with pytest.raises(JudgingError, match="other grades under the name qrels-v4"):
        create(OLD, NEW, name="changed", qrels=base)


def test_repeating_a_comparison_keeps_its_grades_and_texts(workbench):
    first = workbench.comparisons.create(OLD, NEW, docs=DOCS, queries=QUERIES)
    workbench.labelling.record(first.name, {"q1": {"c": 3}}, labeller="a")
    again = workbench.comparisons.create(dict(reversed(OLD.items())), NEW, scope="moved")
    assert (again.name, again.version, again.graded, again.without_text) == (first.name, first.version, 1, 0)
    assert workbench.labelling.queue(first.name).rows()[0].query_text.endswith("question")
    assert len(workbench.comparisons.list()) == 1


def test_a_name_is_never_reused_for_other_runs(workbench):
    workbench.comparisons.create(OLD, NEW, name="c")
    with pytest.raises(JudgingError, match="Choose another name"):
        workbench.comparisons.create(NEW, OLD, name="c")
    assert workbench.comparisons.create(NEW, OLD).name == "baseline-vs-candidate"
    assert workbench.comparisons.create(NEW, OLD, depth=2).name == "baseline-vs-candidate-2"


def test_a_graded_query_cannot_change_its_text(workbench):
    workbench.comparisons.create(OLD, NEW, name="c", queries=QUERIES)
    workbench.labelling.record("c", {"q1": {"c": 3}}, labeller="a")
    with pytest.raises(JudgingError, match="is now 'another'"):
        workbench.comparisons.create(OLD, NEW, name="c", queries=QUERIES | {"q1": "another"})


def test_a_changed_text_is_queued_again_and_reported(workbench):
    create = workbench.comparisons.create
    create(OLD, NEW, name="c", docs=DOCS, scope="diff")
    workbench.labelling.record("c", {"q1": {"c": 3, "d": 1}}, labeller="a")
    assert create(OLD, NEW, name="c", docs=DOCS | {"c": "rewritten"}).queued == 1
    assert queued(workbench, "c") == {("q1", "c")}
    assert any("1 graded pair has changed" in warning for warning in workbench.reports.report("c").warnings)
    assert create(OLD, NEW, name="c", docs=DOCS).queued == 0


def test_a_preview_stores_nothing_and_foretells_the_workload(workbench):
    draft = workbench.comparisons.read(Sources(OLD, NEW, qrels={"q1": {"c": 1}}, docs=DOCS))
    preview = workbench.comparisons.preview(draft, scope="moved")
    assert not workbench.workspace.path.exists()
    assert preview == workbench.comparisons.save(draft, scope="moved")


def test_an_unreadable_input_names_its_role(workbench):
    with pytest.raises(UnknownColumnsError) as raised:
        workbench.comparisons.read(Sources(OLD, pd.DataFrame({"x": ["q1"], "y": ["a"], "z": [1]})))
    assert raised.value.role == "candidate"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"candidate": {"other": ["a"]}}, "no query id in common"),
        ({"qrels": {"other": {"a": 1}}}, "no query id in common"),
        ({"queries": {"other": "text"}}, "no query id in common"),
        ({"candidate": "missing.trec"}, "no such file"),
        ({"scope": "unoin"}, "Did you mean 'union'"),
        ({"depth": 0}, "depth must be from 1"),
        ({"margin": float("nan")}, "margin must be from 0"),
        ({"measure": "recall@50"}, "no deeper than the comparison"),
        ({"name": " "}, "printable characters"),
        ({"version": "../up"}, "cannot be a file name"),
        ({"unit": "chunk", "parent_separator": "#"}, "Give one of them"),
    ],
)
def test_bad_input_creates_nothing(workbench, arguments, message):
    with pytest.raises(ERRORS, match=message):
        workbench.comparisons.create(**{"baseline": OLD, "candidate": NEW, **arguments})
    assert not workbench.workspace.path.exists()


def test_stored_inputs_are_picked_by_name(workbench, tmp_path):
    files = [write_run(tmp_path / "old.trec", OLD), write_run(tmp_path / "new.trec", NEW)]
    base = write_qrels(tmp_path / "qrels-v4.txt", {"q1": {"c": 1}})
    workbench.comparisons.create(*files, qrels=base, queries=QUERIES, docs=DOCS)
    again = workbench.comparisons.create(
        "new", Stored("old"), qrels="qrels-v4", queries=Stored("queries"), docs=Stored("old-vs-new")
    )
    assert (again.name, again.queued_by_scope["diff"], again.without_text, again.base) == (
        "new-vs-old",
        1,
        0,
        "qrels-v4",
    )
    with pytest.raises(JudgingError, match="diffset promote"):
        workbench.comparisons.create("old", "new", qrels="qrels-v5-diffonly")


def test_a_baseline_folder_supplies_queries_and_qrels(workbench, tmp_path):
    for name, lists in (("before", OLD), ("after", NEW)):
        (tmp_path / name).mkdir()
        write_run(tmp_path / name / "run.trec", lists)
    write_qrels(tmp_path / "before" / "qrels.txt", {"q1": {"c": 1}})
    (tmp_path / "before" / "queries.tsv").write_text("q1\tfirst\nq2\tsecond\n")
    workload = workbench.comparisons.create(tmp_path / "before", tmp_path / "after", scope="diff")
    assert (workload.name, workload.queries, workload.queued) == ("before-vs-after", 2, 1)
    assert (
        workbench.comparisons.create(tmp_path / "after/run.trec", tmp_path / "before/run.trec").name
        == "after-vs-before"
    )


def test_a_measure_deeper_than_the_kept_lists_is_refused(workbench):
    workbench.comparisons.create(OLD, NEW, name="c", depth=2, keep_depth=2, qrels={"q1": {"c": 1}})
    with pytest.raises(JudgingError, match="--keep-depth 3"):
        workbench.reports.report("c", ["recall@3"])
    workbench.comparisons.create(OLD, NEW, name="c", depth=2, keep_depth=3, qrels={"q1": {"c": 1}})
    assert workbench.reports.report("c", ["recall@1000"]).metrics["recall@1000"].baseline == pytest.approx(
        1 / 3
    )


def test_the_scale_is_fixed_once_there_are_grades(workbench):
    workbench.comparisons.create(OLD, NEW, name="c")
    workbench.comparisons.configure("c", scale="binary")
    workbench.labelling.record("c", {"q1": {"c": 1}}, labeller="a")
    workbench.comparisons.configure("c", scale="0=No; 1=Yes")
    with pytest.raises(JudgingError, match="only the levels' wording"):
        workbench.comparisons.configure("c", scale="0-3")


@pytest.mark.parametrize(("top", "relevant"), [(1, 10), (2, 30), (3, 1), (4, 1)])
def test_new_grades_take_the_scale_of_the_base(workbench, top, relevant):
    qrels = {"q1": {f"d{n}": top for n in range(relevant)} | {"a": 0}}
    workload = workbench.comparisons.create(OLD, NEW, name="c", qrels=qrels)
    assert workbench.comparisons.settings("c").scale.grades == tuple(range(top + 1))
    assert not any("--scale" in warning for warning in workload.warnings)
    workbench.comparisons.create(OLD, NEW, name="stated", qrels=qrels, scale="0-5")
    assert workbench.comparisons.settings("stated").scale.grades[-1] == 5


@pytest.mark.parametrize(("top", "relevant"), [(1, 9), (2, 29)])
def test_a_few_low_base_grades_leave_room_for_a_3(workbench, top, relevant):
    workbench.comparisons.create(OLD, NEW, name="c", qrels={"q1": {f"d{n}": top for n in range(relevant)}})
    assert workbench.labelling.record("c", {"q1": {"c": 3}}, labeller="ada").saved == 1


def test_an_export_keeps_its_scale_although_its_top_was_never_given(workbench, tmp_path):
    workbench.comparisons.create(OLD, NEW, name="c")
    workbench.labelling.record("c", {"q1": {"c": 1}}, labeller="ada")
    export = workbench.versions.export("c", tmp_path)
    workbench.comparisons.create(OLD, NEW, name="again", qrels=export.path)
    assert workbench.comparisons.settings("again").scale.grades == (0, 1, 2, 3)


def test_a_base_too_small_to_show_its_scale_is_pointed_out(workbench):
    qrels = {"q1": {"a": 1, "c": 1}}
    assert any(
        "--scale binary" in one for one in workbench.comparisons.create(OLD, NEW, qrels=qrels).warnings
    )
    matching = workbench.comparisons.create(OLD, NEW, qrels=qrels, scale="binary")
    assert not any("--scale" in warning for warning in matching.warnings)


def test_a_base_on_another_scale_is_pointed_out(workbench):
    workload = workbench.comparisons.create(OLD, NEW, qrels={"q1": {"a": 1, "c": 1}}, scale="graded")
    assert any("--scale binary" in one for one in workload.warnings)


def test_archiving_hides_a_comparison_and_keeps_it(workbench):
    workbench.comparisons.create(OLD, NEW, name="c", scope="diff")
    workbench.comparisons.archive("c")
    assert workbench.comparisons.list() == ()
    assert workbench.comparisons.workload("c").queued == 2
    workbench.comparisons.archive("c", False)
    assert [summary.name for summary in workbench.comparisons.list()] == ["c"]


class TestReuse:
    THIRD = {**NEW, "q1": ["e", "d", "b"]}  # noqa: RUF012

    @pytest.fixture(autouse=True)
    def first(self, workbench):
        workbench.comparisons.create(OLD, NEW, name="first", docs=DOCS, queries=QUERIES, scope="diff")
        workbench.labelling.record("first", {"q1": {"c": 3, "d": 1}}, labeller="a")

    def second(self, workbench, **changes):
        arguments = {"name": "second", "docs": DOCS, "queries": QUERIES, **changes}
        return workbench.comparisons.create(OLD, self.THIRD, scope="diff", **arguments)

    def test_it_is_offered_and_then_queues_only_the_gaps(self, workbench, tmp_path):
        offer = self.second(workbench, pool="off")
        assert (offer.queued, offer.reusable, offer.reused) == (4, 2, 0)
        for _ in range(2):
            taken = workbench.comparisons.reuse("second")
            assert (taken.queued, taken.reused) == (2, 2)
        assert queued(workbench, "second") == {("q1", "a"), ("q1", "e")}
        rows = pd.read_parquet(workbench.versions.export("second", tmp_path / "out.parquet").path)
        assert rows[["doc_id", "grade", "origin", "labellers"]].to_numpy().tolist() == [
            ["c", 3, "qrels-v1-diffonly", "a"],
            ["d", 1, "qrels-v1-diffonly", "a"],
        ]

    @pytest.mark.parametrize(
        ("changes", "reused"),
        [
            ({"docs": DOCS | {"c": "rewritten"}}, 1),
            ({"docs": DOCS | {"e": DOCS["c"]}}, 3),
            ({"queries": QUERIES | {"q1": "another question"}}, 0),
            ({"scale": "binary"}, 0),
        ],
    )
    def test_it_goes_by_text_and_scale(self, workbench, changes, reused):
        assert self.second(workbench, reuse=True, **changes).reused == reused

    def test_promoting_makes_a_main_version_and_leaves_the_rest(self, workbench, tmp_path):
        promoted = workbench.versions.promote("first")
        assert (promoted.name, promoted.diff_only, promoted.grades) == ("qrels-v1", False, 2)
        assert workbench.versions.promote("first") == promoted
        assert {version.name for version in workbench.versions.list()} == {"qrels-v1", "qrels-v1-diffonly"}
        assert self.second(workbench, qrels="qrels-v1").queued == 2
        assert (
            self.second(workbench, name="edited", qrels="qrels-v1", docs=DOCS | {"c": "rewritten"}).queued
            == 3
        )
        exported = workbench.versions.export("qrels-v1", tmp_path).path
        assert workbench.score(self.THIRD, exported).mean["recall@10"] == 0.5

        workbench.labelling.record("first", {"q1": {"c": 0}}, labeller="a")
        assert workbench.versions.promote("first").name != "qrels-v1"
        assert (
            workbench.versions.export("qrels-v1", tmp_path / "again.txt").path.read_text()
            == exported.read_text()
        )


def test_versions_are_listed_newest_first_with_the_base_last(diffset, example, workbench):
    for name in ("one", "two"):
        diffset("compare", *example.arguments, "--name", name)
    names = [version.name for version in workbench.versions.list()]
    assert names == ["qrels-v6-diffonly", "qrels-v5-diffonly", "qrels-v4"]
