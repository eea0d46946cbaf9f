"""Answers one request from a grading tab. It is untrusted, and has no say in whose tab it is."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from judging import JudgingError, StorageError

if TYPE_CHECKING:
    from judging.judgments.labelling import Brief, Card
    from judging.workbench import Workbench

# Enough for the fastest typist to stay ahead of a slow server, and to work on through a short outage.
PREFETCH = 20
# Cards go out in batches, since each refill writes a claim and reads texts.
REFILL_BELOW = 10
HISTORY_PAGE = 50
MAX_LISTED = 500
# The usual error for an unknown name lists the other comparisons, which a labeller must not learn.
NOT_HERE = "This link's comparison is not in the app's workspace. Tell whoever runs the app."


def answer(workbench: "Workbench", comparison: str, labeller: str, request: object) -> dict[str, Any]:
    """Saves the request's entries and refills its queue. What was done before a failure is still reported."""
    asked: Mapping[str, Any] = request if isinstance(request, Mapping) else {}
    reopen, offset = asked.get("reopen"), asked.get("history")
    holding = _listed(asked.get("holding"), str)
    reply: dict[str, Any] = {}
    labelling = workbench.labelling
    try:
        if entries := _listed(asked.get("entries"), dict):
            receipt = labelling.submit(comparison, labeller, entries)
            reply["saved"] = list(receipt.saved)
            # Another workspace may have taken over the port. A refusal from it would make the tab drop good grades.
            if receipt.rejected and labelling.brief(comparison).uid != asked.get("uid"):
                return {**reply, "error": NOT_HERE}
            reply["rejected"] = dict(receipt.rejected)
        count = len(holding) if REFILL_BELOW <= len(holding) < PREFETCH else PREFETCH
        handout = labelling.hand_out(comparison, labeller, holding, count, hurried=True)
        reply["progress"] = asdict(handout.progress)
        reply["order"] = [card.pair for card in handout.cards]
        reply["cards"] = _sent(
            workbench, comparison, [card for card in handout.cards if card.pair not in holding]
        )
        if asked.get("edition", handout.edition) != handout.edition:
            reply["instructions"] = instructions(labelling.brief(comparison))
        if isinstance(offset, int) and 0 <= offset < 2**31:
            rows = labelling.own_grades(comparison, labeller, limit=HISTORY_PAGE + 1, offset=offset)
            page, more = [asdict(row) for row in rows[:HISTORY_PAGE]], len(rows) > HISTORY_PAGE
            reply["history"] = {"offset": offset, "size": HISTORY_PAGE, "rows": page, "more": more}
        if isinstance(reopen, str):
            try:
                reply["reopened"] = _sent(
                    workbench, comparison, [labelling.card(comparison, labeller, reopen)]
                )[0]
            except JudgingError as error:
                reply["not_reopened"] = str(error)
    except StorageError as error:
        reply["error"] = str(error)
    except JudgingError:
        reply["error"] = NOT_HERE
    return reply


def instructions(brief: "Brief") -> dict[str, Any]:
    levels = [asdict(level) for level in brief.scale.levels]
    return {"levels": levels, "guidelines": brief.guidelines, "edition": brief.edition}


def _sent(workbench: "Workbench", comparison: str, cards: Sequence["Card"]) -> list[dict[str, Any]]:
    """A stored picture travels inside its card, so it has no address of its own to be fetched from."""
    thumbnails = workbench.comparisons.thumbnails(comparison, [card.picture for card in cards])
    sent = [asdict(card) for card in cards]
    for fields, picture in zip(sent, (card.picture for card in cards), strict=True):
        if picture:
            url = picture.source if picture.state == "remote" else thumbnails.get(picture.source)
            host = picture.source if picture.state == "blocked" else None
            fields["picture"] = {"state": picture.state, "url": url, "host": host}
    if ballots := [card for card in cards if card.is_ballot]:
        for fields, sides in zip(sent, workbench.labelling.sides(comparison, ballots), strict=True):
            fields |= {"text": "", "sides": [side._asdict() for side in sides]}
    return sent


def _listed(value: object, kind: type) -> list[Any]:
    return [item for item in value[:MAX_LISTED] if isinstance(item, kind)] if isinstance(value, list) else []
