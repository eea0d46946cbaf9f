"""Whether a model's queries put three BM25 runs in the order that real queries do.

The folder holds corpus.jsonl, queries.tsv and qrels.txt, as for SciFact. It needs `pip install bm25s PyStemmer`, and a
model server. Nobody grades the written queries, so each one's source document stands in as its only relevant one. That
is a shortcut of this benchmark, which counts other good answers as 0.
"""

import argparse
from itertools import combinations
from pathlib import Path

import bm25s
import numpy as np
import Stemmer
from scipy import stats

from judging import Workbench
from storage.formats.retrieval.documents import read_documents
from storage.formats.retrieval.qrels import read_qrels
from storage.formats.retrieval.queries import read_queries

MEASURE = "ndcg@10"
# k1, b, and whether words are stemmed.
RUNS = {"bm25": (0.9, 0.4, True), "retuned": (1.2, 0.75, True), "unstemmed": (0.9, 0.4, False)}


def search(documents, queries, k1, b, stemmed):
    def tokens(texts):
        stemmer = Stemmer.Stemmer("english") if stemmed else None
        return bm25s.tokenize(list(texts), stemmer=stemmer, return_ids=False, show_progress=False)

    index, ids = bm25s.BM25(k1=k1, b=b), list(documents)
    index.index(tokens(f"{one.title} {one.text}" for one in documents.values()), show_progress=False)
    rows, _ = index.retrieve(tokens(queries.values()), k=10, show_progress=False)
    return {key: [ids[place] for place in row] for key, row in zip(queries, rows, strict=True)}


def show(title, runs, qrels):
    scores = {
        name: np.array([row[MEASURE] for row in Workbench.score(run, qrels, [MEASURE]).per_query.values()])
        for name, run in runs.items()
    }
    order = sorted(scores, key=lambda name: -scores[name].mean())
    print(f"{title}, {len(qrels)} queries:", ", ".join(f"{name} {scores[name].mean():.3f}" for name in order))
    for first, second in combinations(scores, 2):
        deltas = scores[second] - scores[first]
        reach = stats.t.ppf(0.975, len(deltas) - 1) * stats.sem(deltas)
        print(f"  {second} - {first}: {deltas.mean():+.3f} ± {reach:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--url", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("-n", type=int, default=300)
    parser.add_argument("--workspace", help="Where the model's replies are saved.")
    given = parser.parse_args()

    corpus = given.folder / "corpus.jsonl"
    with Workbench(given.workspace) as workbench:
        # One at a time, so that a small server's queue does not outlast the timeout.
        written = workbench.queries.generate(corpus, given.n, url=given.url, model=given.model, concurrency=1)
    print(written.summary, *written.warnings, sep="\n")
    texts = {key: one.text for key, one in read_queries(given.folder / "queries.tsv").queries.items()}
    texts |= {one.query_id: one.text for one in written.queries}
    documents = read_documents(corpus, None).documents
    runs = {name: search(documents, texts, *settings) for name, settings in RUNS.items()}

    show("Real", runs, read_qrels(given.folder / "qrels.txt").grades)
    show("Model-written", runs, {one.query_id: {one.source: 1} for one in written.queries})
    for stratum in dict.fromkeys(one.stratum for one in written.queries):
        own = {one.query_id: {one.source: 1} for one in written.queries if one.stratum == stratum}
        show(f"Only {stratum}", runs, own)


if __name__ == "__main__":
    main()
