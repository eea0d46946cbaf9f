import json

import pytest
from playwright.sync_api import expect

from tests import small
from tests.browser.engineer import AWKWARD, Engineer
from tests.example import write_qrels, write_run


@pytest.fixture
def engineer(serve, page, workbench):
    return Engineer(page, serve(workbench.workspace.path))


@pytest.fixture
def write(tmp_path):
    def to(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return to


@pytest.fixture
def runs(tmp_path):
    return {
        "baseline": write_run(tmp_path / "old.trec", small.OLD),
        "candidate": write_run(tmp_path / "new.trec", small.NEW),
    }


def test_an_empty_workspace_offers_the_sample(engineer):
    engineer.open("compare").click("Load the sample")
    expect(engineer.card("bigger-chunks")).to_contain_text("pairs to grade")
    expect(engineer.card("titles-in-chunks")).to_contain_text("A person should check the model")
    # The finished one's grades are a model's, which would spare the waiting one nothing.
    expect(engineer.settle().button("Reuse")).to_have_count(0)


def test_the_workload_comes_before_anything_is_stored(engineer, page, example, workbench):
    names = {"baseline": "old.trec", "candidate": "new.trec", "qrels": "qrels-v4.txt"}
    engineer.open("compare").upload(**{role: example.folder / name for role, name in names.items()})
    workload = page.locator(".ds-workload")
    expect(workload).to_contain_text("611 pairs in the difference")
    figures = {"Queries": 140, "Identical": 88, "Differing": 52, "Of those, in order alone": 0}
    for label, value in (figures | {"Pairs already judged": 13, "Pairs with no text": 767}).items():
        expect(engineer.figure(label)).to_have_text(str(value))
    expect(engineer.warning("Give the documents with the “Documents” field.")).to_be_visible()
    expect(page.locator(".st-key-reading-baseline")).to_contain_text("old.trec · TREC · 1,400 rows")

    engineer.click_text("union")
    engineer.fill("Name", "mine")
    expect(workload).to_contain_text("767 pairs to grade, about 4 hours")
    expect(workload).to_contain_text("It will be named mine. Its grades go to qrels-v5-diffonly")
    assert not workbench.workspace.exists()
    engineer.click("Create comparison")
    expect(engineer.success).to_have_text("mine is ready, with 767 pairs to grade.")
    assert workbench.comparisons.settings("mine").scope == "union"


def test_wrong_and_empty_files_are_refused_and_change_nothing(engineer, page, runs, write, workbench):
    small.create(workbench)
    before = workbench.comparisons.list(), workbench.comparisons.stored_inputs()
    engineer.open("compare").tab("New comparison")
    engineer.upload(baseline=runs["baseline"])
    for name, text, message in [
        ("empty.trec", "", "empty.trec: "),
        ("short.trec", "q1 Q0 a 1 2.0 t\nq1 Q0 b 2 high t\n", "short.trec, line 2: "),
        ("qrels.txt", "q1 0 a 1\nq1 0 b 0\n", "qrels.txt"),
        ("other.trec", "z9 Q0 a 1 2.0 t\n", "other.trec"),
    ]:
        engineer.upload(candidate=write(name, text))
        expect(engineer.error).to_contain_text(message)
        expect(engineer.error).not_to_contain_text("diffset-upload")
        expect(engineer.button("Create comparison")).to_have_count(0)
    engineer.upload(candidate=runs["candidate"])
    engineer.fill("Name", "c")
    expect(engineer.error).to_contain_text("Choose another name with the “Name” field")
    assert (workbench.comparisons.list(), workbench.comparisons.stored_inputs()) == before


def test_unknown_columns_are_mapped_and_warnings_stand_with_their_file(engineer, page, runs, write):
    odd = write("odd.csv", "suche,artikel,punkte\nq1,top,3\nq1,kept,3\nq2,was,1\nsame,kept,1\n")
    engineer.open("compare").upload(baseline=runs["baseline"], candidate=odd)
    expect(engineer.warning("odd.csv cannot be read as")).to_be_visible()
    engineer.pick("Query id", "suche")
    engineer.pick("Document id", "artikel")
    engineer.pick("Score (highest first)", "punkte")
    reading = page.locator(".st-key-reading-candidate")
    expect(reading).to_contain_text("artikel → doc_id")
    expect(reading.get_by_role("row", name="q1 1 top")).to_be_visible()
    expect(reading.locator(".ds-caution")).to_contain_text("tied scores")
    engineer.click("Create comparison")
    expect(engineer.success).to_have_text("old-vs-odd is ready, with 7 pairs to grade.")


def test_the_header_row_is_chosen_and_a_guessed_column_cleared(engineer, page, runs, write):
    rows = "q1;top;1;2\nq1;kept;2;9\nq2;was;1;1\nsame;kept;1;1\n"
    odd = write(
        "odd.csv", "Search export, March 2026\nSuche;Artikel;Platz;score\nText;Text;Zahl;Zahl\n" + rows
    )
    engineer.open("compare").upload(baseline=runs["baseline"], candidate=odd)
    expect(engineer.warning("The columns found are Suche, Artikel, Platz, score")).to_be_visible()
    expect(page.get_by_role("row", name="2 header Suche Artikel")).to_be_visible()
    engineer.pick("Header row", "No header")
    expect(engineer.warning("The columns found are column 1, column 2")).to_be_visible()

    odd = write("again.csv", "Search export, March 2026\nSuche;Artikel;Platz;score\n" + rows)
    engineer.open("compare").upload(baseline=runs["baseline"], candidate=odd)
    engineer.pick("Header row", "Row 1")
    expect(engineer.warning("The columns found are Search export")).to_be_visible()
    engineer.pick("Header row", "Row 2")
    engineer.pick("Query id", "Suche")
    engineer.pick("Document id", "Artikel")
    reading = page.locator(".st-key-reading-candidate")
    expect(reading.get_by_role("row", name="q1 1 kept")).to_be_visible()
    reading.get_by_text("Change columns").click()
    engineer.pick("Rank (lowest first)", "Platz")
    expect(engineer.error).to_contain_text("the scores rise as the rank gets worse")
    refusal = engineer.settle().page.locator(".st-key-attention")
    score = refusal.get_by_test_id("stSelectbox").filter(has_text="Score (highest first)")
    if not score.is_visible():
        refusal.get_by_text("Change columns").click()
    score.get_by_role("button", name="Clear").click()
    expect(reading.get_by_role("row", name="q1 1 top")).to_be_visible()


def test_an_encoding_is_named_for_one_file_alone(engineer, page, runs, write, tmp_path):
    queries = tmp_path / "queries.csv"
    queries.write_text("query_id;text\nq1;café\nq2;two\nsame;three\n", encoding="cp1252")
    engineer.open("compare").upload(**runs, queries=queries, docs=write("docs.csv", "id,text\nwas,crème\n"))
    expect(engineer.error).to_contain_text("queries.csv, line 2: this is not utf-8 text.")
    engineer.pick("Text encoding", "cp1252")
    expect(page.locator(".st-key-reading-queries")).to_contain_text("café")
    expect(page.locator(".st-key-reading-docs")).to_contain_text("crème")


def test_answers_from_a_spreadsheet_are_compared_with_traces(engineer, page, write, tmp_path, workbench):
    (tmp_path / "old.csv").write_text("question;answer\nCafé?;Crème\n", encoding="cp1252")
    traces = write("new.jsonl", '{"inputs": {"question": "Café?"}, "outputs": {"answer": "Noir"}}\n')
    engineer.open("compare").click_text("Or compare two systems' generated answers")
    for path, label in (tmp_path / "old.csv", "baseline's answers"), (traces, "candidate's answers"):
        engineer.drop(path, page.get_by_test_id("stFileUploader").filter(has_text=label))
    engineer.pick("Text encoding", "cp1252")
    engineer.click("Compare the answers")
    expect(page.get_by_text("Not known yet")).to_be_visible()
    (row,) = workbench.labelling.queue("old-vs-new").to_json()["pairs"]
    assert {row["left"], row["right"]} == {"Crème", "Noir"}


def test_stored_files_are_picked_and_earlier_grades_reused(engineer, page, tmp_path, runs, workbench):
    qrels = write_qrels(tmp_path / "qrels-v4.txt", small.BASE)
    workbench.comparisons.create(
        *runs.values(), name="c", qrels=qrels, queries=small.QUERIES, docs=small.DOCS
    )
    workbench.labelling.record("c", {"q1": {"top": 3, "was": 1}}, labeller="one")
    third = write_run(tmp_path / "third.trec", small.OLD | {"q1": ["top", "kept", "low"]})
    engineer.open("compare").tab("New comparison")
    engineer.pick("Baseline run, stored", "old")
    engineer.pick("Queries, stored", workbench.comparisons.stored_inputs()["queries"][0])
    engineer.pick("Documents, stored", "c")
    engineer.pick("Base qrels, stored", "qrels-v4")
    engineer.upload(candidate=third)
    expect(page.get_by_text("Reuse 2 grades that earlier comparisons gave")).to_contain_text("leaving 2 to")
    engineer.click("Create comparison")
    expect(engineer.card("old-vs-third")).to_contain_text("2 graded, 2 reused")
    assert small.state(workbench, "old-vs-third").graded == {"q1": {"top": 3, "was": 1}}


def test_chunks_are_noticed_and_rolled_up(engineer, page, tmp_path):
    old, new = (
        {query: [f"{doc}#{chunk}" for doc in docs for chunk in chunks] for query, docs in run.items()}
        for run, chunks in ((small.OLD, (0, 1)), (small.NEW, (7, 8)))
    )
    engineer.open("compare").upload(
        baseline=write_run(tmp_path / "small.trec", old), candidate=write_run(tmp_path / "big.trec", new)
    )
    expect(engineer.figure("Mean overlap")).to_have_text("0%")
    expect(engineer.warning("“Parent separator”")).to_be_visible()
    engineer.click_text("Chunks: the runs return pieces of documents")
    engineer.fill("Parent separator", "#")
    expect(page.locator(".ds-workload")).to_contain_text("8 pairs in the difference")
    expect(engineer.figure("Identical")).to_have_text("1")


@pytest.mark.parametrize(("chosen", "top"), [(None, 4), ("graded", 3)])
def test_the_scale_is_the_bases_unless_one_is_chosen(engineer, runs, write, workbench, chosen, top):
    engineer.open("compare").upload(**runs, qrels=write("qrels.txt", "q1 0 kept 4\n"))
    if chosen:
        engineer.click_text("Grade scale and guidelines")
        engineer.page.get_by_text(chosen, exact=True).click()
        expect(engineer.warning("The base grades go up to 4")).to_be_visible()
    engineer.click("Create comparison")
    expect(engineer.success).to_be_visible()
    assert workbench.comparisons.settings("old-vs-new").scale.grades[-1] == top


def test_a_comparison_is_widened_shared_and_archived(engineer, page, workbench):
    small.create(workbench, qrels=None)
    small.answer(workbench, "one", ("q1", "top"), 3)
    engineer.open("compare").click("Settings")
    page.get_by_role("dialog").get_by_text("union", exact=True).click()
    engineer.click("Save settings")
    expect(engineer.success).to_have_text("Saved the settings of c. 9 pairs to grade.")

    engineer.click("Invite a labeller")
    engineer.fill("Labeller's name", "two")
    engineer.click("Make the link")
    expect(page.get_by_test_id("stCode")).to_have_text(
        f"{engineer.server.url}/judge?comparison=c&labeller=two"
    )
    engineer.click("Close")

    engineer.click("Archive")
    expect(engineer.card("c")).to_have_count(0)
    assert workbench.comparisons.list() == ()
    engineer.click_text("Show 1 archived")
    engineer.click("Unarchive")
    expect(engineer.success).to_have_text("c is back.")
    expect(engineer.card("c")).to_contain_text("1 graded · scope union")


def test_users_text_stays_literal(engineer, page, write):
    bad = write("bad.jsonl", json.dumps({"query_id": "q", "doc_id": "d", "score": "![i](/fetched) $5 $6"}))
    old = write("old.json", json.dumps({AWKWARD: {"d": 1}}))
    engineer.open("compare").upload(baseline=old, candidate=bad)
    expect(engineer.error).to_contain_text("![i](/fetched) $5 $6")

    engineer.upload(
        candidate=write("$5 __b__ $6 `c`.json", json.dumps({AWKWARD: {AWKWARD: 1}})),
        queries=write("queries.csv", f"query_id,text,stratum\n{AWKWARD},{AWKWARD},{AWKWARD}\n"),
        docs=write("docs.csv", f"doc_id,{AWKWARD}\n{AWKWARD},{AWKWARD}\nd,plain\n"),
    )
    expect(engineer.warning(AWKWARD)).to_be_visible()
    engineer.pick("Text", AWKWARD)
    for role, cells in {"candidate": 2, "queries": 3, "docs": 2}.items():
        reading = page.locator(f".st-key-reading-{role}")
        expect(reading.get_by_role("cell", name=AWKWARD, exact=True)).to_have_count(cells)
    engineer.fill("Name", AWKWARD)
    expect(page.locator(".ds-workload")).to_contain_text(AWKWARD)
    engineer.click("Create comparison")
    expect(engineer.success).to_contain_text(AWKWARD)
    expect(page.get_by_role("heading", name=AWKWARD, exact=True)).to_be_visible()
    expect(engineer.card(AWKWARD)).to_contain_text("old → $5 __b__ $6 `c`")
    assert not engineer.strays()
