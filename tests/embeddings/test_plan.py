import pytest

from judging.embeddings.checks.findings import RULES, Finding, FindingChange, Measurement
from judging.embeddings.checks.plan import plan

NO_DETAILS = {"zero_rows": 0, "exact_copies": 0, "near_copies": 0, "duplicate_islands": 0, "column": 0}


def findings(bad, **details):
    def value(name, rule):
        return rule.fail * (0.5 if rule.low_is_bad else 1) if name in bad else rule.warn * rule.low_is_bad

    return [
        Finding.of(name, Measurement(value(name, rule), NO_DETAILS | details), rule)
        for name, rule in RULES.items()
    ]


@pytest.mark.parametrize(
    ("groups", "details"),
    [
        ({}, {}),
        ({"norms": 1, "metric_mismatch": 3}, {"zero_rows": 2}),
        ({"norms": 1, "rogue_dimensions": 2}, {"zero_rows": 2}),
        ({"norms": 3, "outliers": 1}, {}),
        ({"rogue_dimensions": 2, "norms": 2, "metric_mismatch": 2, "outliers": 2, "collapse": 2}, {}),
        ({"rogue_dimensions": 2, "anisotropy": 4, "hubness": 2, "antihubs": 2, "effective_rank": 2}, {}),
        ({"anisotropy": 4, "hubness": 4, "antihubs": 4, "effective_rank": 4, "collapse": 4}, {}),
        ({"anisotropy": 4, "rogue_dimensions": 2, "collapse": 1}, {"exact_copies": 9}),
        ({"hubness": 6, "antihubs": 6, "effective_rank": 5, "distance_concentration": 5}, {}),
        ({"collapse": 1, "query_gap": 1, "connectivity": 6}, {}),
        ({"collapse": 1, "connectivity": 1}, {"duplicate_islands": 1}),
        ({"collapse": 4, "anisotropy": 4, "query_gap": 8, "connectivity": 6}, {"duplicate_islands": 1}),
        ({"query_gap": 8, "query_shift": 8, "query_hubness": 8}, {}),
        ({"hubness": 6, "query_hubness": 6}, {}),
        ({"anisotropy": 4, "hubness": 4, "query_hubness": 4}, {}),
    ],
)
def test_a_finding_joins_the_first_group_that_admits_it(groups, details):
    steps = plan(findings(groups, **details))
    assert {one.name: step.group for step in steps for one in step.findings} == groups
    assert [(step.step, step.group) for step in steps] == list(enumerate(sorted(set(groups.values())), 1))
    assert all(one.placed_because for step in steps for one in step.findings)


def test_an_index_that_misses_results_comes_before_the_queries():
    assert [step.group for step in plan(findings(["query_gap"]), overlap_with_exact=0.8)] == [7, 8]
    assert plan(findings([]), overlap_with_exact=0.95) == ()


def test_a_threshold_triggers_at_its_value_unless_low_is_bad():
    assert [RULES["hubness"].verdict(value) for value in (1.99, 2, 4)] == ["ok", "warn", "fail"]
    assert [RULES["effective_rank"].verdict(value) for value in (0.1, 0.05, 0.049)] == ["ok", "warn", "fail"]


@pytest.mark.parametrize(
    ("name", "before", "after", "regressed"),
    [
        ("hubness", 0.6, 1.1, False),
        ("hubness", 0.6, 1.2, True),
        ("hubness", 1.9, 2.0, True),
        ("hubness", 5.0, 2.0, False),
        ("effective_rank", 0.5, 0.3, True),
        ("effective_rank", 0.3, 0.5, False),
    ],
)
def test_a_worse_verdict_or_a_move_past_the_tolerance_is_a_regression(name, before, after, regressed):
    finding = Finding.of(name, Measurement(after), RULES[name])
    assert FindingChange.of(finding, Measurement(before), RULES[name]).regressed is regressed


def test_a_cause_leads_its_step():
    (step,) = plan(findings(["hubness", "rogue_dimensions"]))
    assert [one.name for one in step.findings] == ["rogue_dimensions", "hubness"]
