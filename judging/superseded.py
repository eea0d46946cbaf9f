"""Released functions that nothing here calls any longer, over today's mechanisms. Reached through the aliases."""

from dataclasses import replace
from typing import NamedTuple

from judging.core.grades import Event
from judging.core.settings import IDS
from judging.state.comparison import State
from judging.state.offers import with_pool
from storage.workspace import Workspace


class Change(NamedTuple):
    """The first four fields of a `QueryScore`."""

    query_id: str
    baseline: float
    candidate: float
    delta: float


def copies_for(workspace: Workspace, state: State) -> list[Event]:
    """For each ungraded pair, the events that would decide it if the comparison drew on the pool."""
    drawing = with_pool(workspace, replace(state, settings=replace(state.settings, pool=IDS)))
    return [event for pair in state.ungraded("union") for event in drawing.standing(pair).deciders]
