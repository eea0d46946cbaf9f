"""A record for each query, with its results or relevant documents in lists.

Ragas, LlamaIndex, RankLLM, DPR and Quepid write these. One such file can be a run, qrels, queries and documents.
"""

import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from storage import fingerprints
from storage.formats.retrieval.grade_words import GRADE_NAMES
from storage.formats.retrieval.layouts.elasticsearch import hits_of, served
from storage.formats.retrieval.layouts.results import LIST_ORDER, listed_results, unwrapped
from storage.formats.retrieval.nested import graded_documents
from storage.formats.tables.columns import DOC_ID, QUERY_ID, Matcher, Recognised, Records, shown, simplified
from storage.formats.tables.json_tables import is_list
from storage.formats.tables.paths import decoded, require_whole
from storage.formats.tables.rows import as_text

LAYOUT = "a record for each query"

_TEXTS = ("query", "query_text", "question", "user_input", "input", "query_str")
_ANSWERS = ("information_need", "description", "narrative", "reference", "reference_answer", "ground_truth")
_RETRIEVED = (
    *(
        "retrieved_context_ids",
        "retrieved_ids",
        "retrieved_doc_ids",
        "retrieved_docs",
        "retrieved_documents",
        "retrieved",
    ),
    *(
        "candidates",
        "results",
        "hits",
        "ctxs",
        "ranking",
        "ranked_ids",
        "doc_ids",
        "docs",
        "documents",
        "passages",
    ),
    *("source_nodes", "matches", "response", "reply", "result", *DOC_ID),
)
_RELEVANT = (
    *(
        "reference_context_ids",
        "expected_ids",
        "expected_doc_ids",
        "relevant_doc_ids",
        "relevant_ids",
        "relevant_docs",
    ),
    *(
        "relevant_documents",
        "relevant_passage_ids",
        "relevant",
        "gold_ids",
        "gold_doc_ids",
        "gold_passages",
        "ground_truth_ids",
    ),
    *(
        "ratings",
        "judgments",
        "qrels",
        "positive_ids",
        "positive_passages",
        "positive_ctxs",
        "positives",
        *DOC_ID,
    ),
)
_NOT_RELEVANT = ("negative_ids", "negative_passages", "negative_ctxs", "hard_negative_ctxs", "negatives")
# Lists of passages, whose ids are in the lists above or are missing.
_RETRIEVED_TEXTS = ("retrieved_contexts", "retrieved_texts", "contexts", "retrieval_context")
_RELEVANT_TEXTS = ("reference_contexts", "expected_texts", "ground_truth_contexts")
# Ragas marks each reference passage of a question that needs several.
_HOP = re.compile(r"\A<\d+-hop>\s*")
_GRADES = (*GRADE_NAMES, *(name + "s" for name in GRADE_NAMES), "relevance_scores")


class _Record:
    def __init__(self, fields: Any, matcher: Matcher, lists: Container[str] = ()) -> None:
        """`lists` are the names under which other records have a list."""
        if not isinstance(fields, Mapping):
            raise ValueError(f"{shown(fields)} is not an object, as the first record is.")
        self.fields, self._mapped, self._lists = fields, matcher.mapped, lists
        self._cells = {simplified(name): cell for name, cell in fields.items()}
        if isinstance(header := fields.get("responseHeader"), Mapping):
            self._cells.setdefault("query", header.get("params", {}).get("q"))
        asked = self._cells.get("query")
        if isinstance(asked, Mapping):
            inner = {simplified(name): cell for name, cell in asked.items()}
            self._cells = {**self._cells, **inner, "query": inner.get("text", inner.get("query"))}

    def name_of(self, role: str, names: Sequence[str]) -> str | None:
        """The first that holds a single value."""
        return next((one for one in self.names(role, names) if _is_single(self.get(one))), None)

    def names(self, role: str, names: Sequence[str] = ()) -> Sequence[str]:
        """With the one that the user gave first."""
        return (self._mapped[role], *names) if role in self._mapped else names

    def get(self, name: str | None) -> Any:
        return self._cells.get(simplified(name)) if name else None

    def list_name(self, names: Sequence[str], *, ids: bool = False) -> str | None:
        names = self.names("doc_id", names) if ids else names
        return next((one for one in names if self.listed(one) is not None), None)

    def listed(self, name: str | None) -> Any:
        """A CSV file holds a list as Python prints it, or as ids with a mark between them."""
        cell = self.get(name)
        if isinstance(cell, str) and cell.lstrip()[:1] == "[" and isinstance(cell := decoded(cell), str):
            require_whole(cell)
            if not (name and (name.endswith("ids") or name in self._lists)):
                return None
            cell = cell.strip().removeprefix("[").removesuffix("]")
        if name and _is_single(cell) and as_text(cell) and (name.endswith("ids") or name in self._lists):
            parts = re.split("[,;|]", cell) if isinstance(cell, str) and name.endswith("ids") else [cell]
            return [part.strip() if isinstance(part, str) else part for part in parts if as_text(part)]
        return list(cell) if is_list(cell) else cell if isinstance(cell, Mapping) else None

    def query(self) -> dict[str, Any]:
        """Keyed by its text, if it has no id."""
        key, text = self.name_of("query_id", (*QUERY_ID, "id")), self.get(self.name_of("query_text", _TEXTS))
        if key is None:
            return {"query": text}
        return {key if key == self._mapped.get("query_id") else "query_id": self.get(key), "query_text": text}

    def passages(self, id_names: Sequence[str], text_names: Sequence[str]) -> Any:
        """The listed documents, with their texts where the record has them."""
        ids = self.listed(self.list_name(id_names, ids=True))
        texts = self.listed(self.list_name(self.names("text", text_names)))
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            return texts if ids is None else ids
        texts = [_HOP.sub("", text) for text in texts]
        if ids is None:
            known = self._ids_by_text()
            ids = [
                known.get(text) or "text-" + fingerprints.of_text(" ".join(text.split()))[:16]
                for text in texts
            ]
        if len(ids) != len(texts) or not all(map(_is_single, ids)):
            return ids
        return [{"doc_id": doc_id, "text": text} for doc_id, text in zip(ids, texts, strict=True)]

    def _ids_by_text(self) -> dict[str, Any]:
        known: dict[str, Any] = {}
        for names in (_RETRIEVED, _RETRIEVED_TEXTS), (_RELEVANT, _RELEVANT_TEXTS):
            ids, texts = (self.listed(self.list_name(some)) or [] for some in names)
            if len(ids) == len(texts):
                known |= {_HOP.sub("", as_text(text)): one for text, one in zip(texts, ids, strict=True)}
        return known


