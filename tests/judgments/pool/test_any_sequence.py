"""Random work on a workspace, held against a plain record of who graded which text."""

import random
import statistics
from dataclasses import dataclass, field

import pandas as pd
import pytest

from judging import Workbench
from tests.example import read_qrels
from tests.small import answer, state, undo

LABELLERS = ["labeller-a", "labeller-b", "labeller-c"]
DESCRIPTIONS = ["the animal", "the animal", "the animal", "the car"]
TEXTS = ["It hunts at night.", "It has a V8.", "It swims well.", "It was rewritten."]


@dataclass
class Answer:
    comparison: str
    labeller: str
    # The query's description, and the document's text.
    judged: tuple[str, str]
    # None for "can't judge".
    grade: int | None
    request_id: str = ""
    ruling: bool = False
    # "page", "file" or "sheet".
    road: str = "page"


@dataclass
class Comparison:
    name: str
    description: str
    # By id. The baseline returns the first, and the candidate the second.
    docs: dict[str, str]
    pool: bool
    withdrawn: set[str] = field(default_factory=set)


class World:
    def __init__(self, folder, seed):
        self.folder, self.random = folder, random.Random(seed)
        self.bench = Workbench(folder / "home")
        # By the name that each had at first.
        self.comparisons = {}
        # Those that stand, oldest first.
        self.answers = []
        self.made = 0
        # The offline queues that are out, each with its comparison and what its rows showed.
        self.sheets = []

    def counting(self, key, doc_id):
        """Each labeller's last answer, and the rulings."""
        here = self.comparisons[key]
        fitting = [
            one
            for one in self.answers
            if one.judged == (here.description, here.docs[doc_id])
            and (here.pool or one.comparison == key)
            and one.labeller not in here.withdrawn | self.comparisons[one.comparison].withdrawn
        ]
        rulings = [one for one in fitting if one.ruling]
        # Someone who could not judge a text elsewhere has taken back only the grades that they gave elsewhere.
        elsewhere = {one.labeller: one for one in fitting if not one.ruling and one.comparison != key}
        own = {one.labeller: one for one in fitting if not one.ruling and one.comparison == key}
        kept = [*own.values(), *(one for one in elsewhere.values() if one.grade is not None)]
        return {one.labeller: one for one in fitting if any(one is other for other in kept)}, rulings

    def expected(self, key):
        grades = {}
        for doc_id in self.comparisons[key].docs:
            last, rulings = self.counting(key, doc_id)
            votes = [one.grade for one in last.values() if one.grade is not None]
            if rulings or votes:
                grades[doc_id] = rulings[-1].grade if rulings else statistics.median_low(votes)
        return {"q": grades} if grades else {}

    def compare(self, _):
        self.made += 1
        prefix, name = self.random.choice("de"), f"c{self.made}"
        docs = {f"{prefix}{place}": TEXTS[place] for place in self.random.sample(range(3), 2)}
        self.comparisons[name] = Comparison(
            name, self.random.choice(DESCRIPTIONS), docs, self.random.random() < 0.7
        )
        self.store(name)

    def store(self, key):
        here = self.comparisons[key]
        queries = pd.DataFrame([{"query_id": "q", "text": "jaguar", "description": here.description}])
        runs = [{"q": [doc_id]} for doc_id in here.docs]
        pool = "texts" if here.pool else "off"
        self.bench.comparisons.create(*runs, name=here.name, queries=queries, docs=here.docs, pool=pool)

    def pick(self, key):
        here = self.comparisons[key]
        doc_id = self.random.choice(list(here.docs))
        return here, doc_id, (here.description, here.docs[doc_id])

    def grade(self, key):
        """Or correct, since there are few labellers and pairs."""
        (here, doc_id, judged), who = self.pick(key), self.random.choice(LABELLERS)
        grade = self.random.choice([0, 1, 2, 3, 0, 1, 2, 3, None])
        request_id = answer(self.bench, who, ("q", doc_id), grade, here.name)
        self.answers.append(Answer(key, who, judged, grade, request_id))

    def file(self, key):
        (_, doc_id, judged), who = self.pick(key), self.random.choice(LABELLERS)
        self.send(
            key, who, {"q": {doc_id: (grade := self.random.randrange(4))}}, doc_id, judged, grade, "file"
        )

    def take_sheet(self, key):
        here = self.comparisons[key]
        rows = state(self.bench, here.name).contents.rows([("q", doc_id) for doc_id in here.docs])
        self.sheets += [(key, row, (here.description, row.text)) for row in rows]

    def return_sheet(self, _):
        """Perhaps for the second time, and long after its text was changed."""
        if out := [sheet for sheet in self.sheets if sheet[0] in self.comparisons]:
            (key, row, judged), grade = self.random.choice(out), self.random.randrange(4)
            cells = {name: getattr(row, name) for name in ("query_id", "doc_id", "text_hash", "query_hash")}
            frame = pd.DataFrame([cells | {"grade": grade}])
            self.send(key, self.random.choice(LABELLERS), frame, row.doc_id, judged, grade, "sheet")

    def send(self, key, who, source, doc_id, judged, grade, road):
        """A file changes a grade only if it says so, and a sheet none that came by another road."""
        here = self.comparisons[key]
        is_current = judged[1] == here.docs[doc_id]
        before = self.counting(key, doc_id)[0].get(who)
        recorded = self.bench.labelling.record(here.name, source, labeller=who)
        assert recorded.saved + recorded.unchanged + len(recorded.conflicts) == 1
        if not is_current:
            assert (recorded.changed, recorded.conflicts) == (0, ())
        elif before and before.grade != grade:
            assert recorded.changed + len(recorded.conflicts) == 1
            assert recorded.conflicts or road == "file" or before.road == "sheet"
        if recorded.saved:
            request_id = state(self.bench, here.name).logged[-1].request_id
            self.answers.append(Answer(key, who, judged, grade, request_id, road=road))

    def undo(self, key):
        if own := [one for one in self.answers if one.comparison == key and not one.ruling]:
            one = self.random.choice(own)
            undo(self.bench, one.labeller, one.request_id, self.comparisons[key].name)
            self.answers.remove(one)

    def adjudicate(self, key):
        (here, doc_id, judged), grade = self.pick(key), self.random.randrange(4)
        self.bench.review.adjudicate(here.name, "q", doc_id, grade, note=str(self.random.random()))
        self.answers.append(Answer(key, "adjudicator", judged, grade, ruling=True))

    def reopen(self, key):
        here, doc_id, _ = self.pick(key)
        if (rulings := self.counting(key, doc_id)[1]) and TEXTS[3] not in here.docs.values():
            self.bench.review.reopen(here.name, "q", doc_id)
            self.answers = [one for one in self.answers if not any(one is ruling for ruling in rulings)]

    def withdraw(self, key):
        here = self.comparisons[key]
        if known := sorted(
            {one.labeller for one in self.answers if one.comparison == key and not one.ruling}
        ):
            who = self.random.choice(known)
            self.bench.review.withdraw(here.name, who, who not in here.withdrawn)
            here.withdrawn ^= {who}

    def reuse(self, key):
        here = self.comparisons[key]
        here.pool = not here.pool
        if here.pool:
            self.bench.comparisons.reuse(here.name)
        else:
            self.bench.comparisons.configure(here.name, pool="off")

    def rewrite(self, key):
        here, doc_id, _ = self.pick(key)
        if TEXTS[3] not in here.docs.values():
            here.docs[doc_id] = TEXTS[3]
            self.store(key)

    def promote(self, key):
        if expected := self.expected(key):
            version = self.bench.versions.promote(self.comparisons[key].name)
            assert read_qrels(self.bench.versions.export(version.name, self.folder).path) == expected

    def bundle(self, key):
        """To a machine that has only this comparison, and had its earlier bundles, and back."""
        name, file = self.comparisons[key].name, self.folder / "sent.diffset"
        with Workbench(self.folder / key) as away:
            there = away.bundles.merge(self.bench.bundles.export(name, file).path, take_settings=True).name
            assert state(away, there).graded == self.expected(key)
            assert away.upkeep.check().problems == ()
            assert self.bench.bundles.merge(away.bundles.export(there, file).path).added == 0

    def rename(self, key):
        here = self.comparisons[key]
        here.name = self.bench.comparisons.rename(here.name, here.name + "x")

    def delete(self, key):
        self.bench.removal.delete(self.comparisons.pop(key).name)
        self.answers = [one for one in self.answers if one.comparison != key]

    def restart(self, _):
        self.bench.close()
        self.bench = Workbench(self.folder / "home")

    def look(self, _):
        listed = {entry.summary.name: entry.results for entry in self.bench.comparisons.history()}
        for key, here in self.comparisons.items():
            assert listed[here.name].grades == len(self.expected(key).get("q", ()))
            assert listed[here.name].delta == pytest.approx(self.bench.reports.report(here.name).main.delta)

    def step(self):
        weights = {
            self.grade: 12,
            self.undo: 3,
            self.file: 4,
            self.take_sheet: 3,
            self.return_sheet: 7,
            self.rewrite: 2,
            self.withdraw: 4,
            self.bundle: 3,
            self.look: 3,
            self.reuse: 2,
        }
        rare = (
            self.adjudicate,
            self.reopen,
            self.promote,
            self.rename,
            self.delete,
            self.restart,
        )
        weights |= dict.fromkeys(rare, 1) | {self.compare: len(self.comparisons) < 5}
        few = len(self.comparisons) < 3
        act = self.compare if few else self.random.choices(list(weights), list(weights.values()))[0]
        act(None if few else self.random.choice(list(self.comparisons)))
        for key, here in self.comparisons.items():
            assert state(self.bench, here.name).graded == self.expected(key), (act.__name__, key)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_every_comparison_counts_what_was_graded_for_its_texts(tmp_path, seed):
    world = World(tmp_path, seed)
    try:
        for _ in range(90):
            world.step()
        assert world.bench.upkeep.check().problems == ()
    finally:
        world.bench.close()
