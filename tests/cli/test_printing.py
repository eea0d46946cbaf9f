import sys

from judging import shell
from judging.cli.render import literal


def test_direction_overrides_are_shown_and_not_obeyed():
    assert literal("a\u202eb\u2066c שלום") == "a\\u202eb\\u2066c שלום"


def test_a_command_for_windows_is_quoted_for_powershell(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    words = ["diffset", r"C:\runs\old.trec", "it's $(x)", "ndcg@10"]
    assert shell.command_line(words) == r"diffset C:\runs\old.trec 'it''s $(x)' 'ndcg@10'"
