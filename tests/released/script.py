"""A script that calls every command. Run with a release on the path, it stores that release's files and replies.

PYTHONPATH=RELEASE python tests/released/script.py tests/fixtures/format-N N
"""

import json
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from PIL import Image

from judging.cli.main import main

INPUTS = "--qrels qrels-v4.txt --queries queries.tsv --docs docs.jsonl"
EXPORTS = {
    "trec": "txt",
    "beir": "tsv",
    "json": "json",
    "csv": "csv",
    "quepid": "csv",
    "opensearch-csv": "csv",
    "opensearch-json": "json",
    "jsonl": "jsonl",
    "parquet": "parquet",
    "xlsx": "xlsx",
}
WRITING = [
    "capture --retriever searcher:retrieve --queries queries.tsv -o old",
    "capture --retriever searcher:retrieve --set shift=1 --queries queries.tsv -o new",
    "capture --retriever searcher:retrieve --set shift=2 --queries queries.tsv -o third",
    "baseline freeze old --queries queries.tsv --qrels qrels-v4.txt -o frozen",
    f"compare old new --name first --scope union {INPUTS}",
    "queue first -o queue.xlsx",
    "grade first truth.txt --labeller labeller-a --ignore-extra",
    "grade first truth.txt --labeller model-a --model --ignore-extra",
    "grade first second-opinion.txt --labeller labeller-b",
    "adjudicate first q0 d10 3",
    "withdraw first labeller-b",
    "withdraw first labeller-b --undo",
    f"compare old third --name second {INPUTS}",
    "reuse second",
    "configure second --scope moved --margin 0.02",
    "promote first",
    *(f"export first --format {name} -o {name}.{suffix}" for name, suffix in EXPORTS.items()),
    "export first --with-base -o merged.txt",
    "bundle export second -o second.diffset",
    "backup backup.zip",
    "noise old old2 old3 --config gate.yaml -o band.json",
    "ship --config gate.yaml --run new --qrels trec.txt --name shifted --override agreed",
    "vectors audit corpus.npy --queries queries.npy --qrels rows.txt -o audit.json",
]
READING = [
    "list",
    "report first",
    "report second",
    "report first --query q0",
    "queue second --with-text",
    "review first",
    "check",
    *(f"score new {name}.{suffix} --queries queries.tsv" for name, suffix in EXPORTS.items()),
    "score new merged.txt",
    "score third trec.txt",
    "score frozen qrels-v4.txt",
    "gate --config gate.yaml --run new",
    "gate --config gate.yaml --run new --qrels trec.txt",
    "gate --config gate.yaml --comparison first",
    "monitor --config gate.yaml --run new",
    "history --config gate.yaml",
    "baseline replay frozen --retriever searcher:retrieve -o replayed",
    "compare frozen third --name promoted --qrels qrels-v5",
    "grade second truth.txt --labeller labeller-a --ignore-extra",
    "archive second",
    "link first --labeller labeller-a",
    "bundle import second.diffset --workspace elsewhere",
    "report second --workspace elsewhere",
    "restore backup.zip --workspace restored",
    "report second --workspace restored",
    "interleave clicks.csv",
    "vectors search corpus.npy --queries queries.npy -o exact.trec",
    "vectors convert ranked.npy --corpus corpus.npy -o index.trec",
    "vectors audit corpus.npy --queries queries.npy --qrels rows.txt --baseline audit.json",
    "vectors fix corpus.npy --queries queries.npy --step centre -o centred",
]
# By format: the lines that write, and the lines that read. A later format's add what it can store besides.
SCRIPTS = {
    1: (WRITING, READING),
    2: (
        [
            *WRITING,
            "capture --retriever searcher:retrieve --set shift=3 --queries queries.tsv -o fourth",
            "compare old new third --name many --scope union --queries weighted.csv --docs shop.csv "
            "--show price --image photo --weighted --tolerance 0.01 --workspace shop",
            "grade many truth.txt --labeller labeller-a --ignore-extra --workspace shop",
            "add many fourth --workspace shop",
            "drop many third --workspace shop",
            "compare old third --name plain --pool texts --queries weighted.csv --docs shop.csv --workspace shop",
            "erase --doc d11 --yes --workspace shop",
            "bundle export many -o many.diffset --workspace shop",
            "backup shop.zip --workspace shop",
        ],
        [
            *READING,
            "bundle import many.diffset --workspace shop-elsewhere",
            "report many --workspace shop-elsewhere",
            "restore shop.zip --workspace shop-restored",
            *(
                f"{line} --workspace {workspace}"
                for workspace in ("shop", "shop-restored")
                for line in (
                    "check",
                    "list",
                    "report many",
                    "report plain",
                    "configure many",
                    "configure plain",
                )
            ),
        ],
    ),
}
# What a folder of the same inputs must give in any release. Forecasts, times and wording may improve.
FIGURES = {"baseline", "candidate", "delta", "mean", "bounds", "queued", "graded", "identical", "differing"}


