import itertools
import zipfile
from contextlib import ExitStack, suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from judging import JudgingError, Workbench
from judging.judgments.bundles import merging
from judging.state.caveats import caveats_of
from tests.example import write_qrels, write_run
from tests.small import BASE, DOCS, NEW, OLD, PAIRS, QUERIES, answer, create, state, undo

TOP = ("q1", "top")


@pytest.fixture
def machine(tmp_path):
    """Each call opens another workspace."""
    numbers = itertools.count()
    with ExitStack() as stack:
        yield lambda: stack.enter_context(Workbench(tmp_path / f"machine-{next(numbers)}"))


def send(source, target, comparison="c", **options):
    bundle = source.bundles.export(comparison, source.workspace.path).path
    return target.bundles.merge(bundle, **options)


def test_a_bundle_is_graded_elsewhere_and_merged_back(diffset, example, workbench, machine):
    diffset("compare", *example.arguments, "--name", "c", "--scope", "diff", "--guidelines", "Be strict")
    assert diffset("bundle", "export", "c", "--json").json["path"] == "qrels-v5-diffonly.diffset"
    away = machine()
    there = ["--workspace", away.workspace.path]
    assert "611 pairs to grade" in diffset("bundle", "import", "qrels-v5-diffonly.diffset", *there).stdout

    assert state(away).record == state(workbench).record
    assert away.labelling.hand_out("c", "labeller-b").cards[0].text.startswith("Text of")
    assert [version.name for version in away.versions.list() if not version.diff_only] == ["qrels-v4"]
    away.labelling.record("c", example.grades_for(example.to_grade), labeller="labeller-b")
    diffset("bundle", "export", "c", "-o", "back.diffset", *there)

    assert diffset("bundle", "import", "back.diffset", "--json").json["grades"] == {"labeller-b": 611}
    assert "has all of the bundle's grades already" in diffset("bundle", "import", "back.diffset").stdout
    assert diffset("report", "c", "--json").json == diffset("report", "c", "--json", *there).json
    diffset("check", *there)


def test_undone_and_corrected_grades_travel_but_are_not_counted_as_more(workbench, machine):
    create(workbench)
    for grade in (1, 2):
        answer(workbench, "labeller-a", TOP, grade)
    undo(workbench, "labeller-b", answer(workbench, "labeller-b", TOP, 3))
    imported = send(workbench, machine())
    assert (imported.added, imported.grades) == (4, {"labeller-a": 1})


@pytest.mark.parametrize("meanwhile", ["grade", "same bundle", "configure", "delete"])
def test_what_happens_while_a_merge_is_worked_out_is_kept(workbench, machine, monkeypatch, meanwhile):
    create(workbench)
    away, other = machine(), next(pair for pair in PAIRS if pair != TOP)
    send(workbench, away)
    answer(away, "labeller-b", TOP, 3)
    rehearsal = merging.Rehearsal

    def interrupted(*given):
        monkeypatch.undo()
        worked_out = rehearsal(*given)
        {
            "grade": lambda: answer(workbench, "labeller-a", other, 1),
            "same bundle": lambda: send(away, workbench),
            "configure": lambda: workbench.comparisons.configure("c", guidelines="Be strict"),
            "delete": lambda: workbench.removal.delete("c"),
        }[meanwhile]()
        return worked_out

    monkeypatch.setattr(merging, "Rehearsal", interrupted)
    imported, after = send(away, workbench), state(workbench)
    assert (imported.added, imported.created) == (meanwhile != "same bundle", meanwhile == "delete")
    assert [event.pair for event in after.logged] == ([other, TOP] if meanwhile == "grade" else [TOP])
    assert (after.settings.guidelines == "Be strict") == (meanwhile == "configure")
    assert imported.queued == len(after.queued())


ACTIONS = st.tuples(
    st.integers(0, 2),
    st.sampled_from(["grade", "grade", "grade", "skip", "undo", "model", "adjudicate", "withdraw", "send"]),
    st.sampled_from(["labeller-a", "labeller-b"]),
    st.sampled_from(PAIRS[:2]),
    st.integers(0, 3),
)


def act(machines, place, kind, who, pair, grade):
    here = machines[place]
    if kind == "send":
        send(here, machines[grade % 3])
    elif kind == "undo":
        for own in here.labelling.own_grades("c", who, limit=1):
            undo(here, who, own.request_id)
    elif kind == "model":
        here.labelling.record("c", {pair[0]: {pair[1]: grade}}, labeller="llm", model=True)
    elif kind == "adjudicate":
        here.review.adjudicate("c", *pair, grade)
    elif kind == "withdraw":
        # This machine may not have heard of them yet.
        with suppress(JudgingError):
            here.review.withdraw("c", who, grade > 0)
    else:
        answer(here, who, pair, None if kind == "skip" else grade, seconds=grade / 3)


@pytest.mark.slow
@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(ACTIONS, min_size=8, max_size=20),
    st.permutations(range(3)),
    st.sampled_from(["median", "first"]),
)
def test_merging_converges_in_any_order_and_twice_changes_nothing(machine, actions, order, rule):
    machines = [machine() for _ in range(3)]
    # The second starts from a bundle, and the third makes the same comparison by itself.
    create(machines[0], disagreements=rule)
    send(machines[0], machines[1])
    create(machines[2], disagreements=rule)
    for action in actions:
        act(machines, *action)
    everything = {event for one in machines for event in state(one).events}
    bundles = [one.bundles.export("c", one.workspace.path / "last.diffset").path for one in machines]

    for turn, one in enumerate(machines):
        for place in order[turn:] + order[:turn]:
            one.bundles.merge(bundles[place])
        merged = state(one)
        assert one.bundles.merge(bundles[order[0]]).added == 0
        assert (state(one).record, state(one).events) == (merged.record, merged.events)
        assert set(merged.events) == everything
        assert (merged.standings, merged.withdrawn) == (
            state(machines[0]).standings,
            state(machines[0]).withdrawn,
        )
        assert one.upkeep.check().problems == ()
        one.close()


