"""Templates that escape every value, so that users' text stays text."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from judging.errors import counted
from judging.workflows.reports.metric import signed, span


@cache
def environment(folder: Path) -> Environment:
    templates = Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "counted": counted,
        "signed": signed,
        "span": span,
        "number": "{:,}".format,
        "percent": "{:.0%}".format,
    }
    return templates


def part(file: Path, macro: str, *arguments: object) -> str:
    """The markup of one macro in a file of them."""
    return str(getattr(environment(file.parent).get_template(file.name).module, macro)(*arguments))
