"""One run of a comparison, from its file to the lists that are judged."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from judging.evaluation.chunks import ParentOf
from judging.inputs.sources import StoredRun
from storage.formats.records import Document, Run
from storage.rankings import Rankings


@dataclass(frozen=True)
class LoadedRun:
    role: str
    run: Run
    # Keyed by query id, with the ids that the run gave.
    given: Rankings
    # The same as they are judged and scored: rolled up where chunks have parents, or matched by text.
    lists: Rankings
    parent_of: ParentOf | None = None
    name: str = ""
    # What a message calls it.
    label: str = ""
    # The texts of its top results and their passages, by its own ids.
    documents: Mapping[str, Document] = field(default_factory=dict)
    # Whether they came with it, and not from documents that all the runs share.
    own_texts: bool = False
    # Where longer lists were cut, if any were.
    cut_at: int | None = None

    @property
    def stored(self) -> StoredRun | None:
        return self.run if isinstance(self.run, StoredRun) else None

    @property
    def rolled_up(self) -> bool:
        return self.parent_of is not None or bool(self.stored and self.stored.rolled_up)
