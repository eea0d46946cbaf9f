"""A run's ordered lists, held compactly."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence

from storage.fingerprints import HASH_LENGTH

# The readers refuse ids that hold this control character.
SEPARATOR = "\x1f"


class Rankings(Mapping[str, tuple[str, ...]]):
    """Query id to document ids, best first.

    Each list is one joined string, since a Python string per result takes seven times the memory.
    """

    def __init__(self, packed: Mapping[str, str]) -> None:
        self.packed = packed

    @classmethod
    def of(cls, lists: Mapping[str, Sequence[str]]) -> "Rankings":
        return cls({query_id: SEPARATOR.join(doc_ids) for query_id, doc_ids in lists.items()})

    def __getitem__(self, query_id: str) -> tuple[str, ...]:
        joined = self.packed[query_id]
        return tuple(joined.split(SEPARATOR)) if joined else ()

    def __contains__(self, query_id: object) -> bool:
        return query_id in self.packed

    def __iter__(self) -> Iterator[str]:
        return iter(self.packed)

    def __len__(self) -> int:
        return len(self.packed)

    def head(self, query_id: str, depth: int) -> tuple[str, ...]:
        joined = self.packed.get(query_id)
        return tuple(joined.split(SEPARATOR, depth)[:depth]) if joined else ()

    def top(self, depth: int, query_ids: Iterable[str] | None = None) -> dict[str, tuple[str, ...]]:
        """The first `depth` results of each query. A query that the run lacks has an empty list."""
        return {
            query_id: self.head(query_id, depth) for query_id in (self if query_ids is None else query_ids)
        }

    def fingerprint(self, depth: int | None = None, query_ids: Iterable[str] | None = None) -> str:
        """The hash of the lists, cut to `depth`. Scores, file format and empty lists play no part."""
        digest = hashlib.sha256()
        for query_id in sorted(self if query_ids is None else query_ids):
            joined = (
                self.packed.get(query_id) if depth is None else SEPARATOR.join(self.head(query_id, depth))
            )
            if joined:
                digest.update(f"{len(query_id)}:{len(joined)}:{query_id}{joined}".encode())
        return digest.hexdigest()[:HASH_LENGTH]
