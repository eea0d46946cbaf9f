"""The YAML of a gate file or an engine file, as values that know their line.

Nothing is constructed from the file. Its nodes are walked only as deep as a gate file goes, so an alias
is never expanded further than that, and a tag never runs anything.
"""

import difflib
import math
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import yaml

from storage.errors import InputError
from storage.formats.tables.columns import shown
from storage.formats.tables.streams import InputFile

MAX_BYTES = 128 * 1024
MAX_ITEMS = 500

_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {_TAG + name for name in ("str", "int", "float", "bool", "timestamp", "value", "merge")}


@dataclass(frozen=True)
class Setting:
    """One value. Each method reads it as one type, or raises InputError."""

    source: str
    name: str
    line: int
    node: yaml.Node

    def error(self, problem: str) -> InputError:
        return InputError(self.source, problem, self.line)

    def fields(self, known: Collection[str], required: Collection[str] = ()) -> dict[str, "Setting"]:
        """Keys match in any letter case. One with no value is left out."""
        if not isinstance(self.node, yaml.MappingNode):
            raise self._not(f"keys with values ({', '.join(required or known)})")
        found: dict[str, Setting] = {}
        for key_node, value in self.node.value:
            key = self._child("a key", key_node)
            name = key.text().lower()
            if name.isdigit() and self.node.flow_style:
                raise key.error(
                    f"the comma before {shown(name)} ends the value. "
                    "Write numbers with a decimal point and no thousands separator."
                )
            if name not in known:
                nearest = difflib.get_close_matches(name, known, n=1)
                hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
                raise key.error(f"unknown key {shown(key.text())}.{hint} Choose from: {', '.join(known)}.")
            if name in found:
                raise key.error(f"{name} is given twice, first on line {found[name].line}. Keep one.")
            found[name] = Setting(self.source, name, key.line, value)
        given = {name: one for name, one in found.items() if one.node.tag != _TAG + "null"}
        for name in required:
            if name not in given:
                raise found.get(name, self).error(f"{self.name} needs a value for {name!r}. Add one.")
        return given

    def items(self, each: str) -> list["Setting"]:
        """A single value counts as a list of one."""
        nodes = self.node.value if isinstance(self.node, yaml.SequenceNode) else [self.node]
        if len(nodes) > MAX_ITEMS:
            raise self.error(f"{self.name} has more entries than the limit of {MAX_ITEMS}. Remove some.")
        return [self._child(each, node) for node in nodes]

    def text(self) -> str:
        if not isinstance(self.node, yaml.ScalarNode) or self.node.tag not in _PLAIN_TAGS:
            raise self._not("one plain value")
        text: str = self.node.value.strip()
        if not text or not " ".join(text.split()).isprintable():
            raise self._not("printable text")
        return text

    def number(self, low: float = 0, high: float = math.inf) -> float:
        try:
            number = float(self.text())
        except ValueError:
            raise self._not("a number, with no unit, comma or thousands separator") from None
        if not (low <= number <= high and math.isfinite(number)):
            raise self._not(f"{low:g} or more" if high == math.inf else f"from {low:g} to {high:g}")
        return number

    def choice(self, choices: Collection[str]) -> str:
        if self.text().lower() not in choices:
            raise self._not(" or ".join(map(repr, choices)))
        return self.text().lower()

    def _child(self, name: str, node: yaml.Node) -> "Setting":
        return Setting(self.source, name, node.start_mark.line + 1, node)

    def _not(self, wanted: str) -> InputError:
        if not isinstance(self.node, yaml.ScalarNode):
            found = "a list" if isinstance(self.node, yaml.SequenceNode) else "keys with values"
        elif self.node.tag in _PLAIN_TAGS or self.node.tag == _TAG + "null":
            found = shown(self.node.value)
        else:
            found = f"a value tagged {shown(self.node.tag.replace(_TAG, '!!'))}"
        return self.error(f"{self.name} must be {wanted}, not {found}.")


def read_gate_file(path: Path, encoding: str = "utf-8") -> Setting:
    return read_yaml(path, encoding, "gate file", "List the rules under `gates:`.")


def read_yaml(path: Path, encoding: str, kind: str, if_empty: str) -> Setting:
    file = InputFile(path, encoding)
    if len(file.head()) > MAX_BYTES:
        raise file.error(f"it is larger than the limit of {MAX_BYTES // 1024} KB. Is this the {kind}?")
    text = file.text()
    try:
        return parse_yaml(text, str(path), kind, if_empty)
    except yaml.reader.ReaderError as error:
        raise file.not_text(text.count("\n", 0, error.position) + 1) from None


def parse_yaml(text: str, source: str, kind: str, if_empty: str) -> Setting:
    try:
        node = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        opened = error.context_mark
        context = f", {error.context} from line {opened.line + 1}" if error.context and opened else ""
        raise InputError(
            source,
            f"this is not valid YAML ({error.problem}{context}). "
            "Indent with spaces, close every bracket, and quote a value that holds ': '.",
            mark.line + 1 if mark else None,
        ) from None
    except RecursionError:
        raise InputError(source, f"it is nested too deeply to be the {kind}. Check the path.") from None
    if node is None:
        raise InputError(source, f"it is empty. {if_empty}")
    return Setting(source, f"the {kind}", node.start_mark.line + 1, node)
