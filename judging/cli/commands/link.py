import click

from judging.cli.options import common_options, open_workbench
from judging.cli.render import emit, say
from judging.errors import JudgingError
from judging.evaluation.names import checked_name
from judging.ui import access, launch

_UNSIGNED = (
    f"${access.SECRET_VARIABLE} is not set, so this link has no key. "
    "It works only for your account on this machine, with an app that has no secret either."
)


@click.command("link")
@click.argument("name", required=False)
@click.option("--labeller", "labellers", multiple=True, metavar="WHO", help="Whom it is for. Repeatable.")
@click.option("--engineer", is_flag=True, help="Print the link that opens everything instead.")
@click.option(
    "--url",
    metavar="URL",
    help=f"Where the app is reached. Default: ${access.URL_VARIABLE}, else {launch.DEFAULT_URL}.",
)
@common_options
def command(name: str | None, labellers: tuple[str, ...], engineer: bool, url: str | None) -> None:
    """Print a labeller's link to the comparison NAME.

    With $DIFFSET_SECRET set as it is for the app, the link opens only that comparison's grading page.
    """
    if (name is None, not labellers) != (engineer, engineer):
        raise JudgingError("Give a comparison and --labeller WHO, or --engineer alone.")
    url = access.base_url(launch.address_of(), url)
    warnings = [] if access.secret() else [_UNSIGNED]
    if name is None:
        link = access.engineer_link(url)
        emit({"url": link}, warnings, lambda: say(link))
        return
    name = open_workbench().labelling.brief(name).name
    names = [checked_name("labeller", who) for who in labellers]
    links = {who: access.labeller_link(url, name, who) for who in names}
    emit({"comparison": name, "links": links}, warnings, lambda: _show(links))


def _show(links: dict[str, str]) -> None:
    # Plain lines, since a table would fold a long link in two.
    for who, link in links.items():
        say(link if len(links) == 1 else f"{who}\t{link}")
