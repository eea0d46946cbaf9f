"""The grades that a comparison could take from the pool, and has not been asked to."""

from dataclasses import dataclass

from judging.errors import counted
from judging.evaluation.grades import Ledger
from judging.evaluation.settings import IDS
from judging.state.comparison import State
from judging.state.pool import PoolReader
from judging.state.pool_index import Access
from storage.workspace.folder import Workspace


@dataclass(frozen=True)
class Offer:
    """Queued pairs that `reuse` would spare."""

    pairs: int = 0
    # Those among them that lack a text, and match only by an id.
    by_id: int = 0

    @property
    def in_words(self) -> str:
        by_id = "All of them" if self.by_id == self.pairs else f"{self.by_id:,} of them"
        caution = f" {by_id} only by id, since a text is missing." if self.by_id else ""
        return f"Other comparisons have already graded {counted(self.pairs, 'queued pair')}.{caution}"


def offer_for(workspace: Workspace, state: State) -> Offer:
    settings = state.settings
    if settings.pool == IDS or not workspace.exists() or not (queued := set(state.queued())):
        return Offer()
    reader = PoolReader(state.record, settings.changed({"pool": IDS}), state.contents)
    pooled = [
        one for one in reader.read(Access.to(workspace), ()).pooled.values() if one.event.pair in queued
    ]
    ledger = Ledger(state.contents.text_hashes, settings.disagreements, settings.count_model_grades)
    ledger.add(one.event for one in pooled if one.event.labeller not in state.withdrawn)
    spared = {
        pair for pair, standing in ledger.standings.items() if standing.grade is not None or standing.votes
    }
    return Offer(len(spared), len(spared & {one.event.pair for one in pooled if one.by_id}))


def with_pool(workspace: Workspace, state: State) -> State:
    """For a comparison that is not stored as it stands here, such as a preview."""
    if not workspace.exists():
        return state
    logged = state.logged
    copies = {event.request_id for event in logged if event.origin}
    drawn = PoolReader(state.record, state.settings, state.contents).read(
        Access.to(workspace), [event for event in logged if copies & {event.request_id, event.target}]
    )
    return state if drawn == state.drawn else state.drawing(drawn)
