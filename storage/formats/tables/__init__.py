"""CSV, xlsx, JSON and Parquet files as rows."""
