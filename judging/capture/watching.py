"""Watching the index during a capture. One that is emptied or rebuilt would pass for a worse ranking."""

import time
from collections import Counter
from collections.abc import Sequence

from judging.capture.recordings import Recording
from judging.errors import JudgingError
from judging.inputs.indexes import differ_greatly, index_change
from storage.formats.run_folders.manifests import IndexState

_SECONDS_BETWEEN_LOOKS = 10
# Counting can be slow, so looks take a second and then at most this share of the capture's time.
_SHARE_OF_TIME = 0.1
_EMPTY_IN_A_ROW = 2


class IndexWatch:
    """Making it takes the first look."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        self._recordings = recordings
        # For each index that changed a little, how.
        self.drift: dict[Recording, str] = {}
        self._empty: Counter[Recording] = Counter()
        self._last_found: dict[Recording, str] = {}
        self._started = self._looked_at = time.monotonic()
        self._spent = 0.0
        self.look()

    def look(self) -> list[IndexState | None]:
        """Each configuration's index. One that several share is looked up once."""
        start = time.monotonic()
        one_each = {one.configuration.address: one.configuration for one in self._recordings}
        by_address = {address: configuration.index() for address, configuration in one_each.items()}
        states = [by_address[one.configuration.address] for one in self._recordings]
        for recording, now in zip(self._recordings, states, strict=True):
            first = recording.first_index = recording.first_index or now
            if change := index_change(first, now):
                if differ_greatly(first, now):
                    raise self._spoilt(f"The index changed during the capture: {change}.")
                self.drift[recording] = change
        self._looked_at = time.monotonic()
        self._spent += self._looked_at - start
        return states

    def after(self, recording: Recording, query_id: str, query: str) -> None:
        """Looks now and then, and when the results dry up, since a rebuilt index is whole again by the end."""
        if recording.hits[query_id]:
            self._last_found[recording], self._empty[recording] = query, 0
        else:
            self._empty[recording] += 1
        now, empty = time.monotonic(), self._empty[recording]
        if recording.first_index is None:
            # Nothing tells of the index, but a query that found something should still do so.
            earlier = self._last_found.get(recording)
            if empty == _EMPTY_IN_A_ROW and earlier and not recording.configuration.ask(earlier).hits:
                raise self._spoilt(
                    f"The index seems to have been emptied during the capture: {earlier!r} no longer finds anything."
                )
        elif self._spent < 1 + _SHARE_OF_TIME * (now - self._started) and (
            empty in (1, _EMPTY_IN_A_ROW) or now - self._looked_at > _SECONDS_BETWEEN_LOOKS
        ):
            self.look()

    def finish(self) -> list[IndexState | None]:
        states = self.look()
        for recording, index in zip(self._recordings, states, strict=True):
            if index and index.documents == 0 and not any(recording.hits.values()):
                raise self._spoilt("The index holds no documents.")
        return states

    def _spoilt(self, what: str) -> JudgingError:
        # Nothing tells which answers came before the fault, so going on from them would keep it.
        for recording in self._recordings:
            recording.journal.discard()
        return JudgingError(
            f"{what} Its results would pass for a ranking, so none were kept. "
            "Once the index is whole, run the same capture again.",
            code="index_changed",
        )
