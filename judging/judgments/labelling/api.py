"""The calls of `workbench.labelling`."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from judging.answers.reading import Side, sides_of
from judging.errors import Action, JudgingError, Message
from judging.evaluation.names import checked_name
from judging.evaluation.scale import Scale
from judging.judgments.labelling import batches, entries, files, handouts, listing
from judging.judgments.labelling.cards import Card, CardMaker
from judging.judgments.labelling.entries import Receipt
from judging.judgments.labelling.files import Recorded
from judging.judgments.labelling.handouts import Handout
from judging.judgments.labelling.listing import Queue
from judging.judgments.labelling.plans import Planner
from judging.state.comparison import load_state
from judging.state.log import Log, open_log
from judging.state.offers import Offer, offer_for
from storage import fingerprints
from storage.formats.records import DEFAULT_OPTIONS, ReadOptions, Source
from storage.workspace.folder import Workspace


@dataclass(frozen=True)
class Brief:
    name: str
    uid: str
    scale: Scale
    guidelines: str
    of_answers: bool = False

    @property
    def edition(self) -> str:
        """Changes with anything that a labeller is told."""
        return fingerprints.of_value([self.guidelines, str(self.scale)])


@dataclass(frozen=True)
class OwnGrade:
    request_id: str
    pair: str
    query: str
    title: str
    # None for "can't judge".
    grade: float | None
    note: str
    marks: str = ""


def _brief(log: Log) -> Brief:
    record, settings = log.record, log.settings
    return Brief(record.name, record.uid, settings.scale, settings.guidelines, record.of_answers)


class Labelling:
    """Apart from `queue`, nothing here tells of runs, ranks, scores or other people's grades."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._planner = Planner(workspace)
        self._cards = CardMaker()

    def brief(self, name: str) -> Brief:
        with open_log(self._workspace, name) as log:
            return _brief(log)

    def hand_out(
        self, name: str, labeller: str, holding: Sequence[str] = (), count: int = 10, *, hurried: bool = False
    ) -> Handout:
        """The next pairs, under a claim that expires. `holding` names those that the labeller has already.

        `hurried` does not wait for the advice to stop to be checked again, and then gives none.
        """
        labeller = checked_name("labeller", labeller)
        while True:
            with open_log(self._workspace, name) as log:
                if plan := self._planner.ready(log, hurried):
                    pairs, progress = handouts.claim(log, plan, labeller, holding, count)
                    break
            self._planner.prepare(log.record)
        return Handout(
            tuple(self._cards.make(log.contents, pairs, log.settings.image_hosts)[:count]),
            progress,
            _brief(log).edition,
        )

    def submit(self, name: str, labeller: str, outbox: Sequence[Mapping[str, Any]]) -> Receipt:
        """Saves each valid entry once, however often it is sent. Nothing in an entry is trusted."""
        labeller = checked_name("labeller", labeller)
        with open_log(self._workspace, name) as log:
            return entries.save(log, labeller, outbox)

    def own_grades(self, name: str, labeller: str, limit: int = 50, offset: int = 0) -> list[OwnGrade]:
        """The labeller's current answers, newest first."""
        with open_log(self._workspace, name) as log:
            answers = log.answers_of.get(checked_name("labeller", labeller), {})
            shown = list(islice(reversed(answers.values()), offset, offset + limit))
        cards = self._cards.make(log.contents, [answer.pair for answer in shown])
        return [
            OwnGrade(
                answer.request_id,
                card.pair,
                card.query,
                card.heading,
                answer.grade,
                answer.note,
                answer.marks,
            )
            for answer, card in zip(shown, cards, strict=True)
        ]

    def card(self, name: str, labeller: str, pair: str) -> Card:
        """A pair that the labeller has answered or may answer, to look at again."""
        labeller = checked_name("labeller", labeller)
        with open_log(self._workspace, name) as log:
            found = log.contents.pair_by_token.get(pair)
            if found is None or not (
                found in log.answers_of.get(labeller, ()) or log.backlog.is_open_to(labeller, found)
            ):
                raise JudgingError("That pair is not one of yours.")
        return self._cards.make(log.contents, [found], log.settings.image_hosts)[0]

    def sides(self, name: str, cards: Sequence[Card]) -> list[list[Side]]:
        """For each card with two answers, the left and the right."""
        with open_log(self._workspace, name) as log:
            contents = log.contents
        return sides_of(contents, [contents.pair_by_token[card.pair] for card in cards])

    def queue(
        self,
        name: str,
        limit: int | None = None,
        labeller: str | None = None,
        *,
        unread_by: str | None = None,
    ) -> Queue:
        """The pairs still to grade, in the order to grade them. It claims nothing.

        With `labeller`, also those that want this person's second opinion, or that others could not judge.
        `unread_by` leaves out those that the model of this name has graded.
        """
        state = load_state(self._workspace, name)
        queue, offer = listing.queue(state, limit, labeller, unread_by), offer_for(self._workspace, state)
        batches.remember(self._workspace, state, queue.pairs)
        if not offer.pairs:
            return queue
        offered = Message(
            offer.in_words,
            " To count those grades here, use ",
            Action("reuse", (shlex.quote(queue.name),)),
            ".",
        )
        return replace(queue, warnings=(offered, *queue.warnings))

    def offer(self, name: str) -> Offer:
        """How many queued pairs the pool has grades for, which nobody need grade again."""
        return offer_for(self._workspace, load_state(self._workspace, name))

    def record(
        self,
        name: str,
        source: Source,
        *,
        labeller: str,
        model: bool = False,
        ignore_extra: bool = False,
        overwrite: bool = False,
        dry_run: bool = False,
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> Recorded:
        """Saves the grades of a file, DataFrame or dict: all of them, or none.

        A row that would undo a newer answer is listed in `conflicts` instead, unless `overwrite` is set.
        `dry_run` saves nothing, and says what the file would do.
        """
        labeller = checked_name("labeller", labeller)
        return files.record(
            self._workspace, name, source, labeller, model, ignore_extra, options, overwrite, dry_run
        )

    def finish(self) -> None:
        """Waits for the queue's background planning, which would otherwise reopen a closed workspace."""
        self._planner.wait()
