"""The command, where a stand-in grades in place of the grading page, until that would say that it may stop.

It gives the sample's model-labelled grades, and 0 to any other pair.
"""

import sys

from judging.cli import workload
from judging.cli.main import main
from judging.state.comparison import load_state
from sample_data import FOLDER

GRADES = {
    (query_id, doc_id): int(grade)
    for file in sorted(FOLDER.glob("*.txt"))
    for query_id, _, doc_id, grade in map(str.split, file.read_text().splitlines())
}


def grade(workbench, name):
    given = 0
    while not load_state(workbench.workspace, name).answer.may_stop:
        pairs = workbench.labelling.queue(name, max(20, given // 4)).pairs
        grades = {}
        for query_id, doc_id in pairs:
            grades.setdefault(query_id, {})[doc_id] = GRADES.get((query_id, doc_id), 0)
        workbench.labelling.record(name, grades, labeller="stand-in")
        given += len(pairs)
    print(f"The stand-in gave {given} grades.", file=sys.stderr)


if __name__ == "__main__":
    workload.open_queue = grade
    main()
