"""Commands that are printed for the user to paste."""

import re
import shlex
import sys
from collections.abc import Iterable


def command_line(words: Iterable[object]) -> str:
    """Quoted for a POSIX shell, or on Windows for PowerShell. In both, no word can run as code."""
    quote = _for_powershell if sys.platform == "win32" else shlex.quote
    return " ".join(quote(str(word)) for word in words)


def folded(line: str, option: str) -> str:
    """On two lines, the second of which starts at the last `option`."""
    start, _, end = line.rpartition(option)
    return f"{start} {'`' if sys.platform == 'win32' else chr(92)}\n{option.lstrip()}{end}"


def _for_powershell(word: str) -> str:
    if re.fullmatch(r"[\w./\\:=-]+", word, re.ASCII):
        return word
    # It takes the curly single quotes for quotes too.
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
