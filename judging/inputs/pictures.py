"""The documents' local pictures, made into thumbnails."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from judging.errors import Message, Option, counted, some
from judging.evaluation.pictures import MISSING, STORED, is_remote
from judging.inputs.sources import path_of
from storage.formats import pictures
from storage.formats.records import Document, Progress, no_progress

_NO_FOLDER = "in no known folder"


@dataclass
class PictureReader:
    # The folder or zip that holds them. By default, each documents file's own folder.
    place: Path | None = None
    progress: Progress = no_progress
    # By hash.
    thumbnails: dict[str, bytes] = field(default_factory=dict)
    _images: dict[tuple[Path | None, str], str] = field(default_factory=dict)
    _unusable: dict[str, list[str]] = field(default_factory=dict)

    def read(self, documents: Mapping[str, Document], source: object) -> Mapping[str, Document]:
        """The documents, each local picture's path replaced by its thumbnail's hash, or marked as missing."""
        file = path_of(source)
        place = self.place or (file if file is None or file.is_dir() else file.parent)
        local = {key: one for key, one in documents.items() if one.image and not is_remote(one.image)}
        new = list(
            dict.fromkeys(one.image for one in local.values() if (place, one.image) not in self._images)
        )
        if place is None:
            for path in new:
                self._note(place, path, _NO_FOLDER)
        elif new:
            with pictures.opened(place) as thumbnail, ThreadPoolExecutor(os.cpu_count()) as threads:
                for done, made in enumerate(threads.map(partial(_tried, thumbnail), new)):
                    self.progress("Making thumbnails", done / len(new))
                    self._note(place, new[done], made)
        pictured = {key: replace(one, image=self._images[place, one.image]) for key, one in local.items()}
        return {**documents, **pictured} if pictured else documents

    def _note(self, place: Path | None, path: str, made: bytes | str) -> None:
        if isinstance(made, str):
            self._unusable.setdefault(made, []).append(path[:80])
            self._images[place, path] = MISSING + path[:200]
        else:
            self.thumbnails[pictures.hash_of(made)] = made
            self._images[place, path] = STORED + pictures.hash_of(made)

    def warnings(self) -> list[str]:
        return [
            Message(
                f"{counted(len(paths), 'picture')} {why} ({some(paths, 3)}), and shown as missing.",
                *((" Give their folder or a zip with ", Option("pictures"), ".") if misplaced else ()),
            )
            for why, paths in self._unusable.items()
            for misplaced in [why == "not found" or why.endswith("folder")]
        ]


def _tried(thumbnail: pictures.Thumbnails, path: str) -> bytes | str:
    try:
        return thumbnail(path)
    except pictures.UnusablePictureError as why:
        return str(why)
