"""Capturing a git revision's own code, from a temporary checkout and in a process of its own."""

import filecmp
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from judging.capture.revision_process import CODE_IN_CORPUS, Job, in_project
from judging.capture.summary import Summary
from judging.errors import JudgingError, Message, Option
from judging.inputs.run_folders import Location
from storage.clients.engines.secrets import with_variables, without_keys
from storage.git import Repository

# Diffset is imported from where this process found it, before the project's folders can hide any of its modules.
_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); import diffset_command; diffset_command.import_ours(); "
    "from judging.capture.revision_process import main; main(sys.argv[2])"
)
_STANDARD_ERROR = 2


@dataclass(frozen=True)
class Search:
    """What to capture in each tree. It comes from the command line, and never from a file."""

    retriever: str | None = None
    engine: Location | None = None
    # A shell command that builds the index.
    prepare: str | None = None

    @property
    def flags(self) -> list[str]:
        """As a comment or a workflow may show them."""
        given = {**vars(self), "prepare": self.prepare and with_variables(self.prepare)}
        return [word for name, value in given.items() if value for word in (f"--{name}", str(value))]


@dataclass(frozen=True)
class Tree:
    """The files of one revision, or the working tree."""

    repository: Repository
    root: Path
    # None for the working tree.
    commit: str | None = None
    # The working tree's path of the corpus, which every revision gets.
    corpus: Path | None = None

    @property
    def name(self) -> str:
        return f"revision {self.commit[:7]}" if self.commit else "the working tree"

    def path(self, given: Location) -> Path:
        """Where it has a path of the working tree. One outside the repository is the same for all."""
        path = Path(given).absolute()
        path = (
            path.resolve() if path.is_dir() and not path.is_symlink() else path.parent.resolve() / path.name
        )
        inside = path.is_relative_to(self.repository.root)
        return self.root / path.relative_to(self.repository.root) if inside else path

    def take(self, source: Path, place: Path) -> None:
        """Puts the working tree's file or folder in place of a checkout's."""
        target = self.path(place)
        if (
            self.commit is None
            or not target.parent.resolve().is_relative_to(self.root)
            or target == self.root
        ):
            return
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        target.unlink(missing_ok=True)
        target.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copyfile)(source, target)

    def prepare(self, command: str, retriever: str | None) -> None:
        done = subprocess.run(
            command,
            shell=True,
            cwd=self._folder,
            env=self._environment(retriever),
            stdin=subprocess.DEVNULL,
            stdout=_STANDARD_ERROR,
        )
        if done.returncode:
            raise JudgingError(
                Message(
                    "The command of ",
                    Option("prepare"),
                    f" failed in {self.name} with exit status {done.returncode}: {without_keys(command)}. "
                    "It has to work there too, and a checkout holds committed files only.",
                )
            )

    def capture(self, out: Path, **arguments: Any) -> Summary:
        """`capture_runs`, for one configuration. Paths among the arguments are taken from this tree."""
        retriever = arguments.get("retriever")
        environment = self._environment(retriever)
        job = Job(
            working_tree=self.repository.root,
            root=self.root,
            commit=self.commit,
            python_path=environment["PYTHONPATH"],
            changed=frozenset(self._changed),
            shared=self.corpus and self.path(self.corpus),
            arguments={**arguments, "out": out.absolute()},
        )
        with tempfile.TemporaryDirectory(prefix="diffset-") as scratch:
            letter = Path(scratch, "job")
            letter.write_bytes(pickle.dumps(job))
            search_path = json.dumps([str(Path(entry).absolute()) for entry in sys.path])
            done = subprocess.run(
                [sys.executable, "-P", "-c", _START, search_path, str(letter)],
                cwd=self._folder,
                env={**environment, "PYTHONPATH": ""},
                stdin=subprocess.DEVNULL,
                stdout=_STANDARD_ERROR,
            )
            reply = pickle.loads(letter.read_bytes())
        if isinstance(reply, Summary):
            return reply
        problem = reply if isinstance(reply, str) else f"Its process ended with status {done.returncode}."
        raise JudgingError(self._failure(problem, retriever), code="capture_failed")

    def _failure(self, problem: str, retriever: str | None) -> str:
        said = f"Cannot capture {self.name}. " + problem.replace(f"{self.root}{os.sep}", "")
        if self.commit is None or retriever is None or problem.startswith(CODE_IN_CORPUS):
            return said
        if "No module named" in problem and not self._roots_of(_module_path(retriever)):
            return (
                f"Cannot capture {self.name}: it has no {retriever} yet, so there is nothing to compare with. "
                "Commit and merge the retriever first, around the search as it is today."
            )
        return Message(
            said,
            " A checkout holds committed files only, so build any index or copy other files with ",
            Option("prepare", "COMMAND"),
            ". If that revision is broken or lacks the function, merge a fix first.",
        )

    @property
    def _folder(self) -> Path:
        (folder := self.path(Path.cwd())).mkdir(parents=True, exist_ok=True)
        return folder

    @cached_property
    def _files(self) -> list[str]:
        return self.repository.files(self.commit)

    @cached_property
    def _changed(self) -> list[str]:
        """The working tree's files that this checkout has otherwise, or lacks."""
        if self.commit is None:
            return []
        changed = self.repository.changed_since(self.commit)
        return [name for name in changed if not _same(self.root / name, self.repository.root / name)]

    def _environment(self, retriever: str | None) -> dict[str, str]:
        given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        outside = [
            str(path)
            for entry in given
            if not in_project(path := Path(entry).resolve(), self.repository.root)
        ]
        return {
            **os.environ,
            "PYTHONPATH": os.pathsep.join([*self._import_roots(retriever), *outside]),
            "PYTHONDONTWRITEBYTECODE": "1",
            # So that results which follow a set's order do not differ between two processes.
            "PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", "0"),
            "PWD": str(self._folder),
        }

    def _import_roots(self, retriever: str | None) -> list[str]:
        """This tree's folders that hold the project's modules. They come before any installed copy."""
        entries = (Path(entry).resolve() for entry in sys.path)
        roots = [self._folder, *(self.path(one) for one in entries if in_project(one, self.repository.root))]
        for module in [*([_module_path(retriever)] if retriever else []), *self._installed_modules]:
            found = self._roots_of(module)
            if not set(found) & set(roots):
                roots += sorted(found, key=lambda root: (root.name != "src", len(root.parts)))[:1]
        return list(dict.fromkeys(map(str, roots)))

    def _roots_of(self, module: str) -> list[Path]:
        """The folders from which a module, given as a path with no ending, could be imported."""
        endings = f"/{module}.py", f"/{module}/__init__.py"
        names = (f"/{name}" for name in self._files)
        folders = (name.removesuffix(end) for name in names for end in endings if name.endswith(end))
        return [self.root / folder.lstrip("/") for folder in folders]

    @cached_property
    def _installed_modules(self) -> list[str]:
        """One of each package that pip copied from this repository."""
        modules: dict[str, str] = {}
        for package in metadata.distributions():
            url = urlsplit(json.loads(package.read_text("direct_url.json") or "{}").get("url", ""))
            if url.scheme == "file" and in_project(
                Path(url2pathname(url.path)).resolve(), self.repository.root
            ):
                for file in package.files or ():
                    if file.suffix == ".py":
                        modules.setdefault(file.parts[0], str(file.with_suffix("")).removesuffix("/__init__"))
        return list(modules.values())


def _module_path(retriever: str) -> str:
    return retriever.rpartition(":")[0].replace(".", "/")


def _same(first: Path, second: Path) -> bool:
    return first.is_file() and second.is_file() and filecmp.cmp(first, second, shallow=False)


@contextmanager
def checked_out(repository: Repository, commit: str, corpus: Path | None) -> Iterator[Tree]:
    """With the working tree's corpus, and its .env files, which are about this machine and not about a revision."""
    with tempfile.TemporaryDirectory(prefix="diffset-", ignore_cleanup_errors=True) as scratch:
        root = Path(scratch).resolve() / (repository.root.name or "checkout")
        tree = Tree(repository, root, commit, corpus)
        repository.check_out(commit, root)
        for source in filter(None, [corpus, *machine_files(repository)]):
            tree.take(source, source)
        yield tree


def machine_files(repository: Repository) -> list[Path]:
    found = {file for folder in (repository.root, Path.cwd()) for file in folder.glob(".env*")}
    return sorted(file for file in found if file.is_file() and repository.ignores(file))
