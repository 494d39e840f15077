"""A Datasette database that holds a trace's tables.

Datasette learns about tables from PRAGMAs, which know no references of a virtual table and list its
hidden columns, and it counts every table's rows for its first page. This subclass answers those
questions from the extension's schema and from the background reader instead.
"""

from __future__ import annotations

import asyncio
import contextlib
import errno
import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlencode

from datasette import Forbidden, NotFound, Request
from datasette.database import Database, QueryInterrupted, Results
from datasette.utils import escape_sqlite, tilde_decode
from datasette.views.base import DatasetteError

import profimport
from profimport.schema import Column, Table, read_schema

from . import stored, table_filters, visit, whole_csv
from .answers import Answers
from .queries import check_parameters, usable_queries
from .reader import Reader
from .selection import Pairs

if TYPE_CHECKING:
    from datasette.app import Datasette

# Reading these finishes the parse and names the functions, which nearly every page needs. In
# this order, one pass serves both.
READ_AT_START = ("profile_function", "stats")
# How long a page waits for a table that is still being read, before it shows progress instead.
PATIENCE_MS = 400
POLL_SECONDS = 0.02
# Listing a set takes time for each of its files, so pages do it only this often.
RELIST_SECONDS = 2
# Reading this readies the trace that --old names.
OLD_FUNCTIONS = "old.profile_function"
# The schema that has the old trace and this one as a set, which a comparison needs.
BOTH = "old_and_new"


class Stamp(NamedTuple):
    inode: int = 0
    size: int = 0
    modified_ns: int = 0


class StillReading(QueryInterrupted, DatasetteError):  # type: ignore[misc]
    """Datasette does without a count or a facet that raises this, as after any time limit.

    It logs a traceback for any exception that reaches it and is not one of its own errors.
    """

    def __init__(self, database: TraceDatabase, sql: str = "") -> None:
        QueryInterrupted.__init__(self, None, sql, None)
        DatasetteError.__init__(self, "The trace is still being read", status=503)
        self.database = database


