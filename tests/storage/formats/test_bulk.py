"""The bulk and row readers must agree on lists, warnings and errors, and both with a plain sort."""

import random
import subprocess
import sys

import pandas as pd
import pytest

from storage.errors import InputError
from storage.formats.records import ReadOptions
from storage.formats.retrieval import grouping, runs
from storage.formats.retrieval.run_rows import RunRows
from storage.formats.tables import pieces, streams
from storage.formats.tables import reader as tables

BY_SCORE = ReadOptions(order_by="score")
ODD_IDS = [
    "",
    " a",
    "a ",
    "a b",
    "é",
    "\xa0a",
    "#a",
    '"a"',
    'a"b',
    '"a',
    '" a"',
    '"a\nb"',
    "a\x1f",
    "a\0",
    "1.2E+17",
]
ODD_NUMBERS = [
    "",
    "nan",
    "inf",
    "-inf",
    "1_0",
    "0x1",
    "+1",
    "1e3",
    " 2",
    "1,5",
    "1.000",
    "x",
    "-1",
    "2.5",
    '"3"',
]
ODD_LINES = ["", " ", "# a comment", "#q Q0 d 1 2 t", "\ufeff", "q", ",,,", "q1  d 1 2 t", "q1 Q0 d 1 2 "]
LAYOUTS = {
    "trec": (None, "{q} Q0 {d} {r} {s} t"),
    "tabbed trec": (None, "{q}\tQ0\t{d}\t{r}\t{s}\tt"),
    "padded trec": (None, " {q}\tQ0  {d} {r}\t  {s} t "),
    "ms marco": (None, "{q}\t{d}\t{r}"),
    "csv": ("A title\n\nqid,docid,rank,score", "{q},{d},{r},{s}"),
    "quoted csv": ('"qid","query","docid","score"', '"{q}","about, {q}","{d}",{s}'),
    "semicolons": ("qid;docid;rank;score", "{q};{d};{r};{s}"),
    "json lines": (None, '{{"qid": "{q}", "docid": "{d}", "rank": {r}, "score": {s}, "x": [{{}}]}}'),
    "json lines with number ids": (None, '{{"qid": {q}, "docid": {d}, "score": {s}}}'),
    "tsv": ("score\tdoc id\tquery id\tx", "{s}\t{d}\t{q}\t"),
}


def random_rows(rng):
    rows = []
    for query in rng.sample(range(40), rng.randint(1, 5)):
        levels = rng.choice([3, 20, 10_000])
        scores = sorted(
            (rng.randrange(levels) / 4 for _ in range(rng.randint(1, 60))), reverse=rng.random() < 0.8
        )
        docs = rng.choice([12, 200, 10**6])
        rows += [(str(query), str(rng.randrange(-1, docs)), rank, s) for rank, s in enumerate(scores, 1)]
    if rng.random() < 0.5:
        rng.shuffle(rows)
    return rows


def as_text(rng, rows, layout, oddities):
    header, template = LAYOUTS[layout]
    cells = [dict(zip("qdrs", map(str, row), strict=True)) for row in rows]
    for row in cells if layout == "semicolons" else ():
        row["s"] = row["s"].replace(".", ",")
    for _ in range(oddities):
        field = rng.choice("qdrs")
        rng.choice(cells)[field] = rng.choice(ODD_IDS if field in "qd" else ODD_NUMBERS)
    lines = [template.format(**row) for row in cells]
    if oddities and rng.random() < 0.5:
        lines.insert(rng.randint(1, len(lines)), rng.choice([*ODD_LINES, (header or "").split("\n")[-1]]))
    return "\n".join(([header] if header else []) + lines) + rng.choice(["", "\n"])


