"""A small healthy embedding space with queries and qrels, and the defects that can be put into it."""

import numpy as np

ROWS, WIDTH, QUERIES = 1000, 96, 80
# Query n asks for row n. The last has no relevant judgment.
QRELS = {str(row): {str(row): 1} for row in range(QUERIES - 1)}


def unit(vectors):
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def noise(shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape) / np.sqrt(shape[-1])


def rotation(seed):
    return np.linalg.qr(noise((WIDTH, WIDTH), seed))[0]


def healthy(seed=0):
    """Texts vary along 12 of the dimensions, as real ones use far fewer than a model has."""
    meanings = unit(noise((ROWS, 12), [seed, 1]))
    asked = meanings[:QUERIES] + 0.4 * noise((QUERIES, 12), [seed, 2])
    model = rotation(0)[:12]
    return tuple(
        unit(unit(side) @ model + 0.2 * noise((len(side), WIDTH), [seed, len(side)])).astype(np.float32)
        for side in (meanings, asked)
    )


def shared_offset(corpus, queries):
    return tuple(unit(side + 5 * rotation(0)[-1]) for side in (corpus, queries))


def rogue_dimension(corpus, queries, strength=2.0):
    return tuple(
        side + strength * np.eye(WIDTH)[7] * noise((len(side), 1), len(side)) for side in (corpus, queries)
    )


def cut_rank(corpus, queries):
    kept = rotation(0)[:8]
    return tuple(unit(side @ kept.T @ kept) for side in (corpus, queries))


def noisy(corpus, queries, strength=3.0):
    return tuple(unit(side + strength * noise(side.shape, len(side))) for side in (corpus, queries))


def duplicates(corpus, queries):
    return np.vstack([corpus, np.tile(corpus[QUERIES : QUERIES + 100], (3, 1))]), queries


def near_duplicates(corpus, queries):
    return np.vstack([corpus, unit(corpus[QUERIES : QUERIES + 100] + 0.02 * noise((100, WIDTH)))]), queries


def zero_rows(corpus, queries):
    return np.vstack([corpus, np.zeros((30, WIDTH))]), queries


def varied_lengths(corpus, queries):
    return corpus * np.random.default_rng(3).uniform(0.5, 2, (len(corpus), 1)), queries


def other_model(corpus, queries):
    return corpus, queries @ rotation(9)


DEFECTS = [
    shared_offset,
    rogue_dimension,
    cut_rank,
    noisy,
    duplicates,
    near_duplicates,
    zero_rows,
    varied_lengths,
    other_model,
]


def save(folder, corpus, queries):
    """Writes corpus.npy, queries.npy and qrels.txt."""
    np.save(folder / "corpus.npy", corpus)
    np.save(folder / "queries.npy", queries)
    (folder / "qrels.txt").write_text("".join(f"{row} 0 {row} 1\n" for row in QRELS))
