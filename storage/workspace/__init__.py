"""A workspace on disk: its DuckDB database, its Parquet files, migrations and backups."""
