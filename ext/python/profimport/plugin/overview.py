"""A trace's first screen: its hottest functions, and whatever makes them less than the truth."""

from __future__ import annotations

import sqlite3
from typing import Any

from datasette import Request
from datasette.database import QueryInterrupted

from . import flamegraph, progress
from .database import StillReading, TraceDatabase

# An unnamed frame is `[unknown]`, or its mapping's base name in brackets.
TOTALS = """
SELECT event, sum(self_samples) AS samples,
  (SELECT count(DISTINCT event) FROM profile_function) AS events,
  (SELECT (end_ts - start_ts) / 1e9 FROM trace_bounds) AS seconds,
  total(self_percent) FILTER (WHERE name = '[unknown]' OR name GLOB '[[]*]'
    AND instr(mapping_name, substr(name, 2, length(name) - 2))) AS unnamed_percent
FROM profile_function WHERE event = (SELECT event FROM profile_function LIMIT 1)
"""
HOTTEST = """
SELECT name, mapping_name, self_percent, total_percent FROM profile_function
WHERE event = :event AND self_weight != 0 LIMIT :count
"""
LOSSES = """
SELECT name, sum(value) AS count FROM stats WHERE severity != 'info' AND value != 0
GROUP BY name ORDER BY count DESC
"""
FUNCTIONS_SHOWN = 10


async def render(databases: list[TraceDatabase], request: Request, page: str | None) -> Any:
    """The template's `metadata`, for the page of the database `page` or for the index."""
    shown = [each for each in databases if await _is_visible(each, request)]
    if not shown:
        return None
    datasette = shown[0].ds
    count = max(FUNCTIONS_SHOWN // len(shown), 3)
    metadata = datasette.metadata(database=page, fallback=False)
    datasette.update_with_inherited_metadata(metadata)
    html = await datasette.jinja_env.get_template("profimport_overview.html").render_async(
        traces=[await _describe(each, count) for each in shown],
        metadata=metadata,
        named=page is None,
    )
    return {**metadata, "description_html": html}


async def _is_visible(database: TraceDatabase, request: Request) -> bool:
    return await database.shows(request.actor, "stats", *flamegraph.TABLES)


async def _describe(database: TraceDatabase, count: int) -> dict[str, Any]:
    links = {
        "name": database.name,
        "flamegraph_url": flamegraph.url(database),
        "functions_url": database.ds.urls.table(database.name, "profile_function"),
        "unnamed_url": database.query_url("unnamed_frames"),
        "losses_url": database.query_url("data_loss"),
    }
    if database.is_busy:
        return {**links, "progress": await progress.state(database)}
    try:
        totals = (await database.execute(TOTALS)).first()
        rows = await database.execute(HOTTEST, {"event": totals["event"], "count": count})
        losses = list(await database.execute(LOSSES))
    except StillReading:
        return {**links, "progress": await progress.state(database)}
    except QueryInterrupted:
        return {**links, "error": "The summary took longer than sql_time_limit_ms allows."}
    except sqlite3.Error as error:
        return {**links, "error": str(error)}
    functions = [
        {**row, "url": database.query_url("callers", function=row["name"])} for row in rows
    ]
    return {**links, **totals, "functions": functions, "losses": losses}
