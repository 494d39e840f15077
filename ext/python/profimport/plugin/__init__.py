"""The Datasette plugin: its hooks. The work is in the modules beside this one."""

from __future__ import annotations

import sqlite3
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

import click
from datasette import Request, Response, hookimpl
from markupsafe import Markup

import profimport

from . import cells, command, flamegraph, progress
from .database import TraceDatabase, adopt_stored_databases, trace_databases

if TYPE_CHECKING:
    # Datasette loads its plugins while this module of its own is still being imported.
    from datasette.app import Datasette

# Left open, the descriptions of a wide table's columns fill the screen before its first row.
FOLD_DESCRIPTIONS = """
document.querySelectorAll("dl.column-descriptions").forEach((list) => {
  const folded = document.createElement("details");
  folded.appendChild(document.createElement("summary")).textContent = "What the columns mean";
  list.replaceWith(folded);
  folded.append(list);
});
"""


@hookimpl
def register_commands(cli: click.Group) -> None:
    cli.add_command(command.build(cli.commands["serve"]))


# Last, since this turns off the load_extension() that --load-extension leaves open to visitors.
@hookimpl(trylast=True)
def prepare_connection(conn: sqlite3.Connection) -> None:
    # A Python that cannot load extensions can still serve other databases.
    if hasattr(conn, "enable_load_extension"):
        profimport.load(conn)


@hookimpl
def startup(datasette: Datasette) -> Callable[[], Awaitable[None]]:
    async def start() -> None:
        await adopt_stored_databases(datasette)
        command.add_requested_traces(datasette)
        for database in trace_databases(datasette):
            await database.start()

    return start


@hookimpl
def get_metadata(datasette: Datasette) -> dict[str, Any]:
    return {"databases": {each.name: each.metadata for each in trace_databases(datasette)}}


@hookimpl
def canned_queries(
    datasette: Datasette, database: str
) -> Callable[[], Awaitable[dict[str, dict[str, str]]]] | None:
    found = datasette.databases.get(database)
    if not isinstance(found, TraceDatabase):
        return None

    async def listed() -> dict[str, dict[str, str]]:
        # Datasette lets a plugin's query replace the owner's of the same name.
        owned = datasette.metadata("queries", database=database, fallback=False) or {}
        empty = await found.empty_tables()

        def place(name: str) -> tuple[bool, str]:
            """Questions for other kinds of trace come last."""
            query = found.queries[name]
            return bool(empty & found.tables_in(query["sql"])), query["title"]

        names = sorted(found.queries.keys() - owned.keys(), key=place)
        return {name: dict(found.queries[name]) for name in names}

    return listed


@hookimpl
def render_cell(
    row: Any, value: Any, column: str, table: str | None, database: str, datasette: Datasette
) -> Markup | None:
    found = datasette.databases.get(database)
    if not isinstance(found, TraceDatabase):
        return None
    return cells.render(found, table, row, column, value)


@hookimpl
def register_routes() -> list[tuple[str, Callable[..., Awaitable[Response]]]]:
    return [
        (r"^/(?P<database>[^/]+)/-/flamegraph$", flamegraph.page),
        (r"^/(?P<database>[^/]+)/-/flamegraph\.svg$", flamegraph.image),
        (r"^/(?P<database>[^/]+)/-/progress\.json$", progress.as_json),
    ]


@hookimpl
def handle_exception(
    datasette: Datasette, request: Request, exception: Exception
) -> Awaitable[Response] | None:
    unready = progress.cause(exception)
    return progress.page(datasette, request, unready.database) if unready else None


@hookimpl
def menu_links(datasette: Datasette, actor: Any) -> Callable[[], Awaitable[list[dict[str, str]]]]:
    async def links() -> list[dict[str, str]]:
        return [
            {"href": flamegraph.url(each), "label": f"Flame graph of {each.name}"}
            for each in trace_databases(datasette)
            if await flamegraph.is_visible(each, actor)
        ]

    return links


@hookimpl
def extra_template_vars(
    datasette: Datasette, template: str, database: str | None, request: Request | None
) -> Callable[[], Awaitable[dict[str, Any]]] | None:
    """Adds links and progress to the description on the index page and on a trace's own."""
    if request is None or template not in ("index.html", "database.html"):
        return None

    async def described() -> dict[str, Any]:
        shown = [
            {
                "name": each.name,
                "flamegraph": flamegraph.url(each),
                "functions": datasette.urls.table(each.name, "profile_function"),
                "progress": await progress.state(each),
            }
            for each in trace_databases(datasette)
            if database in (None, each.name) and await flamegraph.is_visible(each, request.actor)
        ]
        if not shown:
            return {}
        metadata = datasette.metadata(database=database, fallback=False)
        datasette.update_with_inherited_metadata(metadata)
        overview = datasette.jinja_env.get_template("profimport_overview.html")
        html = await overview.render_async(traces=shown, metadata=metadata, named=database is None)
        return {"metadata": {**metadata, "description_html": html}}

    return described


@hookimpl
def extra_body_script(datasette: Datasette, template: str, database: str | None) -> str:
    is_trace = isinstance(datasette.databases.get(database), TraceDatabase)
    return FOLD_DESCRIPTIONS if is_trace and template == "table.html" else ""
