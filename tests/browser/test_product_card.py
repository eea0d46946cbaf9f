import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image
from playwright.sync_api import expect

from judging import ReadOptions
from tests.browser.engineer import AWKWARD, Engineer
from tests.browser.labeller import Tab

IS_DRAWN = "images => images.length > 0 && images.every(image => image.naturalWidth > 0)"
# What the picture's frame holds at the very moment that the pair changes.
WATCH = """() => {
  window.seen = [];
  const desk = document.querySelector('.desk');
  new MutationObserver(() => seen.push(desk.querySelector('.desk-picture img')?.naturalWidth))
    .observe(desk, {attributeFilter: ['data-pair']});
}"""


@pytest.fixture
def picture_host():
    """Has /there.png, and notes each request's path and referrer."""
    requests, png = [], io.BytesIO()
    Image.new("RGB", (30, 30), "green").save(png, "PNG")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["Referer"]))
            self.send_response(200 if self.path == "/there.png" else 404)
            self.end_headers()
            self.wfile.write(png.getvalue() if self.path == "/there.png" else b"")

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port, requests
        server.shutdown()


def create(workbench, folder, photos, **settings):
    Image.new("RGB", (60, 40), "red").save(folder / "red.png")
    docs = [{"id": name, "title": name, "brand": AWKWARD, "photo": photo} for name, photo in photos.items()]
    names, options = list(photos), ReadOptions(show=("brand",), image="photo")
    workbench.comparisons.create(
        {"q": names[::2]},
        {"q": names[1::2]},
        name="trial",
        docs=docs,
        pictures=folder,
        options=options,
        **settings,
    )


def test_each_pair_comes_with_its_picture_ready_on_a_phone(serve, new_context, workbench, tmp_path):
    for n in range(6):
        Image.new("RGB", (50 + n, 40), "red").save(tmp_path / f"{n}.png")
    create(workbench, tmp_path, {f"p{n}": f"{n}.png" for n in range(6)})
    page = new_context(viewport={"width": 375, "height": 700}).new_page()
    tab = Tab(page).open(serve(workbench.workspace.path))
    expect(tab.part("fields")).to_have_text(f"brand{AWKWARD}")
    for part in ("picture", "title", "grades"):
        expect(tab.part(part)).to_be_in_viewport(ratio=1)
    page.wait_for_function("document.querySelector('.desk-picture img').naturalWidth")
    page.evaluate(WATCH)
    shown = [*(tab.press("1") for _ in range(5)), tab.showing()]
    assert page.evaluate("seen") == [50 + int(title[1]) for title in shown[1:]]


def test_remote_and_missing_pictures_wherever_a_pair_is_read(serve, page, workbench, tmp_path, picture_host):
    port, requests = picture_host
    photos = {
        "stored": "red.png",
        "remote": f"http://127.0.0.1:{port}/there.png",
        "gone": f"http://127.0.0.1:{port}/gone.png",
        "blocked": f"http://localhost:{port}/blocked.png",
        "lost": "lost.png",
    }
    create(workbench, tmp_path, photos, image_hosts=[f"127.0.0.1:{port}"])
    server = serve(workbench.workspace.path)
    tab = Tab(page).open(server)
    for _ in photos:
        if (name := tab.showing()) in ("stored", "remote"):
            page.wait_for_function("document.querySelector('.desk-picture img').naturalWidth")
        else:
            expect(tab.part("picture")).to_contain_text("not allowed" if name == "blocked" else "is missing")
        tab.press("1")
    tab.saved()
    workbench.labelling.record("trial", {"q": {"stored": 3, "remote": 3}}, labeller="two")

    engineer = Engineer(page, server).open("review", comparison="trial")
    expect(page.locator(".ds-product img")).to_have_count(2)
    page.wait_for_function(f"({IS_DRAWN})([...document.querySelectorAll('.ds-product img')])")
    expect(page.locator(".ds-fields dd").first).to_have_text(AWKWARD)
    engineer.open("results", comparison="trial")
    expect(page.locator(".ds-lists .ds-picture")).to_have_count(5)
    expect(page.locator(".ds-lists").get_by_text("Picture missing")).to_have_count(1)
    assert set(requests) == {("/there.png", None), ("/gone.png", None)}
    assert not [url for url in engineer.strays() if url.endswith("/fetched")]

    html = workbench.reports.html("trial")
    assert "data:image/webp" in html and f":{port}/" not in html
