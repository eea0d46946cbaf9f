"""The samples: a help centre's search and a shop's, each with a comparison to grade and a finished one."""

import csv

from judging.workbench import Workbench
from sample_data import FOLDER, shop
from sample_data.shop.search import retrieve
from storage.formats.records import ReadOptions

WAITING, FINISHED, SWEEP, CLOSE = "bigger-chunks", "titles-in-chunks", "chunk-sweep", "two-chunk-sizes"
# The first is the old system.
SWEEP_RUNS = ("chunk-500", "titles-250", "titles-500", "titles-1000", "titles-1500")
GUIDELINES = (
    "Picture a customer who typed this query into the help centre, and grade how well the article answers it. "
    "An article about an old version, or about a neighbouring feature, is on topic at best."
)
ANSWERS = "answer-prompts"
SHOP_WAITING, SHOP_FINISHED = "shop", "shop-finished"
SHOP_GUIDELINES = (
    "Picture a customer who typed this query into the shop's search box. Is this product what they came for?"
)


def load_sample(workbench: Workbench) -> tuple[str, str]:
    """Adds what the workspace lacks of it, and returns the waiting and the finished comparison's names."""
    present = {summary.name for summary in workbench.comparisons.list(include_archived=True)}
    # The waiting one comes first, to be given qrels-v5-diffonly.
    for name, candidate in ((WAITING, "chunk-1500-200"), (FINISHED, "chunk-500-50-titles")):
        if name not in present:
            workbench.comparisons.create(
                FOLDER / "runs" / "chunk-500-50.trec",
                FOLDER / "runs" / f"{candidate}.trec",
                name=name,
                qrels=FOLDER / "qrels-v4.txt",
                queries=FOLDER / "queries.tsv",
                docs=FOLDER / "articles.jsonl",
                guidelines=GUIDELINES,
                scope="union" if name == FINISHED else "auto",
                count_model_grades=name == FINISHED,
            )
    workbench.labelling.record(FINISHED, FOLDER / "finished-grades.txt", labeller="sample-model", model=True)
    # These only guide: the waiting comparison shows the model's view, and waits for a person to check it.
    workbench.labelling.record(WAITING, FOLDER / "guide-grades.txt", labeller="sample-model", model=True)
    for name, runs in ((SWEEP, SWEEP_RUNS), (CLOSE, ("titles-250", "titles-500"))):
        if name not in present:
            workbench.comparisons.create(
                *(FOLDER / "sweep" / run for run in runs),
                name=name,
                qrels=FOLDER / "qrels-v4.txt",
                queries=FOLDER / "queries.tsv",
                docs=FOLDER / "articles.jsonl",
                guidelines=GUIDELINES,
                depth=5,
                count_model_grades=True,
            )
        grades = FOLDER / "sweep-grades.txt"
        workbench.labelling.record(
            name, grades, labeller="sample-model", model=True, ignore_extra=name == CLOSE
        )
    return WAITING, FINISHED


def load_answers(workbench: Workbench) -> str:
    """Two prompts' answers. A model's votes give a first look, and wait for a person's."""
    if ANSWERS not in {summary.name for summary in workbench.comparisons.list(include_archived=True)}:
        folder = FOLDER / "answers"
        workbench.answers.compare(
            folder / "brief.jsonl",
            folder / "steps.jsonl",
            name=ANSWERS,
            queries=folder / "questions.tsv",
            docs=FOLDER / "articles.jsonl",
        )
        workbench.labelling.record(ANSWERS, folder / "votes.csv", labeller="sample-model", model=True)
    return ANSWERS


def load_shop(workbench: Workbench) -> tuple[str, str]:
    """As `load_sample`, for the shop. Both of its comparisons are of the same two searches."""
    present = {summary.name for summary in workbench.comparisons.list(include_archived=True)}
    with (shop.FOLDER / "queries.csv").open(encoding="utf-8", newline="") as file:
        queries = {row["query_id"]: row["text"] for row in csv.DictReader(file)}
    old, new = (
        {key: retrieve(text, broad=broad) for key, text in queries.items()} for broad in (False, True)
    )
    for name in (name for name in (SHOP_FINISHED, SHOP_WAITING) if name not in present):
        workbench.comparisons.create(
            old,
            new,
            name=name,
            run_names=("title-match", "synonyms"),
            queries=shop.FOLDER / "queries.csv",
            docs=shop.FOLDER / "catalogue.csv",
            options=ReadOptions(
                columns={"doc_id": "sku"}, text=("about",), show=("brand", "price"), image="photo"
            ),
            scale="esci",
            guidelines=SHOP_GUIDELINES,
            scope="union" if name == SHOP_FINISHED else "auto",
            count_model_grades=name == SHOP_FINISHED,
        )
    grades = shop.FOLDER / "grades.csv"
    workbench.labelling.record(SHOP_FINISHED, grades, labeller="sample-model", model=True, ignore_extra=True)
    return SHOP_WAITING, SHOP_FINISHED
