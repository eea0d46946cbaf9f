"""The user's retriever: finding it, calling it, and reading what it returns."""

import importlib
import inspect
import math
import numbers
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from judging.capture.own_modules import OwnModules
from judging.errors import JudgingError, unknown_name
from storage.clients.engines.secrets import holds_key, without_keys
from storage.clients.engines.templates import DEFAULT_RESULTS
from storage.formats.limits import MAX_ANSWER_CHARACTERS, MAX_PASSAGES
from storage.formats.run_folders.journal import Hit
from storage.formats.tables import columns
from storage.formats.tables.rows import id_problem
from storage.git import committed_revision

_SHAPES = "Return a list of ids, of (id, score) or of dicts with doc_id, best first."


@dataclass(frozen=True)
class Retriever:
    name: str
    function: Callable[..., Any]
    # Entered whenever the user's code runs.
    imports: AbstractContextManager[None] = field(default_factory=nullcontext)

    @classmethod
    def find(cls, given: str | Callable[..., Any]) -> "Retriever":
        """Imports `module:function`, which must come from the user and never from a data file."""
        if callable(given):
            name = getattr(given, "__qualname__", type(given).__name__)
            return cls(f"{getattr(given, '__module__', '')}:{name}", given)
        module, attribute = split_name(given)
        if str(Path.cwd()) not in sys.path:
            sys.path.insert(0, str(Path.cwd()))
        imports = OwnModules.find() or nullcontext()
        with imports:
            found = guarded(f"Importing {module}", lambda: importlib.import_module(module))
        for part in attribute.split("."):
            if not hasattr(found, part):
                public = (name for name in dir(found) if name[0] != "_" and callable(getattr(found, name)))
                raise unknown_name(f"function in {module}", part, public)
            found = getattr(found, part)
        if not callable(found):
            raise JudgingError(f"{given} is a {type(found).__name__}, not a function. Name one that is.")
        return cls(given, found, imports)

    @cached_property
    def revision(self) -> str | None:
        with self.imports:
            file = getattr(sys.modules.get(self.name.rpartition(":")[0]), "__file__", None)
        return committed_revision(Path(file)) if file else None

    @property
    def defaults(self) -> dict[str, Any]:
        parameters = inspect.signature(self.function).parameters
        return {name: one.default for name, one in parameters.items() if one.default is not one.empty}

    def arguments(self, settings: Mapping[str, Any], k: int | None) -> dict[str, Any]:
        """The keywords to call it with. Without `k`, its own default stands. A setting that it lacks is an error."""
        if keys := [name for name, value in settings.items() if holds_key(name, value)]:
            raise JudgingError(
                f"The setting {keys[0]} looks like a key, and settings are stored with the run and shown in its "
                "reports. Have the retriever read it from the environment."
            )
        taken = _keywords(self.function, skip=1)
        if taken is not None:
            for name in settings.keys() - taken:
                raise unknown_name(f"setting of {self.name}", name, taken - {"k"})
        if not self.takes("k") or (k is None and "k" in self.defaults):
            return dict(settings)
        return {**settings, "k": k or DEFAULT_RESULTS}

    def takes(self, setting: str) -> bool:
        taken = _keywords(self.function, skip=1)
        return taken is None or setting in taken

    def companion(self, name: str, settings: Mapping[str, Any]) -> Any:
        """What the function of this name in the retriever's module returns, if there is one."""
        with self.imports:
            function = getattr(inspect.getmodule(self.function), name, None)
            if not callable(function):
                return None
            taken = _keywords(function, skip=0)
            arguments = {key: value for key, value in settings.items() if taken is None or key in taken}
            return guarded(f"{name}()", lambda: function(**arguments))


def split_name(given: str) -> tuple[str, str]:
    """The module and the function."""
    module, _, attribute = given.rpartition(":")
    names = (*module.split("."), *attribute.split("."))
    if not all(map(str.isidentifier, names)) or (module.endswith(".py") and Path(module).is_file()):
        raise JudgingError(
            f"Cannot read the retriever {given!r}. Write module:function, as in search.api:retrieve "
            "for the function retrieve in search/api.py."
        )
    return module, attribute


def _keywords(function: Callable[..., Any], skip: int) -> set[str] | None:
    """None if it takes any."""
    parameters = list(inspect.signature(function).parameters.values())
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return None
    return {parameter.name for parameter in parameters[skip:]}


def guarded(doing: str, call: Callable[[], Any]) -> Any:
    """Runs the user's code, and reports its failure with the place where it happened."""
    try:
        return call()
    except (Exception, SystemExit) as error:
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        file = trace.tb_frame.f_code.co_filename if trace else "<"
        ours = file.startswith("<") or Path(file).parent == Path(__file__).parent
        place = f" ({file}, line {trace.tb_lineno})" if trace and not ours else ""
        said = without_keys(str(error))
        raise JudgingError(f"{doing} failed with {type(error).__name__}: {said}{place}.") from error


