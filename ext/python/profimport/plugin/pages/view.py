"""What all pages start from: a request's database and selection, and queries about those."""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from datasette import Forbidden, NotFound, Request, Response
from datasette.database import QueryInterrupted
from datasette.views.base import DatasetteError

from .. import units
from ..database import StillReading, TraceDatabase, requested_database
from .selection import PARAMETERS, Address, Filters, Pairs, literal

if TYPE_CHECKING:
    from datasette.app import Datasette

# The pages show something of each of these, so a visitor must be allowed to see them all.
TABLES = (
    "profile_flamegraph",
    "profile_function",
    "profile_sample",
    "profile_zoom",
    "stack_sample",
    "heap_profile_allocation",
    "spe_record",
    "process",
    "thread",
    "trace_bounds",
    "trace_file",
)
EVENTS = """
SELECT event, unit, sum(self_samples) AS samples, sum(self_weight) AS weight
FROM profile_function GROUP BY event ORDER BY min(rowid)
"""
SHORT_NAMES = "SELECT value, short_name(value) FROM json_each(:names)"
SAMPLE_SET = "sample_set(callsite_id, weight, samples, unit)"
PART_PARAMETERS = ("of", "kind", "q")
# An image needs its own script and style, and nothing else: not even this site's cookies.
IMAGE_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "sandbox allow-scripts allow-modals"
)


@dataclass(frozen=True)
class Computed:
    """A parameter that an earlier query gave. `sql` stands for it where a statement is shown."""

    value: Any
    sql: str


def page_url(database: TraceDatabase, page: str, pairs: Pairs | None = None) -> str:
    query = f"?{urlencode(pairs)}" if pairs else ""
    return f"{database.ds.urls.database(database.name)}/-/{page}{query}"


def image_response(svg: str) -> Response:
    headers = {"Content-Security-Policy": IMAGE_POLICY}
    return Response(svg, headers=headers, content_type="image/svg+xml; charset=utf-8")