def write_inputs():
    queries, documents = range(8), range(14)
    files = {
        "searcher.py": "def retrieve(query, *, k, shift=0):\n    return [f'd{n}' for n in range(shift, shift + k)]\n",
        "queries.tsv": "query_id\ttext\tstratum\n"
        + "".join(f"q{q}\tquestion {q}\ts{q % 2}\n" for q in queries),
        "docs.jsonl": "".join(
            f'{{"id": "d{d}", "title": "Title {d}", "text": "Text {d}"}}\n' for d in documents
        ),
        "weighted.csv": "query_id,text,weight\n" + "".join(f"q{q},question {q},{2**q}\n" for q in queries),
        "shop.csv": "id,text,price,photo\n" + "".join(f"d{d},Text {d},{d}.50,photo.png\n" for d in documents),
        "qrels-v4.txt": "".join(f"q{q} 0 d3 3\n" for q in queries),
        "truth.txt": "".join(
            f"q{q} 0 d{d} {(q + d * d) % 4}\n" for q in queries for d in documents if d != 3
        ),
        "second-opinion.txt": "q0 0 d10 2\nq1 0 d10 1\n",
        "gate.yaml": "baseline: frozen\ngates:\n  - {metric: ndcg@10, rule: delta >= -0.01, on_fail: block}\n"
        "rollback_trigger: {window: 7d, metric: ndcg@10, rule: drop > 0.03}\n",
        "clicks.csv": "impression_id,doc_id,team,clicked\n"
        + "".join(f"{n},a,baseline,{n % 2}\n{n},b,candidate,1\n" for n in range(20)),
        "rows.txt": "".join(f"{row} 0 {row} 1\n" for row in range(10)),
    }
    for name, text in files.items():
        Path(name).write_text(text)
    Image.new("RGB", (8, 8), "teal").save("photo.png")
    corpus = np.random.default_rng(0).normal(size=(60, 8)).astype(np.float32)
    np.save("corpus.npy", corpus)
    np.save("queries.npy", corpus[:10] + 0.1)
    np.save("ranked.npy", np.argsort(-corpus[:10] @ corpus.T)[:, :10])


def run(line):
    """The exit status and the reply."""
    if line.startswith("noise"):
        for repeat in ("old2", "old3"):
            shutil.copytree("old", repeat)
    result = CliRunner().invoke(main, [*shlex.split(line), "--json"], prog_name="diffset")
    return result.exit_code, json.loads(result.stdout)


def leaves(value, path=""):
    """Each value with its path. Per-query entries are all alike, so the first stands for them."""
    if isinstance(value, dict) and value:
        for key in list(value)[: 1 if path.endswith(("per_query", "metrics")) else None]:
            yield from leaves(value[key], f"{path}/{key}")
    elif isinstance(value, list) and value and not path.endswith("warnings"):
        for item in value:
            yield from leaves(item, f"{path}/[]")
    else:
        yield path, value


def described(status, reply):
    found = list(leaves(reply))
    figures = {}
    for path, value in found:
        steps = set(path.split("/"))
        if type(value) in (int, float) and steps & FIGURES and not steps & {"forecast", "findings"}:
            figures.setdefault(path, []).append(round(value, 9))
    return {"status": status, "keys": sorted({path for path, _ in found}), "figures": figures}


if __name__ == "__main__":
    stored = Path(sys.argv[1]).absolute()
    writing, reading = SCRIPTS[int(sys.argv[2])]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.dont_write_bytecode = True
        write_inputs()
        replies = {line: described(*run(line)) for line in writing}
        shutil.make_archive(str(stored / "files"), "zip")
        replies |= {line: described(*run(line)) for line in reading}
    lines = (f"{json.dumps(line)}: {json.dumps(reply)}" for line, reply in replies.items())
    (stored / "replies.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
