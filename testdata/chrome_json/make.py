"""Writes the Chrome traces beside it."""

import json
from pathlib import Path


def event(phase, name, ts, pid=1, tid=2, **more):
    return {"ph": phase, "name": name, "ts": ts, "pid": pid, "tid": tid, **more}


def node(number, name, **more):
    frame = {"functionName": name, "url": "https://example.com/a.js", "lineNumber": 10 * number}
    return {"id": number, "callFrame": frame, **more}


def chunk(ts, samples, deltas, lines, *nodes):
    data = {"cpuProfile": {"nodes": nodes, "samples": samples}, "timeDeltas": deltas}
    return event("P", "ProfileChunk", ts, tid=9, id="0x1", args={"data": {**data, "lines": lines}})


NAMES = [
    event("M", "process_name", 0, tid=0, args={"name": "Renderer"}),
    event("M", "thread_name", 0, args={"name": "Main"}),
]
TIMELINE = [
    event("B", "task", 100, cat="loop", args={"source": "timer"}),
    event("X", "layout", 110.5, dur=20.25, cat="page", args={"nodes": [1, {"é": None}]}),
    event("I", "mark", 140, s="t"),
    event("E", "task", 200, args={"result": 7}),
    event("X", "raster", 120, pid=3, dur=30),
    event("b", "fetch", 105, cat="net", id="0x7"),
    event("b", "dns", 106, cat="net", id="0x7"),
    event("e", "dns", 116, cat="net", id="0x7"),
    event("n", "headers", 150, cat="net", id="0x7"),
    event("e", "fetch", 305, pid=3, cat="net", id="0x7"),
    event("b", "frame", 160, cat="draw", id2={"local": "0x1"}),
    event("e", "frame", 170, pid=3, cat="draw", id2={"local": "0x1"}),
    event("i", "gc", 180, s="p"),
    event("i", "vsync", 190, s="g"),
    event("C", "heap", 100, args={"used": 1.5, "limit": "8"}),
    event("C", "heap", 200, args={"used": 3}),
    event("s", "flow", 100, id=1),
]
ROOT = {"id": 1, "callFrame": {"functionName": "(root)"}}
PROFILE = [
    event("P", "Profile", 90, id="0x1", args={"data": {"startTime": 100}}),
    chunk(150, [2, 3], [10, 10], [21, 32], ROOT, node(2, "tick", parent=1), node(3, "", parent=2)),
    chunk(250, [4, 3], [30, 20], [0, 33], node(4, "draw", parent=2)),
]


def lines(events):
    return "[\n" + ",\n".join(json.dumps(e, separators=(",", ":")) for e in events)


here = Path(__file__).parent
(here / "open_array.json").write_text(lines(NAMES + TIMELINE) + ",\n")
(here / "devtools.json").write_text(
    '{"metadata":{"startTime":"2024-03-01T12:00:00.250Z"},"traceEvents":'
    + lines(NAMES + TIMELINE[:4] + PROFILE)
    + "]}"
)

FRAMES = {
    "1": {"name": "[root]"},
    "2": {"name": "render(http://localhost/index.js:12:3)", "parent": 1},
    "3": {"name": "[GC Young Gen]", "parent": 2},
}
SAMPLES = [
    {"name": "", "ts": str(ts), "pid": 1, "tid": "2", "weight": "1", "sf": frame}
    for ts, frame in [(10, 2), (30, 3), (20, 2)]
]
(here / "hermes.json").write_text(
    json.dumps({"traceEvents": NAMES, "samples": SAMPLES, "stackFrames": FRAMES})
)
