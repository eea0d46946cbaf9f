"""What lies behind a preference: the answers' lengths, their passages, and what models made of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from judging.answers.ballots import ballots_of
from judging.answers.tally import AskedQuestion, Tally
from judging.evaluation.grades import STEADY, WAVERED
from judging.evaluation.measures import EPSILON
from judging.state.comparison import State, load_state
from judging.state.pool_index import query_hash
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons
from storage.workspace.repositories.comparisons import ComparisonRecord

# One answer counts as the longer from this many times the other's length.
_LONGER = 1.1
_NEARLY_ALWAYS, _FEWEST_DECIDED = 0.8, 10
_COMPARISONS_TRIED = 5


def answers_to(tally: Tally, questions: Sequence[AskedQuestion]) -> dict[str, tuple[str, str]]:
    """The baseline's and the candidate's, but for those that were erased."""
    ballots = ballots_of(tally.state.contents, [one.pair for one in questions if one.pair])
    found = {}
    for question in questions:
        if question.pair and (ballot := ballots.get(question.pair)):
            ordered = ballot.swapped if question.candidate_on_left else ballot
            found[question.query_id] = ordered.left, ordered.right
    return found


@dataclass(frozen=True)
class Lengths:
    # Votes for one of two answers that differ in length, and those among them for the longer.
    decided: int
    longer_won: int

    @classmethod
    def of(cls, tally: Tally, answers: Mapping[str, tuple[str, str]]) -> "Lengths":
        longer_won = [
            (after > before) == (vote.value > 0)
            for key, vote in tally.given.items()
            if vote.value and key in answers
            for before, after in [map(len, answers[key])]
            if max(before, after) >= _LONGER * min(before, after)
        ]
        return cls(len(longer_won), sum(longer_won))

    @property
    def nearly_always(self) -> bool:
        return self.decided >= _FEWEST_DECIDED and self.longer_won >= _NEARLY_ALWAYS * self.decided


@dataclass(frozen=True)
class Retrieval:
    """The votes beside the grades of a comparison of the same two systems' rankings."""

    comparison: str
    measure: str
    # By question, where the grades show which list is better: the least by which the measure changes.
    deltas: Mapping[str, float]

    def passages(self, query_id: str) -> str:
        """The candidate's, beside the baseline's."""
        if (delta := self.deltas.get(query_id)) is None:
            return "not graded"
        return "worse" if delta < -EPSILON else "better" if delta > EPSILON else "as good"


def retrieval_of(workspace: Workspace, tally: Tally) -> Retrieval | None:
    ours = tally.state.record
    if not tally.given or not all(run.given_hash for run in ours.runs):
        return None
    with workspace.database.transaction() as connection:
        records = [one for one in comparisons.newest_first(connection) if not one.of_answers]
    alike = [(record, places) for record in records if (places := _places_in(record, ours))]
    for record, places in alike[:_COMPARISONS_TRIED]:
        theirs = load_state(workspace, record.name)
        if deltas := _deltas(tally, theirs, places):
            return Retrieval(record.name, theirs.settings.measure, deltas)
    return None


def _places_in(record: ComparisonRecord, ours: ComparisonRecord) -> list[int]:
    places = [
        place
        for run in ours.runs
        for place, other in enumerate(record.runs)
        if (run.folder == other.folder if run.folder and other.folder else run.name == other.name)
    ]
    return places if len(set(places)) == len(places) == 2 else []


def _deltas(tally: Tally, theirs: State, places: Sequence[int]) -> dict[str, float]:
    """Only for the questions whose passages are those lists' results, since a folder can be captured again."""
    contents, ours = theirs.contents, tally.state.contents
    retrieved = [(ours.given(run), contents.given(place)) for run, place in enumerate(places)]
    analysis, deltas = theirs.analysis, {}
    ends = analysis.ends(theirs.settings.main_measure, places[0], places[1], 1).T.tolist()
    for key, (low, high) in zip(analysis.evidence.query_ids, ends, strict=True):
        if key not in tally.given or not (low > EPSILON or high < -EPSILON or high - low <= EPSILON):
            continue
        asked = ours.queries[key], contents.queries[key]
        if (asked[0].text == asked[1].text or query_hash(asked[0]) == query_hash(asked[1])) and all(
            _begin_alike(one.get(key, ()), other.get(key, ())) for one, other in retrieved
        ):
            deltas[key] = min(low, high, key=abs)
    # Lists that are the same need no grades, and alone they would say that retrieval is never at fault.
    return deltas if theirs.graded or contents.base or not analysis.unjudged else {}


def _begin_alike(one: Sequence[str], other: Sequence[str]) -> bool:
    shared = min(len(one), len(other))
    return one[:shared] == other[:shared] and bool(one) == bool(other)


@dataclass(frozen=True)
class ModelLook:
    """One model's votes. They are a first look, and no part of the answer unless they are made to count."""

    labeller: str
    votes: int
    net: float | None
    # The questions that people voted on too, and those among them on which it voted as they did.
    checked: int
    agreed: int
    # The questions that it read in both orders, and those on which it voted alike both times.
    read_twice: int
    steady: int
    # By question: its reason, where it found the candidate's answer unsupported.
    unsupported: Mapping[str, str]
    baseline_unsupported: int


def _claim(note: str, question: AskedQuestion) -> str:
    """`pregrade` gives each side's claim a line of the note."""
    side = "Left: " if question.candidate_on_left else "Right: "
    return next((line.removeprefix(side) for line in note.splitlines() if line.startswith(side)), note)


def model_looks(state: State) -> list[ModelLook]:
    people, looks = Tally(state.by_people).given, []
    for name in sorted(
        {one.labeller for standing in state.standings.values() for one in standing.model_answers}
    ):
        tally = Tally(state, name)
        given = tally.given
        marks = Counter(mark for vote in given.values() for mark in vote.events[0].marks.split())
        agreeing = [vote.value == people[key].value for key, vote in given.items() if key in people]
        looks.append(
            ModelLook(
                labeller=name,
                votes=len(given),
                net=tally.preference.estimate,
                checked=len(agreeing),
                agreed=sum(agreeing),
                read_twice=marks[STEADY] + marks[WAVERED],
                steady=marks[STEADY],
                unsupported={
                    one.query_id: _claim(given[one.query_id].events[0].note, one)
                    for one in tally.questions
                    if one.query_id in given and given[one.query_id].unsupported[1]
                },
                baseline_unsupported=sum(vote.unsupported[0] for vote in given.values()),
            )
        )
    return looks
