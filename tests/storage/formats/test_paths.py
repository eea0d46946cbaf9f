"""Fields within fields: traces, labelling exports and catalogues, as their tools write them."""

import json

import numpy as np
import pandas as pd
import pytest

from storage.errors import InputError, UnknownColumnsError
from storage.formats.answers import read_answers
from storage.formats.records import ReadOptions
from storage.formats.retrieval.documents import read_documents
from storage.formats.retrieval.qrels import read_grade_rows, read_qrels
from storage.formats.retrieval.queries import read_queries
from storage.formats.retrieval.runs import read_run
from storage.formats.retrieval.search_logs import open_search_log
from storage.formats.tables.columns import unused_mappings
from storage.formats.tables.paths import at, decoded


def as_json_cells(records):
    return pd.DataFrame(
        {key: json.dumps(cell) if isinstance(cell, dict | list) else cell for key, cell in one.items()}
        for one in records
    )


FORMS = {
    "json": lambda records, path: path.write_text(json.dumps(records, indent=1)),
    "lines": lambda records, path: path.write_text("".join(json.dumps(one) + "\n" for one in records)),
    "csv of json": lambda records, path: as_json_cells(records).to_csv(path, index=False),
    "csv of pandas": lambda records, path: pd.DataFrame(records).to_csv(path, index=False),
    "parquet of json": lambda records, path: as_json_cells(records).to_parquet(path),
}


@pytest.fixture(params=FORMS)
def saved(request, tmp_path):
    def save(records):
        FORMS[request.param](records, tmp_path / "export")
        return tmp_path / "export"

    return save


def mapped(**columns):
    return ReadOptions(columns=columns)


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("a.b.c", 1),
        ("a.list.id", ["x", "y"]),
        ("a.list.1.id", "y"),
        ("a.text.k", "v"),
        ("a.none.id", []),
        ("a.z", None),
    ],
)
def test_a_path_leads_through_dotted_keys_lists_and_json_text(path, found):
    record = {"a": {"b.c": 1, "list": [{"id": "x"}, {"id": "y"}], "text": '{"k": "v"}', "none": []}}

    assert at(record, path) == found


@pytest.mark.parametrize(
    "value",
    [["it's", 'a "b" c', "x' 'y"], ["long " * 20] * 3, [3, 10, -1], [{"id": "a"}, {"id": "b"}], [0.5, 1.0]],
)
def test_a_list_reads_as_numpy_printed_it(value):
    assert decoded(str(np.array(value))) == decoded(str(np.array(value, object))) == value


@pytest.mark.parametrize("cell", [str(np.arange(2_000)), "['One passage.' 'Another, which a spreadsheet cu"])
def test_a_list_that_was_cut_short_is_refused(cell):
    with pytest.raises(InputError, match="cut short"):
        read_run([{"qid": "p", "contexts": ["Whole."]}, {"qid": "q", "contexts": cell}])


PASSAGES = {
    "parking?": [("c4", "Parking is free."), ("c1", "Bikes go in the yard.")],
    "lift?": [("c2", "No lift.")],
}
TRACES = {
    "LangSmith": (
        lambda query, found: {
            "id": f"run-{len(found)}",
            "inputs": {"query": query},
            "outputs": {
                "documents": [{"page_content": text, "metadata": {"source": key}} for key, text in found]
            },
        },
        {"id": "run-9", "inputs": {"messages": ["Answer this"]}, "outputs": {"generations": ["Yes"]}},
        mapped(
            query_id="inputs.query",
            doc_id="outputs.documents.metadata.source",
            text="outputs.documents.page_content",
        ),
    ),
    "Langfuse": (
        lambda query, found: {
            "id": f"step-{len(found)}",
            "input": {"args": [query], "kwargs": {}},
            "output": [{"id": key, "content": text} for key, text in found],
        },
        {"id": "step-9", "input": {"prompt": "Answer this"}, "output": {"answer": "Yes"}},
        mapped(query_id="input.args.0", doc_id="output"),
    ),
    "Phoenix": (
        lambda query, found: {
            "attributes.input.value": query,
            "attributes.retrieval.documents": [
                {"document.id": key, "document.content": text} for key, text in found
            ],
        },
        {"attributes.input.value": "Answer this", "attributes.retrieval.documents": None},
        mapped(query_id="attributes.input.value", doc_id="attributes.retrieval.documents"),
    ),
    "Phoenix's spans": (
        lambda query, found: {"name": "search", "attributes": {"input.value": query} | numbered(found)},
        {"name": "model", "attributes": {"input.value": "Answer this"}},
        mapped(query_id="attributes.input.value", doc_id="attributes.retrieval.documents"),
    ),
}


