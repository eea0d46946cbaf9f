"""The files of a run folder or a baseline folder."""

import os
from dataclasses import dataclass
from pathlib import Path

from storage.errors import InputError
from storage.formats.exports.manifests import MANIFEST_SUFFIX

RECIPE_NAME, ANSWERS_NAME = "engine.yaml", "answers.jsonl"
# Everything that a capture may write.
CAPTURED_FILES = frozenset(
    {
        "run.trec",
        "run.jsonl",
        "costs.csv",
        "docs.jsonl",
        "queries.jsonl",
        "manifest.json",
        RECIPE_NAME,
        ANSWERS_NAME,
    }
)

_LEFTOVERS = (MANIFEST_SUFFIX, "~", ".bak", ".orig", ".swp", ".tmp", ".log", ".py", ".sh")


@dataclass(frozen=True)
class RunFolder:
    run: Path
    costs: Path | None = None
    docs: Path | None = None
    queries: Path | None = None
    qrels: Path | None = None
    manifest: Path | None = None


def locate(path: str | os.PathLike[str]) -> RunFolder:
    """A folder's files by their role. For a plain file, only `run` is set."""
    folder = Path(path)
    if not folder.exists():
        raise InputError(str(folder), "there is no such file or folder. Check the path.")
    if not folder.is_dir():
        return RunFolder(folder)
    run = file_in(folder, "run.")
    if run is None:
        raise InputError(
            str(folder), "this folder holds no run.* file. Add one, such as run.trec, or name a file."
        )
    manifest = next((file for file in sorted(folder.iterdir()) if file.name.lower() == "manifest.json"), None)
    costs, docs, queries, qrels = (file_in(folder, one) for one in ("costs.", "docs.", "queries.", "qrels."))
    return RunFolder(run, costs, docs, queries, qrels, manifest)


def file_in(folder: Path, prefix: str) -> Path | None:
    """The folder's one file whose name starts so."""
    found = [
        file
        for file in sorted(folder.iterdir())
        if (name := file.name.lower()).startswith(prefix)
        and not name.endswith(_LEFTOVERS)
        and not file.is_dir()
    ]
    if len(found) > 1:
        names = " and ".join(file.name for file in found)
        raise InputError(str(folder), f"it holds {names}. Keep one {prefix}* file in the folder.")
    return found[0] if found else None
