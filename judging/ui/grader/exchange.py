"""Answers one request from a grading tab. It is untrusted, and has no say in whose tab it is."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from judging import ERRORS, JudgingError

if TYPE_CHECKING:
    from judging.workbench import Workbench

# Enough for the fastest typist to stay ahead of a slow server, and to work on through a short outage.
PREFETCH = 15
HISTORY_PAGE = 50
MAX_LISTED = 500


def answer(workbench: "Workbench", comparison: str, labeller: str, request: object) -> dict[str, Any]:
    """Saves the request's entries and refills its queue. What was done before a failure is still reported."""
    asked: Mapping[str, Any] = request if isinstance(request, Mapping) else {}
    serial, reopen, offset = asked.get("serial"), asked.get("reopen"), asked.get("history")
    holding = _listed(asked.get("holding"), str)
    reply: dict[str, Any] = {"serial": serial if isinstance(serial, str) else None}
    labelling = workbench.labelling
    try:
        if entries := _listed(asked.get("entries"), dict):
            receipt = labelling.submit(comparison, labeller, entries)
            reply |= {"saved": list(receipt.saved), "rejected": dict(receipt.rejected)}
        handout = labelling.hand_out(comparison, labeller, holding=holding, count=PREFETCH)
        reply["progress"] = asdict(handout.progress)
        reply["order"] = [card.pair for card in handout.cards]
        reply["cards"] = [asdict(card) for card in handout.cards if card.pair not in holding]
        if isinstance(offset, int) and 0 <= offset < 2**31:
            rows = labelling.own_grades(comparison, labeller, limit=HISTORY_PAGE + 1, offset=offset)
            page = [asdict(row) for row in rows[:HISTORY_PAGE]]
            reply["history"] = {
                "offset": offset,
                "size": HISTORY_PAGE,
                "rows": page,
                "more": len(rows) > len(page),
            }
        if isinstance(reopen, str):
            try:
                reply["reopened"] = asdict(labelling.card(comparison, labeller, reopen))
            except JudgingError as error:
                reply["not_reopened"] = str(error)
    except ERRORS as error:
        reply["error"] = str(error)
    return reply


def _listed(value: object, kind: type) -> list[Any]:
    return [item for item in value[:MAX_LISTED] if isinstance(item, kind)] if isinstance(value, list) else []
