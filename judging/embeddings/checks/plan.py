"""The fix plan: findings grouped by their likely cause, with causes ahead of their symptoms."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from judging.embeddings.checks.findings import Finding

# A production index that shares less than this with exact search gets a step.
ENOUGH_OVERLAP = 0.95
# The findings that explain others, and so lead their steps.
CAUSES = ("rogue_dimensions", "anisotropy")


@dataclass(frozen=True)
class Group:
    name: str
    cause: str
    first_change: str
    remeasure: str
    why_here: str
    fixes: tuple[str, ...] = ()


GROUPS = {
    1: Group(
        "broken_input",
        "Empty, repeated or stray texts went into the corpus.",
        "Drop zero rows and deduplicate. Read the texts behind any outliers.",
        "collapse, norms, outliers and duplicate_result_share.",
        "Broken rows distort every other finding.",
    ),
    2: Group(
        "dominant_coordinate",
        "One coordinate varies so much that it decides the cosine alone.",
        "Z-score each column, then normalise, in the corpus and the queries.",
        "rogue_dimensions, effective_rank and hubness.",
        "Until it is tamed, lengths, rank and hubs describe that one coordinate.",
        ("z-score",),
    ),
    3: Group(
        "metric",
        "Lengths differ, so cosine and dot product rank differently.",
        "Choose one metric. For cosine, normalise the rows.",
        "norms and metric_mismatch, and overlap_with_exact for a dot-product index.",
        "The later steps assume that the index ranks by cosine.",
        ("normalise",),
    ),
    4: Group(
        "shared_direction",
        "All rows share one large component, and crowd into a narrow cone.",
        "Subtract the corpus mean and normalise again, in the corpus and the queries.",
        "anisotropy, hubness and collapse.",
        "It is cheap to undo, and can pass for a weak model.",
        ("centre",),
    ),
    5: Group(
        "weak_signal",
        "The model tells these texts apart poorly, or in few dimensions.",
        "Embed the corpus and the queries with another model.",
        "effective_rank and distance_concentration.",
        "Embedding again costs more than any transform above.",
    ),
    6: Group(
        "corpus_structure",
        "A few generic texts are near everything, or small groups stand apart.",
        "Read the hubs and islands that the findings' details list. Split, rewrite or drop them.",
        "hubness, antihubs and connectivity.",
        "Hubs and islands that outlast the steps above belong to the texts themselves.",
    ),
    7: Group(
        "index",
        "The production index misses results that exact search finds.",
        "Search wider (ef_search, nprobe), and check that the index ranks by cosine.",
        "overlap_with_exact, and ranked against exact.",
        "Any change to the corpus's vectors rebuilds the index, so it is tuned after them.",
    ),
    8: Group(
        "query_side",
        "The queries do not lie where the corpus does.",
        "Embed them with the corpus's model, and with the query prefix that it expects.",
        "query_gap, query_shift and query_hubness.",
        "Query findings are relative to the corpus, so that is settled first.",
    ),
}


@dataclass(frozen=True)
class Placed:
    name: str
    value: float
    verdict: str
    placed_because: str

    def __str__(self) -> str:
        return f"{self.name} is {self.value:.3f} ({self.verdict}): {self.placed_because}."


@dataclass(frozen=True)
class Step:
    step: int
    group: int
    name: str
    findings: tuple[Placed, ...]
    cause: str
    first_change: str
    remeasure: str
    why_here: str
    # The fixes that carry out `first_change`. Empty where it takes a person.
    fixes: tuple[str, ...]

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()

    @property
    def advice(self) -> dict[str, str]:
        return {
            "Likely cause": self.cause,
            "First change": self.first_change,
            "Then measure": self.remeasure,
            "Why here": self.why_here,
        }


def plan(findings: Sequence[Finding], overlap_with_exact: float | None = None) -> tuple[Step, ...]:
    by_name = {finding.name: finding for finding in findings}
    placed: dict[int, list[Placed]] = {}
    for finding in sorted(findings, key=lambda one: one.name not in CAUSES):
        if finding.verdict != "ok":
            group, reason = _place(finding.name, by_name)
            placed.setdefault(group, []).append(Placed(finding.name, finding.value, finding.verdict, reason))
    if overlap_with_exact is not None and overlap_with_exact < ENOUGH_OVERLAP:
        reason = f"the ranked results share less than {ENOUGH_OVERLAP:.0%} with exact search"
        placed[7] = [Placed("overlap_with_exact", overlap_with_exact, "warn", reason)]
    return tuple(
        _step(step, number, placed[number], by_name) for step, number in enumerate(sorted(placed), 1)
    )


def _step(step: int, number: int, placed: Sequence[Placed], findings: Mapping[str, Finding]) -> Step:
    group = GROUPS[number]
    return Step(
        step=step,
        group=number,
        name=group.name,
        findings=tuple(placed),
        cause=group.cause,
        first_change=group.first_change,
        remeasure=group.remeasure,
        why_here=group.why_here,
        fixes=tuple(_input_fixes(findings)) if number == 1 else group.fixes,
    )


def _input_fixes(findings: Mapping[str, Finding]) -> Iterator[str]:
    collapse = findings["collapse"]
    if findings["norms"].details["zero_rows"]:
        yield "drop-zero-rows"
    if collapse.verdict != "ok" and collapse.details["near_copies"] and _cosines_are_telling(findings):
        yield "deduplicate-near"
    elif collapse.details["exact_copies"]:
        yield "deduplicate"


def _cosines_are_telling(findings: Mapping[str, Finding]) -> bool:
    """A narrow cone or a dominant coordinate gives unrelated texts a cosine near 1."""
    return all(findings[cause].verdict == "ok" for cause in CAUSES)


def _place(name: str, findings: Mapping[str, Finding]) -> tuple[int, str]:
    """The first group that admits the finding, and why it does."""
    rogue, narrow = (findings[cause].verdict != "ok" for cause in CAUSES)
    copies = findings["collapse"].details["exact_copies"]
    duplicates = findings["collapse"].verdict != "ok" and (copies or _cosines_are_telling(findings))
    match name:
        case "norms" if findings["norms"].details["zero_rows"]:
            return 1, "the corpus has zero rows"
        case "outliers" if not rogue:
            return 1, "no dominant coordinate explains the distant rows"
        case "collapse" if copies:
            return 1, "the corpus has exact copies"
        case "collapse" if duplicates:
            return 1, "neither a dominant coordinate nor a shared direction explains the near copies"
        case "query_gap" if duplicates:
            return 1, "near copies shorten the corpus's own distances, which this divides by"
        case "connectivity" if duplicates and findings["connectivity"].details["duplicate_islands"]:
            return 1, "groups of near copies are small enough to be islands"
        case "rogue_dimensions":
            return 2, f"it measures the dominant coordinate, column {findings[name].details['column']}"
        case (
            "hubness" | "antihubs" | "effective_rank" | "collapse" | "norms" | "metric_mismatch" | "outliers"
        ) if rogue:
            return 2, "rogue_dimensions is not ok, and a dominant coordinate causes this"
        case "norms" | "metric_mismatch":
            return 3, "lengths vary with no dominant coordinate to explain it"
        case "anisotropy":
            return 4, "it measures the shared direction"
        case "hubness" | "antihubs" | "effective_rank" | "collapse" if narrow:
            return 4, "anisotropy is not ok, and a shared direction causes this"
        case "effective_rank":
            return 5, "neither a dominant coordinate nor a shared direction explains the low rank"
        case "distance_concentration":
            return 5, "nearest neighbours are barely nearer than in noise"
        case "hubness" | "antihubs":
            return 6, "neither a dominant coordinate nor a shared direction explains it"
        case "connectivity":
            return 6, "duplicates do not explain the islands"
        case "query_hubness" if findings["hubness"].verdict != "ok":
            return _place("hubness", findings)[0], "the corpus has hubs of its own, so it follows hubness"
        case _:
            return 8, "nothing in the corpus explains it"
