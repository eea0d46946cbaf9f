"""A user's file as blocks of whole UTF-8 lines, whatever its compression, encoding and line ends."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from storage.errors import InputError
from storage.formats import limits
from storage.formats.records import Progress, no_progress

BLOCK_BYTES = 2 * limits.MB
_HEAD_BYTES = 256 * 1024
_GZIP_MAGIC = b"\x1f\x8b"


class Block(NamedTuple):
    first_line: int
    # Every line ends in a line feed.
    data: bytes


@dataclass(frozen=True)
class InputFile:
    path: Path
    encoding: str = "utf-8"
    progress: Progress = no_progress

    def error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(str(self.path), problem, line)

    def report(self, share: float | None) -> None:
        self.progress(f"Reading {self.path.name}", share)

    def magic(self) -> bytes:
        """The first bytes, once unpacked."""
        return next(self._unpacked(8), b"")

    def head(self) -> str:
        """The start of the text. Faults in it are left for `lines` to report, with their line."""
        return next(self._recoded(_HEAD_BYTES), b"").decode(errors="replace")

    def seekable(self) -> Path | io.BytesIO:
        """What a reader of a binary format can open."""
        with self.path.open("rb") as stream:
            packed = stream.read(2) == _GZIP_MAGIC
        return io.BytesIO(self._whole(self._unpacked(BLOCK_BYTES))) if packed else self.path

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
            f"this is not {self.encoding} text. Save it as UTF-8, or name its encoding with "
            "--encoding FILE=NAME (Windows programs use cp1252 or utf-16).",
            line,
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
            "".encode(self.encoding)
            if codecs.lookup(self.encoding).name == "utf-8":
                yield from chunks
            else:
                yield from (text.encode() for text in codecs.iterdecode(chunks, self.encoding))
        except LookupError:
            raise self.error(f"unknown --encoding {self.encoding!r}. Try utf-8, cp1252 or utf-16.") from None
        except UnicodeError:
            raise self.not_text() from None

    def _unpacked(self, size: int) -> Iterator[bytes]:
        try:
            if self.path.is_dir():
                raise self.error("this is a folder. Give the path of a file.")
            if self.path.exists() and not self.path.is_file():
                raise self.error(
                    "this is a pipe or a device, which can be read only once. "
                    "Save it as a file, gzipped if you like, and give that file's path."
                )
            with self.path.open("rb") as raw:
                total, unpacked = self.path.stat().st_size, 0
                stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == _GZIP_MAGIC else raw
                while chunk := stream.read(size):
                    unpacked += len(chunk)
                    if limits.is_bomb(raw.tell(), unpacked):
                        raise self.bomb()
                    yield chunk
                    self.report(min(1, raw.tell() / max(total, 1)))
        except FileNotFoundError:
            raise self.error("there is no such file. Check the path.") from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise self.error("the gzip file is damaged or cut short. Copy or compress it again.") from None
        except OSError as error:
            raise self.error(f"cannot read it: {error.strerror or error}.") from None
