"""Reading a grade out of a model's reply. What cannot be read is a failure, never a 0."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from judging.core.grades import MAX_NOTE_LENGTH
from storage.remote.models.completions import Completion, Token

REFUSED, CUT_SHORT, UNREADABLE, OFF_SCALE, UNANSWERED = (
    "refused",
    "cut short",
    "unreadable",
    "off the scale",
    "unanswered",
)
_MOST_OBJECTS_TRIED = 50


class Opinion(NamedTuple):
    grade: float | None
    score: float | None
    reason: str = ""


class Failure(NamedTuple):
    cause: str
    detail: str


def opinion_in(reply: Completion, scale: Sequence[int]) -> Opinion | Failure:
    if reply.refusal or reply.finish_reason == "content_filter":
        return Failure(REFUSED, reply.refusal or "the server's content filter")
    if reply.finish_reason == "length":
        return Failure(CUT_SHORT, reply.text)
    # Servers that ignore the schema pass on the model's thoughts, and its prose around the object.
    answers = _objects_with_grade(reply.text.rpartition("</think>")[2])
    # Two different grades may be the model's own, and one that it quotes from the document.
    if len({repr(answer["grade"]) for answer in answers}) != 1:
        return Failure(UNREADABLE, reply.text or "an empty reply")
    grade, reason = answers[-1]["grade"], answers[-1].get("reason")
    if isinstance(grade, str) and re.fullmatch("[0-9]", grade.strip()):
        grade = int(grade)
    if type(grade) not in (int, float):
        return Failure(UNREADABLE, reply.text)
    if grade not in scale:
        return Failure(OFF_SCALE, f"the grade {grade}")
    reason = reason[:MAX_NOTE_LENGTH].encode(errors="replace").decode() if isinstance(reason, str) else ""
    return Opinion(float(grade), _expected_grade(reply.tokens, int(grade), scale), reason.strip())


def _objects_with_grade(text: str) -> list[dict[str, Any]]:
    found, start, decoder = [], 0, json.JSONDecoder(strict=False)
    for _ in range(_MOST_OBJECTS_TRIED):
        if (start := text.find("{", start)) < 0:
            break
        try:
            value, start = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            start += 1
        else:
            found.append(value)
    return [value for value in found if "grade" in value]


def _expected_grade(tokens: Sequence[Token], grade: int, scale: Sequence[int]) -> float | None:
    """From the chances of the grade's own token. They come before the schema's limits, so other digits occur."""
    spelt = "".join(token.token for token in tokens)
    places = [found.start(1) for found in re.finditer(r'(?<!\\)"grade"\s*:\s*"?([0-9])', spelt)]
    if not places or spelt[places[-1]] != str(grade):
        return None
    end = 0
    for token in tokens:
        if (end := end + len(token.token)) > places[-1]:
            break
    chances = dict.fromkeys(scale, 0.0)
    for other in token.top_logprobs or ():
        digit = other.token.strip(' \n":,}')
        if digit in map(str, scale) and other.logprob is not None:
            chances[int(digit)] += math.exp(min(other.logprob, 0))
    if not chances[grade]:
        return None
    return sum(level * chance for level, chance in chances.items()) / sum(chances.values())
