"""The selection's slices: how long they took, by name and one by one, and slow against fast."""

from __future__ import annotations

import sqlite3
from typing import TYPE_CHECKING, Any

from datasette import Request, Response

from .. import figures
from ..selection import CHOOSING, FILES, SLICES, TIMES, Selection, Sql
from . import frame
from .aliases import THREAD_KEY
from .view import Refused, View

if TYPE_CHECKING:
    from datasette.app import Datasette

TABLES = ("slice", "profile_slice", "profile_slice_name", "profile_slice_histogram")
IS_FOUND = "\n  WHERE name_matches(:term, name)"
NAMES = "SELECT *, pattern FROM profile_slice_name(:samples){} ORDER BY {} DESC"
ORDERS = {
    "count": "Count",
    "sum_dur": "Sum",
    "median_dur": "Median",
    "p99_dur": "p99",
    "max_dur": "Slowest",
}
SLOWEST = f"""
SELECT c.slice_id, c.name, c.dur, c.is_unfinished, c.ts - b.start_ts AS since_start, s.args,
  {THREAD_KEY} AS thread, coalesce(t.name, p.name) AS task, coalesce(t.tid, p.pid) AS number, f.path
FROM (
  SELECT *, is_unfinished FROM profile_slice(:samples){{}}
  ORDER BY is_unfinished, dur DESC, slice_id LIMIT :rows
) c CROSS JOIN slice s ON s.id = c.slice_id
CROSS JOIN trace_bounds b ON b.trace_file_id = c.trace_file_id
CROSS JOIN trace_file f ON f.id = c.trace_file_id
LEFT JOIN thread t ON t.id = c.utid LEFT JOIN process p ON p.id = c.upid
ORDER BY c.is_unfinished, c.dur DESC, c.slice_id
"""
BINS = """
SELECT from_dur, to_dur, count, replace(format_cost(from_dur, 'nanoseconds'), ',', '') AS slower,
  to_dur > shortest AND from_dur <= longest AS is_chosen
FROM profile_slice_histogram(:all), (
  SELECT min(dur) AS shortest, max(dur) AS longest
  FROM profile_slice(:samples) WHERE NOT is_unfinished)
ORDER BY from_dur
"""
CONTRAST = "slow_and_fast"  # The ready query.
ROWS = 12


async def page(datasette: Datasette, request: Request) -> Response:
    view = await View.open(datasette, request, *TABLES)
    term, order = view.term("find"), view.address.text("sort") or ""
    order = order if order in ORDERS else "sum_dur"
    chosen, found = view.selection.only(*CHOOSING), IS_FOUND if term else ""
    given = {"samples": chosen.sql(None), "term": term}
    sql = view.written(SLOWEST.format(found), rows=view.rows_wanted(ROWS), **given)
    try:
        context = {
            "names": await view.rows(NAMES.format(found, order), **given),
            "slowest": await view.rows(sql),
        }
        if not term:
            unbounded = chosen.without("slower", "faster").sql(None)
            context["bins"] = await view.rows(BINS, all=unbounded, **given)
        # The functions of all slices together say little, unless they are of one kind.
        contrast = await _contrast(view) if chosen.only(*SLICES) and not term else {}
    except Refused as error:
        return await frame.render(view, "slices", fault=error.message)
    return await frame.render(
        view,
        "slices",
        sql,
        orders=ORDERS,
        order=order,
        name_count=view.rows_wanted(ROWS, "names"),
        slice_url=lambda row: _slice_url(view, row),
        **context,
        **contrast,
    )


async def _contrast(view: View) -> dict[str, Any]:
    others = view.selection.without("slower")
    slower = next(iter(view.selection.values("slower")), None)
    query = view.database.queries[CONTRAST]["sql"]
    sql = view.written(query, selection=others.sql(view.event), slice=None, slower=slower)
    rows = await view.rows(Sql(sql)) if view.whole else []
    if not (rows and rows[0]["slow_slices"] and rows[0]["fast_slices"]):
        return {}
    slower = rows[0]["slower"]
    named = {"slice": rows[0]["slice"]} if rows[0]["slice"] else {}
    fast = others.without("faster", *named) + Selection((("faster", slower), *named.items()))
    return {
        "contrast": rows[0],
        "beyond": [row for row in rows if row["self_beyond"] > 0][:ROWS],
        "compare_url": view.baseline_url(fast, slower=slower, shares=1, **named),
    }


def _slice_url(view: View, row: sqlite3.Row) -> str:
    """Its time on its thread. Only its id tells where a slice without a thread counts."""
    start = row["since_start"]
    changes: dict[str, Any] = dict.fromkeys([*SLICES, *FILES, "zoom", "skip", "lane"])
    changes |= dict(zip(TIMES, map(figures.time, (start, start + row["dur"]))))
    changes |= {"thread": row["thread"], "file": row["path"] if view.database.is_set else None}
    if row["thread"] is None:
        changes["slice"] = row["slice_id"]
    return view.url("flamegraph", **changes)
