"""A script for an earlier release gets the same statuses, JSON keys and figures, also from that release's files."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.released import script

FIXTURES = Path(__file__).parents[1] / "fixtures"
# The vector figures' last digits differ between processors.
SINGLE_PRECISION = 1e-6
# Whether these have any entries depends on the advice, which may improve.
ADVICE = ("/alerts/", "/next_step/changes/", "/answer/open_rules/")


@pytest.fixture(autouse=True)
def folder(diffset, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delitem(sys.modules, "searcher", raising=False)


def upgraded(line):
    """With the changelog's steps for the old defaults. The line's own options come later, and win."""
    return line.replace(
        "compare ", "compare --scope diff --pool off --no-weighted ", line.startswith("compare ")
    )


def changes_in(lines, number):
    replies = json.loads((FIXTURES / f"format-{number}/replies.json").read_text())
    changes = []
    for line in lines:
        status, reply = script.run(upgraded(line))
        released, today = replies[line], script.described(status, reply)
        if status != released["status"]:
            changes.append(f"{line}: exits {status}, not {released['status']}. {reply.get('error', '')}")
            continue
        paths = [f"{key}/" for key in today["keys"]]
        promised = [key for key in released["keys"] if not key.startswith(ADVICE)]
        if line.startswith("vectors fix"):
            # The comparison that it creates has today's default scope.
            del released["figures"]["/queued"]
        if lost := [key for key in promised if not any(path.startswith(f"{key}/") for path in paths)]:
            changes.append(f"{line}: lost {lost}")
        changes += [
            f"{line}: {path} is {today['figures'].get(path)}, not {values}"
            for path, values in released["figures"].items()
            if sorted(today["figures"].get(path, ())) != pytest.approx(sorted(values), abs=SINGLE_PRECISION)
        ]
    return "\n".join(changes)


@pytest.mark.slow
def test_the_script_gets_the_same_replies():
    script.write_inputs()
    writing, reading = script.SCRIPTS[max(script.SCRIPTS)]
    assert not changes_in(writing + reading, max(script.SCRIPTS))


@pytest.mark.slow
@pytest.mark.parametrize("number", script.SCRIPTS)
def test_the_released_workspace_backup_bundle_exports_and_baseline_give_the_same_replies(number):
    shutil.unpack_archive(FIXTURES / f"format-{number}/files.zip")
    assert not changes_in(script.SCRIPTS[number][1], number)
