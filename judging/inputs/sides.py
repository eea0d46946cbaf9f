"""Reading each run, and rolling its chunks up where they have parents."""

from collections.abc import Mapping

from judging.core import chunks
from judging.core.alignment import key_by_id
from judging.inputs.matching import file_name, query_texts
from judging.inputs.reader import Reader
from judging.inputs.sources import CHUNK, StoredRun
from judging.inputs.texts import Side
from storage.formats.records import Qrels, QuerySet, Run
from storage.rankings import Rankings

_SIDES = ("baseline", "candidate")


def was_rolled_up(run: Run) -> bool:
    return isinstance(run, StoredRun) and run.rolled_up


def read_sides(
    reader: Reader, query_set: QuerySet | None, qrels: Qrels | None, depth: int, keep_depth: int
) -> tuple[list[Side], list[str]]:
    sources = reader.sources
    by_separator = None
    if sources.parent_separator is not None:
        by_separator = chunks.parent_by_separator(sources.parent_separator)
    by_column = sources.unit != CHUNK and by_separator is None
    with_parents = [
        next((role for role in (f"{side}_docs", "docs") if by_column and reader.has_parents(role)), None)
        for side in _SIDES
    ]
    # Chunks are rolled up before they are cut. One result more than is kept shows whether a list goes on.
    runs = [
        reader.run(side, None if by_separator or documents else keep_depth + 1, depth)
        for side, documents in zip(_SIDES, with_parents, strict=True)
    ]
    listed = {role: reader.parents(role, runs) for role in dict.fromkeys(with_parents) if role}
    parents = [
        {**listed.get(documents or "", {}), **run.parents} if by_column else {}
        for documents, run in zip(with_parents, runs, strict=True)
    ]
    texts = query_texts(runs, query_set)
    keyed = [Rankings(key_by_id(run.rankings.packed, texts, texts)) for run in runs]
    grades = key_by_id(qrels.grades, texts, texts) if qrels else {}
    caveats = []
    if sources.unit is None and qrels and chunks.judges_chunks(grades, keyed[0], parents[0]):
        parents = [{}, {}]
        caveats.append(
            f"{file_name(qrels.reading)} grades chunks, so they are not rolled up by their parent_id. "
            "To judge whole documents, add --unit document and give qrels for documents."
        )
    sides = []
    for role, run, given, known in zip(_SIDES, runs, keyed, parents, strict=True):
        parent_of = None if was_rolled_up(run) else by_separator or _parent_among(known)
        lists = Rankings.of(chunks.roll_up(given, parent_of, keep_depth + 1)) if parent_of else given
        sides.append(Side(role, run, given, lists, parent_of))
    return sides, caveats


def _parent_among(parents: Mapping[str, str]) -> chunks.ParentOf | None:
    return (lambda chunk_id: parents.get(chunk_id, chunk_id)) if parents else None
