"""Generates the inputs of scale.py, in MS MARCO's shape. Files that are already there are kept."""

import gzip
import json
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

PASSAGES = 8_841_823
REORDERED = 16


@contextmanager
def finished(path):
    """An interrupted run must leave no short file for the next to reuse."""
    draft = path.with_name(path.name + ".partial")
    with draft.open("wb") as stream:
        yield stream
    draft.replace(path)


def write_trec(tables, stream):
    for table in tables:
        csv.write_csv(
            table, stream, csv.WriteOptions(include_header=False, delimiter=" ", quoting_style="none")
        )


def write_gzip(tables, stream):
    with gzip.open(stream, "wb", compresslevel=1) as packed:
        write_trec(tables, packed)


def write_csv(tables, stream):
    for index, table in enumerate(tables):
        csv.write_csv(table.drop_columns(["q0", "tag"]), stream, csv.WriteOptions(include_header=index == 0))


def write_json_lines(tables, stream):
    for table in tables:
        query, doc, rank, score = (
            table[name].cast(pa.string()) for name in ("query_id", "doc_id", "rank", "score")
        )
        parts = (
            '{"query_id": "',
            query,
            '", "doc_id": "',
            doc,
            '", "rank": ',
            rank,
            ', "score": ',
            score,
            "}\n",
        )
        stream.write("".join(pc.binary_join_element_wise(*parts, "").to_pylist()).encode())


def write_parquet(tables, stream):
    first = next(tables)
    with pq.ParquetWriter(stream, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def write_nested_json(tables, stream):
    run = {}
    for table in tables:
        for query, doc, score in zip(
            *table.select(["query_id", "doc_id", "score"]).to_pydict().values(), strict=True
        ):
            run.setdefault(query, {})[doc] = score
    stream.write(json.dumps(run).encode())


# Keyed by the ending of a run's name.
WRITERS = {
    "trec": write_trec,
    "shuffled.trec": write_trec,
    "trec.gz": write_gzip,
    "csv": write_csv,
    "jsonl": write_json_lines,
    "parquet": write_parquet,
    "json": write_nested_json,
}


def write_runs(root, queries, depth, form):
    """Returns qrels with one relevant passage for each query, and two runs. Forms differ in layout alone."""
    folder = root / f"{queries}x{depth}"
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    query_ids = 1_000 + 157 * np.arange(queries)
    # Steps through the passages by a stride, so that no list holds one twice.
    first, stride = rng.integers(PASSAGES, size=queries), rng.integers(1, PASSAGES // depth, size=queries)
    relevant = (first + stride * np.minimum(rng.geometric(0.2, queries) - 1, depth - 1)) % PASSAGES
    qrels = folder / "qrels.txt"
    qrels.write_text("".join(f"{query} 0 {doc} 1\n" for query, doc in zip(query_ids, relevant, strict=True)))
    heads = {
        "baseline": np.tile(np.arange(REORDERED), (queries, 1)),
        "candidate": np.argsort(np.arange(REORDERED) + rng.normal(0, 3, (queries, REORDERED)), axis=1),
    }

    def tables(head):
        cells = rng.permutation(queries * depth) if "shuffled" in form else np.arange(queries * depth)
        for part in np.array_split(cells, len(cells) // 1_000_000 + 1):
            query, rank = np.divmod(part, depth)
            place = np.where(rank < REORDERED, head[query, np.minimum(rank, REORDERED - 1)], rank)
            yield pa.table(
                {
                    "query_id": pa.array(query_ids[query]).cast(pa.string()),
                    "q0": pa.repeat("Q0", len(part)),
                    "doc_id": pa.array((first[query] + stride[query] * place) % PASSAGES).cast(pa.string()),
                    "rank": rank + 1,
                    "score": np.round(30 - 0.02 * rank - 0.01 * rng.random(len(part)), 6),
                    "tag": pa.repeat("bm25", len(part)),
                }
            )

    runs = [folder / f"{name}.{form}" for name in heads]
    for path, head in zip(runs, heads.values(), strict=True):
        if not path.exists():
            with finished(path) as stream:
                WRITERS[form](tables(head), stream)
    return qrels, runs


def write_corpus(root, form):
    """Every passage that a run can name: 3.5 GB as JSON Lines, 3.1 GB as TSV."""
    path = root / f"corpus.{form}"
    text = " ".join(f"word{n * n % 997}" for n in range(45))
    line = {"jsonl": '{"_id": "%d", "title": "Passage", "text": "%s"}\n', "tsv": "%d\t%s\n"}[form]
    if not path.exists():
        with finished(path) as stream:
            stream.writelines((line % (number, text)).encode() for number in range(PASSAGES))
    return path
