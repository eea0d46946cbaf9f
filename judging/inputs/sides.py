"""Reading each run, and rolling its chunks up where they have parents."""

from collections.abc import Mapping

from judging.errors import Message, Option
from judging.evaluation import chunks
from judging.evaluation.alignment import key_by_id
from judging.inputs.loaded_run import LoadedRun
from judging.inputs.matching import file_name, query_texts
from judging.inputs.naming import run_names
from judging.inputs.reader import Reader
from judging.inputs.sources import CHUNK, StoredRun
from storage.formats.records import Qrels, QuerySet, Run
from storage.rankings import Rankings


def was_rolled_up(run: Run) -> bool:
    return isinstance(run, StoredRun) and run.rolled_up


def read_sides(
    reader: Reader, query_set: QuerySet | None, qrels: Qrels | None, depth: int, keep_depth: int
) -> tuple[list[LoadedRun], list[str]]:
    sources, roles = reader.sources, reader.sources.run_roles
    by_separator = None
    if sources.parent_separator is not None:
        by_separator = chunks.parent_by_separator(sources.parent_separator)
    by_column = sources.unit != CHUNK and by_separator is None
    shared = "docs" if by_column and reader.has_parents("docs") else None
    with_parents = [
        f"{role}_docs" if by_column and reader.has_parents(f"{role}_docs") else shared for role in roles
    ]
    # Chunks are rolled up before they are cut. One result more than is kept shows whether a list goes on.
    runs = [
        reader.run(role, None if by_separator or documents else keep_depth + 1, depth)
        for role, documents in zip(roles, with_parents, strict=True)
    ]
    listed = {role: reader.parents(role, runs) for role in dict.fromkeys(with_parents) if role}
    parents = [
        {**listed.get(documents or "", {}), **run.parents} if by_column else {}
        for documents, run in zip(with_parents, runs, strict=True)
    ]
    texts = query_texts(runs, query_set)
    keyed = [Rankings(key_by_id(run.rankings.packed, texts, texts)) for run in runs]
    grades = key_by_id(qrels.grades, texts, texts) if qrels else {}
    caveats: list[str] = []
    may_judge_chunks = sources.unit is None and not was_rolled_up(runs[0])
    if may_judge_chunks and qrels and chunks.judges_chunks(grades, keyed[0], parents[0]):
        parents = [{}] * len(runs)
        caveats.append(
            Message(
                f"{file_name(qrels.reading)} grades chunks, so they are not rolled up by their parent_id. "
                "To judge whole documents, use ",
                Option("unit", "document"),
                " and give qrels for documents.",
            )
        )
    loaded = []
    for role, name, run, given, known in zip(
        roles, run_names(sources, runs), runs, keyed, parents, strict=True
    ):
        parent_of = None if was_rolled_up(run) else by_separator or _parent_among(known)
        lists = Rankings.of(chunks.roll_up(given, parent_of, keep_depth + 1)) if parent_of else given
        if isinstance(run, StoredRun) and run.chunks is not None:
            given, parent_of = (
                Rankings(key_by_id(run.chunks.packed, texts, texts)),
                _parent_among(run.parents),
            )
        label = f"the {role}" if len(runs) == 2 else f"the run {name}"
        loaded.append(LoadedRun(role, run, given, lists, parent_of, name, label))
    return loaded, caveats


def _parent_among(parents: Mapping[str, str]) -> chunks.ParentOf | None:
    return (lambda chunk_id: parents.get(chunk_id, chunk_id)) if parents else None
