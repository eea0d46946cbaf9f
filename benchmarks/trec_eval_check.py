"""Checks Diffset's scores against the expected outputs in trec_eval's own test folder.

The folder is `test/` of https://github.com/usnistgov/trec_eval. The exit status is 1 if any value differs.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from judging.evaluation.measures import MAX_CUTOFF
from judging.scoring import score

# Expected output, qrels, run, and the lowest relevant grade.
CHECKS = [
    ("out.test.aq", "qrels.test", "results.test", 1),
    ("out.test.aq", "qrels.test.with-comments", "results.test", 1),
    ("out.test.aqc", "qrels.test", "results.trunc", 1),
    ("out.test.aql", "qrels.rel_level", "results.test", 2),
]
AT_CUTOFF = {
    "P": "precision",
    "recall": "recall",
    "ndcg_cut": "ndcg",
    "map_cut": "map",
    "success": "hit_rate",
}
UNCUT = {"map": "map", "ndcg": "ndcg", "recip_rank": "mrr"}
# trec_eval prints four decimals.
TOLERANCE = 0.00005 + 1e-12


def our_name(name):
    if name in UNCUT:
        return f"{UNCUT[name]}@{MAX_CUTOFF}"
    found = re.fullmatch(r"(\w+)_(\d+)", name)
    return f"{AT_CUTOFF[found[1]]}@{found[2]}" if found and found[1] in AT_CUTOFF else None


def expected_values(path):
    rows = (line.split() for line in path.read_text().splitlines())
    return {(query, our_name(name)): float(value) for name, query, value in rows if our_name(name)}


def first_six_fields(run, scratch):
    """trec_eval ignores fields past the sixth. Diffset refuses them: a space in an id looks the same."""
    lines = run.read_text().splitlines()
    if all(len(line.split()) <= 6 for line in lines):
        return run
    print(f"{run.name}: fields past the sixth were cut off first")
    cut = scratch / run.name
    cut.write_text("".join(" ".join(line.split()[:6]) + "\n" for line in lines))
    return cut


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    failed = False
    for output, qrels, run, relevant_from in CHECKS:
        expected = expected_values(folder / output)
        with tempfile.TemporaryDirectory() as scratch:
            scores = score(
                first_six_fields(folder / run, Path(scratch)),
                folder / qrels,
                sorted({measure for _, measure in expected}),
                relevant_from=relevant_from,
            )
        ours = {**scores.per_query, "all": scores.mean}
        wrong = {
            key: value for key, value in expected.items() if abs(ours[key[0]][key[1]] - value) > TOLERANCE
        }
        print(f"{output} ({run}, {qrels}): {len(expected) - len(wrong)} of {len(expected)} values agree")
        for (query, measure), value in wrong.items():
            print(f"  query {query}, {measure}: trec_eval {value:.4f}, Diffset {ours[query][measure]:.4f}")
        failed = failed or bool(wrong) or not expected
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
