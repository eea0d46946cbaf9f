"""Looking for words in every file of a folder, however the file is packed."""

import io
import zipfile

import pyarrow.parquet as pq


def _unpacked(name, content):
    yield content
    if name.endswith(".parquet"):
        yield repr(pq.read_table(io.BytesIO(content)).to_pydict()).encode()
    elif zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.namelist():
                yield from _unpacked(member, archive.read(member))


def files_with(words, *places):
    """The names of the files, in these folders or among these files, that hold the words."""
    files = [file for place in places for file in (place, *place.rglob("*")) if file.is_file()]
    return sorted(
        file.name
        for file in files
        if any(words.encode() in one for one in _unpacked(file.name, file.read_bytes()))
    )
