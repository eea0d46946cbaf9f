"""Taking the compression and the archive off a file."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

from storage.formats import limits

# What the libraries raise for a stream that is damaged or cut short. Some raise OSError with no number.
DAMAGE = (EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, UnicodeError)

_ZIP = b"PK\x03\x04"
_MOST_LAYERS = 3


class BombError(Exception):
    """The data outgrew the limit of compression."""


class ArchiveError(Exception):
    """An archive that does not hold one readable file. The message says what to do."""


def _zstd(stream: Any) -> Any:
    import pyarrow as pa

    return pa.CompressedInputStream(pa.PythonFile(stream, "r"), "zstd")


def _codec(start: bytes) -> Callable[[Any], Any] | None:
    if start.startswith(b"\x1f\x8b"):
        return gzip.open
    if start.startswith(b"BZh") and start[4:10] in (b"1AY&SY", b"\x17rE8P\x90"):
        return bz2.open
    if start.startswith(b"\xfd7zXZ"):
        return lzma.open
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        return _zstd
    return _TarMember if start[257:262] == b"ustar" and b"\0" in start[:257] else None


def unpacked(raw: io.BufferedReader) -> io.BufferedReader:
    """The bytes within, or `raw` itself if the file is not packed."""
    stream = raw
    if raw.peek(4).startswith(_ZIP):
        member = _zip_member(raw)
        stream = io.BufferedReader(_Bounded(member, raw)) if member else raw
    for _ in range(_MOST_LAYERS):
        if codec := _codec(stream.peek(512)):
            stream = io.BufferedReader(_Bounded(codec(stream), raw))
    return stream


def is_tar(stream: io.BufferedReader) -> bool:
    return isinstance(stream.raw, _Bounded) and isinstance(stream.raw.inner, _TarMember)


class _Bounded(io.RawIOBase):
    def __init__(self, inner: Any, raw: io.BufferedReader) -> None:
        self.inner, self._raw, self._size = inner, raw, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.inner.read(min(len(buffer), 2 * limits.MB))
        self._size += len(data)
        if limits.is_bomb(self._raw.tell(), self._size):
            raise BombError
        buffer[: len(data)] = data
        return len(data)


def _is_content(name: str) -> bool:
    """macOS adds hidden files of its own to an archive."""
    return not name.startswith("__MACOSX/") and not name.rpartition("/")[2].startswith(".")


def _not_one(names: list[str]) -> ArchiveError:
    first = ", ".join(name[:80] for name in names[:3]) + ", ..." * (len(names) > 3)
    held = f"several files ({first})" if names else "no file"
    return ArchiveError(f"this is an archive of {held}. Unpack it, and give the path of what is to be read.")


def _zip_member(raw: io.BufferedReader) -> Any:
    """None for a workbook, which is a zip too, and for a damaged zip, which most likely was one."""
    try:
        archive = zipfile.ZipFile(raw)
    except (zipfile.BadZipFile, NotImplementedError):
        archive = None
    names = archive.namelist() if archive else []
    if archive is None or any(name.startswith("xl/") for name in names):
        raw.seek(0)
        return None
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise ArchiveError("this is an office document, but not an xlsx workbook. Save it as xlsx or CSV.")
    members = [one for one in archive.infolist() if not one.is_dir() and _is_content(one.filename)]
    if len(members) != 1:
        raise _not_one([one.filename for one in members])
    # zipfile unpacks its other methods with no bound on the size.
    if members[0].flag_bits & 1 or members[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ArchiveError("this archive has a password or an unusual compression. Unpack it first.")
    return archive.open(members[0])


class _TarMember:
    """A tar has no index, so a second file shows only once the first has been read."""

    def __init__(self, stream: Any) -> None:
        archive = tarfile.open(fileobj=stream, mode="r|")  # noqa: SIM115
        self._members = (one for one in archive if one.isfile() and _is_content(one.name))
        first = next(self._members, None)
        if first is None:
            raise _not_one([])
        self._name = first.name
        self._stream: Any = archive.extractfile(first)

    def read(self, size: int) -> bytes:
        data: bytes = self._stream.read(size)
        if len(data) < size and (second := next(self._members, None)):
            raise _not_one([self._name, second.name])
        return data