def _is_single(cell: Any) -> bool:
    return (
        cell is not None
        and not isinstance(cell, Mapping)
        and not is_list(cell)
        and str(cell)[:2] not in ("['", '["')
    )


def _is_ordinary(record: Mapping[Any, Any], matcher: Matcher) -> bool:
    """Whether it has the required columns, with single ids in them."""
    names, cells = list(record), list(record.values())
    ids = (cells[at] for role, at in matcher.positions(names).items() if role in ("query_id", "doc_id"))
    return not matcher.missing(names) and all(cell is None or _is_single(cell) for cell in ids)


def _recognised(
    first: Mapping[Any, Any],
    records: Callable[[], Records],
    matcher: Matcher,
    lists: Sequence[str],
    flat: Callable[[_Record], Iterator[dict[str, Any]]],
) -> Recognised | None:
    if len(first) > 200 or _is_ordinary(first, matcher):
        return None
    if not any(one is not None for one in _Record(first, matcher).query().values()):
        return None
    # The first queries may have nothing listed.
    start = [_Record(fields, matcher) for _, fields in islice(records(), 50) if isinstance(fields, Mapping)]
    found = [(name, record) for record in start if (name := record.list_name(lists, ids=True))]
    # With one id beside one grade or score, it is an ordinary table under a name in the plural.
    valued = {"grade", "score", "rank"} & matcher.positions(list(first)).keys()
    if all(
        valued and _is_single(cell := record.get(name)) and str(cell)[:1] != "[" for name, record in found
    ):
        return None
    names = {name for name, record in found if isinstance(record.listed(name), list)}
    return Recognised(
        LAYOUT,
        lambda: ((line, one) for line, fields in records() for one in flat(_Record(fields, matcher, names))),
        origins={
            role: name
            for role, name in matcher.mapped.items()
            if role in ("doc_id", "query_text", "text", "score", "grade")
            and role in matcher.schema.roles
            and any(record.get(name) is not None for record in start)
        },
    )


def results(first: Mapping[Any, Any], records: Callable[[], Records], matcher: Matcher) -> Recognised | None:
    def flat(record: _Record) -> Iterator[dict[str, Any]]:
        query, found = record.query(), record.passages(_RETRIEVED, _RETRIEVED_TEXTS)
        reply = found if hits_of(found) is not None else record.fields
        if isinstance(found, Mapping) and (hits := hits_of(reply)) is not None:
            rows = [
                {key: cell for key, cell in one.items() if key != "query_id"}
                for one in served(next(iter(query.values())), reply, hits)
            ]
        elif isinstance(found, Mapping):
            rows = [{"doc_id": doc_id, "score": score} for doc_id, score in found.items()]
        else:
            rows = list(listed_results(found or []))
        scores = record.listed(record.list_name(record.names("score", ("scores", "score")))) or []
        if len(scores) == len(rows) and isinstance(scores, list):
            rows = [{**row, "score": score} for row, score in zip(rows, scores, strict=True)]
        system = {
            name: record.get(name)
            for name in record.names("system", matcher.schema.roles.get("system", ()))
            if _is_single(record.get(name))
        }
        for row in rows or [{"doc_id": None, LIST_ORDER: None}]:
            yield {**system, **row, **query}

    def first_of_each() -> Records:
        """In traces a question comes up again, and its lists must not be merged."""
        seen: set[str] = set()
        for line, fields in records():
            record = _Record(fields, matcher)
            names = record.names("system", matcher.schema.roles.get("system", ()))
            if (key := str([record.query(), *map(record.get, names)])) not in seen:
                seen.add(key)
                yield line, fields

    named = "doc_id" in matcher.mapped
    found = _recognised(
        first, first_of_each if named else records, matcher, (*_RETRIEVED, *_RETRIEVED_TEXTS), flat
    )
    if found and named and sum(1 for _ in first_of_each()) < sum(1 for _ in records()):
        return found._replace(
            warnings=("where a query has several records, all but the first were left out.",)
        )
    return found


