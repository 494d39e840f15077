"""Reads the statements that made a database's tables."""

from __future__ import annotations

import contextlib
import re
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from profimport.schema import read_schema

FILE_MODULE = "profimport"
QUOTED = r"""'(?:[^']|'')*'|"(?:[^"]|"")*\""""
# The module is the word before the parenthesis; a quoted table name may hold anything.
MODULE = re.compile(
    rf"""CREATE\s+VIRTUAL\s+TABLE\s+(?:{QUOTED}|\[[^]]*]|`[^`]*`|\S+)\s*USING\s*["'`[]?(\w+)""",
    re.IGNORECASE,
)
ARGUMENT = re.compile(rf"\s*(?:(\w+)\s*=\s*)?({QUOTED}|[^,]+)\s*,?")


def modules(conn: sqlite3.Connection) -> dict[str, str]:
    """The module of each virtual table."""
    rows = conn.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table' AND rootpage = 0")
    return {name: match[1].lower() for name, sql in rows if (match := MODULE.match(sql))}


def has_trace(conn: sqlite3.Connection) -> bool:
    used = set(modules(conn).values())
    if FILE_MODULE in used:
        return True  # Even if Python cannot load extensions, which connecting will then explain.
    return hasattr(conn, "enable_load_extension") and not used.isdisjoint(read_schema(conn))


def add_newer_tables(conn: sqlite3.Connection, folder: Path, wanted: Iterable[str]) -> set[str]:
    """Lends a database that an earlier version stored in `folder` the tables that it lacks.

    They are temporary, so the file stays as it is. Returns their names.
    """
    statements = dict(conn.execute("SELECT lower(name), sql FROM sqlite_master").fetchall())
    if modules(conn).get("profile_function") != "profile_function":
        return set()
    written = statements["profile_function"].partition("(")[2].rpartition(")")[0]
    arguments = ", ".join(_absolute(folder, *each) for each in ARGUMENT.findall(written))
    missing = {name for name in wanted if name not in statements}
    # If the trace is gone, the pages say so.
    with contextlib.suppress(sqlite3.OperationalError):
        for name in missing:
            conn.execute(
                f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{name} USING {name}({arguments})"
            )
    return missing


def _absolute(folder: Path, option: str, written: str) -> str:
    """A stored table takes paths from its database's folder, and a temporary one would not."""
    quote = written[0]
    value = written[1:-1].replace(2 * quote, quote) if quote in "'\"" else written.strip()
    pid, equals, path = value.partition("=")
    if option.lower() in ("symbols", "source") and value != "none":
        value = ":".join(str(folder / each) for each in value.split(":") if each)
    elif option.lower() == "jit" and equals and pid.isdigit():
        value = f"{pid}={folder / path}"
    elif option.lower() in ("", "jit", "kallsyms"):
        value = str(folder / value)
    return (option and f"{option}=") + "'" + value.replace("'", "''") + "'"
