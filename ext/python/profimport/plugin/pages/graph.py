"""One view of a flame graph, from profile_zoom, as graph.js draws it."""

from __future__ import annotations

import re
import sqlite3
from dataclasses import dataclass
from typing import Any

from .. import units
from .search import Search
from .view import View, page_url

ZOOM = """
SELECT depth, path, kind, self_samples, self_weight, total_samples, total_weight,
  matched_weight, children, narrow_samples, narrow_weight, name, mapping_name
FROM profile_zoom(:samples, :inlined, :inverted, :root, :names, :focus, :skip)
WHERE event IS :event
"""
NODE_COLUMNS = 11


@dataclass
class Graph:
    rows: list[sqlite3.Row]
    zoomed: sqlite3.Row | None  # None for the whole.
    is_lost: bool  # The address zooms to a node that these samples do not have.
    sql: str
    data: dict[str, Any]


async def nodes(view: View, inverted: bool, **given: Any) -> tuple[list[sqlite3.Row], str]:
    given = {"root": None, "names": None, "focus": None, "skip": 0, **given}
    given["inverted"] = int(inverted)
    return await view.rows(ZOOM, **given), view.shown(ZOOM, **given)


async def load(
    view: View, search: Search | None, inverted: bool, focus: str | None = None, prefix: str = ""
) -> Graph:
    """Its zoom is in the parameters that start with `prefix`."""
    root = view.address.text(f"{prefix}zoom")
    skip = max(view.address.number(f"{prefix}skip") or 0, 0)
    given = {"names": search.names if search else None, "focus": focus}
    is_path = re.fullmatch(r"[1-9]\d{0,8}-[0-9a-f]+", root or "", re.ASCII)
    rows, sql = await nodes(view, inverted, root=root if is_path else None, skip=skip, **given)
    zoomed = next((row for row in rows if root and row["path"] == root), None)
    is_lost = bool(root) and zoomed is None
    if is_lost:
        root, skip = None, 0
        rows, sql = await nodes(view, inverted, **given)

    functions: dict[tuple[str | None, str | None], int] = {}
    listed = [
        (*row[:NODE_COLUMNS], functions.setdefault(row[NODE_COLUMNS:], len(functions)))
        for row in rows
    ]
    short_names = await view.short_names(name for name, _ in functions)
    matches = {each["name"] for each in search.functions} if search else set()
    data = {
        "nodes": listed,
        "functions": [
            (name, short_names.get(name or ""), mapping, name in matches)
            for name, mapping in functions
        ],
        "root": root or "",
        "skip": skip,
        "prefix": prefix,
        "isFocused": focus is not None,
        "isInverted": inverted,
        "weight": view.weight,
        "scale": units.scale(view.unit),
        "functionUrl": page_url(view.database, "function", view.pairs("")),
    }
    return Graph(rows, zoomed, is_lost, sql, data)
