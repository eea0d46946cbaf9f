"""The calls of `workbench.queries`."""

import os
import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from judging.errors import JudgingError, Message, Option, counted
from judging.evaluation.names import checked_name
from judging.evaluation.written_queries import written_id
from judging.queries.generated import GeneratedQueries, WrittenQuery, kinds_of
from judging.queries.generating import MOST_DROPPED_IN_A_ROW, Generation, most_draws
from judging.queries.samples import QuerySample, Stratum
from judging.queries.sampling import Draw, Histogram, plan_draws, stratified, traffic
from storage.clients.models.chat import Address, ServerError
from storage.clients.models.workers import DEFAULT_CONCURRENCY, MAX_CONCURRENCY
from storage.formats.records import DEFAULT_OPTIONS, Progress, Query, ReadOptions, Source, no_progress
from storage.formats.retrieval.documents import draw_documents
from storage.formats.retrieval.queries import read_queries
from storage.formats.retrieval.query_samples import (
    require_free,
    require_unedited,
    sample_bytes,
    sampled_id,
    write_queries,
)
from storage.formats.retrieval.search_logs import SEARCH_LOG, open_search_log, searches
from storage.formats.tables.columns import unused_mappings
from storage.formats.tables.totals import LABEL
from storage.search_counts import LONGEST_QUERY, count_searches
from storage.workspace.folder import Workspace

MAX_SAMPLE, MAX_GENERATED = 100_000, 10_000
_MOST_EXAMPLES, _LONGEST_EXAMPLE = 10, 300


class Queries:
    log_schema = SEARCH_LOG

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def generate(
        self,
        corpus: Source,
        n: int,
        out: str | os.PathLike[str] | None = None,
        *,
        url: str,
        model: str,
        examples: "Source | list[str] | None" = None,
        seed: int = 0,
        concurrency: int = DEFAULT_CONCURRENCY,
        timeout: float = 120,
        dry_run: bool = False,
        options: ReadOptions = DEFAULT_OPTIONS,
        announce: Callable[[str], None] | None = None,
        progress: Progress = no_progress,
    ) -> GeneratedQueries:
        """Has a server's `model` write `n` queries, from passages that are drawn across the corpus.

        `examples` are real queries, or a file of them. `announce` is told where the passages go, before any is sent.
        """
        for what, value, low, high in (
            ("n", n, 1, MAX_GENERATED),
            ("concurrency", concurrency, 1, MAX_CONCURRENCY),
            ("timeout", timeout, 0.1, 86_400),
        ):
            if not low <= value <= high:
                raise JudgingError(Message(Option(what), f" must be from {low:,} to {high:,}, not {value}."))
        address, model = Address.parse(url), checked_name("model", model)
        if out is not None:
            require_unedited(Path(out), written_id)
        shown = _examples(examples, options, seed)
        drawn = draw_documents(corpus, most_draws(max(n, 3)), seed, options, progress=progress)
        job = Generation(self._workspace, address, model, list(drawn.documents.items()), n, shown, seed)
        destination = f"The passages{' and the examples' * bool(shown)} go to {address.described}."
        if dry_run:
            job.estimate()
        else:
            if announce:
                announce(f"{model} writes {counted(n, 'query', 'queries')}. {destination}")
            job.run(concurrency, timeout, progress)
            if not job.kept:
                raise ServerError(
                    f"{model} wrote no usable query. {_commonest_fault(job)}", code="model_server"
                )
        queries = [
            WrittenQuery(written_id(number, text), text, draw.kind, draw.doc_id, draw.passage)
            for number, (draw, text) in enumerate([] if dry_run else job.kept, 1)
        ]
        generated = GeneratedQueries(
            queries=queries,
            model=model,
            destination=destination,
            dry_run=dry_run,
            documents=drawn.reading.rows,
            requests=job.requests,
            most_requests=most_draws(n) - job.cached,
            cached=job.cached,
            dropped=dict(job.dropped.most_common()),
            prompt_tokens=job.prompt_tokens,
            completion_tokens=job.completion_tokens,
            example=job.example,
            seed=seed,
            warnings=(
                *drawn.reading.warnings,
                *unused_mappings(options, [drawn.reading]),
                *_about_shortfall(job, n, dry_run),
                *_about_kinds(queries),
            ),
        )
        if out is not None and not dry_run:
            # A person may have edited it while the model wrote.
            require_unedited(Path(out), written_id)
            write_queries(Path(out), generated.as_file(Path(out).name))
        return generated

    @staticmethod
    def sample(
        log: Source,
        n: int,
        out: str | os.PathLike[str] | None = None,
        *,
        seed: int = 0,
        min_count: int = 1,
        options: ReadOptions = DEFAULT_OPTIONS,
        progress: Progress = no_progress,
    ) -> QuerySample:
        """Draws `n` queries, whose weighted mean estimates the mean over all searches without bias.

        Queries searched fewer than `min_count` times are left out, and the weights then stand for the rest.
        """
        if not 1 <= n <= MAX_SAMPLE:
            raise JudgingError(Message("Give ", Option("n"), f" from 1 to {MAX_SAMPLE:,}."))
        if min_count < 1:
            raise JudgingError(Message("Give ", Option("min_count"), " of 1 or more."))
        if out is not None:
            require_free(Path(out))
        table = open_search_log(log, options, progress)
        with count_searches(searches(table)) as counts:
            progress("Drawing the sample", None)
            totals = counts.drop_totals(LABEL.pattern) if "count" in table.columns else []
            whole, unusable = counts.histogram(), counts.unusable()
            personal = counts.drop_personal()
            usable = Counter(whole) - Counter(personal)
            if not whole:
                raise JudgingError(
                    f"{table.source} holds no searches. Give a log with one on each line or row."
                )
            if not usable:
                raise JudgingError(
                    f"Every query in {table.source} is rare and looks personal, so none is sampled."
                )
            kept = {times: queries for times, queries in usable.items() if times >= min_count}
            if not kept:
                most = f"No query was searched {min_count:,} times: the most is {max(usable):,}. Lower "
                raise JudgingError(Message(most, Option("min_count"), "."))
            strata = stratified(kept)
            draws = plan_draws(strata, n, seed)
            drawn = counts.draw({times: draw.queries for times, draw in draws.items()}, kept, seed)
        queries = {
            sampled_id(key): Query(text, draw.stratum, weight=draw.weight, chance=draw.chance)
            for key, text, times in drawn
            for draw in [draws[times]]
        }
        if out is not None:
            write_queries(Path(out), sample_bytes(Path(out).name, queries))
        reading = table.reading(
            traffic(whole) + unusable,
            [f"{label!r} is a row of totals, and was left out." for label in totals],
        )
        warnings = [
            *reading.warnings,
            *unused_mappings(options, [reading]),
            *_caveats(whole, personal, kept, n, unusable),
        ]
        return QuerySample(
            queries,
            [_stratum(name, histogram, draws) for name, histogram in strata.items()],
            traffic(whole),
            sum(whole.values()),
            sum(query.searches for query in drawn),
            seed,
            reading,
            tuple(warnings),
            sum(personal.values()),
        )


