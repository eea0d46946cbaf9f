import json

import numpy as np
import pytest
import pytrec_eval

from judging import ERRORS
from judging.embeddings import Embeddings
from tests.embeddings import made_up as embeddings
from tests.embeddings.made_up import QRELS, QUERIES, ROWS, healthy, noisy, other_model, shared_offset

CORPUS, ASKED = healthy()
DOC_IDS, QUERY_IDS = [f"d{row}" for row in range(ROWS)], [f"q{row}" for row in range(QUERIES)]


@pytest.fixture(scope="module")
def sound():
    return Embeddings.audit(CORPUS, ASKED, qrels=QRELS)


def test_a_healthy_space_has_no_plan(sound):
    assert (sound.verdict, sound.plan, sound.passed) == ("ok", (), True)
    assert sound.retrieval.unscored_queries == (str(QUERIES - 1),)


@pytest.mark.parametrize(
    ("defect", "finding", "step", "fixes"),
    [
        (embeddings.shared_offset, "anisotropy", "shared_direction", ("centre",)),
        (embeddings.rogue_dimension, "rogue_dimensions", "dominant_coordinate", ("z-score",)),
        (embeddings.cut_rank, "effective_rank", "weak_signal", ()),
        (embeddings.noisy, "distance_concentration", "weak_signal", ()),
        (embeddings.duplicates, "collapse", "broken_input", ("deduplicate",)),
        (embeddings.near_duplicates, "collapse", "broken_input", ("deduplicate-near",)),
        (embeddings.zero_rows, "norms", "broken_input", ("drop-zero-rows",)),
        (embeddings.varied_lengths, "metric_mismatch", "metric", ("normalise",)),
        (embeddings.other_model, "query_gap", "query_side", ()),
    ],
)
def test_a_defect_moves_its_finding_and_leads_the_plan(sound, defect, finding, step, fixes):
    audit = Embeddings.audit(*defect(CORPUS, ASKED), qrels=QRELS, baseline=sound)
    assert finding in audit.baseline.regressions
    assert (audit.plan[0].name, audit.plan[0].fixes) == (step, fixes)
    assert finding in [one.name for one in audit.plan[0].findings]
    assert not audit.passed


def test_the_retrieval_block_matches_trec_eval():
    corpus, queries = noisy(CORPUS, ASKED, 1.0)
    qrels = {query: {query: 2, str(int(query) + 1): 1} for query in QRELS}
    run = {query: dict(zip(docs, range(10, 0, -1), strict=True)) for query, docs in lists(corpus, queries)}
    names = {"ndcg_cut_10": "ndcg", "recall_10": "recall", "recip_rank": "mrr", "success_10": "hit_rate"}
    expected = pytrec_eval.RelevanceEvaluator(qrels, set(names)).evaluate(run).values()
    exact = Embeddings.audit(corpus, queries, qrels=qrels).retrieval.exact
    for theirs, ours in names.items():
        assert 0 < exact[f"{ours}_at_k"] == pytest.approx(np.mean([one[theirs] for one in expected]))


def lists(corpus, queries):
    return Embeddings.search(corpus, queries).lists.items()


def test_retrieval_covers_every_row_when_the_findings_use_a_sample(sound):
    sampled = Embeddings.audit(CORPUS, ASKED, qrels=QRELS, sample=200)
    assert sampled.retrieval == sound.retrieval
    assert sampled.to_json()["sampled"]
    assert "sample of 200 of 1,000 rows" in sampled.warnings[0]


QRELS_FILES = {
    "qrels.tsv": "query-id\tcorpus-id\tscore\n{q}0\t{d}0\t1\n{q}1\t{d}999\t1\n",
    "qrels.csv": "query_id,doc_id,grade\n{q}0,{d}0,1\n{q}1,{d}999,1\n",
    "qrels.json": '{"{q}0": {"{d}0": 1}, "{q}1": {"{d}999": 1}}',
    "qrels.jsonl": '{"qid": "{q}0", "docid": "{d}0", "grade": 1}\n'
    '{"qid": "{q}1", "docid": "{d}999", "grade": 1}',
}


@pytest.mark.parametrize("name", QRELS_FILES)
@pytest.mark.parametrize(("q", "d"), [("", ""), ("q", "d")])
def test_qrels_in_each_format_by_row_or_by_id(tmp_path, name, q, d):
    (tmp_path / name).write_text(QRELS_FILES[name].replace("{q}", q).replace("{d}", d))
    ids = {"doc_ids": DOC_IDS, "query_ids": QUERY_IDS[:3]} if q else {}
    retrieval = Embeddings.audit(CORPUS, CORPUS[:3], qrels=tmp_path / name, **ids).retrieval
    assert (retrieval.exact["ndcg_at_k"], retrieval.unscored_queries) == (0.5, (f"{q}2",))


def test_an_index_as_an_array_or_a_run_that_misses_results():
    ranked = np.argsort(-ASKED @ CORPUS.T)[:, :10]
    ranked[:, :2] = -1
    audit = Embeddings.audit(CORPUS, ASKED, qrels=QRELS, ranked=ranked)
    assert audit.retrieval.ranked["overlap_with_exact"] == 0.8
    assert audit.retrieval.ranked["ndcg_at_k"] < 0.1 < 0.9 < audit.retrieval.exact["ndcg_at_k"]
    assert [step.name for step in audit.plan] == ["index"]
    as_run = Embeddings.audit(CORPUS, ASKED, qrels=QRELS, ranked=Embeddings.convert(ranked).lists)
    assert as_run.retrieval == audit.retrieval
    assert (audit.verdict, audit.summary, audit.passed) == ("warn", "Warnings: overlap_with_exact.", True)
    assert all(any("add -k 8" in warning for warning in one.warnings) for one in (audit, as_run))


