"""The processes or the threads to choose from, by name and one by one."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

from datasette import Request, Response

from .view import View

if TYPE_CHECKING:
    from datasette.app import Datasette

TASKS = """
WITH busy AS MATERIALIZED (
  SELECT {key}, sum(samples) AS samples, sum(weight) AS weight {source} GROUP BY {key})
SELECT id, name, {number} AS number, samples, weight
FROM busy JOIN {table} ON id = busy.{key} ORDER BY weight DESC, id
"""
MOST_CHOICES = 50


async def part(datasette: Datasette, request: Request) -> Response:
    view = await View.open(datasette, request)
    others = replace(view.filters, utid=(), thread=())
    if view.address.text("kind") == "thread":
        table, key, number = "thread", "utid", "tid"
    else:
        table, key, number = "process", "upid", "pid"
        others = replace(others, upid=(), process=())
    sql = TASKS.format(key=key, number=number, table=table, source=view.source(others))
    term = (view.address.text("q") or "").lower()
    tasks = [
        row
        for row in await view.plain_rows(sql)
        if term in f"{row['name']} {row['number']}".lower()
    ]
    counts = Counter(row["name"] for row in tasks)
    weights: Counter[str] = Counter()
    for row in tasks:
        if row["name"] and counts[row["name"]] > 1:
            weights[row["name"]] += row["weight"]
    return await view.render(
        "choices",
        table=table,
        key=key,
        names=[(name, counts[name], weight) for name, weight in weights.most_common(MOST_CHOICES)],
        tasks=tasks[:MOST_CHOICES],
        more=len(tasks[MOST_CHOICES:]),
    )
