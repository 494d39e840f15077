"""The files of a set, and their tags, to filter by."""

from __future__ import annotations

import json
from collections import Counter
from typing import TYPE_CHECKING

from datasette import Request, Response

from . import frame
from .functions import rows_wanted
from .selection import Filters
from .view import View

if TYPE_CHECKING:
    from datasette.app import Datasette

FILES = "SELECT id, path, format, size, tags, start_time, error FROM trace_file"
MOST_TAGS = 200


async def page(datasette: Datasette, request: Request) -> Response:
    view = await (await View.open(datasette, request)).choose()
    costs = f"SELECT trace_file_id, sum(weight) {view.source(Filters())} GROUP BY 1"
    weights = dict(map(tuple, await view.plain_rows(costs)))
    term = (view.address.text("search") or "").lower()
    files = [
        {**row, "weight": weights.get(row["id"], 0), "tags": json.loads(row["tags"] or "{}")}
        for row in await view.rows(FILES)
    ]
    tag_files: Counter[str] = Counter()
    tag_weights: Counter[str] = Counter()
    for file in files:
        for key, value in file["tags"].items():
            tag_files[f"{key}={value}"] += 1
            tag_weights[f"{key}={value}"] += file["weight"]
    # Those that could not be read come first, or nobody would see them among thousands.
    found = sorted(
        (file for file in files if term in file["path"].lower()),
        key=lambda file: (not file["error"], -file["weight"]),
    )
    shown = found[: rows_wanted(view)]
    for file in shown:
        file["path"] = await frame.short_path(view, file["path"])
    return await frame.render(
        view,
        "files",
        costs,
        files=shown,
        found=len(found),
        whole=sum(weights.values()),
        tags=sorted(
            (tag, tag_files[tag], sum_) for tag, sum_ in tag_weights.most_common(MOST_TAGS)
        ),
        tag_count=len(tag_files),
    )