def test_ids_that_are_mistaken_for_rows_get_a_warning():
    ranked, ids = np.argsort(-ASKED @ CORPUS.T)[:, :10], np.arange(ROWS)[::-1]
    by_id = {query: {str(ids[int(query)]): 1} for query in QRELS}

    def suspects(**given):
        warnings = Embeddings.audit(CORPUS, ASKED, **given).warnings
        return [warning.split()[0] for warning in warnings if "than chance" in warning]

    assert suspects(qrels=by_id, ranked=ranked, doc_ids=ids) == []
    assert suspects(qrels=by_id, ranked=ranked) == ["Exact"]
    assert suspects(qrels=by_id, ranked=ids[ranked], doc_ids=ids) == ["--ranked"]


def test_examples_are_named_by_id():
    corpus = np.vstack([CORPUS[:-1], CORPUS[:1]])
    assert Embeddings.audit(corpus).examples("collapse") == "rows 999"
    assert Embeddings.audit(corpus, doc_ids=DOC_IDS).examples("collapse") == "documents d999"


def test_a_saved_audit_is_a_baseline(tmp_path, sound):
    Embeddings.audit(CORPUS, ASKED, qrels=QRELS, out=tmp_path / "before.json")
    same = Embeddings.audit(CORPUS, ASKED, qrels=QRELS, baseline=tmp_path / "before.json")
    assert same.passed
    assert not any(change.delta for change in same.baseline.changes)
    worse = Embeddings.audit(*noisy(CORPUS, ASKED), qrels=QRELS, baseline=tmp_path / "before.json").to_json()
    change = next(one for one in worse["retrieval_changes"] if one["name"] == "ndcg_at_k")
    assert worse["retrieval_comparable"]
    assert change["delta"] == worse["retrieval"]["exact"]["ndcg_at_k"] - sound.retrieval.exact["ndcg_at_k"]


@pytest.mark.parametrize(
    ("changed", "reason"),
    [
        ({"qrels": {"0": {"0": 1}}}, "the qrels differ"),
        ({"queries": ASKED[:-1]}, "the queries differ"),
        ({"queries": ASKED[::-1]}, "the queries differ"),
        ({"k": 5}, "k differs"),
    ],
)
def test_retrieval_is_not_comparable(sound, changed, reason):
    changes = Embeddings.audit(
        CORPUS, **{"queries": ASKED, "qrels": QRELS, **changed}, baseline=sound
    ).baseline
    assert (changes.retrieval_comparable, changes.not_comparable_because) == (False, (reason,))


def test_query_shift_needs_the_baselines_corpus(sound):
    shifted = Embeddings.audit(*other_model(CORPUS, ASKED), baseline=sound)
    assert [one.value for one in shifted.plan[0].findings if one.name == "query_shift"] == [1]
    moved = Embeddings.audit(*shared_offset(CORPUS, ASKED), baseline=sound)
    assert "query_shift" not in [one.name for one in moved.findings]
    assert any("query_shift is not measured" in warning for warning in moved.warnings)


def test_thresholds_set_verdicts_and_tolerances_set_regressions(sound):
    assert Embeddings.audit(CORPUS, thresholds={"rogue_dimensions": [1, 1.1]}).verdict == "fail"
    blurred = noisy(CORPUS, ASKED, 0.4)
    assert Embeddings.audit(*blurred, baseline=sound).baseline.regressions == ("distance_concentration",)
    assert Embeddings.audit(*blurred, baseline=sound, tolerances={"distance_concentration": 9}).passed


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"queries": ASKED[:, :50]}, r"shape \(1000, 96\).*shape \(80, 50\)"),
        ({"qrels": {"0": {"1000": 1}}}, "document '1000'.*rows 0 to 999"),
        ({"qrels": {"80": {"1": 1}}}, "query '80'.*rows 0 to 79"),
        ({"qrels": {"0": {"faq": 1}}}, "--doc-ids"),
        ({"qrels": {"0": {"0": 0}}}, "no grade of 1 or more"),
        ({"qrels": QRELS, "doc_ids": DOC_IDS}, "no such id in --doc-ids"),
        ({"qrels": QRELS, "queries": None}, "Add --queries"),
        ({"ranked": np.full((QUERIES, 10), 1000)}, "query row 0 lists row 1000"),
        ({"ranked": np.zeros((3, 10), int)}, r"shape \(3, 10\).*shape \(80, 96\)"),
        ({"ranked": np.full((QUERIES, 10), -1)}, "only padding"),
        ({"ranked": {"0": ["1000"]}}, "document '1000'"),
        ({"thresholds": {"hubnes": [1, 2]}}, "Did you mean 'hubness'"),
        ({"thresholds": {"effective_rank": [0.1, 0.2]}}, "Swap them"),
        ({"tolerances": {"hubness": -1}}, "0 or more"),
        ({"baseline": {"findings": []}}, "not a whole audit"),
        ({"k": 0}, "k is 0"),
        ({"k": 1000}, "more than 1000 rows"),
        ({"sample": 5}, "sample must be above 10"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(ERRORS, match=message):
        Embeddings.audit(CORPUS, **{"queries": ASKED, **given})


def test_an_audit_from_a_newer_release_is_refused(sound):
    with pytest.raises(ERRORS, match="Upgrade Diffset"):
        Embeddings.audit(CORPUS, baseline=json.loads(json.dumps(sound.to_json())) | {"format": 2})
