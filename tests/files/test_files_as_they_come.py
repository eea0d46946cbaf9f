"""Each folder here holds files as people bring them, and in case.json the commands and what must come of the last."""

import json
import shutil
from functools import reduce
from pathlib import Path

import pytest

CASES = sorted(path.parent for path in Path(__file__).parent.glob("*/case.json"))


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_case(folder, diffset, tmp_path):
    case = json.loads((folder / "case.json").read_text(encoding="utf-8"))
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    *before, last = case["commands"]
    expected = case["expect"]

    for arguments in before:
        diffset(*arguments)
    result = diffset(*last, status=expected["exit"])

    said = result.stdout + result.stderr
    assert [text for text in expected.get("contains", []) if text not in said] == [], said
    assert [text for text in expected.get("lacks", []) if text in said] == [], said
    for path, number in expected.get("numbers", {}).items():
        assert reduce(dict.get, path.split("."), result.json) == pytest.approx(number, abs=1e-4)
