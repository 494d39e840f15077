"""The flame graph page, and the image that it saves."""

from __future__ import annotations

from typing import TYPE_CHECKING

from datasette import NotFound, Request, Response

from . import frame, graph, search
from .view import View, image_response

if TYPE_CHECKING:
    from datasette.app import Datasette

IMAGE = """SELECT svg
FROM profile_flamegraph(:samples, :inlined, :inverted, :root, :skip, :heading, :term)"""


async def page(datasette: Datasette, request: Request) -> Response:
    view = await View.open(datasette, request)
    if view.is_empty:
        return await frame.render(view, "flamegraph")
    found = await search.find(view)
    drawn = await graph.load(view, found, _is_inverted(view))
    return await frame.render(view, "flamegraph", drawn.sql, graph=drawn, search=found)


async def image(datasette: Datasette, request: Request) -> Response:
    """With the selection in its heading, and zoomed and searched as the page is."""
    view = await View.open(datasette, request)
    if view.is_empty:
        raise NotFound(f"No samples match. {await frame.why_empty(view, view.selection)}")
    heading = await frame.heading(view) + (", inverted" if _is_inverted(view) else "")
    root, skip = "", 0
    if view.address.text("zoom") or view.address.number("skip"):
        drawn = await graph.load(view, None, _is_inverted(view))
        root, skip = drawn.data["root"], drawn.data["skip"]
        if root or skip:
            heading = f"{_zoomed_part(view, drawn, skip)} of {heading}"
    given = {"root": root, "skip": skip, "heading": heading, "term": view.term()}
    ((svg,),) = await view.rows(IMAGE, inverted=int(_is_inverted(view)), **given)
    return image_response(svg)


def _zoomed_part(view: View, drawn: graph.Graph, skip: int) -> str:
    top = drawn.zoomed or drawn.rows[0]
    name, weight = top["label"] or "all", top["total_weight"]
    if skip:
        name = f"{max(top['children'] - skip, 0):,} more under {name}"
        below = [row for row in drawn.rows if row["depth"] == top["depth"] + 1]
        weight = top["narrow_weight"] + sum(row["total_weight"] for row in below)
    return f"{name}: {view.cost(weight)}, {view.percent(weight):.2f}%"


def _is_inverted(view: View) -> bool:
    return bool(view.address.number("inverted"))
