"""Times `diffset compare` plus `diffset report` on two generated runs, beside other evaluators.

Each tool runs in a process of its own, reads the same runs and qrels, and reports nDCG@10, which must agree.
The generated files (15 GB for every part) stay in the folder for the next run. The exit status is 1 if a
target is missed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

RESULTS_PER_QUERY = 1_000
FORMS = ("trec", "shuffled.trec", "trec.gz", "csv", "jsonl", "parquet", "json")
CORPORA = ("jsonl", "tsv")
DIFFSET = [sys.executable, "-m", "judging"]

# Each takes the qrels and then the runs as arguments, and prints every run's mean nDCG@10.
PEERS = {
    "pytrec_eval": """
import sys, pytrec_eval
evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(open(sys.argv[1])), {"ndcg_cut.10"})
for path in sys.argv[2:]:
    scores = evaluator.evaluate(pytrec_eval.parse_run(open(path)))
    print(sum(row["ndcg_cut_10"] for row in scores.values()) / len(scores))
""",
    "ir_measures": """
import sys, ir_measures
evaluator = ir_measures.evaluator([ir_measures.nDCG @ 10], ir_measures.read_trec_qrels(sys.argv[1]))
for path in sys.argv[2:]:
    print(*evaluator.calc_aggregate(ir_measures.read_trec_run(path)).values())
""",
    "ranx": """
import sys, ranx
qrels = ranx.Qrels.from_file(sys.argv[1], kind="trec")
for path in sys.argv[2:]:
    print(ranx.evaluate(qrels, ranx.Run.from_file(path, kind="trec"), "ndcg@10"))
""",
}


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str

    def then(self, other):
        peak = max(self.megabytes, other.megabytes)
        return Measured(
            self.seconds + other.seconds, self.cpu_seconds + other.cpu_seconds, peak, other.output
        )


def measure(command):
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{errors.read().decode()}")
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Measured(seconds, usage.ru_utime + usage.ru_stime, megabytes, output.read().decode())


def show(name, measured):
    print(
        f"{name:<44}{measured.seconds:8.2f} s{measured.cpu_seconds:8.2f} s CPU{measured.megabytes:8,.0f} MB",
        flush=True,
    )
    return measured


def _generate(writer, *arguments):
    import scale_inputs

    return getattr(scale_inputs, writer)(*arguments)


def generated(writer, *arguments):
    """Generates in another process, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(_generate, writer, *arguments).result()


def fastest(repeats, function, *arguments):
    return min((function(*arguments) for _ in range(repeats)), key=lambda measured: measured.seconds)


def ndcg(reported):
    values = json.loads(reported.output)["metrics"]["ndcg@10"]
    return values["baseline"], values["candidate"]


class Benchmark:
    """Each part measures, and yields its targets with whether they were met."""

    def __init__(self, arguments):
        self.arguments = arguments
        self.folder = arguments.folder
        self.in_workspace = ["--workspace", self.folder / "workspace", "--json"]
        self._timed = {}

    def inputs(self, form="trec", factor=1):
        return generated("write_runs", self.folder, factor * self.arguments.queries, RESULTS_PER_QUERY, form)

    def compare(self, qrels, runs, *options):
        shutil.rmtree(self.folder / "workspace", ignore_errors=True)
        named = ["--qrels", qrels, "--name", "scale", *self.in_workspace]
        return measure([*DIFFSET, "compare", *runs, *named, *options])

    def compare_and_report(self, qrels, runs):
        return self.compare(qrels, runs).then(measure([*DIFFSET, "report", "scale", *self.in_workspace]))

    def diffset(self, form="trec", factor=1):
        if (form, factor) not in self._timed:
            measured = fastest(self.arguments.repeats, self.compare_and_report, *self.inputs(form, factor))
            name = f"diffset, {factor * self.arguments.queries:,} queries, {form}"
            self._timed[form, factor] = show(name, measured)
        return self._timed[form, factor]

    def startup(self):
        inputs = generated("write_runs", self.folder, 140, 100, "trec")
        small = show("diffset compare, 140 queries (best of 5)", fastest(5, self.compare, *inputs))
        helped = show("diffset --help (best of 5)", fastest(5, measure, [*DIFFSET, "--help"]))
        yield "compare at 140 queries under 1.5 s", small.seconds < 1.5
        yield "--help under 0.3 s", helped.seconds < 0.3

    def peers(self):
        ours, (qrels, runs) = self.diffset(), self.inputs()
        for name in self.arguments.peers:
            command = [sys.executable, "-c", PEERS[name], qrels, *runs]
            peer = show(name, fastest(self.arguments.repeats, measure, command))
            values = zip(map(float, peer.output.split()), ndcg(ours), strict=True)
            yield f"nDCG@10 equals {name}'s", all(abs(theirs - own) < 1e-9 for theirs, own in values)
            if name == "pytrec_eval":
                speed, memory = peer.seconds / ours.seconds, ours.megabytes / peer.megabytes
                yield f"{speed:.1f} times as fast as pytrec_eval (target: 4.5)", speed >= 4.5
                yield f"{memory:.0%} of pytrec_eval's memory (target: 50%)", memory <= 0.5

    def forms(self):
        plain = self.diffset()
        for form in self.arguments.forms:
            measured = self.diffset(form)
            if form != "trec":
                same = ndcg(measured) == ndcg(plain)
                yield f"{form}: the same nDCG@10, within 2 GB", same and measured.megabytes <= 2048

    def tenfold(self):
        for form in self.arguments.tenfold_forms:
            small, large = self.diffset(form), self.diffset(form, 10)
            growth = large.seconds / small.seconds
            yield f"{form}: ten times the lines take {growth:.1f} times as long (target: 12)", growth <= 12
            yield f"{form}: ten times the lines within 2 GB", large.megabytes <= 2048

    def corpus(self):
        for form in self.arguments.corpora:
            path = generated("write_corpus", self.folder, form)
            size = path.stat().st_size
            streamed = self.compare(*self.inputs(), "--docs", path)
            show(f"diffset compare, {size / 1e9:.1f} GB corpus, {form}", streamed)
            yield f"{form}: the corpus is streamed, within 1 GB", streamed.megabytes <= 1024


def main():
    parts = ("startup", "peers", "forms", "tenfold", "corpus")
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where generated files are kept")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts, help="what to measure")
    parser.add_argument("--queries", type=int, default=6_980, help="each with 1,000 results")
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS), help="other tools")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS, help="how the runs are saved")
    parser.add_argument("--tenfold-forms", nargs="+", choices=FORMS[:-1], default=["trec"], help="the same")
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=["jsonl"], help="the corpus's form")
    parser.add_argument("--repeats", type=int, default=1, help="time each tool this often, and keep the best")
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments)
    verdicts = [verdict for part in arguments.parts for verdict in getattr(benchmark, part)()]
    print("", *(f"{'met   ' if met else 'MISSED'}  {target}" for target, met in verdicts), sep="\n")
    return 0 if all(met for _, met in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
