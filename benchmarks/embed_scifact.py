"""Embeds a BEIR-style collection, such as SciFact, into the files that `diffset vectors` reads.

Needs sentence-transformers, which Diffset itself does not: run it in an environment of its own.
"""

import argparse
import json
from pathlib import Path

import numpy as np


def read_documents(path):
    records = map(json.loads, path.read_bytes().splitlines())
    return {record["_id"]: f"{record['title']} {record['text']}".strip() for record in records}


def read_queries(path):
    return dict(line.split("\t", 1) for line in path.read_text(encoding="utf-8").splitlines())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", type=Path, help="a folder that holds corpus.jsonl and queries.tsv")
    parser.add_argument("out", type=Path, help="the folder for the arrays and their id files")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--queries-only", action="store_true", help="leave the corpus out")
    arguments = parser.parse_args()

    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(arguments.model, device="cpu")
    parts = [("queries.npy", "query-ids.txt", read_queries(arguments.collection / "queries.tsv"))]
    if not arguments.queries_only:
        parts.append(("corpus.npy", "doc-ids.txt", read_documents(arguments.collection / "corpus.jsonl")))
    arguments.out.mkdir(parents=True, exist_ok=True)
    for array_name, ids_name, texts in parts:
        vectors = model.encode(list(texts.values()), batch_size=8, show_progress_bar=True)
        np.save(arguments.out / array_name, vectors)
        (arguments.out / ids_name).write_text("\n".join(texts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
