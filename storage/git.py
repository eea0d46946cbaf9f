"""Reading a git repository. Nothing here changes its working tree, its index or its branches."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from storage.errors import StorageError

_FULL_CLONE = (
    "Run `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`, "
    "or give actions/checkout `fetch-depth: 0`."
)
_SUBMODULE = "160000"
_NAMES_AT_ONCE = 200


class GitError(StorageError):
    """A repository or a revision that cannot be read."""


def _git(folder: Path, *arguments: str, environment: Mapping[str, str] | None = None) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *arguments],
            # Without it, even a status rewrites the index.
            env={**os.environ, "GIT_OPTIONAL_LOCKS": "0", **(environment or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except FileNotFoundError:
        raise GitError("This needs git, which is not on the path. Install it.") from None
    if done.returncode:
        raise GitError(f"git failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        return cls(Path(_git(folder, "rev-parse", "--show-toplevel")).resolve())

    def _paths(self, command: str, *arguments: str) -> list[str]:
        return list(filter(None, _git(self.root, command, "-z", *arguments).split("\0")))

    @property
    def _is_shallow(self) -> bool:
        return _git(self.root, "rev-parse", "--is-shallow-repository") == "true"

    def commit(self, revision: str) -> str:
        try:
            return _git(self.root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        except GitError:
            fix = (
                f"The clone is shallow. {_FULL_CLONE}"
                if self._is_shallow
                else "Check the name with `git branch --all`, or run `git fetch`."
            )
            raise GitError(f"{self.root} has no revision {revision!r}. {fix}") from None

    def merge_base(self, revision: str) -> str:
        commits = self.commit(revision), self.commit("HEAD")
        try:
            # In the middle of a merge, the working tree already holds the other side.
            merging = [self.commit("MERGE_HEAD")]
        except GitError:
            merging = []
        try:
            return _git(self.root, "merge-base", *commits, *merging)
        except GitError:
            fix = (
                f"The clone is shallow. {_FULL_CLONE}"
                if self._is_shallow
                else "Name the branch that this one was started from."
            )
            raise GitError(f"{revision} and HEAD have no commit in common. {fix}") from None

    def changed_since(self, commit: str) -> list[str]:
        """The tracked files that the working tree has otherwise."""
        return self._paths("diff", "--name-only", "--no-renames", commit, "--")

    def files(self, commit: str | None = None) -> list[str]:
        """A commit's, or the working tree's that are not ignored."""
        if commit:
            return self._paths("ls-tree", "-r", "--name-only", commit)
        listed = self._paths("ls-files", "--cached", "--others", "--exclude-standard")
        return [name for name in listed if (self.root / name).exists()]

    def blobs(self, commit: str | None, names: Sequence[str]) -> dict[str, str]:
        """Git's hash of each of these files, which is the same before and after it is committed."""
        if commit:
            entries = (entry.partition("\t") for entry in self._paths("ls-tree", "-r", commit))
            hashes = {name: details.split()[-1] for details, _, name in entries if details.startswith("100")}
            return {name: hashes[name] for name in names if name in hashes}
        plain = [name for name in names if (path := self.root / name).is_file() and not path.is_symlink()]
        found: dict[str, str] = {}
        for start in range(0, len(plain), _NAMES_AT_ONCE):
            some = plain[start : start + _NAMES_AT_ONCE]
            found |= dict(zip(some, _git(self.root, "hash-object", "--", *some).split(), strict=True))
        return found

    def default_branch(self) -> str:
        """The one that pull requests are likely to be merged into."""
        refs = _git(self.root, "for-each-ref", "--format=%(refname:short) %(symref:short)").splitlines()
        targets = dict(line.split(" ") for line in refs)
        usual = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
        found = next((targets[name] or name for name in usual if name in targets), None)
        return found or _git(self.root, "branch", "--show-current") or "main"

    def merge_rule(self, path: Path) -> str:
        return self._paths("check-attr", "merge", "--", str(path.resolve()))[-1]

    def ignores(self, path: Path) -> bool:
        try:
            return bool(_git(self.root, "check-ignore", "--", str(path.resolve())))
        except GitError:
            return False

    def check_out(self, commit: str, folder: Path) -> None:
        """Writes a commit's files, and those of the submodules that are here, by way of an index of its own."""
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            own = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
            whole = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
            _git(self.root, *whole, "read-tree", commit, environment=own)
            _git(self.root, *whole, "checkout-index", "--all", f"--prefix={folder}/", environment=own)
        for entry in self._paths("ls-tree", "-r", commit):
            details, _, name = entry.partition("\t")
            if details.startswith(_SUBMODULE) and (self.root / name / ".git").exists():
                Repository(self.root / name).check_out(details.split()[-1], folder / name)


def is_uncommitted(file: Path) -> bool:
    """False outside a repository."""
    try:
        return bool(_git(file.parent, "status", "--porcelain", "--untracked-files=all", "--", file.name))
    except GitError:
        return False


def committed_revision(source: Path) -> str | None:
    """The commit of the working directory, if it holds this file and no tracked file differs from it."""
    try:
        repository = Repository.around(Path.cwd())
        commit = repository.commit("HEAD")
        _git(repository.root, "ls-files", "--error-unmatch", "--", str(source.resolve()))
        return None if repository.changed_since(commit) else commit
    except GitError:
        return None
