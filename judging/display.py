"""How results show themselves in a notebook. Users' text is always escaped."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from html import escape

_MOST_WARNINGS = 20


class Displayed(ABC):
    """For results that a few named figures sum up."""

    warnings: tuple[str, ...]

    @abstractmethod
    def figures(self) -> Mapping[str, object]: ...

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><th>{escape(name)}</th><td style="text-align: left">{escape(str(value))}</td></tr>'
            for name, value in self.figures().items()
        )
        return as_html(f"<table>{rows}</table>" + "".join(_paragraphs(self.warnings)))


def _paragraphs(warnings: Iterable[str]) -> list[str]:
    return [f"<p><b>Warning:</b> {escape(warning)}</p>" for warning in warnings][:_MOST_WARNINGS]


def as_html(markup: str) -> str:
    """Notebooks would read text between two dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'
