"""Reading a grade out of a model's reply. What cannot be read is a failure, never a 0."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from judging.evaluation.grades import MAX_NOTE_LENGTH
from storage.clients.models.completions import (
    UNREADABLE,
    Completion,
    Failure,
    Token,
    failure_in,
    objects_with,
)

OFF_SCALE = "off the scale"
_NUMBER = r"(?P<grade>-?\d{1,9}(?:\.\d{1,9})?)"
_MARKS = r"""[\s#*_`"'{}\[\]]{0,20}"""
_LABELLED = rf"(?:score|grade|rating|relevance){_MARKS}(?::|=|\bis\b){_MARKS}{_NUMBER}"
_BARE = re.compile(rf"{_MARKS}{_NUMBER}{_MARKS}\.?")
_MENTION = re.compile(_LABELLED, re.IGNORECASE)
# A label that opens its line or is called final, with no other number after it. "Trust score: 3" is none.
_VERDICT = re.compile(
    rf"(?:^{_MARKS}(?:the |overall )?|\bfinal[ _])(?:relevance[ _])?{_LABELLED}(?P<rest>.*)",
    re.IGNORECASE | re.MULTILINE,
)


class Opinion(NamedTuple):
    grade: float | None
    score: float | None
    reason: str = ""
    # Of a vote on two answers, as an `Event` has them.
    marks: str = ""


def opinion_in(reply: Completion, scale: Sequence[int], *, in_prose: bool = False) -> Opinion | Failure:
    """With `in_prose`, for a prompt that may ask for it, `final score: 2` or a bare number is a grade too."""
    if failure := failure_in(reply):
        return failure
    # Servers that ignore the schema pass on the model's thoughts, and its prose around the object.
    answers, prose = objects_with("grade", reply.text.rpartition("</think>")[2])
    stated, mentioned = _grades_in(prose) if in_prose else ([], [])
    grades = [*(_as_number(answer["grade"]) for answer in answers), *stated]
    # Two different grades may be the model's own, and one that it quotes from the document.
    if not grades or any(repr(other) != repr(grades[0]) for other in (*grades, *mentioned)):
        return Failure(UNREADABLE, reply.text or "an empty reply")
    is_bare = _BARE.fullmatch(prose.strip())
    grade, reason = grades[0], answers[-1].get("reason") if answers else "" if is_bare else prose.strip()
    if type(grade) not in (int, float):
        return Failure(UNREADABLE, reply.text)
    if grade not in scale:
        return Failure(OFF_SCALE, f"the grade {grade}".removesuffix(".0"))
    reason = reason[:MAX_NOTE_LENGTH].encode(errors="replace").decode() if isinstance(reason, str) else ""
    return Opinion(float(grade), _expected_grade(reply.tokens, int(grade), scale), reason.strip())


def _as_number(grade: Any) -> Any:
    is_number = type(grade) is int and abs(grade) < 10**9
    return (
        float(grade)
        if is_number or (isinstance(grade, str) and re.fullmatch(_NUMBER, grade.strip()))
        else grade
    )


def _grades_in(prose: str) -> tuple[list[float], list[float]]:
    """The numbers that are stated as the grade, and all that could be taken for one."""
    verdicts = list(_VERDICT.finditer(prose))
    stated = [*verdicts, *filter(None, [_BARE.fullmatch(prose.strip())])]
    mentioned = [*_MENTION.finditer(prose), *filter(None, map(_BARE.fullmatch, prose.splitlines()))]
    # As in "2 or 3", "2-3" and "2/5".
    trailing = [float(number) for found in verdicts for number in re.findall(r"\d+", found["rest"])]
    return [float(one["grade"]) for one in stated], [*(float(one["grade"]) for one in mentioned), *trailing]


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
