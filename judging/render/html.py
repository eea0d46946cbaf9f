"""Blocks as HTML, for a page, a notebook or a file. The templates escape every value."""

import unicodedata
from collections.abc import Callable, Iterable
from datetime import date
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from judging.errors import counted
from judging.render.blocks import Block, Drawing, signed, span

if TYPE_CHECKING:
    from jinja2 import Environment

_HERE = Path(__file__).parent
STYLES = _HERE / "styles.css"


def render(blocks: Iterable[Block], spell: Callable[[str], str] = str) -> str:
    """For a page that has STYLES. `spell` words the options that a message names."""
    parts = (drawing(_HERE / "blocks.html", type(one).__name__, one, spell).markup for one in blocks)
    return f'<div class="ds ds-blocks">{"".join(parts)}</div>'


def document(title: str, blocks: Iterable[Block]) -> str:
    """One file, which needs no script and no network."""
    template = _environment(_HERE).get_template("document.html")
    return template.render(title=title, today=date.today(), body=render(blocks))


def for_notebook(blocks: Iterable[Block]) -> str:
    """Notebooks would read text between two dollar signs as mathematics."""
    styles = STYLES.read_text(encoding="utf-8")
    return f'<div class="tex2jax_ignore mathjax_ignore"><style>{styles}</style>{render(blocks)}</div>'


def drawing(file: Path, macro: str, *arguments: object) -> Drawing:
    """One macro in a file of them."""
    return Drawing(str(getattr(_environment(file.parent).get_template(file.name).module, macro)(*arguments)))


def direction(text: str) -> str:
    """For `dir`, by most of the words. A browser goes by the first letter, which in Arabic is often a brand's."""
    if (start := text[:2000]).isascii():
        return "auto"
    initials = (next(filter(str.isalpha, word), "") for word in start.split())
    leftwards = [unicodedata.bidirectional(letter) in ("R", "AL") for letter in initials if letter]
    return "rtl" if leftwards and 2 * sum(leftwards) >= len(leftwards) else "auto"


@cache
def _environment(folder: Path) -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    templates = Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "counted": counted,
        "direction": direction,
        "signed": signed,
        "span": span,
        "number": "{:,}".format,
        "percent": "{:.0%}".format,
    }
    return templates
