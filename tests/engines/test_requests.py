"""Engine files as people write them, and queries that stay text wherever they land."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judging import Workbench
from storage.formats.run_folders.recipes import Recipe, engine_file_text, read_engine_file
from tests.engines.stand_ins import Elasticsearch, Http, Solr, Typesense, Vespa

AWKWARD = 'say "hi" \\ {{boost}} ${DIFFSET_ENGINE_KEY} %SearchText% "}, &rows=1#é😀'


def sent(server, query, **keys):
    Workbench().baselines.try_query(server.recipe(**keys), query)
    return server.searches[-1]


def test_a_query_changes_nothing_but_its_own_value(start, monkeypatch):
    monkeypatch.setenv("DIFFSET_ENGINE_KEY", "secret")
    request = {"query": {"match": {"{{field}}": "{{query}}"}}, "note": "{{note}}: {{ query }}"}
    settings = {"field": "title", "boost": 2, "note": "{{query}} ${DIFFSET_ENGINE_KEY}"}
    assert sent(start(Elasticsearch), AWKWARD, request=request, settings=settings).body == {
        "query": {"match": {"title": AWKWARD}},
        "note": f"{settings['note']}: {AWKWARD}",
        "size": 10,
    }
    server = start(Http)
    by_url = sent(server, AWKWARD, url=server.url + "?text={{query}}", request=None)
    assert (by_url.method, by_url.parameters) == ("GET", {"text": [AWKWARD]})


@pytest.mark.parametrize(("query", "path"), [("..", "%2E%2E"), ("a/../b?c", "a%2F..%2Fb%3Fc")])
def test_a_query_in_a_path_stays_one_segment(start, query, path):
    server = start(Http)
    server.index_path = f"/find/{path}"
    assert sent(server, query, url=server.origin + "/find/{{query}}").path == f"/find/{path}"


def test_quepids_placeholders_can_be_pasted(start):
    request = '{\n\t"query": {"a": "#$keyword2##", "b": "#$keyword9##", "c": "#$qOption.tie##"}\n}'
    body = sent(start(Elasticsearch), "red, blue mug", request=request, settings={"tie": 0.3}).body
    assert body["query"] == {"a": "blue", "b": "", "c": 0.3}


@pytest.mark.parametrize(
    ("kind", "template", "query", "escaped"),
    [
        (Solr, "q={{query}}", '{!func}a:"b" AND ${x}', r"\{\!func\}a\:\"b\" \AND $\{x\}"),
        (Solr, "q={{query}}&defType=dismax", '"t-shirt" -red ${x}', " t-shirt   red $ {x}"),
        (Solr, "q={!field f=title}{{query}}", "a:b ${x}", "{!field f=title}a:b $ {x}"),
        (Typesense, "q={{query}}", '"t-shirt" -red', " t-shirt   red"),
        (Typesense, "q={{query}}", "*", r"\*"),
    ],
)
def test_syntax_in_a_query_is_escaped_unless_that_is_turned_off(start, kind, template, query, escaped):
    server = start(kind)
    assert sent(server, query, request=template).get("q") == escaped
    assert sent(server, query, request=template, escape=False).get("q").endswith(query)


def test_syntax_is_escaped_only_where_the_engine_reads_it(start):
    kinds = {
        "match": ({"wildcard": {"query": "{{query}}"}}, {"wildcard": {"query": "a* OR b:<c"}}),
        "query_string": ({"query": "title:({{query}})"}, {"query": r"title:(a\* \OR b\: c)"}),
        "simple_query_string": ({"query": "{{query}}"}, {"query": r"a\* OR b:<c"}),
        "wildcard": ({"sku": {"value": "{{query}}*"}}, {"sku": {"value": r"a\* OR b:<c*"}}),
    }
    request = {"query": {"bool": {"should": [{kind: pair[0]} for kind, pair in kinds.items()]}}}
    body = sent(start(Elasticsearch), "a* OR b:<c", request=request).body
    assert body["query"]["bool"]["should"] == [{kind: pair[1]} for kind, pair in kinds.items()]
    assert sent(start(Vespa), 'title:"a" -b').body["query"] == "title  a   b"


HEAD = "engine: elasticsearch\nurl: http://127.0.0.1:PORT/products\n"
MATCH = 'request: {query: {match: {title: "{{query}}"}}}\n'


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("", (), "engine.yaml: it is empty"),
        (HEAD + MATCH + "heders: {}", (), "line 4: unknown key 'heders'. Did you mean 'headers'?"),
        (HEAD.replace("elasticsearch", "elastic") + MATCH, (), "line 1: engine must be 'elasticsearch' or"),
        (HEAD.replace("http://", "") + MATCH, (), "must start with http://"),
        (HEAD.replace("PORT", "x") + MATCH, (), "The URL is not valid"),
        (HEAD + "request:\n  q: {{query}}", (), "line 4: two braces open a mapping here. Put quotes"),
        (HEAD + "request:\n  q: #$query##", (), "no place for the query"),
        (HEAD + "request: {q: '{{query}}', a: '{{bost}}'}", (), "Nothing fills the placeholder {{bost}}"),
        (HEAD + "request: {q: '{{query}}', q: 1}", (), "'q' is given twice"),
        (HEAD + "request: {'{{query}}': 1}", (), "cannot stand in a key"),
        (HEAD + "request: &a {q: *a}", (), "nested too deeply"),
        (HEAD + "request: {script: {source: '{{query}}'}}", (), "read as code in a script"),
        (HEAD + MATCH + "headers: 'Authorization: abc'", (), "line 4: write headers as names"),
        (HEAD + MATCH, ("--grid", "boost=1,2"), "boost would change nothing"),
        (HEAD + "request: {q: '{{query}} {{boost}}'}", ("--set", "bost=1"), "Did you mean 'boost'?"),
        (HEAD.replace("elasticsearch", "vespa") + "request: {yql: '{{query}}'}", (), "read as code in yql"),
        (
            HEAD.replace("elasticsearch", "solr") + "request: q={!edismax v='{{query}}'}",
            (),
            "local parameters",
        ),
        (HEAD.replace("elasticsearch", "solr") + "request: query={{query}}", (), "The request has no q"),
        (HEAD.replace("elasticsearch", "typesense") + "request: q={{query}}", ("-k", 251), "at most 250"),
        (HEAD + MATCH, ("--retriever", "a:b"), "Give either --engine or --retriever"),
    ],
)
def test_a_faulty_engine_file_is_refused_before_anything_is_sent(start, capture, text, arguments, message):
    server = start(Elasticsearch)
    text = text.replace("PORT", server.origin.rpartition(":")[2])
    assert message in capture(text, *arguments, status=2).error
    assert not server.searches


def test_values_are_typed_as_json_would(tmp_path):
    (tmp_path / "e.yaml").write_text(HEAD + "request: {a: [no, 010, 1e-3, 2024-01-05, 12:30, True, '1', ~]}")
    values = read_engine_file(tmp_path / "e.yaml")[""].request["a"]
    assert values == ["no", "010", 0.001, "2024-01-05", "12:30", True, "1", None]


_TEXT = st.text() | st.sampled_from(["1e3", "tRue", "~", "no", " a\n b ", "{{query}}"])
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | _TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXT, inner, max_size=3),
    max_leaves=8,
)


@given(_JSON)
def test_a_stored_recipe_reads_back_the_same(tmp_path_factory, value):
    recipes = {
        "a": Recipe("http", "http://localhost", request={"a": value}, text=("x",)),
        "b": Recipe("http", "http://localhost", request={"a": value}, settings={"b": value}),
    }
    path = tmp_path_factory.getbasetemp() / "stored.yaml"
    path.write_text(engine_file_text(recipes), encoding="utf-8")
    assert read_engine_file(path) == recipes
