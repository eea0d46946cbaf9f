"""More queries for a stored comparison, and its runs' results for them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from judging.comparisons import stored
from judging.errors import JudgingError, Message, Option, counted, some, with_query_texts
from judging.evaluation import chunks
from judging.evaluation.alignment import key_by_id
from judging.inputs.reader import Reader
from judging.inputs.sources import Given, Sources, StoredRun
from judging.state.comparison import State
from judging.state.contents import Contents
from judging.state.pool_index import query_hash
from storage.formats.records import Progress, Query, QuerySet, ReadOptions
from storage.rankings import SEPARATOR, Rankings


def name_taken(name: str, contents: Contents, how: str) -> JudgingError:
    return JudgingError(
        Message(
            f"{contents.record.name!r} has a run with the name {name!r} already, {how}. To add another run, "
            "rename its file or name it with ",
            Option("run_names"),
            ". To add queries, give them with ",
            Option("queries"),
            ".",
        ),
        code="run_name_taken",
    )


def extended(
    run: StoredRun,
    source: Given,
    contents: Contents,
    options: ReadOptions,
    for_docs: ReadOptions,
    progress: Progress,
) -> StoredRun:
    """The run with the results for further queries that a file of its name holds. Its other results must agree."""
    sources = Sources(
        source, None, docs=stored.folder_docs(source), options=options, options_by_role={"docs": for_docs}
    )
    reader, depth = Reader(sources, progress), contents.depth
    fresh = reader.run("baseline", None, depth)
    texts = {query_id: query.text for query_id, query in contents.queries.items()}
    given, own = Rankings(key_by_id(fresh.rankings.packed, texts, texts)), run.chunks or run.rankings
    parent_of: chunks.ParentOf = str
    parents = {**(reader.parents("docs", [fresh]) if reader.has_parents("docs") else {}), **fresh.parents}
    if separator := contents.record.provenance.parent_separator:
        parent_of = chunks.parent_by_separator(separator)
    elif run.rolled_up:
        known = {**run.parents, **parents}
        parent_of = lambda chunk_id: known.get(chunk_id, chunk_id)  # noqa: E731
    if run.rolled_up and run.chunks is None:
        given = Rankings.of(
            chunks.roll_up(given, parent_of, run.cut_at or len(SEPARATOR.join(given.packed.values())))
        )
    if other := [
        key for key in contents.query_ids if key in given and given.head(key, depth) != own.head(key, depth)
    ]:
        named = with_query_texts(some(other), contents.queries)
        how = f"with other results for {counted(len(other), 'query', 'queries')} ({named})"
        raise name_taken(run.reading.name, contents, how)
    added = Rankings({key: joined for key, joined in given.packed.items() if key not in contents.queries})
    doc_ids = {doc_id for ids in added.values() for doc_id in (ids if run.chunks else ids[:depth])}
    documents = {**fresh.documents, **reader.documents("docs", doc_ids)}
    run = replace(
        run,
        documents={**{key: one for key, one in documents.items() if key in doc_ids}, **run.documents},
        query_texts={**fresh.query_texts, **_texts_beside(source, options, progress)},
        extended=True,
    )
    if run.chunks is None:
        return replace(run, rankings=Rankings({**run.rankings.packed, **added.packed}))
    rolled = Rankings.of(chunks.roll_up(added, parent_of, run.cut_at or len(doc_ids)))
    return replace(
        run,
        rankings=Rankings({**run.rankings.packed, **rolled.packed}),
        chunks=Rankings({**run.chunks.packed, **added.packed}),
        parents={**{one: parent_of(one) for one in doc_ids}, **run.parents},
    )


def _texts_beside(source: Given, options: ReadOptions, progress: Progress) -> dict[str, str]:
    """Of the queries in a run's folder."""
    found = Reader(Sources(source, None, options=options).with_folder_files(), progress).queries()
    return {query_id: query.text for query_id, query in found.queries.items()} if found else {}


def merged(
    state: State, runs: Sequence[StoredRun], given: QuerySet | None, keep_grades: bool
) -> tuple[dict[str, Query], list[str]]:
    """The comparison's queries, with those given laid over them. Also warnings."""
    old = state.contents.queries
    queries = dict(old)
    if given is not None:
        queries |= {key: _over(old.get(key), query) for key, query in given.queries.items()}
    elif not state.record.provenance.own_queries:
        # Only where the queries are simply those of the runs. A chosen set never grows unasked.
        brought = [run for run in runs if run.extended]
        texts = {key: text for run in brought for key, text in run.query_texts.items()}
        queries |= {
            key: Query(texts.get(key, "")) for run in brought for key in run.rankings if key not in old
        }
    new = [query_id for query_id in queries if query_id not in old]
    keys = {*new, *(queries[query_id].text for query_id in new)}
    if new and (lacking := [run.reading.name for run in runs if keys.isdisjoint(run.rankings)]):
        raise JudgingError(
            f"There are no results for the {counted(len(new), 'new query', 'new queries')} "
            f"({with_query_texts(some(new), queries)}) from "
            f"{some(lacking, 20)}, which would score 0 on them. Add each run again too, under the same name, "
            "from a file that has them."
        )
    if not keep_grades:
        _refuse_other_meaning(state, queries)
    unweighted = [query_id for query_id, query in queries.items() if query.weight is None]
    if not 0 < len(unweighted) < len(queries):
        return queries, []
    named = with_query_texts(some(unweighted), queries)
    problem = f"{counted(len(unweighted), 'query', 'queries')} ({named}) would have no weight"
    if any(query.weight is not None for query in old.values()):
        raise JudgingError(
            Message(f"{problem}, as the others do. Give each one, in ", Option("queries"), ".")
        )
    plain = {key: replace(one, weight=None, chance=None) for key, one in queries.items()}
    return plain, [f"{problem}, so none is kept."]


def _over(before: Query | None, given: Query) -> Query:
    """What is left blank stays as it was, and so does a query that was erased."""
    if before is None:
        return given
    over = replace(before, **{name: value for name, value in vars(given).items() if value not in ("", None)})
    if given.weight is not None:
        over = replace(over, chance=given.chance)
    same = before.text and query_hash(before) == query_hash(over)
    return replace(over, text=before.text, description=before.description) if same else over


def reworded(before: Mapping[str, Query], after: Mapping[str, Query]) -> list[str]:
    """The queries that read otherwise. Gaining a first text or description does not count."""
    return [
        query_id
        for query_id, old in before.items()
        for new in [after[query_id]]
        if old.text not in ("", new.text) or old.description not in ("", new.description)
    ]


def _refuse_other_meaning(state: State, queries: Mapping[str, Query]) -> None:
    graded = {
        pair[0] for pair, standing in state.standings.items() if standing.answers or standing.model_answers
    }
    for query_id in filter(graded.__contains__, reworded(state.contents.queries, queries)):
        old, new = state.contents.queries[query_id], queries[query_id]
        was, now = (old.text, new.text) if old.text != new.text else (old.description, new.description)
        raise JudgingError(
            Message(
                f"Query {query_id!r} was graded as {was!r}, and is now {now!r}. If its meaning is the same, use ",
                Option("keep_grades"),
                ". If not, add it as a new query, with an id of its own.",
            ),
            code="query_reworded",
        )
