"""The small files of the embedding audit: saved audits, thresholds and tolerances."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from storage.atomic import write_json
from storage.errors import InputError
from storage.formats.tables.columns import shown
from storage.formats.tables.json_tables import once_each, read_json
from storage.formats.tables.streams import InputFile
from storage.messages import Action, Message, Option

SettingsSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]

FORMAT = 1


@dataclass(frozen=True)
class AuditInputs:
    """What an audit looked at. The hashes tell whether two audits can be compared."""

    rows: int
    width: int
    k: int
    audited_rows: int
    seed: int
    corpus_hash: str
    queries: int = 0
    query_vectors_hash: str | None = None
    # None when the queries are known by their row numbers only.
    query_ids_hash: str | None = None
    qrels_hash: str | None = None
    # The distance past which a later audit counts a query as shifted.
    query_cutoff: float | None = None


@dataclass(frozen=True)
class SavedAudit:
    source: str
    inputs: AuditInputs
    # Each finding's value and scale.
    findings: Mapping[str, tuple[float, float]]
    # "exact" and "ranked", each with its measures.
    retrieval: Mapping[str, Mapping[str, float]]


def _read_yaml(file: InputFile) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            return once_each(file, self.construct_pairs(node, deep=True))

    try:
        return yaml.load(file.text(), Loader)
    except (yaml.YAMLError, TypeError, ValueError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "an unreadable value")
        raise file.error(f"this is not valid YAML ({problem}). Mend it.", mark and mark.line + 1) from None


def _read_fields(source: SettingsSource, role: str, encoding: str) -> tuple[str, dict[str, Any]]:
    """The source's name, and its fields without the format number."""
    if isinstance(source, Mapping):
        name, fields = role, source
    else:
        file = InputFile(Path(source), encoding)
        is_yaml = file.path.suffix.lower() in (".yaml", ".yml")
        name, fields = str(source), _read_yaml(file) if is_yaml else read_json(file)
    if not isinstance(fields, Mapping):
        raise InputError(name, f"it holds no names with values, as {role} would. Check the path.")
    if fields.get("format", FORMAT) not in (FORMAT, str(FORMAT)):
        raise InputError(name, f"its format is {shown(fields['format'])}, not {FORMAT}. Upgrade Diffset.")
    return name, {str(key): value for key, value in fields.items() if key != "format"}


def _number(value: Any) -> float:
    # Text passes, since YAML reads 1e-3 as text.
    if isinstance(value, bool) or not math.isfinite(number := float(value)):
        raise ValueError(value)
    return number


_MALFORMED = (AttributeError, KeyError, OverflowError, TypeError, ValueError)


def read_thresholds(source: SettingsSource, encoding: str = "utf-8") -> dict[str, tuple[float, float]]:
    """Each finding's [warn, fail], or {"warn": ..., "fail": ...}."""
    name, fields = _read_fields(source, "thresholds", encoding)
    thresholds = {}
    for finding, pair in fields.items():
        try:
            listed = pair if isinstance(pair, list | tuple) else (pair["warn"], pair["fail"])
            warn, fail = map(_number, listed)
        except _MALFORMED:
            raise InputError(
                name, f"{shown(finding)} holds {shown(pair)}. Give [warn, fail], as in [2, 4]."
            ) from None
        thresholds[finding] = warn, fail
    return thresholds


def write_thresholds(path: Path, thresholds: Mapping[str, tuple[float, float]]) -> None:
    write_json(path, {"format": FORMAT, **thresholds})


def read_tolerances(source: SettingsSource, encoding: str = "utf-8") -> dict[str, float]:
    name, fields = _read_fields(source, "tolerances", encoding)
    tolerances = {}
    for finding, value in fields.items():
        try:
            tolerances[finding] = _number(value)
        except _MALFORMED:
            raise InputError(name, f"{shown(finding)} holds {shown(value)}. Give one number.") from None
    return tolerances


def read_audit(source: SettingsSource, role: str = "an audit", encoding: str = "utf-8") -> SavedAudit:
    name, fields = _read_fields(source, role, encoding)
    try:
        retrieval = fields["retrieval"] or {}
        return SavedAudit(
            source=name,
            inputs=msgspec.convert(fields["inputs"], AuditInputs),
            findings={str(one["name"]): _value_and_scale(one) for one in fields["findings"]},
            retrieval={
                side: {key: _number(value) for key, value in retrieval[side].items()}
                for side in ("exact", "ranked")
                if retrieval.get(side)
            },
        )
    except _MALFORMED:
        raise InputError(
            name,
            Message(
                "this is not a whole audit. Write one with ",
                Action(
                    "vectors audit",
                    ("CORPUS", Option("o", "FILE")),
                ),
                ".",
            ),
        ) from None


def _value_and_scale(finding: Mapping[str, Any]) -> tuple[float, float]:
    return _number(finding["value"]), max(1.0, _number(finding["scale"]))
