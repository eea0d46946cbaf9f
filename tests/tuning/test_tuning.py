import random
import re
import shlex
import time
from functools import partial

import pytest
import yaml

import diffset as front_door
from judging.capture.grids import parse_settings
from judging.errors import JudgingError
from judging.render.blocks import Command
from judging.workbench import Workbench
from tests.engines.stand_ins import Elasticsearch
from tests.tuning.made_up import GRADES, QRELS, QUERIES, grade, retrieve

USUAL = {"ranges": {"weight": (0.0, 1.0)}, "settings": {"weight": 0.0}, "trials": 6, "depth": 5}


@pytest.fixture
def tune(workbench):
    """With complete qrels, unless they are taken away."""
    return partial(workbench.tuning.tune, name="t", queries=QUERIES, retriever=retrieve, qrels=QRELS, **USUAL)


def test_the_command_goes_from_no_labels_to_a_winner_on_held_out_queries(diffset, workbench, tmp_path):
    (tmp_path / "q.tsv").write_text("query_id\ttext\n" + "".join(f"{a}\t{b}\n" for a, b in QUERIES.items()))
    command = shlex.split(
        "tune --retriever tests.tuning.made_up:retrieve --queries q.tsv --name t --range weight=0.0:1.0 "
        "--set weight=0 --trials 6 --depth 5"
    )
    first = diffset(*command, "--json", status=3)
    assert first.json["comparison"] == "t" and "best" not in first.json
    assert "may send up to" in first.stderr
    assert "diffset queue t --open" in diffset(*command, status=3).stdout

    arguments = USUAL | {"retriever": "tests.tuning.made_up:retrieve", "settings": {"weight": 0}}
    while (tuned := workbench.tuning.tune("t", "q.tsv", **arguments)).comparison:
        grade(workbench, tuned.comparison)
    found = diffset(*command, "--json").json
    assert found["best"]["settings"]["weight"] > 0.5
    assert (found["answer"]["outcome"], found["holdout_queries"], len(found["trials"])) == ("better", 12, 6)
    search, test = (workbench.reports.report(name) for name in ("t", "t-held-out"))
    assert found["answer"]["delta"] == test.answer.delta
    assert (search.answer.answer_for, test.answer.answer_for) == ("these-queries", "new-queries")
    searched, held = set(search.queries), set(test.queries)
    assert not searched & held and searched | held == set(QUERIES)
    assert f"--set weight={found['best']['settings']['weight']}" in diffset(*command).stdout


def test_a_trial_that_shares_nothing_with_the_graded_run_is_not_scored_as_irrelevant(tune):
    def other_documents(query, weight):
        return retrieve(query, 1.0 if weight else 0.0)

    todays = {key: [hit["doc_id"] for hit in retrieve(text)["results"]] for key, text in QUERIES.items()}
    base = {key: {doc_id: QRELS[key][doc_id] for doc_id in doc_ids} for key, doc_ids in todays.items()}
    tuned = tune(retriever=other_documents, qrels=base, budget=0)
    assert tuned.comparison == "t"
    assert {trial["forecast"] for trial in tuned.to_json()["trials"]} == {None}


def test_it_says_when_the_grades_ran_out_before_the_leader_was_known(tune, workbench):
    def shuffled(query, weight):
        row = query.split()[1]
        places = random.Random(f"{query} {weight}").sample(range(16), 5)
        return [{"doc_id": f"d{row}-{place}", "text": f"Text {row} {place}"} for place in places]

    arguments = {"retriever": shuffled, "trials": 12, "budget": 0}
    while (tuned := tune(**arguments, qrels=None)).comparison:
        grade(workbench, tuned.comparison)
    assert any("The grades for the search ran out" in one for one in tuned.warnings)
    assert not any("ran out" in one for one in tune(**arguments, name="with-qrels").warnings)


def test_it_goes_on_after_a_kill_and_keeps_within_the_requests_that_it_named(tune, workbench):
    calls, stop_at = [], [70, 150]

    def interrupted(query, weight):
        calls.append(query)
        if len(calls) in stop_at:
            raise KeyboardInterrupt
        return retrieve(query, weight)

    most = tune(retriever=interrupted, dry_run=True).to_json()["requests"]
    assert not calls and not workbench.workspace.path.exists()
    for _ in stop_at:
        with pytest.raises(KeyboardInterrupt):
            tune(retriever=interrupted)
    resumed = tune(retriever=interrupted)
    assert 7 * 28 + 2 * 12 <= len(calls) <= most
    calls.clear()
    assert tune(retriever=interrupted).best == resumed.best and not calls
    assert [one.settings for one in tune(name="whole").study.trials] == [
        one.settings for one in resumed.study.trials
    ]


