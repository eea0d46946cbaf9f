"""Embeddings as input. Each call takes arrays or paths, and needs no workspace."""

from judging.embeddings.api import Embeddings

__all__ = ["Embeddings"]