def _examples(given: "Source | list[str] | None", options: ReadOptions, seed: int) -> list[str]:
    if given is None:
        return []
    if not isinstance(given, list):
        # The columns that the user named are the corpus's.
        plain = replace(options, columns={}, text=())
        given = [query.text for query in read_queries(given, plain).queries.values()]
    texts = sorted({" ".join(text.split()) for text in given} - {""})
    usable = [text for text in texts if len(text) <= _LONGEST_EXAMPLE]
    if texts and not usable:
        raise JudgingError(
            Message(
                "Give ",
                Option("examples"),
                f" that are real queries, of up to {_LONGEST_EXAMPLE} characters.",
            )
        )
    return random.Random(seed).sample(usable, min(len(usable), _MOST_EXAMPLES))


def _commonest_fault(job: Generation) -> str:
    cause, count = job.dropped.most_common(1)[0]
    return (
        f"{counted(count, 'reply was', 'replies were')} dropped ({cause}), as with: "
        f"{job.first_dropped[cause].excerpt!r}. Check the model, or choose a stronger one."
    )


def _about_shortfall(job: Generation, n: int, dry_run: bool) -> Iterator[str]:
    got = len(job.kept) + job.requests * dry_run
    if got == n:
        return
    short = f"Only {got:,} of the {n:,} queries {'can be' if dry_run else 'were'} written"
    if job.in_a_row >= MOST_DROPPED_IN_A_ROW:
        yield f"{short}, since {job.in_a_row:,} replies in a row gave none. {_commonest_fault(job)}"
    elif got + job.dropped.total() < n:
        yield f"{short}, since the corpus has no more passages. Each gives one query of each kind at most."
    else:
        yield f"{short}. {_commonest_fault(job)}"


def _about_kinds(queries: Sequence[WrittenQuery]) -> Iterator[str]:
    """A small model writes the same whatever it is asked for, and a stratum's name would then mislead."""
    kinds = kinds_of(queries)
    if len(kinds) < 3 or min(kind.queries for kind in kinds.values()) < 5:
        return
    if kinds["keywords"].mean_words > 0.9 * kinds["question"].mean_words:
        yield "The keyword searches are hardly shorter than the questions, so that stratum says little."
    if kinds["paraphrase"].overlap > 0.9 * kinds["question"].overlap:
        yield "The paraphrases repeat their passages about as much as the questions do, so that stratum says little."


def _stratum(name: str, histogram: Histogram, draws: Mapping[int, Draw]) -> Stratum:
    sampled = sum(draw.queries for draw in draws.values() if draw.stratum == name)
    return Stratum(name, sum(histogram.values()), traffic(histogram), min(histogram), max(histogram), sampled)


def _caveats(whole: Histogram, personal: Histogram, kept: Histogram, size: int, unusable: int) -> list[str]:
    found: list[str] = []
    if unusable:
        found.append(
            f"Left out {counted(unusable, 'search', 'searches')} of no text, of a placeholder such as "
            f"(not set), or of over {LONGEST_QUERY:,} characters."
        )
    if personal:
        found.append(
            f"Left out {counted(sum(personal.values()), 'rare query', 'rare queries')} with what looks like personal "
            f"details, such as an email address or a phone number ({traffic(personal) / traffic(whole):.1%} of the "
            "traffic)."
        )
    if rare := sum(whole.values()) - sum(personal.values()) - sum(kept.values()):
        share = (traffic(whole) - traffic(personal) - traffic(kept)) / traffic(whole)
        found.append(
            f"Left out {counted(rare, 'rare query', 'rare queries')}, with {share:.1%} "
            "of the traffic. A score on this sample says nothing of them."
        )
    if sum(kept.values()) < size:
        found.append(f"The log has fewer queries than the {size:,} asked for, so all were taken.")
    if whole.get(1, 0) > 0.95 * traffic(whole):
        found.append(
            Message(
                "Hardly any query repeats. If the log has counts, name their column with ",
                Option("column", "count=NAME"),
                ". If its lines hold a time or an id too, give it as a table with a header.",
            )
        )
    return found
