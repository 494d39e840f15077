"""Which functions a search means: the one of that name, else those that hold the text, else those
that fit it as a pattern.

A pattern is the part of a regular expression that GLOB can do. That runs under the time limit,
where Python's `re` would let a visitor's search hold up the server.
"""

from __future__ import annotations

import json
import re
import sqlite3
from dataclasses import dataclass

from .view import Computed, View

PATTERN_HELP = "A pattern may have | ^ $ . .* .+ [a-z] \\d and \\ before a sign."
SIGNS = re.compile(r"[][|^$.*+?(){}\\]")
TOKEN = re.compile(r"\\.|\[\^?]?[^]]*]|\.[*+]|.", re.DOTALL)
GLOBS = {".": "?", ".*": "*", ".+": "?*", "\\d": "[0-9]"}
MOST_LETTERS = 4000

HOLDS = "instr(lower(name), lower(:term))"
FITS = "EXISTS (SELECT 1 FROM json_each(:globs) WHERE lower(name) GLOB lower(value))"
FUNCTIONS = "FROM profile_function(:samples, :inlined) WHERE event IS :event"


@dataclass
class Search:
    term: str
    functions: list[sqlite3.Row]  # Of profile_function, the hottest first.
    names: Computed  # As profile_zoom takes them.
    others: int  # Functions that hold the term, but lose to the one of that name.
    advice: str | None

    @property
    def self_weight(self) -> int:
        return sum(each["self_weight"] for each in self.functions)

    @property
    def wider_term(self) -> str:
        """Finds the others too."""
        return ".*" + SIGNS.sub(r"\\\g<0>", self.term)


def globs(pattern: str) -> list[str] | None:
    """One for each alternative, or None for a pattern that GLOB cannot do."""
    alternatives: list[list[str]] = [[]]
    for token in TOKEN.findall(pattern):
        if token == "|":
            alternatives.append([])
        else:
            alternatives[-1].append(token)
    found = []
    for tokens in filter(None, alternatives):
        starts, ends = tokens[0] == "^", tokens[-1] == "$"
        parts = [_glob(token) for token in tokens[starts : len(tokens) - ends]]
        if None in parts:
            return None
        found.append("*" * (not starts) + "".join(map(str, parts)) + "*" * (not ends))
    return found


def _glob(token: str) -> str | None:
    if token in GLOBS:
        return GLOBS[token]
    if len(token) == 1:
        return None if SIGNS.match(token) else token
    if token[0] == "[":
        return token
    return None if token[1].isalnum() else f"[{token[1]}]" if token[1] in "*?[" else token[1]


async def find(view: View) -> Search | None:
    term = view.address.text("search")
    if not term or view.is_empty:
        return None
    patterns = globs(term) if len(term) <= MOST_LETTERS else None
    given = {"term": term, "globs": json.dumps(patterns or [])}
    columns = "*, short_name(name) AS short_name"
    condition = HOLDS
    holding = functions = await view.rows(f"SELECT {columns} {FUNCTIONS} AND {HOLDS}", **given)
    if named := [each for each in holding if each["name"] == term]:
        condition, functions = "name = :term", named
    elif not holding and patterns and SIGNS.search(term):
        condition = FITS
        functions = await view.rows(f"SELECT {columns} {FUNCTIONS} AND {FITS}", **given)
    names = Computed(
        json.dumps([each["name"] for each in functions]),
        view.shown(f"(SELECT json_group_array(name) {FUNCTIONS} AND {condition})", **given),
    )
    others = max(len(holding) - len(functions), 0)
    return Search(term, functions, names, others, None if patterns or functions else PATTERN_HELP)
