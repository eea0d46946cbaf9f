"""Comparing two runs on live clicks."""
