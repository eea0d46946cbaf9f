"""Embeddings: exact search, the audit's findings, the fix plan and calibrated thresholds.

The findings, the order of fixes and the calibration follow vecscope (github.com/076923/vecscope).
"""
