"""The reference example: 140 queries, of which 88 are identical and 52 differ, with 611 pairs to grade."""

import json
import random
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Example:
    folder: Path
    baseline: dict
    candidate: dict
    base: dict
    # A grade for every document of either list.
    truth: dict
    to_grade: set

    @property
    def arguments(self):
        files = [
            "old.trec",
            "new.trec",
            "--qrels",
            "qrels-v4.txt",
            "--queries",
            "queries.tsv",
            "--docs",
            "docs.jsonl",
        ]
        return [word if word.startswith("--") else self.folder / word for word in files]

    def grades_for(self, pairs):
        grades = {}
        for query_id, doc_id in pairs:
            grades.setdefault(query_id, {})[doc_id] = self.truth[query_id][doc_id]
        return grades


def write_run(path, lists):
    lines = (
        f"{query_id} Q0 {doc_id} {rank} {100 - rank} {Path(path).stem}\n"
        for query_id, doc_ids in lists.items()
        for rank, doc_id in enumerate(doc_ids, 1)
    )
    Path(path).write_text("".join(lines))
    return path


def write_qrels(path, grades):
    Path(path).write_text(
        "".join(f"{q} 0 {d} {grade}\n" for q, row in grades.items() for d, grade in row.items())
    )
    return path


def read_qrels(path):
    grades = {}
    for query_id, _, doc_id, grade in map(str.split, Path(path).read_text().splitlines()):
        grades.setdefault(query_id, {})[doc_id] = int(grade)
    return grades


def reference_example(folder):
    rng = random.Random(611)
    baseline, candidate, base, truth, to_grade = {}, {}, {}, {}, set()
    for number in range(140):
        query_id = f"q{number}"
        old = [f"d{number}-old{rank}" for rank in range(10)]
        new = [f"d{number}-new{rank}" for rank in range(6 if number < 52 else 0)]
        baseline[query_id] = old
        candidate[query_id] = rng.sample([*old[:4], *new], 10) if new else old
        truth[query_id] = {doc_id: rng.choice([0, 0, 1, 2, 3]) for doc_id in old + new}
        # 52 queries with 12 differing documents, less 13 that the base judges.
        judged = [old[0], old[9]] if number < 13 else [old[0]]
        base[query_id] = {doc_id: truth[query_id][doc_id] for doc_id in judged}
        to_grade |= {(query_id, doc_id) for doc_id in (old[4:] + new if new else []) if doc_id not in judged}
    folder.mkdir(exist_ok=True)
    write_run(folder / "old.trec", baseline)
    write_run(folder / "new.trec", candidate)
    write_qrels(folder / "qrels-v4.txt", base)
    strata = "".join(f"q{n}\tquestion {n}\t{'error' if n % 4 == 0 else 'other'}\n" for n in range(140))
    (folder / "queries.tsv").write_text("query_id\ttext\tstratum\n" + strata)
    documents = (
        {"_id": d, "title": f"Title {d}", "text": f"Text of {d}"} for row in truth.values() for d in row
    )
    (folder / "docs.jsonl").write_text("".join(json.dumps(document) + "\n" for document in documents))
    return Example(folder, baseline, candidate, base, truth, to_grade)
