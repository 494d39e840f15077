"""The flame graph page, and the image that it shows."""

from __future__ import annotations

import math
import re
import sqlite3
from dataclasses import asdict, astuple, dataclass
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
    "heap_profile_allocation",
    "spe_record",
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

# The rows that the analyses sum for an event, by the pattern of its name. The first match counts.
HEAP = """SELECT heap_name || ' {}' AS event, upid, NULL AS utid, ts, callsite_id, size AS weight
        FROM heap_profile_allocation"""
SPE = """SELECT '{}' AS event, upid, utid, ts, callsite_id, {} AS weight
        FROM spe_record LEFT JOIN thread USING (utid)"""
SAMPLES = {
    ".* allocated": HEAP.format("allocated") + " WHERE size > 0",
    ".* unreleased": HEAP.format("unreleased"),
    "arm_spe": SPE.format("arm_spe", 1),
    "arm_spe_latency": SPE.format("arm_spe_latency", "total_latency") + " WHERE weight NOT NULL",
    ".*": "SELECT event, upid, utid, ts, callsite_id, weight FROM stack_sample",
}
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

    def samples(self) -> str:
        return next(SAMPLES[key] for key in SAMPLES if re.fullmatch(key, self.event or "", re.S))

    def sql(self, columns: str, analysis: str) -> str:
        names = [name for name in CONDITIONS if name in self.given()]
        where = " AND ".join(CONDITIONS[name] for name in names) or "true"
        inlined = self.inlined or 0
        if set(names) <= {"event"}:
            return f"SELECT {columns} FROM {analysis}(NULL, {inlined}) WHERE {where}"
        return (
            f"SELECT {columns} FROM {analysis}((\n"
            "  SELECT sample_set(callsite_id, weight)\n"
            f"  FROM ({self.samples()})\n"
            f"  WHERE {where}), {inlined})"
        )


def url(database: TraceDatabase, suffix: str = "", **filters: Any) -> str:
    query = urlencode({name: value for name, value in filters.items() if value is not None})
    return f"{database.ds.urls.database(database.name)}/-/flamegraph{suffix}" + (
        query and f"?{query}"
    )


async def page(datasette: Datasette, request: Request) -> Response:
    database, filters, events = await _prepare(datasette, request)
    svg = await _svg(database, filters)
    height = svg and re.search(r'height="(\d+)"', svg)
    timed = f"""SELECT (end_ts - start_ts) / 1e9 FROM trace_bounds WHERE EXISTS (
                  SELECT 1 FROM ({filters.samples()}) WHERE event = :event AND ts NOT NULL)"""
    bounds = await _rows(database, timed, filters)

    def sql_url(columns: str, analysis: str) -> str:
        query = urlencode({"sql": filters.sql(columns, analysis), **filters.given()})
        return f"{datasette.urls.database(database.name)}?{query}"

    context = {
        "database": database.name,
        "filters": filters,
        "events": events,
        "processes": await _tasks(database, filters, "process", "upid", "pid", "true"),
        "threads": await _tasks(
            database, filters, "thread", "utid", "tid", ":upid IS NULL OR upid = :upid"
        ),
        "seconds": bounds[0][0] if bounds else None,
        "height": height and height[1],
        "may_run_sql": await datasette.permission_allowed(
            request.actor, "execute-sql", database.name, default=True
        ),
        "page_url": url(database),
        "image_url": url(database, ".svg", **filters.given()),
        "sql_url": sql_url("svg", "profile_flamegraph"),
        "functions_url": sql_url(
            "self_percent, total_percent, name, mapping_name", "profile_function"
        ),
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
    if not await database.shows(request.actor, *TABLES):
        raise Forbidden("view-table")
    filters = Filters.of(request)
    # Inlined frames need the debug information that profile_line reads.
    await database.require(["profile_function", *(["profile_line"] if filters.inlined else [])])
    rows = await _rows(database, "SELECT DISTINCT event FROM profile_function", filters)
    events = [row[0] for row in rows]
    if filters.event is None and events:
        filters.event = events[0]
    return database, filters, events


async def _tasks(
    database: TraceDatabase, filters: Filters, table: str, key: str, number: str, where: str
) -> list[sqlite3.Row]:
    """The busiest processes or threads, after the chosen one, which may have no samples."""
    sql = f"""WITH busy AS (SELECT {key}, count(*) AS samples FROM ({filters.samples()})
                            WHERE event = :event AND ({where}) GROUP BY {key})
              SELECT {key} AS id, name, {number} AS number, coalesce(samples, 0) AS samples
              FROM {table} LEFT JOIN busy USING ({key}) WHERE samples OR {key} = :{key}
              ORDER BY {key} = :{key} DESC, samples DESC LIMIT {MOST_CHOICES}"""
    return await _rows(database, sql, filters)


async def _svg(database: TraceDatabase, filters: Filters) -> str | None:
    key, known = astuple(filters), database.last_graph
    if key in known:
        return known[key]
    rows = await _rows(database, filters.sql("svg", "profile_flamegraph"), filters)
    known.clear()
    known[key] = str(rows[0][0]) if rows else None
    return known[key]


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
