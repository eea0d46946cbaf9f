"""Nested JSON and dicts, as flat records. Each function raises ValueError to say what shape it expects."""

from collections.abc import Iterator, Mapping
from typing import Any

from storage.formats.retrieval.grade_words import GRADE_NAMES, is_grade
from storage.formats.retrieval.layouts.results import listed_results, unwrapped
from storage.formats.tables.columns import DOC_ID, QUERY_ID, RANK, shown, simplified
from storage.formats.tables.json_tables import entries, is_list
from storage.formats.tables.rows import as_number

Records = Iterator[dict[str, Any]]

# The column of a grade that a document has only by being listed.
LISTED_GRADE = "listed as relevant"
# Where an object that stands for one query may keep its results.
RESULT_LISTS = ("ids", "doc_ids", "docids", "matches", "points", "result", "results", "docs", "contexts")
_ABSENT = object()
_TAKEN = set(map(simplified, (*DOC_ID, *QUERY_ID, *RANK, "id", "score")))


def run_records(run: Mapping[Any, Any]) -> Records:
    for query_id, results in entries(run):
        if isinstance(results, Mapping) and (
            name := next((one for one in RESULT_LISTS if is_list(results.get(one))), None)
        ):
            # Chroma and FAISS give the ids in order, beside scores that may be distances.
            batched = name == "ids" and len(results[name]) == 1 and is_list(results[name][0])
            results = results[name][0] if batched else results[name]
        if isinstance(results, Mapping):
            for doc, score in entries(results):
                fields = score if isinstance(score, Mapping) and "score" in score else {"score": score}
                yield {**fields, "query_id": query_id, "doc_id": doc}
        elif is_list(results):
            yield from ({"query_id": query_id, **one} for one in listed_results(results))
        elif results is not None:
            raise ValueError(
                f"{shown(query_id)} holds {shown(results)}. "
                'Give {"query": {"document": score}} or {"query": ["document", ...]}.'
            )
        if results is None or len(results) == 0:
            yield {"query_id": query_id, "doc_id": None, "score": None}


def qrels_records(qrels: Mapping[Any, Any]) -> Records:
    for query_id, grades in entries(qrels):
        if not isinstance(grades, Mapping | set | frozenset) and not is_list(grades):
            raise ValueError(
                f"{shown(query_id)} holds {shown(grades)}. "
                'Give {"query": {"document": grade}} or {"query": ["relevant document", ...]}.'
            )
        yield from ({**one, "query_id": query_id} for one in graded_documents(grades))


def graded_documents(documents: Any, grade: int = 1) -> Records:
    """`grade` is for those that are only listed."""
    if isinstance(documents, Mapping):
        for doc, given in entries(documents):
            yield {
                "doc_id": doc,
                "grade": _grade_among(given, given) if isinstance(given, Mapping) else given,
            }
        return
    documents = sorted(documents, key=str) if isinstance(documents, set | frozenset) else documents
    grade_first = all(
        is_list(one) and len(one) == 2 and as_number(one[0]) is not None and not is_grade(str(one[1]))
        for one in documents
    )
    for one in documents:
        if isinstance(one, Mapping):
            cells = {simplified(name): cell for name, cell in unwrapped(one).items()}
            ids = [cells[name] for name in map(simplified, (*DOC_ID, "id")) if name in cells]
            given = _grade_among(cells, _ABSENT)
            # A small number under another name may be the grade, and the user is told.
            spare = {
                name: cell
                for name, cell in one.items()
                if str(cell).isdecimal() and len(str(cell)) == 1 and simplified(name) not in _TAKEN
            }
            yield ({"doc_id": ids[0]} if ids else dict(one)) | (
                {**spare, LISTED_GRADE: grade} if given is _ABSENT else {"grade": given}
            )
        elif is_list(one) and len(one) == 2:
            yield {"doc_id": one[grade_first], "grade": one[not grade_first]}
        else:
            yield {"doc_id": one, LISTED_GRADE: grade}


def _grade_among(fields: Mapping[Any, Any], default: Any) -> Any:
    cells = {simplified(name): cell for name, cell in fields.items()}
    # DPR's passages carry a retriever's score, beside their text.
    names = GRADE_NAMES if "text" in cells else (*GRADE_NAMES, "score")
    return next((cells[name] for name in map(simplified, names) if name in cells), default)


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
