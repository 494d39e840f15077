"""Writes one small call tree beside it, in each of the layouts of V8."""

import json
from pathlib import Path

APP = "file:///app/main.js"
# Id: name, script, line from 1, children.
NODES = {
    1: ("(root)", "", 0, [2, 3]),
    2: ("(program)", "", 0, []),
    3: ("main", APP, 10, [4, 5]),
    4: ("parse", APP, 20, []),
    5: ("", APP, 30, [6]),
    6: ("parse", APP, 20, []),
}
SAMPLES = [2, 4, 4, 6, 5, 4]
# In microseconds. The fourth sample was taken before the third.
START, DELTAS = 5_000_000, [100, 100, 300, -100, 400, 300]
BYTES = {4: 4096, 5: 512, 6: 1024}


def call_frame(node):
    name, url, line, _ = NODES[node]
    return {"functionName": name, "url": url, "lineNumber": line - 1, "columnNumber": 4}


def listed(node):
    made = {"id": node, "callFrame": call_frame(node), "hitCount": SAMPLES.count(node)}
    if node == 4:
        made["positionTicks"] = [{"line": 21, "ticks": 2}, {"line": 25, "ticks": 1}]
    return {**made, "children": NODES[node][3]}


def nested(node):
    name, url, line, children = NODES[node]
    made = {"functionName": name, "url": url, "lineNumber": line, "id": node}
    return {**made, "hitCount": SAMPLES.count(node), "children": [nested(c) for c in children]}


def heap(node):
    made = {"callFrame": call_frame(node), "selfSize": BYTES.get(node, 0), "id": node}
    return {**made, "children": [heap(child) for child in NODES[node][3]]}


FILES = {
    "current.cpuprofile": {
        "nodes": [listed(node) for node in NODES],
        "startTime": START,
        "endTime": START + 1200,
        "samples": SAMPLES,
        "timeDeltas": DELTAS,
    },
    "old.cpuprofile": {
        "head": nested(1),
        "startTime": 5,
        "endTime": 5.0012,
        "samples": SAMPLES,
        "timestamps": [START + sum(DELTAS[: i + 1]) for i in range(len(DELTAS))],
    },
    "sampled.heapprofile": {"head": heap(1), "samples": [{"size": 64, "nodeId": 4, "ordinal": 1}]},
}

for name, content in FILES.items():
    Path(__file__).with_name(name).write_text(json.dumps(content, separators=(",", ":")))