def test_a_failed_trial_and_one_over_the_limit_are_reported_and_cannot_win(tune):
    def fragile(query, weight):
        if weight == 0.9:
            raise MemoryError("too large")
        return retrieve(query, weight)

    grid, limits = {"weight": [0.3, 0.6, 0.9, 1.0]}, {"prompt_tokens_per_answer": 170}
    tuned = tune(retriever=fragile, ranges={}, grid=grid, limits=limits, trials=10)
    trials = {one["settings"]["weight"]: one for one in tuned.to_json()["trials"]}
    assert [(trials[one]["state"], trials[one]["forecast"]) for one in (0.9, 1.0)] == [
        ("failed", None),
        ("over the limit", None),
    ]
    assert tuned.best == {"weight": 0.6}
    assert any("MemoryError: too large" in warning for warning in tuned.warnings)
    assert [one.settings["weight"] for one in tuned.frontier] == [0.0, 0.3, 0.6]


def test_a_backup_holds_its_progress_and_an_erasure_reaches_its_errors(tune, workbench, tmp_path):
    def quoting(query, weight):
        if weight == 0.9:
            raise ValueError(f"cannot embed {query}!")
        return retrieve(query, weight)

    tuned = tune(retriever=quoting, ranges={}, grid={"weight": [0.6, 0.9]})
    quoted = re.search(r"cannot embed query (\d+)!", " ".join(tuned.warnings))
    with Workbench(tmp_path / "other") as other:
        other.upkeep.restore(workbench.upkeep.backup(tmp_path / "all.zip").path)
        assert other.tuning.status("t").to_json() == tuned.to_json()

    workbench.removal.erase(queries=[f"q{quoted[1]}"])
    after = workbench.tuning.status("t")
    assert sorted(one["state"] for one in after.to_json()["trials"]) == ["failed", "scored"]
    assert "cannot embed" not in " ".join(after.warnings)
    workbench.workspace.close()
    files = [path for path in workbench.workspace.path.rglob("*") if path.is_file()]
    assert not any(quoted[0].encode() in path.read_bytes() for path in files)


def test_a_search_that_is_down_uses_up_no_trials(tune):
    left = [40]

    def going_down(query, weight):
        left[0] -= 1
        if left[0] < 0:
            raise ConnectionError("down")
        return retrieve(query, weight)

    with pytest.raises(JudgingError, match="fails with today's settings too"):
        tune(retriever=going_down)
    left[0] = 10_000
    assert {one["state"] for one in tune(retriever=going_down).to_json()["trials"]} == {"scored"}


def test_todays_settings_stay_when_nothing_beats_them(tune, workbench):
    tuned = tune(settings={"weight": 1.0}, trials=3)
    assert tuned.best == {"weight": 1.0} and tuned.headline.startswith("Keep today's settings")
    assert [one.name for one in workbench.comparisons.list()] == ["t"]


def test_the_retrievers_own_default_says_that_a_range_is_of_decimals(tune):
    assert (
        not tune(settings={}, ranges={"weight": "0:1"}, dry_run=True).study.plan.ranges.ranges["weight"].whole
    )


def test_of_level_trials_the_cheapest_wins_and_the_search_is_not_taken_for_the_answer(tune, workbench):
    def padded(query, weight, size=0):
        return retrieve(query, 1.0 if size else weight) | {"prompt_tokens": 100 + size}

    tuned = tune(retriever=padded, ranges={}, grid={"size": [400, 300, 100, 200]}, trials=4)
    assert tuned.best["size"] == 100
    assert "flatter" in workbench.reports.report("t").alerts[0].text
    assert not any("flatter" in warning for warning in tuned.warnings)


def test_a_winner_that_fails_its_test_is_not_the_best_and_withdrawn_grades_choose_nothing(tune, workbench):
    tune = partial(
        tune, qrels=None, ranges={}, grid={"weight": [0.0, 1.0]}, settings={"weight": 0.3}, trials=5
    )

    def finished(labeller):
        while (tuned := tune()).comparison:
            grades = {}
            for query_id, doc_id in workbench.labelling.queue(tuned.comparison, 100).pairs:
                is_upside_down = (labeller, tuned.comparison) == ("bob", "t")
                grades.setdefault(query_id, {})[doc_id] = abs(3 * is_upside_down - QRELS[query_id][doc_id])
            workbench.labelling.record(tuned.comparison, grades, labeller=labeller)
        return tuned.answer.outcome, tuned.best, tuned.to_json()["best"]["settings"]

    assert finished("bob") == ("worse", {"weight": 0.3}, {"weight": 0.3})
    workbench.review.withdraw("t", "bob")
    assert finished("ann") == ("better", {"weight": 1.0}, {"weight": 1.0})


