import weakref

from storage.database import Database


def test_closing_frees_the_connection_in_the_closing_thread(tmp_path):
    """Freed later by a daemon thread, while Python exits, it would abort the process."""
    database = Database(tmp_path / "workbench.duckdb")
    with database.transaction() as connection:
        reference = weakref.ref(connection)
    del connection
    database.close()
    assert reference() is None
