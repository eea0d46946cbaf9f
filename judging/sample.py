"""The sample: a help centre's search, with one comparison waiting to be graded, one finished, and a sweep."""

from judging.workbench import Workbench
from sample_data import FOLDER

WAITING, FINISHED, SWEEP = "bigger-chunks", "titles-in-chunks", "chunk-sweep"
# The first is the old system.
SWEEP_RUNS = ("chunk-500", "titles-250", "titles-500", "titles-1000", "titles-1500")
GUIDELINES = (
    "Picture a customer who typed this query into the help centre, and grade how well the article answers it. "
    "An article about an old version, or about a neighbouring feature, is on topic at best."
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
                tolerance=0.01,
                count_model_grades=name == FINISHED,
            )
    workbench.labelling.record(FINISHED, FOLDER / "finished-grades.txt", labeller="sample-model", model=True)
    if SWEEP not in present:
        workbench.comparisons.create(
            *(FOLDER / "sweep" / name for name in SWEEP_RUNS),
            name=SWEEP,
            qrels=FOLDER / "qrels-v4.txt",
            queries=FOLDER / "queries.tsv",
            docs=FOLDER / "articles.jsonl",
            guidelines=GUIDELINES,
            depth=5,
            count_model_grades=True,
        )
    workbench.labelling.record(SWEEP, FOLDER / "sweep-grades.txt", labeller="sample-model", model=True)
    return WAITING, FINISHED
