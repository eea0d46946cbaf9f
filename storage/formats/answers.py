"""Reading generated answers: a table, a Ragas set, a trace export, or a run folder's file."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from storage import fingerprints
from storage.errors import InputError
from storage.formats.limits import MAX_ANSWER_CHARACTERS, MAX_PASSAGES
from storage.formats.records import DEFAULT_OPTIONS, Document, Reading, ReadOptions, Source
from storage.formats.tables import columns, traces
from storage.formats.tables.columns import shown, simplified
from storage.formats.tables.paths import decoded, paths_in, require_whole
from storage.formats.tables.reader import Row, Schema, open_table
from storage.formats.tables.rows import as_text, id_problem
from storage.messages import Message

# Beside one of the first, `answer` is the right answer, and no system's.
_ANSWER = (
    *("generated_answer", "predicted_answer", "model_answer", "actual_output", "prediction"),
    *("answer", "response", "output", "outputs", "completion"),
)
_QUESTION = ("question", "user_input", "query_text", "query", "input", "inputs")
_PASSAGES = ("passages", "retrieved_contexts", "contexts", "retrieval_context", "context", "documents")
ANSWERS = Schema(
    "answers",
    roles={
        "query_id": columns.QUERY_ID,
        "answer": _ANSWER,
        "text": _QUESTION,
        "passages": _PASSAGES,
        "passage_ids": ("passage_ids", "retrieved_context_ids"),
    },
    required=(("query_id", "text"), "answer"),
    traced={traces.ASKED: "text", traces.SAID: "answer", traces.FOUND: "passages"},
)


@dataclass(frozen=True)
class Generated:
    """One answer, and the passages that it was given, by id and in order."""

    text: str
    passages: Mapping[str, Document] = field(default_factory=dict)


@dataclass(frozen=True)
class AnswerSet:
    # By query id. Where the file has no ids, by the question.
    answers: Mapping[str, Generated]
    questions: Mapping[str, str]
    reading: Reading


def read_answers(source: Source, options: ReadOptions = DEFAULT_OPTIONS) -> AnswerSet:
    if isinstance(source, Mapping) and all(isinstance(one, str) for one in source.values()):
        source = {"query_id": list(source), "answer": list(source.values())}
    table = open_table(source, ANSWERS, options)
    answers: dict[str, Generated] = {}
    questions, warnings = {}, []
    for row in table:
        question = _text(row, "text", traces.ASKED, table.columns).strip()
        key = row.id("query_id") if "query_id" in table.columns else question
        if problem := id_problem(key) if key else "is blank. Give each answer its question or a query_id.":
            raise row.error(f"the question {shown(key)} {problem}")
        answer = Generated(_text(row, "answer", traces.SAID, table.columns), _passages(row))
        if len(answer.text) > MAX_ANSWER_CHARACTERS:
            raise row.error(
                f"the answer to {shown(key)} has {len(answer.text):,} characters, and the limit is "
                f"{MAX_ANSWER_CHARACTERS:,}. Shorten it to what a person would read."
            )
        if answers.setdefault(key, answer).text != answer.text:
            if table.layout != traces.LAYOUT:
                raise row.error(
                    f"{shown(key)} has two different answers. Keep one, and give each system a file."
                )
            warnings = [
                f"where a question has several answers, as {shown(key)} has, the first was taken. "
                "Give each system a file."
            ]
        if question:
            questions[key] = question
    if not answers:
        raise InputError(
            table.source, "it holds no answers. Give a query_id and an answer for each question."
        )
    taken = table.columns["answer"]
    own = taken, taken.partition(".")[0]
    others = [
        name for name in table.header if name not in own and simplified(name) in map(simplified, _ANSWER)
    ]
    if others and "answer" not in options.columns:
        warnings.append(columns.could_each_hold("answer", "the answers", [taken, *others], taken, others[0]))
    return AnswerSet(answers, questions, table.reading(len(answers), warnings))


def _inside(cell: Any, names: Sequence[str]) -> Any:
    """A trace keeps a value in an object, such as {"answer": ...}. None if it has no such key."""
    by_name = {simplified(name): value for name, value in cell.items()} if isinstance(cell, Mapping) else {}
    return next((by_name[name] for name in map(simplified, names) if name in by_name), None)


def _text(row: Row, role: str, side: str, names: Mapping[str, str]) -> str:
    if row.is_blank(role):
        return ""
    cell = row.raw(role)
    # Under its own name, an answer that is JSON is what the system wrote.
    inner = cell if names[role] == "answer" or not isinstance(decoded(cell), Mapping) else decoded(cell)
    for _, text in traces.texts_in(inner, side):
        return _whole(as_text(text))
    if isinstance(inner, Mapping) and all(one is None for one in inner.values()):
        return ""
    if isinstance(cell, str | numbers.Number):
        return _whole(as_text(cell))
    if role == "text" and not row.is_blank("query_id"):
        return ""
    example = next(iter(paths_in([{names[role].partition(".")[0]: cell}])), f"{names[role]}.0")
    raise row.error(
        Message(
            f"the {'question' if role == 'text' else role} is {shown(cell)}, which is no text. "
            "Name the part that holds it, as in ",
            columns.column_option(role, example),
            ".",
        )
    )


def _whole(text: str) -> str:
    """JSON can spell half a character, which no file can hold."""
    return text.encode(errors="replace").decode()


def _listed(row: Row, role: str) -> list[Any]:
    """A spreadsheet holds a list as its JSON or Python spelling."""
    cell = None if row.is_blank(role) else row.raw(role)
    if cell is None and role == "passages":
        cell = _inside(row.raw("answer"), _PASSAGES)
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        try:
            require_whole(cell := decoded(cell))
        except ValueError as error:
            raise row.error(str(error)) from None
    if cell is None:
        return []
    return [cell] if isinstance(cell, str | Mapping | numbers.Number) else list(cell)


def _passages(row: Row) -> dict[str, Document]:
    listed, ids = _listed(row, "passages"), _listed(row, "passage_ids")
    if listed and ids and len(listed) != len(ids):
        raise row.error(f"there are {len(listed)} passages and {len(ids)} ids. Give each passage one id.")
    if (count := len(listed or ids)) > MAX_PASSAGES:
        raise row.error(
            f"the answer has {count:,} passages, and the limit is {MAX_PASSAGES:,}. "
            "Give those that it was generated from."
        )
    passages: dict[str, Document] = {}
    for place, given in enumerate(listed or [""] * count):
        doc_id, document = ids[place] if ids else None, Document(_whole(as_text(given)))
        if isinstance(given, Mapping):
            doc_id = _inside(given, (*columns.DOC_ID, "id")) if doc_id is None else doc_id
            text, title = (_whole(as_text(_inside(given, names))) for names in (columns.DOC_TEXT, ["title"]))
            document = replace(document, text=text, title=title) if text or doc_id is not None else document
        doc_id = as_text(doc_id) or f"text-{fingerprints.of_text(document.text)[:12]}"
        if problem := id_problem(doc_id):
            raise row.error(f"the passage id {shown(doc_id)} {problem}")
        # Two chunks of one document may share its id.
        if passages.setdefault(doc_id, document) != document:
            passages[f"{doc_id}#{place + 1}"] = document
    return passages
