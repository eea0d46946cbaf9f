"""Two columns that could play one role. Their values decide, and the user is told or asked."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, pairwise
from typing import Any

from storage.errors import InputError
from storage.formats.records import ReadOptions
from storage.formats.retrieval.grade_words import GRADE_NAMES, is_grade
from storage.formats.retrieval.nested import LISTED_GRADE
from storage.formats.tables import columns
from storage.formats.tables.columns import column_option, could_each_hold, listed, shown, simplified, words
from storage.formats.tables.paths import WIDEST, at, decoded, last_name, paths_in, values_in
from storage.formats.tables.reaching import confirmed, named_like
from storage.formats.tables.rows import as_number, as_text
from storage.formats.tables.table import Table
from storage.messages import Message, Option

_SAMPLE_ROWS = 200
_ID = re.compile(
    r"\b(id|sku|asin|ean|isbn|upc|gtin|uid|uuid|guid|key|nr|no|num|number|code|slug|pmid)$"
    r"|^(doc|document|product|item|article|result|topic|file|filename|path|column \d+)$"
)
_NOT_A_DOCUMENT = re.compile(
    r"\b(query|question|topic|search|user|session|request|run|case|snapshot|system|model|experiment|parent)\b"
)
_GRADE = re.compile(
    r"\b(grade|relevan(ce|cy|t)|rating|label|judge?ment|judged|rel|verdict|assessment|human|gold|truth|annotation)\b"
)
_ANSWER = re.compile(r"^responses\.[^.]+\.value$|\.responses$|^annotations\.result\..*\.value\.[^.]+$")
_ANSWERS = re.compile(r"^annotations$|(^|\.)responses$")
_QUESTIONS = ("query_text", "query", "question", "user_input")
_ASKED = re.compile(r"\b(query|question|prompt)( text| str)?$")
# Letters with digits, as in B07X3 or faq-12, and no date.
_CODE = re.compile(r"(?!\d{4}-\d\d-)(?=\S*\d)(?=\S*[^\W\d])\S{1,200}")


def is_named_as_id(name: str) -> bool:
    return bool(_ID.search(words(name)))


class Choice:
    """A table whose columns are being checked. Whatever the user mapped is never questioned."""

    def __init__(
        self, reopen: Callable[[ReadOptions], Table], options: ReadOptions, table: Table | None = None
    ) -> None:
        self._reopen, self.options = reopen, options
        self._table = table or reopen(options)
        self._notes: list[str] = []

    @property
    def table(self) -> Table:
        return replace(self._table, warnings=(*self._table.warnings, *self._notes))

    @cached_property
    def _sample(self) -> list[dict[str, Any]]:
        return self._table.sample(_SAMPLE_ROWS)

    @cached_property
    def paths(self) -> list[str]:
        return confirmed(paths_in(self._sample))

    def holds_objects(self, name: str) -> bool:
        cells = [decoded(record[name]) for record in self._sample if as_text(record.get(name))]
        return 2 * sum(isinstance(cell, Mapping) for cell in cells) > len(cells)

    def texts(self, name: str) -> list[str]:
        return [as_text(at(record, name)).strip() for record in self._sample]

    def numbers(self, name: str) -> list[float]:
        """Empty unless every cell that is filled holds one."""
        found = [as_number(text) for text in self.texts(name) if text]
        return [] if None in found else [number for number in found if number is not None]

    def guessed(self, role: str) -> str | None:
        """The column that plays a role by its name alone."""
        name = self._table.columns.get(role)
        mapped = role in self.options.columns and simplified(self.options.columns[role]) == simplified(name)
        return None if mapped or self._table.fixed else name

    def rivals(self, name: str, fits: Callable[[str], object]) -> list[str]:
        """The fitting columns that play no role, and hold other values than this one."""
        taken = {*self._table.columns.values(), *self.options.show, *self.options.text, self.options.image}
        spare = (one for one in self._table.header if one not in taken and fits(one))
        return [one for one in spare if any(self.texts(one)) and self.texts(one) != self.texts(name)]

    def tell(self, role: str, what: str, rivals: Sequence[str]) -> None:
        chosen = self._table.columns[role]
        every = dict.fromkeys([*self._table.header, *rivals])
        names = [name for name in every if name in (chosen, *rivals)]
        self._notes.append(could_each_hold(role, what, names, chosen, rivals[0]))

    def note(self, warning: str) -> None:
        self._notes.append(warning)

    def switch(self, role: str, name: str) -> None:
        self.options = replace(self.options, columns={**self.options.columns, role: name})
        self._table = self._reopen(self.options)

    def refuse(self, role: str, problem: str, rival: str) -> InputError:
        options = (
            column_option(role, rival),
            " or ",
            column_option(role, self._table.columns[role]),
        )
        return InputError(
            self._table.source, Message(problem, " Choose with ", *options, "."), code="rival_columns"
        )

    def is_unique(self, name: str) -> bool:
        return all(texts := self.texts(name)) and len(set(texts)) == len(texts)


def _among(names: Sequence[str]) -> Callable[[str], bool]:
    known = set(map(simplified, names))
    return lambda name: simplified(name) in known


def check_ids(choice: Choice) -> None:
    """For runs and qrels, which have a row for each query and document."""
    name = choice.guessed("query_id")
    if name and (rivals := choice.rivals(name, _among(columns.QUERY_ID))):
        choice.tell("query_id", "the queries' ids", rivals)
    elif name and (text := choice.table.columns.get("query_text")) and _counts_rows(choice, name):
        texts = choice.texts(text)
        if all(texts) and choice.is_unique(name) and 2 * len(set(texts)) <= len(texts):
            choice.tell("query_id", "the queries' ids", [text])
    name = choice.guessed("doc_id")
    if name and simplified(name) == "id":
        _check_bare_id(choice, name)
    # PyTerrier's docid is only a number inside its index.
    elif name and simplified(name) != "docno":
        fits = _may_name_documents if _counts_rows(choice, name) else _among(columns.DOC_ID)
        if rivals := choice.rivals(name, fits):
            choice.tell("doc_id", "the documents' ids", rivals)


def _may_name_documents(name: str) -> bool:
    return is_named_as_id(name) and not _NOT_A_DOCUMENT.search(words(name))


def _counts_rows(choice: Choice, name: str) -> bool:
    """A database's key rises or falls all through the file, and a counter may start again with each query."""
    numbers = choice.numbers(name)
    steps = list(pairwise(numbers))
    counts = bool(steps) and all(after == one + 1 or after == numbers[0] < one for one, after in steps)
    return counts or (len(steps) > 2 and numbers in (sorted(set(numbers)), sorted(set(numbers))[::-1]))


