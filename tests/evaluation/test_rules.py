from datetime import timedelta

import numpy as np
import pytest

from judging.errors import JudgingError
from judging.evaluation.rules.metrics import Metric, RunCosts, monthly_cost
from judging.evaluation.rules.rule import Rule
from judging.gate.bands import Spread
from judging.gate.rollback import Trigger, parse_duration

NDCG = Metric.parse("ndcg@10")


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("delta >= -0.012", "delta >= -0.012"),
        ("Delta>=-.012", "delta >= -0.012"),
        ("delta ≥ −1.2e-2", "delta >= -0.012"),
        ("delta >= -noise_band", "delta >= -0.01"),
        ("delta <= 2 * noise_band", "delta <= 0.02"),
        ("ratio  <=  1.25", "ratio <= 1.25"),
        ("delta <= 5000000", "delta <= 5000000"),
    ],
)
def test_spellings_of_a_rule(text, meaning):
    assert str(Rule.parse(NDCG, text, band=0.01)) == meaning


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("delta > -0.01", "Did you mean 'delta >= -0.01'"),
        ("dleta >= 0", "Did you mean 'delta'"),
        ("delta >= 1 - 2", "Cannot read the rule"),
        ("delta >= print(1)", "Cannot read the rule"),
        ("delta >= nan", "Cannot read the rule"),
        ("delta >= -1%", "Cannot read the rule"),
        ("ratio >= -0.02", "write 'delta >= -0.02'"),
        ("delta >= -noise_band", "there is none for ndcg@10"),
    ],
)
def test_a_rule_that_cannot_be_meant_is_refused(text, message):
    with pytest.raises(JudgingError, match=message):
        Rule.parse(NDCG, text)


@pytest.mark.parametrize(
    ("text", "before", "after", "holds"),
    [
        ("delta >= -0.012", 0.6, 0.588, True),
        ("delta >= -0.012", 0.6, 0.58799, False),
        ("ratio <= 1.1", 0.3, 0.33, True),
        ("ratio <= 1.1", 0.3, 0.33001, False),
        ("ratio <= 2", 0, 0, True),
        ("ratio <= 2", 0, 0.01, False),
        ("ratio >= 0.9", 0, 0.01, True),
    ],
)
def test_the_threshold_itself_passes(text, before, after, holds):
    assert Rule.parse(NDCG, text).holds(before, after) is holds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ndgc@10", "Did you mean 'ndcg@10'"),
        ("p95_latency", "Did you mean 'p95_latency_ms'"),
        ("ndcg", "needs a cutoff"),
        ("ndcg@10:billing", "Did you mean 'ndcg@10:stratum=billing'"),
        ("ndcg@10:strata=billing", "Did you mean 'ndcg@10:stratum=billing'"),
        ("index_size_bytes:stratum=billing", "has no stratum"),
    ],
)
def test_a_misspelt_metric_gets_a_suggestion(text, message):
    with pytest.raises(JudgingError, match=message):
        Metric.parse(text)


def test_a_stratum_keeps_its_spelling():
    assert str(Metric.parse("nDCG@10 : Stratum = Billing: EU")) == "ndcg@10:stratum=Billing: EU"


@pytest.mark.parametrize("percentile", [50, 95, 99.9])
def test_percentiles_interpolate_over_every_request(percentile):
    costs = RunCosts({"latency_ms": {"a": [10, 400], "b": [20, 35, 90]}})
    metric = Metric.parse(f"p{percentile}_latency_ms")
    assert costs.value(metric) == np.percentile([10, 400, 20, 35, 90], percentile)
    assert costs.value(metric, ["b"]) == np.percentile([20, 35, 90], percentile)
    assert costs.value(metric, ["c"]) is None


def test_monthly_cost():
    assert round(monthly_cost(2400, 41_000, 3)) == 295


def test_both_spellings_of_the_rollback_rule_agree():
    sentence = Trigger.parse("nDCG@10 falls more than 0.03 below the value recorded at ship time")
    assert sentence == Trigger.parse("drop > 0.03", NDCG)
    assert [sentence.fires(0.6, later) for later in (0.9, 0.57, 0.5699)] == [False, False, True]


def test_other_rollback_rules():
    assert Trigger.parse("drop >= 0.03", NDCG).fires(0.6, 0.57)
    assert Trigger.parse("drop > 2 * noise_band", NDCG).limit(0.6, 0.01) == pytest.approx(0.58)
    slower = Trigger.parse("p95_latency_ms rises more than 20% above the value recorded at ship time")
    assert [slower.fires(100, later) for later in (50, 120, 121)] == [False, False, True]


@pytest.mark.parametrize(
    ("text", "metric", "message"),
    [
        ("drop > 0.03", None, "names no metric"),
        ("mrr@10 falls more than 0.03", NDCG, "Keep one"),
        ("ndcg@10 falls more than 0.03 above the value recorded at ship time", None, "Cannot read"),
        ("ndcg@10 falls more than 0.03 unless it rains", None, "Cannot read"),
    ],
)
def test_a_rollback_rule_that_is_unclear_is_refused(text, metric, message):
    with pytest.raises(JudgingError, match=message):
        Trigger.parse(text, metric)


def test_windows():
    assert {parse_duration(text) for text in ("7d", "168h", "1w", "7 Days")} == {timedelta(days=7)}
    with pytest.raises(JudgingError, match="48h, 7d or 2w"):
        parse_duration("7")


def test_the_band_is_the_largest_difference():
    assert Spread.of([0.64, 0.65, 0.632]).band == pytest.approx(0.018)
    assert Spread.of([0.1 + 0.2, 0.3]).band == 0
