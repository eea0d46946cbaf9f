"""Keeps released modules and names importable after they move. New code imports from the new places."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# A released module, and the one that holds its contents now.
MODULES = {
    "judging.core.forecast.doubt": "judging.core.forecast.information",
    "judging.workflows.bundles.arriving": "judging.workflows.bundles.importing",
    "judging.workflows.gates.likeness": "judging.workflows.gates.comparability",
    "judging.workflows.loading": "judging.inputs",
    "judging.workflows.loading.contents": "judging.state.contents",
    "judging.workflows.loading.log": "judging.state.log",
    "judging.workflows.loading.matching": "judging.inputs.matching",
    "judging.workflows.loading.measured": "judging.inputs.run_folders",
    "judging.workflows.loading.reader": "judging.inputs.reader",
    "judging.workflows.loading.runs": "judging.inputs.runs",
    "judging.workflows.loading.sides": "judging.inputs.sides",
    "judging.workflows.loading.soundness": "judging.state.integrity",
    "judging.workflows.loading.sources": "judging.inputs.sources",
    "judging.workflows.loading.state": "judging.state.comparison",
    "judging.workflows.loading.texts": "judging.inputs.texts",
    "judging.workflows.loading.workload": "judging.state.workload",
    "storage.formats.arrow_columns": "storage.formats.tables.arrow_columns",
    "storage.formats.bulk": "storage.formats.retrieval.large_runs",
    "storage.formats.click_logs": "storage.formats.retrieval.click_logs",
    "storage.formats.columns": "storage.formats.tables.columns",
    "storage.formats.costs": "storage.formats.run_folders.costs",
    "storage.formats.delimited": "storage.formats.tables.delimited",
    "storage.formats.documents": "storage.formats.retrieval.documents",
    "storage.formats.exports": "storage.formats.exports.writing",
    "storage.formats.folders": "storage.formats.run_folders.layout",
    "storage.formats.gate_config": "storage.formats.gate.config",
    "storage.formats.grouping": "storage.formats.retrieval.grouping",
    "storage.formats.headerless": "storage.formats.retrieval.headerless",
    "storage.formats.history": "storage.formats.gate.history",
    "storage.formats.journal": "storage.formats.run_folders.journal",
    "storage.formats.json_tables": "storage.formats.tables.json_tables",
    "storage.formats.manifests": "storage.formats.exports.manifests",
    "storage.formats.nested": "storage.formats.retrieval.nested",
    "storage.formats.noise_bands": "storage.formats.gate.noise_bands",
    "storage.formats.ordering": "storage.formats.retrieval.ordering",
    "storage.formats.pieces": "storage.formats.tables.pieces",
    "storage.formats.qrels": "storage.formats.retrieval.qrels",
    "storage.formats.queries": "storage.formats.retrieval.queries",
    "storage.formats.rows": "storage.formats.tables.rows",
    "storage.formats.run_folders": "storage.formats.run_folders.writing",
    "storage.formats.run_manifests": "storage.formats.run_folders.manifests",
    "storage.formats.run_rows": "storage.formats.retrieval.run_rows",
    "storage.formats.runs": "storage.formats.retrieval.runs",
    "storage.formats.stamps": "storage.formats.gate.stamps",
    "storage.formats.streams": "storage.formats.tables.streams",
    "storage.formats.table": "storage.formats.tables.table",
    "storage.formats.tables": "storage.formats.tables.reader",
    "storage.formats.typed_tables": "storage.formats.tables.typed_tables",
    "storage.formats.vector_folders": "storage.formats.vectors.folders",
    "storage.formats.vector_ids": "storage.formats.vectors.ids",
    "storage.formats.vector_settings": "storage.formats.vectors.settings",
    "storage.formats.vectors": "storage.formats.vectors.arrays",
    "storage.formats.workbooks": "storage.formats.tables.workbooks",
    "storage.formats.writers": "storage.formats.tables.writers",
}

# By released module: the names that went elsewhere or were renamed, each with its full path now.
NAMES: dict[str, dict[str, str]] = {
    "storage.formats.typed_tables": {
        name: f"storage.formats.tables.parquet.{name}" for name in ("ParquetRows", "open_parquet")
    },
    "judging.workflows.reports.html_report.charts": {"Change": "judging.superseded.Change"},
    "judging.workflows.comparisons.reusing": {"copies_for": "judging.superseded.copies_for"},
    "judging.core.forecast.doubt": {"Doubt": "judging.core.forecast.information.InformationGain"},
    "judging.core.forecast.model": {"model_of": "judging.core.forecast.scenarios.model_of"},
    "judging.workflows.loading.runs": {
        "RunPair": "judging.inputs.runs.RunSet",
        "load_run_pair": "judging.inputs.runs.load_runs",
    },
    "judging.workflows.loading.texts": {"Side": "judging.inputs.loaded_run.LoadedRun"},
    "judging.workflows.loading.log": {"open_log_to_grade": "judging.state.log.open_log"},
}


class _Forwarding(ModuleType):
    """A module at a released path. What it lacks is read from, and written to, its new home."""

    def _home(self, name: str) -> tuple[ModuleType, str] | None:
        if name in vars(self) or name.startswith("__"):
            return None
        if path := NAMES.get(self.__name__, {}).get(name):
            module, _, name = path.rpartition(".")
            return importlib.import_module(module), name
        submodule = f"{self.__name__}.{name}"
        if submodule in MODULES or PathFinder.find_spec(submodule, vars(self).get("__path__", [])):
            return None
        return (importlib.import_module(MODULES[self.__name__]), name) if self.__name__ in MODULES else None

    def __getattr__(self, name: str) -> Any:
        if name == "__all__" and self.__name__ in MODULES:
            moved = vars(importlib.import_module(MODULES[self.__name__]))
            return [one for one in [*moved, *NAMES.get(self.__name__, ())] if not one.startswith("_")]
        if home := self._home(name):
            return getattr(*home)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")

    def __setattr__(self, name: str, value: object) -> None:
        if home := self._home(name):
            setattr(*home, value)
        else:
            super().__setattr__(name, value)


class _Loader:
    """Loads what is at the path now, if anything, and then makes it forward."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if self._loader:
            self._loader.exec_module(module)
        module.__class__ = _Forwarding

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in MODULES and name not in NAMES:
            return None
        is_package = any(old.startswith(f"{name}.") for old in MODULES)
        spec: Any = PathFinder.find_spec(name, path) or ModuleSpec(name, None, is_package=is_package)
        spec.loader = _Loader(spec.loader)
        found: ModuleSpec = spec
        return found


def install() -> None:
    sys.meta_path.insert(0, _Finder)
