"""How many of people's grades a cross-encoder saves, beside no model.

The folder holds qrels.txt, queries.tsv, corpus.jsonl and runs named *.trec, as for SciFact. Every pair of runs is
played both ways round, with the qrels as the labeller. Scoring needs the `cross-encoder` extra, and is done once.
"""

import argparse
import json
import random
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

from labels_cases import from_folder
from labels_play import MARGIN, Grading, tidy

from judging import Workbench
from judging.evaluation.answer import WORSE
from judging.state.comparison import load_state
from storage.formats.retrieval.queries import read_queries


def score(folder, model, count):
    queries = {key: query.text for key, query in read_queries(folder / "queries.tsv").queries.items()}
    chosen = sorted(random.Random(0).sample(sorted(queries), min(count, len(queries))))
    with tempfile.TemporaryDirectory() as scratch, Workbench(scratch) as workbench:
        texts = {"queries": {key: queries[key] for key in chosen}, "docs": folder / "corpus.jsonl"}
        workbench.comparisons.create(*sorted(folder.glob("*.trec")), name="all", **texts)
        done = workbench.pregrading.pregrade("all", cross_encoder=model, progress=lambda step, _: print(step))
        print(done.summary, *done.warnings, sep="\n")
        scores = {query_id: {} for query_id in chosen}
        for (query_id, doc_id), standing in load_state(workbench.workspace, "all").standings.items():
            scores[query_id][doc_id] = standing.model_answers[0].score
    return scores


def play(case):
    """The grades that it took, and whether the verdict is that of grading everything."""
    grading = Grading(case)
    for _ in tidy(grading):
        if (answer := grading.answer()).may_stop:
            break
    return len(grading.own_grades), (answer.verdict == WORSE) == (case.final_delta < -MARGIN)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("scores", type=Path, help="The JSON file that keeps the model's scores.")
    parser.add_argument("--model", default="cross-encoder/ms-marco-MiniLM-L6-v2")
    parser.add_argument("--cases", type=int, default=6)
    parser.add_argument("--queries", type=int, default=300, help="The size of a seeded sample to score.")
    options = parser.parse_args()
    if not options.scores.exists():
        options.scores.write_text(json.dumps(score(options.folder, options.model, options.queries)))
    guide, played = json.loads(options.scores.read_text()), []
    print("| Runs | Final delta | Diff set | No model | Cross-encoder |\n|---|---|---|---|---|")
    for whole in from_folder(options.folder, options.cases, seed=0):
        query_ids = [query_id for query_id in whole.start.query_ids if query_id in guide]
        case = replace(whole, start=replace(whole.start, query_ids=query_ids))
        played.append([play(case), play(replace(case, start=replace(case.start, guide=guide)))])
        cells = " | ".join(f"{grades:,}{'' if right else ' (wrong)'}" for grades, right in played[-1])
        print(
            f"| {case.name} | {case.final_delta:+.4f} | {len(case.pairs('diff')):,} | {cells} |", flush=True
        )
    for name, total in (("In all", sum), ("Median", statistics.median)):
        totals = (f"{total(grades for grades, _ in column):,g}" for column in zip(*played, strict=True))
        print(f"| {name} | | | {' | '.join(totals)} |")


if __name__ == "__main__":
    main()
