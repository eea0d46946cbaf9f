"""A script for the first release gets the same statuses, JSON keys and figures, also from that release's files."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.released import script

STORED = Path(__file__).parents[1] / "fixtures/format-1"
REPLIES = json.loads((STORED / "replies.json").read_text())
# The vector figures' last digits differ between processors.
SINGLE_PRECISION = 1e-6


@pytest.fixture(autouse=True)
def folder(diffset, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delitem(sys.modules, "searcher", raising=False)


def changes_in(lines):
    changes = []
    for line in lines:
        status, reply = script.run(line)
        released, today = REPLIES[line], script.described(status, reply)
        if status != released["status"]:
            changes.append(f"{line}: exits {status}, not {released['status']}. {reply.get('error', '')}")
            continue
        paths = [f"{key}/" for key in today["keys"]]
        if lost := [key for key in released["keys"] if not any(path.startswith(f"{key}/") for path in paths)]:
            changes.append(f"{line}: lost {lost}")
        changes += [
            f"{line}: {path} is {today['figures'].get(path)}, not {values}"
            for path, values in released["figures"].items()
            if sorted(today["figures"].get(path, ())) != pytest.approx(sorted(values), abs=SINGLE_PRECISION)
        ]
    return "\n".join(changes)


def test_the_script_gets_the_same_replies():
    script.write_inputs()
    assert not changes_in(script.WRITING + script.READING)


def test_the_released_workspace_backup_bundle_exports_and_baseline_give_the_same_replies():
    shutil.unpack_archive(STORED / "files.zip")
    assert not changes_in(script.READING)
