"""The embedding audit's files."""