def grades(first: Mapping[Any, Any], records: Callable[[], Records], matcher: Matcher) -> Recognised | None:
    def flat(record: _Record) -> Iterator[dict[str, Any]]:
        query = dict([next(iter(record.query().items()))])
        rows = list(graded_documents(record.passages(names, _RELEVANT_TEXTS) or []))
        ids = record.list_name(names, ids=True)
        # Beside relevant documents, scores would be those of the retrieved ones.
        others = record.names("grade", (*_GRADES, *(("score", "scores") if ids in DOC_ID else ())))
        beside = record.listed(record.list_name([name for name in others if name != ids]))
        if isinstance(beside, list) and all(map(_is_single, filter(None, beside))):
            if len(beside) != len(rows):
                raise ValueError(
                    f"query {shown(*query.values())} has {len(rows)} documents and {len(beside)} grades."
                )
            rows = [
                {"doc_id": row["doc_id"], "grade": grade} for row, grade in zip(rows, beside, strict=True)
            ]
        for name in _NOT_RELEVANT:
            rows += graded_documents(record.listed(name) or [], 0)
        yield from ({**row, **query} for row in rows)

    # With no grades beside them, `doc_ids` may be what was retrieved.
    graded = any(is_list(first.get(name)) for name in _GRADES if name not in _RELEVANT)
    names = (*_RELEVANT, "doc_ids") if graded else _RELEVANT
    found = _recognised(first, records, matcher, (*names, *_RELEVANT_TEXTS), flat)
    return found and found._replace(warnings=_about_near_misses(records, matcher))


def _about_near_misses(records: Callable[[], Records], matcher: Matcher) -> tuple[str, ...]:
    """A reference that is known by its text alone matches only a passage that was cut the same way."""
    references = missed = 0
    for _, fields in islice(records(), 200):
        record = _Record(fields, matcher)
        if record.list_name(_RELEVANT, ids=True) is None:
            listed = (record.listed(record.list_name(names)) for names in (_RETRIEVED_TEXTS, _RELEVANT_TEXTS))
            retrieved, wanted = (
                {" ".join(_HOP.sub("", as_text(one)).split()) for one in texts or ()} - {""}
                for texts in listed
            )
            references += len(wanted)
            missed += sum(
                any(one in other or other in one for other in retrieved) for one in wanted - retrieved
            )
    note = (
        f"{missed:,} of the first {references:,} reference passages overlap a retrieved one without being the same "
        "text, so they count as not retrieved. Cut both the same way, or give their ids."
    )
    return (note,) if missed else ()


def queries(first: Mapping[Any, Any], records: Callable[[], Records], matcher: Matcher) -> Recognised | None:
    def flat(record: _Record) -> Iterator[dict[str, Any]]:
        query = record.query()
        text = record.get(record.name_of("text", ())) or query.get("query", query.get("query_text"))
        key = next(iter(query.items()))
        yield {
            **{name: cell for name, cell in record.fields.items() if _is_single(cell)},
            "text": text,
            "query_id" if key[0] == "query" else key[0]: key[1],
            "description": record.get(record.name_of("description", _ANSWERS)),
        }

    nested = isinstance(first.get("query"), Mapping)
    if not nested and not matcher.missing(list(first)):
        return None
    lists = (*_RETRIEVED, *_RETRIEVED_TEXTS, *_RELEVANT, *_RELEVANT_TEXTS, "query")
    found = _recognised(first, records, matcher, lists, flat)
    return found if found and _Record(first, matcher).name_of("query_text", _TEXTS) else None


def documents(
    first: Mapping[Any, Any], records: Callable[[], Records], matcher: Matcher
) -> Recognised | None:
    def flat(record: _Record) -> Iterator[dict[str, Any]]:
        lists = [record.passages(_RETRIEVED, _RETRIEVED_TEXTS), record.passages(_RELEVANT, _RELEVANT_TEXTS)]
        for found in (*lists, *map(record.listed, _NOT_RELEVANT)):
            hits = hits_of(found) or hits_of({"hits": found}) or []
            yield from (unwrapped(one) for one in hits if isinstance(one, Mapping))

    return _recognised(
        first, records, matcher, (*_RETRIEVED, *_RETRIEVED_TEXTS, *_RELEVANT, *_RELEVANT_TEXTS), flat
    )
