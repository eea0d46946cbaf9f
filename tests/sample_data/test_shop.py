import pytest

from judging import Workbench
from judging.sample import load_shop


@pytest.mark.slow
def test_the_shop_is_worse_by_traffic_and_better_without(diffset, tmp_path):
    loaded = diffset("demo", "--shop", "--no-app", "--json").json
    with Workbench(tmp_path / loaded["workspace"]) as workbench:
        waiting, finished = load_shop(workbench)
        assert (waiting, finished, len(workbench.comparisons.list())) == (
            loaded["waiting"],
            loaded["finished"],
            2,
        )
        cards = workbench.labelling.hand_out(waiting, "ann").cards
        assert len(cards) == 10 and all(card.picture.state == "stored" and card.fields for card in cards)
        assert workbench.reports.report(finished).main.delta == pytest.approx(-0.29, abs=0.005)
        workbench.comparisons.configure(finished, weighted=False)
        assert workbench.reports.report(finished).main.delta > 0.1
