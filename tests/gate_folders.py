"""Run folders and gate files, made by hand as a user would make them."""

import itertools
import json
import math
from pathlib import Path

NDCG = "{metric: ndcg@10, rule: delta >= -0.012}"
LATENCY = "{metric: p95_latency_ms, rule: ratio <= 1.25}"


def ranked(ranks):
    """Ten results a query, with `hit` at each query's rank."""
    misses = [f"miss{number}" for number in range(9)]
    return {f"q{n}": [*misses[: rank - 1], "hit", *misses[rank - 1 :]] for n, rank in enumerate(ranks)}


def ranks_scoring(ndcg, count=140):
    """Ranks for `ranked` that give this mean nDCG@10, to four decimals."""
    for firsts in range(count - 4):
        for rest in itertools.combinations_with_replacement(range(2, 11), 4):
            ranks = [1] * firsts + [2] * (count - 4 - firsts) + list(rest)
            if abs(sum(1 / math.log2(rank + 1) for rank in ranks) / count - ndcg) < 2e-5:
                return ranks
    raise ValueError(ndcg)


def write_folder(path, lists, *, latency=None, tokens=None, manifest=None):
    folder = Path(path)
    folder.mkdir(parents=True, exist_ok=True)
    rows = [(query, doc, rank) for query, docs in lists.items() for rank, doc in enumerate(docs, 1)]
    (folder / "run.trec").write_text("".join(f"{q} Q0 {doc} {rank} {-rank} x\n" for q, doc, rank in rows))
    if latency is not None or tokens is not None:
        costs = "".join(f"{query},{latency or ''},{tokens or ''}\n" for query in lists)
        (folder / "costs.csv").write_text("query_id,latency_ms,prompt_tokens\n" + costs)
    if manifest is not None:
        (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def write_baseline(path, lists, *, labels="all", **measured):
    """Even queries are in the stratum billing. `labels` is "all", "hits" (positives only) or None."""
    folder = write_folder(path, lists, **measured)
    queries = "".join(
        f"{query}\tabout {query}\t{'error' if n % 2 else 'billing'}\n" for n, query in enumerate(lists)
    )
    (folder / "queries.tsv").write_text("query_id\ttext\tstratum\n" + queries)
    if labels:
        pairs = [(q, doc) for q, docs in lists.items() for doc in docs if labels == "all" or doc == "hit"]
        (folder / "qrels.txt").write_text("".join(f"{q} 0 {doc} {int(doc == 'hit')}\n" for q, doc in pairs))
    return folder


def write_gate(*rules, path="ship-gate.yaml", baseline="base", **keys):
    lines = [f"baseline: {baseline}", "gates:", *(f"  - {rule}" for rule in rules)]
    lines += [f"{key}: {value}" for key, value in keys.items()]
    Path(path).write_text("\n".join(lines) + "\n")
