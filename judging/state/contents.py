"""The part of a stored comparison that grading never changes. Each piece is read when it is first needed."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from judging.errors import JudgingError, unknown_name
from judging.evaluation import chunks
from judging.evaluation.diffset import DiffSet, Pair, Reason, scope_reasons
from judging.evaluation.evidence import without
from judging.evaluation.measures import Grades
from judging.evaluation.pictures import Picture
from storage import erased, fingerprints
from storage.formats.pictures import data_url
from storage.formats.records import Document, ExportRow, Query
from storage.rankings import Rankings
from storage.workspace.bulk import BulkStore
from storage.workspace.repositories import inputs, pictures
from storage.workspace.repositories.comparisons import ComparisonRecord

TopLists = dict[str, tuple[str, ...]]


class Contents:
    def __init__(self, store: BulkStore, record: ComparisonRecord) -> None:
        self._store = store
        self.record = record
        # The baseline, then each candidate.
        self.runs = record.runs
        self.run_names = record.run_names
        self._whole: Contents | None = None
        # The texts of a comparison that is only being previewed.
        self.unsaved_texts: Mapping[Pair, Document] | None = None
        self.texts_hash = record.texts_hash
        self.depth: int = record.settings["depth"]
        self._to_grade: dict[str, list[Pair]] = {}

    @cached_property
    def queries(self) -> Mapping[str, Query]:
        return inputs.load_queries(self._store, self.record.queries_hash)

    @cached_property
    def query_ids(self) -> list[str]:
        return list(self.queries)

    @cached_property
    def strata(self) -> dict[str, list[int]]:
        """Each stratum's places in `query_ids`."""
        rows: dict[str, list[int]] = {}
        for row, query in enumerate(self.queries.values()):
            if query.stratum:
                rows.setdefault(query.stratum, []).append(row)
        return dict(sorted(rows.items()))

    def place_of(self, run: str | int) -> int:
        """A run's place among `run_names`, given that or its name."""
        if isinstance(run, int):
            return run
        if run not in self.run_names:
            raise unknown_name("run", run, self.run_names)
        return self.run_names.index(run)

    def rankings(self, run: str | int) -> Rankings:
        """A run's lists as they are judged, as deep as they are kept. Read anew at each call."""
        return inputs.load_run(self._store, self.runs[self.place_of(run)].hash)

    @cached_property
    def baseline(self) -> Rankings:
        return self.rankings(0)

    @cached_property
    def candidate(self) -> Rankings:
        """The first candidate."""
        return self.rankings(1)

    def require_rankings(self) -> None:
        if self.record.of_answers:
            raise JudgingError(
                f"{self.record.name!r} compares answers, and this needs a comparison of rankings."
            )

    def every_list(self, depth: int = 0) -> tuple[TopLists, ...]:
        """Each run's list for every query, cut to `depth` or the comparison's own, whichever is deeper."""
        self.require_rankings()
        return self.top_lists if depth <= self.depth else self._lists(depth)

    def lists(self, depth: int) -> tuple[TopLists, TopLists]:
        """As `every_list`, for the baseline and the first candidate."""
        baseline, candidate = self.top_lists[:2] if depth <= self.depth else self._lists(depth, 2)
        return baseline, candidate

    @cached_property
    def top_lists(self) -> tuple[TopLists, ...]:
        return self._lists(self.depth)

    def _lists(self, depth: int, count: int | None = None) -> tuple[TopLists, ...]:
        if len(self.runs) == 2:
            return self.baseline.top(depth, self.query_ids), self.candidate.top(depth, self.query_ids)
        # Twenty whole runs are too much to keep in memory.
        return tuple(self.rankings(run).top(depth, self.query_ids) for run in range(count or len(self.runs)))

    @cached_property
    def diff(self) -> DiffSet:
        """Over all the runs: its pool is the union of their top results."""
        return DiffSet.among(self.query_ids, self.top_lists, self.depth)

    def between(self, baseline: str | int, candidate: str | int) -> "Contents":
        """Any two of the runs as a comparison of their own, on the whole comparison's texts and grades."""
        places = self.place_of(baseline), self.place_of(candidate)
        if places == (0, 1) and len(self.runs) == 2:
            return self
        view = Contents(self._store, self.record.with_runs([self.runs[place] for place in places]))
        view._whole, view.top_lists = self.whole, tuple(self.top_lists[place] for place in places)
        for shared in (
            "queries",
            "query_ids",
            "text_hashes",
            "stored_base",
            "outdated_base",
            "base",
            "twins",
        ):
            setattr(view, shared, getattr(self, shared))
        return view

    @property
    def whole(self) -> "Contents":
        """The comparison with all of its runs: itself, unless this is a view made by `between`."""
        return self._whole or self

    def given(self, run: str | int) -> Rankings:
        """A run's lists under its own ids. For one that was rolled up, the chunks behind its top results."""
        record = self.runs[self.place_of(run)]
        return inputs.load_run(self._store, record.given_hash or record.hash)

    def own_ids(self, run: str | int, query_id: str) -> dict[str, str]:
        """The run's own id for each of its results for a query that is judged under another."""
        record = self.runs[self.place_of(run)]
        if not record.given_hash or self.record.provenance.unit != "chunk":
            return {}
        judged, given = (
            Rankings(dict(self._store.rows("run", file, [query_id]))).get(query_id, ())
            for file in (record.hash, record.given_hash)
        )
        return {ours: theirs for ours, theirs in zip(judged, given, strict=False) if ours != theirs}

    def own_documents(self, run: str | int) -> tuple[dict[str, Document], dict[str, str]]:
        """A run's texts by its own ids, and the parents of its chunks."""
        place = self.place_of(run)
        if passages := self.runs[place].passages_hash:
            return inputs.load_passages(self._store, passages, self.texts_hash)
        judged = self.top_lists[place]
        given = (
            self.given(place).top(self.depth, judged) if self.record.provenance.unit == "chunk" else judged
        )
        own = {
            (query_id, ours): theirs
            for query_id in judged
            for ours, theirs in zip(judged[query_id], given[query_id], strict=False)
        }
        texts = [(own[pair], document) for pair, document in self.texts(own).items()]
        documents = dict(texts)
        # Passages that were gathered for one query are no text for another.
        varying = {doc_id for doc_id, document in texts if documents[doc_id].text != document.text}
        return {doc_id: document for doc_id, document in documents.items() if doc_id not in varying}, {}

    def passages(self, run: int, query_ids: Sequence[str]) -> dict[str, dict[str, Document]]:
        """In a comparison of answers: what a run was given for each of these questions, by id and in order."""
        record = self.runs[run]
        if not (record.given_hash and record.passages_hash and query_ids):
            return {}
        lists = Rankings(dict(self._store.rows("run", record.given_hash, query_ids)))
        wanted = {doc_id for doc_ids in lists.values() for doc_id in doc_ids}
        found, _ = inputs.load_passages(self._store, record.passages_hash, self.texts_hash, wanted)
        return {key: {one: found.get(one, Document("")) for one in doc_ids} for key, doc_ids in lists.items()}

    @cached_property
    def text_hashes(self) -> Mapping[Pair, str]:
        """For each pooled pair that has a text."""
        return inputs.load_pool(self._store, self.record.pool_hash)

    def texts(self, pairs: Iterable[Pair]) -> dict[Pair, Document]:
        if (unsaved := self.whole.unsaved_texts) is not None:
            return {pair: unsaved[pair] for pair in pairs if pair in unsaved}
        hashes = {pair: self.text_hashes[pair] for pair in pairs if pair in self.text_hashes}
        found = inputs.load_texts(self._store, self.texts_hash, hashes.values())
        texts = {pair: found[text_hash] for pair, text_hash in hashes.items()}
        display = self.record.provenance.display_hash
        return inputs.load_display(self._store, display, texts) if display and texts else texts

    @cached_property
    def erased(self) -> frozenset[Pair]:
        """The pairs that nobody can read any more. They keep the grades that they have."""
        hashes = set(self.record.provenance.erased_texts)
        query_ids = [key for key, query in self.queries.items() if erased.hash_in(query.text)]
        return frozenset(
            [pair for pair, text_hash in (self.text_hashes.items() if hashes else ()) if text_hash in hashes]
            + [(query_id, doc_id) for query_id in query_ids for doc_id in self.diff.pool.get(query_id, ())]
        )

    def thumbnails(self, shown: Iterable[Picture | None]) -> dict[str, str]:
        """The stored ones among these pictures, as data URLs by hash."""
        hashes = {picture.source for picture in shown if picture and picture.state == "stored"}
        found = pictures.load(self._store, self.record.provenance.picture_files, hashes)
        return {picture_hash: data_url(data) for picture_hash, data in found.items()}

    def rows(self, pairs: Sequence[Pair], *, with_text: bool = True) -> list[ExportRow]:
        """The pairs as rows to write out, without grades."""
        texts = self.texts(pairs) if with_text else {}
        no_query, no_text = Query(""), Document("")
        return [
            ExportRow(
                *pair,
                grade=None,
                query_text=self.queries.get(pair[0], no_query).text,
                description=self.queries.get(pair[0], no_query).description,
                title=texts.get(pair, no_text).title,
                text=texts.get(pair, no_text).text,
                text_hash=self.text_hashes.get(pair, ""),
                fields=texts.get(pair, no_text).fields,
            )
            for pair in pairs
        ]

    @cached_property
    def stored_base(self) -> tuple[Grades, Mapping[Pair, str]]:
        """The base version whole: its grades, and the texts that they were given on."""
        if not self.record.base_hash:
            return {}, {}
        grades, graded_on = inputs.load_qrels(self._store, self.record.base_hash)
        if now := self.record.provenance.corrected_texts:
            shown = self.text_hashes
            graded_on = {
                pair: old if shown.get(pair) == old else now.get(old, old) for pair, old in graded_on.items()
            }
        return grades, graded_on

    @cached_property
    def _base_taken_from(self) -> Mapping[Pair, Pair]:
        """A promoted version can hold one chunk id's grades for several texts."""
        grades, graded_on = self.stored_base
        taken = chunks.graded_under_other_ids(graded_on, self.text_hashes) if graded_on else {}
        if not (graded_on and self.record.provenance.base_by_text):
            return taken
        alike = chunks.graded_as_other_chunks(grades, graded_on, self.text_hashes)
        # A title alone makes no two documents one.
        return {pair: alike[pair] for pair, one in self.texts(alike).items() if one.likeness} | taken

    @cached_property
    def outdated_base(self) -> frozenset[Pair]:
        """Pairs whose base grade was given on another text, and so does not count."""
        seen = self.stored_base[1]
        return frozenset(
            pair
            for pair, text_hash in seen.items()
            if self.text_hashes.get(pair, text_hash) != text_hash and pair not in self._base_taken_from
        )

    @cached_property
    def base(self) -> Grades:
        grades, graded_on = self.stored_base
        return chunks.on_shown_texts(
            grades, graded_on, self.text_hashes if graded_on else {}, self._base_taken_from
        )

    @cached_property
    def base_text_hashes(self) -> Mapping[Pair, str]:
        """The text that each base grade was given on, where that is known."""
        return {**self.stored_base[1], **{pair: self.text_hashes[pair] for pair in self._base_taken_from}}

    @cached_property
    def base_by_model(self) -> frozenset[Pair]:
        """The pairs whose base grade is a model's, as a promoted version tells."""
        content_hash, taken = self.record.base_hash, self._base_taken_from
        # A preview's base may not be stored yet.
        if not content_hash or not self._store.path("qrels", content_hash).exists():
            return frozenset()
        marked = inputs.load_graded_by_model(self._store, content_hash)
        pairs = (marked - taken.keys()) | {pair for pair, source in taken.items() if source in marked}
        return frozenset(filter(self.in_base, pairs))

    @cached_property
    def to_check(self) -> frozenset[Pair]:
        """The listed pairs whose base grade is a model's. A person's grade may replace it."""
        return frozenset(filter(self.in_pool, self.base_by_model))

    @property
    def by_people(self) -> "Contents":
        """As if the base had no grade for the pairs to check."""
        return self._without_model_grades if self.to_check else self

    @cached_property
    def _without_model_grades(self) -> "Contents":
        view = copy.copy(self)
        view.base = without(self.base, self.to_check)
        view.base_by_model, view.to_check = self.base_by_model - self.to_check, frozenset()
        view.twins, view._to_grade = self.twins, {}
        vars(view).pop("_unjudged", None)
        return view

    def is_fixed(self, pair: Pair) -> bool:
        """Whether the base qrels have the last word on it."""
        return self.in_base(pair) and pair not in self.to_check

    def in_base(self, pair: Pair) -> bool:
        return pair[1] in self.base.get(pair[0], ())

    def in_pool(self, pair: Pair) -> bool:
        return pair[1] in self.whole.diff.pool.get(pair[0], ())

    @cached_property
    def twins(self) -> Mapping[Pair, Pair]:
        """When judging by chunk: each pair that shares the grade of another with the same text, and that other."""
        if self.record.provenance.unit != "chunk":
            return {}
        alike: dict[tuple[str, str], list[Pair]] = {}
        for query_id, documents in self.diff.pool.items():
            for pair in ((query_id, doc_id) for doc_id in documents):
                if text_hash := self.text_hashes.get(pair):
                    alike.setdefault((query_id, text_hash), []).append(pair)
        groups = [pairs for pairs in alike.values() if len(pairs) > 1]
        texts = self.texts(pair for pairs in groups for pair in pairs)
        found = {}
        for pairs in groups:
            query_id = pairs[0][0]
            likeness = {
                pair[1]: texts[pair].likeness for pair in sorted(pairs, key=self.in_base, reverse=True)
            }
            for twin, first in chunks.twins(likeness, likeness.__getitem__).items():
                if not self.in_base((query_id, twin)):
                    found[query_id, twin] = query_id, first
        return found

    def pairs_to_grade(self, scope: str) -> Sequence[Pair]:
        """The pairs in scope that the base qrels have not judged."""
        if scope not in self._to_grade:
            wanted = scope_reasons(scope)
            pairs = [pair for pair, reason in self._unjudged if reason in wanted]
            if twins := self.twins:
                firsts = dict.fromkeys(twins.get(pair, pair) for pair in pairs)
                pairs = [pair for pair in firsts if not self.in_base(pair)]
            self._to_grade[scope] = pairs
        return self._to_grade[scope]

    @cached_property
    def _unjudged(self) -> list[tuple[Pair, Reason]]:
        base = self.base
        return [
            ((query_id, doc_id), reason)
            for query_id, documents in self.diff.pool.items()
            for judged in [base.get(query_id, ())]
            for doc_id, reason in documents.items()
            if doc_id not in judged
        ]

    def count_judged(self, scope: str) -> int:
        """The pairs in scope that the base qrels have judged."""
        wanted, pool = scope_reasons(scope), self.diff.pool
        return sum(
            pool[query_id].get(doc_id) in wanted
            for query_id, row in self.base.items()
            if query_id in pool
            for doc_id in row
        )

    def token(self, pair: Pair) -> str:
        """Stands for a pair wherever a labeller could see it, since a chunk's id can give its run away."""
        return fingerprints.of_text(f"{self.record.uid}\x1f{pair[0]}\x1f{pair[1]}")[:20]

    @cached_property
    def pair_by_token(self) -> Mapping[str, Pair]:
        return {self.token(pair): pair for pair in self.by_people.pairs_to_grade("union")}
