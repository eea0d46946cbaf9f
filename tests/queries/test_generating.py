import json
import re
from collections import Counter
from pathlib import Path

import pytest

from judging import JudgingError, StorageError
from judging.evaluation.written_queries import PASSAGE_CHARS, about_model_written, fault_of, passages_of
from storage.formats.retrieval.documents import draw_documents
from storage.formats.retrieval.queries import read_queries
from tests.model_server import ModelServer, fails, says

CORPUS = {
    f"d{n}": f"The ferry to isle{n} sails from the north pier at dawn on every working day."
    for n in range(60)
}


def asks(question):
    return says(json.dumps({"question": question}))


def isle(request):
    return int(re.search(r"isle(\d+)", request.prompt)[1])


def writes(request):
    if "keywords" in request.prompt:
        return asks(f"isle{isle(request)} ferry")
    if "everyday words" in request.prompt:
        return asks(f"How early can I get a boat over there, number {isle(request)}?")
    return asks(f"When does the isle{isle(request)} ferry leave the pier?")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("DIFFSET_MODEL_KEY", raising=False)
    with ModelServer(writes) as running:
        yield running


@pytest.fixture
def generate(workbench, server):
    return lambda n, out=None, corpus=CORPUS, **more: workbench.queries.generate(
        corpus, n, out, url=server.url, model="m", **more
    )


def test_the_command_writes_three_strata_from_different_documents_and_asks_once(diffset, server):
    Path("corpus.json").write_text(json.dumps(CORPUS))
    command = f"queries generate corpus.json -n 20 --url {server.url} --model m -o q.jsonl --json".split()
    plan = json.loads(diffset(*command, "--dry-run").stdout)
    assert (plan["requests"], plan["generated"], server.requests) == (20, 0, [])
    assert [path.name for path in Path().iterdir()] == ["corpus.json"]

    done = json.loads(diffset(*command).stdout)
    written = Path("q.jsonl").read_text()
    rows = [json.loads(line) for line in written.splitlines()]
    assert (done["generated"], done["dropped"], done["warnings"]) == (20, 0, [])
    assert plan["example"].replace("\n\n", "\n", 1) in [one.prompt for one in server.requests]
    assert list(rows[0]) == ["query_id", "text", "stratum", "source"]
    assert Counter(row["stratum"] for row in rows) == {"keywords": 7, "question": 7, "paraphrase": 6}
    assert len({row["source"] for row in rows}) == 20
    assert all(re.search(rf"\D{row['source'][1:]}\b", row["text"]) for row in rows)

    assert "20 replies had been saved" in diffset(*command[:-1]).stdout
    assert (len(server.requests), Path("q.jsonl").read_text()) == (20, written)


def test_a_larger_set_begins_with_the_smaller_one_and_another_seed_draws_others(generate, server):
    few, more = generate(6).queries, generate(12, concurrency=1).queries
    assert more[:6] == few and len(server.requests) == 12
    assert {one.source for one in generate(6, seed=1).queries} != {one.source for one in few}


