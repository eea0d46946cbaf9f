"""Messages that name an option without spelling it, since a command, a page and Python each spell it their own way."""

from collections.abc import Callable
from typing import NamedTuple, Self, SupportsIndex


class Option(NamedTuple):
    """Something that the user can set, under the name of its Python argument."""

    name: str
    # What to set it to, where the message says.
    value: str | None = None

    def __str__(self) -> str:
        flag = ("--" if len(self.name) > 1 else "-") + self.name.replace("_", "-")
        return flag if self.value is None else f"{flag} {self.value}"


class Action(NamedTuple):
    """Something that the user can do, under the name of its command."""

    name: str
    arguments: tuple["str | Option", ...] = ()

    def __str__(self) -> str:
        return f"`{' '.join(['diffset', self.name, *map(str, self.arguments)])}`"


Remedy = Option | Action
Spelling = Callable[[Remedy], str]


class Message(str):
    """As a string, it is what a command prints. An f-string would lose the options: use `Message(...)` or `+`."""

    parts: tuple[str | Remedy, ...]

    def __new__(cls, *parts: str | Remedy) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(inner for part in parts for inner in getattr(part, "parts", (part,)))
        return message

    def __getnewargs__(self) -> tuple[str | Remedy, ...]:  # type: ignore[override]
        return self.parts

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def replace(self, old: str, new: str, count: SupportsIndex = -1, /) -> "Message":
        """Within the text between its options."""
        return Message(
            *(part.replace(old, new, count) if isinstance(part, str) else part for part in self.parts)
        )

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)


def worded(message: str, spell: Spelling) -> str:
    """The message as one surface says it. Users' own text within it is never touched."""
    parts = getattr(message, "parts", (message,))
    return "".join(part if isinstance(part, str) else spell(part) for part in parts)


class ActionableError(Exception):
    """An error that a user can act on. Code that treats one kind apart tests its `code`, never its text."""

    def __init__(self, message: str = "", *details: object, code: str | None = None) -> None:
        super().__init__(message, *details)
        self.message = message
        self.code = code

    @property
    def option(self) -> str | None:
        """The first option that the message offers as a fix."""
        return next(
            (part.name for part in getattr(self.message, "parts", ()) if isinstance(part, Option)), None
        )
