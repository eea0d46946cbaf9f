"""Having a model read a comparison's pairs, so that people need to grade fewer of them."""

from judging.workflows.pregrading.api import Pregrading
from judging.workflows.pregrading.prompts import DEFAULT_MAX_CHARS, DEFAULT_PROMPT
from judging.workflows.pregrading.results import Pregraded
from storage.remote.models.workers import DEFAULT_CONCURRENCY, MAX_CONCURRENCY

__all__ = [
    "DEFAULT_CONCURRENCY",
    "DEFAULT_MAX_CHARS",
    "DEFAULT_PROMPT",
    "MAX_CONCURRENCY",
    "Pregraded",
    "Pregrading",
]
