"""The command, where a stand-in grades in place of the grading page, until that would say that it may stop.

It gives the sample's model-labelled grades, and 0 to any other pair. The stand-in model asks for an article by its
title, so the result with that title is the one that answers such a query.
"""

import json
import sys

from judging.cli import workload
from judging.cli.main import main
from judging.evaluation.written_queries import KINDS, words_of
from judging.state.comparison import load_state
from sample_data import FOLDER
from tests.model_server import says

GRADES = {
    (query_id, doc_id): int(grade)
    for file in sorted(FOLDER.glob("*.txt"))
    for query_id, _, doc_id, grade in map(str.split, file.read_text().splitlines())
}


def write_query(request):
    titles = (
        json.loads(line)["title"] for line in (FOLDER / "articles.jsonl").read_text("utf-8").splitlines()
    )
    title = max((one for one in titles if one in request.prompt), key=len)
    forms = zip(KINDS.values(), ("{}", "What is the {}?", "How do you get a {} in the app?"), strict=True)
    form = next(form for kind, form in forms if kind in request.prompt)
    return says(json.dumps({"question": form.format(" ".join(reversed(words_of(title))))}))


def grade_of(row):
    if row.query_id.startswith("gen-"):
        return 3 * (set(words_of(row.title)) <= set(words_of(row.query_text)))
    return GRADES.get((row.query_id, row.doc_id), 0)


def grade(workbench, name):
    given = 0
    while not load_state(workbench.workspace, name).answer.may_stop:
        pairs = workbench.labelling.queue(name, max(20, given // 4)).rows()
        grades = {}
        for row in pairs:
            grades.setdefault(row.query_id, {})[row.doc_id] = grade_of(row)
        workbench.labelling.record(name, grades, labeller="stand-in")
        given += len(pairs)
    print(f"The stand-in gave {given} grades.", file=sys.stderr)


if __name__ == "__main__":
    workload.open_queue = grade
    main()
