"""Runs each page's `sh` and `python` blocks in order, in a folder that holds the sample.

A block that needs what a test lacks follows a line `<!-- not run: the reason -->`. A command that ends in
`# exits N` is held to that.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.docs.labeller import write_query
from tests.model_server import ModelServer

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
EXITS = re.compile(r"^(diffset .*?) +# exits (\d)$", re.MULTILINE)
# The gate's answers, 1 and 3, are no failures. Nothing opens the app, and `--open` may get a stand-in labeller.
SHELL = """
set -e
diffset() {
    local kept=() status=0
    for word in "$@"; do [ "$word" = --open ] || kept+=("$word"); done
    if [ "$1 ${2-}" = "gate --against" ] || [ "$1" = tune ]; then
        "$PYTHON" -m tests.docs.labeller "$@" || status=$?
    else
        "$PYTHON" -m judging "${kept[@]}" || status=$?
    fi
    [ "$status" = "${EXITS-$status}" ] || { echo "It exited $status: $*" >&2; return 2; }
    case "$1:$status" in *:0 | gate:[13] | tune:3 | monitor:[13] | ship:[13] | vectors:1) ;; *) return 2 ;; esac
}
git() { command git -c user.name=test -c user.email=test@example.org "$@"; }
cd "$(cat "$PLACE")"
trap 'pwd > "$PLACE"' EXIT
"""


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [
        (language, code) for skipped, language, code in blocks if language in ("sh", "python") and not skipped
    ]


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if examples(page)]


@pytest.fixture
def model(monkeypatch):
    with ModelServer(write_query) as server:
        monkeypatch.setenv("MODEL_URL", server.url)
        yield


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path, monkeypatch):
    folder, place = tmp_path / "checkout", tmp_path / "place"
    shutil.copytree(ROOT / "sample_data", folder / "sample_data")
    place.write_text(str(folder))
    monkeypatch.delenv("DIFFSET_WORKSPACE", raising=False)
    environment = os.environ | {"PYTHON": sys.executable, "PLACE": str(place), "PYTHONPATH": str(ROOT)}
    names = {}
    for language, code in examples(page):
        if language == "python":
            monkeypatch.chdir(place.read_text().strip())
            exec(code, names)
        else:
            ran = subprocess.run(
                ["bash", "-c", SHELL + EXITS.sub(r"EXITS=\2 \1", code)],
                env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600,
            )  # fmt: skip
            assert ran.returncode == 0, f"{code}\n{ran.stderr[-2000:]}"


def test_the_notebook_reaches_an_answer(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "examples/compare.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any('class="ds-answer" data-tone="good"' in one.get("text/html", "") for one in shown)
