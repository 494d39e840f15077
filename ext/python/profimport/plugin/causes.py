"""Why a result is empty, or a trace has no names."""

from __future__ import annotations

import difflib
import sqlite3
from typing import Any

from datasette.database import QueryInterrupted

from .database import TraceDatabase

MISSING_FILES = """
SELECT DISTINCT mapping_name, status FROM symbol_file
WHERE status IN ('not_found', 'build_id_mismatch', 'unusable', 'no_symbols', 'damaged')
ORDER BY mapping_name GLOB '*.so*' OR mapping_name GLOB '[[]*'
"""
SIMILAR = """
SELECT DISTINCT name FROM profile_function
ORDER BY instr(lower(name), lower(:name)) = 0, instr(lower(name), lower(substr(:name, 1, 4))) = 0
  AND instr(lower(name), lower(substr(:name, -4))) = 0
LIMIT 500
"""
FILES_NAMED = 3


async def missing_files(database: TraceDatabase, among: set[str] | None = None) -> str | None:
    """The binaries that could not be used, and the flag that supplies them."""
    files = [row for row in await database.ask(MISSING_FILES) if among is None or row[0] in among]
    if not files:
        return None
    named = ", ".join(f"{name} ({why.replace('_', ' ')})" for name, why in files[:FILES_NAMED])
    more = f" and {len(files) - FILES_NAMED:,} more" if files[FILES_NAMED:] else ""
    flags = {
        "--kallsyms FILE"
        if name.startswith("[kernel")
        else "--jit FILE"
        if name.endswith((".dump", ".map"))
        else "--symbols DIR"
        for name, _ in files
    }
    return f"Missing: {named}{more}. Start the server with {' and '.join(sorted(flags))}."


async def similar_functions(database: TraceDatabase, name: str) -> list[str]:
    name = name[:200]
    names = [row[0] for row in await database.ask(SIMILAR, {"name": name})]
    holding = [each for each in names if name.lower() in each.lower()]
    return holding[:10] or difflib.get_close_matches(name, names, 5)


async def of_empty_result(
    database: TraceDatabase, actor: Any, sql: str, arguments: dict[str, str]
) -> list[str]:
    """For a table's page or a query's."""
    named = database.tables_in(sql)
    if not await database.shows(actor, "profile_function", "symbol_file", "trace_bounds"):
        return []
    found: list[str | None] = []
    try:
        if empty := sorted(named & await database.empty_tables()):
            found.append(f"This trace has no rows in {', '.join(empty)}.")
        if ":function" in sql and arguments.get("function") and "etm_v4_block" not in named:
            found.append(await _unknown_function(database, arguments["function"]))
        if ":from_seconds" in sql:
            ((seconds,), *_) = await database.ask(
                "SELECT max(end_ts - start_ts) / 1e9 FROM trace_bounds"
            )
            found.append(
                f"No sample lies in that window. The trace lasts {seconds:g} s."
                if seconds
                else "This trace has no times."
            )
        for key, table in [("utid", "thread"), ("upid", "process")]:
            wanted = arguments.get(key) or arguments.get(f"{key}__exact")
            if wanted and await database.shows(actor, table):
                rows = await database.ask(f"SELECT 1 FROM {table} WHERE id = :id", {"id": wanted})
                found.append(None if rows else f"No {table} has the {key} {wanted}.")
        needs_binaries = {"stats", "profile_line", "stack_profile_symbol", "elf_file"}
        if named & needs_binaries or any(name.startswith("etm_") for name in named):
            found.append(await missing_files(database))
    except (QueryInterrupted, sqlite3.Error):
        pass  # The page is whole without its note.
    return [each for each in found if each]


async def _unknown_function(database: TraceDatabase, name: str) -> str | None:
    holding = "SELECT 1 FROM profile_function WHERE instr(name, :name) LIMIT 1"
    if await database.ask(holding, {"name": name}):
        return None
    similar = await similar_functions(database, name)
    advice = f" Did you mean {' or '.join(similar[:3])}?" if similar else ""
    return f"No function has “{name}” in its name.{advice}"
