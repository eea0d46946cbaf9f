"""A comparison whose texts name their own ids, and a person at the grading page."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from judging import Workbench


def create(workspace, name="trial", *, queries=6, each=5, texts=None, **options):
    """Two runs that share nothing, so `queries * each * 2` pairs. A document's title is its id."""
    ids = [f"q{number}" for number in range(queries)]
    baseline, candidate = (
        {query: {f"{query}-d{2 * rank + side}": 50.0 - rank for rank in range(each)} for query in ids}
        for side in (0, 1)
    )
    names = [doc for run in (baseline, candidate) for ranked in run.values() for doc in ranked]
    options.setdefault("docs", {doc: {"title": doc, "text": f"Labels for {doc}."} for doc in names})
    with Workbench(workspace) as workbench:
        asked = texts or {query: f"print a label {query}" for query in ids}
        workbench.comparisons.create(baseline, candidate, name=name, queries=asked, **options)


def logged(workspace, columns="kind, doc_id, grade"):
    """The grade log, as stored."""
    with Workbench(workspace) as workbench, workbench.workspace.database.transaction() as connection:
        return connection.execute(f"SELECT {columns} FROM events ORDER BY comparison, position").fetchall()


class Tab:
    def __init__(self, page):
        self.page = page
        self.desk = page.locator(".desk")

    def open(self, server, labeller="one", comparison="trial"):
        self.page.goto(f"{server.url}/judge?{urlencode({'comparison': comparison, 'labeller': labeller})}")
        return self

    def part(self, name):
        return self.desk.locator(f"[data-part={name}]")

    def reaches(self, state):
        expect(self.desk).to_have_attribute("data-state", state)

    def showing(self):
        self.reaches("grading")
        return self.part("title").text_content()

    def press(self, key):
        """Presses a key that changes the pair, and returns the pair that it was pressed on."""
        shown = self.showing()
        pair = self.desk.get_attribute("data-pair")
        self.page.keyboard.press(key)
        self.page.wait_for_function("pair => document.querySelector('.desk').dataset.pair !== pair", arg=pair)
        return shown

    def grade(self, *grades):
        """Returns what the log should gain."""
        return [("grade", self.press(str(grade)), grade) for grade in grades]

    def saved(self):
        self.page.evaluate("new Promise(requestAnimationFrame)")
        expect(self.desk).to_have_attribute("data-unsaved", "0")
