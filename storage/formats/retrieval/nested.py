"""Nested JSON and dicts, as flat records. Each function raises ValueError to say what shape it expects."""

from collections.abc import Iterator, Mapping
from typing import Any

from storage.formats.tables.columns import shown, simplified
from storage.formats.tables.json_tables import entries, is_list

Records = Iterator[dict[str, Any]]


def run_records(run: Mapping[Any, Any]) -> Records:
    details = run.get("details")
    if isinstance(details, Mapping) and any(isinstance(one, Mapping) for one in details.values()):
        yield from _rank_eval_records(details, run.get("failures"))
        return
    for query_id, results in entries(run):
        if isinstance(results, Mapping):
            yield from (
                {"query_id": query_id, "doc_id": doc, "score": score} for doc, score in entries(results)
            )
        elif is_list(results):
            yield from (
                {"query_id": query_id, **_listed_result(one, rank)} for rank, one in enumerate(results, 1)
            )
        elif results is not None:
            raise ValueError(
                f"{shown(query_id)} holds {shown(results)}. "
                'Give {"query": {"document": score}} or {"query": ["document", ...]}.'
            )
        if results is None or len(results) == 0:
            yield {"query_id": query_id, "doc_id": None, "score": None}


def _listed_result(result: Any, place: int) -> dict[str, Any]:
    if isinstance(result, Mapping):
        ordered = {"score", "rank"} & set(map(simplified, result))
        return dict(result) if ordered else {**result, "place in the list": place}
    if is_list(result) and len(result) == 2:
        return {"doc_id": result[0], "score": result[1]}
    return {"doc_id": result, "place in the list": place}


def _rank_eval_records(details: Mapping[str, Any], failures: object) -> Records:
    if failures and isinstance(failures, Mapping):
        raise ValueError(f"the _rank_eval request for {shown(next(iter(failures)))} failed. Run it again.")
    for query_id, detail in details.items():
        try:
            # The hits stand in the order that Elasticsearch served, and a sorted search has no scores.
            doc_ids = [entry["hit"]["_id"] for entry in detail["hits"]]
        except (KeyError, TypeError):
            raise ValueError(
                f"details.{query_id} lacks hits[].hit._id. Give a whole _rank_eval response."
            ) from None
        yield from run_records({query_id: doc_ids})


def qrels_records(qrels: Mapping[Any, Any]) -> Records:
    if is_list(qrels.get("judgmentRatings")):
        yield from _opensearch_records(qrels["judgmentRatings"])
        return
    for query_id, grades in entries(qrels):
        if not isinstance(grades, Mapping):
            raise ValueError(
                f'{shown(query_id)} holds {shown(grades)}. Give {{"query": {{"document": grade}}}}.'
            )
        yield from ({"query_id": query_id, "doc_id": doc, "grade": grade} for doc, grade in entries(grades))


def _opensearch_records(judgments: list[Any]) -> Records:
    try:
        for judgment in judgments:
            for one in judgment["ratings"]:
                yield {"query": judgment["query"], "doc_id": one["docId"], "grade": one["rating"]}
    except (KeyError, TypeError):
        raise ValueError(
            "each of judgmentRatings needs a query, and ratings with docId and rating."
        ) from None


def query_records(queries: Mapping[Any, Any]) -> Records:
    return _texts_by_id(queries, "query_id")


def document_records(documents: Mapping[Any, Any]) -> Records:
    return _texts_by_id(documents, "doc_id")


def _texts_by_id(texts: Mapping[Any, Any], role: str) -> Records:
    for key, value in entries(texts):
        if isinstance(value, Mapping):
            yield {**value, role: key}
        elif hasattr(value, "__dataclass_fields__"):
            yield {**vars(value), role: key}
        elif is_list(value) and not all(isinstance(part, str) for part in value):
            raise ValueError(f'{shown(key)} holds a list. Give {{"id": "text"}}, or a list of records alone.')
        else:
            yield {role: key, "text": value}
