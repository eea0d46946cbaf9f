"""What pregrading did, or would do."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from judging.display import Displayed
from judging.errors import counted


@dataclass(frozen=True)
class Pregraded(Displayed):
    name: str
    labeller: str
    # Where the texts go, as a sentence.
    destination: str
    dry_run: bool
    # The pairs that the model was to be asked about.
    pairs: int
    # Of those: the ones that it graded, and the ones that it did not.
    graded: int
    failed: int
    failures: Mapping[str, int]
    # Pairs that it had answered before, here or in another comparison, or that repeat another's texts.
    cached: int
    # Pairs of which it was shown only the beginning.
    cut: int
    without_text: int
    # Pairs beyond the limit.
    remaining: int
    # As the server counted them. In a dry run, an estimate.
    prompt_tokens: int
    completion_tokens: int
    # The first pair's messages, as they are sent.
    example: str
    warnings: tuple[str, ...]

    @property
    def summary(self) -> str:
        cached = f" {self.cached:,} had been answered before, and cost nothing." if self.cached else ""
        rest = f" {self.remaining:,} more lie beyond the limit." if self.remaining else ""
        if not self.pairs:
            return f"There is nothing to ask {self.labeller}.{cached}{rest}"
        tokens = f"{self.prompt_tokens:,} prompt tokens"
        if self.completion_tokens:
            tokens += f" and {self.completion_tokens:,} completion tokens"
        if self.dry_run:
            return f"{self.labeller} would read {counted(self.pairs, 'pair')}: about {tokens}.{cached}{rest}"
        failed = f", and failed on {self.failed:,}" if self.failed else ""
        return f"{self.labeller} graded {counted(self.graded, 'pair')}{failed}, using {tokens}.{cached}{rest}"

    def figures(self) -> dict[str, object]:
        return {"Dry run" if self.dry_run else "Result": self.summary, "Texts": self.destination}

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
