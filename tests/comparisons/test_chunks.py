import openpyxl
import pandas as pd
import pytest

from judging import JudgingError
from tests.example import read_qrels

SMALL = {"q": ["faq#0", "faq#1", "tour#2", "faq#2", "terms#0"]}
LARGE = {"q": ["faq#0", "prices#0", "tour#0"]}
SMALL_TEXTS = {"faq#0": "f0", "faq#1": "f1", "faq#2": "f2", "tour#2": "small tour", "terms#0": "terms"}
LARGE_TEXTS = {"faq#0": "f0 f1", "prices#0": "prices", "tour#0": "large tour"}


def texts_queued(workbench, name="c"):
    return {row.doc_id: row.text for row in workbench.labelling.queue(name).rows()}


def with_parents(texts):
    return pd.DataFrame(
        {"id": key, "text": text, "parent_id": key.split("#")[0]} for key, text in texts.items()
    )


def test_chunks_roll_up_before_the_cut(workbench):
    workbench.comparisons.create(SMALL, LARGE, name="c", parent_separator="#", depth=2, keep_depth=2)
    lists = workbench.reports.side_by_side("c", "q")
    assert [(one.doc_id, one.change) for one in lists.baseline] == [("faq", "unmoved"), ("tour", "left")]
    assert [(one.doc_id, one.change) for one in lists.candidate] == [
        ("faq", "unmoved"),
        ("prices", "entered"),
    ]


def test_the_labeller_sees_the_whole_document_where_there_is_one(workbench):
    docs = {"prices": "all the prices", "terms": "all the terms", "terms#0": "a piece"}
    workbench.comparisons.create(SMALL, LARGE, name="c", parent_separator="#", docs=docs, scope="diff")
    assert texts_queued(workbench) == {"prices": "all the prices", "terms": "all the terms"}


def test_passages_come_from_both_runs_whichever_is_the_baseline(workbench):
    create = workbench.comparisons.create
    settings = {"depth": 2, "scope": "union"}
    small, large = with_parents(SMALL_TEXTS), with_parents(LARGE_TEXTS)
    create(SMALL, LARGE, name="c", baseline_docs=small, candidate_docs=large, **settings)
    create(LARGE, SMALL, name="swapped", baseline_docs=large, candidate_docs=small, **settings)
    assert texts_queued(workbench) == texts_queued(workbench, "swapped")
    assert texts_queued(workbench) == {
        "faq": "f0 f1\n\n[…]\n\nf2",
        "prices": "prices",
        "tour": "large tour\n\n[…]\n\nsmall tour",
    }


def test_a_parent_column_in_the_run_rolls_up(workbench):
    def frame(lists):
        rows = enumerate(lists["q"])
        return pd.DataFrame(
            {"qid": "q", "docid": one, "rank": n, "parent_id": one.split("#")[0]} for n, one in rows
        )

    workbench.comparisons.create(frame(SMALL), frame(LARGE), name="c", scope="diff")
    assert set(texts_queued(workbench)) == {"prices", "terms"}
    workload = workbench.comparisons.create(
        frame(SMALL), frame(LARGE), name="by chunk", qrels={"q": {"faq#0": 1}}, scope="diff"
    )
    assert workload.queued == 6
    assert any("grades chunks" in warning for warning in workload.warnings)


@pytest.mark.parametrize(
    ("candidate", "expected"),
    [(LARGE, "look like chunks"), ({"q": ["faq#7", "tour#9"]}, "almost no results")],
)
def test_unresolved_chunks_get_a_warning_that_names_the_option(workbench, candidate, expected):
    (warning,) = [one for one in workbench.comparisons.create(SMALL, candidate).warnings if expected in one]
    assert "--parent-separator '#'" in warning


@pytest.mark.parametrize(
    ("baseline", "candidate", "separator", "expected"),
    [
        (["a::0", "b::1"], ["a::3", "b::4"], "#", "Try --parent-separator '::'"),
        (["faq-1", "faq-2"], ["faq-1-0", "faq-2-3"], "-", "'faq-1' is the document 'faq', and"),
        (["a#0", "a#1"], ["a#0", "b#0"], "#", "baseline's chunks roll up to fewer than 2 documents"),
    ],
)
def test_a_roll_up_that_goes_wrong_gets_a_warning(workbench, baseline, candidate, separator, expected):
    made = workbench.comparisons.create(
        {"q": baseline}, {"q": candidate}, parent_separator=separator, depth=2
    )
    assert expected in " ".join(made.warnings)