def test_documents_are_drawn_across_the_corpus_whatever_its_order():
    corpus = {f"d{n}": "A text." if n % 10 else "" for n in range(2_000)}
    drawn = list(draw_documents(corpus, 200, 0).documents)
    assert drawn == list(draw_documents(dict(reversed(corpus.items())), 200, 0).documents)
    assert len(drawn) == 200 and all(corpus[one] for one in drawn)
    assert min(Counter(int(one[1:]) // 500 for one in drawn).values()) > 30


def test_what_is_dropped_is_drawn_again_and_not_paid_for_twice(generate, server):
    def reply(request):
        faults = [
            asks("Ferry times?" if isle(request) % 20 else "ferry  TIMES"),
            asks(CORPUS[f"d{isle(request)}"]),
            asks("What does this document say about ferries?"),
            says("I would rather not."),
        ]
        return faults[isle(request) % 10] if isle(request) % 10 < 4 else writes(request)

    server.reply = reply
    done = generate(30)
    assert len(done.queries) == 30 and sum("times" in one.text.lower() for one in done.queries) == 1
    assert set(done.dropped) == {"repeat", "copy of the passage", "about the document", "unreadable"}
    assert len(server.requests) == (asked := 30 + sum(done.dropped.values()))
    assert generate(30).queries == done.queries and len(server.requests) == asked


@pytest.mark.parametrize(
    ("question", "fault"),
    [
        ("north pier", None),
        ("Which pier does the ferry sail from?", None),
        ("Where do I upload the document for customs?", None),
        ("Who is the author of Dune?", None),
        ("sails from the north pier", "copy of the passage"),
        ("Is it true that it sails from the north pier at dawn on Mondays?", "copy of the passage"),
        ("According to the text, when is the ferry?", "about the document"),
        ("What is the passage about?", "about the document"),
        ("What did the authors find?", "about the document"),
        ("Which pier is named in the article?", "about the document"),
        ("why " * 100, "too long"),
    ],
)
def test_which_questions_nobody_would_ask(question, fault):
    assert fault_of(question, CORPUS["d1"]) == fault


@pytest.mark.parametrize(
    "content",
    ['{"question": 3}', '{"question": " ?"}', '{"question": "a\\u001b[2J"}', '{"question": "\\ud800 a"}', ""],
)
def test_a_model_that_gives_nothing_usable_is_stopped_and_can_be_tried_again(
    generate, server, tmp_path, content
):
    server.reply = lambda request: says(content)
    with pytest.raises(StorageError, match=r"no usable query.*unreadable"):
        generate(150, tmp_path / "q.csv")
    assert len(server.requests) == 40 and not (tmp_path / "q.csv").exists()
    server.reply = writes
    assert generate(3).dropped == {}


def test_a_reply_may_have_thoughts_and_prose_around_it(generate, server):
    server.reply = lambda request: says(
        '<think>{"question": "no"}</think>Here: ```{"question": " ferry\\ntimes "}```'
    )
    assert generate(1).queries[0].text == "ferry times"


def test_it_goes_on_after_a_fault(generate, server, tmp_path):
    server.reply = lambda request: writes(request) if len(server.requests) <= 5 else fails(402)
    with pytest.raises(StorageError, match="5 questions had arrived"):
        generate(12, tmp_path / "q.csv", concurrency=1)
    assert not (tmp_path / "q.csv").exists()
    assert generate(12, dry_run=True).requests == 7
    server.reply = writes
    assert (generate(12).requests, len(server.requests)) == (7, 13)


def test_a_small_corpus_gives_what_it_can_and_a_long_document_gives_each_passage(generate):
    done = generate(20, corpus=dict(list(CORPUS.items())[:2]))
    assert len(done.queries) == 6 and "no more passages" in done.warnings[0]
    book = {"book": "\n".join(text + " Nothing else happens." * 60 for text in list(CORPUS.values())[:4])}
    assert len({one.passage for one in generate(12, corpus=book).queries}) == 4


@pytest.mark.parametrize("text", ["One sentence. " * 700, "word " * 900, "字" * 4_000, "Short."])
def test_passages_are_short_and_lose_nothing(text):
    passages = passages_of(text)
    assert max(map(len, passages)) <= PASSAGE_CHARS
    assert "".join("".join(passages).split()) == "".join(text.split())


def test_examples_are_shown_and_never_come_back(generate, server, tmp_path):
    (tmp_path / "real.txt").write_text("boat timetable\ncheap tickets\n")
    server.reply = lambda request: asks("Cheap tickets?") if len(server.requests) == 1 else writes(request)
    done = generate(1, examples=tmp_path / "real.txt")
    assert "- boat timetable" in server.requests[0].prompt and "examples go to" in done.destination
    assert done.dropped == {"repeat": 1}


def test_strata_that_do_not_differ_are_pointed_out(generate, server):
    server.reply = lambda request: asks(f"When does the isle{isle(request)} ferry leave?")
    keywords, paraphrases = generate(15).warnings
    assert "hardly shorter" in keywords and "paraphrases repeat" in paraphrases


@pytest.mark.parametrize("name", ["q.csv", "q.tsv", "q.json", "q.parquet"])
def test_each_format_reads_back_and_may_be_replaced(generate, server, tmp_path, name):
    server.reply = lambda request: asks(f'=1+{isle(request)}, "ferry"')
    generate(2, tmp_path / name)
    done = generate(3, tmp_path / name)
    found = read_queries(tmp_path / name)
    assert {key: one.text for key, one in found.queries.items()} == {
        one.query_id: one.text for one in done.queries
    }
    assert not found.reading.warnings and not re.search(rb'[,\t]"=1', (tmp_path / name).read_bytes())


@pytest.mark.parametrize(
    "edit",
    [lambda text: text.replace("ferry", "boat"), lambda text: re.sub("gen-002.*\n", "", text), str.upper],
)
def test_a_file_that_a_person_worked_on_is_kept(generate, server, tmp_path, edit):
    generate(4, path := tmp_path / "q.csv")
    path.write_text(edited := edit(path.read_text()))
    with pytest.raises(StorageError, match="Name a new file"):
        generate(9, path)
    assert (path.read_text(), len(server.requests)) == (edited, 4)


def test_bad_input_sends_nothing(generate, server):
    with pytest.raises(JudgingError, match="-n must be from 1"):
        generate(0)
    with pytest.raises(StorageError, match="holds no text"):
        generate(3, corpus={"d1": " "})
    assert not server.requests


def test_every_answer_says_that_the_queries_are_model_written(diffset, generate):
    queries = generate(6, "q.csv").queries
    for name, first in (("a", "d0"), ("b", "d1")):
        Path(f"{name}.trec").write_text("".join(f"{one.query_id} Q0 {first} 1 1 {name}\n" for one in queries))
    Path("qrels.txt").write_text("".join(f"{one.query_id} 0 d1 3\n" for one in queries))
    made = json.loads(
        diffset(*["compare", "a.trec", "b.trec", "--queries", "q.csv", "--name", "c", "--json"]).stdout
    )
    assert any("model-written" in one for one in made["warnings"])
    # The source passages are no grades.
    assert json.loads(diffset("report", "c", "--json").stdout)["answer"]["outcome"] == "not known yet"
    Path("ship-gate.yaml").write_text("gates:\n  - {metric: ndcg@10, rule: delta >= -0.01, on_fail: warn}\n")
    for command in ("report c", "score b.trec qrels.txt", "gate --comparison c"):
        assert "model-written" in diffset(*command.split()).output, command
    assert about_model_written([queries[0].query_id, "gen-1"])[0].startswith(
        "1 of the 2 queries is model-written"
    )


@pytest.mark.parametrize(
    "echo", ["What is the topic of this search query?", "When does it sail? Answer in the same language."]
)
def test_a_reply_that_echoes_the_task_is_drawn_again(generate, server, echo):
    server.reply = lambda request: writes(request) if server.requests[1:] else asks(echo)
    written = generate(3, concurrency=1)
    assert (len(written.queries), len(server.requests)) == (3, 4)
    assert echo not in [one.text for one in written.queries]
