"""Refusing settings that a comparison's queries cannot serve."""

from collections.abc import Mapping

from judging.errors import JudgingError, Message, Option, unknown_name
from judging.evaluation import weights
from judging.evaluation.settings import Changes, Settings
from storage.formats.records import Query

# The settings that mean something in a comparison of answers.
FOR_ANSWERS = {
    *("guidelines", "overlap", "disagreements", "count_model_grades", "pool"),
    *("margin", "weighted", "grade_until", "answer_for", "confidence", "gate_rules"),
}


def have_weights(queries: Mapping[str, Query]) -> bool:
    return weights.are_given([query.weight for query in queries.values()])


def require_for_answers(changes: Changes) -> None:
    for name, value in changes.items():
        if value is not None and name not in FOR_ANSWERS:
            raise JudgingError(
                Message(Option(name), " is for rankings, and this compares answers. Leave it out.")
            )


def require_fit(
    settings: Settings, changes: Changes, queries: Mapping[str, Query], of_answers: bool = False
) -> None:
    """Names are checked only as they are given: one that new queries have since removed does no harm."""
    if settings.weighted:
        weights.required([query.weight for query in queries.values()])
    for query_id in settings.whole_queries if changes.get("whole_queries") else ():
        if query_id not in queries:
            raise unknown_name("query", query_id, queries)
    strata = {query.stratum for query in queries.values()} - {""}
    for rule in settings.rules if changes.get("gate_rules") else ():
        if rule.metric.is_voted != of_answers:
            raise JudgingError(
                f"A comparison of {'answers' if of_answers else 'rankings'} cannot settle {rule.metric}."
            )
        if rule.metric.stratum and rule.metric.stratum not in strata:
            raise unknown_name("stratum", rule.metric.stratum, strata)
