"""What the runs of a comparison are called."""

from collections.abc import Sequence
from pathlib import Path

from judging.errors import JudgingError, Message, Option, counted
from judging.evaluation.names import MAX_NAME_LENGTH, checked_name
from judging.inputs.sources import Sources, path_of
from storage.formats.records import Run

# Leaves room for the number that tells it from a stored run of that name.
_LONGEST = MAX_NAME_LENGTH - 6


def printable(name: str) -> str:
    """Short enough for two to make up a comparison's name."""
    return "".join(filter(str.isprintable, name)).strip()[: MAX_NAME_LENGTH // 2 - 5].strip()


def run_names(sources: Sources, runs: Sequence[Run]) -> list[str]:
    """Each one's file's stem or folder's name. Among three or more, no two may be equal."""
    roles = sources.run_roles
    if sources.names and len(sources.names) != len(roles):
        raise JudgingError(
            Message(
                f"There are {len(roles)} runs and {counted(len(sources.names), 'name')}. Give ",
                Option("run_names"),
                " for each run, the baseline first.",
            )
        )
    paths = [path_of(sources.of(role)) for role in roles]
    stems = [run.reading.name for run in runs]
    names = []
    for place, (role, stem) in enumerate(zip(roles, stems, strict=True)):
        folders = [(path or Path()).absolute().parent for path in paths]
        namesakes = [other for other, name in enumerate(stems) if name == stem and other != place]
        # old/run.trec and new/run.trec are told apart by their folders.
        if (len(runs) == 2 or stem == "run") and any(folders[other] != folders[place] for other in namesakes):
            stem = folders[place].name
        # A grid's names are long, and differ at their ends.
        name = (
            printable(stem) if len(runs) == 2 else "".join(filter(str.isprintable, stem))[-_LONGEST:].strip()
        )
        names.append(name or role.replace("_", "-"))
    names = [checked_name("run", name) for name in sources.names] or names
    for place, name in enumerate(names):
        if (len(runs) > 2 or sources.names) and (first := names.index(name)) != place:
            one, other = (paths[n] or f"run {n + 1}" for n in (first, place))
            raise JudgingError(
                Message(
                    f"Two runs have the name {name!r}: {one} and {other}. A run's name is its file's stem "
                    "or its folder's name. Leave one out, rename one, or name every run with ",
                    Option("run_names"),
                    ".",
                ),
                code="run_name_taken",
            )
    return names
