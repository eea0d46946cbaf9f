import weakref

from storage.workspace.database import Database


def test_closing_frees_the_connection_in_the_closing_thread(tmp_path):
    """Freed later by a daemon thread, while Python exits, it would abort the process."""
    database = Database(tmp_path / "workbench.duckdb")
    with database.transaction() as connection:
        reference = weakref.ref(connection)
    del connection
    database.close()
    assert reference() is None


def test_two_holders_take_turns_and_lose_no_row(tmp_path):
    path = tmp_path / "it's.duckdb"
    first, second = Database(path), Database(path)
    with first.transaction() as connection:
        # More than one row group, as the file is attached.
        connection.execute("CREATE TABLE numbers AS FROM range(20000)")
    for number in range(20000, 20006):
        with (first, second)[number % 2].transaction() as connection:
            connection.execute("INSERT INTO numbers VALUES (?)", [number])
    with first.transaction() as connection:
        assert connection.execute("FROM numbers").fetchall() == [(number,) for number in range(20006)]
    first.close()
    second.close()
