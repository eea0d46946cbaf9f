"""What was typed outlasts a visit to another page and a reload, and stays in its own browser."""

import ast
import threading
from pathlib import Path

from playwright.sync_api import expect

from judging.evaluation.settings import LABELLER
from judging.ui import forms
from tests.browser.engineer import Engineer
from tests.engines.stand_ins import Elasticsearch
from tests.small import create


def box(page, label):
    return page.get_by_role("textbox", name=label, exact=True)


def visit(engineer, title, *, in_menu=False):
    if in_menu:
        engineer.click("More", engineer.page.get_by_role("navigation"))
    engineer.settle().page.locator(f"a[href$='/{title.lower()}']").first.click()
    expect(engineer.page).to_have_title(f"{title} · Diffset")


def test_the_engine_form_is_kept_until_it_is_saved(serve, page, workbench, tmp_path, request):
    engine = Elasticsearch()
    request.addfinalizer(engine.close)
    queries = tmp_path / "queries.csv"
    queries.write_text("query_id,text\n1,red\n2,blue\n")
    engineer = Engineer(page, serve(workbench.workspace.path)).open("compare")
    engineer.click_text("A search engine")
    typed = {
        "URL": engine.url,
        "Request": '{"query": {"match": {"title": "{{query}} {{more}}"}}}',
        "Settings to try": "more=sofa,mug",
        "A query to try": "red",
        "Name": "private",
    }
    for label, text in typed.items():
        engineer.fill(label, text)
    engineer.click("Try it")
    engineer.pick("Also show", "price")
    page.keyboard.press("Escape")
    engineer.settle()

    page.reload()
    for label, text in typed.items():
        expect(box(page, label)).to_have_value(text)
    engineer.click("Try it")
    expect(page.locator(".ds-trial")).to_contain_text("price: 20")
    engineer.upload(queries=queries)
    go_on = threading.Event()
    engine.searches.clear()
    engine.faults = [None, lambda answer: go_on.wait(60) and answer]
    engineer.click("Capture 2 configurations")
    expect(engineer.button("Stop the capture")).to_be_visible()
    page.reload()
    expect(engineer.button("Stop the capture")).to_be_visible()
    engineer.fill("Version name", "typed-meanwhile")
    visit(engineer, "Results")
    go_on.set()
    visit(engineer, "Compare")
    expect(engineer.success).to_contain_text("Captured 2 queries")

    # A slip of the finger that is put right costs no second capture.
    engineer.fill("Settings to try", "more=sofa,mugs")
    expect(engineer.success).to_have_count(0)
    engineer.fill("Settings to try", typed["Settings to try"])
    expect(engineer.success).to_be_visible()
    page.reload()
    for label, text in typed.items():
        expect(box(page, label)).to_have_value(text)
    engineer.click("Create comparison")
    expect(engineer.card("private")).to_be_visible()
    assert len(engine.searches) == 4

    engineer.open("compare").tab("New comparison")
    expect(box(page, "Name")).to_have_value("")


def test_pregrade_and_embeddings_keep_their_fields_for_this_browser_only(serve, page, new_context, workbench):
    create(workbench)
    server = serve(workbench.workspace.path)
    engineer = Engineer(page, server).open("pregrade")
    engineer.fill("Server URL", "http://127.0.0.1/private")
    engineer.fill("Model", "reader")
    visit(engineer, "Results")
    visit(engineer, "Pregrade", in_menu=True)
    expect(box(page, "Model")).to_have_value("reader")
    page.reload()
    expect(box(page, "Server URL")).to_have_value("http://127.0.0.1/private")
    assert "private" not in page.url
    other = new_context().new_page()
    other.goto(page.url)
    expect(box(other, "Server URL")).to_have_value("")
    other.close()

    engineer.open("embeddings").tab("Search")
    expect(box(page, "Run to write")).to_be_visible()
    engineer.fill("Corpus vectors", "private.npy")
    engineer.fill("Run to write", "dense.trec")
    k = page.get_by_role("spinbutton", name="k", exact=True)
    k.fill("25")
    visit(engineer, "Results")
    assert "private" not in page.url
    engineer.open("embeddings").tab("Search")
    expect(box(page, "Run to write")).to_have_value("dense.trec")
    expect(k).to_have_value("25")


