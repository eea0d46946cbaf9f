"""The pool's grades as a bundle carries them: as copies, since its reader may not have their originals.

Merged logs only grow. So a copy that an earlier bundle carried, and that no longer stands, travels with its undoing.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from judging.evaluation.grades import UNDO, Event
from judging.state.log import Log
from judging.state.pool import SNAPSHOT_PREFIX, Drawn, identity
from storage import fingerprints
from storage.workspace.repositories import pool


def undoing(copy: Event) -> Event:
    """The same on every machine. Its origin tells it from a person's undo."""
    request_id = "undo-" + fingerprints.of_text(copy.request_id)
    return Event(
        request_id,
        UNDO,
        copy.labeller,
        copy.recorded_at,
        *copy.pair,
        target=copy.request_id,
        origin=copy.origin,
    )


def sent(log: Log) -> list[Event]:
    return list(map(Event._make, pool.snapshot_of(log.connection, log.record.uid)))


def take(log: Log) -> list[Event]:
    """What a bundle carries besides the log. It is remembered for the next one."""
    before = sent(log)
    events = _brought_up_to_date(before, log.logged, log.drawn)
    if (without_notes := [event._replace(note="") for event in events]) != before:
        pool.put_snapshot(log.connection, log.record.uid, without_notes)
    return events


def _brought_up_to_date(sent: Sequence[Event], logged: Mapping[str, Event], drawn: Drawn) -> list[Event]:
    pooled = {identity(one.event): one.event for one in drawn.pooled.values()}
    sent = [event for event in sent if event.request_id not in logged]
    undone = {event.target for event in (*logged.values(), *sent)}
    copies = [event for event in (*drawn.yielding.values(), *sent) if event.kind != UNDO]
    standing = [copy for copy in copies if copy.request_id not in undone]
    gone = [undoing(copy) for copy in standing if identity(copy) not in pooled]
    carried = set(map(identity, standing))
    # A grade that was withdrawn and brought back needs a copy of its own.
    before = Counter(identity(event) for event in (*logged.values(), *sent) if event.origin)
    new = [
        event._replace(request_id=SNAPSHOT_PREFIX + fingerprints.of_value([key, before[key]]))
        for key, event in sorted(pooled.items())
        if key not in carried
    ]
    noted = [
        event._replace(note=pooled[identity(event)].note) if identity(event) in pooled else event
        for event in sent
    ]
    return [*noted, *gone, *new]
