"""The shop's search, before and after a change: a retriever for `diffset capture`."""

import csv
import re
from functools import cache

from sample_data.shop import FOLDER

SYNONYMS = {
    "cup": "mug",
    "skillet": "frying pan",
    "pot": "saucepan",
    "pillow": "cushion",
    "tumbler": "glass",
    "dish": "plate",
    "navy": "blue",
    "crimson": "red",
    "limescale": "descaler",
    "lightbulb": "bulb",
}


def retrieve(query: str, *, k: int = 10, broad: bool = False) -> list[str]:
    """The old search wants every word in a product's title, and puts the best sellers first.

    The `broad` one knows synonyms and plurals, reads descriptions too, and ranks by how often the words occur.
    """
    words = _words(query)
    if not broad:
        return [one["sku"] for one in _products() if set(words) <= set(_words(one["title"]))][:k]
    wanted = {word for one in map(_singular, words) for word in SYNONYMS.get(one, one).split()}
    scores = {}
    for product in _products():
        found = [
            word
            for word in map(_singular, _words(f"{product['title']} {product['about']}"))
            if word in wanted
        ]
        if found:
            scores[product["sku"]] = len(set(found)), len(found)
    return sorted(scores, key=scores.__getitem__, reverse=True)[:k]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _singular(word: str) -> str:
    return re.sub(r"(?<=ss|sh)es$|(?<!s)s$", "", word)


@cache
def _products() -> list[dict[str, str]]:
    """The best sellers first."""
    with (FOLDER / "catalogue.csv").open(encoding="utf-8", newline="") as file:
        return sorted(csv.DictReader(file), key=lambda product: -int(product["sold"]))