def test_numbered_chunks_are_not_mistaken_for_the_documents_with_their_numbers(workbench):
    docs = pd.DataFrame({"id": n, "parent_id": n // 2, "text": f"chunk {n}"} for n in range(8))
    qrels = {"q": {"2": 1}}
    workbench.comparisons.create({"q": [5, 2, 1]}, {"q": [7, 4]}, name="c", docs=docs, qrels=qrels)
    assert texts_queued(workbench) == {"0": "chunk 1", "1": "chunk 2", "3": "chunk 7"}
    run = pd.DataFrame({"qid": "q", "docid": [5, 2, 1], "parent_id": [2, 1, 0], "rank": [1, 2, 3]})
    assert workbench.score(run, qrels).mean["mrr@10"] == 1
    assert workbench.score(run, {"q": {"1": 1, "5": 0}}).mean["mrr@10"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("query_id", ["q", "#1"])
def test_exported_runs_are_not_rolled_up_twice(workbench, tmp_path, query_id):
    runs = {query_id: ["a_1_0", "b_1_0"]}, {query_id: ["c_1_0", "a_1_1"]}
    workbench.comparisons.create(*runs, name="c", parent_separator="_")
    workbench.labelling.record("c", {query_id: {"b_1": 1, "c_1": 1}}, labeller="a")
    export = workbench.versions.export("c", tmp_path, format="json")
    assert [workbench.score(run, export.path).mean["mrr@10"] for run in (*runs, *export.runs)] == [0.5, 1] * 2


def test_a_long_document_shows_its_best_passages_only(workbench):
    docs = {f"book#{n}": f"Page {n}." for n in range(100)}
    workbench.comparisons.create(
        {"q": list(docs)[::-1]}, {"q": []}, name="c", docs=docs, parent_separator="#"
    )
    assert texts_queued(workbench)["book"].split("\n\n[…]\n\n") == list(docs.values())[75:]


def test_snippets_in_the_runs_are_pointed_out(workbench):
    runs = [[{"qid": "q", "docid": "a", "rank": 1, "text": text}] for text in ("cat", "<em>cat</em>")]
    assert "--unit document" in " ".join(workbench.comparisons.create(*runs).warnings)
    assert workbench.comparisons.create(*runs, unit="document").identical == 1


def test_the_report_tells_of_a_candidate_chunk_that_changed_until_it_is_graded_again(workbench):
    def compare_and_grade(text):
        run = {"q": ["c1"]}
        workbench.comparisons.create(
            run, run, name="c", baseline_docs={"c1": "old"}, candidate_docs={"c1": text}
        )
        before = " ".join(workbench.reports.report("c").warnings)
        workbench.labelling.record(
            "c", workbench.labelling.queue("c").to_frame().assign(grade=1), labeller="a"
        )
        return [
            "1 graded pair has changed" in one for one in (before, *workbench.reports.report("c").warnings)
        ]

    assert not any(compare_and_grade("new"))
    before, *after = compare_and_grade("newer")
    assert before and not any(after)


class TestByChunk:
    @pytest.fixture(autouse=True)
    def comparison(self, workbench):
        return workbench.comparisons.create(
            {"q": ["c1", "c2", "c3"]},
            {"q": ["c1", "n2", "n3", "n4"]},
            name="c",
            baseline_docs={"c1": "old text", "c2": "same text", "c3": "only old", "c9": "judged text"},
            candidate_docs={"c1": "new text", "n2": "same text", "n3": "judged text", "n4": "new text"},
            qrels={"q": {"c1": 3, "c9": 2}},
            scope="union",
        )

    def test_each_text_is_graded_once_and_old_grades_stay_with_their_text(self, workbench):
        assert sorted(texts_queued(workbench).values()) == ["new text", "only old", "same text"]
        lists = workbench.reports.side_by_side("c", "q")
        assert [result.grade for result in lists.baseline] == [3, None, None]
        assert [result.grade for result in lists.candidate] == [None, None, 2, None]

    def test_the_export_comes_with_runs_that_score_as_the_report_does(self, workbench, tmp_path):
        grades = {"new text": 1, "only old": 0, "same text": 2}
        given = {doc_id: grades[text] for doc_id, text in texts_queued(workbench).items()}
        workbench.labelling.record("c", {"q": given}, labeller="a")
        export = workbench.versions.export("c", tmp_path, with_base=True)
        assert sorted(read_qrels(export.path)["q"].values()) == [0, 1, 1, 2, 2, 3]
        ndcg = workbench.reports.report("c").main
        scores = [workbench.score(run, export.path).mean["ndcg@10"] for run in export.runs]
        assert scores == pytest.approx([ndcg.baseline, ndcg.candidate])

    def test_the_renamed_run_is_not_taken_for_the_original(self, workbench):
        with pytest.raises(JudgingError, match="Give its file"):
            workbench.comparisons.create("candidate", {"q": ["c1"]})
        assert workbench.comparisons.create("baseline", {"q": ["c1"]}, scope="diff").queued == 2

    def test_the_offline_queue_hides_the_ids_and_reads_back(self, workbench, tmp_path):
        path = tmp_path / "queue.xlsx"
        workbench.labelling.queue("c").write(path)
        book = openpyxl.load_workbook(path)
        header, *rows = book.worksheets[0].iter_rows()
        assert not {cell.value for row in rows for cell in row} & {"c1", "c2", "c3", "n2", "n4"}
        for row in rows:
            row[[cell.value for cell in header].index("grade")].value = 2
        book.save(path)
        recorded = workbench.labelling.record("c", path, labeller="a")
        assert (recorded.saved, recorded.queued) == (3, 0)
