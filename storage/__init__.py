"""Files and DuckDB. No judging rules."""
