"""What the extension says of its own tables. Internal to the package."""

from __future__ import annotations

import sqlite3
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    description: str
    references_table: str | None
    references_column: str | None
    is_address: bool
    is_hidden: bool


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    columns: dict[str, Column] = field(default_factory=dict)


def read_schema(conn: sqlite3.Connection) -> dict[str, Table]:
    """Every table that a trace has, by name, in the extension's order."""
    tables: dict[str, Table] = {}
    for table, description, *column in conn.execute(
        """SELECT table_name, table_description, column_name, type, description,
                  references_table, references_column, is_address, is_hidden
           FROM profimport_schema"""
    ):
        tables.setdefault(table, Table(table, description)).columns[column[0]] = Column(*column)
    return tables
