"""Everything that the findings read, gathered in one pass over a corpus and its queries."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from judging.embeddings.checks.rows import (
    Copies,
    Matrix,
    Rows,
    Singles,
    Tick,
    column_moments,
    lengths_of,
    no_tick,
    spans,
    unit,
    zero_rows,
)
from judging.embeddings.checks.search import Hits, Neighbours, neighbours, search
from judging.errors import JudgingError
from judging.evaluation.measures import Floats

DEFAULT_SAMPLE = 100_000
# Lengths that vary less than this leave cosine and dot product in the same order.
EQUAL_LENGTHS = 0.001


@dataclass(frozen=True)
class Space:
    """`copies` and `zero_rows` cover the whole corpus. The rest covers `rows`, and counts along them."""

    rows: Rows
    copies: Copies
    zero_rows: Rows
    lengths: Floats
    column_variances: Floats
    anisotropy: float
    # The eigenvalues of the unit rows' covariance, largest first.
    spectrum: Floats
    neighbours: Neighbours
    query_hits: Hits | None

    @property
    def k(self) -> int:
        return int(self.neighbours.rows.shape[1])

    @cached_property
    def occurrences(self) -> Rows:
        """How many neighbour lists hold each row."""
        return np.bincount(self.neighbours.rows.ravel(), minlength=len(self.rows))

    @cached_property
    def distances(self) -> Floats:
        return 1 - self.neighbours.cosines[:, 0].astype(np.float64)

    @property
    def copy_distance(self) -> float:
        """Up to here, a neighbour is the row itself with rounding."""
        return max(1e-6, 1e-4 * (1 - self.anisotropy))

    @cached_property
    def distinct_distances(self) -> Floats:
        return self.distances[self.distances > self.copy_distance]

    @cached_property
    def query_distances(self) -> Floats:
        return np.empty(0) if self.query_hits is None else 1 - self.query_hits.cosines[:, 0].astype(float)


def survey(
    corpus: Matrix,
    queries: Matrix | None = None,
    k: int = 10,
    sample: int = DEFAULT_SAMPLE,
    seed: int = 0,
    tick: Tick = no_tick,
) -> Space:
    """With more rows than `sample`, looks at that many, drawn with `seed`. A sample of 0 is every row."""
    rows = _audited_rows(corpus, k, sample, seed)
    units = np.empty((len(rows), corpus.shape[1]), dtype=np.float32)
    lengths = np.empty(len(rows))
    for span in spans(len(rows)):
        block = np.asarray(corpus[rows[span]], dtype=np.float32)
        units[span], lengths[span] = unit(block), lengths_of(block)
    mean = units.mean(axis=0, dtype=np.float64)
    pair_sum = len(rows) ** 2 * (mean @ mean) - np.count_nonzero(lengths)
    return Space(
        rows=rows,
        copies=Copies.of(corpus),
        zero_rows=zero_rows(corpus),
        lengths=lengths,
        column_variances=column_moments(corpus, rows)[1],
        anisotropy=min(1.0, float(pair_sum / (len(rows) * (len(rows) - 1)))),
        spectrum=_spectrum(units, mean),
        neighbours=neighbours(units, k, lengths if variation(lengths) >= EQUAL_LENGTHS else None, tick),
        query_hits=None if queries is None else search(units, queries, k),
    )


def variation(values: Floats) -> float:
    return float(values.std() / values.mean()) if values.any() else 0.0


def _audited_rows(corpus: Matrix, k: int, sample: int, seed: int) -> Rows:
    count, width = corpus.shape
    if count <= max(k, 2) or width < 2:
        raise JudgingError(
            f"An audit with k = {k} needs more than {max(k, 2)} rows and at least 2 columns, "
            f"but the corpus has shape ({count}, {width}). Give more rows or a lower k."
        )
    if sample < 0 or 0 < sample <= max(k, 2) or seed < 0:
        raise JudgingError(
            f"The sample must be above {max(k, 2)}, or 0 for every row, and the seed 0 or more."
        )
    if not sample or count <= sample:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, sample, replace=False))


def _spectrum(units: Singles, mean: Floats) -> Floats:
    centre = mean.astype(np.float32)
    # The rows' products have the same eigenvalues as the columns', so the smaller square does.
    if len(units) < units.shape[1]:
        products = ((units - centre) @ (units - centre).T).astype(np.float64)
    else:
        products = np.zeros((units.shape[1], units.shape[1]))
        for span in spans(len(units)):
            centred = units[span] - centre
            products += centred.T @ centred
    return np.asarray(np.maximum(np.linalg.eigvalsh(products)[::-1], 0) / len(units))
