"""The part of a stored comparison that grading never changes. Each piece is read when it is first needed."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from judging.core import chunks
from judging.core.diffset import DiffSet, Pair, Reason, scope_reasons
from judging.core.measures import Grades
from storage import fingerprints
from storage.bulk import BulkStore
from storage.formats.exports.writing import ExportRow
from storage.formats.records import Document, Query
from storage.rankings import Rankings
from storage.repositories import inputs
from storage.repositories.comparisons import ComparisonRecord


class Contents:
    def __init__(self, store: BulkStore, record: ComparisonRecord) -> None:
        self._store = store
        self._record = record
        self.texts_hash = record.texts_hash
        self.depth: int = record.settings["depth"]
        self._to_grade: dict[str, list[Pair]] = {}

    @cached_property
    def queries(self) -> Mapping[str, Query]:
        return inputs.load_queries(self._store, self._record.queries_hash)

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

    @cached_property
    def baseline(self) -> Rankings:
        return inputs.load_run(self._store, self._record.baseline_hash)

    @cached_property
    def candidate(self) -> Rankings:
        return inputs.load_run(self._store, self._record.candidate_hash)

    def lists(self, depth: int) -> tuple[dict[str, tuple[str, ...]], dict[str, tuple[str, ...]]]:
        """The baseline's and the candidate's lists for every query, cut to `depth` or the comparison's own."""
        if depth <= self.depth:
            return self._top_lists
        return self.baseline.top(depth, self.query_ids), self.candidate.top(depth, self.query_ids)

    @cached_property
    def _top_lists(self) -> tuple[dict[str, tuple[str, ...]], dict[str, tuple[str, ...]]]:
        return self.baseline.top(self.depth, self.query_ids), self.candidate.top(self.depth, self.query_ids)

    @cached_property
    def diff(self) -> DiffSet:
        return DiffSet.between(self.query_ids, *self._top_lists, self.depth)

    @cached_property
    def text_hashes(self) -> Mapping[Pair, str]:
        """For each pooled pair that has a text."""
        return inputs.load_pool(self._store, self._record.pool_hash)

    def texts(self, pairs: Iterable[Pair]) -> dict[Pair, Document]:
        hashes = {pair: self.text_hashes[pair] for pair in pairs if pair in self.text_hashes}
        found = inputs.load_texts(self._store, self.texts_hash, hashes.values())
        return {pair: found[text_hash] for pair, text_hash in hashes.items()}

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
            )
            for pair in pairs
        ]

    @cached_property
    def stored_base(self) -> tuple[Grades, Mapping[Pair, str]]:
        """The base version whole: its grades, and the texts that they were given on."""
        return inputs.load_qrels(self._store, self._record.base_hash) if self._record.base_hash else ({}, {})

    @cached_property
    def outdated_base(self) -> frozenset[Pair]:
        """Pairs whose base grade was given on another text, and so does not count."""
        seen = self.stored_base[1]
        return frozenset(
            pair for pair, text_hash in seen.items() if self.text_hashes.get(pair, text_hash) != text_hash
        )

    @cached_property
    def base(self) -> Grades:
        grades = dict(self.stored_base[0])
        for query_id, doc_id in self.outdated_base:
            grades[query_id] = {other: grade for other, grade in grades[query_id].items() if other != doc_id}
        return grades

    def in_base(self, pair: Pair) -> bool:
        return pair[1] in self.base.get(pair[0], ())

    def in_pool(self, pair: Pair) -> bool:
        return pair[1] in self.diff.pool.get(pair[0], ())

    @cached_property
    def twins(self) -> Mapping[Pair, Pair]:
        """When judging by chunk: each pair that shares the grade of another with the same text, and that other."""
        if self._record.provenance["unit"] != "chunk":
            return {}
        return {
            (query_id, twin): (query_id, first)
            for query_id, documents in self.diff.pool.items()
            for twin, first in self._twins_among(query_id, documents).items()
            if not self.in_base((query_id, twin))
        }

    def _twins_among(self, query_id: str, doc_ids: Iterable[str]) -> dict[str, str]:
        judged_first = sorted(doc_ids, key=lambda doc_id: not self.in_base((query_id, doc_id)))
        return chunks.twins(judged_first, lambda doc_id: self.text_hashes.get((query_id, doc_id), ""))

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
        return fingerprints.of_text(f"{self._record.uid}\x1f{pair[0]}\x1f{pair[1]}")[:20]

    @cached_property
    def pair_by_token(self) -> Mapping[str, Pair]:
        return {self.token(pair): pair for pair in self.pairs_to_grade("union")}