def numbered(found):
    return {
        f"retrieval.documents.{place}.document.{name}": value
        for place, passage in enumerate(found)
        for name, value in zip(("id", "content"), passage, strict=True)
    }


def test_a_flattened_list_is_in_the_order_of_its_numbers():
    record = dict(sorted(numbered([(f"d{place}", "") for place in range(12)]).items()))

    assert at(record, "retrieval.documents.document.id") == [f"d{place}" for place in range(12)]


def langsmith(trace, parent, kind, asked, said, found):
    documents = [{"page_content": text, "metadata": {"source": key}} for key, text in found]
    chat = [{"type": "human", "content": asked}, {"type": "ai", "content": [{"type": "text", "text": said}]}]
    inputs = {"query": asked} if found else {"messages": [{"role": "user", "content": asked}]}
    outputs = {"documents": documents} if found else {"messages": chat}
    return {
        "trace_id": trace,
        "parent_run_id": parent,
        "run_type": kind,
        "inputs": inputs,
        "outputs": outputs,
    }


def langfuse(trace, parent, kind, asked, said, found):
    output = [{"id": key, "content": text} for key, text in found] or {"answer": said}
    step = {"traceId": trace, "parentObservationId": parent, "type": kind.upper()}
    return step | {"input": {"args": [asked], "kwargs": {}}, "output": output}


def phoenix_frame(trace, parent, kind, asked, said, found):
    return {
        "context.trace_id": trace,
        "parent_id": parent,
        "span_kind": kind.upper(),
        "attributes.input.value": json.dumps({"question": asked}),
        "attributes.output.value": said,
        "attributes.retrieval.documents": [{"document.content": text} for _, text in found] or None,
    }


def phoenix_spans(trace, parent, kind, asked, said, found):
    attributes = {"openinference.span.kind": kind.upper(), "input.value": asked, "output.value": said}
    return {"context": {"trace_id": trace}, "parent_id": parent, "attributes": attributes | numbered(found)}


@pytest.mark.parametrize("step", [langsmith, langfuse, phoenix_frame, phoenix_spans])
def test_the_roots_of_traces_are_a_log_and_answers_with_their_steps_passages(step, saved):
    path = saved(
        [
            one
            for number, asked in enumerate([*PASSAGES, "lift?"])
            for one in (
                step(f"t{number}", "root", "retriever", f"Rewritten {asked}", "", PASSAGES[asked]),
                step(f"t{number}", "root", "llm", f"A prompt for {asked}", "A draft.", []),
                step(f"t{number}", None, "chain", asked, f"Answer {number}.", []),
            )
        ]
    )
    found = read_answers(path)

    assert [row.text("query") for row in open_search_log(path)] == ["parking?", "lift?", "lift?"]
    assert {
        key: (one.text, [passage.text for passage in one.passages.values()])
        for key, one in found.answers.items()
    } == {
        "parking?": ("Answer 0.", ["Parking is free.", "Bikes go in the yard."]),
        "lift?": ("Answer 1.", ["No lift."]),
    }
    assert "the first was taken" in " ".join(found.reading.warnings)


def test_a_field_that_only_steps_have_can_be_named(saved):
    steps = [
        langsmith("t", "root", "retriever", "lifts", "", PASSAGES["lift?"]),
        langsmith("t", None, "chain", "lift?", "No.", []),
    ]

    assert [row.text("query") for row in open_search_log(saved(steps), mapped(query="inputs.query"))] == [
        "lifts"
    ]


def test_a_chat_of_pairs_a_call_that_failed_and_a_choice_of_arguments(saved):
    chat = {"inputs": {"messages": [["system", "Be brief."], ["user", "Why?"]]}, "outputs": {"output": None}}
    call = {"input": {"args": ["user-17", "Why?"]}, "output": "So."}

    assert {key: one.text for key, one in read_answers(saved([chat] * 2)).answers.items()} == {"Why?": ""}
    assert "--column query=input.args.1" in open_search_log(saved([call] * 2)).warnings[0]


def test_a_services_searches_are_read_though_each_is_a_step_within_a_request(saved):
    request = {"trace_id": "t", "parent_span_id": None, "query": None, "route": "/search"}
    log = open_search_log(saved([request, request | {"parent_span_id": "a", "query": "lamp"}]))

    assert [row.text("query") for row in log if not row.is_blank("query")] == ["lamp"]


