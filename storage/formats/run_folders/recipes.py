"""The engine file: how to ask a search engine. A captured folder keeps its own, as engine.yaml."""

import itertools
import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

import yaml

from storage.errors import InputError
from storage.formats.gate.config import Setting, parse_yaml, read_yaml
from storage.formats.limits import MAX_JSON_NESTING
from storage.formats.records import DEFAULT_OPTIONS, ReadOptions
from storage.formats.run_folders.layout import RECIPE_NAME

ENGINE_NAMES = (
    "elasticsearch",
    "opensearch",
    "solr",
    "meilisearch",
    "typesense",
    "vespa",
    "postgres",
    "http",
)
# An engine file, a captured folder that holds one, or the same keys in memory.
EngineSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]

_MAX_VALUES = 50_000
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,99})(\.\d+)?([eE][-+]?\d+)?\Z")
# Not where it opens a clause or ends a word, and not in Solr's dates, such as NOW+1DAY.
_ENCODED_SPACE = re.compile(r"(?<=[^(+])\+(?!\+*$|\d+(?:YEAR|MONTH|DAY|DATE|HOUR|MINUTE|SECOND|MILLI))")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_QUOTE_PLACEHOLDERS = 'Put quotes around a placeholder, as in "{{boost}}". It keeps its setting\'s type.'


@dataclass(frozen=True)
class Recipe:
    """One configuration, with its placeholders still in place. The fields are the file's keys."""

    engine: str
    url: str
    headers: Mapping[str, str] = field(default_factory=dict)
    # Keys with values or, for PostgreSQL, SQL.
    request: Any = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    method: str = ""
    # Paths in the reply.
    hits: str = ""
    fail_if: tuple[str, ...] = ()
    # Paths in one result.
    id: str = ""
    score: str = ""
    title: str = ""
    text: tuple[str, ...] = ()
    show: tuple[str, ...] = ()
    image: str = ""
    link: str = ""
    parent_id: str = ""
    # None escapes all but the syntax that is made for people to type.
    escape: bool | None = None
    timeout: float = 30
    retries: int = 3
    max_reply_mb: float = 32
    ca_file: str = ""
    client_certificate: str = ""

    def to_json(self) -> dict[str, Any]:
        """Without the keys that have their default."""
        defaults: dict[str, Any] = {
            one.name: {} if one.default is MISSING else one.default for one in fields(self)
        }
        given = {name: getattr(self, name) for name in defaults if getattr(self, name) != defaults[name]}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in given.items()}


_KEYS = tuple(one.name for one in fields(Recipe))


def read_engine_file(source: EngineSource, options: ReadOptions = DEFAULT_OPTIONS) -> dict[str, Recipe]:
    """By the variant's name. A file without variants has one recipe, whose name is empty."""
    if_empty = "Give at least `engine:`, `url:` and `request:`."
    if isinstance(source, Mapping):
        try:
            return _engine_file(parse_yaml(_as_yaml(source), "The engine", "engine", if_empty), Path())
        except InputError as error:
            raise InputError(error.source, error.problem) from None
        except RecursionError:
            raise InputError("The engine", "it is nested too deeply. Make it smaller.") from None
    path = Path(source)
    if path.is_dir() and not (path := path / RECIPE_NAME).exists():
        raise InputError(
            str(source),
            f"it holds no {RECIPE_NAME}. Name an engine file, or a folder captured from an engine.",
        )
    return _engine_file(read_yaml(path, options.encoding_of(path), "engine file", if_empty), path.parent)


def engine_file_text(recipes: Mapping[str, Recipe]) -> str:
    """Each variant states only the keys in which the variants differ."""
    first, *others = every = [recipe.to_json() for recipe in recipes.values()]
    if list(recipes) == [""]:
        return _as_yaml(first)
    shared = {key: value for key, value in first.items() if all(one.get(key) == value for one in others)}
    own = [{key: value for key, value in one.items() if key not in shared} for one in every]
    return _as_yaml({**shared, "variants": dict(zip(recipes, own, strict=True))})


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.Node:
        looks_typed = _NUMBER.match(text) or text.lower() in _WORDS
        return self.represent_scalar(
            "tag:yaml.org,2002:str", text, "|" if "\n" in text else '"' if looks_typed else None
        )


_Dumper.add_representer(str, _Dumper.represent_text)


