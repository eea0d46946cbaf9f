"""Checks Diffset's kappa and alpha against scikit-learn and krippendorff, on real people's grades.

The folder holds grades.tsv, with the columns round, qid, docid, assessor and grade (0 to 3): the re-judgments of
TREC Deep Learning pairs by the assessors of Parry et al., SIGIR 2025. The exit status is 1 if a figure differs.
"""

import argparse
import sys
from itertools import combinations
from pathlib import Path

import krippendorff
import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

from judging.judgments.review.agreement import agreement, between_each_two

SCALE = [0, 1, 2, 3]
TOLERANCE = 1e-9


def check(name, rows):
    """Prints one round's figures, and returns their largest difference from the libraries'."""
    table = rows.pivot(index=["qid", "docid"], columns="assessor", values="grade")
    opinions = [row.dropna().to_dict() for _, row in table.iterrows()]
    overall, each_two = agreement(opinions, SCALE), between_each_two(opinions, SCALE)
    alpha = krippendorff.alpha(table.T.to_numpy(float), level_of_measurement="ordinal", value_domain=SCALE)
    kappas, sizes = {}, []
    for two in combinations(sorted(table), 2):
        shared = table[list(two)].dropna().astype(int)
        # With one grade between them, two people have no kappa.
        if len(np.unique(shared)) > 1:
            kappas[two] = cohen_kappa_score(*shared.T.to_numpy(), labels=SCALE, weights="quadratic")
            sizes.append(len(shared))
    differences = [overall.alpha - alpha, overall.kappa - np.average(list(kappas.values()), weights=sizes)]
    differences += [each_two[two].kappa - kappa for two, kappa in kappas.items()]
    largest = np.abs(differences).max()
    print(
        f"| {name} | {table.shape[1]} | {overall.pairs:,} | {overall.exact:.0%} | {overall.within_one:.0%} "
        f"| {overall.kappa:.3f} | {overall.alpha:.3f} | {largest:.0e} |"
    )
    return largest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    grades = pd.read_csv(parser.parse_args().folder / "grades.tsv", sep="\t")
    print("| Round | People | Pairs | Same grade | Within one | Kappa | Alpha | Largest difference |")
    print("|---|---|---|---|---|---|---|---|")
    differences = [check(name, rows) for name, rows in grades.groupby("round")]
    return 0 if all(difference < TOLERANCE for difference in differences) else 1


if __name__ == "__main__":
    sys.exit(main())
