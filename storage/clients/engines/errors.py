"""How asking an engine fails."""

from storage.errors import StorageError


class EngineError(StorageError):
    """An engine that cannot be asked as described, or a reply that cannot be trusted."""


def too_large(limit_mb: float) -> EngineError:
    return EngineError(
        f"The reply is larger than the limit of {limit_mb:g} MB. "
        "Ask for fewer results or fields, or raise `max_reply_mb:`."
    )
