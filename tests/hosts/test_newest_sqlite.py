"""The tests that depend on SQLite's planner and cursors, again on its newest release."""

import os
import sys

from support import db, hosts

TESTS = ["test_planner.py", "test_promises.py", "test_sample_set.py", "test_released.py"]


def test_the_engine(newest_sqlite_home):
    environment = {
        **os.environ,
        "LD_PRELOAD": str(newest_sqlite_home / "lib/libsqlite3.so.0"),
        "PATH": f"{newest_sqlite_home}/bin:{os.environ['PATH']}",
    }
    newest = hosts.run(newest_sqlite_home / "bin/sqlite3", "--version").stdout.split()[0]
    version = "import sqlite3; print(sqlite3.sqlite_version)"
    assert hosts.run(sys.executable, "-c", version, env=environment).stdout.strip() == newest
    files = [db.ROOT / "tests/sql" / name for name in TESTS]
    changes = db.ROOT / "tests/faults/test_changes.py"
    hosts.run(sys.executable, "-m", "pytest", *files, changes, env=environment)
