"""A sample of a log's queries, and how much of the traffic it speaks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from storage.formats.records import Query, Reading
from storage.formats.retrieval.query_samples import sample_bytes


class Stratum(NamedTuple):
    name: str
    # In the log.
    queries: int
    searches: int
    fewest_searches: int
    most_searches: int
    # In the sample.
    sampled: int


@dataclass(frozen=True)
class QuerySample:
    queries: Mapping[str, Query]
    strata: Sequence[Stratum]
    # In the whole log, blank ones apart.
    searches: int
    distinct: int
    # The searches for the very queries of the sample.
    sampled_searches: int
    seed: int
    reading: Reading
    warnings: tuple[str, ...]
    # The rare queries that were left out because they look personal.
    personal: int = 0

    @property
    def how_read(self) -> str:
        columns = self.reading.columns
        named = ", ".join(f"the {role.replace('_', ' ')} from {name!r}" for role, name in columns.items())
        each = "" if columns.keys() & {"count", "search_id"} else " Each row is one search."
        return f"Read as {self.reading.layout}, with {named}.{each}"

    @property
    def traffic_covered(self) -> float:
        """The share of all searches that were for a query of the sample."""
        return self.sampled_searches / self.searches

    @property
    def traffic_represented(self) -> float:
        """The share that the weights stand for: all, but for queries left out as rare."""
        return sum(stratum.searches for stratum in self.strata) / self.searches

    @property
    def headline(self) -> str:
        return (
            f"Sampled {len(self.queries):,} of {self.distinct:,} distinct queries. They make up "
            f"{self.traffic_covered:.1%} of the {self.searches:,} searches, and with their weights they stand "
            f"for {self.traffic_represented:.1%}."
        )

    def table(self) -> list[dict[str, str]]:
        """A row for each stratum, for people to read."""
        return [
            {
                "Stratum": one.name,
                "Times searched": " to ".join(
                    dict.fromkeys(f"{n:,}" for n in (one.fewest_searches, one.most_searches))
                ),
                "Queries": f"{one.queries:,}",
                "Traffic": f"{one.searches / self.searches:.1%}",
                "Sampled": f"{one.sampled:,}",
            }
            for one in self.strata
        ]

    def as_file(self, name: str) -> bytes:
        """In the format that the name's ending stands for."""
        return sample_bytes(name, self.queries)

    def to_json(self) -> dict[str, Any]:
        return {
            "queries": len(self.queries),
            "distinct": self.distinct,
            "searches": self.searches,
            "traffic_covered": self.traffic_covered,
            "traffic_represented": self.traffic_represented,
            "strata": [stratum._asdict() for stratum in self.strata],
            "personal": self.personal,
            "seed": self.seed,
            "columns": dict(self.reading.columns),
            "warnings": list(self.warnings),
        }
