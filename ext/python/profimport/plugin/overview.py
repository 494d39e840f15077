"""A trace's first screen: its hottest functions, and whatever makes them less than the truth."""

from __future__ import annotations

import sqlite3
from typing import Any

from datasette import Request
from datasette.database import QueryInterrupted
from datasette.views.base import DatasetteError

from . import causes, progress, units
from .database import StillReading, TraceDatabase
from .pages.view import EVENTS, TABLES, page_url

# An unnamed frame is `[unknown]`, or its mapping's base name in brackets.
UNNAMED = """
SELECT mapping_name, self_percent FROM profile_function
WHERE event = :event AND self_weight != 0 AND (name = '[unknown]' OR name GLOB '[[]*]'
  AND instr(mapping_name, substr(name, 2, length(name) - 2)))
"""
HOTTEST = """
SELECT name, short_name(name) AS short_name, mapping_name, self_percent, total_percent
FROM profile_function WHERE event = :event AND self_weight != 0 LIMIT :count
"""
LOSSES = """
SELECT name, sum(value) AS count FROM stats WHERE severity != 'info' AND value != 0
GROUP BY name ORDER BY count DESC
"""
FILES = "SELECT count(*), total(status != 'ok') FROM trace_file"
SECONDS = "SELECT (end_ts - start_ts) / 1e9 FROM trace_bounds"
FUNCTIONS_SHOWN = 10
# Less unnamed code than this, in percent, is not worth a warning.
TOLERATED_UNNAMED = 5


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
        traces=[await _describe(each, count, request.args.get("event")) for each in shown],
        metadata=metadata,
        named=page is None,
        units=units,
    )
    return {**metadata, "description_html": html}


async def _is_visible(database: TraceDatabase, request: Request) -> bool:
    return await database.shows(request.actor, "stats", "symbol_file", *TABLES)


async def _describe(database: TraceDatabase, count: int, event: str | None) -> dict[str, Any]:
    def url(page: str, **arguments: str) -> str:
        return page_url(database, page, list(arguments.items()))

    links = {
        "name": database.name,
        "url": url,
        "page_url": database.ds.urls.database(database.name),
        "has_old": database.has_old,
        "unnamed_url": database.query_url("unnamed_frames"),
        "losses_url": database.query_url("data_loss"),
    }
    try:
        if not database.is_busy:
            return {**links, **await _summary(database, count, event)}
    except StillReading:
        pass
    except QueryInterrupted:
        return {**links, "error": "The summary took longer than sql_time_limit_ms allows."}
    except DatasetteError as error:
        return {**links, "error": error.message}
    except sqlite3.Error as error:
        return {**links, "error": str(error)}
    return {**links, "progress": await progress.state(database)}


async def _summary(database: TraceDatabase, count: int, wanted: str | None) -> dict[str, Any]:
    events = await database.ask(EVENTS)
    found: dict[str, Any] = {"events": events, "losses": await database.ask(LOSSES)}
    if database.is_set:
        ((found["files"], found["bad_files"]),) = await database.ask(FILES)
    else:
        found["seconds"] = (await database.ask(SECONDS))[0][0]
    if not events:
        return {**found, "missing": await causes.missing_files(database)}
    event = next((each for each in events if each["event"] == wanted), events[0])
    unnamed = await database.ask(UNNAMED, {"event": event["event"]})
    unnamed_percent = sum(share or 0 for _, share in unnamed)
    if unnamed_percent >= TOLERATED_UNNAMED:
        found["unnamed_percent"] = unnamed_percent
        worst = {name for name, share in unnamed if share >= unnamed_percent / 10}
        found["missing"] = await causes.missing_files(database, worst)
    functions = await database.ask(HOTTEST, {"event": event["event"], "count": count})
    return {**found, "event": event, "functions": functions}
