"""The eight findings that vecscope 0.2.0 defines as Diffset does."""

import json

import numpy as np
import pytest
from vecscope.cli import main as vecscope

from judging.embeddings import Embeddings
from tests.embeddings.made_up import DEFECTS, duplicates, healthy, noise, zero_rows

BY_NEIGHBOUR = ["hubness", "antihubs", "metric_mismatch"]
BY_VALUE = ["effective_rank", "collapse", "rogue_dimensions", "norms", "outliers"]

CORPORA = {
    "healthy": lambda: healthy()[0],
    "half_precision": lambda: healthy()[0].astype(np.float16),
    "hubs_in_several_blocks": lambda: noise((4500, 48)) + 0.3 * noise((1, 48), 2),
    "wider_than_long": lambda: noise((60, 200)),
    **{defect.__name__: lambda defect=defect: defect(*healthy())[0] for defect in DEFECTS},
}
# Among rows that tie, vecscope's neighbours are whichever its partition leaves first.
TIED = {duplicates.__name__, zero_rows.__name__}


@pytest.mark.parametrize("name", CORPORA)
def test_values_and_verdicts_agree(name, tmp_path, capsys):
    path = tmp_path / "corpus.npy"
    np.save(path, CORPORA[name]())
    vecscope(["audit", str(path), "-k", "10", "--sample", "0", "--json"])
    theirs = {one["name"]: one for one in json.loads(capsys.readouterr().out)["findings"]}
    ours = {one.name: one for one in Embeddings.audit(path).findings}
    for finding in BY_VALUE if name in TIED else BY_VALUE + BY_NEIGHBOUR:
        assert ours[finding].value == pytest.approx(theirs[finding]["value"], rel=1e-3, abs=1e-4), finding
        assert ours[finding].verdict == theirs[finding]["verdict"], finding
