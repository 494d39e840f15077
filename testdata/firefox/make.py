"""Writes one small profile beside it in three of the Firefox Profiler's layouts. main calls the
script's draw and an address in libwork.so."""

import json
from pathlib import Path

START = 1_700_000_000_000.5
SCRIPT = "https://example.com/a.js"
LIB = {"name": "libwork.so", "path": "/opt/libwork.so", "breakpadId": "0", "codeId": "ab" * 20}
META = {
    "startTime": START,
    "product": "Firefox",
    "toolkit": "gtk",
    "stackwalk": 1,
    "categories": [{"name": "Other"}, {"name": "Layout"}],
    "markerSchema": [{"name": "Text", "fields": [{"key": "name", "format": "unique-string"}]}],
}
MAIN = {"name": "GeckoMain", "processName": "Parent", "pid": "10", "tid": 11}
STACKS = {"prefix": [None, 0, 0], "frame": [0, 1, 2]}
SAMPLES = {"stack": [1, 1, None, 2], "time": [1.5, 2.5, 3.5, 4.5]}
MARKERS = {
    "name": [3, 4, 3, 4],
    "startTime": [1, 2, 0, 6],
    "endTime": [0, 3, 5, 0],
    "phase": [2, 1, 3, 0],
    "category": [1, 0, 1, 0],
    "data": [None, {"type": "Text", "name": 5, "count": 5}, None, None],
}
MARKER_STRINGS = ["Reflow", "Note", "hello"]


def rows(columns):
    return {"schema": {key: i for i, key in enumerate(columns)}, "data": [*zip(*columns.values())]}


def gecko(thread, start, **more):
    tables = {"stackTable": STACKS, "samples": SAMPLES, **more}
    tables["frameTable"] = {"location": [0, 1, 2], "line": [None, 14, None]}
    locations = ["main (in app) + 16", f"draw ({SCRIPT}:12:3)[0]", "0x7001234"]
    thread = {**thread, **{name: rows(table) for name, table in tables.items()}}
    return {
        "libs": [{**LIB, "start": 0x7000000, "end": 0x7100000, "offset": 0}],
        "meta": {**META, "startTime": start, "version": 32},
        "threads": [{**thread, "stringTable": locations + MARKER_STRINGS}],
    }


STRINGS = ["main", "draw", "0x1234", *MARKER_STRINGS, SCRIPT, "app", "libwork.so"]
FRAMES = {"func": [0, 1, 2], "address": [-1, -1, 0x1234], "line": [None, 14, None]}
FUNCTIONS = {"name": [0, 1, 2], "resource": [0, -1, 1], "lineNumber": [None, 12, None]}
CHILD = {"name": "Worker", "pid": 20, "tid": 21}

FILES = {
    "gecko.json": {
        **gecko(MAIN, START, markers=MARKERS),
        "processes": [gecko(CHILD, START + 1000)],
    },
    "processed_49.json": {
        "meta": {**META, "preprocessedProfileVersion": 49},
        "libs": [LIB],
        "threads": [
            {
                **MAIN,
                "samples": {**SAMPLES, "weight": None, "weightType": "samples"},
                "markers": MARKERS,
                "stackTable": STACKS,
                "frameTable": FRAMES,
                "funcTable": {**FUNCTIONS, "fileName": [None, 6, None]},
                "resourceTable": {"name": [7, 8], "lib": [None, 0]},
                "stringArray": STRINGS,
            }
        ],
    },
    "processed_70.json": {
        "meta": {**META, "preprocessedProfileVersion": 70},
        "libs": [LIB],
        "shared": {
            "stackTable": {"prefixOffset": [0, 1, 2], "frame": [0, 1, 2]},
            "frameTable": {**FRAMES, "lib": [-1, -1, 0]},
            "funcTable": {**FUNCTIONS, "source": [None, 0, None]},
            "resourceTable": {"name": [7, 8]},
            "sources": {"filename": [6]},
            "stringArray": STRINGS,
        },
        "threads": [
            {
                **MAIN,
                "samples": {"stack": SAMPLES["stack"], "timeDeltas": [1.5, 1, 1, 1]},
                "markers": MARKERS,
            }
        ],
    },
}

for name, content in FILES.items():
    Path(__file__).with_name(name).write_text(json.dumps(content, separators=(",", ":")))
