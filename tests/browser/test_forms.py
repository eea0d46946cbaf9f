"""What was typed outlasts a visit to another page and a reload, and stays in its own browser."""

from playwright.sync_api import expect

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
    engineer.click("Capture 2 configurations")
    expect(engineer.success).to_contain_text("Captured 2 queries")

    engine.searches.clear()
    visit(engineer, "Results")
    visit(engineer, "Compare")
    for label, text in typed.items():
        expect(box(page, label)).to_have_value(text)
    engineer.upload(queries=queries)
    engineer.click("Create comparison")
    expect(engineer.card("private")).to_be_visible()
    assert not engine.searches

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
    engineer.click("Write the run")
    expect(engineer.error).to_contain_text("either Query vectors or Index results")
    assert "private" not in page.url
    engineer.open("embeddings").tab("Search")
    expect(box(page, "Run to write")).to_have_value("dense.trec")
    expect(k).to_have_value("25")
