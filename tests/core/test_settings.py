import json

import numpy as np
import pytest

from judging import JudgingError
from judging.core.settings import Settings


def test_numpy_numbers_are_stored_as_numbers():
    settings = Settings().changed({"relevant_from": np.int64(2), "margin": np.float32(0.5)})
    assert Settings.from_json(json.loads(json.dumps(settings.to_json()))) == Settings(
        relevant_from=2, margin=0.5
    )


@pytest.mark.parametrize("changes", [{"margin": "0.1"}, {"scale": [0, 1]}, {"count_model_grades": "no"}])
def test_a_setting_of_the_wrong_type_is_named(changes):
    with pytest.raises(JudgingError, match=f"The {next(iter(changes))} cannot be"):
        Settings().changed(changes)


def test_a_comparison_stored_before_answer_for_answers_for_new_queries():
    stored = Settings().changed({"answer_for": "these-queries"}).to_json()
    assert Settings.from_json(stored).answer_for == "these-queries"
    del stored["answer_for"]
    assert Settings.from_json(stored).answer_for == "new-queries"