def _as_yaml(keys: Mapping[str, Any]) -> str:
    plain = json.loads(json.dumps(dict(keys), default=str))
    return yaml.dump(plain, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def _engine_file(root: Setting, folder: Path) -> dict[str, Recipe]:
    shared = root.fields((*_KEYS, "variants"))
    if (variants := shared.pop("variants", None)) is None:
        return {"": _recipe(root, shared, folder)}
    if not isinstance(variants.node, yaml.MappingNode) or not variants.node.value:
        raise variants.error("give each variant a name, and under it the keys that it changes.")
    recipes: dict[str, Recipe] = {}
    for key, node in variants.node.value:
        name = Setting(root.source, "a variant's name", key.start_mark.line + 1, key).text()
        variant = Setting(root.source, f"the variant {name!r}", key.start_mark.line + 1, node)
        if name in recipes:
            raise variant.error(f"{variant.name} is given twice. Keep one.")
        own = {} if node.tag.endswith(":null") else variant.fields(_KEYS)
        recipe = _recipe(variant, {**shared, **own}, folder)
        inherited = as_mapping(shared["settings"]) if "settings" in shared else {}
        recipes[name] = replace(recipe, settings={**inherited, **recipe.settings})
    return recipes


def _recipe(whole: Setting, given: Mapping[str, Setting], folder: Path) -> Recipe:
    for name in ("engine", "url"):
        if name not in given:
            raise whole.error(f"{whole.name} needs a value for {name!r}. Add one.")
    engine = given["engine"].choice(ENGINE_NAMES)

    def value(name: str, one: Setting) -> Any:
        match name:
            case "engine":
                return engine
            case "request":
                return one.text() and one.node.value if engine == "postgres" else _request(one)
            case "settings":
                return as_mapping(one)
            case "headers":
                return _headers(one)
            case "method":
                return one.choice(("get", "post")).upper()
            case "escape":
                return one.choice(("true", "false")) == "true"
            case "text" | "show" | "fail_if":
                return tuple(item.text() for item in one.items(f"each of {name}"))
            case "timeout" | "max_reply_mb":
                return one.number(0.001, 3600)
            case "retries":
                return int(one.number(0, 20))
            case "ca_file" | "client_certificate":
                return str((folder / Path(one.text()).expanduser()).absolute())
        return one.text()

    return Recipe(**{name: value(name, one) for name, one in given.items()})


def _headers(given: Setting) -> dict[str, str]:
    """Its errors show no value, which may be a key."""
    pairs = given.node.value if isinstance(given.node, yaml.MappingNode) else []
    if not isinstance(given.node, yaml.MappingNode) or not all(
        isinstance(node, yaml.ScalarNode) for pair in pairs for node in pair
    ):
        raise given.error(
            'write headers as names with quoted values: {Authorization: "ApiKey ${DIFFSET_ENGINE_KEY}"}.'
        )
    return {name.value: value.value for name, value in pairs}


def _request(given: Setting) -> dict[str, Any]:
    """Keys with values, or text as it was pasted: JSON, YAML, or a URL's name=value&name=value."""
    if not isinstance(given.node, yaml.ScalarNode):
        return as_mapping(given)
    text = given.node.value.strip()
    if re.match(r"[?&]?[\w.]+=", text):
        return url_parameters(text.lstrip("?"))
    try:
        # A tab is white space to JSON and an error to YAML.
        pasted = parse_yaml(text.expandtabs(), given.source, "request", "Give the request.")
        return as_mapping(pasted)
    except InputError as error:
        raise given.error(f"in line {error.line or 1} of the request, {error.problem}") from None
    except yaml.reader.ReaderError:
        raise given.error("the request holds a control code. Remove it.") from None


def url_parameters(text: str) -> dict[str, Any]:
    """A name that is given several times gets a list.

    A value with a space in it was typed, and its + is Solr's operator. In any other, + is a URL's space.
    """
    found: dict[str, list[str]] = {}
    for pair in filter(None, map(str.strip, re.split(r"[&\n]", text))):
        name, _, value = pair.partition("=")
        value = value if " " in value else _ENCODED_SPACE.sub(" ", value)
        found.setdefault(unquote(name), []).append(unquote(value))
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def as_mapping(given: Setting) -> dict[str, Any]:
    if not isinstance(given.node, yaml.MappingNode):
        raise given.error(f"{given.name} must be keys with values, as in {{name: value}}.")
    found: dict[str, Any] = _as_json(given.node, given.source, itertools.count(), 0)
    return found


def _as_json(node: yaml.Node, source: str, counter: Iterator[int], depth: int) -> Any:
    """Scalars are typed as JSON would, so that `no`, `010` and a date stay the text that was written."""

    def error(problem: str, at: yaml.Node = node) -> InputError:
        return InputError(source, problem, at.start_mark.line + 1)

    if next(counter) > _MAX_VALUES or depth > MAX_JSON_NESTING:
        raise error(f"this holds over {_MAX_VALUES:,} values, or is nested too deeply. Make it smaller.")
    if isinstance(node, yaml.SequenceNode):
        return [_as_json(item, source, counter, depth + 1) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        found: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise error(f"two braces open a mapping here. {_QUOTE_PLACEHOLDERS}", key)
            if key.value in found:
                raise error(f"{key.value!r} is given twice. Keep one, with a list of values if need be.", key)
            found[key.value] = _as_json(value, source, counter, depth + 1)
        return found
    if isinstance(node, yaml.ScalarNode) and node.style is None:
        if _NUMBER.match(node.value) and math.isfinite(number := json.loads(node.value)):
            return number
        return _WORDS.get(node.value.lower(), node.value)
    # JSON writes an emoji as two escapes, which YAML reads as two halves.
    return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
