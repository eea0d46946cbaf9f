"""What every score from a comparison has to mention."""

from weakref import WeakKeyDictionary

from judging.errors import Action, Message, Option, counted, some, with_query_texts
from judging.evaluation.grades import UNTOUCHED
from judging.evaluation.written_queries import about_model_written
from judging.state.comparison import State
from judging.state.settings_check import have_weights

_KEPT: WeakKeyDictionary[State, list[str]] = WeakKeyDictionary()


def caveats_of(state: State) -> list[str]:
    if state not in _KEPT:
        _KEPT[state] = [with_query_texts(one, state.contents.queries) for one in _caveats(state)]
    return list(_KEPT[state])


def _caveats(state: State) -> list[str]:
    outdated = {pair for pair, standing in state.standings.items() if standing.outdated}
    outdated |= state.contents.outdated_base
    changed = sum(state.standings.get(pair, UNTOUCHED).grade is None for pair in outdated)
    # A candidate's chunk is judged under an id that changes with its text, and leaves its grade behind.
    # So does a dropped run, with no text changed.
    left_behind = [pair for pair in state.with_grade if not state.contents.in_pool(pair)]
    if left_behind and not state.record.provenance.dropped:
        open_queries = {query_id for query_id, _ in state.ungraded()}
        changed += sum(query_id in open_queries for query_id, _ in left_behind)
    notes = about_model_written(state.contents.queries)
    notes += [*about_weights(state), *_about_the_race(state), *state.record.provenance.caveats]
    notes += [*_about_scale(state), *_about_borrowed_grades(state), *state.models.caveats()]
    if changed:
        notes.append(
            f"The text of {counted(changed, 'graded pair')} has changed since. "
            "Those grades no longer count, and the pairs are queued again where the runs differ."
        )
    return notes


def about_weights(state: State) -> list[str]:
    if state.settings.weighted or not have_weights(state.contents.queries):
        return []
    return [
        Message(
            "The queries have weights, which this comparison ignores, so the answer by traffic may differ. "
            "Count them with ",
            Action("configure", (state.record.name, Option("weighted"))),
            ".",
        )
    ]


def _about_borrowed_grades(state: State) -> list[str]:
    notes = []
    if differing := [one for taken in state.pooled.values() for one in taken if one.other_guidelines]:
        pairs, versions = {one.event.pair for one in differing}, {one.event.origin for one in differing}
        notes.append(
            f"The grades for {counted(len(pairs), 'pair')} were given under other guidelines, "
            f"or with the scale worded otherwise, in {some(sorted(versions))}."
        )
    if by_id := sum(any(one.by_id for one in taken) for taken in state.pooled.values()):
        notes.append(
            f"The grades for {counted(by_id, 'pair')} come from other comparisons by their ids, since a text is "
            "missing. They hold only if those ids still stand for the same queries and documents."
        )
    if by_model := len(state.contents.base_by_model):
        notes.append(f"The base qrels include {counted(by_model, 'model-labelled pair')}.")
    if state.contents.erased and (erased := len(state.contents.erased.intersection(state.ungraded()))):
        notes.append(f"{counted(erased, 'pair')} cannot be graded, since a text was erased.")
    return notes


def _about_the_race(state: State) -> list[str]:
    if state.is_race or not state.whole.is_race:
        return []
    return [
        f"These are two of the {len(state.whole.contents.runs)} runs in {state.record.name}, on the grades of them "
        "all. The range allows for that and the p-value does not. A run that was picked for its score here will "
        "gain less on new queries."
    ]


def _about_scale(state: State) -> list[str]:
    """Grades on two scales would favour the run whose results get the higher one."""
    given = {grade for row in state.contents.base.values() for grade in row.values()}
    base_top = max(given, default=0)
    top = state.settings.scale.grades[-1]
    option = Option("scale", "binary" if 0 < base_top <= 1 else None)
    if (
        0 < base_top <= 1
        and any(grade % 1 for grade in given)
        and max(top - 1, state.settings.relevant_from) >= 1
    ):
        return [
            Message(
                f"The base grades are fractions up to {base_top:g}, but this comparison's scale goes up to {top}, "
                "and a new grade of 1 would outweigh any of them. Rescale them, or match them with ",
                option,
                " and say which count as relevant with ",
                Option("relevant_from"),
                ".",
            )
        ]
    if base_top <= top and not base_top == 1 < top:
        return []
    return [
        Message(
            f"The base grades go up to {base_top:g}, but this comparison's scale goes up to {top}. "
            "Unless they are on the same scale, match it with ",
            option,
            " before grading.",
        )
    ]
