"""What the grading benchmarks share: a generated comparison, a server, and tabs that time themselves."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import asynccontextmanager, contextmanager

import numpy as np
from playwright.async_api import async_playwright

from judging import Workbench

NAME = "trial"
PAIRS_PER_QUERY = 20
DIFFSET = [sys.executable, "-m", "judging"]

# For each key: the pair that was on screen, and the milliseconds until the next one was painted and until
# the server confirmed the grade. The clock starts when the browser received the key.
STOPWATCH = """
window.presses = [];
const byRequest = new Map();
addEventListener("keydown", (event) => {
  const desk = document.querySelector(".desk[data-state=grading]");
  const doc = desk?.querySelector("[data-part=title]").textContent;
  const banner = desk?.querySelector("[data-part=mayStop]").hidden === false;
  presses.push({doc, grade: Number(event.key), at: event.timeStamp, banner});
}, true);
// A grade enters the outbox at its key, and leaves when the server has confirmed it.
const { setItem, removeItem } = Storage.prototype;
Storage.prototype.setItem = function (key, value) {
  if (key.includes("/outbox/")) byRequest.set(key, presses.at(-1));
  setItem.call(this, key, value);
};
Storage.prototype.removeItem = function (key) {
  const press = byRequest.get(key);
  if (press) press.saved ??= performance.now() - press.at;
  removeItem.call(this, key);
};
new MutationObserver(() => {
  const press = presses.at(-1);
  if (!press || !document.querySelector(".desk[data-pair]")) return;
  // A message posted while a frame is being drawn arrives once that frame is done.
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => (press.next ??= performance.now() - press.at);
  port2.postMessage(null);
}).observe(document, {subtree: true, attributeFilter: ["data-pair"]});
"""


def create(workspace, queries, stored=0, name=NAME):
    """Two runs that share nothing, with `stored` pairs graded already. A document's title is its id."""
    rng = np.random.default_rng(0)
    query_ids = [f"{name}{query}" for query in range(queries)]
    docs = {query: [f"{query}-d{doc}" for doc in range(PAIRS_PER_QUERY)] for query in query_ids}
    runs = [
        {query: {doc: -float(rank) for rank, doc in enumerate(ids[side::2])} for query, ids in docs.items()}
        for side in (0, 1)
    ]
    text = (
        "To print a label, open the order and choose a carrier. " + "Rates depend on weight and size. " * 30
    )
    with Workbench(workspace) as workbench:
        workbench.comparisons.create(
            *runs,
            name=name,
            queries={query: f"print a label for order {query}" for query in docs},
            docs={doc: {"title": doc, "text": text} for ids in docs.values() for doc in ids},
        )
        graded = list(docs)[: stored // PAIRS_PER_QUERY]
        if graded:
            grades = {query: {doc: int(rng.integers(4)) for doc in docs[query]} for query in graded}
            workbench.labelling.record(name, grades, labeller="earlier")


@contextmanager
def serving(workspace):
    """Yields the server's URL and process id."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*DIFFSET, "ui", "--workspace", workspace, f"--port={port}", "--no-browser"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("DIFFSET_")}
    # As from a terminal of its own: Linux shares the processors between sessions first.
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env, start_new_session=True) as server:
        try:
            if not server.stdout.readline():
                sys.exit("The server did not start.")
            yield f"http://127.0.0.1:{port}", server.pid
        finally:
            server.kill()


def chromium_path():
    found = map(shutil.which, ("chromium-headless-shell", "chromium", "google-chrome"))
    return next(filter(None, found), None) or sys.exit("Install Chromium first.")


@asynccontextmanager
async def chromium():
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=chromium_path(), args=["--no-sandbox"])


async def open_tab(browser, url, labeller):
    """In a browser profile of its own. Returns once the first pair shows."""
    page = await browser.new_page()
    page.set_default_timeout(120_000)
    await page.add_init_script(STOPWATCH)
    await page.goto(f"{url}/judge?comparison={NAME}&labeller={labeller}")
    await page.wait_for_selector(".desk[data-state=grading]")
    return page


async def grade(page, count, every, delay=0.0):
    """Presses a digit on a fixed beat, without waiting for the page. Returns what the stopwatch saw."""
    due = time.monotonic() + delay
    for number in range(count):
        await asyncio.sleep(due - time.monotonic())
        await page.keyboard.press(str(number * 7 % 4))
        due = max(due + every, time.monotonic())
    await asyncio.sleep(every)
    await page.wait_for_selector(".desk[data-unsaved='0']")
    return await page.evaluate("presses")


def audit(workspace, presses_by_labeller):
    """Sets the stored log against the keys. A key counts if it was the first on the pair on screen."""
    with Workbench(workspace) as workbench, workbench.workspace.database.transaction() as connection:
        rows = connection.execute(
            "SELECT labeller, doc_id, grade FROM events WHERE labeller <> 'earlier'"
        ).fetchall()
    pressed = {}
    for labeller, presses in presses_by_labeller.items():
        for press in presses:
            if press.get("doc"):
                pressed.setdefault((labeller, press["doc"]), press["grade"])
    copies = Counter((labeller, doc) for labeller, doc, _ in rows)
    return {
        "saved": len(rows),
        "lost": len(pressed.keys() - copies.keys()),
        "doubled": sum(count - 1 for count in copies.values()),
        "misplaced": sum(pressed.get((labeller, doc)) != grade for labeller, doc, grade in rows),
        "keys with no new pair on screen": sum(map(len, presses_by_labeller.values())) - len(pressed),
    }


def spread(presses, what):
    """The median and 95th percentile of one of the stopwatch's times."""
    return np.percentile([press[what] for press in presses if what in press], [50, 95])


def verdict(targets):
    """Prints each target as met or missed, and returns the exit status."""
    print("", *(f"{'met   ' if met else 'MISSED'}  {target}" for target, met in targets.items()), sep="\n")
    return 0 if all(targets.values()) else 1
