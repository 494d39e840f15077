"""Recent results, so that a zoom, Back or another page of one selection repeats no query."""

from __future__ import annotations

import sqlite3
from collections import OrderedDict
from collections.abc import Hashable

MOST_BYTES = 128 << 20
BYTES_PER_VALUE = 40


class Answers:
    def __init__(self) -> None:
        self._known: OrderedDict[Hashable, tuple[list[sqlite3.Row], int]] = OrderedDict()
        self._bytes = 0

    def get(self, question: Hashable) -> list[sqlite3.Row] | None:
        if question not in self._known:
            return None
        self._known.move_to_end(question)
        return self._known[question][0]

    def put(self, question: Hashable, rows: list[sqlite3.Row]) -> None:
        # The first row stands for all.
        size = len(str(question)) + len(rows) * sum(
            BYTES_PER_VALUE + (len(value) if isinstance(value, (str, bytes)) else 0)
            for row in rows[:1]
            for value in row
        )
        if question in self._known or size > MOST_BYTES:
            return
        self._known[question] = rows, size
        self._bytes += size
        while self._bytes > MOST_BYTES:
            self._bytes -= self._known.popitem(last=False)[1][1]
