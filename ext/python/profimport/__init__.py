"""Profiler traces as SQLite tables.

connection = sqlite3.connect(":memory:")
profimport.attach(connection, "perf.data")
connection.execute("SELECT name, self_percent FROM profile_function LIMIT 10")
"""

from __future__ import annotations

import os
import sqlite3
import sys
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Union

__all__ = ["attach", "load", "loadable_path", "snapshot", "to_parquet"]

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
    path: _Path | Sequence[_Path],
    *,
    schema: str = "temp",
    name: str = "trace",
    **options: _Option,
) -> None:
    """Loads the extension and creates all the tables of the trace at `path`.

    A pattern, a folder, an archive or a list of any of these gives one set of tables for them all.

    They go into `schema`, beside the table `name` that describes the file. A schema that does not
    exist is attached in memory. Relative paths are taken from the working directory.

    `options` are the extension's: `symbols` and `source` (a folder or a list of them), `jit` (a
    file or a list of them), `kallsyms`, `demangle`, `format`, `memory` and `threads`. None leaves
    an option out.
    """
    load(conn)
    arguments = [_literal(_absolute(text)) for text in _texts(path)]
    if not arguments:
        raise ValueError("the list of paths is empty")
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


def snapshot(path: _Path | Sequence[_Path], file: _Path, **options: _Option) -> None:
    """Saves the traces as one ordinary SQLite file, which needs no binaries.

    `path` and `options` are as for attach. The file is replaced whole or not at all.
    """
    with tempfile.TemporaryDirectory(dir=Path(file).parent, prefix=".snapshot.") as work:
        staged = Path(work, "snapshot.db")
        with closing(_open(path, options)) as conn:
            conn.execute("ATTACH ? AS saved", [_absolute(staged)])
            conn.execute("SELECT profimport_snapshot('saved')").fetchall()
        staged.replace(file)


def to_parquet(paths: _Path | Sequence[_Path], folder: _Path, **options: _Option) -> list[Path]:
    """Writes a self-contained row for each cost into a new or empty folder, and lists the files.

    `paths` and `options` are as for attach. A trace that cannot be read gives a RuntimeWarning.
    It needs pyarrow: pip install 'profimport[parquet]'.
    """
    from profimport import parquet

    with closing(_open(paths, options)) as conn:
        return parquet.write(conn, Path(folder).absolute())


def _open(path: _Path | Sequence[_Path], options: dict[str, _Option]) -> sqlite3.Connection:
    conn = sqlite3.connect(":memory:", isolation_level=None)
    attach(conn, path, schema="temp", name="trace", **options)
    return conn


def _texts(paths: _Path | Sequence[_Path]) -> list[str]:
    return [os.fspath(p) for p in ([paths] if isinstance(paths, (str, os.PathLike)) else paths)]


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
    texts = _texts(value)
    if texts and (option == "source" or (option == "symbols" and value != "none")):
        folders = ":".join(texts).split(":")
        return [":".join(_absolute(folder) for folder in folders if folder)]
    if option == "kallsyms":
        return [_absolute(text) for text in texts]
    if option == "jit":
        return [_absolute_jit(text) for text in texts]
    return texts


def _absolute(path: _Path) -> str:
    # The extension would take a relative path from the folder of a stored database.
    return str(Path(os.path.expanduser(path)).absolute())


def _absolute_jit(text: str) -> str:
    pid, equals, path = text.partition("=")
    return f"{pid}={_absolute(path)}" if equals and pid.isdigit() else _absolute(text)


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
