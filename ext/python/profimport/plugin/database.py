"""A Datasette database that holds a trace's tables.

Datasette learns about tables from PRAGMAs, which know no references of a virtual table and list its
hidden columns, and it counts every table's rows for its first page. This subclass answers those
questions from the extension's schema and from the background reader instead.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
import sqlite3
import sys
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from datasette import Forbidden, NotFound, Request
from datasette.database import Database, QueryInterrupted, Results
from datasette.utils import escape_sqlite, tilde_decode
from datasette.views.base import DatasetteError

import profimport
from profimport.schema import Column, Table, read_schema

from .queries import usable_queries
from .reader import Reader

if TYPE_CHECKING:
    from datasette.app import Datasette

# The module is the word before the parenthesis; a quoted table name may hold anything.
MODULE = re.compile(
    r"""CREATE\s+VIRTUAL\s+TABLE\s+(?:"(?:[^"]|"")*"|'(?:[^']|'')*'|\[[^]]*]|`[^`]*`|\S+)"""
    r"""\s*USING\s*["'`[]?(\w+)""",
    re.IGNORECASE,
)
# How Datasette counts a page's rows, and how its facets try again if that took too long.
PAGE_COUNT, FACET_COUNT = "select count(*) from ", "select count(*) from ("
FILE_MODULE = "profimport"
# Reading these finishes the parse and names the functions, which nearly every page needs.
READ_AT_START = ("stats", "profile_function")
# How long a page waits for a table that is still being read, before it shows progress instead.
PATIENCE_MS = 400
POLL_SECONDS = 0.02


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
        self._stamps: list[tuple[int, ...]] | None = None
        self.tables: dict[str, Table] = {}  # By their names here, which need not be the modules'.
        self.queries: dict[str, dict[str, Any]] = {}
        self.metadata: dict[str, Any] = {}
        # A page and the image in it need the same graph. By its filters.
        self.last_graph: dict[Any, str | None] = {}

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
        modules = await self.execute_fn(_modules)
        self.tables = {name: schema[module] for name, module in modules.items() if module in schema}
        self._file_tables = [name for name, module in modules.items() if module == FILE_MODULE]
        self._first_tables = [name for name in modules if modules[name] in READ_AT_START]
        self.queries = await self.execute_fn(usable_queries)
        self.metadata = {"tables": {name: _describe(table) for name, table in self.tables.items()}}
        conn = self.connect()
        self.ds._prepare_connection(conn, self.name)
        self._reader = Reader(conn, self.tables)
        await self._notice_changes()
        while waits and not self._reader.is_idle:
            await asyncio.sleep(POLL_SECONDS)

    @property
    def is_busy(self) -> bool:
        return self._reader is not None and self._reader.is_busy

    async def _files(self) -> list[sqlite3.Row]:
        """The row of each table that describes a file."""
        rows = []
        for table in self._file_tables:
            sql = f"SELECT * FROM {escape_sqlite(table)}"
            # If the file is gone, pages that need it say so.
            with contextlib.suppress(sqlite3.Error):
                rows += await self.execute_fn(lambda conn, sql=sql: conn.execute(sql).fetchall())
        return rows

    async def _notice_changes(self) -> None:
        """Has the trace read anew if it was recorded again, or has grown."""
        self._paths = self._paths or [file["path"] for file in await self._files()]
        stamps = [_stamp(path) for path in self._paths]
        if self._reader and stamps != self._stamps:
            self._stamps = stamps
            self.last_graph = {}
            self._reader.restart(self._first_tables)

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
        await self._notice_changes()
        tables = list(tables)
        self._reader.want(tables)
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while self._reader.unready(tables):
            if time.monotonic() > deadline and not self._waits:
                raise StillReading(self, sql)
            await asyncio.sleep(POLL_SECONDS)

    async def execute(
        self,
        sql: str,
        params: Any = None,
        truncate: bool = False,
        custom_time_limit: int | None = None,
        **more: Any,
    ) -> Results:
        """Runs a query. Time that goes into reading the trace does not count against its limit."""
        run = super().execute
        named = sorted(self.tables_in(sql))
        if not (self._reader and named):
            return await run(sql, params, truncate, custom_time_limit, **more)
        await self._notice_changes()
        if custom_time_limit and self.is_busy:
            raise StillReading(self, sql)  # Facets, of which a page tries dozens, can wait.
        # A visitor's own SQL always comes with `truncate`.
        if sql.startswith(FACET_COUNT) and not truncate:
            return Results([(sys.maxsize,)], False, None)  # They only ask whether there are many.
        if sql.startswith(PAGE_COUNT) and not truncate:
            custom_time_limit = custom_time_limit or PATIENCE_MS  # There may be billions.
        if self._reader.unready(named) and not custom_time_limit:
            try:
                # The first rows of most tables need only the start of the file.
                return await run(sql, params, truncate, PATIENCE_MS, **more)
            except QueryInterrupted:
                await self.require(named, sql)
        was_idle = self._reader.is_idle
        try:
            return await run(sql, params, truncate, custom_time_limit, **more)
        except QueryInterrupted:
            if was_idle and self._reader.is_idle:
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

    async def empty_tables(self) -> set[str]:
        return {name for name, count in (await self._counts()).items() if count == 0}

    async def _counts(self) -> dict[str, int]:
        await self._notice_changes()
        return dict(self._reader.counts) if self._reader else {}

    async def table_columns(self, table: str) -> list[str]:
        if table not in self.tables:
            return list(await super().table_columns(table))
        return [name for name, each in self.tables[table].columns.items() if not each.is_hidden]

    async def label_column_for_table(self, table: str) -> str | None:
        # A name is only certain at the end of the trace, and a link works without it.
        if table in self.tables and self.is_busy:
            return None
        label: str | None = await super().label_column_for_table(table)
        return label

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
        return column.references_table is not None and self.has(column.references_table)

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

    def query_url(self, query: str, **parameters: str) -> str | None:
        """None if this database lacks the ready query's tables."""
        if query not in self.queries:
            return None
        page: str = self.ds.urls.query(self.name, query)
        return f"{page}?{urlencode(parameters)}" if parameters else page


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


async def adopt_stored_databases(datasette: Datasette) -> None:
    """Replaces each database file that has tables of the extension's with a TraceDatabase."""
    for name, database in datasette.databases.items():
        if database.path and await database.execute_fn(_has_trace):
            adopted = TraceDatabase(datasette, database.path, database.is_mutable)
            datasette.remove_database(name)
            datasette.add_database(adopted, name, database.route)


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _modules(conn: sqlite3.Connection) -> dict[str, str]:
    """The module of each virtual table."""
    rows = conn.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table' AND rootpage = 0")
    return {name: match[1].lower() for name, sql in rows if (match := MODULE.match(sql))}


def _has_trace(conn: sqlite3.Connection) -> bool:
    modules = set(_modules(conn).values())
    if FILE_MODULE in modules:
        return True  # Even if Python cannot load extensions, which connecting will then explain.
    return hasattr(conn, "enable_load_extension") and not modules.isdisjoint(read_schema(conn))


def _describe(table: Table) -> dict[str, Any]:
    columns = {name: each.description for name, each in table.columns.items() if not each.is_hidden}
    return {"description": table.description, "columns": columns}
