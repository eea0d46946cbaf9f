"""Sources that stand for several runs: a folder of run folders, and a file that holds several systems."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from judging.errors import JudgingError
from judging.inputs.runs import require_few_enough
from judging.inputs.sources import Given, Sources, path_of
from storage.errors import InputError
from storage.formats.records import Progress, Run
from storage.formats.retrieval.runs import read_runs
from storage.formats.run_folders.journal import JOURNAL_NAME
from storage.formats.run_folders.layout import locate
from storage.formats.run_folders.manifests import read_run_manifest
from storage.formats.tables.table import bare_name


def with_folders_opened(sources: Sources) -> Sources:
    """A run folder that is also given by itself keeps that place, so that any of a grid can be the baseline."""
    given = {role: sources.of(role) for role in sources.run_roles if sources.of(role) is not None}
    named = {path.resolve() for path in map(path_of, given.values()) if path}
    runs: list[tuple[str, Given]] = []
    for role, source in given.items():
        inside = run_folders_in(source)
        runs += [(role, one) for one in inside if one.resolve() not in named] if inside else [(role, source)]
    return _with_runs(sources, runs)


def run_folders_in(source: object) -> list[Path]:
    """In the order in which a grid was captured, and else by name. None for a run folder itself."""
    folder = path_of(source)
    if folder is None or not folder.is_dir() or _holds_a_run(folder):
        return []
    inside = sorted(one for one in folder.iterdir() if one.is_dir() and not one.name.startswith("."))
    for unfinished in (one for one in inside if (one / JOURNAL_NAME).exists()):
        raise JudgingError(f"The capture into {unfinished} is unfinished. Run the same command again.")
    return sorted(filter(_holds_a_run, inside), key=_place)


def _holds_a_run(folder: Path) -> bool:
    return any(one.name.lower().startswith("run.") and not one.is_dir() for one in folder.iterdir())


def _place(folder: Path) -> float:
    try:
        return float(read_run_manifest(locate(folder)).own.get("place", "inf"))
    except InputError:
        # Reading the run will tell of it.
        return float("inf")


def with_systems_of(sources: Sources, role: str, depth: int, progress: Progress) -> Sources:
    """With each run in one role's file in that role's place."""
    try:
        systems = read_runs(sources.of(role), sources.options_for(role), cutoff=depth, progress=progress)
    except InputError as error:
        error.role = role
        raise
    runs: list[tuple[str, Given]] = []
    for other in sources.run_roles:
        if other == role:
            runs += [(role, run) for run in systems.values()]
        elif sources.of(other) is not None:
            runs.append((other, sources.of(other)))
    return _with_runs(sources, runs)


def with_baseline_first(sources: Sources) -> Sources:
    """Unchanged if no run is known by that name yet."""
    runs = [(role, sources.of(role)) for role in sources.run_roles]
    names = list(sources.names) or [name_of(source) for _, source in runs]
    if sources.baseline_run is None or len(names) != len(runs):
        return sources
    if sources.baseline_run not in names:
        return sources
    first = names.index(sources.baseline_run)
    order = sorted(range(len(runs)), key=lambda place: place != first)
    moved = _with_runs(sources, [runs[place] for place in order])
    return replace(moved, names=tuple(names[place] for place in order if sources.names))


def name_of(source: object) -> str:
    """As far as it is known without reading."""
    if path := path_of(source):
        return path.resolve().name if path.is_dir() else bare_name(path)
    return source.reading.name if isinstance(source, Run) else ""


def _with_runs(sources: Sources, runs: Sequence[tuple[str, Given]]) -> Sources:
    """Each run comes with the role that it was given in, whose options it keeps."""
    require_few_enough(len(runs))
    baseline, *others = (source for _, source in runs)
    placed = replace(sources, baseline=baseline, candidate=next(iter(others), None), more=tuple(others[1:]))
    moved = {
        now: sources.options_for(before) for now, (before, _) in zip(placed.run_roles, runs, strict=False)
    }
    return replace(placed, options_by_role={**sources.options_by_role, **moved})
