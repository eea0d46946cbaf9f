"""Sharing the queue out. A labeller gets a query's pairs together, whichever run they come from."""

import time
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import chain, islice, takewhile

from judging.evaluation.backlog import blind_order, by_query
from judging.evaluation.diffset import Pair
from judging.judgments.labelling.cards import Card
from judging.judgments.labelling.plans import Plan
from judging.state import pace
from judging.state.log import Log
from storage.workspace.repositories.claims import Claim

CLAIM_SECONDS = 300.0
_RENEW_AFTER = 0.2
_MOST_HELD = 500


@dataclass(frozen=True)
class Progress:
    # Pairs in scope that have a grade that counts, from any person. Results may add a model's.
    done: int
    # Pairs that this labeller could still answer, those held by others included.
    remaining: int
    mine: int
    # Pairs that this labeller could not judge, and that still have no grade.
    skipped: int
    held_by_others: int
    seconds_left: float
    # The margin is settled. Which way is not told. None if that has yet to be checked again.
    may_stop: bool | None
    # The pairs in scope. They are the same for every labeller.
    total: int = 0
    withdrawn: bool = False


@dataclass(frozen=True)
class Handout:
    cards: tuple[Card, ...]
    progress: Progress
    # As in the `Brief`.
    edition: str = ""


def claim(
    log: Log, plan: Plan, labeller: str, holding: Sequence[str], count: int
) -> tuple[list[Pair], Progress]:
    """At least `count` pairs where there are so many, since a query's group is never split."""
    now, backlog = time.time(), log.backlog
    mine = log.claims.get(labeller, Claim(0, []))
    others = {
        who: backlog.open_to(who, held.pairs)
        for who, held in log.claims.items()
        if who != labeller and held.expires_at > now
    }
    taken = {query_id for pairs in others.values() for query_id, _ in pairs}
    tokens = log.contents.pair_by_token
    in_hand = [tokens[one] for one in islice(holding, _MOST_HELD) if isinstance(one, str) and one in tokens]

    def available(pairs: Sequence[Pair]) -> list[Pair]:
        return [pair for pair in backlog.open_to(labeller, pairs) if pair[0] not in taken]

    # A query that was asked for comes straight after the pair on screen, before whatever was handed out earlier.
    asked_for = takewhile(lambda group: group[0][0] in log.settings.whole_queries, plan.groups)
    picked: list[Pair] = next(filter(None, map(available, asked_for)), [])
    chosen = dict.fromkeys(available([*in_hand[:1], *picked, *in_hand, *mine.pairs]))
    groups = _groups(log, plan, labeller, taken)
    while len(chosen) < count and (group := next(groups, None)):
        chosen.update(dict.fromkeys(available(group)))
    pairs = list(chosen) or _take_over(log, labeller, others)

    # Answered pairs may stay in the stored claim, since everyone who reads it passes over them.
    changed = set(pairs) != set(backlog.open_to(labeller, mine.pairs))
    # A tab that only asks again, with nothing graded, lets its claim run out.
    at_work = pairs != mine.pairs or (pairs and not holding)
    if changed or (at_work and mine.expires_at < now + (1 - _RENEW_AFTER) * CLAIM_SECONDS):
        log.put_claim(labeller, Claim(now + CLAIM_SECONDS, pairs))
    held = set(backlog.open_to(labeller, chain.from_iterable(others.values())))
    return pairs, _progress(log, plan, labeller, len(held - set(pairs)))


def _groups(log: Log, plan: Plan, labeller: str, taken: Set[str]) -> Iterator[Sequence[Pair]]:
    backlog, seed = log.backlog, log.record.uid
    yield from by_query(backlog.first_for(labeller))
    for group in plan.groups:
        if group[0][0] not in taken and (fresh := [pair for pair in group if backlog.is_fresh(pair)]):
            yield fresh
    # Pairs that were undone since the plan was made, then those that others left ungraded.
    yield from by_query(blind_order(seed, backlog.fresh()))
    yield from by_query(blind_order(seed, backlog.answered_by_others(labeller, second_opinion=False)))


def _take_over(log: Log, labeller: str, others: Mapping[str, Sequence[Pair]]) -> list[Pair]:
    """With nothing else left, a query that someone holds in reserve and has not begun."""
    for who, held in others.items():
        if held and held[-1][0] != held[0][0]:
            query_id = held[-1][0]
            pairs = [pair for pair in log.backlog.open_to(labeller, held) if pair[0] == query_id]
            if pairs:
                rest = [pair for pair in held if pair[0] != query_id]
                log.put_claim(who, Claim(log.claims[who].expires_at, rest))
                return pairs
    return []


def _progress(log: Log, plan: Plan, labeller: str, held_by_others: int) -> Progress:
    backlog, answers = log.backlog, log.answers_of.get(labeller, {})
    remaining = backlog.count_open_to(labeller)
    withdrawn = labeller in log.ledger.withdrawn
    second_opinion_wanted = next(backlog.answered_by_others(labeller, second_opinion=True), None) is not None
    return Progress(
        done=backlog.count_graded(),
        remaining=remaining,
        mine=len(answers),
        skipped=0 if withdrawn else backlog.count_ungraded(passed_by=labeller),
        held_by_others=held_by_others,
        seconds_left=remaining
        * pace.seconds_per_pair(answer.seconds for answer in reversed(answers.values())),
        may_stop=plan.may_stop and not second_opinion_wanted,
        total=len(backlog),
        withdrawn=withdrawn,
    )
