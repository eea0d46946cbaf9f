"""Exact nearest neighbours by cosine: of queries in a corpus, and of a corpus's rows among themselves."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from judging.embeddings.checks.leaders import Leaders
from judging.embeddings.checks.rows import BLOCK_ROWS, Matrix, Rows, Singles, Tick, no_tick, spans, unit
from judging.evaluation.measures import Floats

# Several times the rounding error of a float32 product of unit vectors.
TOO_CLOSE = 4e-6
# Kept beyond k, so that a close call for the last place seldom needs a second pass.
SPARE_CANDIDATES = 8


@dataclass(frozen=True)
class Hits:
    """A line for each query, best first."""

    rows: Rows
    cosines: Singles


def search(corpus: Matrix, queries: Matrix, k: int, tick: Tick = no_tick) -> Hits:
    """Each query's k nearest rows, or all if there are fewer.

    The order is that of the float64 cosine rounded to float32, and among equals the lower row comes first.
    A float32 product does the work, but it can round two copies of one row differently, so whatever it
    leaves too close to call is computed again in float64.
    """
    count, asked = corpus.shape[0], queries[:]
    rows, cosines = _scan(corpus, asked, min(k + SPARE_CANDIDATES, count), np.float32, tick)
    if rows.shape[1] < count:
        crowded = np.flatnonzero(cosines[:, k - 1] - cosines[:, -1] < TOO_CLOSE)
        if len(crowded):
            rows[crowded], cosines[crowded] = _scan(corpus, asked[crowded], rows.shape[1], np.float64, tick)
    _settle_close_calls(corpus, asked, rows, cosines)
    order = np.lexsort((rows, -cosines))[:, :k]
    return Hits(np.take_along_axis(rows, order, axis=1), np.take_along_axis(cosines, order, axis=1))


def _scan(
    corpus: Matrix, queries: NDArray[Any], k: int, precision: type[np.floating[Any]], tick: Tick
) -> tuple[Rows, Singles]:
    count, units = corpus.shape[0], unit(queries, precision)
    leaders = Leaders(len(units), k)
    # Deep lists take wider tiles, so that they are merged less often.
    width = min(max(BLOCK_ROWS, 32 * k), 16 * BLOCK_ROWS)
    for columns in spans(count, width):
        block = unit(corpus[columns], precision)
        for rows in spans(len(units), 2 * BLOCK_ROWS**2 // width):
            leaders.offer(_singles(units[rows] @ block.T), rows, columns)
        tick(columns.stop / count)
    return leaders.columns, leaders.scores


def _settle_close_calls(corpus: Matrix, queries: NDArray[Any], rows: Rows, cosines: Singles) -> None:
    gaps = -np.diff(cosines, axis=1, prepend=np.inf, append=-np.inf)
    query, place = np.nonzero(np.minimum(gaps[:, :-1], gaps[:, 1:]) < TOO_CLOSE)
    for span in spans(len(query), 256):
        cells = query[span], place[span]
        pairs = unit(corpus[rows[cells]], np.float64), unit(queries[query[span]], np.float64)
        cosines[cells] = _singles(np.einsum("ij,ij->i", *pairs))


def _singles(cosines: NDArray[Any]) -> Singles:
    """Near 0, float32 is fine enough to keep a double's rounding error, which would then break ties."""
    return cosines if cosines.dtype == np.float32 else cosines.round(12).astype(np.float32)


@dataclass(frozen=True)
class Neighbours:
    """Each row's k nearest other rows, best first."""

    rows: Rows
    cosines: Singles
    by_dot_product: Rows | None


def neighbours(units: Singles, k: int, lengths: Floats | None = None, tick: Tick = no_tick) -> Neighbours:
    """With the raw `lengths`, also the neighbours by dot product, from the same products.

    Cosine is symmetric, so only the tiles on and above the diagonal are computed, and each is read both ways.
    """
    count = len(units)
    by_cosine, by_dot = Leaders(count, k), Leaders(count, k)
    # The longest row's square is near the top of float32, so that one huge row does not turn the rest to 0.
    weights = None if lengths is None else (lengths / lengths.max() * 2.0**60).astype(np.float32)
    blocks = list(spans(count))
    tiles = [(rows, columns) for index, rows in enumerate(blocks) for columns in blocks[index:]]
    for done, (rows, columns) in enumerate(tiles, 1):
        tile = units[rows] @ units[columns].T
        if weights is not None:
            _offer_both_ways(by_dot, tile * weights[rows, None] * weights[columns], rows, columns)
        _offer_both_ways(by_cosine, tile, rows, columns)
        tick(done / len(tiles))
    return Neighbours(by_cosine.columns, by_cosine.scores, None if weights is None else by_dot.columns)


def _offer_both_ways(leaders: Leaders, tile: Singles, rows: slice, columns: slice) -> None:
    if rows == columns:
        np.fill_diagonal(tile, -np.inf)
    else:
        leaders.offer(tile.T, columns, rows)
    leaders.offer(tile, rows, columns)