def test_files_their_columns_and_the_settings_outlast_a_reload(serve, page, workbench, tmp_path):
    files = {
        "baseline": "query_id,hit,rank\n1,a,1\n",
        "candidate": "query_id,doc_id,rank\n1,b,1\n",
        "qrels": "1 0 a 1\n",
    }
    for role, text in files.items():
        (tmp_path / f"{role}.txt").write_text(text)
    engineer = Engineer(page, serve(workbench.workspace.path)).open("compare")
    engineer.upload(**{role: tmp_path / f"{role}.txt" for role in files})
    engineer.pick("Document id", "hit")
    expect(engineer.button("Create comparison")).to_be_visible()
    engineer.click_text(LABELLER)
    engineer.click_text("binary")
    engineer.settle()
    # Still under the cursor.
    box(page, "Guidelines").fill("Mind the size.")

    page.reload()
    expect(page.locator(".kept-file")).to_have_text(["baseline.txt", "candidate.txt", "qrels.txt"])
    engineer.click("Remove", page.locator(".st-key-field-qrels"))
    (tmp_path / "later.csv").write_text("query_id,doc_id,rank\n1,c,1\n")
    engineer.upload(candidate=tmp_path / "later.csv", queries=tmp_path / "later.csv")
    engineer.click("Remove", page.locator(".st-key-field-queries"))
    visit(engineer, "Results")
    visit(engineer, "Compare")
    expect(page.locator(".kept-file")).to_have_text(["baseline.txt", "later.csv"])
    engineer.click("Create comparison")
    expect(engineer.card("baseline-vs-later")).to_be_visible()
    settings = workbench.comparisons.settings("baseline-vs-later")
    assert (settings.guidelines, len(settings.scale.grades)) == ("Mind the size.", 2)

    engineer.open("compare").tab("New comparison")
    expect(box(page, "Name")).to_be_visible()
    expect(engineer.settle().page.locator(".kept-file")).to_have_count(0)
    box(page, "Name").fill("next")
    page.reload()
    expect(box(page, "Name")).to_have_value("next")

    def post(*body, **options):
        return page.request.post(f"{engineer.server.url}/api/typed", data=list(body), **options).status

    field = "st-key-compare-new-1-name"
    assert [post(field, "next"), post(field, 5), post("st-key-other", ""), post(field)] == [
        204,
        400,
        400,
        400,
    ]
    assert post(field, "x" * 2**16) == 413
    assert post(field, "next", headers={"Content-Type": "text/plain"}) == 415


def test_every_field_is_kept_unless_something_else_holds_its_value():
    fields = {"text_input", "text_area", "number_input", "file_uploader", "form"}
    folder = Path(forms.__file__).parent
    unkept = {
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in fields
    }
    # A search box, a name that goes into a link, what is erased, stored settings, and the keeper of files.
    assert unkept == {"compare/cards.py", "views/judge.py", "removing.py", "review/rules.py", "uploads.py"}


def test_back_takes_one_press(serve, page, workbench):
    create(workbench)
    engineer = Engineer(page, serve(workbench.workspace.path)).open("compare")
    engineer.click("Results")
    expect(page).to_have_title("Results · Diffset")
    visit(engineer, "Gate")
    visit(engineer, "Judge")
    for title in ("Gate", "Results", "Compare"):
        engineer.settle().page.go_back()
        expect(page).to_have_title(f"{title} · Diffset")
    engineer.settle().page.go_forward()
    expect(page).to_have_title("Results · Diffset")
