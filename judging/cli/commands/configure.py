import click
from msgspec import structs

from judging.cli.options import common_options, open_workbench
from judging.cli.render import emit, say, show_table
from judging.cli.sections import Sectioned
from judging.cli.settings import SETTINGS_SECTIONS, settings_options
from judging.cli.workload import show_workload
from judging.evaluation.settings import Changes


@click.command("configure", cls=Sectioned, sections=SETTINGS_SECTIONS)
@click.argument("name")
@settings_options
@common_options
def command(name: str, settings: Changes) -> None:
    """Widen a comparison's scope, or change its settings. Every grade stays.

    With no options, print its settings and workload.
    """
    comparisons = open_workbench().comparisons
    changing = any(value is not None for value in settings.values())
    workload = comparisons.configure(name, **settings) if changing else comparisons.workload(name)
    now = comparisons.settings(name)

    def show() -> None:
        show_workload(workload)
        if not changing:
            say()
            rows = (
                [key.replace("_", "-") if place == 0 else "", line]
                for key, value in structs.asdict(now).items()
                for place, line in enumerate(str(value).splitlines())
            )
            show_table(["Setting", "Value"], rows)

    emit({**workload.to_json(), "settings": now.to_json()}, workload.warnings, show)