def _check_bare_id(choice: Choice, name: str) -> None:
    """A column named `id` may be the row's, or the query's."""
    found, ids = choice.table.columns, choice.texts(name)
    queries = choice.texts(found["query_id"])

    def tells_results_apart(column: str) -> bool:
        texts = choice.texts(column)
        distinct = 2 * len(set(zip(queries, texts, strict=True))) > len(texts)
        return distinct and any(texts) and texts != ids and all(map(float.is_integer, choice.numbers(column)))

    others = list(filter(tells_results_apart, choice.rivals(name, bool)))
    rivals = choice.rivals(name, _may_name_documents)
    likely = [one for one in others if one in rivals and not one.startswith("column ")]
    shown_as = [
        found[role] for role in ("url", "title") if role in found and tells_results_apart(found[role])
    ]
    if len(set(queries)) == len(set(ids)) == len(set(zip(queries, ids, strict=True))) <= len(ids) / 2:
        if others := likely or others + shown_as:
            problem = f"the column {name} has one value for each query, so the documents' ids may be in"
            raise choice.refuse("doc_id", f"{problem} {listed(others)}.", others[0])
    elif _counts_rows(choice, name):
        problem = f"the column {name} counts {', '.join(ids[:3])} and on, as row numbers do"
        if likely:
            problem += f", so the documents' ids may be in {listed(likely)}."
            raise choice.refuse("doc_id", problem, likely[0])
        if others := others + shown_as:
            choice.note(
                Message(
                    f"{problem}, and was read as the documents' ids. If they are in {listed(others)}, use ",
                    column_option("doc_id", others[0]),
                    ".",
                )
            )
    elif rivals:
        choice.tell("doc_id", "the documents' ids", rivals)
    elif choice.is_unique(name):
        # No document comes up twice by this id, so it may be a key of the rows.
        codes = [one for one in others if all(map(_CODE.fullmatch, choice.texts(one)))]
        codes += [one for one in shown_as if one == found.get("url") and not choice.is_unique(one)]
        if codes:
            choice.tell("doc_id", "the documents' ids", codes)


