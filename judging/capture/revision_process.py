"""The process that captures one revision. It keeps the working tree's code out of any other revision.

An editable install, PYTHONPATH or an absolute path would otherwise have the candidate compared with itself.
"""

import json
import os
import pickle
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from judging.capture.capturing import capture_runs
from judging.capture.summary import Summary
from judging.errors import JudgingError
from storage import atomic
from storage.formats.run_folders.layout import locate
from storage.formats.run_folders.manifests import read_run_manifest, write_run_manifest
from storage.messages import ActionableError

_OURS = [Path(sys.modules[package].__path__[0]).resolve() for package in ("judging", "storage")]
CODE_IN_CORPUS = "The corpus holds"
_OPENED_NAME = "files-opened.json"


@dataclass(frozen=True)
class Job:
    working_tree: Path
    # Of the revision's files. For the working tree it is the same folder, and there is no commit.
    root: Path
    commit: str | None
    # The folders to import from first, here and in any process that the retriever starts.
    python_path: str
    # The working tree's files that the revision has otherwise.
    changed: frozenset[str]
    # Where it has today's corpus.
    shared: Path | None
    # Of `capture_runs`.
    arguments: Mapping[str, Any]


def in_project(path: Path, working_tree: Path) -> bool:
    """A virtual environment inside the working tree is no part of the project, and nor is Diffset."""
    if not path.is_relative_to(working_tree):
        return False
    prefixes = (Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix))
    apart = [*_OURS, *(prefix for prefix in prefixes if working_tree in prefix.parents)]
    return "site-packages" not in path.relative_to(working_tree).parts and not any(
        map(path.is_relative_to, apart)
    )


def files_opened(capture: Path) -> dict[str, bool]:
    """The tree's own files that Python opened for it, the corpus aside, and whether each was written to."""
    opened: dict[str, bool] = json.loads((capture / _OPENED_NAME).read_bytes())
    return opened


def files_read(capture: Path) -> list[str]:
    """Those of them that were not written to."""
    return [name for name, written in files_opened(capture).items() if not written]


def code_in_corpus(file: Path) -> JudgingError:
    return JudgingError(
        f"{CODE_IN_CORPUS} {file}, which is part of the search. Every revision gets today's corpus, so a change "
        "to that file would go unnoticed. Name a file or folder that holds only the documents."
    )


class _Guard:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._changed = {
            str(path) for name in job.changed if self._is_astray(path := job.working_tree / name)
        }
        self.trespassed: list[str] = []
        self.in_corpus: list[Path] = []
        self._opened: dict[str, bool] = {}

    @property
    def files_opened(self) -> dict[str, bool]:
        root, out = self._job.root, self._job.arguments["out"]
        return {
            path.relative_to(root).as_posix(): written
            for name, written in sorted(self._opened.items())
            if in_project(path := Path(name), root)
            and not (self.is_shared(path) or path.is_relative_to(out))
            and path.is_file()
        }

    def is_shared(self, path: Path) -> bool:
        return bool(self._job.shared and path.is_relative_to(self._job.shared))

    def _is_astray(self, path: Path) -> bool:
        return in_project(path, self._job.working_tree) and not path.is_relative_to(self._job.root)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """What the other finders give, with the revision's file in place of the working tree's."""
        finders = (one for one in sys.meta_path if one is not self and hasattr(one, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if not (spec and spec.has_location and spec.origin):
            return spec
        origin = Path(spec.origin).resolve()
        if in_project(origin, self._job.root) and self.is_shared(origin):
            self.in_corpus.append(origin.relative_to(self._job.root))
        if not self._is_astray(origin):
            return spec
        own = self._job.root / origin.relative_to(self._job.working_tree)
        if not own.is_file():
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec_from_file_location(name, own)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            path = os.path.normpath(arguments[0])
            whole = os.path.normpath(Path.cwd() / path)
            self._opened[whole] = self._opened.get(whole, False) or bool(
                arguments[2] & (os.O_WRONLY | os.O_RDWR)
            )
            if path in self._changed:
                self.trespassed.append(path)


def main(letter: str) -> None:
    """Reads the job from a file, and puts there its summary or the message of its failure."""
    job: Job = pickle.loads(Path(letter).read_bytes())
    others = [entry for entry in sys.path if not in_project(Path(entry).resolve(), job.working_tree)]
    sys.path[:] = [*job.python_path.split(os.pathsep), *others]
    os.environ["PYTHONPATH"] = job.python_path
    guard = _Guard(job)
    sys.meta_path.insert(0, guard)
    sys.addaudithook(guard.audit)
    reply: Summary | str
    try:
        reply = _capture(job, guard)
    except ActionableError as error:
        reply = error.message
    except OSError as error:
        reply = str(error)
    except KeyboardInterrupt:
        reply = "It was interrupted."
    Path(letter).write_bytes(pickle.dumps(reply))


def _capture(job: Job, guard: _Guard) -> Summary:
    captured = capture_runs(**job.arguments)
    if guard.trespassed:
        raise JudgingError(
            f"It read the working tree's {guard.trespassed[0]}, which has changed since, so the two would not "
            "be told apart. Have the code find that file by a relative path, or beside its own module."
        )
    if guard.in_corpus:
        raise code_in_corpus(guard.in_corpus[0])
    if len(captured.runs) > 1 or captured.runs[0].folder != captured.folder:
        raise JudgingError("Its engine file has variants, and a revision is one configuration. Keep one.")
    atomic.write_text(captured.folder / _OPENED_NAME, json.dumps(guard.files_opened))
    if job.commit:
        manifest = read_run_manifest(locate(captured.folder))
        write_run_manifest(captured.folder, replace(manifest, own={**manifest.own, "revision": job.commit}))
    return replace(captured.runs[0], warnings=captured.warnings)
