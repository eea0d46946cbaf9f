"""A user's file as blocks of whole UTF-8 lines, whatever its compression, encoding and line ends."""

import codecs
import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import webencodings

from storage.errors import InputError
from storage.formats import limits
from storage.formats.records import Progress, no_progress
from storage.formats.tables import packing
from storage.messages import Message, Option

BLOCK_BYTES = 2 * limits.MB
_HEAD_BYTES = 256 * 1024


class Block(NamedTuple):
    first_line: int
    # Every line ends in a line feed.
    data: bytes


@dataclass(frozen=True)
class InputFile:
    path: Path
    encoding: str = "utf-8"
    progress: Progress = no_progress

    def error(self, problem: str, line: int | None = None, *, code: str | None = None) -> InputError:
        return InputError(str(self.path), problem, line, code=code)

    def report(self, share: float | None) -> None:
        self.progress(f"Reading {self.path.name}", share)

    def magic(self) -> bytes:
        """The first bytes, once uncompressed. A zip stays one."""
        with suppress(OSError):
            if self.path.is_file() and zipfile.is_zipfile(self.path):
                with self.path.open("rb") as raw:
                    return raw.read(8)
        return self.start()

    def start(self) -> bytes:
        """The first bytes, once unpacked."""
        with self._opened() as (_, stream):
            start = stream.read(8)
            # Otherwise the first of several files would be blamed for not being the one that was meant.
            while packing.is_tar(stream) and stream.read(BLOCK_BYTES):
                pass
        return start

    def head(self) -> str:
        """The start of the text. Faults in it are left for `lines` to report, with their line."""
        return next(self._recoded(_HEAD_BYTES), b"").decode(errors="replace")

    def seekable(self) -> Path | io.BytesIO:
        """What a reader of a binary format can open."""
        with self._opened() as (raw, stream):
            packed = stream is not raw
        return io.BytesIO(self._whole(self._unpacked(BLOCK_BYTES))) if packed else self.path

    def binary(self) -> io.BufferedIOBase:
        # Given a path, the libraries would judge it by its ending, or take it for a URL.
        opened = self.seekable()
        return opened if isinstance(opened, io.BytesIO) else opened.open("rb")

    @contextmanager
    def damage_reported(self, kind: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        # The libraries raise whatever their zip, XML and Thrift parsers do.
        except Exception as error:
            raise self.error(f"cannot be read as {kind} ({error}). Save or copy it again.") from error

    def text(self) -> str:
        return self._decoded(Block(1, self._whole(self._recoded(BLOCK_BYTES))))

    def blocks(self) -> Iterator[Block]:
        line, unfinished = 1, b""
        for chunk in self._recoded(BLOCK_BYTES):
            end = chunk.rfind(b"\n") + 1
            if len(unfinished) + (chunk.find(b"\n") if end else len(chunk)) > limits.MAX_LINE_BYTES:
                raise self.error(
                    f"the line is longer than the limit of {limits.MAX_LINE_BYTES // limits.MB} MB. "
                    "Give one record on each line, and split documents of that size.",
                    line,
                )
            if not end:
                unfinished += chunk
                continue
            data, unfinished = unfinished + memoryview(chunk)[:end], chunk[end:]
            yield Block(line, data)
            # Several times as fast as bytes.count.
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        if unfinished:
            yield Block(line, unfinished + b"\n")

    def lines(self, blocks: Iterable[Block] | None = None) -> Iterator[tuple[int, str]]:
        """Each line with its number, and without its end."""
        for block in self.blocks() if blocks is None else blocks:
            # Files that were joined with `cat` carry a byte order mark at each seam.
            text = self._decoded(block).removeprefix("\ufeff").replace("\n\ufeff", "\n")
            yield from enumerate(text.split("\n")[:-1], block.first_line)

    def not_text(self, line: int | None = None) -> InputError:
        return self.error(
            Message(
                f"this is not {self.encoding} text. Save it as UTF-8, or name its encoding with ",
                Option("encoding", "FILE=NAME"),
                " (Windows programs use cp1252).",
            ),
            line,
            code="encoding",
        )

    def has_nul(self, line: int) -> InputError:
        return self.error(
            Message(
                "it holds a NUL character, which no text has. Remove it or, if this is UTF-16 with no byte order "
                "mark, say so with ",
                Option("encoding", "FILE=utf-16-le"),
                ".",
            ),
            line,
            code="encoding",
        )

    def _decoded(self, block: Block) -> str:
        try:
            return block.data.decode()
        except UnicodeDecodeError as error:
            raise self.not_text(block.first_line + block.data.count(b"\n", 0, error.start)) from None

    def _whole(self, chunks: Iterable[bytes]) -> bytes:
        whole = io.BytesIO()
        for chunk in chunks:
            whole.write(chunk)
            if max(whole.tell(), self.path.stat().st_size) > limits.MAX_WHOLE_FILE_BYTES:
                raise self.too_big()
        return whole.getvalue()

    def too_big(self) -> InputError:
        return self.error(
            f"this format is read whole, up to a limit of {limits.MAX_WHOLE_FILE_BYTES // limits.MB:,} MB. "
            "Save it as JSON Lines, CSV or uncompressed Parquet, which are streamed."
        )

    def bomb(self) -> InputError:
        return self.error(
            f"it unpacks to more than {limits.MAX_COMPRESSION_RATIO} times its size, which is the limit. "
            "If it is real data, give it as uncompressed text."
        )

    def _recoded(self, size: int) -> Iterator[bytes]:
        """The text as UTF-8 with no mark, and with line feeds for line ends."""
        after_return = False
        for index, chunk in enumerate(self._as_utf8(self._unpacked(size))):
            if index == 0:
                chunk = chunk.removeprefix(codecs.BOM_UTF8)
            if after_return:
                chunk = chunk.removeprefix(b"\n")
            after_return = chunk.endswith(b"\r")
            yield chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk

    def _as_utf8(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        try:
            codec = self._codec
            if codec.name == "utf-8":
                yield from chunks
            else:
                yield from (text.encode() for text in webencodings.iter_decode(chunks, codec, "strict")[0])
        except LookupError:
            raise self.error(
                Message("unknown ", Option("encoding"), f" {self.encoding!r}. Try utf-8, cp1252 or utf-16."),
                code="encoding",
            ) from None
        except UnicodeError:
            raise self.not_text() from None

    @cached_property
    def _codec(self) -> Any:
        """A byte order mark names the encoding. One that is named for a whole command passes over UTF-8 files."""
        "".encode(self.encoding)
        named = codecs.lookup(self.encoding)
        if named.name != "utf-8" and self._is_utf8():
            return webencodings.UTF8
        with self._opened() as (_, stream):
            return webencodings.decode(stream.read(3), webencodings.Encoding(named.name, named))[1]

    def _is_utf8(self) -> bool:
        with suppress(UnicodeError):
            texts = codecs.iterdecode(self._unpacked(BLOCK_BYTES), "utf-8")
            return sum(not text.isascii() for text in texts) > 0
        return False

    def _unpacked(self, size: int) -> Iterator[bytes]:
        with self._opened() as (raw, stream):
            total = self.path.stat().st_size
            while chunk := stream.read(size):
                yield chunk
                self.report(min(1, raw.tell() / max(total, 1)))

    @contextmanager
    def _opened(self) -> Iterator[tuple[io.BufferedReader, io.BufferedReader]]:
        """The file as it is stored, and unpacked."""
        try:
            if self.path.is_dir():
                raise self.error("this is a folder. Give the path of a file.")
            if self.path.exists() and not self.path.is_file():
                raise self.error(
                    "this is a pipe or a device, which can be read only once. "
                    "Save it as a file, gzipped if you like, and give that file's path."
                )
            with self.path.open("rb") as raw:
                yield raw, packing.unpacked(raw)
        except FileNotFoundError:
            raise self.error("there is no such file. Check the path.") from None
        except packing.BombError:
            raise self.bomb() from None
        except packing.ArchiveError as error:
            raise self.error(str(error)) from None
        except (*packing.DAMAGE, OSError) as error:
            if isinstance(error, OSError) and error.errno:
                raise self.error(f"cannot read it: {error.strerror or error}.") from None
            raise self.error(
                "the compressed file is damaged or cut short. Copy or compress it again."
            ) from None
