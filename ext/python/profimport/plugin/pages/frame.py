"""What surrounds every page: the selection in words, and why it is empty if it is."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from typing import Any

from datasette import Response

from .. import causes, units
from .selection import Filters
from .view import View

NAMED_BY_ID = {
    "file": "SELECT id, path FROM trace_file",
    "upid": "SELECT id, printf('%s %d', coalesce(name, 'unnamed'), pid) FROM process",
    "utid": "SELECT id, printf('%s %d', coalesce(name, 'unnamed'), tid) FROM thread",
}
NOUNS = {"file": "file", "upid": "process", "utid": "thread"}
KINDS = "SELECT count(ts) > 0 AS time, count(upid) > 0 AS process, count(utid) > 0 AS thread FROM ("
KINDS += "SELECT * FROM profile_sample WHERE event = :name LIMIT 1000)"


@dataclass
class Chip:
    """One filter."""

    text: str
    without: dict[str, Any]  # The change of address that takes it away.
    fault: str | None = None


async def chips(view: View, filters: Filters, prefix: str = "") -> list[Chip]:
    found = []

    def add(name: str, value: Any, text: str, fault: str | None = None) -> None:
        others = [each for each in getattr(filters, name) if each != value]
        found.append(Chip(text, {prefix + name: others}, fault))

    for name, sql in NAMED_BY_ID.items():
        ids, noun = getattr(filters, name), NOUNS[name]
        among = f"{sql} WHERE id IN (SELECT value FROM json_each(:ids))"
        labels = dict(map(tuple, await view.rows(among, ids=json.dumps(ids)))) if ids else {}
        for each in ids:
            if each not in labels:
                add(name, each, f"{noun} #{each}", f"No {noun} has the id {each}.")
            else:
                label = await short_path(view, labels[each]) if name == "file" else labels[each]
                add(name, each, f"{noun} {label}")
    for tag in filters.tag:
        add("tag", tag, tag)
    for name in "process", "thread":
        for each in getattr(filters, name):
            add(name, each, f"every {name} {each}")
    if filters.start is not None or filters.end is not None:
        until = "the end" if filters.end is None else f"{filters.end:.10g} s"
        times = dict.fromkeys([f"{prefix}start", f"{prefix}end"])
        found.append(Chip(f"{filters.start or 0:.10g} s to {until}", times))
    return found


async def short_path(view: View, path: str, schema: str = "") -> str:
    """Without the folder that all the files share."""
    (ends,) = await view.rows(f"SELECT min(path), max(path) FROM {schema}trace_file")
    return path[os.path.commonprefix(list(ends)).rfind("/") + 1 :]


async def heading(view: View) -> str:
    """The event, its cost and the filters, as one line of text."""
    total = units.count(view.samples, "sample")
    if view.weight != view.samples or view.unit not in (None, "count"):
        total = f"{view.cost(view.weight)} in {total}"
    return ", ".join([f"{view.event}: {total}", *(c.text for c in await chips(view, view.filters))])


async def why_empty(view: View, filters: Filters) -> str:
    if not view.events:
        may_see = await view.database.shows(view.request.actor, "symbol_file")
        missing = await causes.missing_files(view.database) if may_see else None
        return f"This trace has no stack samples. {missing or 'What it has is in its tables.'}"
    if not view.totals:
        names = ", ".join(each["event"] for each in view.events)
        return f"The trace has no event “{view.event}”. It has {names}."
    if faults := [each.fault for each in await chips(view, filters) if each.fault]:
        return " ".join(faults)
    for name, condition in filters.conditions(view.database.is_set).items():
        if await view.plain_rows(f"SELECT 1 {view.source(Filters())} AND {condition} LIMIT 1"):
            continue
        if name != "seconds":
            return f"The chosen {name} have no samples of {view.event}."
        if not (await view.rows(KINDS, name=view.event))[0]["time"]:
            return f"The samples of {view.event} have no times."
        (row,) = await view.rows("SELECT max(end_ts - start_ts) / 1e9 FROM trace_bounds")
        return f"No sample of {view.event} lies in those seconds. The trace lasts {row[0]:.10g} s."
    return "Each filter has samples, but no sample passes them all."


async def render(view: View, template: str, sql: str | None = None, **context: Any) -> Response:
    """`sql` is the statement behind the page."""
    datasette, actor = view.database.ds, view.request.actor
    may_run_sql = await datasette.permission_allowed(
        actor, "execute-sql", view.database.name, default=True
    )
    return await view.render(
        template,
        chips=await chips(view, view.filters),
        kinds=(await view.rows(KINDS, name=view.event))[0],
        why_empty=await why_empty(view, view.filters) if view.is_empty else None,
        sql=sql,
        may_run_sql=may_run_sql,
        **context,
    )
