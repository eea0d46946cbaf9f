"""Whether an engine's index changed between two captures."""

from collections.abc import Mapping

from storage.formats.run_folders.manifests import IndexState


def index_change(before: IndexState | None, after: IndexState | None) -> str | None:
    """How one index changed. None for two indexes, which differ on purpose, or if nothing is known."""
    if before is None or after is None or before.address != after.address:
        return None
    if before.documents is not None and after.documents not in (None, before.documents):
        return f"it went from {before.documents:,} to {after.documents:,} documents"
    if before.revision and after.revision:
        return None if before.revision == after.revision else "it was written to, rebuilt or restarted"
    if before.size_bytes is not None and after.size_bytes not in (None, before.size_bytes):
        return f"it went from {before.size_bytes:,} to {after.size_bytes:,} bytes"
    return None


def index_warnings(indexes: Mapping[str, IndexState | None]) -> list[str]:
    """By the runs' names. Each is held against the first run from its index."""
    first: dict[str, str] = {}
    warnings: dict[str, str] = {}
    for name, index in indexes.items():
        if index is None:
            continue
        other = first.setdefault(index.address, name)
        if change := index_change(indexes[other], index):
            warnings.setdefault(
                change,
                f"The index changed between the captures of {other} and {name}: {change}. Their results may "
                "differ for that reason alone. To be sure, capture them together.",
            )
    return list(warnings.values())
