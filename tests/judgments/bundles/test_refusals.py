"""A bundle comes from someone else. Whatever is wrong with it, it is refused by name and changes nothing."""

import json
import math
import random
import zipfile

import pytest

from judging import ERRORS, Workbench
from judging.evaluation.grades import Event
from storage import fingerprints
from storage.workspace import bundles
from tests.small import answer, contents_of, create, state, undo

HEADER = "diffset-bundle.json"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sender")
    with Workbench(folder) as sender:
        create(sender)
        answer(sender, "labeller-b", ("q1", "top"), 2)
        undo(sender, "labeller-b", answer(sender, "labeller-b", ("q1", "low"), 1))
        return sender.bundles.export("c", folder).path


class Edited:
    def __init__(self, path):
        with zipfile.ZipFile(path) as bundle:
            self.members = {name: bundle.read(name) for name in bundle.namelist()}
        self.header = json.loads(self.members.pop(HEADER))

    def rewrite(self, kind, change, key=None):
        """Changes a member's rows, and its hash to match."""
        holder, key = self.header if kind == "log" else self.header["comparison"], key or f"{kind}_hash"
        rows = change(list(map(json.loads, self.members[f"{kind}-{holder[key]}.jsonl"].splitlines())))
        lines = [json.dumps(row, separators=(",", ":")) + "\n" for row in rows]
        holder[key] = fingerprints.of_text("".join(lines))
        self.members[f"{kind}-{holder[key]}.jsonl"] = "".join(lines).encode()

    def change_event(self, place, **fields):
        self.rewrite(
            "log",
            lambda rows: [
                Event(*row)._replace(**fields) if n == place else row for n, row in enumerate(rows)
            ],
        )

    def save(self, path, method=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(path, "w", method) as bundle:
            for name, content in {HEADER: json.dumps(self.header), **self.members}.items():
                bundle.writestr(name, content)
        return path


@pytest.fixture
def bundle(original):
    return Edited(original)


@pytest.fixture
def refusal(diffset, tmp_path):
    def run(path):
        message = diffset("bundle", "import", path, status=2).stderr
        assert str(path) in message
        assert not (tmp_path / "diffset-workspace").exists()
        return message

    return run


@pytest.mark.parametrize(
    ("place", "fields", "message"),
    [
        (0, {"grade": 7}, "not on the scale"),
        (0, {"grade": 1.5}, "1.5 as its grade"),
        (0, {"grade": math.nan}, "nan as its grade"),
        (0, {"grade": True}, "True as its grade"),
        (0, {"grade": None}, "with no grade"),
        (0, {"kind": "skip"}, "with a grade"),
        (0, {"kind": ["grade"]}, "as its kind"),
        (0, {"source": "oracle"}, "as its source"),
        (0, {"kind": "adjudicate", "source": "model"}, "model's adjudication"),
        (0, {"labeller": "labeller-b\x1b[2J"}, "as its labeller"),
        (0, {"recorded_at": 1e300}, "as its recorded_at"),
        (0, {"seconds": -1}, "as its seconds"),
        (0, {"note": "x" * 2_001}, "as its note"),
        (0, {"note": "\ud800"}, "as its note"),
        (0, {"query_id": "q9"}, "which are unknown"),
        (0, {"doc_id": "kept", "text_hash": ""}, "would override the base qrels"),
        (2, {"labeller": "labeller-a"}, "undoes nothing"),
        (2, {"target": "none"}, "undoes nothing"),
    ],
)
def test_an_event_that_diffset_could_not_have_written(bundle, refusal, place, fields, message):
    bundle.change_event(place, **fields)
    assert message in refusal(bundle.save("b"))


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("comparison", "version", "../../outside"),
        ("comparison", "pool_hash", "../../outside"),
        ("comparison", "name", ""),
        ("comparison", "base_hash", None),
        ("comparison", "created_at", 1e300),
        ("settings", "depth", 10.5),
        ("settings", "depth", 10**9),
        ("settings", "margin", math.nan),
        ("settings", "relevant_from", math.nan),
        ("settings", "measure", "best"),
        ("settings", "gain", "more"),
        ("settings", "scale", [{"grade": 0}]),
        ("settings", "guidelines", ["x"]),
        ("provenance", "judged_hashes", []),
        ("provenance", "caveats", [1]),
    ],
)
def test_a_malformed_header(bundle, refusal, section, key, value):
    bundle.header[section][key] = value
    assert "its header" in refusal(bundle.save("b"))


