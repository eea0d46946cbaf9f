"""Comparing two systems' generated answers, by votes on the questions where they differ."""
