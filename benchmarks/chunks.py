"""One corpus cut at two chunk sizes: what each way of judging costs, checked against pytrec_eval.

python benchmarks/chunks.py FOLDER   (corpus.jsonl, queries.tsv and qrels.txt, such as BEIR's SciFact)
"""

import json
import tempfile
from pathlib import Path
from statistics import fmean

import click
import numpy as np
import pytrec_eval
from sklearn.feature_extraction.text import TfidfVectorizer

from judging import Workbench
from storage.formats.exports.writing import write_run
from storage.formats.retrieval.documents import read_documents
from storage.formats.retrieval.qrels import read_qrels
from storage.formats.retrieval.queries import read_queries

DEPTH = 100


def retrieve(folder: Path, size: int, scratch: Path) -> tuple[Path, Path, dict[str, list[str]]]:
    """Cuts the corpus, searches the chunks by TF-IDF, and writes the run and the chunks."""
    chunks = {
        f"{doc_id}#{number}": document.text[start : start + size]
        for doc_id, document in read_documents(folder / "corpus.jsonl", None).documents.items()
        for number, start in enumerate(range(0, len(document.text), size))
    }
    queries, ids = read_queries(folder / "queries.tsv").queries, list(chunks)
    vectorizer = TfidfVectorizer(sublinear_tf=True, stop_words="english")
    index = vectorizer.fit_transform(chunks.values())
    scores = (vectorizer.transform(query.text for query in queries.values()) @ index.T).toarray()
    best = np.argsort(-scores, axis=1, kind="stable")[:, :DEPTH]
    lists = {query_id: [ids[place] for place in row] for query_id, row in zip(queries, best, strict=True)}
    run, texts = scratch / f"chunk-{size}.trec", scratch / f"chunk-{size}.jsonl"
    write_run(run, lists, run.stem)
    texts.write_text("".join(json.dumps({"id": key, "text": text}) + "\n" for key, text in chunks.items()))
    return run, texts, lists


def ndcg(lists: dict[str, list[str]], qrels: dict[str, dict[str, int]]) -> float:
    """Of the documents, each at its best chunk's place."""
    run = {
        query_id: {one.split("#")[0]: -float(rank) for rank, one in reversed(list(enumerate(chunk_ids)))}
        for query_id, chunk_ids in lists.items()
    }
    values = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut_10"}).evaluate(run)
    return fmean(row["ndcg_cut_10"] for row in values.values())


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--sizes", type=(int, int), default=(500, 1500), show_default=True, help="In characters.")
def main(folder: Path, sizes: tuple[int, int]) -> None:
    with tempfile.TemporaryDirectory() as scratch, Workbench(Path(scratch) / "workspace") as workbench:
        (old, old_texts, old_lists), (new, new_texts, new_lists) = (
            retrieve(folder, size, Path(scratch)) for size in sizes
        )
        own_texts = {"baseline_docs": old_texts, "candidate_docs": new_texts}
        by_document = {"parent_separator": "#", "qrels": folder / "qrels.txt"}
        ways = {
            "ids as they are": {},
            "by chunk": own_texts,
            "by document, whole texts": {**by_document, "docs": folder / "corpus.jsonl"},
            "by document, passages": {**by_document, **own_texts},
        }
        for name, inputs in ways.items():
            workload = workbench.comparisons.create(
                old,
                new,
                name=name,
                queries=folder / "queries.tsv",
                scale="binary",
                scope="diff",
                pool="off",
                **inputs,
            )
            warned = any("--parent-separator '#'" in warning for warning in workload.warnings)
            click.echo(
                f"{name:26}{workload.queued:6,} pairs, {workload.without_text:5,} with no text, "
                f"overlap {workload.mean_overlap:.0%}{', warns of chunks' if warned else ''}"
            )
        grades = read_qrels(folder / "qrels.txt").grades
        qrels = {
            query_id: {key: int(grade) for key, grade in row.items()} for query_id, row in grades.items()
        }
        ours = workbench.reports.report("by document, passages").main.delta
        theirs = ndcg(new_lists, qrels) - ndcg(old_lists, qrels)
        click.echo(f"nDCG@10 delta by document: {ours:+.6f}; pytrec_eval: {theirs:+.6f}")
        if abs(ours - theirs) > 1e-9:
            raise click.ClickException("The deltas differ.")


if __name__ == "__main__":
    main()
