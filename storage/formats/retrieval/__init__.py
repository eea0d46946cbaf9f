"""Runs, qrels, queries, documents and click logs, read from tables."""
