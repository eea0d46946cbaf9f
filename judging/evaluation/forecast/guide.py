"""A model's grades or scores, as one more thing that is known of each pair. People's grades say what it is worth."""

from dataclasses import dataclass, replace

import numpy as np

from judging.evaluation.forecast.design import FOUND, MODERATE, NARROW, SLIGHT, Design
from judging.evaluation.measures import Floats, Grades
from judging.evaluation.slots import PairTable

# In standard deviations of the guide.
_FURTHEST = 3
# The guide is as likely to be worthless, which leaves its effects this share of their spread, as to be useful.
_WORTHLESS = 0.1


@dataclass(frozen=True)
class Guide:
    opinions: Grades
    centre: float
    spread: float

    @classmethod
    def of(cls, opinions: Grades) -> "Guide | None":
        """None for opinions that tell no pair from another."""
        values = np.sort([value for row in opinions.values() for value in row.values()])
        if not len(values) or values[0] == values[-1]:
            return None
        return cls(opinions, float(values.mean()), float(values.std()))

    def added_to(self, design: Design, slots: PairTable) -> Design:
        """The effects for which run is better stay as wide as they were, to absorb a lean towards one run."""
        shape, prior = design.own.shape[:3], design.prior
        given = [self.opinions.get(query_id, {}).get(doc_id, np.nan) for query_id, doc_id in slots.pairs]
        standard = (slots.spread(given)[..., None] - self.centre) / self.spread
        missing = np.isnan(standard)
        score = np.where(missing, 0, standard).clip(-_FURTHEST, _FURTHEST)
        curve = np.where(missing, 0, score**2 - 1)
        advantage = design.shared[..., -prior.uneven_count - 1]
        # Each with the centre and the spread of its effect, if the guide is useful.
        effects = [
            (score, MODERATE, NARROW),
            *((score * step, 0, SLIGHT) for step in np.eye(shape[2])),
            (curve, 0, SLIGHT),
            (curve * np.linspace(-1, 1, shape[2]), 0, SLIGHT),
            (missing, 0, MODERATE),
            (missing * advantage, 0, NARROW),
        ]
        columns = np.stack([np.broadcast_to(column, shape) for column, _, _ in effects], axis=-1)
        centres, spreads = np.array([effect[1:] for effect in effects]).T
        return Design(
            shared=_inserted(design.shared, columns),
            own=np.concatenate([design.own, columns[..., :1]], axis=-1),
            prior=replace(
                prior,
                shared_spreads=_either(prior.shared_spreads, _WORTHLESS * spreads, spreads),
                shared_means=_either(0 * prior.shared_spreads, 0 * centres, centres),
                shared_odds=np.tile(prior.shared_odds, 2),
                own_kinds=np.r_[prior.own_kinds, len(prior.own_spread)],
                own_spread=np.r_[prior.own_spread, SLIGHT],
            ),
        )


def _inserted(table: Floats, columns: Floats) -> Floats:
    """Both ends of the shared effects have a meaning, so new ones go between."""
    return np.concatenate([table[..., : FOUND + 1], columns, table[..., FOUND + 1 :]], axis=-1)


def _either(rows: Floats, worthless: Floats, useful: Floats) -> Floats:
    return np.concatenate([_inserted(rows, np.tile(added, (len(rows), 1))) for added in (worthless, useful)])