@pytest.mark.parametrize(
    "record",
    [
        {"question": "Why?", "answer": "The right one.", "generated_answer": "Its own."},
        {"inputs.question": "Why?", "reference.answer": "The right one.", "outputs.output": "Its own."},
        {"example": {"question": "Why?", "answer": "The right one."}, "prediction": {"answer": "Its own."}},
    ],
)
def test_a_reference_is_never_taken_for_a_systems_answer(record, saved):
    assert read_answers(saved([record] * 2)).answers["Why?"].text == "Its own."


@pytest.mark.parametrize("tool", TRACES)
def test_traces_are_a_run(tool, saved):
    step, other_step, options = TRACES[tool]
    again = step("lift?", [("c7", "Stairs."), ("c8", "A ramp."), ("c9", "A map.")])
    run = read_run(saved([other_step, *(step(*one) for one in PASSAGES.items()), again]), options)

    assert dict(run.rankings) == {"parking?": ("c4", "c1"), "lift?": ("c2",)}
    assert run.documents["c1"].text == "Bikes go in the yard."
    assert "were left out" in " ".join(run.reading.warnings)
    assert unused_mappings(options, [run.reading]) == []


@pytest.mark.parametrize("options", [mapped(), mapped(text="inputs"), mapped(text="inputs.question")])
@pytest.mark.parametrize("key", [{}, {"id": "e1"}])
def test_an_examples_question_is_the_query(key, options, saved):
    example = {"inputs": {"question": "Is there a lift?"}, "outputs": {"answer": "No."}}
    found = read_queries(saved([key | example] * 2), options)

    assert {one: query.text for one, query in found.queries.items()} == {
        key.get("id", "Is there a lift?"): "Is there a lift?"
    }
    assert unused_mappings(options, [found.reading]) == []


def test_a_refusal_lists_the_paths_that_can_be_named(saved):
    path = saved([{"pair": {"asked": "q", "sku": "a"}, "stars": [2]}] * 2)
    with pytest.raises(UnknownColumnsError, match=r"'pair\.asked', 'pair\.sku'"):
        read_qrels(path)

    options = mapped(query_id="pair.asked", doc_id="pair.sku", grade="stars")
    assert read_qrels(path, options).grades == {"q": {"a": 2}}


def test_results_with_no_known_id_get_advice_that_reaches_them():
    step, _, options = TRACES["LangSmith"]
    with pytest.raises(InputError, match=r"the fields .*outputs\.documents\.metadata\.source"):
        read_run(
            [step("lift?", PASSAGES["lift?"])], mapped(**{**options.columns, "doc_id": "outputs.documents"})
        )


def task(doc_id, *answers, cancelled=()):
    def result(value):
        return [{"from_name": "tone", "value": {"rating": 5}}, {"from_name": "relevance", "value": value}]

    annotations = [{"result": result(one), "was_cancelled": one in cancelled} for one in answers]
    data = {"query_id": "q", "doc_id": doc_id, "score": 0.5}
    return {
        "id": 1,
        "data": data,
        "annotations": annotations,
        "predictions": [{"result": result({"grade": 9})}],
    }


def test_label_studio_gives_the_mean_of_what_people_submitted(saved):
    exact, partial, wrong = ({"choices": [word]} for word in ("Exact", "Partial", "Irrelevant"))
    tasks = [task("a", exact, partial), task("b", wrong, exact, cancelled=[exact]), task("c")]
    qrels = read_qrels(saved(tasks))

    assert qrels.grades == {"q": {"a": 1.5, "b": 0}}
    assert "their mean" in " ".join(qrels.reading.warnings)


def test_argilla_gives_peoples_answers_and_never_the_engines_score(saved):
    def record(doc_id, score, *answers):
        responses = {"fit": [{"value": value, "status": status} for value, status in answers]}
        return {"metadata": {"query_id": "q", "doc_id": doc_id, "score": score}, "responses": responses}

    nested = [record("a", 3, (1, "submitted"), (3, "discarded")), record("b", 2, (2, "submitted"))]
    flat = [
        {
            "query_id": "q",
            "doc_id": "a",
            "score": 3,
            "fit.responses": [1, 3],
            "fit.responses.status": ["submitted", "draft"],
        },
        {
            "query_id": "q",
            "doc_id": "b",
            "score": 2,
            "fit.responses": [2],
            "fit.responses.status": ["submitted"],
        },
    ]
    for records in nested, flat:
        assert read_qrels(saved(records)).grades == {"q": {"a": 1, "b": 2}}