def test_the_same_comparison_merges_under_whatever_name_it_has(workbench, machine):
    create(workbench, "mine", margin=0.05)
    create(away := machine())
    answer(away, "labeller-b", TOP, 2)

    imported = send(away, workbench)
    assert (imported.name, imported.created) == ("mine", False)
    assert "settings differ (margin)" in imported.warnings[0]
    assert state(workbench, "mine").graded == {"q1": {"top": 2}}

    assert send(away, workbench, name="apart").created
    assert not send(away, workbench, name="apart").created
    create(third := machine())
    with pytest.raises(JudgingError, match="fits several comparisons: apart, mine"):
        send(third, workbench)


def test_names_that_are_taken_give_way(workbench, machine, tmp_path):
    away = machine()
    for one, run, base in ((workbench, OLD | {"q1": ["low"]}, {"q1": {"was": 3}}), (away, NEW, BASE)):
        files = write_run(tmp_path / "new.trec", run), write_qrels(tmp_path / "qrels-v4.txt", base)
        create(one, candidate=files[0], qrels=files[1])
    answer(away, "labeller-b", TOP, 2)
    before = state(workbench).record

    with pytest.raises(JudgingError, match="named 'c' exists, with other runs"):
        send(away, workbench, name="c")
    imported = send(away, workbench)
    arrived = state(workbench, "c-2")
    assert (imported.version, arrived.record.base_name) == ("qrels-v6-diffonly", "qrels-v4-2")
    assert arrived.record.candidate_name == "new-2"
    assert len(imported.warnings) == 4
    assert (arrived.contents.base, arrived.graded) == (BASE, {"q1": {"top": 2}})
    assert state(workbench).record == before
    assert (send(away, workbench).name, send(workbench, away, "c-2").name) == ("c-2", "c")


def test_grades_never_move_to_another_scale(workbench, machine):
    create(workbench)
    send(workbench, away := machine())
    away.comparisons.configure("c", scale="binary")
    answer(away, "labeller-b", TOP, 1)
    answer(workbench, "labeller-a", TOP, 1)
    for take_settings in (False, True):
        with pytest.raises(JudgingError, match="graded 0, 1, 2, 3, and the bundle 0, 1"):
            send(away, workbench, take_settings=take_settings)
    assert len(state(workbench).events) == 1

    create(third := machine())
    assert send(away, third).name == "c-2"


def test_grades_never_move_to_another_query(workbench, machine):
    create(workbench)
    create(away := machine(), queries=QUERIES | {"q1": "something else"})
    with pytest.raises(JudgingError, match="'something else' in the bundle"):
        send(away, workbench)


def test_other_texts_are_taken_only_when_asked_or_when_there_are_none(workbench, machine):
    create(workbench)
    create(away := machine(), docs=DOCS | {"top": "Rewritten"}, guidelines="New")
    answer(away, "labeller-b", TOP, 2)
    files = set(workbench.workspace.bulk.folder.iterdir())

    assert any("1 grade given on another text" in warning for warning in send(away, workbench).warnings)
    assert state(workbench).graded == {}
    assert set(workbench.workspace.bulk.folder.iterdir()) == files

    assert send(away, workbench, take_settings=True).warnings == ()
    assert (state(workbench).graded, state(workbench).settings.guidelines) == ({"q1": {"top": 2}}, "New")

    create(bare := machine(), docs=None, queries=None)
    send(away, bare)
    assert state(bare).graded == {"q1": {"top": 2}}
    assert state(bare).contents.queries["q1"].text == "first question"
    assert workbench.upkeep.check().problems == bare.upkeep.check().problems == ()


def test_a_comparison_of_chunks_travels(workbench, machine):
    texts = {
        "baseline_docs": {"a#1": "One", "a#2": "Two"},
        "candidate_docs": {"a#1": "One and two", "b#1": "One and two"},
    }
    workbench.comparisons.create({"q": ["a#1", "a#2"]}, {"q": ["a#1", "b#1"]}, name="c", **texts)
    workbench.review.adjudicate("c", "q", "b#1", 3)
    send(workbench, away := machine())
    assert state(away).graded == state(workbench).graded
    assert list(state(away).graded["q"].values()) == [3, 3]


def test_no_local_path_travels(workbench, tmp_path):
    folder = tmp_path / "private place" / "new"
    folder.mkdir(parents=True)
    write_run(folder / "run.trec", NEW)
    # These qrels earn a caveat that names their file.
    create(workbench, candidate=folder, qrels=write_qrels(folder.parent / "base.txt", {"q1": {"other": 3}}))
    assert state(workbench).record.provenance.runs[1].folder == str(folder)
    assert any("base.txt" in caveat for caveat in caveats_of(state(workbench)))

    with zipfile.ZipFile(workbench.bundles.export("c", tmp_path).path) as bundle:
        assert not [name for name in bundle.namelist() if b"private" in bundle.read(name)]


def test_texts_that_pack_unusually_well_still_import(workbench, machine):
    create(workbench, docs=DOCS | {"top": "a" * 6_000_000})
    assert send(workbench, machine()).created
