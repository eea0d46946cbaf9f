"""What a tuning has done so far, saved after every step, and the queries that it sets aside."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct, structs

from judging.errors import JudgingError, Message, Option, counted
from judging.tuning.space import Space, Tried
from storage import fingerprints
from storage.formats.records import Query, QuerySet
from storage.workspace.folder import Workspace
from storage.workspace.repositories import tunings

TODAY = "today"
FEWEST_QUERIES = 5
_ERASED = "Its error went with an erasure, since it may have quoted the text."


class Plan(Struct, frozen=True):
    """What has to stay the same from one call to the next, for the trials to be comparable."""

    search: str
    settings: dict[str, Any]
    ranges: Space
    limits: dict[str, float]
    queries: str
    qrels: str | None
    holdout: float
    seed: int
    k: int | None
    depth: int


class Trial(Struct):
    # Of its run in the comparison.
    name: str
    settings: dict[str, Any]
    # Under the gate's names. None until it has been captured.
    costs: dict[str, float] | None = None
    error: str | None = None
    # The limits that it breaks.
    over: list[str] = []
    # The forecast of its delta against today's settings, as it stood when the trial last took part in a round.
    gain: float | None = None
    # Whether it belongs in the comparison.
    running: bool = True


class Test(Struct):
    """A winner against today's settings, on the held-out queries."""

    trial: str
    comparison: str


class Study(Struct):
    name: str
    plan: Plan
    # Hashes of the queries' wording, so that a study holds no text that an erasure would have to find.
    searched: list[str]
    held_out: list[str]
    # Today's settings come first.
    trials: list[Trial]
    # The most trials, and the most grades to ask for while searching.
    wanted: int
    budget: int
    # How many queries are searched on, and how many are held out.
    sizes: tuple[int, int]
    # How many of the latter had been used by another tuning, when this one first tested a winner.
    reused: int
    # Of the comparison in which the trials are graded, once there is one.
    uid: str | None = None
    # Whether the latest trials still wait for their scores.
    round_is_open: bool = False
    # Whether the last round ended for want of grades, with the leaders still close.
    out_of_grades: bool = False
    # Whether every setting has been tried.
    is_exhausted: bool = False
    winner: str | None = None
    tests: list[Test] = []
    # The queries that earlier tunings of this name chose or tested a winner on.
    spent: list[str] = []
    # The labellers whose grades the trials were scored without.
    withdrawn: list[str] = []
    warnings: list[str] = []

    @property
    def today(self) -> Trial:
        return self.trials[0]

    @property
    def candidates(self) -> list[Trial]:
        return self.trials[1:]

    @property
    def tried(self) -> Tried:
        return [(trial.settings, trial.gain) for trial in self.trials]

    @property
    def test(self) -> Test | None:
        return next((test for test in self.tests if test.trial == self.winner), None)

    @property
    def used(self) -> set[str]:
        """The queries that have had a say in some choice of settings."""
        return {*self.spent, *(self.searched if self.uid else ()), *(self.held_out if self.tests else ())}

    @property
    def searches_left(self) -> int:
        """At most. Each capture may ask one query twice, and a trial that fails is followed by one more search."""
        untried = self.wanted - len(self.candidates) if not self.is_exhausted else 0
        untried += sum(trial.running and trial.costs is None for trial in self.trials)
        return untried * (self.sizes[0] + 3) + 2 * (self.sizes[1] + 1) * (bool(untried) or not self.winner)

    @property
    def requests(self) -> str:
        return (
            f"{self.name} may send up to {self.searches_left:,} more requests, for {counted(self.wanted, 'trial')} "
            f"on {self.sizes[0]:,} queries and a test on {self.sizes[1]:,} held-out ones. An engine also gets "
            "retries, and a few checks of its index for each trial."
        )

    def trial(self, name: str) -> Trial:
        return next(trial for trial in self.trials if trial.name == name)


class Shelf:
    """A workspace's tunings."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def all(self) -> list[Study]:
        """Newest first."""
        if not self._workspace.exists():
            return []
        with self._workspace.database.transaction() as connection:
            return [_read(*row) for row in tunings.newest_first(connection)]

    def find(self, name: str) -> Study | None:
        return next((study for study in self.all() if study.name == name), None)

    def save(self, study: Study) -> None:
        remarks = _Remarks({one.name: one.error for one in study.trials if one.error}, study.warnings)
        trials = [structs.replace(one, error=one.error and _ERASED) for one in study.trials]
        parts = structs.replace(study, trials=trials, warnings=[]), remarks
        with self._workspace.database.transaction() as connection:
            tunings.put(
                connection, study.name, study.uid, *(msgspec.json.encode(one).decode() for one in parts)
            )

    def captures(self, name: str) -> Path:
        """For run folders until a comparison has taken them in. Any of them may be deleted at any time."""
        return self._workspace.captures / "tuning" / fingerprints.of_text(name)

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        file = self._workspace.path / f"tuning-{fingerprints.of_text(name)[:16]}.lock"
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(file).acquire(blocking=False)
        except Timeout:
            raise JudgingError(f"{name!r} is being tuned already. Wait for that to end.") from None
        with lock:
            yield


class _Remarks(Struct):
    # By trial.
    errors: dict[str, str] = {}
    warnings: list[str] = []


def _read(stored: str, stored_remarks: str | None) -> Study:
    study = msgspec.json.decode(stored, type=Study)
    remarks = msgspec.json.decode(stored_remarks or "{}", type=_Remarks)
    study.warnings = remarks.warnings
    for trial in study.trials:
        trial.error = remarks.errors.get(trial.name, trial.error)
    return study


def set_aside(query_set: QuerySet, share: float, seed: int) -> tuple[QuerySet, QuerySet]:
    """The queries to search on, and the held-out ones. Each stratum gives its share, and repeats stay together."""
    if not 0 < share < 1:
        raise JudgingError(
            Message("Give ", Option("holdout"), " as a share above 0 and below 1, such as 0.3.")
        )
    strata = {query.wording_hash: query.stratum for query in query_set.queries.values()}
    order = sorted(strata, key=lambda key: (strata[key], fingerprints.of_value([seed, key])))
    held = {key for place, key in enumerate(order) if round((place + 1) * share) > round(place * share)}
    if min(len(held), len(order) - len(held)) < FEWEST_QUERIES:
        raise JudgingError(
            Message(
                f"Of {counted(len(order), 'different query', 'different queries')}, {len(held)} would be held out, "
                f"and each part needs at least {FEWEST_QUERIES}. Give more queries, or change ",
                Option("holdout"),
                ".",
            )
        )

    def part(is_held: bool, chance: float) -> QuerySet:
        queries: Mapping[str, Query] = {
            # Even a query that a sample took with certainty is in this part only by chance.
            query_id: replace(query, chance=query.chance and query.chance * chance)
            for query_id, query in query_set.queries.items()
            if (query.wording_hash in held) == is_held
        }
        name = f"{query_set.reading.name}-{'held-out' if is_held else 'searched'}"
        return replace(query_set, queries=queries, reading=replace(query_set.reading, name=name, warnings=()))

    return part(False, 1 - share), part(True, share)
