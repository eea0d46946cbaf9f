"""Reading a comparison's inputs, each on its own."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from judging.evaluation.alignment import likely_cause
from judging.inputs.fields import about_giveaways, about_left_out
from judging.inputs.pictures import PictureReader
from judging.inputs.sources import Sources
from storage.errors import InputError
from storage.formats.records import Corpus, Document, Progress, Qrels, QuerySet, Reading, Run
from storage.formats.retrieval.documents import first_ids, has_parents, read_documents, read_parents
from storage.formats.retrieval.qrels import read_qrels
from storage.formats.retrieval.queries import read_queries
from storage.formats.retrieval.runs import read_run
from storage.formats.tables.columns import unused_mappings

_COMPARED_IDS = 20_000


@dataclass
class Reader:
    """Remembers how each input was read. An error gets the role of its input, for a page to point at."""

    sources: Sources
    progress: Progress
    readings: dict[str, Reading] = field(default_factory=dict)
    # None leaves pictures unread.
    pictures: PictureReader | None = None
    # By the identity of their source, since several candidates may share one file.
    _corpora: dict[int, Corpus] = field(default_factory=dict)

    @contextmanager
    def _reading(self, role: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            error.role = role
            raise

    def warnings(self) -> tuple[str, ...]:
        readings = list(self.readings.values())
        remarks = (warning for reading in readings for warning in reading.warnings)
        shown = about_giveaways(self.sources.options_for("docs"))
        unread = (*about_left_out(readings), *shown, *self.pictures.warnings()) if self.pictures else ()
        return (*remarks, *unused_mappings(self.sources.options, readings), *unread)

    def run(self, role: str, depth: int | None, cutoff: int) -> Run:
        run = self.sources.of(role)
        if not isinstance(run, Run):
            with self._reading(role):
                options = self.sources.options_for(role)
                run = read_run(run, options, depth=depth, cutoff=cutoff, progress=self.progress)
        self.readings[role] = run.reading
        return run

    def qrels(self) -> Qrels | None:
        qrels = self.sources.of("qrels")
        if qrels is None:
            return None
        if not isinstance(qrels, Qrels):
            with self._reading("qrels"):
                qrels = read_qrels(qrels, self.sources.options_for("qrels"))
        self.readings["qrels"] = qrels.reading
        return qrels

    def queries(self) -> QuerySet | None:
        queries = self.sources.of("queries")
        if queries is None:
            return None
        if not isinstance(queries, QuerySet):
            with self._reading("queries"):
                queries = read_queries(queries, self.sources.options_for("queries"))
        self.readings["queries"] = queries.reading
        return queries

    def documents(self, role: str, wanted: Collection[str]) -> Mapping[str, Document]:
        """Every call must want the same documents."""
        corpus = self.sources.of(role)
        if corpus is None:
            return {}
        if not isinstance(corpus, Corpus):
            if id(corpus) not in self._corpora:
                with self._reading(role):
                    options = self.sources.options_for(role)
                    read = read_documents(corpus, wanted, options, progress=self.progress)
                    if wanted and not read.documents:
                        read = _unmatched(read, first_ids(corpus, options, _COMPARED_IDS), sorted(wanted))
                if self.pictures:
                    read = Corpus(self.pictures.read(read.documents, corpus), read.reading)
                self._corpora[id(corpus)] = read
            corpus = self._corpora[id(corpus)]
        self.readings[role] = corpus.reading
        return corpus.documents

    def has_parents(self, role: str) -> bool:
        corpus = self.sources.of(role)
        if corpus is None or isinstance(corpus, Corpus):
            return False
        with self._reading(role):
            return has_parents(corpus, self.sources.options_for(role))

    def parents(self, role: str, runs: Iterable[Run]) -> Mapping[str, str]:
        """The parents of the runs' chunks."""
        wanted = {chunk_id for run in runs for chunk_ids in run.rankings.values() for chunk_id in chunk_ids}
        with self._reading(role):
            options = self.sources.options_for(role)
            return read_parents(self.sources.of(role), options, wanted=wanted, progress=self.progress)


def _unmatched(corpus: Corpus, ids: Sequence[str], wanted: Sequence[str]) -> Corpus:
    ours, theirs, cause = likely_cause(ids, wanted) or (ids[0], wanted[0], "")
    warning = (
        f"{corpus.reading.source}: it holds none of the runs' documents. It has the id {ours!r}, and they have "
        f"{theirs!r}" + (f": {cause}. Spell the ids alike." if cause else ".")
    )
    return replace(corpus, reading=replace(corpus.reading, warnings=(*corpus.reading.warnings, warning)))
