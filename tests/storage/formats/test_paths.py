"""Fields within fields: traces, labelling exports and catalogues, as their tools write them."""

import json

import numpy as np
import pandas as pd
import pytest

from storage.errors import InputError, UnknownColumnsError
from storage.formats.records import ReadOptions
from storage.formats.retrieval.documents import read_documents
from storage.formats.retrieval.qrels import read_grade_rows, read_qrels
from storage.formats.retrieval.queries import read_queries
from storage.formats.retrieval.runs import read_run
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
}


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


@pytest.mark.parametrize(
    ("flag", "read", "unread"),
    [
        ("result_status", 1, 0),
        ("success", True, False),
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