def check_order(choice: Choice, role: str) -> None:
    """`score` beside `rerank_score`, or `rank` beside `new_rank`."""
    if (name := choice.guessed(role)) is None:
        return

    def order(column: str) -> list[bool]:
        return [one < after for one, after in pairwise(choice.numbers(column))]

    rivals = choice.rivals(
        name, lambda one: {role, "position" if role == "rank" else role} & set(words(one).split())
    )
    if rivals := [one for one in rivals if order(one) and order(one) != order(name)]:
        choice.tell(role, f"the {role}s", rivals)


def check_grades(choice: Choice) -> None:
    if (name := choice.guessed("grade")) is None:
        return

    def are_grades(column: str) -> bool:
        texts, numbers = set(filter(None, choice.texts(column))), choice.numbers(column)
        return all(map(is_grade, texts)) and all(
            abs(number) <= 10 and number.is_integer() for number in numbers
        )

    def are_few_words(column: str) -> bool:
        texts = set(filter(None, choice.texts(column)))
        return 2 <= len(texts) <= 5 and all(len(text) <= 30 and text[0].isalpha() for text in texts)

    if last_name(name) == "score" and (answers := _answers(choice, name)):
        choice.switch("grade", answers[0])
        choice.tell("grade", "the grades", [name, *answers[1:]])
        return
    for column in filter(_ANSWERS.search, choice.table.header) if last_name(name) == "score" else ():
        if not any(as_text(one) for text in choice.texts(column)[:WIDEST] for one in values_in(text)):
            _read_later_answers(choice, name, column)
            return
    rivals = choice.rivals(name, lambda one: _among(GRADE_NAMES)(one) or _GRADE.search(words(one)))
    rivals = [one for one in rivals if not choice.holds_objects(one) and not one.startswith(name + ".")]
    rivals = [
        one for one in rivals if _among(GRADE_NAMES)(one) or (are_grades(one) and not is_named_as_id(one))
    ]
    numbers = choice.numbers(name)
    scored = simplified(name) == "score" and not are_grades(name) and 2 * len(set(numbers)) > len(numbers)
    if scored and (likely := [one for one in rivals if are_grades(one)]):
        problem = f"the column {name} looks like a search engine's scores, and {listed(likely)} like grades."
        raise choice.refuse("grade", problem, likely[0])
    if scored:
        spare = choice.rivals(name, lambda one: one not in rivals and not is_named_as_id(one))
        rivals += [one for one in spare if are_grades(one) or are_few_words(one)]
    elif name == LISTED_GRADE:
        rivals += choice.rivals(name, lambda one: one not in rivals and are_grades(one))
    if rivals:
        choice.tell("grade", "the grades", rivals)
    elif scored and any(number > 4 and not number.is_integer() for number in numbers):
        choice.note(
            Message(
                f"the column {name} was read as the grades, but {shown(choice.texts(name)[0])} and the rest "
                "look like a search engine's scores. "
                "Check that this is not a run. If they are grades, say so with ",
                column_option("grade", name),
                ".",
            )
        )


def _answers(choice: Choice, name: str) -> list[str]:
    """What people answered in a labelling tool, where those answers may be grades."""
    found = [path for path in choice.paths if _ANSWER.search(path) and path != name]
    return [path for path in found if any(choice.texts(path)) and all(map(_may_be_grade, choice.texts(path)))]


def _read_later_answers(choice: Choice, name: str, column: str) -> None:
    """The first records of an export may not have been labelled yet, and their score is still an engine's."""
    table = choice.table
    answered = (one for one in map(table.by_name, table) if any(map(as_text, values_in(one.get(column)))))
    start = list(islice(answered, _SAMPLE_ROWS))
    if not (found := list(filter(_ANSWER.search, [*confirmed(paths_in(start)), *[column] * bool(start)]))):
        problem = f"its {column} hold no grade, and {name} may be an engine's. If that holds the grades, use "
        raise InputError(table.source, Message(problem, column_option("grade", name), "."))
    choice.switch("grade", found[0])
    choice.tell("grade", "the grades", [name, *found[1:]])


