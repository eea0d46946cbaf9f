"""Engine files as people write them, and queries that stay text wherever they land."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judging import Workbench
from storage.formats.run_folders.recipes import Recipe, engine_file_text, read_engine_file, url_parameters
from tests.engines.stand_ins import Elasticsearch, Http, Meilisearch, Solr, Typesense, Vespa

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
def test_syntax_in_a_query_is_escaped_or_passed_on_as_asked(start, kind, template, query, escaped):
    server = start(kind)
    assert sent(server, query, request=template, escape=True).get("q") == escaped
    assert sent(server, query, request=template, escape=False).get("q").endswith(query)


def test_syntax_is_escaped_only_where_the_engine_reads_it(start):
    kinds = {
        "match": ({"wildcard": {"query": "{{query}}"}}, {"wildcard": {"query": "a* OR b:<c"}}),
        "query_string": ({"query": "title:({{query}})"}, {"query": r"title:(a\* \OR b\: c)"}),
        "simple_query_string": ({"query": "{{query}}"}, {"query": r"a\* OR b:<c"}),
        "wildcard": ({"sku": {"value": "{{query}}*"}}, {"sku": {"value": r"a\* OR b:<c*"}}),
    }
    request = {"query": {"bool": {"should": [{kind: pair[0]} for kind, pair in kinds.items()]}}}
    body = sent(start(Elasticsearch), "a* OR b:<c", request=request, escape=True).body
    assert body["query"]["bool"]["should"] == [{kind: pair[1]} for kind, pair in kinds.items()]
    assert sent(start(Vespa), 'title:"a" -b', escape=True).body["query"] == "title  a   b"


@pytest.mark.parametrize(
    ("kind", "template", "is_altered"),
    [
        (Elasticsearch, {"query": {"simple_query_string": {"query": "{{query}}"}}}, False),
        (Elasticsearch, {"query": {"query_string": {"query": "{{query}}"}}}, True),
        (Solr, "q={{query}}&defType=edismax", False),
        (Solr, "q={!dismax v=$text}&text={{query}}", False),
        (Solr, "q={{query}}", True),
        (Meilisearch, Meilisearch.request, False),
        (Typesense, Typesense.request, False),
        (Vespa, Vespa.request, False),
    ],
)
def test_only_syntax_for_programmers_is_escaped_by_default_and_that_is_said(
    start, capture, kind, template, is_altered
):
    server = start(kind)
    warnings = capture(server.recipe(request=template), queries=["red", "mug -large"]).warnings
    assert ("mug -large" not in str(server.searches[-1])) == is_altered
    assert ("1 query was altered" in warnings) == is_altered


YQL = 'select * from sources * where userQuery() and title contains "a limit 3"'


@pytest.mark.parametrize(
    ("kind", "given", "own", "with_k"),
    [
        (Elasticsearch, {"query": "{{query}}"}, {}, {"size": 7}),
        (Elasticsearch, {"query": "{{query}}", "size": 2, "from": 20}, {"size": 2, "from": 0}, {"size": 7, "from": 0}),
        (Elasticsearch, {"query": "{{query}}", "search_after": [3]}, {}, {"size": 7}),
        (Meilisearch, {"q": "{{query}}", "hitsPerPage": 2, "page": 3}, {"hitsPerPage": 2, "page": 1}, {"limit": 7}),
        (Typesense, {"q": "{{query}}", "limit": 2, "page": 2}, {"limit": 2, "page": 1}, {"per_page": 7, "page": 1}),
        (Vespa, {"query": "{{query}}", "hits": 2, "offset": 4}, {"hits": 2, "offset": 0}, {"hits": 7, "offset": 0}),
        (
            Vespa,
            {"query": "{{query}}", "yql": f"{YQL} limit 15 offset 5 | all()"},
            {"yql": f"{YQL} limit 10 | all()"},
            {"yql": f"{YQL} | all()", "hits": 7},
        ),
    ],
)  # fmt: skip
def test_the_first_page_is_asked_for_in_the_requests_own_size_unless_k_is_given(
    start, capture, kind, given, own, with_k
):
    server = start(kind)
    paging = {
        "size",
        "from",
        "search_after",
        "limit",
        "hitsPerPage",
        "page",
        "per_page",
        "hits",
        "offset",
        "yql",
    }
    for out, arguments, expected in (("own", (), own), ("k", ("-k", 7), with_k)):
        warnings = capture(server.recipe(request=given), *arguments, out=out).warnings
        last = server.searches[-1]
        asked = last.body or {name: int(last.get(name)) for name in paging & last.parameters.keys()}
        assert {name: asked[name] for name in paging & asked.keys()} == expected
        assert ("later page" in warnings) == (len(given) > 1)


def test_k_cannot_undo_a_grid_and_an_unknown_api_must_ask_for_its_first_page(start, capture):
    sized = start(Meilisearch).recipe(request={"q": "{{query}}", "limit": "{{n}}"})
    assert "and so is -k" in capture(sized, "--grid", "n=1,2", "-k", 5, status=2).error
    paged = start(Http).recipe(request={"text": "{{query}}", "page": 2})
    assert "later page (page: 2)" in capture(paged, status=2).error


@pytest.mark.parametrize(
    ("pasted", "meant"),
    [
        ("score+desc,id+asc", "score desc,id asc"),
        ("+a:1 +b:2", "+a:1 +b:2"),
        ("%2Ba:1+%2Bb:2", "+a:1 +b:2"),
        ("+a:c++", "+a:c++"),
        ("ms(NOW+1DAY,sold)", "ms(NOW+1DAY,sold)"),
    ],
)
def test_a_pasted_plus_is_a_space_only_where_a_url_made_it_one(pasted, meant):
    assert url_parameters(f"x={pasted}") == {"x": meant}


@pytest.mark.parametrize("depth", [100, 5000])
@pytest.mark.parametrize("option", ["--grid", "--set"])
def test_a_deeply_nested_setting_is_refused(start, capture, option, depth):
    recipe = start(Http).recipe(request={"text": "{{query}}", "x": "{{x}}"})
    assert "nested deeper" in capture(recipe, option, f"x={'[' * depth}{']' * depth}", status=2).error
    assert "nested" in capture(f"{HEAD}request: {{q: {'[' * depth}{']' * depth}}}", status=2).error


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
        (HEAD.replace("elasticsearch", "solr") + "request: text={{query}}", (), "The request has no q"),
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
