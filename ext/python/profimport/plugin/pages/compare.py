"""The selection against a baseline: the trace that --old names, or another selection."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from datasette import NotFound, Request, Response

from .. import units
from ..database import BOTH, OLD_FUNCTIONS
from . import frame
from .flamegraph import dressed
from .functions import rows_wanted
from .selection import BASELINE, BASELINE_FILTERS, FILTERS, Filters
from .view import SAMPLE_SET, Computed, View, image_response

if TYPE_CHECKING:
    from datasette.app import Datasette

TABLES = ("profile_diff", "profile_diff_flamegraph")
CHANGES = """
SELECT *, short_name(name) AS short_name
FROM {}profile_diff(:before, :after, :by, :shares)
WHERE self_change != 0
"""
IMAGE = "SELECT svg FROM {}profile_diff_flamegraph(:before, :after, :inlined, :shares)"
OLD_EVENTS = f"SELECT DISTINCT event FROM {OLD_FUNCTIONS}"
ROWS = 20


@dataclass
class Side:
    title: str
    samples: int
    weight: int
    chosen: Computed
    schema: str  # Of the tables that take it, with its dot.


async def _in_both(view: View, filters: Filters, schema: str) -> Filters:
    """The same samples of that schema, by their ids in BOTH."""
    pairs = (
        f"SELECT own.id, f.id FROM {schema}.trace_file own JOIN {BOTH}.trace_file f USING (path)"
    )
    files = dict(map(tuple, await view.rows(pairs)))

    def moved(ids: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(files.get(each >> 32, -1) << 32 | each & 0xFFFFFFFF for each in ids)

    chosen = tuple(files.get(each, -1) for each in filters.file) or tuple(files.values())
    return replace(filters, file=chosen, upid=moved(filters.upid), utid=moved(filters.utid))


async def _side(view: View, filters: Filters, schema: str | None = None) -> Side:
    """With a schema, its sample set is one of BOTH."""
    if schema:
        source = view.source(await _in_both(view, filters, schema), f"{BOTH}.")
    else:
        source = view.source(filters)
    (totals,) = await view.plain_rows(f"SELECT {SAMPLE_SET}, sum(samples), sum(weight) {source}")
    table = f"{schema}.trace_file" if schema else "trace_file"
    paths = [row[0] for row in await view.rows(f"SELECT path FROM {table}")]
    # Its folder tells a file from another of the same name.
    name = "/".join(os.path.commonpath(paths).split("/")[-1 if len(paths) > 1 else -2 :])
    title = ", ".join([name, *(chip.text for chip in await frame.chips(view, filters))])
    chosen = Computed(totals[0], f"(\n  SELECT {SAMPLE_SET}\n  {source})")
    return Side(title, totals[1] or 0, totals[2] or 0, chosen, f"{BOTH}." if schema else "")


async def _sides(view: View) -> tuple[Side, Side] | str | None:
    """Or why there is nothing to compare; None if no baseline is chosen."""
    baseline, schema = Filters.of(view.address, BASELINE), None
    if not any(view.address.text(name) for name in BASELINE_FILTERS):
        if not view.database.has_old:
            return None
        await view.database.require([OLD_FUNCTIONS, f"{BOTH}.profile_function"])
        theirs = [row[0] for row in await view.rows(OLD_EVENTS)]
        ours = [each["event"] for each in view.events]
        shared = [each for each in ours if each in theirs]
        if shared and not view.address.text("event"):
            view.take_event(shared[0])
        if view.event not in theirs:
            lack = f"The old trace has no {view.event}" if shared else "The traces share no event"
            return (
                f"{lack}: the old one has {', '.join(theirs) or 'none'}, "
                f"and this one {', '.join(ours) or 'none'}."
            )
        # Ids mean nothing in another trace, and names and seconds do.
        baseline, schema = replace(view.filters, file=(), upid=(), utid=()), "old"
    before = await _side(view, baseline, schema)
    after = await _side(view, view.filters, schema and "main")
    if not (before.samples or before.weight):
        cause = "" if schema else await frame.why_empty(view, baseline)
        return f"The baseline ({before.title}) has no samples. {cause}"
    return before, after


def _given(view: View, before: Side, after: Side) -> dict[str, Any]:
    shares = int(bool(view.address.number("shares")))
    return {"before": before.chosen, "after": after.chosen, "shares": shares}


async def page(datasette: Datasette, request: Request) -> Response:
    view = await View.open(datasette, request, *TABLES)
    sides = await _sides(view)
    await view.choose()
    pinned = {BASELINE + name: view.address.texts(name) for name in FILTERS}
    context: dict[str, Any] = {
        "pin_url": view.url(None, base=1, **pinned),
        "unpin_url": view.url(None, **dict.fromkeys(BASELINE_FILTERS)),
    }
    if not isinstance(sides, tuple) or view.is_empty:
        fault = sides if isinstance(sides, str) else None
        return await frame.render(view, "compare", fault=fault, **context)
    by = view.address.text("by")
    given = {**_given(view, *sides), "by": by if by in ("call", "line") else "function"}
    if by == "line":
        await view.database.require([f"{sides[0].schema}profile_line"])
    term = (view.address.text("search") or "").lower()
    # A call has a total cost and no self cost.
    cost = "total" if by == "call" else "self"
    sql = CHANGES.format(sides[0].schema).replace("self_", f"{cost}_")
    rows = [row for row in await view.rows(sql, **given) if term in row["name"].lower()]
    rows.sort(key=lambda row: -abs(row[f"{cost}_change"]))

    def amount(value: float) -> str:
        return f"{value:.2f}%" if given["shares"] else units.cost(value, view.unit)

    return await frame.render(
        view,
        "compare",
        view.shown(sql, **given),
        sides=sides,
        by=given["by"],
        shares=given["shares"],
        cost=cost,
        grown=[row for row in rows if row[f"{cost}_change"] > 0],
        shrunk=[row for row in rows if row[f"{cost}_change"] < 0],
        count=rows_wanted(view, ROWS),
        amount=amount,
        greatest=rows[0][f"{cost}_change"] if rows else 0,
        **context,
    )


async def image(datasette: Datasette, request: Request) -> Response:
    return image_response((await _drawn(datasette, request))[1])


async def part(datasette: Datasette, request: Request) -> Response:
    """A frame as high as the image."""
    view, svg = await _drawn(datasette, request)
    return await view.render("difference", height=re.findall(r'height="(\d+)"', svg[:500])[0])


async def _drawn(datasette: Datasette, request: Request) -> tuple[View, str]:
    view = await View.open(datasette, request, *TABLES)
    sides = await _sides(view)
    if not isinstance(sides, tuple):
        raise NotFound(sides or "No baseline is chosen")
    ((svg,),) = await view.rows(IMAGE.format(sides[0].schema), **_given(view, *sides))
    heading = f"{view.event}: from {sides[0].title} to {sides[1].title}"
    return view, dressed(svg, heading, view.address.text("search"))
