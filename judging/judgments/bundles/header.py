"""What a bundle says about its comparison. Only the fields named here travel, in either direction."""

from typing import Any

import msgspec

from judging.errors import JudgingError
from judging.evaluation.names import checked_name, checked_version
from judging.evaluation.settings import Settings
from judging.state.log_check import is_name, is_time
from storage.workspace.bundles import BundleFile
from storage.workspace.repositories.comparisons import ComparisonRecord
from storage.workspace.repositories.provenance import Hash, Provenance


class _Comparison(msgspec.Struct):
    uid: Hash
    name: str
    version: str
    created_at: float
    baseline_name: str
    candidate_name: str
    base_name: str | None
    baseline_hash: Hash
    candidate_hash: Hash
    queries_hash: Hash
    base_hash: Hash | None
    pool_hash: Hash
    texts_hash: Hash


class _Header(msgspec.Struct):
    comparison: _Comparison
    settings: dict[str, Any]
    provenance: dict[str, Any]


def header_of(record: ComparisonRecord, base_is_main: bool) -> dict[str, Any]:
    provenance = record.provenance.portable().to_json()
    del provenance["sources"]
    return {
        "comparison": {name: getattr(record, name) for name in _Comparison.__struct_fields__},
        "settings": record.settings,
        "provenance": provenance,
        "base_is_main": base_is_main,
    }


def record_in(bundle: BundleFile) -> ComparisonRecord:
    try:
        # Encoding refuses half a character, which JSON can spell and no file can hold.
        header = msgspec.json.decode(msgspec.json.encode(bundle.header), type=_Header)
        ours = header.comparison
        first_two = (ours.baseline_name, ours.baseline_hash), (ours.candidate_name, ours.candidate_hash)
        record = ComparisonRecord(
            **msgspec.structs.asdict(ours),
            archived=False,
            settings=Settings.from_json(header.settings).to_json(),
            provenance=Provenance.from_json(header.provenance, first_two).portable(),
        )
        _check(record)
    except (ValueError, RecursionError) as error:
        raise bundle.damaged(f"its header is malformed ({error})") from error
    except JudgingError as error:
        raise bundle.damaged(f"its header breaks a rule ({error})") from error
    return record


def _check(record: ComparisonRecord) -> None:
    checked_version(record.version)
    names = record.run_names
    for name in (record.name, record.version, *names, *filter(None, [record.base_name])):
        if not is_name(name):
            raise ValueError(f"{checked_name('comparison or run', name)!r} has spaces at an end")
    if len(set(names)) < len(names) > 2:
        raise ValueError("two runs have one name")
    if not is_time(record.created_at):
        raise ValueError("its time of creation is out of range")
    if (not record.base_name) != (record.base_hash is None):
        raise ValueError("it names base qrels by halves")
