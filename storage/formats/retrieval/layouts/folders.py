"""A folder of text files, each a document that is known by its path within the folder."""

import os
from pathlib import Path

from storage.formats import limits
from storage.formats.tables.columns import Recognised, Records, listed
from storage.formats.tables.streams import InputFile

# Other columns that may be the ids which a run uses.
OTHER_IDS = ("file_name", "path_without_ending", "stem")
_ENDINGS = (".txt", ".text", ".md", ".markdown", ".mdx", ".rst", ".adoc")


def documents(folder: InputFile) -> Recognised | None:
    if not folder.path.is_dir():
        return None
    files = []
    for parent, folders, names in os.walk(folder.path):
        folders[:] = sorted(name for name in folders if name[0] != ".")
        files += [Path(parent, name) for name in sorted(names) if name[0] != "."]
    # A link could lead out of the folder, to a file that no labeller should see.
    texts = [path for path in files if path.suffix.lower() in _ENDINGS and not path.is_symlink()]
    if not texts:
        raise folder.error(
            f"this folder holds no text files ({', '.join(_ENDINGS)}). Give a folder that does, or one file."
        )
    others = sorted(path.name for path in set(files) - set(texts))

    def records() -> Records:
        for number, path in enumerate(texts, 1):
            file, within = InputFile(path, folder.encoding), path.relative_to(folder.path)
            if path.stat().st_size > 4 * limits.MAX_DOCUMENT_CHARACTERS:
                raise file.error(
                    f"it is longer than the limit of {limits.MAX_DOCUMENT_CHARACTERS:,} characters. Split it."
                )
            ids = path.name, within.with_suffix("").as_posix(), path.stem
            yield (
                number,
                {
                    "doc_id": within.as_posix(),
                    "text": file.text().strip(),
                    **dict(zip(OTHER_IDS, ids, strict=True)),
                },
            )

    return Recognised(
        "folder of text files",
        records,
        (f"only plain text files were read, not {listed(others)}.",) if others else (),
    )