class TraceDatabase(Database):  # type: ignore[misc]
    """A database file, or with `create_tables` one that each connection makes in memory."""

    def __init__(
        self,
        datasette: Datasette,
        path: str | None = None,
        is_mutable: bool = True,
        create_tables: Callable[[sqlite3.Connection], None] | None = None,
    ) -> None:
        super().__init__(datasette, path, is_mutable, is_memory=path is None)
        self._create_tables = create_tables
        self._reader: Reader | None = None
        self._waits = False
        self._file_tables: list[str] = []
        self._first_tables: list[str] = []
        self._paths: list[str] = []
        self._stamps: dict[str, Stamp] = {}
        self._listed_at = 0.0
        self._has_grown = False  # Since the reader was last started.
        self._are_counts_stale = False
        self._answers = Answers()
        self.version = ""  # Changes with the trace.
        self.is_set = False
        self.has_old = False
        self.tables: dict[str, Table] = {}  # By their names here, which need not be the modules'.
        self.queries: dict[str, dict[str, Any]] = {}
        self.metadata: dict[str, Any] = {}

    def connect(self, write: bool = False) -> sqlite3.Connection:
        if self._create_tables is None:
            conn: sqlite3.Connection = super().connect(write)
            return conn
        return sqlite3.connect(":memory:", check_same_thread=False)

    def prepare(self, conn: sqlite3.Connection) -> None:
        """Runs after --load-extension, which may have brought another copy of the extension."""
        profimport.load(conn)
        if self._create_tables:
            self._create_tables(conn)
            conn.execute("PRAGMA query_only = 1")

    def close(self) -> None:
        if self._reader:
            self._reader.stop()
        super().close()

    async def start(self, waits: bool) -> None:
        """With `waits`, a request waits for its data however long that takes."""
        self._waits = waits
        schema = await self.execute_fn(read_schema)
        modules = await self.execute_fn(stored.modules)
        self.tables = {name: schema[module] for name, module in modules.items() if module in schema}
        self._file_tables = [
            name for name, module in modules.items() if module == stored.FILE_MODULE
        ]
        self._first_tables = [
            name for first in READ_AT_START for name in modules if modules[name] == first
        ]
        schemas = await super().execute("SELECT 1 FROM pragma_database_list WHERE name = 'old'")
        self.has_old = bool(len(schemas))
        self.queries = await self.execute_fn(usable_queries)
        self.metadata = {"tables": {name: _describe(table) for name, table in self.tables.items()}}
        conn = self.connect()
        self.ds._prepare_connection(conn, self.name)
        self._reader = Reader(conn, self.tables)
        await self.notice_changes()
        while waits and not self._reader.is_idle:
            await asyncio.sleep(POLL_SECONDS)

    @property
    def is_busy(self) -> bool:
        return self._reader is not None and self._reader.is_busy

    @property
    def being_read(self) -> list[str]:
        return self._reader.wanted if self._reader else []

    async def _files(self) -> list[sqlite3.Row]:
        """The row of each table that describes a file."""
        rows = []
        for table in self._file_tables:
            sql = f"SELECT * FROM {escape_sqlite(table)}"
            # If the file is gone, pages that need it say so.
            with contextlib.suppress(sqlite3.Error):
                rows += await self.execute_fn(lambda conn, sql=sql: conn.execute(sql).fetchall())
        return rows

    async def notice_changes(self) -> None:
        """Forgets what is known if the trace was recorded again or has grown, or a set changed."""
        if not self._reader:
            return
        if self.is_set and (self.is_busy or time.monotonic() < self._listed_at + RELIST_SECONDS):
            return
        if self.is_set or not self._paths:
            self._listed_at = time.monotonic()
            self._paths = await self.execute_fn(self._list_paths)
        stamps = {path: _stamp(path) for path in self._paths}
        if self.version and stamps == self._stamps:
            return
        # A recorder may write faster than the reader could start over. Each statement reads on.
        if self.version and all(
            _has_grown(old, stamps.get(at)) for at, old in self._stamps.items()
        ):
            self._has_grown = self._are_counts_stale = True
        else:
            self._reader.restart(self._first_tables)
        self._stamps, self._answers, self.version = stamps, Answers(), str(time.time_ns())

    def _list_paths(self, conn: sqlite3.Connection) -> list[str]:
        """What was named, then the files that this stands for, then the old trace's."""

        def paths(table: str) -> list[str]:
            # If the file is gone, pages that need it say so.
            with contextlib.suppress(sqlite3.Error):
                return [path for (path,) in conn.execute(f"SELECT path FROM {table}")]
            return []

        named = [path for table in self._file_tables for path in paths(escape_sqlite(table))]
        members = paths("trace_file") if self.has("trace_file") else []
        self.is_set = self.is_set or not set(members) <= set(named)
        return named + members + (paths("old.trace_file") if self.has_old else [])

    async def fraction_parsed(self) -> float | None:
        """None if the parser has reached the end, or if there is no table that tells."""
        for file in await self._files():
            if not file["complete"]:
                # Index passes read parts of the file twice.
                return float(min(file["bytes_read"] / max(file["size"], 1), 0.99))
        return None

    async def require(self, tables: Iterable[str], sql: str = "") -> None:
        """Has the tables read in the background, and raises StillReading if that takes long."""
        assert self._reader
        await self.notice_changes()
        tables = list(tables)
        self._reader.want(tables)
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while self._reader.unready(tables):
            if time.monotonic() > deadline and not self._waits:
                raise StillReading(self, sql)
            await asyncio.sleep(POLL_SECONDS)

    async def ask(
        self, sql: str, parameters: Any = None, limit_ms: int | None = None
    ) -> list[sqlite3.Row]:
        """One of the plugin's own queries, answered from memory if it was asked before."""
        await self.notice_changes()
        answers, key = self._answers, (sql, repr(parameters))
        rows = answers.get(key)
        if rows is None:
            assert self._reader
            with self._reader.giving_way():
                results = await self._run(sql, parameters, False, limit_ms, log_sql_errors=False)
            rows = results.rows
            answers.put(key, rows)
        return rows

    async def ask_briefly(self, sql: str) -> list[sqlite3.Row]:
        """Likewise, for what a page can do without: no rows if they take long."""
        with contextlib.suppress(QueryInterrupted, sqlite3.Error):
            return await self.ask(sql, None, None if self._waits else PATIENCE_MS)
        return []

    async def execute(
        self,
        sql: str,
        params: Any = None,
        truncate: bool = False,
        custom_time_limit: int | None = None,
        **more: Any,
    ) -> Results:
        """Runs a query for one of Datasette's own pages."""
        try:
            return await self._execute(sql, params, truncate, custom_time_limit, **more)
        except sqlite3.DatabaseError as error:
            # Datasette would answer with an empty file.
            if truncate and visit.current().path.endswith(".csv"):
                raise DatasetteError(str(error), title="Invalid SQL", status=400) from error
            raise

    async def _execute(
        self, sql: str, params: Any, truncate: bool, custom_time_limit: int | None, **more: Any
    ) -> Results:
        if not (self._reader and self.tables_in(sql)):
            return await super().execute(sql, params, truncate, custom_time_limit, **more)
        page = visit.current()
        if truncate and page.name in self.queries:
            check_parameters(params or {})
        results = await self._run_when_read(sql, params, truncate, custom_time_limit, **more)
        if truncate and not results.rows:
            page.empty_query = sql
        if results.truncated and page.path.endswith(".csv"):
            return await self.execute_fn(
                lambda conn: whole_csv.all_rows(self.ds, conn, sql, params)
            )
        return results

    async def _run_when_read(
        self, sql: str, params: Any, truncate: bool, custom_time_limit: int | None, **more: Any
    ) -> Results:
        """Time that goes into reading the trace does not count against the query's limit."""
        assert self._reader
        named = sorted(self.tables_in(sql))
        await self.notice_changes()
        if custom_time_limit and self.is_busy:
            raise StillReading(self, sql)  # Facets, of which a page tries dozens, can wait.
        # Only a page's own rows come with `truncate`. It can do without a count of billions.
        if not (truncate or all(map(self.is_counted, named))):
            custom_time_limit = custom_time_limit or PATIENCE_MS
        if self._reader.unready(named) and not custom_time_limit:
            try:
                # The first rows of most tables need only the start of the file.
                return await self._run(sql, params, truncate, PATIENCE_MS, **more)
            except QueryInterrupted:
                await self.require(named, sql)
        return await self._run(sql, params, truncate, custom_time_limit, **more)

    async def _run(self, sql: str, *arguments: Any, **more: Any) -> Results:
        assert self._reader
        was_idle = self._reader.is_idle
        try:
            return await super().execute(sql, *arguments, **more)
        except QueryInterrupted:
            if self._has_grown and not visit.current().sql:
                # What was added may be too much for the time limit.
                self._has_grown = False
                self._reader.restart(self._first_tables)
            elif was_idle and self._reader.is_idle:
                raise
        except sqlite3.OperationalError as error:
            # Datasette would blame the SQL.
            if str(error).endswith(f"cannot open: {os.strerror(errno.ENOENT)}"):
                raise DatasetteError(str(error), title="The trace is gone", status=400) from error
            raise
        # One thread works on a trace at a time, so the time may have gone into waiting.
        raise StillReading(self, sql)

    async def table_counts(self, limit: int = 10) -> dict[str, int | None]:
        counted = await self._counts()
        counts = {name: counted.get(name) for name in await self.table_names()}
        for name in counts.keys() - self.tables.keys():
            try:
                sql = f"SELECT count(*) FROM {escape_sqlite(name)}"
                counts[name] = (await super().execute(sql, custom_time_limit=limit)).single_value()
            except (QueryInterrupted, sqlite3.Error):
                continue
        return counts

    async def hidden_table_names(self) -> list[str]:
        """Also the tables that are empty, as those of other formats are."""
        return sorted({*await super().hidden_table_names(), *await self.empty_tables()})

    def is_counted(self, table: str) -> bool:
        return self._reader is not None and table in self._reader.counts

    async def empty_tables(self) -> set[str]:
        return {name for name, count in (await self._counts()).items() if count == 0}

    async def _counts(self) -> dict[str, int]:
        await self.notice_changes()
        if not self._reader:
            return {}
        if self._are_counts_stale and self._reader.is_idle:
            self._are_counts_stale = False
            self._reader.recount()
        return dict(self._reader.counts)

    async def table_columns(self, table: str) -> list[str]:
        if table not in self.tables:
            return list(await super().table_columns(table))
        return [name for name, each in self.tables[table].columns.items() if not each.is_hidden]

    async def label_column_for_table(self, table: str) -> str | None:
        # A name is only certain at the end of the trace, and a link works without it.
        if table in self.tables and self.is_busy:
            return None
        label: str | None = await super().label_column_for_table(table)
        return label or (table_filters.label_of(self, table) if table in self.tables else None)

    async def foreign_keys_for_table(self, table: str) -> list[dict[str, str]]:
        if table not in self.tables:
            return list(await super().foreign_keys_for_table(table))
        return [
            {"column": each.name, "other_table": str(each.references_table), "other_column": "id"}
            for each in self.tables[table].columns.values()
            if self.has_target(each) and each.references_column == "id"
        ]

    async def get_all_foreign_keys(self) -> dict[str, dict[str, list[dict[str, str]]]]:
        keys: dict[str, dict[str, list[dict[str, str]]]] = await super().get_all_foreign_keys()
        for table in self.tables.keys() & keys.keys():
            for key in await self.foreign_keys_for_table(table):
                keys[table]["outgoing"].append(key)
                keys[key["other_table"]]["incoming"].append(
                    {"other_table": table, "column": "id", "other_column": key["column"]}
                )
        return keys

    def tables_in(self, sql: str) -> set[str]:
        """It may add a table whose name the statement only uses as a word."""
        words = set(re.findall(r"\w+", sql.lower()))
        return {name for name in self.tables if name.lower() in words}

    def has(self, *tables: str) -> bool:
        """Whether these tables of the extension's are here under their own names."""
        return all(name in self.tables and self.tables[name].name == name for name in tables)

    def has_target(self, column: Column) -> bool:
        target = column.references_table
        return target is not None and target in self.tables and self.has(target)

    async def shows(self, actor: Any, *tables: str) -> bool:
        """Whether these tables are here, and open to the visitor."""
        if not self.has(*tables):
            return False
        fallbacks = [("view-database", self.name), "view-instance"]
        try:
            for table in tables:
                permissions = [("view-table", (self.name, table)), *fallbacks]
                await self.ds.ensure_permissions(actor, permissions)
        except Forbidden:
            return False
        return True


