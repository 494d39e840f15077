"""The flame graph page, and the image that it shows."""

from __future__ import annotations

import math
import sqlite3
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from datasette import Forbidden, NotFound, Request, Response
from datasette.database import QueryInterrupted
from datasette.utils.asgi import BadRequest
from datasette.views.base import DatasetteError

from .database import StillReading, TraceDatabase, requested_database

if TYPE_CHECKING:
    from datasette.app import Datasette

# The page shows something of each of these, so a visitor must be allowed to see them all.
TABLES = (
    "profile_flamegraph",
    "profile_function",
    "stack_sample",
    "process",
    "thread",
    "trace_bounds",
)
# The image needs its own script and style, and nothing else: not even this site's cookies.
IMAGE_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "sandbox allow-scripts allow-modals"
)
MOST_CHOICES = 200

SAMPLES = "SELECT event, upid, utid, ts, callsite_id, weight FROM stack_sample"
CONDITIONS = {
    "event": "event = :event",
    "upid": "upid = :upid",
    "utid": "utid = :utid",
    "start": "ts >= (SELECT start_ts + CAST(:start * 1e9 AS INTEGER) FROM trace_bounds)",
    "end": "ts < (SELECT start_ts + CAST(:end * 1e9 AS INTEGER) FROM trace_bounds)",
}


@dataclass
class Filters:
    """The query string. Times are seconds from the start of the trace."""

    event: str | None
    upid: int | None
    utid: int | None
    start: float | None
    end: float | None
    inlined: int | None

    @classmethod
    def of(cls, request: Request) -> Filters:
        def number(name: str, kind: type) -> Any:
            text = request.args.get(name, "").strip()
            if not text:
                return None
            try:
                value = kind(text)
            except ValueError:
                value = math.nan
            if not abs(value) < 2**32:
                raise BadRequest(f"{name} must be a number below 2^32")
            return value

        return cls(
            request.args.get("event") or None,
            number("upid", int),
            number("utid", int),
            number("start", float),
            number("end", float),
            1 if number("inlined", int) else None,
        )

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def sql(self) -> str:
        names = [name for name in CONDITIONS if name in self.given()]
        where = " AND ".join(CONDITIONS[name] for name in names) or "true"
        inlined = self.inlined or 0
        if set(names) <= {"event"}:
            return f"SELECT svg FROM profile_flamegraph(NULL, {inlined}) WHERE {where}"
        return (
            "SELECT svg FROM profile_flamegraph((\n"
            "  SELECT sample_set(callsite_id, weight)\n"
            f"  FROM ({SAMPLES})\n"
            f"  WHERE {where}), {inlined})"
        )


def url(database: TraceDatabase, suffix: str = "", **filters: Any) -> str:
    query = urlencode({name: value for name, value in filters.items() if value is not None})
    return f"{database.ds.urls.database(database.name)}/-/flamegraph{suffix}" + (
        query and f"?{query}"
    )


async def is_visible(database: TraceDatabase, actor: Any) -> bool:
    if not database.has(*TABLES):
        return False
    try:
        for table in TABLES:
            await database.ds.ensure_permissions(
                actor,
                [
                    ("view-table", (database.name, table)),
                    ("view-database", database.name),
                    "view-instance",
                ],
            )
    except Forbidden:
        return False
    return True


async def page(datasette: Datasette, request: Request) -> Response:
    database, filters, events = await _prepare(datasette, request)
    processes = await _rows(
        database,
        f"""SELECT upid AS id, name, pid AS number, samples FROM (
              SELECT upid, count(*) AS samples FROM ({SAMPLES}) WHERE event = :event GROUP BY upid)
            JOIN process USING (upid) ORDER BY upid = :upid DESC, samples DESC
            LIMIT {MOST_CHOICES}""",
        filters,
    )
    threads = await _rows(
        database,
        f"""SELECT utid AS id, name, tid AS number, samples FROM (
              SELECT utid, count(*) AS samples FROM ({SAMPLES})
              WHERE event = :event AND (:upid IS NULL OR upid = :upid) GROUP BY utid)
            JOIN thread USING (utid) ORDER BY utid = :utid DESC, samples DESC
            LIMIT {MOST_CHOICES}""",
        filters,
    )
    bounds = await _rows(database, "SELECT (end_ts - start_ts) / 1e9 FROM trace_bounds", filters)
    query = urlencode({"sql": filters.sql(), **filters.given()})
    context = {
        "database": database.name,
        "filters": filters,
        "events": events,
        "processes": processes,
        "threads": threads,
        "seconds": bounds[0][0] if bounds else None,
        "has_samples": await _svg(database, filters) is not None,
        "page_url": url(database),
        "image_url": url(database, ".svg", **filters.given()),
        "sql_url": f"{datasette.urls.database(database.name)}?{query}",
    }
    html = await datasette.render_template("profimport_flamegraph.html", context, request)
    return Response.html(html)


async def image(datasette: Datasette, request: Request) -> Response:
    database, filters, _ = await _prepare(datasette, request)
    svg = await _svg(database, filters)
    if svg is None:
        raise NotFound("No samples match")
    headers = {"Content-Security-Policy": IMAGE_POLICY}
    return Response(svg, headers=headers, content_type="image/svg+xml; charset=utf-8")


async def _prepare(
    datasette: Datasette, request: Request
) -> tuple[TraceDatabase, Filters, list[str]]:
    """The database, the filters and the trace's events, of which the first is the default."""
    database = requested_database(datasette, request)
    if not database.has(*TABLES):
        raise NotFound("A flame graph needs all the tables of a trace")
    if not await is_visible(database, request.actor):
        raise Forbidden("view-table")
    filters = Filters.of(request)
    # Inlined frames need the debug information that profile_line reads.
    await database.require(["profile_function", *(["profile_line"] if filters.inlined else [])])
    rows = await _rows(database, "SELECT DISTINCT event FROM profile_function", filters)
    events = [row[0] for row in rows]
    if filters.event is None and events:
        filters.event = events[0]
    return database, filters, events


async def _svg(database: TraceDatabase, filters: Filters) -> str | None:
    rows = await _rows(database, filters.sql(), filters)
    return str(rows[0][0]) if rows else None


async def _rows(database: TraceDatabase, sql: str, filters: Filters) -> list[sqlite3.Row]:
    try:
        return list(await database.execute(sql, asdict(filters)))
    except StillReading:
        raise
    except QueryInterrupted as error:
        message = "The flame graph took longer than the setting sql_time_limit_ms allows."
        raise DatasetteError(message, title="SQL Interrupted", status=400) from error
    except sqlite3.Error as error:
        raise DatasetteError(str(error), title="Cannot read the trace") from error
