"""The calls of `workbench.versions`."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from judging.judgments.versions import catalogue
from judging.judgments.versions.catalogue import Version
from judging.state.summaries import Results
from storage.workspace.folder import Workspace

if TYPE_CHECKING:
    from judging.judgments.versions.exporting import Export


class Versions:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def export(
        self,
        name: str,
        path: str | os.PathLike[str] | None = None,
        *,
        format: str | None = None,
        with_base: bool = False,
        main_version: bool = False,
    ) -> "Export":
        """Writes a comparison's diff-only version, or a main version, with its manifest.

        `path` is a file or a folder. The format is the one that its name asks for, else TREC.
        `main_version` means the main version of that name, even if a comparison has the name too.
        """
        from judging.judgments.versions import exporting

        return exporting.export(self._workspace, name, path, format, with_base, main_version)

    def promote(self, name: str | Sequence[str] | None, version: str | None = None) -> Version:
        """Makes a new main version of the base and the diff-only grades. Both stay as they are.

        `name` is a comparison, several, or None for the whole pool.
        """
        return catalogue.promote(self._workspace, name, version)

    def list(self, *, known: Mapping[str, Results] | None = None) -> tuple[Version, ...]:
        """Main and diff-only versions, newest first. `known` has results that the caller has read, by comparison."""
        return catalogue.newest_first(self._workspace, known or {})
