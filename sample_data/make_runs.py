"""Writes the sample's three runs: `python -m sample_data.make_runs`."""

import csv

from sample_data import FOLDER
from sample_data.bm25 import retrieve

# A run's name, and its chunk size, overlap and whether titles are indexed.
RUNS = {
    "chunk-500-50": (500, 50, False),
    "chunk-1500-200": (1500, 200, False),
    "chunk-500-50-titles": (500, 50, True),
}


def trec_run(name: str) -> str:
    chunk_size, overlap, titles = RUNS[name]
    lines = []
    with (FOLDER / "queries.tsv").open(encoding="utf-8", newline="") as file:
        for query in csv.DictReader(file, delimiter="\t"):
            answer = retrieve(query["text"], chunk_size=chunk_size, overlap=overlap, titles=titles)
            for rank, result in enumerate(answer["results"], start=1):
                lines.append(
                    f"{query['query_id']} Q0 {result['doc_id']} {rank} {result['score']:.4f} {name}\n"
                )
    return "".join(lines)


def main() -> None:
    for name in RUNS:
        path = FOLDER / "runs" / f"{name}.trec"
        path.parent.mkdir(exist_ok=True)
        path.write_text(trec_run(name), encoding="utf-8", newline="\n")
        print(f"Wrote {path}")


if __name__ == "__main__":
    main()
