"""The format number and the time that the gate's stored records carry."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from storage.errors import InputError

FORMAT = 1


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def parse_time(text: str) -> datetime:
    """ISO 8601. With no zone, it is UTC."""
    time = datetime.fromisoformat(text)
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def stamped(record: object, time_key: str, source: str, line: int | None = None) -> dict[str, Any]:
    """A stored record's fields, with its time parsed. Raises a ValueError for anything else."""
    fields = msgspec.convert(record, dict[str, Any])
    refuse_newer(fields, source, line)
    try:
        return fields | {time_key: parse_time(msgspec.convert(fields.get(time_key), str))}
    except OverflowError as error:
        raise ValueError(error) from None


def refuse_newer(fields: Mapping[str, Any], source: str, line: int | None = None) -> None:
    number = fields.get("format")
    if isinstance(number, int) and number > FORMAT:
        raise InputError(source, f"a newer Diffset wrote it (format {number}). Upgrade Diffset.", line)