class Generation(NamedTuple):
    """What a retriever returned besides its results."""

    answer: str | None = None
    # None if the answer was given the results themselves.
    passages: Sequence[Hit] | None = None
    left_out: Sequence[str] = ()


def read_generation(returned: Any, hits: Sequence[Hit]) -> Generation:
    if not (isinstance(returned, Mapping) and "results" in returned):
        return Generation()
    answer, listed = returned.get("answer"), returned.get("passages")
    kept = ("results", "prompt_tokens", *(("answer", "passages") if "answer" in returned else ()))
    left_out = [_whole(key) for key in returned if key not in kept]
    if "answer" not in returned:
        return Generation(left_out=left_out)
    if not isinstance(answer, str | None):
        raise JudgingError(f"The retriever's answer is a {type(answer).__name__}. Return its text, as a str.")
    if len(answer := answer or "") > MAX_ANSWER_CHARACTERS:
        raise JudgingError(
            f"The retriever's answer has {len(answer):,} characters, and the limit is {MAX_ANSWER_CHARACTERS:,}. "
            "Shorten it to what a person would read."
        )
    if listed is None:
        return Generation(_whole(answer), None, left_out)
    if not isinstance(listed, list | tuple) or len(listed) > MAX_PASSAGES:
        raise JudgingError(f"The passages must be a list of at most {MAX_PASSAGES:,} results, ids or texts.")
    results = {hit.doc_id: hit for hit in hits}

    def passage(given: Any) -> Hit:
        if isinstance(given, str) and given not in results:
            return Hit("", text=_whole(given))
        hit = _hit(given)
        return hit if hit.text else results.get(hit.doc_id, hit)

    return Generation(_whole(answer), list(map(passage, listed)), left_out)


def read_answer(answer: Any) -> tuple[list[Hit], float | None]:
    """The results in the order returned, and the prompt's tokens if they were counted."""
    tokens = None
    if isinstance(answer, Mapping) and "results" in answer:
        answer, tokens = answer["results"], answer.get("prompt_tokens")
    elif isinstance(answer, Mapping):
        scored = [_hit(pair) for pair in answer.items()]
        return sorted(scored, key=lambda hit: -(hit.score or 0)), None
    if isinstance(answer, str | bytes | set | frozenset) or not isinstance(answer, Iterable):
        raise JudgingError(f"The retriever returned a {type(answer).__name__}. {_SHAPES}")
    if hasattr(answer, "columns"):
        answer = answer.to_dict("records")  # type: ignore[attr-defined]
    return [_hit(result) for result in answer], None if tokens is None else amount("prompt_tokens", tokens)


def amount(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
        raise JudgingError(f"The {name} is {columns.shown(value)}. Give a number, 0 or more.")
    return int(value) if isinstance(value, numbers.Integral) else float(value)


def _hit(result: Any) -> Hit:
    if isinstance(result, tuple | list) and len(result) == 2:
        return Hit(_id(result[0]), _score(result[1]))
    if not isinstance(result, Mapping):
        return Hit(_id(result))

    def first(*names: str) -> Any:
        return next((result[name] for name in names if result.get(name) is not None), None)

    doc_id, parent_id = first(*columns.DOC_ID, "id", "_id"), first("parent_id")
    if doc_id is None:
        raise JudgingError(f"A result has no doc_id, only {columns.listed(list(map(str, result)))}. Add one.")
    text, title, url, image = (
        _whole(first(*names) or "") for names in (columns.DOC_TEXT, ("title",), ("url",), ("image",))
    )
    shown = result["fields"].items() if isinstance(result.get("fields"), Mapping) else ()
    fields = tuple((_whole(name), _whole(value)) for name, value in shown if value is not None)
    parent = "" if parent_id in (None, "") else _id(parent_id)
    return Hit(
        _id(doc_id),
        _score(first("score", "_score")),
        text,
        title,
        url,
        parent,
        fields,
        image if isinstance(first("image"), str) else "",
    )


def _whole(value: Any) -> str:
    """As text, without half characters, which no file could hold."""
    return str(value).encode(errors="replace").decode()


def _id(value: Any) -> str:
    if not (isinstance(value, str | numbers.Integral) or type(value).__name__ == "UUID"):
        raise JudgingError(f"The retriever returned {columns.shown(value)} as a document id. {_SHAPES}")
    if problem := id_problem(str(value)) if str(value).strip() else "is blank. Give every result an id.":
        raise JudgingError(f"The document id {columns.shown(value)} {problem}")
    return str(value)


def _score(value: Any) -> float | None:
    if value is not None and not isinstance(value, numbers.Real):
        raise JudgingError(f"The retriever returned {columns.shown(value)} as a score. {_SHAPES}")
    return None if value is None else float(value)
