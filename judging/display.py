"""How results show themselves in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from judging.render import html
from judging.render.blocks import Caution, Table

_MOST_WARNINGS = 20


class Displayed(ABC):
    """For results that a few named figures sum up."""

    warnings: tuple[str, ...]

    @abstractmethod
    def figures(self) -> Mapping[str, object]: ...

    def _repr_html_(self) -> str:
        table = Table(["", ""], [(name, str(value)) for name, value in self.figures().items()])
        return html.for_notebook([table, *map(Caution, self.warnings[:_MOST_WARNINGS])])
