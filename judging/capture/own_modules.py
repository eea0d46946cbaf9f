"""Letting a retriever import a `storage` or a `judging` of its own, although Diffset has packages of those names."""

import sys
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

_NAMES = ("storage", "judging", "sample_data")


class OwnModules:
    """While it is entered, those names are the user's, for `import` and for pickle. Outside, they are Diffset's."""

    def __init__(
        self, search_path: tuple[str, ...], names: tuple[str, ...], packages: tuple[str, ...]
    ) -> None:
        self._search_path = list(search_path)
        self._names = names
        self._prefixes = tuple(f"{name}." for name in packages)
        self._set_aside: dict[str, ModuleType] = {}

    @staticmethod
    def find() -> "OwnModules | None":
        """None unless the user has such a module."""
        folders = (Path(entry).absolute() for entry in sys.path)
        theirs = tuple(str(folder) for folder in folders if not (folder / "judging/workbench.py").exists())
        found = [
            spec
            for name in _NAMES
            if (spec := PathFinder.find_spec(name, theirs))
            # A folder of data is no package.
            and (spec.origin or any(any(Path(entry, name).glob("*.py")) for entry in theirs))
        ]
        packages = tuple(spec.name for spec in found if spec.submodule_search_locations is not None)
        return _for(theirs, tuple(spec.name for spec in found), packages) if found else None

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, self._search_path) if name in self._names else None

    def __enter__(self) -> None:
        self._swap()
        sys.meta_path.insert(0, self)

    def __exit__(self, *exception: object) -> None:
        sys.meta_path.remove(self)
        self._swap()

    def _swap(self) -> None:
        inner = (
            [name for name in list(sys.modules) if name.startswith(self._prefixes)] if self._prefixes else []
        )
        leaving = {name: sys.modules.pop(name) for name in (*self._names, *inner) if name in sys.modules}
        sys.modules.update(self._set_aside)
        self._set_aside = leaving


# A module is imported once, however many captures use it.
_for = cache(OwnModules)
