import json
import random

import pytest
import pytrec_eval

from judging import JudgingError, Workbench
from judging.state.comparison import load_state
from storage.messages import Option

RUNS = {
    "base": {"q1": ["a", "b"], "q2": ["e", "f"], "same": ["z"]},
    "one": {"q1": ["a", "c"], "q2": ["e", "f"], "same": ["z"]},
    "two": {"q1": ["d", "a"], "q2": ["f", "e"], "same": ["z"]},
}
DOCS = {doc_id: f"text of {doc_id}" for doc_id in "abcdefghz"}


def write_run(path, lists, tag="run"):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = (
        f"{q} Q0 {doc} {n} {100 - n} {tag}\n" for q, docs in lists.items() for n, doc in enumerate(docs, 1)
    )
    with path.open("a") as file:
        file.writelines(rows)
    return path


@pytest.fixture
def files(tmp_path):
    return [write_run(tmp_path / f"{name}.trec", lists) for name, lists in RUNS.items()]


def queued(workbench, name="c"):
    return sorted(map(tuple, workbench.labelling.queue(name).pairs))


@pytest.mark.parametrize(
    ("scope", "docs"), [("diff", "bcd"), ("moved", "abcdef"), ("union", "abcdef"), (None, "abcdef")]
)
def test_each_pair_is_queued_once(workbench, files, scope, docs):
    made = workbench.comparisons.create(*files, name="c", scope=scope)
    assert (made.runs, made.queries, made.identical, made.order_only) == (tuple(RUNS), 3, 1, 1)
    assert "".join(doc_id for _, doc_id in queued(workbench)) == docs


def test_the_command_names_its_runs(diffset, files):
    made = diffset("compare", *files, "--json").json
    assert (made["name"], made["runs"]) == ("base-vs-2-candidates", list(RUNS))
    assert "base (baseline) against one, two" in diffset("compare", *files).stdout
    moved = diffset("compare", *files, "--baseline-run", "two", "--json").json
    assert moved["runs"] == ["two", "base", "one"]
    assert "Did you mean 'two'" in diffset("compare", *files, "--baseline-run", "twoo", status=2).stderr
    assert "only one run" in diffset("compare", files[0], status=2).stderr


def test_a_twenty_first_run_is_refused_before_any_is_read(diffset, tmp_path):
    paths = [write_run(tmp_path / f"r{n}.trec", {"q": [f"d{n}"]}) for n in range(20)]
    (tmp_path / "empty.trec").touch()
    assert "at most 20 runs" in diffset("compare", tmp_path / "empty.trec", *paths, status=2).stderr
    assert diffset("compare", *paths, "--name", "c", "--json").json["queued"] == 20
    extra = write_run(tmp_path / "extra.trec", {"q": ["x"]})
    assert "at most 20 runs" in diffset("add", "c", extra, status=2).stderr


def test_two_runs_with_one_name(diffset, files, tmp_path):
    other = write_run(tmp_path / "later" / "one.trec", RUNS["two"])
    assert "Two runs have the name 'one'" in diffset("compare", *files[:2], other, status=2).stderr
    names = [word for name in "xyz" for word in ("--run-name", name)]
    assert diffset("compare", *files[:2], other, *names, "--json").json["runs"] == list("xyz")


def test_a_run_keeps_its_name_beside_a_stored_namesake(workbench, files):
    workbench.comparisons.create({"q1": ["h"]}, {"q1": ["g"]}, run_names=["one", "other"])
    assert workbench.comparisons.create(*files).runs == tuple(RUNS)
    assert workbench.comparisons.create("base", "one-2", name="by name").queued_by_scope["diff"] == 2


def test_identical_runs_are_named_for_good(workbench, files, tmp_path):
    workbench.comparisons.create(*files, write_run(tmp_path / "copy.trec", RUNS["one"]), name="c")
    assert "one and copy are identical runs" in " ".join(workbench.comparisons.workload("c").warnings)


def test_a_grid_is_read_in_its_order_with_settings_and_costs(workbench, tmp_path):
    for place, (boost, lists) in enumerate(zip((2, 10, 1), RUNS.values(), strict=True)):
        folder = write_run(tmp_path / "grid" / f"boost={boost}" / "run.trec", lists).parent
        manifest = {"settings": {"boost": boost}, "diffset": {"format": 1, "place": place}}
        (folder / "manifest.json").write_text(json.dumps(manifest))
        (folder / "costs.csv").write_text(f"query_id,latency_ms\nq1,{boost}\nq2,{3 * boost}\n")
    (folder / "costs.csv").write_text("query_id,latency_ms\nq1,slow\n")
    made = workbench.comparisons.create(tmp_path / "grid", name="c")
    assert "The costs of boost=1 are left out" in " ".join(made.warnings)
    assert [
        (run.settings, run.costs.get("mean_latency_ms")) for run in workbench.comparisons.list()[0].runs
    ] == [
        ({"boost": 2}, 4),
        ({"boost": 10}, 20),
        ({"boost": 1}, None),
    ]
    assert workbench.comparisons.create(folder, tmp_path / "grid").runs == ("boost=1", "boost=2", "boost=10")


