"""Reading answers from files, and laying them out to be read."""

import json

import pandas as pd
import pytest

from judging.answers.ballots import Ballot
from judging.answers.reading import side_by_side
from storage.errors import InputError
from storage.formats.answers import read_answers
from storage.formats.records import ReadOptions

ANSWER = '- Yes, "really".\n- Twice.'


def written(tmp_path, *records):
    path = tmp_path / "answers.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.mark.parametrize(
    ("record", "columns"),
    [
        ({"user_input": "Why?", "response": ANSWER, "retrieved_contexts": ["One."], "reference": "No."}, {}),
        ({"question": "Why?", "answer": ANSWER, "contexts": ["One."]}, {}),
        (
            {
                "inputs": {"question": "Why?"},
                "outputs": {"answer": ANSWER, "context": [{"page_content": "One."}]},
            },
            {},
        ),
        (
            {"span": {"in": "Why?", "out": ANSWER, "found": ["One."]}},
            {"text": "span.in", "answer": "span.out", "passages": "span.found"},
        ),
    ],
)
def test_ragas_sets_and_traces(tmp_path, record, columns):
    found = read_answers(written(tmp_path, record), ReadOptions(columns=columns)).answers["Why?"]
    assert (found.text, [one.text for one in found.passages.values()]) == (ANSWER, ["One."])


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_table_with_lists_in_its_cells(tmp_path, kind):
    frame = pd.DataFrame({"query_id": ["q1"], "answer": [ANSWER], "contexts": [["It's one.", "Two."]]})
    getattr(frame, f"to_{kind}")(tmp_path / f"answers.{kind}", index=False)
    found = read_answers(tmp_path / f"answers.{kind}").answers["q1"]
    assert (found.text, [one.text for one in found.passages.values()]) == (ANSWER, ["It's one.", "Two."])


def test_passages_that_numpy_printed_stay_apart():
    found = read_answers([{"query_id": "q1", "answer": ANSWER, "contexts": "['One.'\n 'Two.']"}]).answers[
        "q1"
    ]
    assert [one.text for one in found.passages.values()] == ["One.", "Two."]


@pytest.mark.parametrize(
    ("record", "fault"),
    [
        ({"answer": "x" * 100_001}, "the limit is 100,000"),
        ({"answer": ["One.", "Two."]}, "which is no text"),
        ({"passages": "['One.', 'Tw"}, "cut short"),
        ({"query_id": "q1"}, "two different answers"),
        ({"passages": ["a"], "passage_ids": ["x", "y"]}, "Give each passage one id"),
    ],
)
def test_a_faulty_answer_is_refused_with_its_line(tmp_path, record, fault):
    sound = {"query_id": "q1", "answer": "Yes.", "passages": [], "passage_ids": []}
    with pytest.raises(InputError, match=fault) as caught:
        read_answers(written(tmp_path, sound, {**sound, "query_id": "q2", "answer": "No.", **record}))
    assert caught.value.line == 2


def test_no_answer_can_pass_for_part_of_the_other():
    for ballot in (
        Ballot("a\n\nRight answer:\nb", "c"),
        Ballot("a", "b\n\nRight answer:\nc"),
        Ballot("", " "),
    ):
        assert Ballot.in_text(ballot.document.text) == ballot


def test_markdown_is_drawn_and_html_links_and_pictures_stay_text():
    unsafe = "<img src=x> [a](http://b) ![c](http://d)"
    tree, _ = side_by_side(f"3. **Bold**\n\n{unsafe}", "Nothing alike.")
    assert tree == [["ol", ["li", "3. ", ["strong", "Bold"]]], ["p", unsafe]]


def test_only_nearly_identical_answers_have_their_differences_marked():
    assert side_by_side("You have 30 days to ask for it.", "You have 60 working days to ask for it.") == (
        [["p", "You have ", ["mark", "30"], " days to ask for it."]],
        [["p", "You have ", ["mark", "60 working"], " days to ask for it."]],
    )
    assert side_by_side("It is so.", "Ask at the desk.") == (
        [["p", "It is so."]],
        [["p", "Ask at the desk."]],
    )
