"""A page's messages name only what the user can find."""

import re
from pathlib import Path

import pytest

from judging import JudgingError
from judging.errors import Action, Message, Option
from judging.evaluation.written_queries import written_id
from judging.ui import spelling
from storage.clients import engines
from storage.formats.retrieval.query_samples import sampled_id


def test_every_label_that_is_quoted_stands_on_a_page():
    own = Path(spelling.__file__)
    files = [*own.parent.rglob("*.py"), own.parents[1] / "evaluation/settings.py"]
    drawn = "".join(path.read_text("utf-8") for path in files if path != own)
    labels = set(re.findall(r"“([^{”]+)”", own.read_text("utf-8")))
    assert len(labels) > 50
    assert not {label for label in labels if f'"{label}"' not in drawn}


@pytest.mark.parametrize(
    ("place", "remedy", "words"),
    [
        ("new", Option("queries"), "the “Queries” field"),
        ("embeddings", Option("queries"), "“Query vectors”"),
        ("results", Option("docs"), "“More or corrected documents” under “Add or drop” on the Compare page"),
        ("gate", Option("at"), "--at on the command line"),
        ("gate", Action("export", ("c", Option("o", "FILE"))), "`diffset export c -o FILE`"),
    ],
)
def test_an_option_is_named_where_it_is(place, remedy, words):
    spelling.speak_for(place)
    assert spelling.for_page(Message(remedy)) == words


def test_an_engine_file_key_is_named_by_its_field():
    source = "".join(path.read_text("utf-8") for path in Path(engines.__file__).parent.glob("*.py"))
    keys = set(re.findall(r"`\w+:[ \w]*`", source))
    without_field = {key for key in keys if not spelling.for_engine_form(key).startswith("“")}
    assert "`timeout:`" in keys
    assert without_field == {"`max_reply_mb:`", "`method:`"}


@pytest.mark.parametrize("hashed", [sampled_id("red mug"), written_id(1, "red mug")])
def test_a_query_whose_id_is_a_hash_is_named_by_its_text(workbench, hashed):
    queries = {hashed: "red mug", "own": "blue mug"}
    old, new = {hashed: ["a"], "own": ["a"]}, {"own": ["b"]}
    qrels = {hashed: {"a": 0}, "own": {"a": 1, "b": 0}}
    made = workbench.comparisons.create(old, new, name="c", queries=queries, qrels=qrels)
    for warnings in (made.warnings, workbench.reports.report("c").warnings):
        assert "“red mug”" in " ".join(warnings)
        assert hashed not in " ".join(warnings)
    with pytest.raises(JudgingError, match="“green mug”"):
        workbench.comparisons.add("c", queries={sampled_id("green mug"): "green mug"})
