"""The calls of `workbench.review`."""

import uuid

from judging.errors import JudgingError, unknown_name
from judging.evaluation.diffset import Pair
from judging.evaluation.grades import (
    ADJUDICATE,
    MAX_NOTE_LENGTH,
    RESTORE,
    SOURCES,
    UNDO,
    UNTOUCHED,
    WITHDRAW,
    Event,
)
from judging.evaluation.names import checked_name
from judging.judgments.review import models, team
from judging.judgments.review.agreement import agreement, between_each_two
from judging.judgments.review.cases import cases
from judging.judgments.review.results import Between, Overview, Ruling, Withdrawal
from judging.state.caveats import caveats_of
from judging.state.comparison import load_state
from judging.state.contents import Contents
from judging.state.log import open_log
from storage.workspace.folder import Workspace

ADJUDICATOR = "adjudicator"


class Review:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def overview(self, name: str, limit: int | None = 20) -> Overview:
        """`limit` caps each list of pairs; None lists them all."""
        state = load_state(self._workspace, name)
        opinions, scale = team.opinions_of(state), state.settings.scale.grades
        disagreements, skipped, adjudicated = cases(state, limit)
        return Overview(
            name=state.record.name,
            settings=state.settings,
            people=team.people(state, opinions),
            models=team.models(state),
            agreement=agreement(opinions, scale),
            between=tuple(Between(*two, found) for two, found in between_each_two(opinions, scale).items()),
            disagreements=disagreements,
            skipped=skipped,
            adjudicated=adjudicated,
            warnings=tuple(caveats_of(state)),
            model_quality=models.qualities(state, limit),
            models_side_by_side=models.side_by_side(state),
        )

    def adjudicate(
        self,
        name: str,
        query_id: str,
        doc_id: str,
        grade: float,
        *,
        by: str = ADJUDICATOR,
        note: str = "",
        text_hash: str | None = None,
    ) -> Ruling:
        """Gives a pair its final grade, for as long as its text stays the same.

        With `text_hash`, that of the text which was read, it refuses if the text has changed meanwhile.
        """
        by = checked_name("labeller", by)
        note = note[:MAX_NOTE_LENGTH].encode(errors="replace").decode()
        pair = self._pooled(name, query_id, doc_id)
        with open_log(self._workspace, name) as log:
            scale, current = log.settings.scale.grades, log.contents.text_hashes.get(pair, "")
            if isinstance(grade, bool) or grade not in scale:
                raise JudgingError(
                    f"The grade {grade!r} is not on the scale. Give one of {', '.join(map(str, scale))}."
                )
            if text_hash not in (None, current):
                raise JudgingError(
                    "The text has changed since you read it. Nothing was saved. Read it again."
                )
            if by in log.ledger.withdrawn:
                raise JudgingError(
                    f"The grades of {by} are withdrawn, so this one would not count. "
                    "Bring them back, or adjudicate under another name."
                )
            standing = log.ledger.standings.get(pair, UNTOUCHED)
            last = standing.adjudication
            if last is None or last.origin or (last.labeller, last.grade, last.note) != (by, grade, note):
                ruling = Event(uuid.uuid4().hex, ADJUDICATE, by, 0, *pair, current, float(grade), note)
                log.append(log.stamped([ruling]))
        return Ruling(*pair, float(grade), standing.grade)

    def reopen(self, name: str, query_id: str, doc_id: str, *, by: str = ADJUDICATOR) -> Ruling:
        """Takes a pair's adjudication back, so that the labellers' grades decide again."""
        by, pair = checked_name("labeller", by), self._pooled(name, query_id, doc_id)
        with open_log(self._workspace, name) as log:
            before = log.ledger.standings.get(pair, UNTOUCHED)
            if before.adjudication is None:
                raise JudgingError(f"Query {query_id!r} and document {doc_id!r} have not been adjudicated.")
            rulings = team.rulings([event for event in log.ledger.events.values() if event.pair == pair])
            undos = [Event(uuid.uuid4().hex, UNDO, by, 0, *pair, target=one.request_id) for one in rulings]
            log.append(log.stamped(undos))
        return Ruling(*pair, load_state(self._workspace, name).standing(pair).grade, before.grade)

    def withdraw(self, name: str, labeller: str, withdrawn: bool = True) -> Withdrawal:
        """Takes a labeller's grades and rulings out of the scores, or brings them back. The log keeps them."""
        labeller = checked_name("labeller", labeller)
        with open_log(self._workspace, name) as log:
            known = {event.labeller for event in log.ledger.events.values()}
            if labeller not in known:
                raise unknown_name("labeller", labeller, known)
            changed = withdrawn != (labeller in log.ledger.withdrawn)
            if changed:
                kind = WITHDRAW if withdrawn else RESTORE
                log.append(log.stamped([Event(uuid.uuid4().hex, kind, labeller, 0)]))
        state = load_state(self._workspace, name)
        theirs = [one for source in SOURCES for one in team.answers_by(state, source).get(labeller, ())]
        grades = sum(answer.grade is not None for answer in theirs)
        return Withdrawal(labeller, withdrawn, changed, grades, len(state.queued()))

    def _pooled(self, name: str, query_id: str, doc_id: str) -> Pair:
        with open_log(self._workspace, name) as log:
            contents = log.contents
        return _open_pair(contents, query_id, doc_id)


def _open_pair(contents: Contents, query_id: str, doc_id: str) -> Pair:
    """The pair that holds the grade, which for a repeated chunk is the first with its text."""
    if query_id not in contents.queries:
        raise unknown_name("query", query_id, contents.queries)
    if query_id not in contents.diff.pool:
        raise JudgingError(f"Both runs give the same list for query {query_id!r}, so no grade can matter.")
    if not contents.in_pool((query_id, doc_id)):
        raise unknown_name(f"document for query {query_id!r}:", doc_id, contents.diff.pool[query_id])
    pair = contents.twins.get((query_id, doc_id), (query_id, doc_id))
    if contents.is_fixed(pair):
        raise JudgingError(
            f"The base qrels judge query {query_id!r} and document {doc_id!r}, and they never change."
        )
    return pair
