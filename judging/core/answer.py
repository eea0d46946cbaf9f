"""Did it get better? The answer to a comparison's margin."""

from dataclasses import dataclass

from judging.core.settings import Settings
from judging.core.settling import Outlook, Settlement

BETTER, WORSE, WITHIN_MARGIN, NOT_KNOWN = VERDICTS = ("better", "worse", "within the margin", "not known yet")


@dataclass(frozen=True)
class Answer:
    verdict: str
    # "bounds" if no grading of the rest can change it, "forecast" if that is only likely.
    basis: str | None
    # Within the margin, but more grades could still show a gain beyond it.
    may_be_better: bool
    # That the measure does not fall by more than the margin.
    probability: float | None
    labels_needed: int


def margin_holds(outlook: Outlook, settings: Settings) -> Settlement:
    return outlook.settle(settings.main_measure, -settings.margin, confidence=settings.confidence)


def answer_of(outlook: Outlook, settings: Settings) -> Answer:
    floor = margin_holds(outlook, settings)
    if not floor.holds:
        verdict = NOT_KNOWN if floor.holds is None else WORSE
        return Answer(verdict, floor.basis, False, floor.probability, floor.labels_needed)
    ceiling = outlook.settle(
        settings.main_measure, settings.margin, at_least=False, confidence=settings.confidence
    )
    if ceiling.holds is False:
        return Answer(BETTER, ceiling.basis, False, floor.probability, 0)
    basis = "forecast" if "forecast" in (floor.basis, ceiling.basis) else "bounds"
    return Answer(WITHIN_MARGIN, basis, ceiling.holds is None, floor.probability, 0)