@pytest.fixture
def both_ways(monkeypatch):
    """Reads in tiny pieces, by each reader, and checks that the outcomes are equal."""
    monkeypatch.setattr(streams, "BLOCK_BYTES", 400)
    monkeypatch.setattr(pieces, "_BATCH_ROWS", 25)
    monkeypatch.setattr(grouping, "_SIFT_ROWS", 30)
    monkeypatch.setattr(grouping, "_GROUPS_AT_ONCE", 2)

    def outcome(big, *arguments, **settings):
        monkeypatch.setattr(runs, "bulk_rows", lambda table: table.rows if big and table.header else None)
        try:
            run = runs.read_run(*arguments, **settings)
        except InputError as error:
            return str(error)
        return list(run.rankings.items()), run.reading, run.query_texts

    def read(*arguments, **settings):
        by_row = outcome(False, *arguments, **settings)
        assert outcome(True, *arguments, **settings) == by_row
        return by_row

    return read


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_readers_agree_on_odd_text(layout, both_ways, tmp_path):
    refused = []
    for seed in range(60):
        rng = random.Random(f"{layout}{seed}")
        path = tmp_path / "run"
        path.write_text(as_text(rng, random_rows(rng), layout, rng.randint(0, 2)), encoding="utf-8")
        options = ReadOptions(order_by=rng.choice(["score", "score", "rank"]))
        refused.append(
            isinstance(both_ways(path, options, depth=rng.choice([1, 3, 10, None]), cutoff=3), str)
        )
    assert any(refused) and not all(refused)


def test_nested_results_taken_at_once_read_as_they_do_by_row(monkeypatch):
    def outcome(source):
        try:
            run = runs.read_run(source, depth=3)
        except InputError as error:
            return str(error)
        return list(run.rankings.items()), run.reading

    sources = [{"q": {"a": 2, "-1": 5, odd: 2}, "r": {}} for odd in (*ODD_IDS, 7, None)]
    sources += [{"q": {"a": 1, "b": odd}} for odd in (*ODD_NUMBERS, None, [1], 10**400)]
    sources += [{"r": [], odd: ["a", "b", "a", odd]} for odd in (*ODD_IDS, 7)]
    at_once = list(map(outcome, sources))
    monkeypatch.setattr(RunRows, "_plain_keys", lambda self, results: None)

    assert list(map(outcome, sources)) == at_once


@pytest.mark.parametrize("form", ["trec", "parquet", "frame"])
def test_both_readers_give_the_plain_sort(form, both_ways, tmp_path):
    for seed in range(40):
        rng = random.Random(seed)
        rows, depth = random_rows(rng), rng.choice([1, 3, 10, None])
        frame = pd.DataFrame(rows, columns=["qid", "docid", "rank", "score"])
        source = frame if form == "frame" else tmp_path / "run"
        if form == "trec":
            source.write_text(as_text(rng, rows, "trec", 0))
        elif form == "parquet":
            frame.astype({"docid": "int64", "qid": "category", "score": "float32"}).to_parquet(source)
        expected = {row[0]: {} for row in rows}
        for query_id, doc_id, _, _ in sorted(rows, key=lambda row: (row[3], row[1]), reverse=True):
            if doc_id != "-1":
                expected[query_id].setdefault(doc_id)

        assert both_ways(source, BY_SCORE, depth=depth)[0] == [
            (q, tuple(docs)[:depth]) for q, docs in expected.items()
        ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_clean_file_never_needs_the_row_reader(layout, tmp_path, monkeypatch):
    rng = random.Random(1)
    rows = random_rows(rng)
    (tmp_path / "run").write_text(as_text(rng, rows, layout, 0))
    monkeypatch.setattr(tables, "BULK_BYTES", 0)
    monkeypatch.setattr(RunRows, "read", lambda self, rows: pytest.fail("fell back") if list(rows) else None)

    assert runs.read_run(tmp_path / "run", BY_SCORE).reading.rows == len(rows)


@pytest.mark.parametrize(("lines", "absent"), [(14_000, "pyarrow"), (90_000, "pandas")])
def test_reading_text_imports_no_more_than_it_needs(lines, absent, tmp_path):
    (tmp_path / "run").write_text("".join(f"q{n % 140} Q0 d{n} {n} {-n} tag\n" for n in range(lines)))
    code = "import sys; from storage.formats.retrieval.runs import read_run; read_run(sys.argv[1]); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "run"], text=True)

    assert absent not in printed.split()
