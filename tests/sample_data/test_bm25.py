import json
import math

import pytest

from sample_data import FOLDER, bm25
from sample_data.bm25 import index_size_bytes, retrieve


def ids(answer):
    return [result["doc_id"] for result in answer["results"]]


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    """Replaces the sample's articles with the given texts, by id."""

    def write(**texts):
        rows = [json.dumps({"_id": doc_id, "title": "", "text": text}) for doc_id, text in texts.items()]
        (tmp_path / "articles.jsonl").write_text("\n".join(rows), encoding="utf-8")

    monkeypatch.setattr(bm25, "FOLDER", tmp_path)
    bm25._build_index.cache_clear()
    yield write
    bm25._build_index.cache_clear()


def test_score_is_bm25(corpus):
    corpus(long="label labels printer", short="wallet")
    # In one chunk of two: idf ln 2. Twice in three terms, where the mean length is two.
    expected = math.log(2) * 2 * 2.2 / (2 + 1.2 * (0.25 + 0.75 * 3 / 2))
    [result] = retrieve("the Label")["results"]
    assert result["score"] == pytest.approx(expected, abs=5e-5)


def test_tied_articles_get_falling_scores(corpus):
    corpus(b="label", c="label", a="label")
    assert ids(retrieve("label")) == ["c", "b", "a"]
    assert ids(retrieve("label", k=2)) == ["c", "b"]
    first, second, third = (result["score"] for result in retrieve("label")["results"])
    assert first > second > third > first - 0.001


@pytest.mark.parametrize("padding", range(25))
def test_overlap_keeps_a_word_whole_wherever_it_falls(corpus, padding):
    corpus(only="." * padding + "label")
    assert ids(retrieve("label", chunk_size=10, overlap=5)) == ["only"]


def test_result_holds_the_whole_article():
    with (FOLDER / "articles.jsonl").open(encoding="utf-8") as lines:
        texts = {article["_id"]: article["text"] for article in map(json.loads, lines)}
    best = retrieve("labels come out blank")["results"][0]
    assert best["doc_id"] == "print-troubleshooting"
    assert best["text"] == texts["print-troubleshooting"]


def test_titles_find_a_code_that_only_the_title_holds():
    assert "e101" not in ids(retrieve("E101"))
    assert "e101" in ids(retrieve("E101", titles=True))


def test_prompt_counts_the_best_chunk_not_the_article(corpus):
    corpus(only="label " + "." * 994)
    assert retrieve("label", chunk_size=95, overlap=0)["prompt_tokens"] == (5 + 95) / 4


def test_overlap_makes_the_index_larger():
    assert index_size_bytes(overlap=250) > index_size_bytes(overlap=0) > 0


@pytest.mark.parametrize("query", ["", "the", "zzzz"])
def test_query_that_matches_nothing_has_no_results(query):
    assert retrieve(query)["results"] == []


@pytest.mark.parametrize("settings", [{"k": 0}, {"overlap": -1}, {"overlap": 500}, {"chunk_size": 0}])
def test_impossible_settings_are_refused_by_name(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        retrieve("label", **settings)
