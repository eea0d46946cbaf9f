import pytest
from playwright.sync_api import expect

from tests.browser.labeller import Tab, create, logged

# Notes the pair that was on screen at each key, before the desk hears of the key.
WITNESS = """
window.pressed = [];
addEventListener("keydown", (event) => {
  const desk = document.querySelector(".desk[data-state=grading]");
  if (desk) pressed.push([desk.querySelector("[data-part=title]").textContent, Number(event.key)]);
}, true);
"""


@pytest.fixture
def tab(page):
    return Tab(page)


def test_every_key_lands_once_on_the_pair_on_screen(tmp_path, serve, page, tab):
    create(tmp_path, queries=10, each=10)
    page.add_init_script(WITNESS)
    tab.open(serve(tmp_path)).reaches("grading")
    for pause in (30, 0):
        for number in range(40):
            page.keyboard.press(str(number % 4))
            page.wait_for_timeout(pause)
    tab.saved()
    first_key_on = {}
    for doc, grade in page.evaluate("pressed"):
        first_key_on.setdefault(doc, grade)
    assert len(first_key_on) >= 15
    assert logged(tmp_path) == [("grade", doc, grade) for doc, grade in first_key_on.items()]


def test_held_keys_double_taps_and_stray_keys_grade_no_unseen_pair(tmp_path, serve, page, tab):
    create(tmp_path)
    tab.open(serve(tmp_path))
    expected = [("grade", tab.showing(), 2)]
    for _ in range(15):
        page.keyboard.down("2")
        page.wait_for_timeout(20)
    page.keyboard.up("2")

    expected.append(("grade", tab.showing(), 1))
    page.evaluate("for (const key of '13') document.body.dispatchEvent(new KeyboardEvent('keydown', {key}))")
    tab.saved()

    expected.append(("grade", tab.showing(), 3))
    page.get_by_role("button", name="3 Direct").dblclick(delay=40)
    for key in ("7", "Control+1", "Alt+2", "Space", "Enter"):
        page.keyboard.press(key)
    tab.saved()
    assert logged(tmp_path) == expected

    tab.showing()
    page.evaluate("""async () => {
      for (const key of "22") {
        document.body.dispatchEvent(new KeyboardEvent("keydown", {key}));
        await new Promise(requestAnimationFrame);
      }
    }""")
    expect(tab.part("last")).to_contain_text("A double tap?")


def test_undo_goes_back_step_by_step_even_after_a_reload(tmp_path, serve, page, tab):
    create(tmp_path)
    tab.open(serve(tmp_path))
    (_, first, _), (_, second, _), (_, third, _) = tab.grade(0, 1, 2)
    tab.press("u")
    assert tab.showing() == third
    page.reload()
    assert tab.showing() == third
    tab.press("Control+z")
    assert tab.grade(3, 3) == [("grade", second, 3), ("grade", third, 3)]
    tab.saved()
    expect(tab.part("count")).to_have_text("3 of 60")
    assert logged(tmp_path) == [
        ("grade", first, 0),
        ("grade", second, 1),
        ("grade", third, 2),
        ("undo", third, None),
        ("undo", second, None),
        ("grade", second, 3),
        ("grade", third, 3),
    ]


def test_a_note_a_skip_and_a_correction(tmp_path, serve, page, tab):
    create(tmp_path, queries=1, each=2)
    tab.open(serve(tmp_path)).reaches("grading")
    page.keyboard.press("n")
    page.keyboard.type("under 2 hours, or 3?")
    page.keyboard.press("Enter")
    noted, skipped = tab.press("1"), tab.press("x")
    waiting = tab.showing()

    page.keyboard.press("h")
    tab.part("rows").get_by_role("button", name=noted).click()
    expect(tab.part("badge")).to_contain_text("Correcting “1 On topic”")
    expect(tab.part("note")).to_have_value("under 2 hours, or 3?")
    assert tab.press("3") == noted
    tab.part("rows").get_by_role("button", name=skipped).click()
    expect(tab.part("badge")).to_contain_text("Correcting “Can’t judge”")
    tab.press("Escape")
    assert tab.showing() == waiting
    last = tab.grade(0, 0)[1][1]

    tab.reaches("finished")
    expect(tab.part("count")).to_have_text("3 of 4")
    expect(tab.part("detail")).to_contain_text("1 pair marked “Can’t judge”")
    assert logged(tmp_path, "kind, doc_id, grade, note") == [
        ("grade", noted, 1, "under 2 hours, or 3?"),
        ("skip", skipped, None, ""),
        ("grade", noted, 3, "under 2 hours, or 3?"),
        ("grade", waiting, 0, ""),
        ("grade", last, 0, ""),
    ]


