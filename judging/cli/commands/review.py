import click

from judging.cli.options import common_options, open_workbench
from judging.cli.render import emit, say, show_table
from judging.cli.workload import command_line
from judging.evaluation.grades import DISAGREEMENT_RULES
from judging.evaluation.scale import Scale
from judging.judgments.review import Cases, Overview, Quality, tables


@click.command("review")
@click.argument("name")
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=10,
    show_default=True,
    metavar="N",
    help="Pairs to list of each kind.",
)
@common_options
def command(name: str, limit: int) -> None:
    """Show each labeller's work, their agreement, the weightiest disagreements, and how good each model is."""
    overview = open_workbench().review.overview(name, limit)
    emit(overview.to_json(), overview.warnings, lambda: _show(overview))


def _show(overview: Overview) -> None:
    name, settings = overview.name, overview.settings
    if not overview.people and not overview.models:
        say(f"Nobody has graded {name} yet: {command_line('queue', name, '--open')}")
        return
    _table("People", tables.work(overview.people, settings.scale))
    _table("Agreement", tables.agreements(overview))
    if overview.people and not overview.agreement:
        more = (
            ""
            if settings.overlap
            else f" To measure agreement: {command_line('configure', name, '--overlap', '0.2')}"
        )
        say(f"No pair has two people's grades yet.{more}\n")
    counting = "count where no person has graded" if settings.count_model_grades else "do not count"
    _table(f"Models (their grades {counting})", tables.work(overview.models, settings.scale))
    _table("Models' agreement with people", tables.models_with_people(overview))
    _table("Models on the same people's grades", tables.side_by_side(overview))
    for quality in overview.model_quality:
        _model(quality, settings.scale)
    rule = DISAGREEMENT_RULES[settings.disagreements].description
    _cases("Disagreements", overview.disagreements)
    _cases("Skipped", overview.skipped)
    if overview.adjudicated.total:
        say(f"Adjudicated: {overview.adjudicated.total:,}")
    if overview.disagreements.total or overview.skipped.total:
        say(f"Settle one: {command_line('adjudicate', name)} QUERY DOCUMENT GRADE")
    if overview.disagreements.total:
        say(f"Until then, {rule}.")


def _table(title: str, rows: list[dict[str, str]]) -> None:
    if rows:
        say(title, bold=True)
        show_table(list(rows[0]), (list(row.values()) for row in rows), numeric=range(1, len(rows[0])))
        say()


def _model(quality: Quality, scale: Scale) -> None:
    say("\n".join(tables.findings(quality)) + "\n")
    if quality.checked:
        _table(f"{quality.labeller} against people", tables.confusion(quality, scale))
    if quality.disagreements:
        say(f"Where it disagrees: {quality.disagreed:,}, the widest gaps first", bold=True)
    for miss in quality.disagreements:
        say(
            f"Query {miss.query_id}, document {miss.doc_id}: people {miss.people:g}, the model {miss.model:g}"
        )
        if miss.text_hash:
            say(f"  {_line(miss.query)}\n  {_line(': '.join(filter(None, (miss.title, miss.text))))}")
        if miss.reason:
            say(f"    Its reason: {' '.join(miss.reason.split())}")
    say()


def _cases(title: str, cases: Cases) -> None:
    if not cases.total:
        return
    shown = f", the {len(cases.listed):,} with most at stake" if len(cases.listed) < cases.total else ""
    say(f"{title}: {cases.total:,}{shown}", bold=True)
    for case in cases.listed:
        say(f"Query {case.query_id}, document {case.doc_id}, stake {case.stake:.4f}")
        if case.query != case.query_id:
            say(f"  {_line(case.query)}")
        if case.text_hash:
            say(f"  {_line(': '.join(filter(None, (case.title, case.text))))}")
        for opinion in case.opinions:
            answer = "can't judge" if opinion.grade is None else f"{opinion.grade:g}"
            say(f"    {opinion.labeller}: {answer}" + (f" ({_line(opinion.note)})" if opinion.note else ""))
    say()


def _line(text: str) -> str:
    line = " ".join(text[:1_000].split())
    return line if len(line) <= 100 else f"{line[:99]}…"
