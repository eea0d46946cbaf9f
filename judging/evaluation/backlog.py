"""Who can still work on which pair: first grades, second opinions, and pairs that someone could not judge."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import chain, groupby
from typing import NamedTuple

from judging.evaluation.diffset import Pair
from judging.evaluation.grades import UNTOUCHED, Standing


class Need(NamedTuple):
    second_opinion: bool
    # Those who have answered already, and are not asked again.
    not_from: frozenset[str]
    skipped_once: bool = False


FRESH = Need(False, frozenset())


def in_overlap(seed: str, pair: Pair, share: float) -> bool:
    """Whether a pair is graded twice. The draw knows nothing of runs or ranks, and is the same on every machine."""
    if share <= 0:
        return False
    return int.from_bytes(hashlib.sha256(repr((seed, pair)).encode()).digest()[:6]) < share * 2**48


class Backlog:
    """The open work among the pairs in scope, kept up to date one pair at a time."""

    def __init__(
        self,
        pairs: Iterable[Pair],
        standings: Mapping[Pair, Standing],
        seed: str,
        overlap: float,
        unreadable: Set[Pair] = frozenset(),
    ) -> None:
        self._seed, self._overlap, self._unreadable = seed, overlap, unreadable
        self._needs: dict[Pair, Need | None] = dict.fromkeys(pairs)
        self._by_need: defaultdict[Need, dict[Pair, None]] = defaultdict(dict)
        self._beyond: set[Pair] = set()
        self._graded: set[Pair] = set()
        self._void: set[Pair] = set()
        self._last_extension: Set[Pair] | None = None
        for pair in self._needs:
            self.update(pair, standings.get(pair, UNTOUCHED))

    def extend_to(self, beyond: Set[Pair], standings: Mapping[Pair, Standing], held: Iterable[Pair]) -> None:
        """Takes in pairs beyond the scope, in place of earlier ones that nobody has answered or holds."""
        if beyond is self._last_extension:
            return
        self._last_extension = beyond
        for pair in self._beyond.difference(beyond, held):
            if standings.get(pair, UNTOUCHED) is UNTOUCHED:
                self._forget(pair)
                del self._needs[pair]
                self._beyond.remove(pair)
        for pair in sorted(beyond - self._needs.keys()):
            self._beyond.add(pair)
            self._needs[pair] = None
            self.update(pair, standings.get(pair, UNTOUCHED))

    def _forget(self, pair: Pair) -> None:
        self._graded.discard(pair)
        self._void.discard(pair)
        if (before := self._needs[pair]) is not None:
            del self._by_need[before][pair]
            if not self._by_need[before]:
                del self._by_need[before]

    def update(self, pair: Pair, standing: Standing) -> None:
        if pair not in self._needs:
            return
        self._forget(pair)
        self._needs[pair] = need = self._need(pair, standing)
        if need is not None:
            self._by_need[need][pair] = None
        if standing.grade is not None and not standing.rests_on_model:
            self._graded.add(pair)
        elif pair in self._unreadable and not standing.answers:
            self._void.add(pair)

    def _need(self, pair: Pair, standing: Standing) -> Need | None:
        if pair in self._unreadable:
            return None
        if standing is UNTOUCHED:
            return FRESH
        answered = frozenset(answer.labeller for answer in standing.answers + standing.withdrawn_answers)
        if standing.adjudication or len(standing.votes) > 1:
            return None
        # A model's grade, even one that is counted, still wants a person's.
        if not standing.votes:
            return Need(False, answered, skipped_once=len(standing.answers) == 1)
        return Need(True, answered) if in_overlap(self._seed, pair, self._overlap) else None

    def __len__(self) -> int:
        """The number of pairs in scope, open or not, less those that were erased before anyone answered."""
        return len(self._needs) - len(self._void)

    def count_graded(self) -> int:
        """Pairs with a person's grade that counts."""
        return len(self._graded)

    def is_open_to(self, labeller: str, pair: Pair) -> bool:
        return bool(self.open_to(labeller, [pair]))

    def open_to(self, labeller: str, pairs: Iterable[Pair]) -> list[Pair]:
        need_of = self._needs.get
        return [pair for pair in pairs if (need := need_of(pair)) and labeller not in need.not_from]

    def is_fresh(self, pair: Pair) -> bool:
        return self._needs.get(pair) == FRESH

    def count_open_to(self, labeller: str) -> int:
        return sum(len(pairs) for need, pairs in self._by_need.items() if labeller not in need.not_from)

    def count_ungraded(self, passed_by: str) -> int:
        """Pairs with no grade that this labeller has answered."""
        return sum(
            len(pairs)
            for need, pairs in self._by_need.items()
            if not need.second_opinion and passed_by in need.not_from
        )

    @property
    def has_fresh(self) -> bool:
        return FRESH in self._by_need

    def fresh(self) -> list[Pair]:
        """Pairs that nobody has answered."""
        return list(self._by_need.get(FRESH, ()))

    def first_for(self, labeller: str) -> list[Pair]:
        """Second opinions, so that an early stop has its overlap, and pairs that one other could not judge.

        Those hold the answer up. What two could not judge is not pressed on everyone else.
        """
        urgent = (
            pairs
            for need, pairs in self._by_need.items()
            if (need.second_opinion or need.skipped_once) and labeller not in need.not_from
        )
        return blind_order(self._seed, chain.from_iterable(urgent))

    def answered_by_others(self, labeller: str | None, *, second_opinion: bool) -> Iterator[Pair]:
        """Pairs that want a second opinion, or else pairs that others left ungraded."""
        for need, pairs in self._by_need.items():
            if need != FRESH and need.second_opinion == second_opinion and labeller not in need.not_from:
                yield from pairs


def by_query(pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
    """Runs of neighbouring pairs that share a query."""
    return (list(group) for _, group in groupby(pairs, key=lambda pair: pair[0]))


def blind_order(seed: str, pairs: Iterable[Pair]) -> list[Pair]:
    """Grouped by query, and shuffled within each."""
    return sorted(pairs, key=lambda pair: (pair[0], hashlib.sha256(repr((pair, seed)).encode()).digest()))
