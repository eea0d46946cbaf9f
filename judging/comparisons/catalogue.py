"""The names that a workspace has given out, and the next ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from judging.comparisons.drafts import Draft
from judging.errors import Action, JudgingError, Message, Option
from judging.evaluation.names import first_free, next_version, version_number
from storage.engine import Connection
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons, inputs
from storage.workspace.repositories.comparisons import ComparisonRecord
from storage.workspace.repositories.inputs import InputRecord

KIND_OF = {"baseline": "run", "candidate": "run", "queries": "queries", "qrels": "qrels"}


@dataclass(frozen=True)
class Catalogue:
    records: list[ComparisonRecord]
    named: dict[str, dict[str, InputRecord]]

    @classmethod
    def read(cls, connection: Connection) -> "Catalogue":
        named = {kind: inputs.named(connection, kind) for kind in set(KIND_OF.values())}
        return cls(comparisons.newest_first(connection), named)

    @classmethod
    def of(cls, workspace: Workspace) -> "Catalogue":
        if not workspace.exists():
            return cls([], {kind: {} for kind in KIND_OF.values()})
        with workspace.database.transaction() as connection:
            return cls.read(connection)

    def repeated_by(self, draft: Draft, name: str | None, version: str | None) -> ComparisonRecord | None:
        for record in self.records:
            same = record.provenance.identity == draft.identity
            if record.name == name and not same:
                raise JudgingError(
                    Message(
                        f"A comparison named {name!r} exists, with other runs, queries, qrels, depth or chunks. "
                        "Choose another name with ",
                        Option("name"),
                        ", or bring more runs or queries into it with ",
                        Action("add"),
                        ".",
                    )
                )
            if record.name == name and version not in (None, record.version):
                raise JudgingError(f"{name!r} has the version {record.version}, which cannot be renamed.")
            if same and (record.name == name or (name is None and version in (None, record.version))):
                return record
        return None

    def name_input(
        self, role: str, wanted: str, content_hash: str, details: Mapping[str, Any]
    ) -> InputRecord:
        """The stored input with this name and content, or else a new one under the first free name."""
        kind, name, passed = KIND_OF[role], wanted, set()
        while known := self.named[kind].get(name):
            if known.hash == content_hash:
                return known
            if kind == "qrels" and known.details["grades_hash"] == details["grades_hash"]:
                return known
            if kind == "qrels" and version_number(name) is not None:
                raise JudgingError(
                    f"This workspace has other grades under the name {name}, and a qrels version never "
                    "changes. Rename the file, say to the next version number."
                )
            passed.add(name)
            name = first_free(wanted, passed)
        self.named[kind][name] = InputRecord(kind, name, content_hash, 0, dict(details))
        return self.named[kind][name]

    def store_new_names(self, connection: Connection) -> None:
        for named in self.named.values():
            for new in (one for one in named.values() if not one.created_at):
                inputs.insert(connection, new.kind, new.name, new.hash, new.details)

    def name_version(self, wanted: str | None, base: str | None) -> str:
        taken = {*self.named["qrels"], *(record.version for record in self.records)}
        if wanted in taken:
            raise JudgingError(
                Message(
                    f"This workspace has a version named {wanted}. Choose another with ",
                    Option("version"),
                    ".",
                )
            )
        return wanted or next_version(base, taken)
