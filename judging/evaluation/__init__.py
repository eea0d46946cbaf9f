"""Measures, bounds, the forecast, the answer, rules and the queue's order. It needs no workspace."""
