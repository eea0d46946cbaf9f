"""The workspace's formats. Migrations are ordered, forward-only, and never edited once released."""

from importlib import resources
from typing import NamedTuple


class Migration(NamedTuple):
    number: int
    name: str
    sql: str


def shipped() -> list[Migration]:
    """One for each `NNN_name.sql` file in this folder."""
    found = []
    for file in resources.files(__name__).iterdir():
        if file.name.endswith(".sql"):
            number, _, name = file.name.removesuffix(".sql").partition("_")
            found.append(Migration(int(number), name, file.read_text(encoding="utf-8")))
    return sorted(found)
