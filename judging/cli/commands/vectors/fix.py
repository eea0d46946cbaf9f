from typing import Any

import click

from judging.cli.commands.vectors.options import (
    corpus_argument,
)


@click.command("fix")
@corpus_argument
def command(**given: Any) -> None:
    pass