def test_it_says_when_the_held_out_queries_have_been_used_before(tune, workbench):
    def is_used(tuned):
        return any("held-out set has been used before" in warning for warning in tuned.warnings)

    assert not is_used(tune(trials=1))
    assert is_used(tune(name="second", trials=1))
    assert not is_used(tune(trials=1))
    assert is_used(tune(trials=1, name="third", seed=5))


def test_a_repeat_with_other_ranges_is_refused_until_its_comparison_is_deleted(tune, workbench):
    tune(trials=1)
    other = partial(tune, trials=1, ranges={"weight": (0.5, 1.0)})
    with pytest.raises(JudgingError, match="was tuned with other ranges"):
        other()
    workbench.removal.delete("t")
    assert other().to_json()["holdout_used_before"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"ranges": {"wieght": (0, 1)}}, "Did you mean 'weight'"),
        ({"ranges": {"unused": (0, 1)}}, "holds only 0 and 1"),
        ({"ranges": {}}, "nothing to tune"),
        ({"holdout": 0.02}, "needs at least 5"),
        ({"limits": {"latency": 5}}, "Unknown cost"),
        ({"trials": 0}, "from 1 to 500"),
    ],
)
def test_bad_input_leaves_nothing_behind(tune, workbench, arguments, words):
    with pytest.raises(JudgingError, match=words):
        tune(**arguments)
    assert not workbench.workspace.path.exists()


def test_the_printed_settings_read_back_as_they_are(workbench):
    def with_words(query, weight, fields, version, floor):
        return retrieve(query, weight)

    settings = {"weight": 0.0, "fields": ["a b", "c"], "version": "1", "floor": 1e-05}
    arguments = USUAL | {"settings": settings, "trials": 1, "workspace": workbench.workspace.path}
    tuned = front_door.tune("t", QUERIES, retriever=with_words, qrels=QRELS, **arguments)
    flags, line = (block.line for block in tuned.blocks() if isinstance(block, Command))
    assert (
        parse_settings(shlex.split(flags)[1::2]) == yaml.safe_load(line)["settings"] == tuned.best != settings
    )
    assert repr(tuned).count("95% range") == 1


def test_trials_that_cut_their_own_chunks_go_through_several_rounds(tune, workbench):
    def chunked(query, weight):
        hits = retrieve(query, weight)["results"]
        return [{"doc_id": f"{query[6:]}-{at}", "text": hit["text"]} for at, hit in enumerate(hits)]

    while (tuned := tune(retriever=chunked, qrels=None, trials=12)).comparison:
        grades = {}
        for row in workbench.labelling.queue(tuned.comparison, 60).rows():
            grades.setdefault(row.query_id, {})[row.doc_id] = GRADES[tuple(map(int, row.text.split()[1:]))]
        workbench.labelling.record(tuned.comparison, grades, labeller="ann")
    assert tuned.best["weight"] > 0.5 and tuned.answer.outcome == "better"
    assert len(workbench.comparisons.workload("t").runs) < 13


def test_a_models_counted_grades_end_it_and_the_headline_says_so(tune, workbench):
    while (tuned := tune(qrels=None, trials=2, count_model_grades=True)).comparison:
        grade(workbench, tuned.comparison, None, model=True)
    assert tuned.grades == 0 and tuned.headline.startswith("Better, if the model is right")


def test_an_engine_is_asked_no_faster_than_the_rate_even_between_trials(workbench):
    class Timed(Elasticsearch):
        def search(self, request):
            times.append(time.monotonic())
            return super().search(request)

    times, engine = [], Timed()
    recipe = engine.recipe(
        engine="elasticsearch",
        request={"query": {"match": {"title": "{{query}} {{more}}"}}},
        settings={"more": "mug"},
    )
    queries = {f"q{number}": f"red {number}" for number in range(10)}
    try:
        workbench.tuning.tune("t", queries, engine=recipe, grid={"more": ["sofa"]}, holdout=0.5, rate=10)
    finally:
        engine.close()
    # Nine waits are 0.9 s, less however late the first request arrived.
    assert times[9] - times[0] >= 0.5
