import numpy as np
import pytest

from judging.embeddings.checks.calibration import AuditedVersion, calibrate, fit_findings
from judging.embeddings.checks.findings import RULES
from judging.errors import JudgingError


def states(count, **findings):
    """Quality falls by 0.1 a state, and the first half is acceptable at 0.5."""
    return [
        AuditedVersion(
            str(index), 0.45 + (count // 2 - index) / 10, {name: f(index) for name, f in findings.items()}
        )
        for index in range(count)
    ]


def test_the_pair_stands_a_third_and_two_thirds_across_the_gap_from_the_acceptable_side():
    result = calibrate(states(8, hubness=lambda n: 3 * n, effective_rank=lambda n: 0.9 - 0.03 * n), 0.5)
    assert result.thresholds["hubness"] == pytest.approx((10, 11))
    assert result.thresholds["effective_rank"] == pytest.approx((0.80, 0.79))
    assert [fit.p_adjusted for fit in result.findings] == pytest.approx([2 / 40320] * 2)


def test_each_reason_for_no_pair_is_named():
    result = calibrate(
        states(
            8,
            hubness=lambda n: -n,
            antihubs=lambda n: n % 2,
            collapse=[0, 1, 2, 4, 3, 5, 6, 7].__getitem__,
            norms=lambda n: 1 + n * 1e-9,
        ),
        0.5,
    )
    statuses = {fit.name: fit.status for fit in result.findings}
    assert statuses == {"hubness": "wrong_sign", "antihubs": "not_tracking", "collapse": "overlapping"}
    assert "norms" in result.untested
    assert not result.thresholds


def test_a_pair_that_chance_could_explain_is_left_out_unless_asked_for():
    few = states(3, hubness=float)
    result = calibrate(few, 0.5)
    assert (result.findings[0].status, result.findings[0].p_value) == ("exploratory", 1 / 6)
    assert not result.thresholds
    assert list(calibrate(few, 0.5, exploratory=True).thresholds) == ["hubness"]


def test_leave_one_out_refits_without_the_state():
    # Without the state at 6, the gap runs from 2 to 7, and 6 is past its first third.
    result = calibrate(states(8, hubness=[0, 1, 2, 6, 7, 8, 9, 10].__getitem__), 0.5)
    outcomes = [one.outcome for one in result.leave_one_out.states]
    assert outcomes == ["passed"] * 3 + ["false_alarm"] + ["caught"] * 4


def test_holdout_is_judged_at_the_warn_level():
    held = [
        AuditedVersion("", quality, {"hubness": value}) for quality in (0.2, 0.8) for value in (9.9, 10.1)
    ]
    trial = calibrate(states(8, hubness=lambda n: 3 * n), 0.5, held).holdout
    assert [one.outcome for one in trial.states] == ["missed", "caught", "passed", "false_alarm"]
    assert (trial.caught, trial.missed, trial.false_alarms, trial.passed) == (1, 1, 1, 1)


def test_findings_that_are_pure_noise_yield_no_pair():
    """Often one of the 14 separates the states by luck. The test lets that through in under 5% of sets."""
    random = np.random.default_rng(0)
    unrelated = dict.fromkeys(RULES, lambda n: random.random())
    sets = [{fit.status for fit in fit_findings(states(6, **unrelated), 0.5)} for _ in range(400)]
    assert np.mean(["calibrated" in statuses for statuses in sets]) < 0.05
    assert np.mean(["exploratory" in statuses for statuses in sets]) > 0.25
    assert not calibrate(states(12, **unrelated), 0.5).thresholds


@pytest.mark.parametrize(("count", "minimum", "problem"), [(2, 0.5, "takes 3 to"), (6, 0.1, "one side")])
def test_refusals(count, minimum, problem):
    with pytest.raises(JudgingError, match=problem):
        calibrate(states(count, hubness=float), minimum)
