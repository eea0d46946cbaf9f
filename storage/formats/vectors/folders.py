"""The folders that vector commands write: a run with its manifest, and a fixed copy of a corpus."""

import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from storage import outputs
from storage.atomic import DRAFT_SUFFIX, write_json
from storage.errors import InputError, StorageError
from storage.formats.exports.writing import write_run
from storage.formats.retrieval.qrels import read_qrels
from storage.formats.retrieval.runs import read_run
from storage.formats.run_folders.layout import locate
from storage.formats.tables.json_tables import read_json
from storage.formats.tables.streams import InputFile


def earlier_run(folder: Path) -> tuple[Path | None, dict[str, Any]]:
    """The run that a search of vectors wrote there, if any, and the manifest. Any other run is refused."""
    file = InputFile(folder / "manifest.json")
    earlier = read_json(file) if file.path.exists() else {}
    if not isinstance(earlier, dict):
        raise file.error("this is not a JSON object. Mend it, or remove it.")
    if isinstance(own := earlier.get("diffset"), dict) and "seal" in own:
        raise StorageError(f"Cannot write {folder}: it is a frozen baseline. Name another folder.")
    if not any(folder.glob("run.*")):
        return None, earlier
    if "k" not in earlier or "diffset" in earlier:
        raise outputs.refusal(folder, "a run that a search of vectors wrote")
    return locate(folder).run, earlier


def write_run_folder(
    folder: Path,
    lists: Mapping[str, Sequence[str]],
    scores: Mapping[str, Sequence[float]] | None,
    settings: Mapping[str, Any],
) -> None:
    """Replaces the folder's run, and keeps whatever else its manifest holds. A setting of None is removed."""
    run, earlier = earlier_run(folder)
    if run is None:
        ids = (one for query_id, doc_ids in lists.items() for one in (query_id, *doc_ids))
        fits_trec = all(one.split() == [one] and not one.startswith("#") for one in ids)
        run = folder / ("run.trec" if fits_trec and all(lists.values()) else "run.jsonl")
    write_run(run, lists, folder.resolve().name, scores)
    kept = {key: value for key, value in earlier.items() if key not in settings}
    write_json(
        folder / "manifest.json", kept | {key: value for key, value in settings.items() if value is not None}
    )


def is_run_file(path: Path) -> bool:
    """JSON holds runs and qrels in one shape, so small whole numbers are taken for grades."""
    try:
        grades = read_qrels(path).grades
    except InputError:
        grades = {}
    if grades and all(grade in range(-2, 5) for row in grades.values() for grade in row.values()):
        return False
    return bool(read_run(path, depth=1).rankings)


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise StorageError(f"Cannot write {folder}: it exists and is not an empty folder. Name a new one.")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yields a draft folder, which becomes `folder` once the block ends without an error."""
    require_unused(folder)
    draft = folder.resolve().parent / f".{uuid.uuid4().hex}{DRAFT_SUFFIX}"
    try:
        draft.mkdir(parents=True)
        yield draft
        if folder.exists():
            folder.rmdir()
        draft.rename(folder)
    except OSError as error:
        raise StorageError(
            f"Cannot write {folder}: {error.strerror or error}. "
            "Check that its parent is writable and the disk has room, then try again."
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
