"""The labeller's job: being handed pairs, and having grades saved."""

from judging.workflows.labelling.api import Brief, Labelling, OwnGrade
from judging.workflows.labelling.cards import Card
from judging.workflows.labelling.entries import Receipt
from judging.workflows.labelling.files import Recorded
from judging.workflows.labelling.handouts import Handout, Progress
from judging.workflows.labelling.listing import Queue

__all__ = ["Brief", "Card", "Handout", "Labelling", "OwnGrade", "Progress", "Queue", "Receipt", "Recorded"]
