"""BM25 over chunks of the sample's articles: a working retriever for `diffset capture`.

To capture your own system, write a function like `retrieve`: the query's text goes in, with any settings
as keywords, and the results come out, best first.
"""

import json
import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from typing import TypedDict

from sample_data import FOLDER

K1 = 1.2
B = 0.75
CHUNKS_IN_PROMPT = 5
CHARACTERS_PER_TOKEN = 4
STOP_WORDS = re.compile(
    "a|an|and|are|as|at|be|by|can|do|does|for|from|how|i|if|in|is|it|me|my|of|on|or|s|t|that|the|this|to"
    "|was|we|what|when|where|why|will|with|you|your"
)


class Result(TypedDict):
    doc_id: str
    score: float
    title: str
    text: str


class Answer(TypedDict):
    results: list[Result]
    prompt_tokens: int


@dataclass(frozen=True)
class Article:
    doc_id: str
    title: str
    text: str


@dataclass(frozen=True)
class Chunk:
    article: Article
    text: str


@dataclass(frozen=True)
class Index:
    chunks: list[Chunk]
    # For each term, its BM25 weight in every chunk that holds it, by the chunk's position.
    weights: dict[str, dict[int, float]]


def retrieve(
    query: str, *, k: int = 50, chunk_size: int = 500, overlap: int = 50, titles: bool = False
) -> Answer:
    """The k best articles, each with its whole text and the score of its best chunk.

    Sizes are in characters. With `titles`, every chunk is indexed together with its article's title.
    `prompt_tokens` is an estimate: the query and those chunks of the first five, at four characters a token.
    """
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}.")
    index = _build_index(chunk_size, overlap, titles)
    scores: defaultdict[int, float] = defaultdict(float)
    for term in _terms(query):
        for position, weight in index.weights.get(term, {}).items():
            scores[position] += weight

    hits = [(round(score, 4), index.chunks[position]) for position, score in scores.items()]
    hits.sort(key=lambda hit: (hit[0], hit[1].article.doc_id), reverse=True)
    best_by_article: dict[str, tuple[float, Chunk]] = {}
    for score, chunk in hits:
        best_by_article.setdefault(chunk.article.doc_id, (score, chunk))
    best = list(best_by_article.values())[:k]

    results: list[Result] = []
    for score, chunk in best:
        # Evaluation tools break ties in different ways, so a tied score steps just below the one before.
        if results:
            score = min(score, round(results[-1]["score"] - 0.0001, 4))
        article = chunk.article
        results.append(Result(doc_id=article.doc_id, score=score, title=article.title, text=article.text))
    prompt = query + "".join(chunk.text for _, chunk in best[:CHUNKS_IN_PROMPT])
    return Answer(results=results, prompt_tokens=math.ceil(len(prompt) / CHARACTERS_PER_TOKEN))


def index_size_bytes(*, k: int = 50, chunk_size: int = 500, overlap: int = 50, titles: bool = False) -> int:
    """The index packed flat: chunk texts and terms in UTF-8, and eight bytes a posting.

    Takes the same settings as `retrieve`, so one set serves both; `k` has no bearing on the size.
    """
    index = _build_index(chunk_size, overlap, titles)
    texts = sum(len(chunk.text.encode()) for chunk in index.chunks)
    return texts + sum(len(term.encode()) + 8 * len(postings) for term, postings in index.weights.items())


@cache
def _build_index(chunk_size: int, overlap: int, titles: bool) -> Index:
    if not 0 <= overlap < chunk_size:
        raise ValueError(f"overlap ({overlap}) must be at least 0 and less than chunk_size ({chunk_size}).")
    with (FOLDER / "articles.jsonl").open(encoding="utf-8") as lines:
        articles = [Article(row["_id"], row["title"], row["text"]) for row in map(json.loads, lines)]
    chunks = [
        Chunk(article, text) for article in articles for text in _split(article.text, chunk_size, overlap)
    ]
    counts = [
        Counter(_terms(f"{chunk.article.title} {chunk.text}" if titles else chunk.text)) for chunk in chunks
    ]
    chunks_with = Counter(term for count in counts for term in count)
    mean_length = sum(count.total() for count in counts) / len(chunks)

    weights: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for position, count in enumerate(counts):
        damping = K1 * (1 - B + B * count.total() / mean_length)
        for term, frequency in count.items():
            rarity = math.log(1 + (len(chunks) - chunks_with[term] + 0.5) / (chunks_with[term] + 0.5))
            weights[term][position] = rarity * frequency * (K1 + 1) / (frequency + damping)
    return Index(chunks, dict(weights))


def _split(text: str, chunk_size: int, overlap: int) -> list[str]:
    """Windows of `chunk_size` characters, each repeating the last `overlap` of the one before."""
    starts = range(0, max(len(text) - overlap, 1), chunk_size - overlap)
    return [text[start : start + chunk_size] for start in starts]


def _terms(text: str) -> list[str]:
    """Lower-case words without stop words. Dropping a final "s" lets "labels" match "label"."""
    words = re.findall(r"\w+", text.lower())
    return [word.removesuffix("s") for word in words if not STOP_WORDS.fullmatch(word)]
