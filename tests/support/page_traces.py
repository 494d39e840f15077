"""Traces with known answers, for what the shop of hosts.py is too simple to show."""

import json

from support.perfdata import PerfData
from support.program import Program

NARROW = 3000


def haystack(folder):
    """Of 100,000 ns, 30,000 are in NARROW functions under `spread`, which all call `needle`.

    Each has 1/10,000 of the whole: too little for a box.
    """
    program = Program(folder)
    program.run("main wide wide", period=59_990).run("main needle_case", period=10_000)
    program.run(["main", "[cc1]"], period=10)
    for number in range(NARROW):
        program.run(f"main spread straw{number} needle", period=6)
        program.run(f"main spread straw{number}", period=4)
    (folder / "hay.data").write_bytes(bytes(program))
    return folder / "hay.data"


def sliced(folder):
    """Thread `ui` spends its first second in `load`, and its third and fourth in `paint`."""

    def whole(name, second, seconds):
        return {"ph": "X", "name": name, "ts": second * 1e6, "dur": seconds * 1e6}

    events = [
        {"ph": "M", "name": "thread_name", "args": {"name": "ui"}},
        whole("load", 10, 1),
        whole("paint", 12, 2),
        whole("<b>glyphs</b>", 12.5, 1),
    ]
    path = folder / "sliced.json"
    path.write_text(json.dumps([{**event, "pid": 1, "tid": 2} for event in events]))
    return path


def fleet(folder):
    """Two hosts with two runs each, in which only `lock` differs; and a file that is cut short."""
    for host, locked in [("ash", 100), ("elm", 400)]:
        (folder / f"fleet/host={host}").mkdir(parents=True)
        for run in range(2):
            stacks = f"main;work 500\nmain;lock {locked + run}\n"
            (folder / f"fleet/host={host}/run{run}.folded").write_text(stacks)
    (folder / "fleet/cut.data").write_bytes(bytes(PerfData())[:30])
    return folder / "fleet"