def test_terms_are_marked_a_new_query_is_announced_and_a_long_text_scrolls(tmp_path, serve, page, tab):
    text = (
        "Charging the policies: a label, labelled, but no labyrinth. 配送料金は無料。\n"
        + "Filler. " * 9000
        + "END"
    )
    docs = {
        f"q{query}-d{doc}": {"title": f"Page {query}{doc}", "text": text}
        for query in (0, 1)
        for doc in (0, 1)
    }
    asked = "the charge policy for labels (配送"
    create(
        tmp_path, queries=2, each=1, docs=docs, texts={"q0": asked, "q1": asked + ")"}, guidelines="Be fair."
    )
    tab.open(serve(tmp_path)).reaches("grading")
    assert tab.part("text").locator("mark").all_text_contents() == [
        "Charging",
        "policies",
        "label",
        "labelled",
        "配送",
    ]
    expect(tab.part("guidelines")).to_be_visible()

    buttons = tab.part("grades").bounding_box()
    page.keyboard.press("PageDown")
    page.wait_for_function("document.querySelector('.desk-document').scrollTop > 100")
    page.wait_for_function("""() => {
      const sheet = document.querySelector(".desk-document");
      sheet.scrollTop = sheet.scrollHeight;
      return sheet.querySelector(".desk-text").textContent.endsWith("END");
    }""")
    assert tab.part("text").text_content() == text
    assert tab.part("grades").bounding_box() == buttons
    expect(tab.part("skip")).to_be_in_viewport(ratio=1)

    badges = []
    for _ in range(4):
        badges.append(tab.part("badge").text_content())
        tab.press("1")
    assert badges == ["New query", "Same query"] * 2


def test_users_text_stays_text(tmp_path, serve, page, tab):
    text = '$5 and $6 **bold** ![x](/probe.png) <img src="/probe.png"> <b>b</b> :red[x] &amp;'
    docs = {doc: {"title": text, "text": text, "url": "javascript:void(0)"} for doc in ("q0-d0", "q0-d1")}
    create(tmp_path, text, queries=1, each=1, docs=docs, texts={"q0": text}, guidelines=text)
    requested = []
    page.on("request", lambda request: request.resource_type == "image" and requested.append(request.url))
    server = serve(tmp_path)
    tab.open(server, labeller=text, comparison=text).reaches("grading")
    for part in ("query", "title", "text", "guidelines"):
        assert tab.part(part).text_content() == text
    assert tab.part("seat").text_content() == f"{text} · {text}"
    assert tab.part("url").get_attribute("href") is None
    tab.press("2")
    page.keyboard.press("h")
    expect(tab.part("rows")).to_contain_text(text)

    tab.open(server, comparison=f"not {text}")
    expect(page.locator(".literal-warning")).to_contain_text(f"not {text}")
    assert not [url for url in requested if "probe" in url]


def test_nothing_sent_to_the_page_tells_the_runs_apart(tmp_path, serve, page, tab):
    docs = {f"q0-d{doc}": {"title": f"Page {'abcdef'[doc]}", "text": "Some words."} for doc in range(6)}
    create(tmp_path, queries=1, each=3, docs=docs)
    replies = []
    page.on("response", lambda response: "/api/grade" in response.url and replies.append(response))
    tab.open(serve(tmp_path)).reaches("grading")
    page.keyboard.press("h")
    tab.grade(3, 0, 3, 0, 3, 0)
    tab.reaches("finished")
    sent = "".join(reply.text() for reply in replies) + tab.desk.inner_html()
    assert "Page a" in sent
    for telling in ("baseline", "candidate", "rank", "score", "delta", "ndcg", "verdict", "q0-d"):
        assert telling not in sent.lower()


def test_a_bare_link_asks_for_a_name_and_the_last_pairs_wait_with_their_holder(
    tmp_path, serve, page, new_context
):
    create(tmp_path, queries=1, each=1)
    server = serve(tmp_path, script=True)
    page.goto(f"{server.url}/judge")
    page.get_by_role("textbox", name="Your name").fill("one")
    page.keyboard.press("Enter")
    first = Tab(page)
    first.grade(2)
    assert "labeller=one" in page.url
    first.saved()

    second = Tab(new_context().new_page()).open(server, "two")
    second.reaches("held")
    first.grade(1)
    second.reaches("finished")
    assert logged(tmp_path, "labeller") == [("one",), ("one",)]
