"""Profiler traces as SQLite tables.

connection = sqlite3.connect(":memory:")
profimport.attach(connection, "perf.data")
connection.execute("SELECT name, self_percent FROM profile_function LIMIT 10")
"""

from __future__ import annotations

import os
import sqlite3
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Union

__all__ = ["attach", "load", "loadable_path"]

_Path = Union[str, "os.PathLike[str]"]
_Option = Union[_Path, int, Sequence[_Path], None]

# Not beside this file, where `import profimport` from that folder would take it for a module.
_EXTENSION = Path(__file__).parent / "lib" / "profimport.so"


def loadable_path() -> str:
    """The absolute path of the extension, for another SQLite binding or program to load."""
    return str(_EXTENSION)


def load(conn: sqlite3.Connection) -> None:
    """Loads the extension, unless the connection has it, and leaves extension loading off.

    Raises sqlite3.NotSupportedError if this Python cannot load extensions.
    """
    if not hasattr(conn, "enable_load_extension"):
        raise sqlite3.NotSupportedError(
            f"this Python ({sys.executable}) cannot load SQLite extensions. Use your "
            "distribution's or conda-forge's Python, or build one with "
            "--enable-loadable-sqlite-extensions (for pyenv, in PYTHON_CONFIGURE_OPTS)."
        )
    try:
        if not _is_loaded(conn):
            conn.enable_load_extension(True)
            # SQLite tries the bare name, then adds the suffix, and reports only the second failure.
            # Without the suffix, that is the one that names a missing library.
            conn.load_extension(str(_EXTENSION.with_suffix("")))
    finally:
        conn.enable_load_extension(False)


def attach(
    conn: sqlite3.Connection,
    path: _Path,
    *,
    schema: str = "temp",
    name: str = "trace",
    **options: _Option,
) -> None:
    """Loads the extension and creates all the tables of the trace at `path`.

    They go into `schema`, beside the table `name` that describes the file. A schema that does not
    exist is attached in memory. Relative paths are taken from the working directory.

    `options` are the extension's: `symbols` (a folder or a list of them), `kallsyms`, `jit` (a
    file or a list of them) and `demangle`. None leaves an option out.
    """
    load(conn)
    arguments = [_literal(_absolute(path))]
    for option, value in options.items():
        arguments += [f"{option}={_literal(text)}" for text in _option_values(option, value)]
    is_new = schema.lower() != "temp" and not _exists(
        conn, "SELECT 1 FROM pragma_database_list WHERE name = ? COLLATE NOCASE", schema
    )
    if is_new:
        conn.execute(f"ATTACH ':memory:' AS {_identifier(schema)}")
    try:
        conn.execute(
            f"CREATE VIRTUAL TABLE {_identifier(schema)}.{_identifier(name)} "
            f"USING profimport({', '.join(arguments)})"
        )
    except sqlite3.Error:
        if is_new and not conn.in_transaction:
            conn.execute(f"DETACH {_identifier(schema)}")
        raise


def _exists(conn: sqlite3.Connection, sql: str, *parameters: str) -> bool:
    return bool(conn.execute(sql, parameters).fetchall())


def _is_loaded(conn: sqlite3.Connection) -> bool:
    return _exists(conn, "SELECT 1 FROM pragma_module_list WHERE name = 'profimport'")


def _option_values(option: str, value: _Option) -> list[str]:
    """The option's text, once for each time that it is to be given."""
    if not option.isidentifier():
        raise ValueError(f"{option!r} is not the name of an option")
    if value is None:
        return []
    if isinstance(value, int):
        return [str(int(value))]
    texts = [os.fspath(v) for v in ([value] if isinstance(value, (str, os.PathLike)) else value)]
    if option == "symbols" and texts and value != "none":
        folders = ":".join(texts).split(":")
        return [":".join(_absolute(folder) for folder in folders if folder)]
    if option == "kallsyms":
        return [_absolute(text) for text in texts]
    if option == "jit":
        return [_absolute_jit(text) for text in texts]
    return texts


def _absolute(path: _Path) -> str:
    # The extension would take a relative path from the folder of a stored database.
    return str(Path(path).absolute())


def _absolute_jit(text: str) -> str:
    pid, equals, path = text.partition("=")
    return f"{pid}={_absolute(path)}" if equals and pid.isdigit() else _absolute(text)


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
