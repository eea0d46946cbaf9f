from pathlib import Path

import pytest

KEY = "sk-4f9a7c21d0e8b6a3"


@pytest.fixture
def search(diffset, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("keyed_search.py").write_text("def retrieve(query, **settings):\n    return ['a', 'b']\n")
    Path("queries.tsv").write_text("".join(f"q{n}\tquery {n}\n" for n in range(30)))
    return "--retriever", "keyed_search:retrieve", "--queries", "queries.tsv"


@pytest.mark.parametrize(
    "command", [("capture", "-o", "run"), ("tune", "--name", "t", "--range", "size=1:9")]
)
@pytest.mark.parametrize("setting", [f"api_key={KEY}", f"database=postgresql://me:{KEY}@localhost/shop"])
def test_a_key_is_refused_as_a_retrievers_setting(diffset, search, command, setting):
    printed = diffset(*command, *search, "--set", setting, status=2).output
    assert "read it from the environment" in " ".join(printed.split()) and KEY not in printed
    assert not [file for file in Path().rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_a_plain_word_is_no_key(diffset, search):
    diffset("capture", "-o", "run", *search, "--set", "token=word", "--set", "key=published_at")
    assert "published_at" in Path("run/manifest.json").read_text()