def test_a_file_of_several_systems(workbench, files, tmp_path):
    for name, lists in RUNS.items():
        write_run(tmp_path / "all.trec", lists, name)
    assert workbench.comparisons.create(tmp_path / "all.trec").runs == tuple(RUNS)
    first = write_run(tmp_path / "first.trec", {"q1": ["h"]})
    assert workbench.comparisons.create(first, tmp_path / "all.trec").runs == ("first", *RUNS)


def test_a_stored_caveat_still_names_its_option(workbench):
    workbench.comparisons.create({"q": ["a#0"]}, {"q": ["b#0"]}, {"q": ["c#0"]}, name="c")
    (caveat,) = load_state(workbench.workspace, "c").record.provenance.caveats
    assert Option("parent_separator", "'#'") in caveat.parts


def test_the_export_scores_its_own_runs_and_no_other(workbench, files, tmp_path):
    workbench.comparisons.create(*files, name="c", docs=DOCS)
    grades = {"q1": {"a": 1, "b": 0, "c": 3, "d": 2}, "q2": {"e": 0, "f": 2}}
    workbench.labelling.record("c", grades, labeller="ann")
    export = workbench.versions.export("c", tmp_path)
    for file, lists in zip(files, RUNS.values(), strict=True):
        run = {q: {doc: 9.0 - n for n, doc in enumerate(docs)} for q, docs in lists.items()}
        theirs = pytrec_eval.RelevanceEvaluator(grades, {"ndcg_cut.10"}).evaluate(run)
        ours = workbench.score(file, export.path).per_query
        assert {q: ours[q]["ndcg@10"] for q in grades} == pytest.approx(
            {q: theirs[q]["ndcg_cut_10"] for q in grades}
        )
    other = write_run(tmp_path / "other.trec", {"q1": ["c", "d"]})
    with pytest.raises(JudgingError, match=r"base, one and two, and .* is none of them"):
        workbench.score(other, export.path)
    with pytest.raises(JudgingError, match="diff-only"):
        workbench.comparisons.create(*files, other, qrels=export.path)
    assert workbench.comparisons.create(*files[1:], qrels=export.path).queued == 0


def test_a_bundle_carries_every_run(workbench, files, tmp_path):
    workbench.comparisons.create(*files, name="c", docs=DOCS)
    with Workbench(tmp_path / "away") as away:
        away.bundles.merge(workbench.bundles.export("c", tmp_path / "out.diffset").path)
        assert (away.comparisons.workload("c").runs, queued(away)) == (tuple(RUNS), queued(workbench))
        away.labelling.record("c", {"q1": {"d": 2}}, labeller="ann")
        assert not away.upkeep.check().problems
        assert workbench.bundles.merge(away.bundles.export("c", tmp_path / "back.diffset").path).added == 1


@pytest.mark.parametrize("seed", range(12))
def test_across_chunkings_a_pair_is_one_text_and_a_text_one_pair(workbench, tmp_path, seed):
    """Ids and texts are dealt at random, so that they collide in every way. Half of the runs are added later."""
    dice, folders, given = random.Random(seed), [], []
    for place in range(4):
        texts = {f"c{n}": f"text {dice.randrange(7)}" for n in range(6)}
        lists = {query: dice.sample(sorted(texts), 5) for query in ("q1", "q2")}
        folders.append(write_run(tmp_path / f"run{place}" / "run.trec", lists).parent)
        (folders[-1] / "docs.json").write_text(json.dumps(texts))
        given.append((lists, texts))
    workbench.comparisons.create(*folders[: 2 if seed % 2 else 4], name="c", depth=3, scope="union")
    if seed % 2:
        workbench.comparisons.add("c", *folders[2:])
    contents = load_state(workbench.workspace, "c").contents
    shown = contents.texts(contents.text_hashes)
    for place, (lists, texts) in enumerate(given):
        for query, judged in contents.rankings(place).items():
            own = contents.own_ids(place, query)
            assert len(set(judged)) == 5
            assert [own.get(one, one) for one in judged] == lists[query]
            assert [shown[query, one].text for one in judged[:3]] == [texts[one] for one in lists[query][:3]]
    asked = [(row.query_id, row.text) for row in workbench.labelling.queue("c").rows()]
    assert sorted(asked) == sorted(
        {(pair[0], one.text) for pair, one in shown.items() if contents.in_pool(pair)}
    )
