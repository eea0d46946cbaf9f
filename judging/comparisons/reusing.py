"""Offering the grades that other comparisons gave for the same query and the same text."""

from dataclasses import replace

from judging.errors import Message, Option
from judging.state.comparison import State
from judging.state.offers import offer_for
from judging.state.workload import Workload, workload_of
from storage.workspace.folder import Workspace

NOTHING_REUSED = Message(
    "No earlier grade fits. Reuse needs the same query text and description, document text and scale, "
    "so give both comparisons the same ",
    Option("queries"),
    " and ",
    Option("docs"),
    ".",
)


def with_offer(workspace: Workspace, state: State) -> Workload:
    """The workload, with the number of queued pairs that reuse would spare."""
    offer = offer_for(workspace, state)
    return replace(workload_of(state), reusable=offer.pairs, reusable_by_id=offer.by_id)
