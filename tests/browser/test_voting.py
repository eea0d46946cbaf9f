"""Voting on answers, and what the grading page does for fingers, reloads and other scripts."""

from playwright.sync_api import expect

from judging import Workbench
from tests.answers.systems import answers, questions
from tests.browser.labeller import Tab, create, logged

UNSAFE = "<img src=http://example.org/a> ![b](http://example.org/b) [c](http://example.org/c)"


def test_a_person_votes_marks_and_corrects(serve, page, tmp_path):
    new = [{**one, "answer": f"- **{one['answer']}**\n\n{UNSAFE}"} for one in answers("new", 12)]
    with Workbench(tmp_path / "ws") as workbench:
        workbench.answers.compare(answers("old", 12), new, name="trial", queries=questions(12))
    tab = Tab(page).open(server := serve(tmp_path / "ws"))

    def new_is_left():
        tab.reaches("grading")
        return "The new answer" in page.locator("[data-side=left] .desk-answer").text_content()

    tab.reaches("grading")
    expect(page.locator(".desk-answer li strong")).to_contain_text("The new answer")
    assert UNSAFE in tab.part("ballot").text_content() and not tab.part("ballot").locator("img, a").count()
    page.keyboard.press("p")
    expect(page.locator(f"[data-side={'left' if new_is_left() else 'right'}] aside")).to_contain_text(
        "that new found"
    )
    page.keyboard.press("w" if new_is_left() else "q")
    tab.press("t")
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)
    tab.press("u")
    expect(page.locator("[aria-pressed=true]")).to_have_count(1)
    for _ in range(12):
        tab.press("ArrowLeft" if new_is_left() else "ArrowRight")
    tab.saved()

    page.goto(f"{server.url}/results?comparison=trial")
    expect(page.get_by_text("the net preference for candidate over baseline is +1.00")).to_be_visible()
    expect(page.get_by_text("0% of candidate's answers and 8% of baseline's")).to_be_visible()


def test_one_gesture_gives_at_most_one_grade(serve, new_context, tmp_path):
    create(tmp_path / "ws", guidelines="Read it all.")
    page = new_context(viewport={"width": 390, "height": 760}, has_touch=True).new_page()
    tab = Tab(page).open(serve(tmp_path / "ws"))
    tab.reaches("grading")
    box = tab.part("resume").bounding_box()
    page.mouse.click(box["x"] + 40, box["y"] + box["height"] / 2, click_count=2, delay=30)
    expect(tab.part("panel")).to_be_hidden()
    tab.desk.locator("[data-grade='3']").click(click_count=3, delay=30)
    tab.saved()
    assert logged(tmp_path / "ws", "grade") == [(3,)]

    tab.part("showHistory").tap()
    tab.part("rows").locator("button").tap()
    tab.part("keep").tap()
    expect(tab.part("badge")).not_to_contain_text("Correcting")


def test_a_reload_keeps_the_note_and_the_last_answer_and_new_guidelines_arrive(serve, page, tmp_path):
    text = "iPhone " + "هاتف جديد " * 60_000
    docs = {f"q0-d{n}": {"title": f"q0-d{n}", "text": f"{text}{n}"} for n in range(14)}
    create(tmp_path / "ws", queries=1, each=7, docs=docs)
    tab = Tab(page).open(serve(tmp_path / "ws"))
    tab.grade(1)
    expect(tab.part("text")).to_have_attribute("dir", "rtl")
    tab.saved()
    page.reload()
    last = tab.grade(*[2] * 10)[-1][1]
    tab.saved()
    page.keyboard.press("n")
    page.keyboard.type("half a thought")
    page.reload()
    expect(tab.part("note")).to_have_value("half a thought")

    with Workbench(tmp_path / "ws") as workbench:
        workbench.comparisons.configure("trial", guidelines="Be strict.")
    tab.press("u")
    assert tab.showing() == last
    expect(tab.part("guidelines")).to_have_text("Be strict.")
    expect(tab.part("guidelines")).to_be_visible()
