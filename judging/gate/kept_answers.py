"""The answers that were voted on, kept in the repository under a hash of the code that gave them.

A model words an answer anew at each call, so a fresh capture would ask for fresh votes for ever. The kept answers
stand in for it for as long as nothing that could have shaped them has changed.
"""

import json
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from judging.capture.revision_process import files_read
from judging.capture.revisions import Search
from judging.gate.config import GateConfig
from storage import atomic, fingerprints
from storage.formats.records import Query
from storage.formats.run_folders.layout import ANSWERS_NAME, locate
from storage.formats.run_folders.manifests import read_run_manifest
from storage.git import Repository

# These count even where the retriever was not seen to read them: another process or a compiled library may have.
_CODE = re.compile(
    r"\.(py|pyx|ya?ml|toml|lock|cfg|ini|sh|sql|j2|jinja2?|prompt|[cm]?js|tsx?|go|rs|java|kt|rb|php|cs|c|cc|cpp|h)$"
    r"|\.(db|sqlite3?|duckdb|parquet|arrow|feather|lance|faiss|index|bin|onnx|safetensors|gguf)$"
    r"|(^|/)(requirements[^/]*\.txt|Dockerfile|Makefile)$"
)
_READ_NAME = "files-read.json"


@dataclass(frozen=True, eq=False)
class Revision:
    """A commit or the working tree, and its capture."""

    config: GateConfig
    repository: Repository
    # None for the working tree.
    commit: str | None
    capture: Path
    search: Search
    queries: Mapping[str, Query]
    # The kept answers of a revision that is known to differ, if only by a file that it lacks.
    unlike: Path | None = None

    @cached_property
    def _files(self) -> list[str]:
        """But for the gate file, of which only the settings shape an answer."""
        gate_file = self.config.path.resolve()
        return [
            name for name in self.repository.files(self.commit) if self.repository.root / name != gate_file
        ]

    @cached_property
    def _code(self) -> str:
        manifest = read_run_manifest(locate(self.capture))
        code = [name for name in self._files if _CODE.search(name) and not name.startswith(".github/")]
        asked = {key: query.text for key, query in self.queries.items()}
        setup = [self.search.flags, manifest.settings, manifest.corpus_snapshot, asked]
        return fingerprints.of_value([setup, self.repository.blobs(self.commit, code)])[:12]

    @property
    def code(self) -> str:
        """The same on any machine, and before and after a commit."""
        return self._place(files_read(self.capture)).name

    def _place(self, read: list[str]) -> Path:
        data = fingerprints.of_value(self.repository.blobs(self.commit, sorted({*read} & {*self._files})))
        return self.config.kept_answers / f"{self._code}-{data[:8]}"

    @cached_property
    def kept(self) -> Path | None:
        """Of several that fit, the one that rests on the most files."""
        fitting = {}
        for folder in sorted(self.config.kept_answers.glob(f"{self._code}-*")):
            try:
                read = json.loads((folder / _READ_NAME).read_bytes())
            except (OSError, ValueError):
                continue
            if isinstance(read, list) and self.unlike != folder == self._place(list(map(str, read))):
                fitting[folder] = sum(not _CODE.search(str(name)) for name in read)
        return max(fitting, key=fitting.__getitem__, default=None)

    def keep(self) -> None:
        if self.kept:
            return
        read = sorted({*files_read(self.capture)} & {*self._files})
        (folder := self._place(read)).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self.capture / ANSWERS_NAME, folder / ANSWERS_NAME)
        # Last, since it marks the folder as whole.
        atomic.write_text(folder / _READ_NAME, json.dumps(read, indent=1) + "\n")

    def is_same_as(self, other: "Revision") -> bool:
        """Two captures of the same code differ by chance alone."""
        read = [*files_read(self.capture), *files_read(other.capture)]
        return self._place(read) == other._place(read)
