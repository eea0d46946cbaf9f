"""Against a real PostgreSQL."""

import json
import sys
from pathlib import Path

import certifi
import psycopg
import pytest

from storage.formats.retrieval.runs import read_run
from tests.engines import servers

pytestmark = pytest.mark.slow

RANKED = """
SELECT id, title, body, price, ts_rank({{weights}}::real[], words, terms) AS score  -- not {{unset}}
FROM products, websearch_to_tsquery('english', {{query}}) AS terms
WHERE words @@ terms AND title NOT LIKE '%sold out%' ORDER BY score DESC, id;
"""


@pytest.fixture(scope="module")
def database():
    login = {
        "host": "127.0.0.1",
        "user": "owner",
        "password": servers.POSTGRES_PASSWORD,
        "dbname": "postgres",
    }
    with servers.postgres() as port, psycopg.connect(**login, port=port, autocommit=True) as connection:
        connection.execute("""
            CREATE TABLE products AS SELECT *,
                setweight(to_tsvector('english', title), 'A') || to_tsvector('english', body) AS words
            FROM (VALUES (1, 'Red kettle', 'Boils water', 19.90), (2, 'Mug', 'Red, for tea', 4),
                         (3, '100% cotton', 'A cloth', 2)) AS given (id, title, body, price);
            CREATE FUNCTION empty_it() RETURNS int LANGUAGE sql AS 'DELETE FROM products RETURNING id'
        """)
        yield connection


@pytest.fixture
def recipe(database, monkeypatch):
    monkeypatch.setenv("DIFFSET_ENGINE_PASSWORD", servers.POSTGRES_PASSWORD)
    url = f"postgresql://owner:${{DIFFSET_ENGINE_PASSWORD}}@127.0.0.1:{database.info.port}/postgres"
    return lambda sql, **keys: {"engine": "postgres", "url": url, "request": sql, **keys}


def test_a_grid_of_bound_settings(recipe, capture):
    grid = ("--grid", "weights=[0.1,0,0,1],[1,0,0,0.1]", "--concurrency", 2)
    runs = capture(recipe(RANKED, show="price"), *grid).json["runs"]
    assert [read_run(run).rankings["q0"] for run in runs] == [("1", "2"), ("2", "1")]
    assert '"fields": {"price": "19.90"}' in Path(runs[0], "docs.jsonl").read_text()
    manifest = json.loads(Path(runs[0], "manifest.json").read_text())
    assert manifest["diffset"]["index"]["documents"] == 3 and manifest["index_size_bytes"] > 0
    assert not any("w:rd" in path.read_text() for path in Path(runs[0]).iterdir())


def test_a_query_is_never_sql_or_syntax(recipe, capture):
    awkward = ["x' OR '1'='1", "'; DROP TABLE products; --", "$1 %s \\", "_", "0%"]
    like = "SELECT id, title FROM products WHERE title ILIKE '%' || '{{query}}' || '%'"
    assert capture(recipe(like), queries=awkward).lists == [[], [], [], [], ["3"]]
    ranked = recipe(RANKED, settings={"weights": [0.1, 0, 0, 1]}, escape=True)
    assert capture(ranked, queries=["red -kettle", '"kettle red"'], out="words").lists == [["1"], ["1"]]
    pattern = "SELECT id, title FROM products WHERE title ~* {{query}}"
    assert capture(recipe(pattern), queries=["(", ".", "red k"], out="pattern").lists == [[], [], ["1"]]


@pytest.mark.parametrize(
    ("sql", "keys", "message"),
    [
        ("SELECT id FROM produce WHERE title = {{query}}", {}, 'relation "produce" does not exist'),
        ("SELECT id FROM products WHERE title LIKE '%{{query}}%'", {}, "cannot stand inside '%{{query}}%'"),
        ("SELECT to_tsquery({{query}})", {}, "Use plainto_tsquery"),
        ("SELECT title FROM products WHERE title <> {{query}}", {}, "has no id at id"),
        ("SELECT empty_it() AS id, {{query}}", {}, "read-only transaction"),
        ("SELECT 1 AS id, pg_sleep(60), {{query}}", {"timeout": 0.2, "retries": 0}, "timed out"),
        ("SELECT 1 AS id, repeat({{query}}, 999999)", {"max_reply_mb": 1}, "larger than the limit"),
    ],
)
def test_faulty_sql_gets_a_clear_error(recipe, capture, sql, keys, message):
    assert message in capture(recipe(sql, **keys), status=2).error


def test_a_wrong_password_or_a_missing_driver_is_named(recipe, capture, monkeypatch):
    monkeypatch.setenv("DIFFSET_ENGINE_PASSWORD", "not-it")
    error = capture(recipe("SELECT {{query}} AS id"), status=2).error
    assert "password authentication failed" in error and "not-it" not in error
    monkeypatch.setitem(sys.modules, "storage.clients.engines.postgres", None)
    assert "pip install '.[postgres]'" in capture(recipe("SELECT {{query}} AS id"), status=2).error


def test_an_updated_row_is_a_changed_index(database, recipe, capture):
    every = recipe("SELECT id, title FROM products WHERE title <> {{query}} ORDER BY id")
    assert capture(every, "-k", 2).lists[0] == ["1", "2"]
    assert "index" not in capture(every, "--replace").warnings
    database.execute("UPDATE products SET price = 3 WHERE id = 3")
    assert "it was written to" in capture(every, "--replace").warnings


def test_a_minus_excludes_as_it_does_in_the_application(recipe, capture):
    ranked = recipe(RANKED, settings={"weights": [0.1, 0, 0, 1]})
    result = capture(ranked, queries=["red -kettle"])
    assert result.lists == [["2"]] and "altered" not in result.warnings
    escaped = capture(ranked | {"escape": True}, queries=["red -kettle", "red"], out="escaped")
    assert "1 query was altered" in escaped.warnings and "“red -kettle” as “red  kettle”" in escaped.warnings


@pytest.mark.parametrize(("ending", "count"), [("", 100), ("LIMIT 150", 150), ("LIMIT 5 OFFSET 20;", 5)])
def test_the_sqls_own_limit_holds_from_the_first_row(recipe, capture, ending, count):
    sql = "SELECT id FROM generate_series(1, 200) AS id WHERE {{query}} <> '' ORDER BY id " + ending
    assert capture(recipe(sql), queries=["a"]).lists == [[str(row + 1) for row in range(count)]]


def test_the_systems_authorities_are_a_file_that_exists(recipe, capture, monkeypatch):
    logins, connect = [], psycopg.connect
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setattr(psycopg, "connect", lambda **login: logins.append(login) or connect(**login))
    given = recipe("SELECT {{query}} AS id")
    assert "SSL" in capture(given | {"url": given["url"] + "?sslrootcert=system"}, status=2).error
    assert (logins[0]["sslrootcert"], logins[0]["sslmode"]) == (certifi.where(), "verify-full")