def page_url(database: TraceDatabase, page: str, pairs: Pairs | None = None) -> str:
    query = f"?{urlencode(pairs)}" if pairs else ""
    return f"{database.ds.urls.database(database.name)}/-/{page}{query}"


def trace_database(datasette: Datasette, name: str) -> TraceDatabase | None:
    found = datasette.databases.get(name)
    return found if isinstance(found, TraceDatabase) else None


def trace_databases(datasette: Datasette) -> list[TraceDatabase]:
    return [each for each in datasette.databases.values() if isinstance(each, TraceDatabase)]


def requested_database(datasette: Datasette, request: Request) -> TraceDatabase:
    route = tilde_decode(request.url_vars["database"])
    for database in trace_databases(datasette):
        if database.route == route:
            return database
    raise NotFound("No trace has that name")


def _has_trace(database: Database) -> bool:
    """Not through execute_fn, whose threads would keep their connections for the new database."""
    with contextlib.closing(database.connect()) as conn:
        database.ds._prepare_connection(conn, database.name)
        return stored.has_trace(conn)


def adopt_stored_databases(datasette: Datasette) -> None:
    """Replaces each database file that has tables of the extension's with a TraceDatabase."""
    for name, database in datasette.databases.items():
        if database.path and _has_trace(database):
            adopted = TraceDatabase(datasette, database.path, database.is_mutable)
            datasette.remove_database(name)
            datasette.add_database(adopted, name, database.route)


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return Stamp()
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns)


def _has_grown(old: Stamp, new: Stamp | None) -> bool:
    """Or is as it was."""
    return new is not None and new.inode == old.inode and new.size >= old.size


def _describe(table: Table) -> dict[str, Any]:
    columns = {name: each.description for name, each in table.columns.items() if not each.is_hidden}
    return {"description": table.description, "columns": columns}
