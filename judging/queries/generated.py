"""The queries that a model wrote, or what writing them would take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, NamedTuple

from judging.errors import counted
from judging.evaluation.written_queries import KINDS, overlap, words_of
from storage.formats.retrieval.query_samples import written_bytes


class WrittenQuery(NamedTuple):
    query_id: str
    text: str
    stratum: str
    # The id of the document that the passage is from. It is no grade.
    source: str
    passage: str


class Kind(NamedTuple):
    name: str
    queries: int
    mean_words: float
    # The mean share of a query's words that its passage has too.
    overlap: float


def kinds_of(queries: Sequence[WrittenQuery]) -> dict[str, Kind]:
    return {
        name: Kind(
            name,
            len(own),
            fmean(len(words_of(one.text)) for one in own),
            fmean(overlap(one.text, one.passage) for one in own),
        )
        for name in KINDS
        if (own := [one for one in queries if one.stratum == name])
    }


@dataclass(frozen=True)
class GeneratedQueries:
    # Empty in a dry run.
    queries: Sequence[WrittenQuery]
    model: str
    # Where the passages go, as a sentence.
    destination: str
    dry_run: bool
    # In the corpus.
    documents: int
    # Those sent. In a dry run, those that are needed if no reply is dropped.
    requests: int
    most_requests: int
    # Replies that the model had given before.
    cached: int
    dropped: Mapping[str, int]
    # As the server counted them. In a dry run, an estimate.
    prompt_tokens: int
    completion_tokens: int
    # In a dry run, the first request's messages.
    example: str
    seed: int
    warnings: tuple[str, ...]

    @property
    def summary(self) -> str:
        cached = f" {counted(self.cached, 'reply', 'replies')} had been saved, at no cost." * bool(
            self.cached
        )
        tokens = f"{self.prompt_tokens:,} prompt tokens and {self.completion_tokens:,} completion tokens"
        if self.dry_run and not self.requests:
            return f"There is nothing to ask {self.model}.{cached}"
        if self.dry_run:
            return (
                f"{self.model} would read {counted(self.requests, 'passage')}: about {tokens}. A question that is "
                f"dropped costs another request, up to {self.most_requests:,} in all.{cached}"
            )
        sources = len({one.source for one in self.queries})
        causes = ", ".join(f"{cause}: {count:,}" for cause, count in self.dropped.items())
        dropped = f" Dropped {sum(self.dropped.values()):,} ({causes})." * bool(causes)
        return (
            f"{self.model} wrote {counted(len(self.queries), 'query', 'queries')} from {sources:,} of "
            f"{counted(self.documents, 'document')}{f', using {tokens}' * bool(self.requests)}.{dropped}{cached}"
        )

    def table(self) -> list[dict[str, str]]:
        """A row for each stratum, for people to read."""
        return [
            {
                "Stratum": kind.name,
                "Queries": f"{kind.queries:,}",
                "Mean words": f"{kind.mean_words:.1f}",
                "Words also in the passage": f"{kind.overlap:.0%}",
                "Example": next(one.text for one in self.queries if one.stratum == kind.name),
            }
            for kind in kinds_of(self.queries).values()
        ]

    def reviewed(self, texts: Mapping[str, str]) -> "GeneratedQueries":
        """Only the queries whose ids are given, in that wording. A blank one is struck out."""
        worded = (one._replace(text=" ".join(texts.get(one.query_id, "").split())) for one in self.queries)
        return replace(self, queries=[one for one in worded if words_of(one.text)])

    def as_file(self, name: str) -> bytes:
        """In the format that the name's ending stands for."""
        return written_bytes(name, [one[:4] for one in self.queries])

    def to_json(self) -> dict[str, Any]:
        plain = "model destination dry_run documents requests most_requests cached prompt_tokens completion_tokens"
        return {
            "generated": len(self.queries),
            "dropped": sum(self.dropped.values()),
            "dropped_as": dict(self.dropped),
            "strata": [kind._asdict() for kind in kinds_of(self.queries).values()],
            **{name: getattr(self, name) for name in (*plain.split(), "example", "seed")},
            "warnings": list(self.warnings),
        }
