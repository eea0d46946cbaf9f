import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from judging import Workbench
from tests.gate_folders import LATENCY, NDCG, ranked, write_baseline, write_folder, write_gate

TRIGGER = "{window: 7d, rule: ndcg@10 falls more than 0.03 below the value recorded at ship time}"
HISTORY = Path("ship-gate.history.jsonl")
OLD, NEW = ({"chunk_size": size, "corpus_snapshot": "may"} for size in (500, 1500))


@pytest.fixture(autouse=True)
def folders(diffset):
    write_baseline("base", ranked([2, 2, 2, 2]), latency=100, manifest=OLD)
    write_folder("new", ranked([1, 1, 2, 2]), latency=110, manifest=NEW)
    write_folder("slow", ranked([1, 1, 1, 1]), latency=300, manifest={**NEW, "chunk_size": 9000})
    write_folder("later", ranked([1, 2, 2, 2]), latency=150, manifest=NEW)
    write_gate(NDCG, LATENCY, rollback_trigger=TRIGGER)


def events(diffset):
    return [
        (one["event"], one["change"], one["verdict"]) for one in diffset("history", "--json").json["records"]
    ]


def test_the_history_shows_which_change_moved_which_number(diffset):
    diffset("gate", "--run", "new")
    assert "Nothing is recorded" in diffset("history").stdout
    diffset("gate", "--run", "slow", "--record", status=1)
    first = HISTORY.read_text()
    diffset("ship", "--run", "new", "--name", "bigger chunks")
    assert HISTORY.read_text().startswith(first)
    assert events(diffset) == [("check", "slow", "block"), ("ship", "bigger chunks", "ok")]
    last = " ".join(diffset("history", "-m", "nDCG@10").stdout.splitlines()[-1].split()[2:])
    assert last == "ship bigger chunks ndcg@10 0.6309 0.8155 +0.1845 ok chunk_size 500 to 1500"


def test_a_blocked_change_ships_only_by_override_with_a_reason(diffset):
    assert "Not shipped" in diffset("ship", "--run", "slow", status=1).stdout
    assert "nothing as shipped" in diffset("monitor", "--run", "slow", status=2).stderr
    assert "its reason" in diffset("ship", "--run", "slow", "--override", " ", status=2).stderr
    record = diffset("ship", "--run", "slow", "--override", "agreed", "--json").json["record"]
    assert (record["event"], record["verdict"], record["reason"]) == ("override", "block", "agreed")


def test_a_revert_skips_the_gate_only_if_it_is_pure(diffset):
    diffset("ship", "--run", "new")
    assert "no pure revert" in diffset("ship", "--run", "slow", "--revert", "outage", status=2).stderr
    write_baseline("base", ranked([1, 1, 2, 2]), latency=110, manifest=NEW)
    write_folder("old", ranked([2, 2, 2, 2]), latency=100, manifest=OLD)
    diffset("ship", "--run", "old", "--revert", "outage")
    diffset("ship", "--revert", "no time to measure")
    assert events(diffset)[1:] == [("revert", "old", "block"), ("revert", "revert of old", "")]
    assert "No ndcg@10 was recorded" in diffset("monitor", "--run", "old", status=2).stderr


@pytest.mark.parametrize("trigger", [TRIGGER, "{window: 1w, metric: ndcg@10, rule: drop > 0.03}"])
def test_the_trigger_fires_on_a_fall_from_the_shipped_value_inside_its_window(diffset, trigger):
    write_gate(LATENCY, rollback_trigger=trigger)
    diffset("ship", "--run", "new")
    assert diffset("monitor", "--run", "new", "--json").json["status"] == "ok"
    fired = diffset("monitor", "--run", "later", status=1).stdout
    assert fired.startswith("Roll back: ndcg@10 was 0.8155 when new shipped, and is 0.7232 now.")
    late = (datetime.now(UTC) + timedelta(days=7, minutes=1)).isoformat()
    assert diffset("monitor", "--run", "later", "--at", late, "--json").json["status"] == "window_closed"
    assert [event[2] for event in events(diffset)[1:]] == ["ok", "fired", "window_closed"]


def test_a_run_from_before_the_first_ship_is_refused(diffset):
    diffset("ship", "--run", "new")
    assert (
        "before the first change" in diffset("monitor", "--run", "new", "--at", "2001-01-01", status=2).stderr
    )


def test_a_cost_can_be_watched(diffset):
    write_gate(NDCG, rollback_trigger="{metric: p95_latency_ms, rule: rise > 25%}")
    diffset("ship", "--run", "new")
    diffset("monitor", "--run", "later", status=1)
    Path("later/costs.csv").unlink()
    assert "not measured" in diffset("monitor", "--run", "later", status=2).stderr


def test_monitoring_keeps_to_the_labels_of_ship_time_when_the_gate_moves_on(diffset):
    diffset("ship", "--run", "new")
    write_baseline("next", ranked([1, 1, 2, 2, 5]), manifest=NEW)
    write_gate(NDCG, baseline="next", rollback_trigger=TRIGGER)
    watch = diffset("monitor", "--run", "new", "--json").json
    assert watch["later"] == watch["shipped"]


@pytest.mark.parametrize(
    ("file", "text", "what"),
    [
        ("later/manifest.json", '{"corpus_snapshot": "june"}', "corpus snapshots"),
        ("later/queries.tsv", "q0\tabout q0\n", "query sets"),
        ("base/queries.tsv", "".join(f"q{n}\treworded\n" for n in range(4)), "query sets"),
        ("base/qrels.txt", "q0 0 hit 1\n", "qrels"),
        ("ship-gate.yaml", f"gates: [{NDCG}]\ngain: exponential\nrollback_trigger: {TRIGGER}", "scorings"),
    ],
)
def test_monitoring_refuses_what_is_not_like_for_like(diffset, file, text, what):
    diffset("ship", "--run", "new")
    Path(file).write_text(text)
    assert f"The {what} differ" in diffset("monitor", "--run", "later", status=2).stderr
    assert len(events(diffset)) == 1


