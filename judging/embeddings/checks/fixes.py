"""The changes that a plan step can make. Each is fitted on the corpus, and applies to the queries too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from judging.embeddings.checks.rows import (
    NEAR_DUPLICATE,
    Copies,
    Rows,
    Tick,
    column_moments,
    no_tick,
    spans,
    unit,
    zero_rows,
)
from judging.errors import JudgingError, unknown_name
from judging.evaluation.measures import Floats


@dataclass(frozen=True)
class Transform:
    """Subtracts, divides, then normalises. A zero row stays zero."""

    subtract: Floats | float = 0.0
    divide: Floats | float = 1.0

    def __call__(self, vectors: NDArray[Any]) -> NDArray[Any]:
        moved = (vectors.astype(np.float64) - self.subtract) / self.divide
        return unit(moved * vectors.any(axis=-1, keepdims=True), np.float64)


@dataclass(frozen=True)
class Fixed:
    """Some rows of a matrix, seen through transforms. Nothing is computed until rows are asked for."""

    source: NDArray[Any]
    kept: Rows
    transforms: tuple[Transform, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.kept), self.source.shape[1]

    def __getitem__(self, rows: slice | Rows, /) -> NDArray[Any]:
        vectors = self.source[self.kept[rows]]
        for transform in self.transforms:
            vectors = transform(vectors)
        return vectors.astype(np.float32) if self.transforms else vectors

    def then(self, transform: Transform) -> "Fixed":
        return replace(self, transforms=(*self.transforms, transform))

    def without(self, rows: Rows) -> "Fixed":
        return replace(self, kept=np.delete(self.kept, rows))

    def applied_to(self, queries: NDArray[Any]) -> "Fixed":
        return Fixed(queries, np.arange(len(queries)), self.transforms)


def _moments(corpus: Fixed) -> tuple[Floats, Floats]:
    mean, variance = column_moments(corpus, np.delete(np.arange(len(corpus.kept)), zero_rows(corpus)))
    if not variance.any():
        raise JudgingError("The corpus's rows are all alike, so subtracting their mean would leave nothing.")
    return mean, variance


def _drop_zero_rows(corpus: Fixed, tick: Tick) -> Fixed:
    return corpus.without(zero_rows(corpus))


def _deduplicate(corpus: Fixed, tick: Tick) -> Fixed:
    return corpus.without(Copies.of(corpus).repeats)


def _deduplicate_near(corpus: Fixed, tick: Tick) -> Fixed:
    """Drops a row only for one that stays, so that a chain of near copies does not shrink to one row."""
    corpus = _deduplicate(corpus, tick)
    count = len(corpus.kept)
    stays = np.ones(count, dtype=bool)
    earlier: list[NDArray[Any]] = []
    for span in spans(count):
        block, block_stays = unit(corpus[span]), stays[span]
        for survivors in earlier:
            block_stays &= (block @ survivors.T).max(axis=1, initial=0) < NEAR_DUPLICATE
        near = np.tril(block @ block.T >= NEAR_DUPLICATE, -1)
        for row in np.flatnonzero(near.any(axis=1)):
            block_stays[row] &= not (near[row] & block_stays).any()
        earlier.append(block[block_stays])
        tick((span.stop / count) ** 2)
    return corpus.without(np.flatnonzero(~stays))


def _z_score(corpus: Fixed, tick: Tick) -> Fixed:
    mean, variance = _moments(corpus)
    return corpus.then(Transform(mean, np.where(variance > 0, np.sqrt(variance), 1)))


def _normalise(corpus: Fixed, tick: Tick) -> Fixed:
    return corpus.then(Transform())


def _centre(corpus: Fixed, tick: Tick) -> Fixed:
    units = _normalise(corpus, tick)
    return units.then(Transform(_moments(units)[0]))


FIXES: dict[str, Callable[[Fixed, Tick], Fixed]] = {
    "drop-zero-rows": _drop_zero_rows,
    "deduplicate": _deduplicate,
    "deduplicate-near": _deduplicate_near,
    "z-score": _z_score,
    "normalise": _normalise,
    "centre": _centre,
}


def apply_fixes(corpus: NDArray[Any], names: Sequence[str], preferred: Rows, tick: Tick = no_tick) -> Fixed:
    """Applies the fixes in turn. Of several copies the first stays, unless another is `preferred`."""
    for name in names:
        if name not in FIXES:
            raise unknown_name("fix", name, FIXES)
    fixed = Fixed(corpus, np.concatenate([preferred, np.delete(np.arange(len(corpus)), preferred)]))
    for name in names:
        if len(zero_rows(fixed)) == len(fixed.kept):
            raise JudgingError(f"Every row of the corpus is zero, so {name} has nothing to work on.")
        fixed = FIXES[name](fixed, tick)
    return replace(fixed, kept=np.sort(fixed.kept))
