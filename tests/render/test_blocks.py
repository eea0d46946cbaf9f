"""Every medium shows the same blocks, and users' text stays text in each."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from judging.render import blocks, html, markdown, text

ODD = [
    "<img src=x onerror=alert(1)>",
    "![a](http://example.com/a.png)",
    "@someone see #12 and GH-13",
    "www.example.com",
    "a | b \\| c",
    "`a` ``b`` c`",
    "# *bold* _x_ ~~y~~",
    "1. first",
    "- item",
    "> quoted",
    "<? a ?> &amp;",
]
PLAIN_TOKENS = {"text", "code_inline", "strong_open", "strong_close"}


def every_block(words):
    return [
        blocks.Headline(words, "bad", words),
        blocks.Heading(words),
        blocks.Paragraph(words),
        blocks.Caution(words),
        blocks.Notes([words]),
        blocks.Questions([("Why?", words)]),
        blocks.Figures([("Name", words)]),
        blocks.Table(["One", "Two", "Three"], [[words, words, blocks.Badge(words, "good")]], quoted=[0]),
        blocks.Ranges([blocks.Range(words, 0.02, (-0.01, 0.05))], 0.01),
    ]


def tokens(words):
    return MarkdownIt().enable(["table", "strikethrough"]).parse(markdown.render(every_block(words)))


def check_markdown(words):
    found = tokens(words)
    assert [one.type for one in found] == [one.type for one in tokens("word")]
    inline = [child for one in found for child in one.children or ()]
    assert {one.type for one in inline} <= PLAIN_TOKENS
    assert not any(re.search(r"[@#]|www\.|://|GH-\d", one.content) for one in inline if one.type == "text")


@pytest.mark.parametrize("words", ODD)
def test_markdown_keeps_text_as_text(words):
    check_markdown(words)


@given(st.text("a1 `*_<>[]()|\\#@.-+=!?:&\n", min_size=1).filter(str.strip))
def test_no_mix_of_punctuation_becomes_markup(words):
    check_markdown(words)


def test_markdown_leaves_an_ordinary_sentence_alone():
    sentence = "Worse by about 0.37 (95% range -0.41 to +0.02), and the run's 1,200 pairs won't change that."
    assert markdown.render([blocks.Paragraph(sentence)]) == sentence + "\n"


def test_html_escapes_every_block():
    page = html.document(ODD[0], every_block(ODD[0]))
    assert "<img" not in page and page.count("&lt;img src=x") >= len(every_block(""))


def test_a_terminal_gets_no_control_codes():
    printed = text.render(every_block("\x1b[31mred\u202e"))
    assert "\x1b" not in printed and "\u202e" not in printed and "\\x1b[31mred" in printed


def test_a_fitted_table_cuts_only_the_users_text():
    rows = [["q1", "長" * 80, "-0.1234"], ["q2", "short", "-0.0100"]]
    table = blocks.Table(["Id", "Query", "Change"], rows, numeric=[2], quoted=[1], fitted=True)
    _, wide, short = text.render([table]).splitlines()
    assert len(short) == len(wide) + wide.count("長") == text.WIDTH
    assert wide.endswith("...  -0.1234")


def test_a_range_is_placed_against_zero_and_the_margin():
    ranges = blocks.Ranges([blocks.Range("ndcg@10", 0.04, (0.02, 0.06))], 0.01)
    places = [ranges.place(value) for value in (-0.01, 0, 0.01, 0.02, 0.06)]
    assert places == sorted(places) and places[0] > 0 and places[-1] < 1


def test_a_quoted_command_is_not_wrapped():
    printed = text.render([blocks.Paragraph("word " * 17 + "`diffset review my-runs` shows it.")])
    assert printed.splitlines()[1] == "`diffset review my-runs` shows it."
