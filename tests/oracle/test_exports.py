"""Exports, loaded by other tools' own readers."""

import csv
import json
import os
import subprocess
import sys

import ir_measures
import pytest
import pytrec_eval

from storage.formats.exports.writing import write_qrels, write_run
from storage.formats.records import ExportRow, Manifest

GRADES = {"007": {"NA": 3, "1e5": 0, "café": 1}, "7": {str(2**53 + 1): 2, "a#1": 1}}


@pytest.fixture
def export(tmp_path):
    def write(format, name):
        rows = [ExportRow(query, doc, float(g)) for query, row in GRADES.items() for doc, g in row.items()]
        write_qrels(tmp_path / name, rows, format, Manifest("qrels-v5-diffonly", diff_only=True))
        return tmp_path / name

    return write


def test_pytrec_eval(export):
    assert pytrec_eval.parse_qrel(export("trec", "q.txt").read_text("utf-8").splitlines()) == GRADES
    evaluator = pytrec_eval.RelevanceEvaluator(json.loads(export("json", "q.json").read_bytes()), {"P.1"})
    assert evaluator.evaluate({"007": {"NA": 1.0}}) == {"007": {"P_1": 1}}


@pytest.mark.parametrize("name", ["q.txt", "q.txt.gz"])
def test_ir_measures(name, export):
    loaded = {
        (q.query_id, q.doc_id): q.relevance for q in ir_measures.read_trec_qrels(str(export("trec", name)))
    }

    assert loaded == {(query, doc): grade for query, row in GRADES.items() for doc, grade in row.items()}


def test_ranx(export):
    code = """
import json, sys
from ranx import Qrels
trec, nested = sys.argv[1:]
loaded = Qrels.from_file(trec), Qrels.from_file(nested)
print(json.dumps([qrels.to_dict() for qrels in loaded], default=int))
"""
    paths = export("trec", "q.txt"), export("json", "q.json")
    # Compiling ranx takes a minute, and the switch has to be set before numba is imported.
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    printed = subprocess.check_output([sys.executable, "-c", code, *paths], env=environment)

    assert json.loads(printed) == [GRADES, GRADES]


def test_beir_tsv_has_a_first_line_to_drop_and_whole_grades(export):
    _, *rows = csv.reader(export("beir", "q.tsv").read_text("utf-8").splitlines(), delimiter="\t")

    assert {(query, doc): int(grade) for query, doc, grade in rows} == {
        (query, doc): grade for query, row in GRADES.items() for doc, grade in row.items()
    }


def test_pytrec_eval_keeps_the_order_of_a_written_run_with_ties(tmp_path):
    write_run(tmp_path / "run", {"q": ["a", "b", "c"]}, "tag", {"q": [0.7, 0.7, 0.7 - 1e-12]})
    run = pytrec_eval.parse_run((tmp_path / "run").read_text().splitlines())

    evaluator = pytrec_eval.RelevanceEvaluator({"q": {"a": 3, "b": 2, "c": 1}}, {"ndcg"})
    assert evaluator.evaluate(run)["q"]["ndcg"] == pytest.approx(1)