def test_the_engines_score_is_no_grade_where_labelling_began_late_or_never(saved):
    waiting = [{"query_id": "q", "doc_id": f"d{n}", "score": n % 4, "responses": {}} for n in range(1_001)]
    answered = {
        "query_id": "q",
        "doc_id": "z",
        "score": 3,
        "responses": {"fit": [{"value": 0, "user_id": "u"}]},
    }

    assert read_qrels(saved([*waiting, answered])).grades == {"q": {"z": 0}}
    with pytest.raises(InputError, match="hold no grade"):
        read_qrels(saved(waiting[:3]))


def test_flat_exports_give_the_mean_of_peoples_answers(saved):
    pair = {"query_id": "q", "doc_id": "a"}
    label_studio = [pair | {"annotation_id": n, "rating": [{"rating": n}]} for n in (1, 2)]
    responses = [{"user_id": "u", "value": n, "status": "draft" if n > 2 else "submitted"} for n in (1, 2, 3)]

    for records in label_studio, [pair | {"relevance": responses}] * 2:
        assert read_qrels(saved(records)).grades == {"q": {"a": 1.5}}


@pytest.mark.parametrize(
    ("flag", "read", "unread"),
    [
        ("result_status", 1, 0),
        ("success", True, False),
        ("parsed", True, False),
        ("error", "", "timed out"),
        ("status", "ok", "failed"),
    ],
)
def test_a_reply_that_a_judge_could_not_read_is_no_grade(flag, read, unread, saved):
    rows = [
        {"qid": "q", "docid": doc_id, "grade": 0, flag: said} for doc_id, said in (("a", unread), ("b", read))
    ]
    found, reading = read_grade_rows(saved(rows))

    assert [row.doc_id for row in found] == ["b"]
    assert flag in reading.warnings[0]


def test_a_catalogues_inner_fields_can_be_read_and_shown(saved):
    details = {
        "description": "<p>Oak &amp; ash</p><ul><li>seats two</li></ul><style>p {}</style>",
        "price": 40,
    }
    options = ReadOptions(text=("details.description",), show=("details.price",))
    corpus = read_documents(saved([{"id": "a1", "title": "Bench", "details": details}] * 2), None, options)

    assert corpus.documents["a1"].text == "Oak & ash\nseats two"
    assert (corpus.documents["a1"].fields, corpus.reading.left_out) == ((("details.price", "40"),), ())


def test_a_tag_in_any_other_text_stays():
    text = "Close a paragraph with </p>."

    assert read_documents({"a": text}, None).documents["a"].text == text


def test_an_atom_feed_is_a_catalogue(tmp_path):
    (tmp_path / "feed").write_text(
        '<feed xmlns:g="g"><title>Shop</title><entry><g:id>007</g:id><g:title>Hat</g:title>'
        "<g:description>&lt;p&gt;Waxed&lt;/p&gt;</g:description><g:price>9 GBP</g:price>"
        "<g:shipping><g:price>2 GBP</g:price></g:shipping></entry></feed>"
    )
    hat = read_documents(tmp_path / "feed", None, ReadOptions(show=("price",))).documents["007"]

    assert (hat.title, hat.text, hat.fields) == ("Hat", "Waxed", (("price", "9 GBP"),))


@pytest.mark.parametrize("total", ["Total,,,52", ",Grand total,,52", "Summe:,,,52", "Total,2 products,,52"])
def test_a_row_of_totals_is_no_document(total, tmp_path):
    (tmp_path / "docs").write_text(f"id,title,text,stock\na,Hat,Waxed,50\ntotal,Total,A film,2\n{total}\n")
    corpus = read_documents(tmp_path / "docs", None)

    assert list(corpus.documents) == ["a", "total"]
    assert "totals on line 4" in corpus.reading.warnings[0]


def test_a_runs_long_text_under_another_name_is_told_of():
    run = [
        {
            "qid": "q",
            "docid": "a",
            "score": 1,
            "title": "Tents",
            "extract": "Peg the corners, then raise the poles.",
        }
    ]

    assert "--column text=extract" in read_run(run).reading.warnings[0]


def test_references_that_were_cut_differently_are_told_of():
    record = {
        "user_input": "When?",
        "retrieved_contexts": ["At nine."],
        "reference_contexts": ["At nine. Or ten."],
    }

    assert "1 of the first 1 reference passages" in read_qrels([record]).reading.warnings[0]
