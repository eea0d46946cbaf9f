"""The ZIP file under bundles and backups: a JSON header with a format number, and members read by name."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeAlias

from storage import atomic
from storage.errors import InputError, StorageError
from storage.formats.limits import MB
from storage.messages import Action, Message

# A path, or an open file such as an upload.
ArchiveSource: TypeAlias = str | os.PathLike[str] | IO[bytes]

_MAX_HEADER_BYTES = 16 * MB
_MAX_LINE_BYTES = 128 * MB
# What zipfile raises for a file that is cut short, altered or encrypted.
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


@dataclass(frozen=True)
class Kind:
    noun: str
    format: int
    read_by: str

    @property
    def header_name(self) -> str:
        return f"diffset-{self.noun}.json"


BUNDLE = Kind("bundle", 1, "bundle import")
BACKUP = Kind("backup", 1, "restore")


class Writer:
    def __init__(self, archive: zipfile.ZipFile, kind: Kind) -> None:
        self._archive, self._kind = archive, kind

    def add(self, name: str, pieces: Iterable[bytes]) -> None:
        with self._archive.open(name, "w", force_zip64=True) as member:
            member.writelines(pieces)

    def add_header(self, header: Mapping[str, Any]) -> None:
        self.add(
            self._kind.header_name, [json.dumps({"format": self._kind.format, **header}, indent=1).encode()]
        )

    @property
    def unpacked_bytes(self) -> int:
        return sum(member.file_size for member in self._archive.infolist())


@contextmanager
def writing(path: Path, kind: Kind, *, compress: bool = True) -> Iterator[Writer]:
    """Replaces an earlier file of its own kind, and no other."""
    require_replaceable(path, kind)
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with atomic.replacing(path) as draft, zipfile.ZipFile(draft, "w", method, compresslevel=1) as archive:
        yield Writer(archive, kind)


def require_replaceable(path: Path, kind: Kind) -> None:
    if path.exists() and (not path.is_file() or path.stat().st_size) and not _is_of_kind(path, kind):
        raise StorageError(f"{path} exists and is not a Diffset {kind.noun}. Choose another name.")


def _is_of_kind(path: Path, kind: Kind) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return path.is_file() and kind.header_name in archive.namelist()
    except _UNREADABLE:
        return False


class Reader:
    """Nothing is ever unpacked under a name that the archive gives."""

    def __init__(self, archive: zipfile.ZipFile, source: str, kind: Kind) -> None:
        self._archive, self.source, self._kind = archive, source, kind
        self.packed_bytes = sum(member.compress_size for member in archive.infolist())
        # zipfile stops reading a member at its stated size, so this is a true limit.
        self.unpacked_bytes = sum(member.file_size for member in archive.infolist())
        self.header = self._header()

    def _header(self) -> dict[str, Any]:
        kind, names = self._kind, self._archive.namelist()
        if kind.header_name not in names:
            for other in (BUNDLE, BACKUP):
                if other.header_name in names:
                    raise InputError(
                        self.source, Message(f"it is a {other.noun}. Give it to ", Action(other.read_by), ".")
                    )
            raise InputError(
                self.source,
                f"it is not a Diffset {kind.noun}. Give the file as Diffset wrote it, not unpacked or zipped again.",
            )
        if self._archive.getinfo(kind.header_name).file_size > _MAX_HEADER_BYTES:
            raise self.damaged("its header is too long")
        try:
            header = json.loads(b"".join(self.pieces(kind.header_name)))
        except (ValueError, RecursionError):
            raise self.damaged("its header is not JSON") from None
        if not isinstance(header, dict) or type(header.get("format")) is not int or header["format"] < 1:
            raise self.damaged("its header has no format number")
        if header["format"] > kind.format:
            raise InputError(
                self.source,
                f"a newer release of Diffset wrote this {kind.noun} (format {header['format']}; "
                f"this one reads up to {kind.format}). Upgrade Diffset.",
            )
        return header

    def pieces(self, name: str) -> Iterator[bytes]:
        with self._member(name) as member:
            yield from iter(partial(member.read, MB), b"")

    def lines(self, name: str) -> Iterator[bytes]:
        with self._member(name) as member:
            while line := member.readline(_MAX_LINE_BYTES):
                if len(line) >= _MAX_LINE_BYTES:
                    raise self.damaged(f"{name} has a line of over {_MAX_LINE_BYTES // MB} MB")
                yield line

    @contextmanager
    def _member(self, name: str) -> Iterator[IO[bytes]]:
        try:
            # The other methods unpack without a bound on memory.
            if self._archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise self.damaged(f"{name} is packed in a way that Diffset does not use")
            with self._archive.open(name) as member:
                yield member
        except KeyError:
            raise self.damaged(f"{name} is missing") from None
        except _UNREADABLE as error:
            raise self.damaged(f"{name} cannot be unpacked") from error

    def damaged(self, problem: str) -> InputError:
        noun = self._kind.noun
        return InputError(
            self.source, f"this {noun} is damaged: {problem}. Nothing was changed. Get a new copy."
        )


@contextmanager
def reading(source: ArchiveSource, kind: Kind) -> Iterator[Reader]:
    name = str(
        source if isinstance(source, str | os.PathLike) else getattr(source, "name", f"The {kind.noun}")
    )
    try:
        archive = zipfile.ZipFile(source)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(
            name, f"cannot read it ({error.strerror}). Give the path of a {kind.noun}."
        ) from error
    except _UNREADABLE as error:
        raise InputError(
            name, f"it is not a Diffset {kind.noun}, or it was cut short. Get a new copy."
        ) from error
    with archive:
        yield Reader(archive, name, kind)
