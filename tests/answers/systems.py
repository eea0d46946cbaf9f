"""Two systems whose answers name their system, and a voter who knows which to prefer."""


def answers(system, count, same=()):
    return [
        {
            "query_id": f"q{n}",
            "answer": f"Either says {n}." if n in same else f"The {system} answer to question {n}.",
            "passages": [
                {"doc_id": f"{system}-{n}", "text": f"A passage that {system} found for question {n}."}
            ],
        }
        for n in range(count)
    ]


def questions(count):
    return {f"q{n}": f"What about {n}?" for n in range(count)}


def compare(workbench, name="trial", count=40, same=(), systems=("old", "new"), **options):
    options.setdefault("queries", questions(count))
    sets = (answers(system, count, same) for system in systems)
    return workbench.answers.compare(*sets, name=name, run_names=systems, **options)


def side_of(row, system):
    return "tie" if system == "tie" else "left" if f" {system} " in row["left"] else "right"


def vote(workbench, winner, limit=None, name="trial", labeller="one", unsupported=None, **options):
    """`winner` is a system or "tie", or gives one for a question's number. None leaves it without a vote."""
    rows = workbench.labelling.queue(name, limit, labeller).to_json()["pairs"]
    votes = [
        {
            "query_id": row["query_id"],
            "vote": side_of(row, system),
            "unsupported": side_of(row, unsupported) if unsupported else "",
        }
        for row in rows
        if (system := winner(int(row["query_id"][1:])) if callable(winner) else winner)
    ]
    return workbench.labelling.record(name, votes, labeller=labeller, **options)
