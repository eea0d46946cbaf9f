"""The desk changes the pair only when asked, fits small screens, and says what is really so."""

import pytest
from playwright.sync_api import expect

from judging import Workbench
from tests.browser.engineer import Engineer
from tests.browser.labeller import Tab, create, logged

PHONE = {"has_touch": True, "is_mobile": True}


def size(width, height):
    return {"viewport": {"width": width, "height": height}}


def test_the_advice_to_stop_is_asked_for_straight_after_a_save(tmp_path, serve, page):
    def advising(route):
        reply = route.fetch().json()
        reply["progress"]["may_stop"] = None if route.request.post_data_json["entries"] else advice
        route.fulfill(json=reply)

    create(tmp_path)
    advice = True
    page.route("**/api/grade?*", advising)
    tab = Tab(page).open(serve(tmp_path))
    expect(tab.part("mayStop")).to_be_visible()
    advice = False
    tab.grade(1)
    expect(tab.part("mayStop")).to_be_hidden(timeout=10_000)


def test_a_correction_given_up_in_an_outage_never_comes_back(tmp_path, serve, page):
    create(tmp_path)
    server = serve(tmp_path)
    tab = Tab(page).open(server)
    expected = tab.grade(1, 2)
    tab.saved()
    page.keyboard.press("h")
    expect(tab.part("rows").locator("li")).to_have_count(2)
    waiting = tab.showing()
    server.kill()
    tab.part("rows").locator("button").last.click()
    expect(tab.part("badge")).to_contain_text("Correcting")
    page.keyboard.press("Escape")
    expect(tab.part("title")).to_have_text(waiting)
    expected += tab.grade(3)
    expect(tab.part("rows").locator("li")).to_have_count(3)

    on_screen = tab.showing()
    server.start()
    tab.saved()
    assert tab.showing() == on_screen
    expected += tab.grade(0)
    tab.saved()
    assert logged(tmp_path) == expected


def test_a_note_outlives_a_look_at_another_pair(tmp_path, serve, page):
    create(tmp_path)
    tab = Tab(page).open(serve(tmp_path))
    tab.grade(1)
    noted = tab.showing()
    page.keyboard.press("n")
    page.keyboard.type("half an answer\nh")
    tab.part("rows").locator("button").click()
    expect(tab.part("badge")).to_contain_text("Correcting")
    page.keyboard.press("Escape")
    expect(tab.part("note")).to_have_value("half an answer")
    tab.grade(2)
    tab.saved()
    assert logged(tmp_path, "doc_id, note")[-1] == (noted, "half an answer")


def test_small_screens_show_the_guidelines_each_query_and_the_buttons(tmp_path, serve, new_context):
    asked = {f"q{number}": f"question {number} " + "and a long tail " * 60 for number in range(3)}
    create(tmp_path, queries=3, each=1, texts=asked, guidelines="Be fair.")
    server = serve(tmp_path)
    page = new_context(**PHONE, **size(390, 720)).new_page()
    tab = Tab(page).open(server)
    expect(tab.part("guidelines")).to_be_visible()
    expect(tab.part("grades")).to_be_hidden()
    tab.part("resume").tap()

    buttons = tab.part("grades").locator("button")
    # Two quick taps on one button would be a double tap, which gives one grade.
    for grade in (0, 3):
        shown = tab.showing()
        tab.part("ask").evaluate("box => box.scrollTop = 200")
        buttons.nth(grade).tap()
        expect(tab.part("title")).not_to_have_text(shown)
        page.wait_for_function("!document.querySelector('.desk-pressed')")
    expect(tab.part("badge")).to_have_text("New query")
    assert tab.part("ask").evaluate("box => box.scrollTop") == 0
    assert len(set(buttons.evaluate_all("all => all.map(one => getComputedStyle(one).borderColor)"))) == 1

    server.kill()
    tab.grade(1)
    expect(tab.part("problem")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)
    tab.part("mayStop").evaluate("banner => banner.hidden = false")
    for width, height in ((360, 600), (720, 340)):
        page.set_viewport_size({"width": width, "height": height})
        for button in buttons.all():
            expect(button).to_be_in_viewport(ratio=1)
            assert button.evaluate("""one => {
              const { x, y, width } = one.getBoundingClientRect();
              return one.contains(document.elementFromPoint(x + width / 2, y + 2));
            }""")


def test_on_a_tablet_the_buttons_work_beside_the_panel(tmp_path, serve, new_context):
    create(tmp_path, guidelines="Be fair.")
    tab = Tab(new_context(**PHONE, **size(768, 1024)).new_page()).open(serve(tmp_path))
    expect(tab.part("guidelines")).to_be_visible()
    shown = tab.showing()
    tab.part("grades").locator("button").nth(3).tap()
    tab.saved()
    assert logged(tmp_path) == [("grade", shown, 3)]


def test_a_withdrawn_labeller_is_told(tmp_path, serve, page):
    create(tmp_path, queries=1, each=2)
    tab = Tab(page).open(serve(tmp_path))
    tab.grade(1)
    tab.saved()
    with Workbench(tmp_path) as workbench:
        workbench.review.withdraw("trial", "one")
    tab.grade(2)
    expect(tab.part("withdrawn")).to_be_visible()
    expect(tab.part("saving")).to_have_text("Not counted")
    tab.grade(2, 2)
    expect(tab.part("headline")).to_have_text("Your grades are withdrawn")


@pytest.mark.parametrize("overlap", [0, 1])
def test_two_labellers_see_one_total(tmp_path, serve, new_context, overlap):
    create(tmp_path, overlap=overlap)
    server = serve(tmp_path)
    first = Tab(new_context().new_page()).open(server)
    first.grade(1, 2)
    first.press("x")
    first.saved()
    second = Tab(new_context().new_page()).open(server, labeller="two")
    for tab in (first, second):
        expect(tab.part("count")).to_have_text("2 of 60")
    expect(first.part("own")).to_have_text("57 for you")
    expect(second.part("own")).to_have_text("60 for you" if overlap else "")
    results = Engineer(new_context().new_page(), server).open("results", comparison="trial")
    expect(results.figure("Pairs graded")).to_have_text("2 of 60")
