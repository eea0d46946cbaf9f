import pytest
from playwright.sync_api import expect

from tests.browser.engineer import AWKWARD, Engineer
from tests.sweep import Sweep

SWEEP = Sweep.of({"old": 1.5, "close": 0.9, "best": 0.4, "poor": 6}, queries=20)


@pytest.fixture
def engineer(serve, page, workbench, tmp_path):
    queries = {query_id: f"{AWKWARD} {query_id}" for query_id in SWEEP.truth}
    workbench.comparisons.create(*SWEEP.write(tmp_path), name="s", queries=queries)
    return Engineer(page, serve(workbench.workspace.path))


def test_from_the_leaderboard_to_any_two_lists_and_the_gate(engineer, page, workbench, tmp_path):
    engineer.open("results")
    expect(page.locator(".ds-headline")).to_contain_text("Not known yet:")
    expect(engineer.button("Take the winner")).to_have_count(0)

    board = SWEEP.grade_until_settled(workbench, "s")
    engineer.click("Show the latest grades")
    expect(page.locator(".ds-headline")).to_have_text(board.headline)
    expect(page.locator(".ds-track-dot")).to_have_count(3)
    cells = [cell for cell in board.cells(board.entries[0]).values() if cell != "-"]
    expect(page.locator(".ds-leaderboard tbody tr").first.locator("td.ds-number")).to_contain_text(cells)
    expect(page.locator(".ds-scatter h3").first).to_have_text("Quality against p95 latency (ms)")
    engineer.pick("Setting to plot", "reranker")
    expect(page.locator(".ds-scatter", has_text="Quality against reranker").locator("circle")).to_have_count(
        4
    )

    engineer.pick("Left", "close")
    engineer.settle().page.locator(".ds-heat [data-choice='3 q7']").click()
    for side, run in enumerate(("close", "poor")):
        expect(page.locator(".ds-lists section").nth(side).locator(".ds-title")).to_have_text(
            SWEEP.runs[run]["q7"]
        )

    engineer.click("Take the winner to the gate")
    expect(page.get_by_role("heading", level=1)).to_have_text("Gate")
    (gate := tmp_path / "gate.yaml").write_text(
        "gates:\n  - {metric: ndcg@10, rule: delta >= 0, on_fail: block}\n"
    )
    engineer.fill("Gate file", str(gate))
    expect(page.locator(".ds-headline")).to_contain_text("Passed")
    expect(page.get_by_role("combobox", name="Candidate")).to_have_value("best")
    assert not engineer.strays()


def test_one_run_opens_beside_the_baseline_and_the_goal_can_change(engineer, page, workbench):
    SWEEP.grade_until_settled(workbench, "s")
    engineer.open("results").pick("Grading settles", "Each candidate")
    expect(page.locator(".ds-headline")).to_contain_text("of 3 candidates against the baseline")
    engineer.pick("One run beside the baseline", "poor")
    expect(page.locator(".ds-headline")).to_have_text(
        workbench.reports.report("s", candidate="poor").headline
    )
