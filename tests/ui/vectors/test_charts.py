import numpy as np
import pytest

from judging.embeddings import Embeddings
from judging.ui.vectors.charts import plots
from tests.embeddings.made_up import QUERIES, ROWS, healthy, rogue_dimension


def test_the_plots_show_every_row_and_the_dominant_column():
    distances, hubs, _, columns = (one.chart for one in plots(Embeddings.audit(*rogue_dimension(*healthy()))))
    assert distances.data.groupby("of")["count"].sum().to_dict() == {"Documents": ROWS, "Queries": QUERIES}
    assert hubs.layer[0].data["count"].sum() == ROWS
    assert columns.layer[0].data["column"][0] == 7


@pytest.mark.parametrize("corpus", [np.zeros((20, 4)), np.ones((20, 4))])
def test_a_corpus_with_no_variance_is_plotted(corpus):
    assert not any("NaN" in one.chart.to_json() for one in plots(Embeddings.audit(corpus)))
