"""The request that is being served, for the hooks and methods that Datasette does not tell."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

App = Callable[[Any, Any, Any], Awaitable[None]]
OLD_SCHEMA = re.compile(r"""\bold["'`\]]?\s*\.""", re.IGNORECASE)


@dataclass
class Visit:
    path: str = ""
    arguments: list[tuple[str, str]] = field(default_factory=list)
    empty_query: str | None = None  # The page's own statement, once it has given no rows.

    @property
    def is_page(self) -> bool:
        return not self.path.endswith((".json", ".csv"))

    @property
    def sql(self) -> str:
        """The visitor's own."""
        return dict(self.arguments).get("sql", "")

    @property
    def reads_old_trace(self) -> bool:
        return bool(OLD_SCHEMA.search(self.sql))


_current: ContextVar[Visit] = ContextVar("profimport.visit")


def current() -> Visit:
    return _current.get(Visit())


def recording(app: App) -> App:
    async def serve(scope: Any, receive: Any, send: Any) -> None:
        query = scope.get("query_string", b"").decode("latin-1")
        token = _current.set(Visit(scope.get("path", ""), parse_qsl(query)))
        try:
            await app(scope, receive, send)
        finally:
            _current.reset(token)

    return serve
