"""The calls of `workbench.removal`."""

from collections.abc import Iterable

from judging.removal import deleting, erasing
from judging.removal.deleting import Deletion
from judging.removal.erasing import Erasure
from storage.workspace.folder import Workspace


class Removal:
    """Neither can be undone. With `dry_run`, each changes nothing, and returns what would go."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def delete(self, name: str, *, main_version: bool = False, dry_run: bool = False) -> Deletion:
        """A comparison with its grades, or else a main version, stored run or query set that none uses.

        `main_version` means the main version of that name, even if a comparison has the name too.
        """
        self._workspace.require()
        return deleting.delete(self._workspace, name, main_version, dry_run)

    def erase(
        self, *, docs: Iterable[str] = (), queries: Iterable[str] = (), dry_run: bool = False
    ) -> Erasure:
        """Takes the texts of these document and query ids out of the whole workspace. Their grades stay."""
        if not self._workspace.captures.exists():
            self._workspace.require()
        doc_ids, query_ids = (
            {ids} if isinstance(ids, str) else set(map(str, ids)) for ids in (docs, queries)
        )
        return erasing.erase(self._workspace, doc_ids, query_ids, dry_run)
