"""Having a model read a comparison's pairs, so that people need to grade fewer of them."""

from judging.judgments.pregrading.api import Pregraded, Pregrading
from judging.judgments.pregrading.prompts import DEFAULT_MAX_CHARS, DEFAULT_PROMPT
from storage.clients.models.workers import DEFAULT_CONCURRENCY, MAX_CONCURRENCY

__all__ = [
    "DEFAULT_CONCURRENCY",
    "DEFAULT_MAX_CHARS",
    "DEFAULT_PROMPT",
    "MAX_CONCURRENCY",
    "Pregraded",
    "Pregrading",
]
