"""A retriever whose best setting is known: the nearer `weight` is to 1, the less noise there is in its order."""

import numpy as np

_RANDOM = np.random.default_rng(0)
GRADES = _RANDOM.choice(4, size=(40, 16), p=[0.6, 0.2, 0.1, 0.1])
NOISE = _RANDOM.normal(size=GRADES.shape)
QUERIES = {f"q{row}": f"query {row}" for row in range(len(GRADES))}
QRELS = {
    f"q{row}": {f"d{row}-{place}": int(grade) for place, grade in enumerate(grades)}
    for row, grades in enumerate(GRADES)
}


def retrieve(query, weight=0.0, unused=0):
    row = int(query.split()[1])
    order = np.argsort(-(weight * GRADES[row] + (1 - weight) * NOISE[row]))[:5]
    results = [{"doc_id": f"d{row}-{place}", "text": f"Text {row} {place}"} for place in order]
    return {"results": results, "prompt_tokens": 100 + 100 * weight}


def grade(workbench, name, count=40, model=False):
    grades = {}
    for query_id, doc_id in workbench.labelling.queue(name, count).pairs:
        grades.setdefault(query_id, {})[doc_id] = QRELS[query_id][doc_id]
    workbench.labelling.record(name, grades, labeller="ann", model=model)
