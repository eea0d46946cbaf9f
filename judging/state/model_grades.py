"""What models have given a comparison: the opinions that guide it, and the counted grades that want checking."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from judging.errors import some
from judging.evaluation.diffset import Pair
from judging.evaluation.evidence import nested
from judging.evaluation.grades import UNTOUCHED, Standing
from judging.evaluation.guides import CLOSEST, NO_GUIDE, Guide, choose, guides_in
from judging.evaluation.measures import Grades
from judging.evaluation.settings import Settings
from judging.state.contents import Contents

# Enough for any score, and few enough for a manifest.
_DIGITS = 6


@dataclass(frozen=True, eq=False)
class ModelGrades:
    standings: Mapping[Pair, Standing]
    settings: Settings
    contents: Contents

    @cached_property
    def guides(self) -> Mapping[str, Guide]:
        return guides_in(self.standings)

    @cached_property
    def guide(self) -> Guide | None:
        return choose(self.guides, self.standings, self.settings.guide)

    @cached_property
    def opinions(self) -> Grades:
        """The guide's, for the forecast and for an export's manifest alike. Failing one, the base's model grades."""
        if self.settings.guide == NO_GUIDE:
            return {}
        base, to_check = self.contents.base, self.contents.to_check
        given = self.guide.values if self.guide else {pair: base[pair[0]][pair[1]] for pair in to_check}
        values = self.with_twins(given) if given else {}
        listed = filter(self.contents.in_pool, sorted(values))
        return nested({pair: float(f"{values[pair]:.{_DIGITS}g}") for pair in listed})

    @cached_property
    def unchecked(self) -> frozenset[Pair]:
        """The listed pairs whose grade counts and is a model's, be it in the base qrels or given here."""
        contents, standings = self.contents, self.standings
        pairs = {pair for pair in contents.to_check if standings.get(pair, UNTOUCHED).grade is None}
        if self.settings.count_model_grades:
            pairs.update(pair for pair, standing in standings.items() if standing.rests_on_model)
        if pairs:
            pairs.update(twin for twin, first in contents.twins.items() if first in pairs)
        return frozenset(filter(contents.in_pool, pairs))

    def with_twins(self, values: Mapping[Pair, float]) -> dict[Pair, float]:
        """Chunks with the same text share what is known of one of them."""
        twins = self.contents.twins
        return {**values, **{twin: values[first] for twin, first in twins.items() if first in values}}

    def caveats(self) -> list[str]:
        wanted = self.settings.guide
        if wanted in (CLOSEST, NO_GUIDE) or wanted in self.guides:
            return []
        instead = f"{self.guide.labeller} guides instead" if self.guide else "nothing guides the forecast"
        known = f" There are: {some(self.guides)}." if len(self.guides) > 1 else ""
        return [f"No model named {wanted!r} has grades that stand here, so {instead}.{known}"]
