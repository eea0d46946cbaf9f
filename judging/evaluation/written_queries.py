"""Queries that a model writes: the passages that it is shown, which of its questions are kept, and their ids."""

import hashlib
import re
from collections.abc import Collection

from judging.errors import Action, Message, counted

# Each kind is a stratum.
KINDS = {
    "keywords": "two to five keywords, as typed into a search box. It is no sentence, and has no question mark",
    "question": "one short, plain question",
    "paraphrase": (
        "one short question in everyday words, from someone who does not know the terms that the passage uses. "
        "Avoid the passage's words wherever others will do"
    ),
}
REPEAT, COPY, ABOUT_DOCUMENT, TOO_LONG = "repeat", "copy of the passage", "about the document", "too long"
ECHO = "echo of the instructions"
LONGEST_QUESTION = 300
PASSAGE_CHARS = 1_500

_ID = re.compile(r"gen-\d{3,}-[0-9a-f]{8}")
# A few words in the passage's order are what a real search looks like. Some scripts have no spaces to count by.
_WORDS_OF_A_COPY, _BYTES_OF_A_COPY, _WORDS_OF_A_QUOTATION = 5, 48, 8
_WORDS_OF_AN_ECHO = 4
_WRITING = "(?:document|passage|text|article|excerpt|paper|study|abstract)"
_ABOUT_DOCUMENT = re.compile(
    rf"\b(?:this (?:{_WRITING}|page|section|(?:search )?query)|the (?:passage(?! of\b)|excerpt|authors?(?! of\b))"
    rf"|(?:above|given|provided|according to the|(?:mentioned|described|discussed) in the) {_WRITING}"
    rf"|the {_WRITING} (?:about|above|says?|states?|mentions?|describes?|discuss(?:es)?)"
    rf"|(?:in|of) the {_WRITING}$|(?:mentioned|described) (?:above|here))\b"
)


def written_id(number: int, text: str) -> str:
    """Ids go wherever a query goes, so every run, export and bundle still knows that a model wrote it.

    The number and the hash show whether a person has since struck out or reworded any.
    """
    return f"gen-{number:03}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def about_model_written(query_ids: Collection[str]) -> list[str]:
    written = sum(_ID.fullmatch(one) is not None for one in query_ids)
    if not written:
        return []
    which = (
        "The queries are"
        if written == len(query_ids)
        else f"{written:,} of the {counted(len(query_ids), 'query', 'queries')} {'is' if written == 1 else 'are'}"
    )
    return [
        Message(
            f"{which} model-written, and real ones may give another answer. Draw those with ",
            Action("queries sample"),
            ".",
        )
    ]


def passages_of(text: str) -> list[str]:
    """Parts of about equal length, which end with a sentence or a line where there is one."""
    passages, start, text = [], 0, text.strip()
    while (left := len(text) - start) > PASSAGE_CHARS:
        size = left // -(-left // PASSAGE_CHARS)
        window = text[start : start + size]
        ends = (max(window.rfind(mark) for mark in marks) for marks in (("\n", ". ", "。"), (" ",)))
        size = next((end + 1 for end in ends if end > size // 2), size)
        passages.append(window[:size].strip())
        start += size
    return [*filter(None, passages), text[start:].strip()]


def words_of(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.casefold()))


def fault_of(question: str, passage: str, instructions: str = "") -> str | None:
    """Why nobody would have searched for this."""
    if len(question) > LONGEST_QUESTION:
        return COPY if _is_copy(words_of(question[:LONGEST_QUESTION]), passage) else TOO_LONG
    words = words_of(question)
    if _ABOUT_DOCUMENT.search(" ".join(words)):
        return ABOUT_DOCUMENT
    if (_phrases(words) & _phrases(words_of(instructions))) - _phrases(words_of(passage)):
        return ECHO
    return COPY if _is_copy(words, passage) else None


def _phrases(words: tuple[str, ...]) -> set[tuple[str, ...]]:
    return {words[start : start + _WORDS_OF_AN_ECHO] for start in range(len(words) - _WORDS_OF_AN_ECHO + 1)}


def _is_copy(words: tuple[str, ...], passage: str) -> bool:
    source, whole = " ".join(words_of(passage)), " ".join(words)
    if len(words) >= _WORDS_OF_A_QUOTATION:
        starts = range(len(words) - _WORDS_OF_A_QUOTATION + 1)
        return any(" ".join(words[start : start + _WORDS_OF_A_QUOTATION]) in source for start in starts)
    is_long = len(words) >= _WORDS_OF_A_COPY or len(whole.encode()) >= _BYTES_OF_A_COPY
    return whole in source if is_long else whole == source


def overlap(question: str, passage: str) -> float:
    """The share of the question's words that the passage has too."""
    words = set(words_of(question))
    return len(words.intersection(words_of(passage))) / len(words)
