"""Keeping a workspace from other accounts, and out of git."""

import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from storage.atomic import DRAFT_SUFFIX

_FILES = (
    *(f"workbench.{ending}" for ending in ("duckdb", "duckdb.wal", "lock", "want", "tally", "cleanup")),
    "copies.jsonl",
    f".*{DRAFT_SUFFIX}",
)
_FOLDERS = {"data": ("*-*.parquet",), "backups": ("before-restore-*.zip", "format-*.duckdb")}


def protect(database: Path) -> None:
    """For a workspace's first use by this release, so that what its owner changes later stays."""
    folder = database.parent
    if _holds_only(folder, (*_FILES, *_FOLDERS)):
        close(folder)
        _ignore(folder, ["*"])
        return
    # It holds the user's files too, perhaps a whole repository, and must be neither closed nor ignored whole.
    close(database)
    _ignore(folder, [f"/{name}" for name in _FILES])
    for name, own in _FOLDERS.items():
        with suppress(OSError):
            (inner := folder / name).mkdir(exist_ok=True)
            if _holds_only(inner, own):
                close(inner)
                _ignore(inner, ["*"])


def close(path: Path) -> None:
    """What is another account's, or on a disk without modes, stays as it is."""
    with suppress(OSError):
        # A folder that hands its group down was set up for a team.
        for_team = (path if path.is_dir() else path.parent).stat().st_mode & stat.S_ISGID
        path.chmod(stat.S_IMODE(path.stat().st_mode) & ~(stat.S_IRWXO | (0 if for_team else stat.S_IRWXG)))


def _holds_only(folder: Path, patterns: Sequence[str]) -> bool:
    return all(any(map(entry.match, (*patterns, ".gitignore"))) for entry in folder.iterdir())


def _ignore(folder: Path, patterns: Sequence[str]) -> None:
    with suppress(OSError), (folder / ".gitignore").open("x", encoding="utf-8") as file:
        file.writelines(f"{pattern}\n" for pattern in patterns)
