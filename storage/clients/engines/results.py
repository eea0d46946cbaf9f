"""An engine's hits as results: each one's id, score, texts and fields."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any
from uuid import UUID

from storage.clients.engines.catalogue import ENGINES
from storage.clients.engines.errors import EngineError
from storage.clients.engines.paths import at, leaves
from storage.clients.engines.secrets import Secrets
from storage.formats.run_folders.journal import Hit
from storage.formats.tables.columns import DOC_ID, DOC_TEXT, listed
from storage.formats.tables.rows import id_problem

TITLES = ("title", "name", "product_title", "product_name")
TEXTS = (*DOC_TEXT, "description", "product_description", "abstract", "overview")
# A field may be empty in some documents. One that this many all lack is a wrong name.
_ENOUGH_HITS = 100


class ResultReader:
    def __init__(self, secrets: Secrets, id_field: str) -> None:
        recipe = secrets.recipe
        self._recipe, self._secrets = recipe, secrets
        self._engine = ENGINES[recipe.engine]
        self._id_field = id_field
        self._score = recipe.score or self._engine.score
        named = (recipe.title, *recipe.text, *recipe.show, recipe.image, recipe.link, recipe.parent_id)
        self._unseen = set(filter(None, named))
        self._hits_read = 0
        self._example: Any = None

    def fields_of(self, hit: Any) -> dict[str, Any]:
        """Every path that an engine file could name, with its value."""
        document = at(hit, self._engine.document) if self._engine.document else hit
        return {path: value for path, value in leaves(document).items() if not path.startswith("_ranking")}

    def read(self, hits: Sequence[Any]) -> list[Hit]:
        results = [self._result(hit) for hit in hits]
        self._example = hits[0] if hits else self._example
        self._hits_read += len(hits)
        if self._hits_read >= _ENOUGH_HITS:
            self.require_texts()
        return results

    def require_texts(self) -> None:
        """Raises if the text that was named, or failing that the title, has been in no result."""
        named = self._recipe.text or (self._recipe.title,)
        if self._hits_read and self._unseen.issuperset(named):
            raise EngineError(self._lacking(named), code="no_texts")

    def warnings(self) -> list[str]:
        return [self._lacking(sorted(self._unseen))] if self._hits_read and self._unseen else []

    def _lacking(self, names: Sequence[str]) -> str:
        found = listed(list(self.fields_of(self._example)), 30) or "no fields"
        return f"No result has a value for {listed(names)}. The engine returned: {found}."

    def _result(self, hit: Any) -> Hit:
        if not isinstance(hit, dict):
            return Hit(self._id(hit, hit))
        recipe = self._recipe
        document = hit.get(self._engine.document, hit)

        def value(path: str) -> Any:
            found = at(document, path)
            return at(hit, path) if found is None else found

        def text(path: str, separator: str = ", ") -> str:
            if not path or (found := value(path)) is None:
                return ""
            self._unseen.discard(path)
            return _as_text(found, separator)

        def first(names: Sequence[str]) -> str:
            return next((_as_text(document[name], "\n") for name in names if document.get(name)), "")

        doc_id = value(recipe.id or self._id_field)
        if doc_id is None and not recipe.id and not self._engine.document:
            doc_id = next((hit[name] for name in (*DOC_ID, "_id") if name in hit), None)
        texts = [text(path, "\n") for path in recipe.text] if recipe.text else [first(TEXTS)]
        if (parent_id := text(recipe.parent_id)) and (fault := id_problem(parent_id)):
            raise EngineError(f"A result's {recipe.parent_id} {fault} It was: {self._secrets.excerpt(hit)}")
        return Hit(
            self._id(doc_id, hit),
            _score(at(hit, self._score)),
            "\n\n".join(filter(None, texts)),
            text(recipe.title) if recipe.title else first(TITLES),
            text(recipe.link),
            parent_id,
            tuple((path, shown) for path in recipe.show if (shown := text(path))),
            text(recipe.image, "\n").partition("\n")[0],
        )

    def _id(self, value: Any, hit: Any) -> str:
        # Solr and Elasticsearch's `fields` give even a single value as a list.
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        text = str(value)
        if type(value) not in (str, int, UUID, Decimal) or not text.strip():
            problem = f"has no id at {self._recipe.id or self._id_field}. Name the id's field as `id:`."
        elif self._recipe.engine == "vespa" and text.startswith("index:"):
            problem = "has only Vespa's internal id, which changes. Name a field as `id:`."
        elif fault := id_problem(text):
            problem = f"has an id that {fault}"
        else:
            return text
        raise EngineError(f"A result {problem} It was: {self._secrets.excerpt(hit)}")


def _as_text(value: Any, separator: str) -> str:
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return separator.join(_as_text(item, separator) for item in items if item is not None)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _score(value: Any) -> float | None:
    """None where there is no finite one. The order is the served one either way."""
    try:
        return score if math.isfinite(score := float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None
