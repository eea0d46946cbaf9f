"""`queries sample` on a large raw log, beside pandas counting the same queries.

python benchmarks/search_logs.py FOLDER
"""

import json
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import duckdb
from scale import measure, show

TARGET_MB = 1000
PANDAS = """
import sys, pandas as pd
counts = pd.read_csv(sys.argv[1], usecols=["query"])["query"].value_counts()
print(len(counts.groupby(counts.index.str.lower().str.strip()).sum()))
"""


def write_log(path: Path, rows: int) -> None:
    """A query's frequency falls with its rank, as in real logs, and one search in ten is in capitals."""
    duckdb.sql(f"""
        COPY (
            SELECT 1700000000 + n AS time, CASE WHEN n % 10 = 0 THEN upper(text) ELSE text END AS query
            FROM (
                SELECT n, 'red kettle model ' || pow({20 * rows}, hash(n) / 2 ** 64)::BIGINT AS text
                FROM range({rows}) AS numbers(n)
            )
        ) TO '{path}'
    """)


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--rows", default=50_000_000, show_default=True)
def main(folder: Path, rows: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    log = folder / f"searches-{rows}.csv"
    if not log.exists():
        # In another process, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_log, log, rows).result()
    sampling = ["queries", "sample", log, "-n", 1000, "-o", folder / "queries.csv", "--json"]
    ours = show("diffset queries sample", measure([sys.executable, "-m", "judging", *sampling]))
    peer = show("pandas value_counts", measure([sys.executable, "-c", PANDAS, log]))
    distinct = json.loads(ours.output)["distinct"]
    print(
        f"{rows:,} rows, {log.stat().st_size / 1e9:.1f} GB: "
        f"{distinct:,} distinct queries, and {int(peer.output):,} by pandas"
    )
    sys.exit(ours.megabytes > TARGET_MB or distinct != int(peer.output))


if __name__ == "__main__":
    main()
