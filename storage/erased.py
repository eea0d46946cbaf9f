"""What stands in the place of an erased text. It keeps the text's hash, so that the grades still fit."""

import re

from storage.fingerprints import HASH_LENGTH

_MARK = re.compile(rf"\[erased ([0-9a-f]{{{HASH_LENGTH}}})\]")


def mark(content_hash: str) -> str:
    return f"[erased {content_hash}]"


def hash_in(text: str) -> str | None:
    """The hash that a mark keeps. None for any other text."""
    found = _MARK.fullmatch(text)
    return found[1] if found else None