@pytest.mark.parametrize(
    ("kind", "key", "change", "message"),
    [
        ("log", None, lambda rows: rows[:-1], "not as long as its header says"),
        ("log", None, lambda rows: [rows[0]] * 3, "repeats an earlier request id"),
        ("texts", None, lambda rows: rows[1:], "lacks 1 of its pairs' texts"),
        (
            "texts",
            None,
            lambda rows: [[row[0], "", "Swapped", ""] for row in rows],
            "does not match its hash",
        ),
        ("queries", None, lambda rows: [row[:2] for row in rows], "not a row of 4 values"),
        ("queries", None, lambda rows: [], "no queries"),
        ("qrels", "base_hash", lambda rows: [["q1", "kept", math.inf, ""]], "wrong kind"),
        ("run", "baseline_hash", lambda rows: [["q1", "was\x1fwas"]], "repeated or empty id"),
    ],
)
def test_data_that_does_not_fit_together(bundle, refusal, kind, key, change, message):
    bundle.rewrite(kind, change, key)
    assert message in refusal(bundle.save("b"))


def test_every_member_is_needed_and_verified(bundle, refusal):
    for name, content in dict(bundle.members).items():
        del bundle.members[name]
        assert f"{name} is missing" in refusal(bundle.save("b"))
        bundle.members[name] = content.replace(b'["', b'["0', 1)
        assert "does not match its hash" in refusal(bundle.save("b"))
        bundle.members[name] = content


def test_files_that_are_no_bundle_of_this_release(bundle, original, refusal, tmp_path):
    assert "cannot read it" in refusal("missing")
    for content in (b"", b"q1 0 top 2\n", original.read_bytes()[:-40]):
        (tmp_path / "b").write_bytes(content)
        assert "not a Diffset bundle" in refusal("b")
    assert "packed in a way" in refusal(bundle.save("b", zipfile.ZIP_BZIP2))
    bundle.header["format"] = 2
    assert "Upgrade Diffset" in refusal(bundle.save("b"))


def test_size_limits(bundle, original, refusal, monkeypatch):
    bundle.members["padding"] = bytes(20_000_000)
    assert "unpacks to far more" in refusal(bundle.save("b"))
    monkeypatch.setattr(bundles, "MAX_EVENTS", 2)
    assert "holds at most" in refusal(original)
    monkeypatch.setattr(bundles, "MAX_EVENTS", 3)
    monkeypatch.setattr(bundles, "MAX_BYTES", 1_000)
    assert "holds at most" in refusal(original)


def test_no_path_is_taken_from_a_bundle(bundle, workbench, tmp_path):
    bundle.members["../outside.txt"] = b"text"
    bundle.header["provenance"]["sources"] = {"baseline": str(tmp_path), "candidate": str(tmp_path)}
    bundle.header["comparison"]["base_name"] = "../outside"
    workbench.bundles.merge(bundle.save(tmp_path / "b"))
    assert [run.folder for run in state(workbench).record.runs] == [None, None]
    assert [version.name for version in workbench.versions.list()] == ["qrels-v1-diffonly"]
    assert not list(tmp_path.rglob("outside*"))


def test_a_refused_merge_changes_no_byte(bundle, original, workbench, tmp_path):
    workbench.bundles.merge(original)
    workbench.close()
    before = contents_of(workbench.workspace.path)
    bundle.change_event(0, grade=0)
    with pytest.raises(ERRORS, match="different accounts"):
        workbench.bundles.merge(bundle.save(tmp_path / "b"))
    bundle.rewrite("qrels", lambda rows: rows[1:], "base_hash")
    with pytest.raises(ERRORS, match="other queries, qrels or depth"):
        workbench.bundles.merge(bundle.save(tmp_path / "b"))
    workbench.close()
    assert contents_of(workbench.workspace.path) == before


def test_a_flipped_byte_is_refused_or_harmless(original, workbench, tmp_path):
    workbench.bundles.merge(original)
    before, whole, refused = state(workbench), original.read_bytes(), 0
    for place in random.Random(0).sample(range(len(whole)), 150):
        (tmp_path / "b").write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            workbench.bundles.merge(tmp_path / "b")
        except ERRORS:
            refused += 1
    assert refused > 75
    assert (state(workbench).record, state(workbench).events) == (before.record, before.events)
    assert len(workbench.comparisons.list()) == 1
