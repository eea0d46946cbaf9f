"""Which listing of the queue a file of grades answers, and what it left blank."""

import uuid
from collections.abc import Iterator, Sequence

from judging.evaluation import selection
from judging.evaluation.diffset import Pair
from judging.evaluation.grades import Event
from judging.judgments.labelling.plans import in_order
from judging.state.comparison import State
from storage.workspace.folder import Workspace
from storage.workspace.repositories import listings


def remember(workspace: Workspace, state: State, listed: Sequence[Pair]) -> None:
    """The queue may be in another order by the time that the grades come."""
    if listed:
        with workspace.database.transaction() as connection:
            listings.add(connection, state.record.uid, listed)


def batch_of(workspace: Workspace, state: State, events: Sequence[Event]) -> selection.Batch:
    def candidates() -> Iterator[Sequence[Pair]]:
        with workspace.database.transaction() as connection:
            remembered = listings.newest_first(connection, state.record.uid)
        yield from remembered
        yield list(in_order(state))

    # Someone chose the queries that are graded whole, perhaps for how they looked.
    chosen, found = set(state.settings.whole_queries), state.selection
    grades = {
        event.pair: event.grade
        for event in events
        if event.grade is not None
        and event.query_id not in chosen
        and state.standing(event.pair).grade is None
    }
    waiting = {pair for pair in state.queued() if pair[0] not in chosen} - (
        found.passed_over - found.requeued
    )
    lowest = state.settings.scale.grades[0]
    return selection.match(grades, lowest, candidates(), waiting, state.contents.query_ids)


def marked(events: Sequence[Event], batch: selection.Batch) -> list[Event]:
    return selection.marked(events, batch, uuid.uuid4().hex)