def grade_the_unseen(diffset, name, grade):
    Path("grades.txt").write_text("".join(f"q{n} 0 unseen {grade}\n" for n in range(4)))
    diffset("grade", name, "grades.txt", "--labeller", "first")


@pytest.mark.parametrize("kept", [True, False])
@pytest.mark.parametrize(("grade", "status"), [(0, 1), (1, 0)])
def test_unjudged_documents_do_not_fire_the_trigger(diffset, grade, status, kept):
    diffset("ship", "--run", "new")
    if not kept:
        shutil.rmtree("new")
    write_folder("later", {query: ["unseen", *docs] for query, docs in ranked([1, 1, 2, 2]).items()})
    watch = diffset("monitor", "--run", "later", "--json", status=3).json
    assert (watch["fired"], watch["command"]) == (False, "diffset monitor --run later --open")
    grade_the_unseen(diffset, watch["comparison"], grade)
    diffset("monitor", "--run", "later", status=status)


def test_unjudged_documents_do_not_keep_the_trigger_quiet(diffset):
    write_folder("new", {query: ["unseen", *docs] for query, docs in ranked([1, 1, 1, 1]).items()})
    diffset("ship", "--run", "new")
    watch = diffset("monitor", "--run", "base", "--json", status=3).json
    assert watch["later"] == watch["shipped"]
    grade_the_unseen(diffset, watch["comparison"], 1)
    diffset("monitor", "--run", "base", status=1)
    assert "0.6309" not in diffset("history").stdout


def test_a_ship_with_no_labels_at_all_is_watched_and_not_told_otherwise(diffset):
    Path("base/qrels.txt").unlink()
    assert "nothing to watch" not in diffset("ship", "--run", "new", "--override", "agreed").stderr
    diffset("monitor", "--run", "base", status=3)


def test_a_ship_that_only_lacks_labels_is_not_told_to_override(diffset):
    write_folder("new", {query: ["unseen", *docs] for query, docs in ranked([2, 2, 2, 2]).items()})
    said = diffset("ship", "--run", "new", status=3).stdout
    assert "Grade what is missing" in said and "override" not in said


def test_a_damaged_or_newer_history_is_named(diffset):
    diffset("ship", "--run", "new")
    line = HISTORY.read_text()
    HISTORY.write_text(line.rstrip())
    diffset("monitor", "--run", "new")
    assert len(events(diffset)) == 2
    HISTORY.write_text(line + "<<<<<<< HEAD\n")
    assert "line 2: this is not a whole record" in diffset("history", status=2).stderr
    HISTORY.write_text(json.dumps({**json.loads(line), "format": 2}))
    assert "a newer Diffset" in diffset("history", status=2).stderr


def repeats():
    ranks = ([2, 2, 2, 2], [2, 2, 2, 3], [2, 2, 2, 2])
    return [
        write_folder(f"try{n}", ranked(one), latency=100 + 4 * n, manifest=OLD) for n, one in enumerate(ranks)
    ]


def test_the_measured_band_becomes_each_rules_threshold(diffset):
    by_band = (
        "{metric: ndcg@10, rule: delta >= -noise_band}",
        "{metric: p95_latency_ms, rule: delta <= noise_band}",
    )
    write_gate(*by_band, noise_band="band.json")
    noise = diffset("noise", *repeats(), "--config", "ship-gate.yaml", "--json").json
    assert noise["bands"] == {"ndcg@10": pytest.approx((0.63093 - 0.5) / 4, abs=1e-6), "p95_latency_ms": 8}
    assert (noise["file"], noise["runs"], noise["corpus_snapshot"]) == (
        "band.json",
        ["try0", "try1", "try2"],
        "may",
    )
    assert diffset("gate", "--run", "try1", "--json").json["warnings"] == []
    assert [gate["status"] for gate in diffset("gate", "--run", "new", "--json", status=1).json["gates"]] == [
        "ok",
        "block",
    ]


def test_the_gate_warns_of_a_band_that_is_old_or_from_other_labels(diffset):
    then = datetime.now(UTC) - timedelta(days=91)
    Workbench().gates.noise(repeats(), config="ship-gate.yaml", at=then)
    write_gate(NDCG, noise_band="noise-band.json")
    assert "noise-band.json is 91 days old" in diffset("gate", "--run", "new").stderr
    write_gate(NDCG, noise_band="noise-band.json", noise_band_max_age="26w")
    assert diffset("gate", "--run", "new").stderr == ""
    Path("base/qrels.txt").write_text(Path("base/qrels.txt").read_text() + "q0 0 other 0\n")
    assert "was measured on other qrels" in diffset("gate", "--run", "new").stderr


def test_noise_needs_repeats_of_one_configuration_and_overwrites_no_other_file(diffset):
    runs = repeats()
    assert "two or more" in diffset("noise", "try0", status=2).stderr
    assert "each of them once" in diffset("noise", "try0", "try1", "./try0", status=2).stderr
    assert "chunk_size 500 to 1500" in diffset("noise", "try0", "new", status=2).stderr
    assert "not a noise band" in diffset("noise", *runs, "-o", "new/manifest.json", status=2).stderr
    assert "ndcg@10" in diffset("noise", *runs, "--qrels", "base/qrels.txt").stdout