def _may_be_grade(text: str) -> bool:
    return all(len(str(one).split()) <= 3 for line in text.splitlines() for one in values_in(line))


def check_typed(choice: Choice, role: str, aliases: Sequence[str]) -> None:
    """Nobody types an object. The query is within it, or it is the request that an engine was sent."""
    name = choice.table.columns.get(role)
    if name is None or not choice.holds_objects(name):
        return
    inner = [path for path in choice.paths if path.startswith(name + ".")]
    likely = [path for path in named_like(inner, aliases) if path.count(".") <= name.count(".") + 2]
    if not likely and len(inner) != 1:
        raise InputError(
            choice.table.source,
            Message(
                f"the column {name} holds objects, not what someone asked. Their fields are {listed(inner, 20)}. "
                "Name the one that is the query, or another column, with ",
                Option("column", f"{role}=COLUMN"),
                ".",
            ),
            code="rival_columns",
        )
    choice.switch(role, (likely or inner)[0])
    if likely[1:]:
        choice.tell(role, "the queries' texts", likely[1:])


def check_queries(choice: Choice) -> None:
    if name := choice.guessed("text"):
        rivals = choice.rivals(name, lambda one: _among(_QUESTIONS)(one) or _ASKED.search(words(one)))
        rivals = [one for one in rivals if not choice.numbers(one)]
        # A set of questions has each one's source passage under `text`, and that passage's `title`.
        asked = [
            one for one in rivals if _among(("text", "title"))(name) and _is_the_question(choice, one, name)
        ]
        if asked:
            choice.switch("text", asked[0])
        if rivals:
            choice.tell("text", "the queries' texts", [name] if asked else rivals)
    if name := choice.guessed("query_id"):
        fits = is_named_as_id if simplified(name) == "id" else _among(columns.QUERY_ID)
        if choice.table.layout in ("nested JSON", "dict"):
            fits = _among((*columns.QUERY_ID, "id"))
        rivals = [one for one in choice.rivals(name, fits) if not _among(columns.DOC_ID)(one)]
        if rivals := list(filter(choice.is_unique, rivals)):
            choice.tell("query_id", "the queries' ids", rivals)


def _is_the_question(choice: Choice, rival: str, name: str) -> bool:
    texts, ours = choice.texts(rival), choice.texts(name)
    asks = all(text.endswith("?") for text in texts)
    if _among(_QUESTIONS)(rival):
        return not any(ours) or asks or sum(map(len, texts)) < sum(map(len, ours))
    # Beside a query, a column of another name may hold only a rewriting of it.
    return not any(ours) or (asks and sum(map(len, ours)) > max(60 * len(ours), 2 * sum(map(len, texts))))


def check_text(choice: Choice) -> None:
    """A document's `text` beside its `body`."""
    if (
        (name := choice.guessed("text"))
        and not choice.options.text
        and (rivals := choice.rivals(name, _among(columns.DOC_TEXT)))
    ):
        fuller = max([name, *rivals], key=lambda one: sum(map(bool, choice.texts(one))))
        if fuller != name:
            choice.switch("text", fuller)
        choice.tell("text", "the documents' texts", [one for one in (name, *rivals) if one != fuller])


def check_unread_text(choice: Choice) -> None:
    """A run that gives titles passes for one that brings its documents."""
    found = choice.table.columns
    if "title" not in found or "text" in found or simplified(found.get("rank")) == "docposition":
        return

    def length(name: str) -> int:
        return sum(len(text.split()) for text in choice.texts(name))

    spare = choice.rivals(found["title"], lambda one: not columns.gives_away(one))
    if (name := max(spare, key=length, default=None)) and length(name) > 5 * len(choice.texts(name)):
        note = f"the labeller will not see the column {name}. If it is the documents' text, use "
        choice.note(Message(note, column_option("text", name), "."))


def other_document_ids(choice: Choice) -> list[str]:
    """The columns of a corpus that could be its ids as well as the one that was guessed."""
    name = choice.guessed("doc_id")
    if name is None or simplified(name) == "docno":
        return []
    fits = is_named_as_id if simplified(name) == "id" else _among((*columns.DOC_ID, "id"))
    return [one for one in choice.rivals(name, fits) if choice.is_unique(one)]
