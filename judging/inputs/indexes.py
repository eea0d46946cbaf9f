"""Whether an engine's index changed during a capture or between two, and what an answer must say of that."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from judging.errors import counted, some

if TYPE_CHECKING:
    from storage.formats.run_folders.manifests import IndexState, RunManifest

_GREAT_SHARE = 0.1
# In a tiny index, a document or two is a great share and still an ordinary edit.
_FEW_DOCUMENTS = 5


def differ_greatly(one: IndexState | None, other: IndexState | None, factor: float | None = None) -> bool:
    """By more than a tenth of the documents or, if one is given, by more than a factor."""
    if one is None or other is None or one.documents is None or other.documents is None:
        return False
    fewer, more = sorted((one.documents, other.documents))
    if factor:
        return more > factor * fewer
    return more > 2 * fewer or more - fewer > max(_GREAT_SHARE * more, _FEW_DOCUMENTS)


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


def capture_caveats(manifest: RunManifest, of: str = "") -> list[str]:
    """What was in doubt when the run was captured."""
    found = []
    if drift := manifest.own.get("drift"):
        found.append(
            f"The index changed during the capture{of}: {drift}. Early and late queries saw different ones."
        )
    if count := manifest.own.get("keyword_only"):
        found.append(
            f"The engine found nothing by meaning for {counted(count, 'query', 'queries')} in the capture{of}. "
            "Keywords may have done better there, but a failing embedder looks the same. Check its log."
        )
    return found


def doubts_the_engine(caveat: str) -> bool:
    """Whether it is one of this module's. A comparison stores its caveats as text alone."""
    return caveat.startswith(("The index changed ", "The index of ", "The engine found nothing "))


def index_warnings(manifests: Mapping[str, RunManifest]) -> list[str]:
    """By the runs' names. Each is held against the first run from its index, or else the first of all."""
    first: dict[str, str] = {}
    warnings: dict[str, str] = {}
    alike: dict[tuple[str, ...], list[str]] = {}
    for name, manifest in manifests.items():
        alike.setdefault(tuple(capture_caveats(manifest)), []).append(name)
        if (index := manifest.index) is None:
            continue
        other = first.setdefault(index.address, name)
        if change := index_change(manifests[other].index, index):
            warnings.setdefault(
                change,
                f"The index changed between the captures of {other} and {name}: {change}. Their results may "
                "differ for that reason alone. To be sure, capture them together.",
            )
        other = next(iter(first.values()))
        if not change and (before := manifests[other].index) and differ_greatly(before, index):
            warnings.setdefault(
                index.address,
                f"The index of {other} held {before.documents:,} documents, and that of {name} "
                f"{index.documents:,}. Their results may differ for that reason alone.",
            )
    own = (capture_caveats(manifests[names[0]], f" of {some(names)}") for names in alike.values())
    return [*(caveat for caveats in own for caveat in caveats), *warnings.values()]
