"""What there is to say about the documents' columns: those named and not found, and those left out."""

from collections.abc import Iterable

from judging.errors import JudgingError, Message, Option, some, unknown_name
from storage.formats.records import Reading, ReadOptions
from storage.formats.tables.columns import gives_away, simplified


def about_left_out(readings: Iterable[Reading]) -> list[str]:
    """One warning for all the files that leave out the same columns."""
    files = {reading.left_out: reading.source for reading in readings if reading.left_out}
    return [
        Message(
            f"{source}: the labeller will not see the column{'s' * (len(names) > 1)} {some(names, 30)}. Add to "
            "the text with ",
            Option("text"),
            ", display a field with ",
            Option("show"),
            ", or a picture with ",
            Option("image"),
            ".",
        )
        for names, source in files.items()
    ]


def about_giveaways(options: ReadOptions) -> list[str]:
    return [
        f"The labeller will see the column {name}. If it tells of an earlier grade or of what a run made of a "
        "result, it will sway the grades."
        for name in filter(gives_away, (*options.text, *options.show))
    ]


def require_named_columns(options: ReadOptions, readings: Iterable[Reading]) -> None:
    """Each must be in one documents file at least."""
    files = [reading for reading in readings if reading.used]
    found = {simplified(name) for reading in files for name in reading.used}
    for option, names in (("text", options.text), ("show", options.show), ("image", [options.image])):
        for name in (name for name in names if name and simplified(name) not in found):
            if not files:
                needs = " names a column of the documents, and there is no such file. Give it with "
                raise JudgingError(Message(Option(option, name), needs, Option("docs"), "."))
            known = {name for reading in files for name in (*reading.used, *reading.left_out)}
            raise JudgingError(f"{files[0].source}: {unknown_name('column', name, known)}")
