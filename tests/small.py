"""A comparison small enough to follow by hand, and ways to work on it."""

import uuid

from judging.state.comparison import load_state

# In each query, "top" takes the place of "was" at rank 1, "low" that of "end" at rank 3, and "kept" stays.
OLD = {query_id: ["was", "kept", "end"] for query_id in ("q1", "q2")} | {"same": ["kept"]}
NEW = {query_id: ["top", "kept", "low"] for query_id in ("q1", "q2")} | {"same": ["kept"]}
BASE = {"q1": {"kept": 3}, "q2": {"kept": 3}, "same": {"kept": 1}}
QUERIES = {"q1": "first question", "q2": "second question", "same": "third question"}
DOCS = {doc_id: f"Text of {doc_id}" for doc_id in ("was", "kept", "end", "top", "low")}
PAIRS = [(query_id, doc_id) for query_id in ("q1", "q2") for doc_id in ("was", "end", "top", "low")]


def create(workbench, name="c", **changes):
    given = {"qrels": BASE, "queries": QUERIES, "docs": DOCS, "candidate": NEW}
    # Three queries can say nothing of any others.
    given |= {"answer_for": "these-queries"} | changes
    return workbench.comparisons.create(OLD, given.pop("candidate"), name=name, **given)


def answer(workbench, labeller, pair, grade, name="c", **more):
    """As the grading page does; a grade of None is a skip. Returns the request id."""
    entry = {
        "id": uuid.uuid4().hex,
        "kind": "skip" if grade is None else "grade",
        "pair": state(workbench, name).contents.token(pair),
        "grade": grade,
        **more,
    }
    assert workbench.labelling.submit(name, labeller, [entry]).saved
    return entry["id"]


def undo(workbench, labeller, request_id, name="c"):
    entry = {"id": uuid.uuid4().hex, "kind": "undo", "target": request_id}
    assert workbench.labelling.submit(name, labeller, [entry]).saved


def state(workbench, name="c"):
    return load_state(workbench.workspace, name)


def contents_of(folder):
    """Every file's bytes, less the lock files, which are always empty."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.suffix not in (".lock", ".want")
    }
