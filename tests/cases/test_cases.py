"""Each folder here holds a run, qrels, and what `diffset score` must make of them."""

import json
import shutil
from pathlib import Path

import pytest

CASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, diffset, tmp_path):
    expected = json.loads((case / "expected.json").read_text())
    # Messages name the file, and the folder's name would give the expected words away.
    files = [Path(shutil.copy(next(case.glob(f"{kind}.*")), tmp_path)).name for kind in ("run", "qrels")]
    if "refuse" in expected:
        message = diffset("score", *files, status=2).stderr
        for word in expected["refuse"]:
            assert (f"line {word}:" if word.isdigit() else word) in message
        return

    measures = next(iter(expected["per_query"].values()))
    result = diffset("score", *files, "--json", *(f"-m{name}" for name in measures)).json

    assert result["per_query"] == {
        query_id: pytest.approx(values, abs=1e-6) for query_id, values in expected["per_query"].items()
    }
    for name in measures:
        values = [row[name] for row in expected["per_query"].values()]
        assert result["mean"][name] == pytest.approx(sum(values) / len(values), abs=1e-6)
    assert all(word in " ".join(result["warnings"]).lower() for word in expected.get("warn", []))
    assert bool(result["warnings"]) == ("warn" in expected)
