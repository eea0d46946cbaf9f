import json
import re

import numpy as np
import pytest

from judging import JudgingError
from judging.cli.commands import compare, configure
from judging.evaluation.settings import DECLARED, Settings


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


@pytest.mark.parametrize("name", DECLARED)
def test_a_declared_setting_is_a_flag_of_both_commands_and_is_stored(name):
    for command in (compare.command, configure.command):
        assert DECLARED[name][1].help in next(one for one in command.params if one.name == name).help
    assert name in Settings().to_json()


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"pool": "text"}, "Did you mean 'texts'"),
        ({"overlap": 2}, "from 0 to 1, not 2"),
        ({"margn": 0.1}, "Did you mean 'margin'"),
        ({"depth": 5}, "Unknown setting 'depth'"),
    ],
)
def test_the_declarations_check_what_is_given(changes, problem):
    with pytest.raises(JudgingError, match=problem):
        Settings().changed(changes)


def test_help_starts_with_the_few_options_that_a_newcomer_needs(diffset):
    first = diffset("compare", "--help").stdout.split("Start with these:")[1].split("\n\n")[0]
    assert re.findall(r"--[a-z]+", first) == [
        "--queries",
        "--docs",
        "--qrels",
        "--name",
        "--depth",
        "--answers",
        "--open",
    ]
