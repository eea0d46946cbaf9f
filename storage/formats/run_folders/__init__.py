"""Run folders and baseline folders."""
