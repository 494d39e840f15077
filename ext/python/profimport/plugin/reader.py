"""Reads a trace in the background, free of the time limit that a visitor's query has.

All connections share one parse, so whatever this thread has read is there for every page. Its
methods may be called from any thread.
"""

from __future__ import annotations

import atexit
import contextlib
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator

from datasette.utils import escape_sqlite, sqlite_timelimit

# As many rows as Datasette shows at most.
FIRST_ROWS = 1000
# A table that takes longer to count is listed as having "many rows".
COUNT_LIMIT_MS = 100
# Counting waits until a page has asked nothing for the first of these, but for the second at most.
QUIET_SECONDS, MOST_WAIT_SECONDS = 0.03, 1.0


class Reader:
    def __init__(self, conn: sqlite3.Connection, tables: Iterable[str]) -> None:
        self.counts: dict[str, int] = {}
        self._tables = list(tables)
        self._uncounted: list[str] = []
        self._wanted: list[str] = []
        self._ready: set[str] = set()
        self._round = 0
        self._stopped = False
        self._page_queries = 0
        self._quiet_at = 0.0
        self._changed = threading.Condition()
        self._conn = conn
        self._thread = threading.Thread(target=self._run, name="profimport", daemon=True)
        self._thread.start()
        atexit.register(self.stop)

    @property
    def is_busy(self) -> bool:
        return bool(self._wanted)

    @property
    def wanted(self) -> list[str]:
        return list(self._wanted)

    @property
    def is_idle(self) -> bool:
        """Counting is done too, so that no query has to wait for this thread's turn to end."""
        return not (self._wanted or self._uncounted)

    def unready(self, tables: Iterable[str]) -> list[str]:
        return [table for table in tables if table not in self._ready]

    def want(self, tables: Iterable[str]) -> None:
        with self._changed:
            self._wanted += [table for table in self.unready(tables) if table not in self._wanted]
            self._changed.notify()

    def restart(self, tables: Iterable[str]) -> None:
        """Forgets what was read, reads `tables`, then counts the rows of all."""
        with self._changed:
            self._round += 1
            self._ready.clear()
            self.counts = {}
            self._uncounted = list(self._tables)
            self.want(tables)

    def recount(self) -> None:
        """The old counts stand meanwhile."""
        with self._changed:
            self._uncounted += [table for table in self._tables if table not in self._uncounted]
            self._changed.notify()

    @contextlib.contextmanager
    def giving_way(self) -> Iterator[None]:
        """For a page's query. One thread works on a trace at a time, and counts can wait."""
        with self._changed:
            self._page_queries += 1
        try:
            yield
        finally:
            with self._changed:
                self._page_queries -= 1
                self._quiet_at = time.monotonic() + QUIET_SECONDS

    def _wait_for_pages(self) -> None:
        deadline = time.monotonic() + MOST_WAIT_SECONDS
        while not (self._stopped or self._wanted) and time.monotonic() < deadline:
            if not self._page_queries and time.monotonic() >= self._quiet_at:
                return
            self._changed.wait(QUIET_SECONDS)

    def stop(self) -> None:
        """Ends the thread, which must not be inside the extension when the process unloads it."""
        atexit.unregister(self.stop)
        with self._changed:
            self._stopped = True
            self._changed.notify()
        while self._thread.is_alive():
            self._conn.interrupt()
            self._thread.join(0.01)
        self._conn.close()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopped or not self.is_idle)
                self._wait_for_pages()
                if self._stopped:
                    return
                queue, begun = self._wanted or self._uncounted, self._round
                table, is_wanted = queue[0], queue is self._wanted
            count = None
            # A visitor's own query will meet the same error, and show it.
            with contextlib.suppress(sqlite3.Error, MemoryError):
                if is_wanted:
                    self._read(table)
                else:
                    count = self._count(table)
            with self._changed:
                if begun != self._round:
                    continue  # That was of the file as it used to be.
                queue.remove(table)
                if is_wanted:
                    self._ready.add(table)
                if count is not None:
                    self.counts[table] = count

    def _read(self, table: str) -> None:
        # Any other name is the plugin's own, and may have a schema.
        name = escape_sqlite(table) if table in self._tables else table
        self._conn.execute(f"SELECT * FROM {name} LIMIT {FIRST_ROWS}").fetchall()

    def _count(self, table: str) -> int:
        with sqlite_timelimit(self._conn, COUNT_LIMIT_MS):
            ((count,),) = self._conn.execute(f"SELECT count(*) FROM {escape_sqlite(table)}")
        return int(count)
