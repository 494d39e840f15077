"""Writes the speedscope file beside it, with a profile of each type and of several units."""

import json
from pathlib import Path

FRAMES = [
    {"name": "main", "file": "app.py", "line": 3},
    {"name": "load", "file": "app.py", "line": 9},
    {"name": "native"},
]
EVENTS = [("O", 0, 10), ("O", 1, 11), ("C", 1, 13.5), ("C", 0, 14), ("O", 2, 20), ("C", 2, 21)]


def profile(kind, name, unit, start, end, **more):
    return {"type": kind, "name": name, "unit": unit, "startValue": start, "endValue": end, **more}


CONTENT = {
    "$schema": "https://www.speedscope.app/file-format-schema.json",
    "shared": {"frames": FRAMES},
    "profiles": [
        profile(
            "sampled",
            'Process 7 Thread 8 "MainThread"',
            "seconds",
            0,
            0.04,
            samples=[[0, 1], [0, 1, 2], [0]],
            weights=[0.01, 0.02, 0.01],
        ),
        profile(
            "evented",
            "Thread (31)",
            "milliseconds",
            10,
            21,
            events=[{"type": kind, "frame": frame, "at": at} for kind, frame, at in EVENTS],
        ),
        profile("sampled", "heap", "bytes", 0, 144, samples=[[0, 1]], weights=[144]),
    ],
}

Path(__file__).with_name("mixed.json").write_text(json.dumps(CONTENT, separators=(",", ":")))
