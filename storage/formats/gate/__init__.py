"""The ship gate's files."""
