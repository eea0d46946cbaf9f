from functools import partial

import pytest

from judging.evaluation.rules.metrics import Metric
from judging.evaluation.rules.rule import Rule
from judging.gate.timing import Timing, time_in_turns
from storage.formats.records import Query
from tests.gate_folders import write_folder

NO_SLOWER = Rule(Metric.parse("p95_latency_ms"), "ratio", False, 1.05)


@pytest.mark.parametrize(
    ("base", "candidate", "rounds", "blocked"),
    [
        pytest.param([10] * 7, [40, 10, 12, 10, 10, 10, 10], 3, False, id="busy once"),
        pytest.param([10] * 7, [14, 14, 15, 14, 10, 10, 10], 5, False, id="busy in four rounds"),
        pytest.param([0.2] * 7, [0.9] * 7, 3, False, id="under a millisecond"),
        pytest.param([10] * 7, [14] * 7, 7, True, id="slower"),
        pytest.param([10, 30, 10, 10, 30, 10, 10], [14] * 7, 7, True, id="slower than a busy base"),
    ],
)
def test_only_a_change_that_is_slower_in_every_round_blocks(tmp_path, base, candidate, rounds, blocked):
    waiting = [list(base), list(candidate)]

    def capture(side):
        folder = tmp_path / f"{side}-{len(waiting[side])}"
        return write_folder(folder, {"q": ["d"]}, latency=waiting[side].pop(0))

    blocks = partial(Timing.blocks, rules=[NO_SLOWER], queries={"q": Query("text")})
    timing = time_in_turns([capture(0), capture(1)], capture, blocks, may_share_an_index=False)
    assert [side["q"] for side in timing.times] == [base[:rounds], candidate[:rounds]]
    assert blocks(timing) == blocked
