"""Merging comparisons' grades and their base qrels into the rows of one main version."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from judging.errors import JudgingError, counted, some
from judging.evaluation import chunks
from judging.evaluation.diffset import Pair
from judging.evaluation.grades import MODEL, Event, Ledger
from judging.inputs.sources import CHUNK
from judging.state.comparison import State
from judging.state.pool_index import query_hash

_FEWER = "Promote only comparisons that agree on this, by name."


class Graded(NamedTuple):
    grade: float
    # Empty where the text is not known.
    text_hash: str
    by_model: bool


@dataclass(frozen=True)
class Merged:
    grades: dict[Pair, Graded]
    warnings: tuple[str, ...]


def merged(states: Sequence[State]) -> Merged:
    """`states` come newest first. Where two give one id to different texts, the newest keeps it."""
    _require_one_task(states)
    new, held = _new_grades(states)
    grades: dict[Pair, Graded] = {}
    counts: Counter[str] = Counter()
    layers = [(state, new[place], False) for place, state in enumerate(states)]
    for state, layer, is_base in layers + [(state, _base(state), True) for state in states]:
        for pair, graded in layer.items():
            kept = grades.setdefault(pair, graded)
            if kept.text_hash and graded.text_hash not in ("", kept.text_hash):
                if state.record.provenance.unit == CHUNK:
                    grades.setdefault((pair[0], chunks.id_with_text(pair[1], graded.text_hash)), graded)
                else:
                    counts["other text"] += 1
            elif is_base and kept.grade != graded.grade:
                counts["overruled"] += 1
    notes = {
        "{} on an older text of the same id left out.": counts["other text"],
        "{} in the base qrels gave way to a newer one.": counts["overruled"],
        "{} in dispute between the comparisons left out.": held,
        "{} came from a model, and the version says so.": sum(one.by_model for one in grades.values()),
    }
    if any(chunks.plain_id(doc_id) != doc_id for _, doc_id in grades):
        notes[
            "The runs use the same chunk ids for different texts, and the text is not known for {} in the base "
            "qrels. Those hold only for the chunking that they were made for."
        ] = sum(not one.text_hash for one in grades.values())
    return Merged(
        grades, tuple(note.format(counted(count, "grade")) for note, count in notes.items() if count)
    )


def _require_one_task(states: Sequence[State]) -> None:
    newest = states[0]
    asked: dict[str, tuple[str, str]] = {}
    for state in states:
        name = state.record.name
        if state.settings.scale.grades != newest.settings.scale.grades:
            here, there = (some(map(str, one.settings.scale.grades), 10) for one in (newest, state))
            raise JudgingError(f"{newest.record.name!r} is graded {here}, and {name!r} {there}. {_FEWER}")
        if state.record.provenance.rolled_up != newest.record.provenance.rolled_up and CHUNK in (
            state.record.provenance.unit,
            newest.record.provenance.unit,
        ):
            raise JudgingError(
                f"Of {newest.record.name!r} and {name!r}, one rolls chunks up to documents, and the other "
                f"judges by text, so its ids may be chunks. {_FEWER}"
            )
        for query_id in state.graded.keys() | state.contents.base.keys():
            query = state.contents.queries.get(query_id)
            if query and query.text:
                first, wording = asked.setdefault(query_id, (name, query_hash(query)))
                if wording != query_hash(query):
                    raise JudgingError(
                        f"Query {query_id!r} has another text or description in {name!r} than in {first!r}, "
                        f"and a version knows a query only by its id. {_FEWER}"
                    )


def _base(state: State) -> dict[Pair, Graded]:
    contents = state.contents
    base = {
        (query_id, doc_id): grade for query_id, row in contents.base.items() for doc_id, grade in row.items()
    }
    texts = dict(contents.base_text_hashes)
    if state.record.provenance.unit == CHUNK:
        # Another chunking will use these ids for other texts. The base was made for the baseline's.
        known = {doc_id: one.text_hash for doc_id, one in contents.own_documents(0)[0].items()}
        texts = {pair: contents.text_hashes.get(pair) or known.get(pair[1], "") for pair in base} | texts
    return {
        pair: Graded(grade, texts.get(pair, ""), pair in contents.base_by_model)
        for pair, grade in base.items()
    }


def _own_grades(state: State) -> dict[Pair, Graded]:
    contents = state.contents
    return {
        pair: Graded(
            grade,
            contents.text_hashes.get(pair, ""),
            state.standing(pair).rests_on_model or contents.twins.get(pair) in contents.base_by_model,
        )
        for query_id, row in state.graded.items()
        for doc_id, grade in row.items()
        for pair in [(query_id, doc_id)]
    }


def _new_grades(states: Sequence[State]) -> tuple[list[dict[Pair, Graded]], int]:
    """Each comparison's grades, and how many were left out as disputed.

    A text that several graded gets the grade that their answers resolve to together, by the newest one's rule.
    """
    layers = list(map(_own_grades, states))
    holders: dict[tuple[Pair, str], list[int]] = {}
    for place, layer in enumerate(layers):
        for pair, graded in layer.items():
            holders.setdefault((pair, graded.text_hash), []).append(place)
    held = 0
    for (pair, text_hash), places in holders.items():
        if len(places) == 1:
            continue
        answers = [answer for place in places for answer in _answers(states[place], pair)]
        ledger = Ledger({pair: text_hash}, states[0].settings.disagreements, count_models=True)
        if ledger.add(answers):
            standing = ledger.standings[pair]
            held += standing.grade is None
            for place in places:
                if standing.grade is None:
                    del layers[place][pair]
                else:
                    layers[place][pair] = Graded(standing.grade, text_hash, standing.rests_on_model)
    return layers, held


def _answers(state: State, pair: Pair) -> list[Event]:
    standing = state.standing(pair)
    answers = {*standing.deciders, *standing.votes}
    return [
        one._replace(
            request_id=state.record.uid + one.request_id, query_id=pair[0], doc_id=pair[1], text_hash=""
        )
        for one in answers
        if one.source != MODEL or standing.rests_on_model
    ]
