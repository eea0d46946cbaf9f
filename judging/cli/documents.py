"""The options for what a labeller sees of a document, shared by `compare` and `add`."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from judging.cli.options import Command


def file_option(flag: str, help_text: str) -> Callable[[Command], Command]:
    return click.option(flag, type=click.Path(path_type=Path), metavar="FILE", help=help_text)


def document_options(command: Callable[..., None]) -> Callable[..., None]:
    """Goes below `read_options`, whose `options` it adds to."""

    @click.option(
        "--text",
        multiple=True,
        metavar="COLUMN",
        help="A column that is part of a document's text. Repeatable.",
    )
    @click.option(
        "--show",
        multiple=True,
        metavar="COLUMN",
        help="A column that is displayed, and may change without voiding a grade, such as a price. Repeatable.",
    )
    @click.option("--image", metavar="COLUMN", help="The column with a picture's path or URL.")
    @click.option(
        "--pictures",
        type=click.Path(path_type=Path),
        metavar="DIR|ZIP",
        help="Where the local pictures are. Default: the documents' folder.",
    )
    @functools.wraps(command)
    def with_columns(
        *args: Any, options: Any, text: Any, show: Any, image: str | None, **kwargs: Any
    ) -> None:
        command(*args, options=replace(options, text=text, show=show, image=image), **kwargs)

    return with_columns
