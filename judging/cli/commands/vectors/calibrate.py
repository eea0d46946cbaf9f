from typing import TYPE_CHECKING, Any

import click

from judging import ReadOptions
from judging.cli.commands.vectors.options import FILE
from judging.cli.options import common_options
from judging.cli.render import emit, say, show_table
from judging.embeddings.checks.calibration import Fit
from judging.embeddings.checks.retrieval import QUALITY_KEYS

if TYPE_CHECKING:
    from judging.embeddings.calibrating import Calibrated


class _WithHoldoutList(click.Command):
    """Lets --holdout take every path up to the next option, as a shell's glob gives them."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelt_out: list[str] = []
        listing = False
        for argument in args:
            if argument.startswith("-"):
                listing = argument.partition("=")[0] == "--holdout"
            elif listing and spelt_out[-1] != "--holdout":
                spelt_out.append("--holdout")
            spelt_out.append(argument)
        return super().parse_args(ctx, spelt_out)


@click.command("calibrate", cls=_WithHoldoutList)
@click.argument("audits", nargs=-1, required=True, type=FILE, metavar="AUDIT...")
@click.option("--min-quality", type=float, required=True, metavar="X", help="The lowest acceptable quality.")
@click.option(
    "--metric",
    default="ndcg",
    show_default=True,
    help=f"Exact search's quality: {', '.join(QUALITY_KEYS.values())}.",
)
@click.option(
    "--holdout", multiple=True, type=FILE, metavar="AUDIT...", help="Audits to test the thresholds on."
)
@click.option("-o", "--out", type=FILE, metavar="FILE", help="Write the thresholds, for audit --thresholds.")
@click.option("--include-low-confidence", is_flag=True, help="Keep pairs that chance could explain.")
@click.option("--allow-mixed-qrels", is_flag=True, help="Accept audits whose qrels or k differ.")
@click.option("--encoding", default="utf-8", show_default=True, help="The audits' text encoding.")
@common_options
def command(encoding: str, **given: Any) -> None:
    """Fit thresholds to audits of known quality.

    Each AUDIT is the JSON of an audit that had qrels.
    """
    from judging.embeddings import Embeddings

    result = Embeddings.calibrate(**given, options=ReadOptions(encoding))
    emit(result.to_json(), result.warnings, lambda: _show(result))


def _show(result: "Calibrated") -> None:
    say(f"{result.summary}\n")
    headers = ["Finding", "Spearman", "95% interval", "Adjusted p", "Warn", "Fail", "Status"]
    show_table(headers, map(_row, result.findings), numeric=[1, 2, 3, 4, 5])
    say(f"\n{result.outcome}")


def _row(fit: Fit) -> list[str]:
    pair = ("" if threshold is None else f"{threshold:.4g}" for threshold in (fit.warn, fit.fail))
    return [fit.name, f"{fit.spearman:+.2f}", fit.interval_text, f"{fit.p_adjusted:.4f}", *pair, fit.status]
