"""Finding a value in a reply, by a dotted path such as `hits.hits` or `images.0.url`."""

from typing import Any


def at(value: Any, path: str) -> Any:
    """None if it is not there. A key may itself hold dots, and a name applies to each item of a list."""
    if isinstance(value, dict):
        if path in value:
            return value[path]
        dot = path.find(".")
        while dot > 0 and path[:dot] not in value:
            dot = path.find(".", dot + 1)
        return at(value[path[:dot]], path[dot + 1 :]) if dot > 0 else None
    if not isinstance(value, list):
        return None
    first, _, rest = path.partition(".")
    if not first.isdecimal():
        return [found for item in value if (found := at(item, path)) is not None] or None
    item = value[int(first)] if int(first) < len(value) else None
    return at(item, rest) if rest else item


def leaves(document: Any, prefix: str = "") -> dict[str, Any]:
    """Every path in a document, with its value."""
    found: dict[str, Any] = {}
    for key, value in document.items() if isinstance(document, dict) else ():
        found |= leaves(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return found
