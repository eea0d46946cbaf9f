"""The options for a comparison's settings, shared by `compare` and `configure`."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from judging import InputError
from judging.evaluation.settings import DECLARED, DEFAULTS, LABELLER, MAX_GUIDELINES_LENGTH, Texts


def _sections() -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    for name, (_, about) in DECLARED.items():
        sections.setdefault(about.section, []).append(name)
    sections[LABELLER].insert(sections[LABELLER].index("guidelines") + 1, "guidelines_file")
    return sections


SETTINGS_SECTIONS = _sections()


def _option(name: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """It gives None when it is left out, so that a repeat changes only what it names."""
    kind, about = DECLARED[name]
    flag, usual = name.replace("_", "-"), getattr(DEFAULTS, name)
    flags, help_text = about.flags or (f"--{flag}",), about.help
    how: dict[str, Any] = {}
    if kind is bool:
        flags, usual, how = (f"--{flag}/--no-{flag}",), "yes" if usual else "no", {"default": None}
    elif kind == Texts:
        how = {"multiple": True, "callback": lambda context, option, texts: texts or None}
        help_text += " Repeatable. An empty one removes them all."
    elif about.choices:
        how = {"type": click.Choice(list(about.choices), case_sensitive=False)}
    elif kind in (int, float):
        how = {"type": kind}
    if usual not in ("", ()) or about.default:
        help_text += f" Default: {about.default or usual}."
    return click.option(*flags, name, metavar=about.metavar, help=help_text, **how)


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them on as one `settings` argument."""

    @click.option(
        "--guidelines-file", type=click.Path(path_type=Path), metavar="FILE", help="The same, from a file."
    )
    @functools.wraps(command)
    def with_settings(*args: Any, guidelines_file: Path | None, **kwargs: Any) -> None:
        settings = {name: kwargs.pop(name) for name in DECLARED}
        if guidelines_file is not None:
            settings["guidelines"] = _read(guidelines_file)
        command(*args, settings=settings, **kwargs)

    wrapped: Callable[..., None] = with_settings
    for name in reversed(DECLARED):
        wrapped = _option(name)(wrapped)
    return wrapped


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as stream:
            return stream.read(MAX_GUIDELINES_LENGTH + 1)
    except UnicodeDecodeError:
        raise InputError(str(path), "it is not UTF-8 text. Save it as UTF-8.") from None
