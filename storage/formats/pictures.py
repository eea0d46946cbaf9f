"""Pictures in a folder or a zip, read as thumbnails."""

import base64
import hashlib
import io
import posixpath
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from storage.errors import InputError
from storage.fingerprints import HASH_LENGTH
from storage.formats.limits import MB

THUMBNAIL_PIXELS = 480
MAX_BYTES = 40 * MB
MAX_PIXELS = 50_000_000
# Pillow knows dozens more, and hands some of them to other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")

# Gives the thumbnail for a path as a documents file spells it, or raises UnusablePictureError.
Thumbnails = Callable[[str], bytes]


class UnusablePictureError(Exception):
    """Its text completes "3 pictures ..."."""


def hash_of(thumbnail: bytes) -> str:
    return hashlib.sha256(thumbnail).hexdigest()[:HASH_LENGTH]


def data_url(thumbnail: bytes) -> str:
    return f"data:image/webp;base64,{base64.b64encode(thumbnail).decode()}"


def is_thumbnail(data: bytes) -> bool:
    return data[:4] == b"RIFF" and data[8:12] == b"WEBP"


@contextmanager
def opened(place: Path) -> Iterator[Thumbnails]:
    """Nothing outside the folder is read, and nothing of the zip is unpacked to disk."""
    if place.is_dir():
        root = place.resolve()
        yield lambda path: _thumbnail(_from_folder(root, path))
        return
    try:
        archive = zipfile.ZipFile(place)
    except (OSError, zipfile.BadZipFile):
        problem = "it is neither a folder nor a zip" if place.exists() else "there is no such folder or zip"
        raise InputError(str(place), f"{problem}. Give the one that holds the pictures.") from None
    with archive:
        by_name: dict[str, list[zipfile.ZipInfo]] = {}
        for member in archive.infolist():
            by_name.setdefault(posixpath.basename(_plain(member.filename)), []).append(member)
        yield lambda path: _thumbnail(_from_zip(archive, by_name, _plain(path)))


def _plain(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def _from_folder(root: Path, path: str) -> bytes:
    try:
        spellings = [(root / _plain(one)).resolve() for one in (path, unquote(path))]
        inside = [file for file in spellings if file.is_relative_to(root)]
        if not inside:
            raise UnusablePictureError("outside the pictures' folder")
        with next(filter(Path.is_file, inside)).open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except (OSError, ValueError, StopIteration):
        raise UnusablePictureError("not found") from None


def _from_zip(archive: zipfile.ZipFile, by_name: dict[str, list[zipfile.ZipInfo]], path: str) -> bytes:
    """People zip a folder, or only what is in it, so either path may have folders that the other lacks."""
    named = [(_plain(one.filename), one) for one in by_name.get(posixpath.basename(path), ())]
    found = [one for name, one in named if name == path] or [
        one for name, one in named if name.endswith(f"/{path}") or path.endswith(f"/{name}")
    ]
    if len(found) != 1:
        raise UnusablePictureError("in the zip more than once" if found else "not found")
    try:
        with archive.open(found[0]) as stream:
            return stream.read(MAX_BYTES + 1)
    except Exception:  # Each kind of compression fails in its own way.
        raise UnusablePictureError("damaged or locked in the zip") from None


def _thumbnail(data: bytes) -> bytes:
    """Drawn anew, so that none of the file's own bytes or metadata reach a browser."""
    import numpy as np
    from PIL import Image, ImageOps

    too_large = UnusablePictureError(f"over {MAX_BYTES // MB} MB or {MAX_PIXELS // 10**6} megapixels")
    if len(data) > MAX_BYTES:
        raise too_large
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            picture.draft(None, (THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
            upright = ImageOps.exif_transpose(picture)
            if upright.mode.startswith(("I", "F")):
                # Pillow would cut these deep greys off at 255, rather than scale them.
                greys = np.nan_to_num(np.asarray(upright, np.float32), posinf=0).clip(0)
                white = 65535 if upright.mode.startswith("I;16") else greys.max() or 1
                upright = Image.fromarray((greys * (255 / white)).round().astype(np.uint8))
            small = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
        small.thumbnail((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
        small.info.clear()
        small.save(written := io.BytesIO(), "WEBP", quality=80, method=2)
    except (UnusablePictureError, Image.DecompressionBombError):
        raise too_large from None
    except Exception:  # So does each of Pillow's decoders.
        raise UnusablePictureError("not readable as JPEG, PNG, WebP, GIF, BMP, TIFF or AVIF") from None
    return written.getvalue()
