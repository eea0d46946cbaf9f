"""A command may replace its own kind of output, and refuses any other file."""

from collections.abc import Callable
from pathlib import Path

from storage.errors import InputError, StorageError


def holds_something(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.is_file() and path.stat().st_size > 0


def refusal(path: Path, kind: str) -> StorageError:
    return StorageError(
        f"{path} exists and is not {kind}, so it was left as it is. Name another, or remove it."
    )


def require_own_kind(path: Path, kind: str, recognise: Callable[[Path], object]) -> None:
    """`recognise` reads the file, and returns False or raises an InputError for another kind."""
    if not path.is_file() or not holds_something(path):
        return
    try:
        if recognise(path) is not False:
            return
    except InputError:
        pass
    raise refusal(path, kind)


def starts_with(*signs: bytes) -> Callable[[Path], bool]:
    """Recognises a file whose first lines hold all of the signs."""

    def recognise(path: Path) -> bool:
        with path.open("rb") as file:
            head = file.read(4096)
        return all(sign in head for sign in signs)

    return recognise
