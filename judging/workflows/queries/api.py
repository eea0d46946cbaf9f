"""The calls of `workbench.queries`."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from judging.core.sampling import Draw, Histogram, plan_draws, stratified, traffic
from judging.errors import JudgingError, Message, Option, counted
from judging.workflows.queries.samples import QuerySample, Stratum
from storage.formats.records import DEFAULT_OPTIONS, Progress, Query, ReadOptions, Source, no_progress
from storage.formats.retrieval.query_samples import require_free, sampled_id, write_sample
from storage.formats.retrieval.search_logs import SEARCH_LOG, open_search_log, searches
from storage.formats.tables.columns import unused_mappings
from storage.formats.tables.totals import LABEL
from storage.search_counts import LONGEST_QUERY, count_searches

MAX_SAMPLE = 100_000


class Queries:
    log_schema = SEARCH_LOG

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
            write_sample(Path(out), queries)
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
