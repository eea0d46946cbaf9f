"""Keeping an agent's paths under the folder where the server was started."""

import os
from collections.abc import Iterator
from pathlib import Path

from judging.errors import JudgingError
from judging.files import manifest_path


def require_inside(root: Path, *paths: str | Path | None) -> None:
    """Links count by where they lead, as do those in a folder and the manifest that is read beside a file."""
    for given in filter(None, paths):
        if "\0" in str(given):
            raise JudgingError(f"{given!r} is no path.")
        for path in {root / given, root / os.path.expanduser(given)}:  # noqa: PTH111 - it leaves ~nobody as it is
            if not all(Path(os.path.realpath(one)).is_relative_to(root) for one in _read_with(path)):
                raise JudgingError(
                    f"{given} lies outside {root}, or has a link that leads out of it. This server uses files "
                    "only under the folder where it was started."
                )


def _read_with(path: Path) -> Iterator[Path]:
    yield path
    if path.is_file():
        yield manifest_path(path)
    walked = set()
    for parent, folders, files in os.walk(path, followlinks=True):
        if (real := os.path.realpath(parent)) in walked:
            folders.clear()
            continue
        walked.add(real)
        yield from filter(Path.is_symlink, (Path(parent, name) for name in (*folders, *files)))
