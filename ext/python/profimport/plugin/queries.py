"""The ready queries of sql/, as Datasette's canned queries."""

from __future__ import annotations

import html
import itertools
import re
import sqlite3
from collections import defaultdict
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parents[1] / "sql"


def usable_queries(conn: sqlite3.Connection) -> dict[str, dict[str, Any]]:
    """The queries whose tables this connection has. A file's first comment line is its title."""
    queries = {}
    for path in sorted(FOLDER.glob("*.sql")):
        lines = path.read_text("utf-8").splitlines()
        comment = list(itertools.takewhile(lambda line: line.startswith("--"), lines))
        title, *description = (line.lstrip("- ") for line in comment)
        sql = "\n".join(lines[len(comment) :]).strip()
        try:
            conn.execute(f"EXPLAIN {sql}", defaultdict(str)).close()
        except sqlite3.OperationalError:
            continue
        text = " ".join(description)
        queries[path.stem] = {
            "sql": sql,
            "title": title,
            "description": text,
            "description_html": re.sub("`(.*?)`", r"<code>\1</code>", html.escape(text)),
            "hide_sql": True,
        }
    return queries
