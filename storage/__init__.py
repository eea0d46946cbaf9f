"""Files and DuckDB. No judging rules."""

from storage import aliases

aliases.install()
