"""Rewrites what follows the marker in docs/schema.md, from what the extension says of itself."""

from __future__ import annotations

import argparse
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from profimport.schema import Column, read_schema

MARKER = "<!-- The rest is written by `make docs` from the descriptors in ext/tables. -->\n"


def _escape(text: str) -> str:
    return re.sub(r"([\\|*<])", r"\\\1", text)


def _grid(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _link(table: str, text: str) -> str:
    return f"[`{text}`](#{table})"


def _column_row(column: Column) -> list[str]:
    kind = [column.type.lower()]
    if column.is_address:
        kind.append("address")
    if column.is_hidden:
        kind.append("argument")
    if table := column.references_table:
        kind.append("see " + _link(table, f"{table}.{column.references_column}"))
    return [f"`{column.name}`", ", ".join(kind), _escape(column.description)]


def _blocks(conn: sqlite3.Connection) -> Iterator[str]:
    tables = read_schema(conn).values()
    yield "## Tables"
    yield _grid(
        ["Table", "Holds"],
        (
            [_link(t.name, t.name), _escape(t.description.split(". ")[0].rstrip("."))]
            for t in tables
        ),
    )
    for table in tables:
        yield f"### {table.name}"
        yield _escape(table.description)
        yield _grid(["Column", "Type", "Meaning"], map(_column_row, table.columns.values()))
    yield "## The rows of stats"
    stats = conn.execute("SELECT name, severity, description FROM profimport_stats ORDER BY name")
    yield _grid(
        ["Name", "Severity", "Counts"],
        ([f"`{name}`", severity, _escape(text)] for name, severity, text in stats),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extension", type=Path)
    parser.add_argument("page", type=Path)
    arguments = parser.parse_args()
    introduction, _ = arguments.page.read_text("utf-8").split(MARKER)
    with closing(sqlite3.connect(":memory:")) as conn:
        conn.enable_load_extension(True)
        conn.load_extension(str(arguments.extension.absolute()))
        reference = "\n\n".join(_blocks(conn))
    arguments.page.write_text(f"{introduction}{MARKER}\n{reference}\n", "utf-8")


if __name__ == "__main__":
    main()
