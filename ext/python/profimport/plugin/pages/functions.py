"""The selection's functions, by cost."""

from __future__ import annotations

from typing import TYPE_CHECKING

from datasette import Request, Response

from . import frame, search
from .view import View

if TYPE_CHECKING:
    from datasette.app import Datasette

FUNCTIONS = """
SELECT name, short_name(name) AS short_name, mapping_name,
  self_percent, self_weight, total_percent, total_weight
FROM profile_function(:samples, :inlined)
WHERE event IS :event{}
ORDER BY {} DESC LIMIT :rows
"""
FOUND = " AND name IN (SELECT value FROM json_each(:names))"
ROWS, MOST_ROWS = 100, 10_000


def rows_wanted(view: View, least: int = ROWS) -> int:
    return min(max(view.address.number("rows") or least, 1), MOST_ROWS)


async def page(datasette: Datasette, request: Request) -> Response:
    view = await (await View.open(datasette, request)).choose()
    if view.is_empty:
        return await frame.render(view, "functions")
    found, count = await search.find(view), rows_wanted(view)
    order = "total" if view.address.text("sort") == "total" else "self"
    sql = FUNCTIONS.format(FOUND if found else "", f"{order}_weight")
    given = {"names": found and found.names, "rows": count}
    rows = await view.rows(sql, **given)
    shown = view.shown(sql, **given)
    return await frame.render(
        view, "functions", shown, functions=rows, order=order, count=count, search=found
    )
