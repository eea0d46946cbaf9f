"""The labeller's job: being handed pairs, and having grades saved."""

from judging.judgments.labelling.api import Brief, Labelling, OwnGrade
from judging.judgments.labelling.cards import Card
from judging.judgments.labelling.entries import Receipt
from judging.judgments.labelling.files import Recorded
from judging.judgments.labelling.handouts import Handout, Progress
from judging.judgments.labelling.listing import Queue

__all__ = ["Brief", "Card", "Handout", "Labelling", "OwnGrade", "Progress", "Queue", "Receipt", "Recorded"]
