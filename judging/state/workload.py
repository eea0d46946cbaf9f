"""How the runs differ, and how much grading is left."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from judging.display import Displayed
from judging.errors import Message, Option, counted, some
from judging.evaluation.diffset import AUTO, SCOPES
from judging.state import pace
from judging.state.caveats import caveats_of
from judging.state.comparison import State


@dataclass(frozen=True)
class Workload(Displayed):
    name: str
    version: str
    baseline: str
    candidate: str
    base: str | None
    depth: int
    scope: str
    unit: str
    queries: int
    identical: int
    differing: int
    # Differing queries whose two lists hold the same documents.
    order_only: int
    mean_overlap: float
    # Pairs in scope: those that the base qrels judge, and the rest by where they stand.
    already_judged: int
    graded: int
    skipped: int
    disputed: int
    queued: int
    # Queued pairs with nothing to read.
    without_text: int
    seconds: float
    # What `queued` would be in each scope.
    queued_by_scope: Mapping[str, int]
    # Queued pairs that another comparison has graded, and that `reuse` would spare.
    reusable: int = 0
    reused: int = 0
    warnings: tuple[str, ...] = ()
    # In scope auto or a race: roughly how many more grades a verdict takes. None until there are enough to tell.
    to_verdict: int | None = None
    # The reusable pairs that lack a text, and match only by an id.
    reusable_by_id: int = 0
    # The baseline, then each candidate.
    runs: tuple[str, ...] = ()
    # While there is no forecast: roughly how many more grades give one.
    to_start: int = 0

    @property
    def of_answers(self) -> bool:
        return self.unit == "answer"

    @property
    def total(self) -> int:
        """Every pair in scope that the base qrels leave unjudged, as the grading page counts them."""
        return self.graded + self.skipped + self.disputed + self.queued

    @property
    def time_needed(self) -> str:
        return pace.duration(self.seconds)

    @property
    def reaches_further(self) -> bool:
        """Whether scope auto has queued more than the symmetric difference, which a workload leads with."""
        return self.scope == AUTO and self.queued > self.queued_by_scope["diff"]

    @property
    def prospect(self) -> str:
        """In scope auto or with three runs or more, the whole workload beside the likely one."""
        whole = self.queued_by_scope["union"]
        if (self.scope != AUTO and len(self.runs) <= 2) or not whole:
            return ""
        if self.to_verdict == 0:
            lists = "All the lists" if len(self.runs) > 2 else "Both lists"
            return f"There is an answer, so grading can stop. {lists} in full would take {whole:,} more."
        likely = (
            f"After about {counted(self.to_start, 'more grade' if self.graded else 'grade')}, "
            "Results says how many a verdict will take."
            if self.to_verdict is None
            else f"A verdict will likely take about {counted(self.to_verdict, 'more grade')}."
        )
        return f"{likely} The whole workload is {counted(whole, 'pair')} at most."

    def figures(self) -> dict[str, object]:
        return {
            "Comparison": self.name,
            "Version": self.version,
            "Queries": f"{self.queries:,}, of which {self.differing:,} differ",
            "Graded": counted(self.graded, "pair"),
            "Queued": counted(self.queued, "pair"),
        }

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def workload_of(state: State) -> Workload:
    record, contents, scope = state.record, state.contents, state.settings.scope
    diff = contents.diff
    queues = {name: state.queued(name) for name in SCOPES}
    queued = queues[scope] if scope in queues and not state.beyond_scope else state.queued()
    standings = list(filter(None, map(state.standings.get, state.in_scope())))
    without_text = len(queued) - sum(map(contents.text_hashes.__contains__, queued))
    warnings = caveats_of(state)
    if without_text:
        lacking = f"{counted(without_text, 'queued pair')} of {len(queued):,} will show an id and no text."
        warnings.append(Message(lacking, " Give the documents with ", Option("docs"), "."))
    if queued and not any(query.text or " " in key for key, query in contents.queries.items()):
        lacking = "The labeller will see query ids and no query text."
        warnings.append(Message(lacking, " Give the queries with ", Option("queries"), "."))
    if hosts := [host for host in record.provenance.picture_hosts if host not in state.settings.image_hosts]:
        unseen = f"Pictures from {some(hosts)} will not be shown. Let the labeller's browser load them with "
        warnings.append(Message(unseen, Option("image_hosts", hosts[0]), "."))
    return Workload(
        name=record.name,
        version=record.version,
        baseline=record.baseline_name,
        candidate=record.candidate_name,
        base=record.base_name,
        depth=state.settings.depth,
        scope=scope,
        unit=record.provenance.unit,
        queries=diff.query_count,
        identical=diff.identical,
        differing=diff.differing,
        order_only=diff.order_only,
        mean_overlap=diff.mean_overlap,
        already_judged=contents.count_judged(scope),
        graded=sum(standing.grade is not None for standing in standings),
        skipped=sum(standing.skipped for standing in standings),
        disputed=sum(standing.disputed for standing in standings),
        queued=len(queued),
        without_text=without_text,
        seconds=len(queued) * pace.seconds_per_pair(event.seconds for event in reversed(state.events)),
        queued_by_scope={name: len(pairs) for name, pairs in queues.items()},
        reused=sum(any(event.origin for event in standing.deciders) for standing in state.standings.values()),
        warnings=tuple(warnings),
        runs=record.run_names,
        to_start=0 if record.of_answers or state.analysis.can_forecast else state.answer.labels_needed,
        to_verdict=_to_verdict(state) if scope == AUTO or state.is_race else None,
    )


def _to_verdict(state: State) -> int | None:
    answer = state.answer
    if answer.may_stop:
        return 0
    return answer.labels_needed if state.analysis.can_forecast else None
