"""Asking a search engine for its results."""
