from dataclasses import asdict

import click

from judging.cli.options import common_options, open_workbench
from judging.cli.render import emit, say
from judging.errors import JudgingError
from judging.judgments.review import ADJUDICATOR


@click.command("adjudicate")
@click.argument("name")
@click.argument("query_id")
@click.argument("doc_id")
@click.argument("grade", type=int, required=False)
@click.option("--labeller", default=ADJUDICATOR, show_default=True, metavar="WHO", help="Who decides.")
@click.option("--note", default="", metavar="TEXT", help="Why.")
@click.option(
    "--undo", is_flag=True, help="Take the adjudication back, so that the labellers' grades decide."
)
@common_options
def command(
    name: str, query_id: str, doc_id: str, grade: int | None, labeller: str, note: str, undo: bool
) -> None:
    """Give a pair its final grade, whatever its labellers said. `diffset review` lists the pairs to look at."""
    if undo != (grade is None):
        raise JudgingError("Give a GRADE, or --undo without one.")
    review = open_workbench().review
    if grade is None:
        ruling = review.reopen(name, query_id, doc_id, by=labeller)
    else:
        ruling = review.adjudicate(name, query_id, doc_id, grade, by=labeller, note=note)
    now, before = ("no grade" if one is None else f"grade {one:g}" for one in (ruling.grade, ruling.before))
    summary = f"Query {ruling.query_id}, document {ruling.doc_id} now has {now}. It had {before}."
    emit(asdict(ruling), (), lambda: say(summary))
