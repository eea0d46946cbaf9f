"""The installed command beside a user's own modules, and its status when it crashes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.example import write_run


def start(*arguments, stdout=subprocess.PIPE, **environment):
    command = [sys.executable, "-c", "import diffset_command; diffset_command.main()", *arguments]
    return subprocess.run(
        command, stdout=stdout, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    )


@pytest.mark.parametrize("file", ["storage.py", "storage/__init__.py", "judging.py"])
def test_commands_and_a_retriever_work_beside_a_module_with_one_of_our_names(diffset, file):
    own = Path("app", file)
    own.parent.mkdir(parents=True)
    own.write_text("IDS = ['theirs']\n")
    module = Path(file).parts[0].removesuffix(".py")
    Path("app/finder.py").write_text(f"import {module}\n\ndef retrieve(query):\n    return {module}.IDS\n")
    Path("queries.tsv").write_text("q\tred\n")
    Path("qrels.txt").write_text("q 0 theirs 1\n")
    for line in (
        "capture --retriever finder:retrieve --queries queries.tsv -o out",
        "score out qrels.txt -m mrr@1",
    ):
        done = start(*line.split(), "--json", PYTHONPATH="app")
        assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["mean"] == {"mrr@1": 1}


@pytest.mark.parametrize(("broken", "debug"), [("click", ""), ("numpy", ""), ("numpy", "1")])
def test_a_broken_installation_is_a_failure_and_not_a_block(diffset, broken, debug):
    Path(f"{broken}.py").write_text("raise RuntimeError('out of order')\n")
    done = start("gate", DIFFSET_DEBUG=debug)
    assert (done.returncode, "out of order" in done.stderr, "Traceback" in done.stderr) == (
        2,
        True,
        bool(debug),
    )


@pytest.mark.parametrize("arguments", ["--help", "compare old.trec new.trec --json"])
def test_output_that_nobody_reads_is_a_failure_and_not_a_block(diffset, arguments):
    write_run("old.trec", {"q": ["a"]}), write_run("new.trec", {"q": ["b"]})
    reading, writing = os.pipe()
    os.close(reading)
    done = start(*arguments.split(), stdout=writing)
    os.close(writing)
    assert (done.returncode, "Traceback" in done.stderr, "Exception" in done.stderr) == (2, False, False)
