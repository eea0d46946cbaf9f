"""The options for a comparison's settings, shared by `compare` and `configure`."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from judging import InputError
from judging.core.diffset import SCOPE_NAMES
from judging.core.grades import DISAGREEMENT_RULES
from judging.core.measures import GAINS
from judging.core.settings import (
    BLANKS,
    GOALS,
    GRADE_UNTIL,
    MAX_GUIDELINES_LENGTH,
    POOL_MODES,
    POPULATIONS,
    Changes,
    Settings,
)

_DEFAULT = Settings()
_OPTIONS = [
    click.option(
        "--scope",
        type=click.Choice(SCOPE_NAMES, case_sensitive=False),
        help="Queue what the answer needs (auto, the default), the documents in one list only (diff), "
        "those that moved too, or both lists.",
    ),
    click.option(
        "--scale",
        help="graded (0-3, the default), binary, esci, wands, a range such as 0-4, or levels: '0=No; 1=Partly; 2=Yes'.",
    ),
    click.option("--guidelines", metavar="TEXT", help="Instructions that the labeller sees."),
    click.option(
        "--guidelines-file", type=click.Path(path_type=Path), metavar="FILE", help="The same, from a file."
    ),
    click.option(
        "--gain",
        type=click.Choice(list(GAINS)),
        help="nDCG's gain: the grade (default), 2^grade - 1, or ESCI's.",
    ),
    click.option(
        "--relevant-from", type=float, metavar="GRADE", help="The lowest grade that is relevant. Default: 1."
    ),
    click.option(
        "--measure", metavar="MEASURE", help="What the verdict rests on. Default: nDCG at the depth."
    ),
    click.option("--margin", type=float, help=f"How far that measure may fall. Default: {_DEFAULT.margin}."),
    click.option(
        "--confidence",
        type=float,
        help=f"How sure a forecast must be; 1 accepts only proof. Default: {_DEFAULT.confidence}.",
    ),
    click.option(
        "--tolerance",
        type=float,
        help="End a close call sooner: the answer may be wrong only if the change is this near the margin. "
        "Default: 0.",
    ),
    click.option(
        "--answer-for",
        type=click.Choice(POPULATIONS),
        help="Whether the answer is about new queries like these (default), or about these queries alone.",
    ),
    click.option(
        "--grade-until",
        type=click.Choice(GRADE_UNTIL),
        help="Stop once the candidate is shown to be worse or no worse (default), "
        "or go on until it is known whether it is better.",
    ),
    click.option(
        "--settle",
        type=click.Choice(GOALS),
        help="With three runs or more: grade until the best is known (default), "
        "or until each candidate is settled against the baseline.",
    ),
    click.option(
        "--weighted/--no-weighted",
        default=None,
        help="Whether each query counts by the weight column of the queries file. By default it does, if there is one.",
    ),
    click.option(
        "--blanks",
        type=click.Choice(BLANKS),
        help="What a row left blank in a file of grades means. Default: unknown.",
    ),
    click.option(
        "--pool",
        type=click.Choice(POOL_MODES),
        help="Which grades of other comparisons count here: none (off), those for the same query "
        "and document texts (default), or also those for the same ids where a text is missing.",
    ),
    click.option(
        "--gate-rule",
        "gate_rules",
        multiple=True,
        metavar="RULE",
        callback=lambda context, option, texts: texts or None,
        help="A gate's rule that the queue must settle too, such as 'ndcg@10:stratum=billing delta >= -0.04'. "
        "Repeatable. An empty one removes them all.",
    ),
    click.option(
        "--gate-run",
        metavar="RUN",
        help="With three runs or more: the candidate that those rules are about. Default: whichever leads.",
    ),
    click.option(
        "--grade-query",
        "whole_queries",
        multiple=True,
        metavar="ID",
        callback=lambda context, option, texts: texts or None,
        help="Queue both lists of this query in full, and first. Repeatable. An empty one removes them all.",
    ),
    click.option(
        "--image-host",
        "--image-hosts",
        "image_hosts",
        multiple=True,
        metavar="HOST",
        callback=lambda context, option, texts: texts or None,
        help="A host that the labeller's browser may load pictures from. Repeatable. An empty one allows none.",
    ),
    click.option(
        "--overlap", type=float, metavar="SHARE", help="The share of pairs that two people grade, 0 to 1."
    ),
    click.option(
        "--disagreements",
        type=click.Choice(list(DISAGREEMENT_RULES)),
        help="; ".join(f"{name}: {rule.description}" for name, rule in DISAGREEMENT_RULES.items())
        + f". Default: {_DEFAULT.disagreements}.",
    ),
    click.option(
        "--count-model-grades/--no-count-model-grades",
        default=None,
        help="Whether model grades count where no person has graded. By default they do not.",
    ),
    click.option(
        "--guide",
        metavar="WHO",
        help="The model whose grades guide the forecast and the queue: its name, none, "
        "or auto (default) for the one closest to people.",
    ),
]


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them on as one `settings` argument."""

    @functools.wraps(command)
    def with_settings(*args: Any, guidelines_file: Path | None, **kwargs: Any) -> None:
        settings = {name: kwargs.pop(name) for name in Changes.__annotations__}
        if guidelines_file is not None:
            settings["guidelines"] = _read(guidelines_file)
        command(*args, settings=settings, **kwargs)

    return functools.reduce(lambda wrapped, option: option(wrapped), reversed(_OPTIONS), with_settings)


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as stream:
            return stream.read(MAX_GUIDELINES_LENGTH + 1)
    except UnicodeDecodeError:
        raise InputError(str(path), "it is not UTF-8 text. Save it as UTF-8.") from None
