"""The selection: which samples the pages show, and how. It lives in the address alone."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from typing import Any
from urllib.parse import parse_qsl

from datasette import Request
from datasette.utils.asgi import BadRequest

Pairs = list[tuple[str, str]]
BASELINE = "base_"  # Before a filter's name, makes it one of a comparison's first side.


def literal(value: Any) -> str:
    """As SQL writes it."""
    if value is None:
        return "NULL"
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else repr(value)


class Address:
    """A request's query string. A parameter without a value counts as not given."""

    def __init__(self, request: Request) -> None:
        self.pairs: Pairs = list(dict.fromkeys(parse_qsl(request.query_string)))
        if any("\0" in value for _, value in self.pairs):
            raise BadRequest("A parameter cannot hold a NUL character")

    def texts(self, name: str) -> tuple[str, ...]:
        return tuple(value for key, value in self.pairs if key == name)

    def text(self, name: str) -> str | None:
        return next(iter(self.texts(name)), None)

    def numbers(self, name: str, kind: type = int) -> tuple[Any, ...]:
        # Ids are below 2^53, and seconds must fit an integer as nanoseconds.
        bits, found = 53 if kind is int else 32, []
        for text in filter(str.strip, self.texts(name)):
            try:
                found.append(kind(text))
            except ValueError:
                found.append(math.nan)
            if not abs(found[-1]) < 2**bits:
                raise BadRequest(f"{name} must be a number below 2^{bits}")
        return tuple(found)

    def number(self, name: str, kind: type = int) -> Any:
        return next(iter(self.numbers(name, kind)), None)


@dataclass(frozen=True)
class Filters:
    """Which of an event's samples. Times are seconds from the start of each trace."""

    file: tuple[int, ...] = ()
    tag: tuple[str, ...] = ()  # Each is key=value.
    upid: tuple[int, ...] = ()
    process: tuple[str, ...] = ()
    utid: tuple[int, ...] = ()
    thread: tuple[str, ...] = ()
    start: float | None = None
    end: float | None = None

    @classmethod
    def of(cls, address: Address, prefix: str = "") -> Filters:
        return cls(
            address.numbers(f"{prefix}file"),
            address.texts(f"{prefix}tag"),
            address.numbers(f"{prefix}upid"),
            address.texts(f"{prefix}process"),
            address.numbers(f"{prefix}utid"),
            address.texts(f"{prefix}thread"),
            address.number(f"{prefix}start", float),
            address.number(f"{prefix}end", float),
        )

    def conditions(self, is_set: bool, schema: str = "") -> dict[str, str]:
        """On the rows `s` of profile_sample, by what each chooses."""
        found = {
            "files": self.of_files("trace_file_id", schema),
            "processes": _tasks("upid", self.upid, f"{schema}process", self.process),
            "threads": _tasks("utid", self.utid, f"{schema}thread", self.thread),
        }
        bounds = f"{schema}trace_bounds"
        bounds += " b WHERE b.trace_file_id = s.trace_file_id" if is_set else ""
        found["seconds"] = " AND ".join(
            f"ts {operator} (SELECT start_ts + {round(seconds * 1e9)} FROM {bounds})"
            for operator, seconds in [(">=", self.start), ("<", self.end)]
            if seconds is not None
        )
        return {name: condition for name, condition in found.items() if condition}

    def of_files(self, column: str, schema: str = "") -> str:
        """The values of one tag are alternatives, and all the tags must hold."""
        tags: dict[str, list[str]] = {}
        for key, _, value in (tag.partition("=") for tag in self.tag):
            tags.setdefault(key, []).append(value)
        found = [_among(column, self.file)] if self.file else []
        found += [
            f"{column} IN (SELECT f.id FROM {schema}trace_file f, json_each(f.tags) t"
            f" WHERE t.key = {literal(key)} AND {_among('t.value', values)})"
            for key, values in tags.items()
        ]
        return " AND ".join(found)


def _among(column: str, values: Any) -> str:
    listed = ", ".join(map(literal, values))
    return f"{column} = {listed}" if len(values) == 1 else f"{column} IN ({listed})"


def _tasks(key: str, ids: tuple[int, ...], table: str, names: tuple[str, ...]) -> str:
    either = [_among(key, ids)] if ids else []
    if names:
        either.append(f"{key} IN (SELECT {key} FROM {table} WHERE {_among('name', names)})")
    return f"({' OR '.join(either)})" if len(either) > 1 else "".join(either)


FILTERS = tuple(each.name for each in fields(Filters))
BASELINE_FILTERS = ("base", *(BASELINE + name for name in FILTERS))
# What every link between the pages hands on.
PARAMETERS = ("event", *FILTERS, "inlined", "inverted", "zoom", "skip", "search", *BASELINE_FILTERS)
