"""Earlier comparisons' grades for the same query and the same text."""

from collections.abc import Iterator
from dataclasses import replace

from judging.core.alignment import plain_text
from judging.core.diffset import Pair
from judging.core.grades import MODEL, Event
from judging.state.comparison import State, load_state
from judging.state.workload import Workload, workload_of
from storage import fingerprints
from storage.repositories import comparisons, events
from storage.workspace import Workspace

NOTHING_REUSED = (
    "No earlier grade fits. Reuse needs the same query text, document text and scale, "
    "so give both comparisons the same --queries and --docs."
)


def with_offer(workspace: Workspace, state: State) -> Workload:
    """The workload, with the number of queued pairs that reuse would spare."""
    offered = {event.pair for event in copies_for(workspace, state)}
    reusable = sum(pair in offered for pair in state.queued()) if offered else 0
    return replace(workload_of(state), reusable=reusable)


def copies_for(workspace: Workspace, state: State) -> list[Event]:
    """For each ungraded pair of the whole pool, the events that decide it in the newest comparison that has it."""
    wanted: dict[tuple[str, ...], list[Pair]] | None = None
    copies = []
    for earlier in _earlier(workspace, state):
        if wanted is None:
            wanted = {}
            for pair in state.ungraded("union"):
                wanted.setdefault(_sameness(state, pair), []).append(pair)
        for pair, standing in earlier.standings.items():
            if standing.deciders and (
                standing.deciders[0].source != MODEL or state.settings.count_model_grades
            ):
                for match in wanted.pop(_sameness(earlier, pair), ()):
                    copies += [_copy(event, match, earlier.record.version) for event in standing.deciders]
    known = {event.request_id for event in state.events}
    return [copy for copy in copies if copy.request_id not in known]


def _earlier(workspace: Workspace, state: State) -> Iterator[State]:
    if not workspace.exists():
        return
    with workspace.database.transaction() as connection:
        records, graded = comparisons.newest_first(connection), events.counts(connection)
    for record in records:
        scale = tuple(level["grade"] for level in record.settings["scale"])
        if record.uid != state.record.uid and record.uid in graded and scale == state.settings.scale.grades:
            yield load_state(workspace, record.name)


def _sameness(state: State, pair: Pair) -> tuple[str, ...]:
    """Texts decide, since ids get reused. Ids stand in only where there is no text."""
    query = plain_text(state.contents.queries[pair[0]].text)
    text_hash = state.contents.text_hashes.get(pair, "")
    return query, "" if query else pair[0], text_hash, "" if text_hash else pair[1]


def _copy(event: Event, pair: Pair, version: str) -> Event:
    return event._replace(
        request_id=fingerprints.of_value(["reuse", event.request_id, *pair]),
        query_id=pair[0],
        doc_id=pair[1],
        origin=event.origin or version,
        seconds=None,
    )
