from pathlib import Path

import pandas as pd
import pytest

from judging.scoring import score
from storage.formats.exports.writing import write_qrels
from storage.formats.records import ExportRow, Manifest
from storage.rankings import Rankings


@pytest.fixture
def files(diffset):
    Path("run").write_text("1 Q0 a 1 3 t\n1 Q0 b 2 2 t\n3 Q0 c 1 1 t\n")
    Path("qrels").write_text("1 0 b 2\n1 0 a 0\n2 0 c 1\n")
    return "run", "qrels"


def test_json_covers_the_judged_queries_and_names_the_rest(diffset, files):
    result = diffset("score", *files, "-m", "MRR@10", "--json").json

    assert result["per_query"] == {"1": {"mrr@10": 0.5}, "2": {"mrr@10": 0}}
    assert (result["mean"], result["unscored_queries"]) == ({"mrr@10": 0.25}, ["3"])
    assert len(result["warnings"]) == 2
    assert not Path("diffset-workspace").exists()


def test_the_table_goes_to_standard_output_and_warnings_to_standard_error(diffset, files):
    result = diffset("score", *files, "-m", "mrr@10", "--per-query")

    assert ["mrr@10", "0.2500"] in map(str.split, result.stdout.splitlines())
    assert ["1", "0.5000"] in map(str.split, result.stdout.splitlines())
    assert "Warning" in result.stderr and "Warning" not in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["qrels", "run"], "Check the order of the files"),
        (["run", "qrels", "-m", "ndgc@10"], "ndcg@10"),
        (["run", "qrels", "--encoding", "klingon"], "unknown --encoding"),
        (["run", "absent"], "absent: there is no such file"),
    ],
)
def test_mistakes(arguments, message, diffset, files):
    assert message in diffset("score", *arguments, status=2).stderr


def test_a_misspelt_mapping_is_pointed_out(diffset, files):
    Path("run").write_text("qid,docid,score,reranked\n1,a,2,1\n1,b,1,2\n2,c,1,1\n")

    def scored(mapping):
        result = diffset("score", *files, "-m", "mrr@10", "--column", mapping, "--json").json
        return result["mean"]["mrr@10"], " ".join(result["warnings"])

    assert scored("score=Reranked") == (1, "")
    assert "--column score=rerankd had no effect" in scored("score=rerankd")[1]
    assert "--column scores=reranked had no effect" in scored("scores=reranked")[1]


def test_qrels_keyed_by_text_are_matched_through_the_queries(diffset, files):
    Path("qrels").write_text("query,docid,rating\nBig cats,a,1\n")
    Path("queries").write_text("1\tbig cats\n")

    assert "--queries" in diffset("score", *files, status=2).stderr
    assert diffset("score", *files, "--queries", "queries", "--json").json["per_query"]["1"]["mrr@10"] == 1


def test_chunks_are_rolled_up_before_the_cut(diffset, files):
    Path("run").write_text("".join(f"1\ta#{n}\t{n}\n" for n in range(1, 151)) + "1\tb#1\t151\n")

    assert "--parent-separator '#'" in diffset("score", *files).stderr
    assert (
        diffset("score", *files, "--parent-separator", "#", "--json").json["per_query"]["1"]["mrr@10"] == 0.5
    )


def test_diff_only_qrels_score_their_own_runs_alone(diffset):
    own = Rankings.of({"1": ["a", "b"]}).fingerprint(10)
    manifest = Manifest("qrels-v5-diffonly", True, "chunks", "old", own, "new", "0" * 32)
    write_qrels("qrels", [ExportRow("1", "a", 1)], "trec", manifest)
    Path("own.json").write_text('{"1": ["a", "b"]}')
    Path("third.json").write_text('{"1": ["c", "d", "e", "a"]}')

    assert "this comparison only" in diffset("score", "own.json", "qrels").stderr
    assert "--allow-other-run" in diffset("score", "third.json", "qrels", status=2).stderr
    allowed = diffset("score", "third.json", "qrels", "--allow-other-run", "-m", "mrr@10", "--json").json
    assert allowed["mean"] == {"mrr@10": 0.25, "judged@10": 0.25}


def test_python_takes_frames_and_dicts():
    run = pd.DataFrame({"qid": [1, 1], "docid": ["a", "b"], "score": [0.1, 0.9]})

    assert score(run, {"1": {"a": 1}}, ["mrr@10"]).to_frame().loc["1", "mrr@10"] == 0.5
