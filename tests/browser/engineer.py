"""An engineer at the Compare, Results and Versions pages."""

import re
from contextlib import suppress
from urllib.parse import urlencode

from playwright.sync_api import TimeoutError, expect

# Markdown, LaTeX, HTML and Streamlit's own directives. If any were obeyed, it would fetch /fetched.
AWKWARD = "$5 **b** $6 <img src=/fetched> ![i](/fetched) :red[r] &amp;"


class Engineer:
    def __init__(self, page, server):
        self.page, self.server = page, server
        self.requests = []
        page.on("request", lambda request: self.requests.append(request.url))
        self.success = page.locator(".literal-success")
        self.error = page.locator(".literal-error")

    def open(self, path, **parameters):
        self.page.goto(f"{self.server.url}/{path}?{urlencode(parameters)}")
        expect(self.page.get_by_role("heading", level=1)).to_be_visible()
        return self.settle()

    def settle(self):
        expect(self.page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
        expect(self.page.locator("[data-stale=true]")).to_have_count(0)
        return self

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=re.compile(rf"\b{name}\b"))

    def click(self, name, within=None):
        self.settle().button(name, within).click()

    def click_text(self, text):
        self.settle().page.get_by_text(text, exact=True).click()

    def tab(self, name):
        self.settle().page.get_by_role("tab", name=name).click()

    def fill(self, label, text):
        box = self.settle().page.get_by_role("textbox", name=label, exact=True)
        box.fill(text)
        box.press("Tab")

    def pick(self, label, option):
        box = self.page.get_by_role("combobox", name=label, exact=True)
        choice = self.page.get_by_role("option", name=option).first
        # A rerun or a scroll that is still under way closes the list again.
        for seconds in (3, 5, 10, 20, 40):
            self.settle()
            box.click()
            with suppress(TimeoutError):
                return choice.click(timeout=seconds * 1000)
            # With no list open, the key would close a dialog.
            if self.page.get_by_role("listbox").count():
                self.page.keyboard.press("Escape")
        raise AssertionError(f"{label!r} never offered {option!r}")

    def upload(self, **paths):
        for role, path in paths.items():
            self.drop(path, self.page.locator(f".st-key-field-{role}"))

    def drop(self, path, within):
        self.settle()
        within.locator("input[type=file]").set_input_files(path)
        expect(within.get_by_title(path.name, exact=True)).to_be_visible()
        expect(within.get_by_test_id("stFileChipIconSpinner")).to_have_count(0)

    def download(self, name, folder):
        with self.page.expect_download() as started:
            self.click(name)
        path = folder / started.value.suggested_filename
        started.value.save_as(path)
        return path

    def warning(self, text):
        return self.page.locator(".literal-warning", has_text=text)

    def figure(self, label):
        term = self.page.locator("dt").get_by_text(label, exact=True)
        return self.page.locator(".ds-figures > div", has=term).locator("dd")

    def card(self, name):
        return self.page.locator(f".st-key-card-{name.encode().hex()}")

    def strays(self):
        """Requests to another origin, or that users' text asked for."""
        own = (f"{self.server.url}/", f"blob:{self.server.url}/", "data:")
        return [url for url in self.requests if not url.startswith(own) or url.endswith("/fetched")]
