"""The small JSON file beside a qrels export that says what the export is."""

import dataclasses
import json
from pathlib import Path

import msgspec

from storage.errors import InputError
from storage.formats.records import Manifest

MANIFEST_SUFFIX = ".manifest.json"
FORMAT = 1


def manifest_path(qrels: Path) -> Path:
    return qrels.with_name(qrels.name + MANIFEST_SUFFIX)


def manifest_text(manifest: Manifest, grades_hash: str) -> str:
    fields = {"format": FORMAT, **dataclasses.asdict(manifest), "grades_hash": grades_hash}
    return json.dumps(fields, indent=2, ensure_ascii=False) + "\n"


def read_manifest(qrels: Path) -> tuple[Manifest, str | None] | None:
    """The manifest beside a file, if any, and the hash of the grades that it was written for."""
    path = manifest_path(qrels)
    if not path.exists() and qrels.suffix == ".gz":
        path = manifest_path(qrels.with_suffix(""))
    if not path.exists():
        return None
    from storage.formats.tables.streams import InputFile

    try:
        fields = json.loads(InputFile(path).text())
    except (ValueError, RecursionError):
        raise _damaged(path, "it is not valid JSON") from None
    if not isinstance(fields, dict) or not isinstance(fields.get("format", FORMAT), int):
        raise _damaged(path, "it is not a Diffset manifest")
    if fields.get("format", FORMAT) > FORMAT:
        raise InputError(str(path), f"a newer Diffset wrote it (format {fields['format']}). Upgrade Diffset.")
    try:
        return msgspec.convert(fields, Manifest), fields.get("grades_hash")
    except ValueError as error:
        raise _damaged(path, f"it is damaged ({error})") from None


def _damaged(path: Path, problem: str) -> InputError:
    return InputError(str(path), f"{problem}. Export the qrels again, or restore this file.")
