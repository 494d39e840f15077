"""How a value is shown: addresses in hex, references as links, functions as links to callers."""

from __future__ import annotations

from typing import Any
from urllib.parse import urlencode

from markupsafe import Markup

from profimport.schema import Column

from . import flamegraph
from .database import TraceDatabase

LINK = Markup('<a href="{}">{}</a>')
# In a query's result these are more likely the author's own names than a mapping's addresses.
COMMON_WORDS = {"start", "end", "id", "parent_id"}
# The ready query that a function's name leads to, so that a click goes on in the same direction.
FUNCTION_COLUMNS = {"caller": "callers", "callee": "callees", "hottest_function": "callers"}
# Longer names and paths may break anywhere.
LONG_TEXT, NAME_ENDINGS = 40, ("name", "path", "file", "function")


def render(
    database: TraceDatabase, table: str | None, row: Any, name: str, value: Any
) -> Markup | None:
    column = _column(database, table, name)
    if isinstance(value, dict):
        # Datasette has looked up the row's label, and makes the link itself if there is one.
        if value["label"] not in (None, "", str(value["value"])):
            return None
        value = value["value"]
    if isinstance(value, float) and name.endswith("percent"):
        return Markup("{:.2f}").format(value)
    if table == "profile_flamegraph" and name == "svg" and "event" in row.keys():  # noqa: SIM118
        return LINK.format(flamegraph.url(database, event=row["event"]), "Show the flame graph")
    if isinstance(value, str):
        return _text(database, row, name, value)
    if column is None or not isinstance(value, int):
        return None
    if column.is_address:
        return Markup("<code>{:#x}</code>").format(value % 2**64)
    if database.has_target(column):
        return LINK.format(_target(database, table, column, value), value)
    return None


def _text(database: TraceDatabase, row: Any, name: str, value: str) -> Markup | None:
    is_function = name == "name" and {"self_percent", "total_percent"} <= set(row.keys())
    query = "callers" if is_function else FUNCTION_COLUMNS.get(name)
    url = query and database.query_url(query, function=value)
    is_long = len(value) > LONG_TEXT and (url or name.endswith(NAME_ENDINGS))
    shown = LINK.format(url, value) if url else None
    return (
        Markup('<span class="profimport-long">{}</span>').format(shown or value)
        if is_long
        else shown
    )


def _column(database: TraceDatabase, table: str | None, name: str) -> Column | None:
    """In a query's result, a name means what it does in the tables, if they all agree."""
    if table is not None:
        return database.tables[table].columns.get(name) if table in database.tables else None
    if name in COMMON_WORDS:
        return None
    found = [each.columns[name] for each in database.tables.values() if name in each.columns]
    meanings = {
        (each.is_address, each.references_table): each
        for each in found
        if each.is_address or each.references_table
    }
    return meanings.popitem()[1] if len(meanings) == 1 else None


def _target(database: TraceDatabase, table: str | None, column: Column, value: int) -> str:
    target, key = column.references_table, column.references_column
    # A callsite's own row is three numbers; its stack is what a reader is after.
    is_stack = target == "stack_profile_callsite" and table not in (target, "callsite_frame")
    if is_stack and database.has("callsite_frame"):
        target, key = "callsite_frame", "callsite_id"
    page = database.ds.urls.table(database.name, target)
    return f"{page}/{value}" if key == "id" else f"{page}?{urlencode({str(key): value})}"
