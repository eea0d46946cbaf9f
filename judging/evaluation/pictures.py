"""What a document's `image` stands for once it is stored, and which remote pictures a browser may load."""

import re
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from judging.errors import JudgingError

# Then comes the hash of a thumbnail.
STORED = "thumbnail:"
MISSING = "missing:"

_HOST = r"[a-z0-9](?:[a-z0-9_.-]*[a-z0-9])?(?::[0-9]{1,5})?"
# Strict, so that a browser cannot find another host in it than this does.
_URL = re.compile(rf"https?://({_HOST})(?:[/?#].*)?", re.IGNORECASE | re.ASCII)


class Picture(NamedTuple):
    state: Literal["stored", "remote", "blocked", "missing"]
    # The thumbnail's hash, the URL, the host that is not allowed, or nothing.
    source: str = ""


def is_remote(image: str) -> bool:
    return image.lower().startswith(("http://", "https://"))


def picture_of(image: str, allowed_hosts: Collection[str]) -> Picture | None:
    """None for a document that has no picture."""
    if image.startswith(STORED):
        return Picture("stored", image.removeprefix(STORED))
    if url := _URL.fullmatch(image):
        host = url[1].lower()
        return Picture("remote", image) if host in allowed_hosts else Picture("blocked", host)
    return Picture("missing") if image else None


def checked_hosts(hosts: Iterable[str]) -> tuple[str, ...]:
    """Each may be given as a URL. Blank ones are left out, so that one blank allows none."""
    found = []
    for given in filter(None, map(str.strip, hosts)):
        url = _URL.fullmatch(given if is_remote(given) else f"https://{given}")
        if url is None:
            raise JudgingError(f"{given!r} is not a host. Give its whole name, such as img.example.com.")
        found.append(url[1].lower())
    return tuple(dict.fromkeys(found))