class View:
    """Its statements choose the selected samples with `(:samples, :inlined)` and `:event`."""

    def __init__(self, database: TraceDatabase, request: Request) -> None:
        self.database, self.request = database, request
        self.address = Address(request)
        self.page = request.path.rpartition("/-/")[2]
        if self.page.startswith("part/"):
            # Its links are those of the page that it is a part of.
            host = self.address.text("of") or ""
            self.page = host if host.isalpha() else "flamegraph"
        self.filters = Filters.of(self.address)
        inlined = self.address.number("inlined")
        self.inlined = None if inlined is None else int(bool(inlined))
        self.event = self.address.text("event")
        self.events: list[sqlite3.Row] = []
        self.unit: str | None = None
        self.samples = self.weight = 0
        self._chosen: dict[str, Any] = {}

    @classmethod
    async def open(cls, datasette: Datasette, request: Request, *tables: str) -> View:
        """Checks that the visitor may see the pages and `tables`, and waits for the trace."""
        database = requested_database(datasette, request)
        if not database.has(*TABLES, *tables):
            raise NotFound("This page needs all the tables of a trace")
        if not await database.shows(request.actor, *TABLES, *tables):
            raise Forbidden("view-table")
        view = cls(database, request)
        # Inlined frames need the debug information that profile_line reads.
        await database.require(["profile_function", *(["profile_line"] if view.inlined else [])])
        view.events = await view.rows(EVENTS)
        view.take_event(view.event or (view.events[0]["event"] if view.events else None))
        return view

    def take_event(self, event: str | None) -> None:
        self.event = event
        self.unit = self.totals["unit"] if self.totals else None

    @property
    def totals(self) -> sqlite3.Row | None:
        """Of the whole event. None if the trace does not have it."""
        return next((each for each in self.events if each["event"] == self.event), None)

    async def choose(self) -> View:
        """Finds the selected samples, which the analyses need."""
        if self.filters == Filters():
            self._chosen = {"samples": None, "event": self.event}
            totals = self.totals
        else:
            source = self.source(self.filters)
            columns = f"{SAMPLE_SET}, sum(samples) AS samples, sum(weight) AS weight"
            (totals,) = await self.plain_rows(f"SELECT {columns} {source}")
            chosen = Computed(totals[0], f"(\n  SELECT {SAMPLE_SET}\n  {source})")
            self._chosen = {"samples": chosen, "event": None}
        if totals:
            self.samples, self.weight = totals["samples"] or 0, totals["weight"] or 0
        return self

    @property
    def is_empty(self) -> bool:
        return not (self.samples or self.weight)

    def source(self, filters: Filters, schema: str = "") -> str:
        """The FROM and WHERE that give the event's samples."""
        conditions = filters.conditions(self.database.is_set or bool(schema), schema)
        # Where two units share an event's name, the analyses add the unit to it.
        is_renamed = (self.event or "").endswith(f" ({self.unit})")
        name = literal(self.event)
        event = (
            f"{name} IN (event, event || ' (' || unit || ')')" if is_renamed else f"event = {name}"
        )
        where = "\n    AND ".join([event, *conditions.values()])
        return f"FROM {schema}profile_sample s\n  WHERE {where}"

    def _parameters(self, given: dict[str, Any]) -> dict[str, Any]:
        return {**self._chosen, "inlined": self.inlined, **given}

    def shown(self, sql: str, **given: Any) -> str:
        """The statement without parameters, as it would run in any SQLite."""
        parameters = self._parameters(given)

        def written(match: re.Match[str]) -> str:
            value = parameters[match[1]]
            return value.sql if isinstance(value, Computed) else literal(value)

        return re.sub(r":(\w+)", written, sql.strip())

    async def rows(self, sql: str, **given: Any) -> list[sqlite3.Row]:
        values = {
            name: value.value if isinstance(value, Computed) else value
            for name, value in self._parameters(given).items()
        }
        return await self._ask(sql, values, self.shown(sql, **given))

    async def plain_rows(self, sql: str) -> list[sqlite3.Row]:
        """For a statement that has its values written in."""
        return await self._ask(sql, {}, sql)

    async def _ask(self, sql: str, values: dict[str, Any], key: str) -> list[sqlite3.Row]:
        try:
            return await self.database.ask(sql, values, key)
        except StillReading:
            raise
        except QueryInterrupted as error:
            message = "This page took longer than the setting sql_time_limit_ms allows."
            raise DatasetteError(message, title="SQL Interrupted", status=400) from error
        except sqlite3.Error as error:
            raise DatasetteError(str(error), title="Cannot read the trace") from error

    def pairs(self, page: str | None = None, **changes: Any) -> Pairs:
        """The address with `changes`: a value, several, or None. Or another page's."""
        kept = [
            (name, value)
            for name, value in self.address.pairs
            if name not in (*changes, *PART_PARAMETERS) and (page is None or name in PARAMETERS)
        ]
        for name, value in changes.items():
            values = value if isinstance(value, (tuple, list)) else [value]
            kept += [(name, str(each)) for each in values if each is not None]
        return kept

    def url(self, page: str | None = None, **changes: Any) -> str:
        is_here = page in (None, self.page)
        return page_url(
            self.database, page or self.page, self.pairs(None if is_here else page, **changes)
        )

    def part_url(self, part: str, **more: Any) -> str:
        return page_url(self.database, f"part/{part}", self.pairs(of=self.page, **more))

    def toggled_url(self, name: str, value: Any) -> str:
        """With that value of a filter added, or taken away."""
        return self.url(None, **{name: sorted({*getattr(self.filters, name)} ^ {value})})

    def function_url(self, name: str, **changes: Any) -> str:
        selection = self.pairs("", **changes)
        return page_url(self.database, "function", [("name", name), *selection])

    def sql_url(self, sql: str) -> str:
        query = urlencode([("sql", sql), *self.pairs("")])
        return f"{self.database.ds.urls.database(self.database.name)}?{query}"

    async def short_names(self, names: Iterable[str | None]) -> dict[str, str]:
        listed = json.dumps(sorted(set(filter(None, names))))
        return dict(map(tuple, await self.rows(SHORT_NAMES, names=listed)))

    def cost(self, weight: float | None) -> str:
        return units.cost(weight, self.unit)

    def percent(self, weight: float | None) -> float:
        return units.percent(weight, self.weight)

    async def render(self, template: str, **context: Any) -> Response:
        context |= {"view": self, "database": self.database.name, "units": units}
        html = await self.database.ds.render_template(
            f"profimport/{template}.html", context, self.request
        )
        return Response.html(html)
