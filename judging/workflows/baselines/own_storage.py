"""Letting a retriever import a `storage` of its own, although Diffset has a package of that name."""

import sys
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

_NAME = "storage"


class OwnStorage:
    """While it is entered, `storage` is the user's, for `import` and for pickle. Outside, it is Diffset's."""

    def __init__(self, search_path: tuple[str, ...], is_package: bool) -> None:
        self._search_path = list(search_path)
        self._is_package = is_package
        self._set_aside: dict[str, ModuleType] = {}

    @staticmethod
    def find() -> "OwnStorage | None":
        """None unless the user has such a module."""
        folders = (Path(entry).absolute() for entry in sys.path)
        theirs = tuple(str(folder) for folder in folders if not (folder / "judging/workbench.py").exists())
        spec = PathFinder.find_spec(_NAME, theirs)
        if spec is None:
            return None
        # A folder of data is no package.
        if not spec.origin and not any(any(Path(entry, _NAME).glob("*.py")) for entry in theirs):
            return None
        return _for(theirs, spec.submodule_search_locations is not None)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, self._search_path) if name == _NAME else None

    def __enter__(self) -> None:
        self._swap()
        sys.meta_path.insert(0, self)

    def __exit__(self, *exception: object) -> None:
        sys.meta_path.remove(self)
        self._swap()

    def _swap(self) -> None:
        inner = (
            [name for name in list(sys.modules) if name.startswith(f"{_NAME}.")] if self._is_package else []
        )
        leaving = {name: sys.modules.pop(name) for name in (_NAME, *inner) if name in sys.modules}
        sys.modules.update(self._set_aside)
        self._set_aside = leaving


# A module is imported once, however many captures use it.
_for = cache(OwnStorage)
