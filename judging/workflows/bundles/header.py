"""What a bundle says about its comparison. Only the keys named here travel, in either direction."""

import typing
from collections.abc import Callable
from typing import Any

from judging.core.names import checked_version
from judging.core.scale import Level
from judging.core.settings import Settings
from judging.core.validity import is_name, is_text, is_time
from judging.errors import JudgingError
from judging.inputs.sources import UNITS
from storage.bundles import HASH, BundleFile
from storage.repositories.comparisons import ComparisonRecord

_Check = Callable[[Any], bool]


def _is_hash(value: Any) -> bool:
    return isinstance(value, str) and HASH.fullmatch(value) is not None


def _of_type(hint: type) -> _Check:
    return (
        is_text if hint is str else lambda value: type(value) in ((int, float) if hint is float else (hint,))
    )


def _optional(check: _Check) -> _Check:
    return lambda value: value is None or check(value)


def _list_of(check: _Check, length: int | None = None) -> _Check:
    return lambda value: isinstance(value, list) and length in (None, len(value)) and all(map(check, value))


def _is_level(value: Any) -> bool:
    hints = typing.get_type_hints(Level)
    same_keys = isinstance(value, dict) and value.keys() == hints.keys()
    return same_keys and all(_of_type(hint)(value[name]) for name, hint in hints.items())


_COMPARISON: dict[str, _Check] = {
    "uid": _is_hash,
    "name": is_name,
    "version": is_name,
    "created_at": is_time,
    "baseline_name": is_name,
    "candidate_name": is_name,
    "base_name": _optional(is_name),
    "baseline_hash": _is_hash,
    "candidate_hash": _is_hash,
    "queries_hash": _is_hash,
    "base_hash": _optional(_is_hash),
    "pool_hash": _is_hash,
    "texts_hash": _is_hash,
}
_SETTINGS = {name: _of_type(hint) for name, hint in typing.get_type_hints(Settings).items()} | {
    "scale": _list_of(_is_level)
}
# Not "sources", which are folders of the machine that made the comparison.
_PROVENANCE: dict[str, _Check] = {
    "identity": _is_hash,
    "unit": lambda value: value in UNITS,
    "rolled_up": _of_type(bool),
    "parent_separator": _optional(is_text),
    "cut_at": _optional(_of_type(int)),
    "has_texts": _of_type(bool),
    "own_queries": _of_type(bool),
    "judged_hashes": _list_of(_is_hash, 2),
    "source_hashes": _list_of(_is_hash),
    "caveats": _list_of(is_text),
}


def header_of(record: ComparisonRecord, base_is_main: bool) -> dict[str, Any]:
    return {
        "comparison": {name: getattr(record, name) for name in _COMPARISON},
        "settings": record.settings,
        "provenance": {name: record.provenance[name] for name in _PROVENANCE},
        "base_is_main": base_is_main,
    }


def record_in(bundle: BundleFile) -> ComparisonRecord:
    # A setting that a later release adds takes its default in an earlier bundle.
    fields, settings, provenance = (
        _section(bundle, "comparison", _COMPARISON, {}),
        _section(bundle, "settings", _SETTINGS, Settings().to_json()),
        _section(bundle, "provenance", _PROVENANCE, {}),
    )
    try:
        settings = Settings.from_json(settings).to_json()
        checked_version(fields["version"])
    except JudgingError as error:
        raise bundle.damaged(f"its header breaks a rule ({error})") from error
    if (fields["base_name"] is None) != (fields["base_hash"] is None):
        raise bundle.damaged("its header names base qrels by halves")
    provenance["sources"] = {"baseline": None, "candidate": None}
    return ComparisonRecord(**fields, archived=False, settings=settings, provenance=provenance)


def _section(
    bundle: BundleFile, name: str, checks: dict[str, _Check], defaults: dict[str, Any]
) -> dict[str, Any]:
    given = bundle.header.get(name)
    if not isinstance(given, dict):
        raise bundle.damaged(f"its header has no {name}")
    given = defaults | given
    for key, check in checks.items():
        if key not in given or not check(given[key]):
            raise bundle.damaged(f"the {key} in its header is missing or malformed")
    return {key: given[key] for key in checks}
