from pathlib import Path

import pytest

from tests.gate_folders import NDCG, ranked, write_baseline, write_folder, write_gate

GOOD = f"baseline: base\ngates:\n  - {NDCG}\n"
ALIASES = "&a0 [x, x]" + "".join(f", &a{n + 1} [*a{n}, *a{n}, *a{n}]" for n in range(40))


@pytest.fixture(autouse=True)
def folders(diffset):
    write_baseline("base", ranked([1, 2]))
    write_folder("new", ranked([1, 2]))


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (GOOD + "noise_bnad: 0.01", 4, "Did you mean 'noise_band'?"),
        (GOOD + "  - {metric: ndcg@10, rule: delta >= 0, onfail: warn}", 4, "Did you mean 'on_fail'?"),
        (GOOD + "  - {metric: recal@10, rule: delta >= 0}", 4, "Did you mean 'recall@10'?"),
        (GOOD + "  - {metric: 'ndcg@10:stratum=biling', rule: delta >= 0}", 4, "Did you mean 'billing'?"),
        (GOOD + "  - metric: ndcg@10\n    rule: delta >= -noise_band", 5, "there is none for ndcg@10"),
        (
            GOOD + "  - {metric: p95_latency_ms, rule: delta <= noise_band}\nnoise_band: 0.01",
            4,
            "there is none",
        ),
        (GOOD + "  - {metric: latency_p95, rule: ratio <= 2}", 4, "Did you mean 'p95_latency_ms'?"),
        (GOOD + "  - {metric: p95_latency_ms, rule: ratio <= 1,2}", 4, "with a decimal point"),
        (GOOD + "  - {metric: ndcg@10}", 4, "needs a value for 'rule'"),
        (GOOD + "  - {metric: ndcg@10, rule: delta >= 0, on_fail: no}", 4, "'block' or 'warn', not 'no'"),
        (GOOD + "  - ndcg@10", 4, "must be keys with values (metric, rule)"),
        (GOOD + "gates: []", 4, "given twice, first on line 2"),
        (GOOD + "confidence: 99", 4, "from 0.6 to 1, not '99'"),
        (GOOD + "confidence: [0.9]", 4, "not a list"),
        (GOOD + "noise_band: 0,01", 4, "must be a number"),
        (GOOD + "noise_band: .nan", 4, "must be a number"),
        (GOOD + "noise_band: band.json", 4, "Check the path"),
        (GOOD + "unjudged: ignore", 4, "'bound' or 'zero'"),
        (GOOD + "monthly_answers: 100", 4, "needs both"),
        (GOOD + "qrels: [labels.txt]", 4, "'labels.txt' is neither beside this file"),
        (GOOD + "rollback_trigger:\n  rule: drop > 0.03", 5, "names no metric"),
        (GOOD + "rollback_trigger:\n  rule: ndcg@10 falls more than 0.1\n  window: 7", 6, "48h, 7d or 2w"),
        (GOOD + "\tconfidence: 1", 4, "not valid YAML"),
        (GOOD + "gain: !!python/name:math.pi linear", 4, "a value tagged '!!python/name:math.pi'"),
        (GOOD + f"qrels: [{ALIASES}]", 4, "must be one plain value, not a list"),
        ("gates: &loop [*loop]", 1, "not a list"),
        ("baseline: base\ngates: []", 2, "lists no rule"),
        ("baseline: base\ngates:", 2, "needs a value for 'gates'"),
        (GOOD.replace("base\n", "bsae\n"), 1, "Check the path"),
    ],
)
def test_a_fault_is_named_with_its_line(diffset, text, line, message):
    Path("ship-gate.yaml").write_text(text)
    error = diffset("gate", "--run", "new", status=2).stderr
    assert f"ship-gate.yaml, line {line}: " in error
    assert message in error


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("[" * 5000, "nested too deeply"),
        ("#" * 200_000, "larger than the limit"),
        (f"gates: [{NDCG}]", "names no baseline"),
    ],
    ids=["empty", "deep", "large", "no baseline"],
)
def test_a_file_that_is_no_gate_file(diffset, text, message):
    Path("ship-gate.yaml").write_text(text)
    assert message in diffset("gate", "--run", "new", status=2).stderr


def test_the_baseline_is_sought_beside_the_file_and_then_in_the_working_directory(diffset):
    Path("ci").mkdir()
    write_gate(NDCG, path="ci/gate.yaml")
    diffset("gate", "--config", "ci/gate.yaml", "--run", "new")
    write_baseline("ci/base", ranked([1, 1]))
    diffset("gate", "--config", "ci/gate.yaml", "--run", "new", status=1)


def test_anchors_windows_line_ends_and_capitals_are_read(diffset):
    text = "Baseline: base\nGates:\n- {metric: nDCG@10, rule: &r delta >= 0, on_fail: Warn}\n"
    text += "- {metric: mrr@10, rule: *r}"
    Path("ship-gate.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    gates = diffset("gate", "--run", "new", "--json").json["gates"]
    assert [(gate["metric"], gate["on_fail"]) for gate in gates] == [("ndcg@10", "warn"), ("mrr@10", "block")]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("costs.csv", "query_id,latency_ms\nq0,5\nq1,-5\n", "line 3: the latency_ms is '-5'"),
        ("costs.csv", "query_id,latency_ms\nq0,12 ms\n", "line 2: the latency_ms '12 ms' is not a number"),
        ("costs.csv", "query_id,latency\nq0,0.2\n", "--column latency_ms=COLUMN"),
        ("manifest.json", '{"index_size_bytes": "2 GB"}', "Give a plain number"),
        ("manifest.json", "[]", "not a manifest"),
        ("manifest.json", '{"diffset": {"format": 2}}', "a newer Diffset wrote it"),
    ],
)
def test_a_faulty_measurement_is_an_error(diffset, file, text, message):
    write_gate(NDCG)
    Path("new", file).write_text(text)
    assert message in diffset("gate", "--run", "new", status=2).stderr
