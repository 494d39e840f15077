"""The gate and the history on real recordings of a program with a planted change."""

import random
import subprocess
import sys
from contextlib import closing, contextmanager

from support import db, perf
from support.bench import Unavailable

COMPARISONS, RUNS = 20, 5
# Ten functions of equal cost take turns. The fourth has the line that the change makes dearer.
FUNCTION = """
__attribute__((noipa)) unsigned work_{number}(unsigned x) {{
  for (int i = 0; i < 10000; i++) x = x * 31 + {number} ^ x >> 7;
  for (int i = 0; i < {steps}; i++) x = x * 33 + {number} ^ x >> 5;
  return x;
}}
"""
MAIN = """
int main(void) {{
  unsigned x = 1;
  for (int i = 0; i < 3500; i++) {{ {calls} }}
  return !x;
}}
"""
CHANGED = 3
# A round of the ten takes about 250 µs, so perf's usual 4,000 samples a second keep step with it.
SAMPLING = ["-F", "10000", "--no-bpf-event"]


def build(folder, steps=10000, above=""):
    """Returns the program, and the number of the line with `steps`."""
    parts = [FUNCTION.format(number=n, steps=steps if n == CHANGED else 10000) for n in range(10)]
    parts[CHANGED] = above + parts[CHANGED]
    calls = "".join(f"x = work_{number}(x); " for number in range(10))
    source = "".join(parts) + MAIN.format(calls=calls)
    folder.mkdir()
    (folder / "work.c").write_text(source)
    flags = ["-O2", "-g", "-fno-omit-frame-pointer"]
    subprocess.run(["gcc", *flags, "-o", "work", "work.c"], cwd=folder, check=True)
    line = next(n for n, text in enumerate(source.split("\n"), 1) if f"33 + {CHANGED} " in text)
    return folder / "work", line


@contextmanager
def busy_neighbour():
    """Works the caches and another core, in bursts of random length."""
    script = (
        "import random, time\n"
        "while True:\n"
        "    end = time.time() + 3 * random.random()\n"
        "    while time.time() < end: bytearray(1 << 25)\n"
        "    time.sleep(random.random())"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        try:
            yield
        finally:
            process.kill()


def record_sides(folder, programs):
    """A folder for each comparison. Returns each side's recordings, in order of time."""
    made = {side: [] for side in programs}
    for comparison in range(COMPARISONS):
        (folder / str(comparison)).mkdir()
        for run in range(RUNS):
            for side, program in programs.items():
                made[side].append(folder / str(comparison) / f"{side}-{run}.data")
                if why := perf.record(made[side][-1], program, options=SAMPLING):
                    raise Unavailable(f"perf cannot record here: {why}")
    return made


def case_diff_verdicts(bench):
    """twenty comparisons of five runs a side: unchanged, and with a tenth of the time 20% slower"""
    before, _ = build(bench.scratch / "old")
    after, line = build(bench.scratch / "new", 14000, above="// Two lines\n// more.\n")
    with busy_neighbour():
        made = record_sides(bench.scratch, {"before": before, "same": before, "after": after})
    false_alarms = found = lines = 0
    for comparison in range(COMPARISONS):
        with closing(db.open_trace(bench.scratch / str(comparison))) as connection:
            gate = "SELECT name FROM profile_regression('before-*', ?)"
            false_alarms += bool(connection.column(gate, "same-*"))
            found += f"work_{CHANGED}" in connection.column(gate, "after-*")
            lines += connection.row(
                "SELECT line_number, before_line_number "
                "FROM profile_diff('before-*', 'after-*', 'line') LIMIT 1"
            ) == (line, line - 2)
    bench.target(f"{false_alarms} of 20 unchanged pairs fail", false_alarms, at_most=2)
    bench.target(f"the function is found in {found} of 20", found, at_least=18)
    bench.target(f"its line, two further down, comes first in {lines} of 20", lines, at_least=18)

    for run in range(30 * 3):
        commit = bench.scratch / f"history/commit={run // 3}"
        commit.mkdir(parents=True, exist_ok=True)
        made["before" if run // 3 < 17 else "after"][run].rename(commit / f"{run}.data")
    with closing(db.open_trace(bench.scratch / "history")) as connection:
        steps = connection.rows(
            "SELECT name, point FROM profile_history('commit') WHERE verdict != 'same'"
        )
    is_placed = (f"work_{CHANGED}", "17") in steps
    bench.target(f"in 30 commits of three of those runs, the steps are {steps}", is_placed, 1)


def case_history_scale(bench):
    """a history of 500 functions at 100 points, and at 1,000"""
    chance, commands = random.Random(1), []
    for points in 100, 1000:
        (folder := bench.scratch / str(points)).mkdir()
        for point in range(points):
            means = [
                4000 / (f + 1) * (1.3 if f == 1 and point >= points // 2 else 1) for f in range(500)
            ]
            lines = (
                f"main;f{f} {max(1, round(chance.gauss(m, m**0.5)))}\n" for f, m in enumerate(means)
            )
            (folder / f"{point}.folded").write_text("".join(lines))
        query = "SELECT name, position FROM profile_history WHERE verdict != 'same' LIMIT 1"
        commands.append(bench.query(folder, query, f"{points} points"))
        assert bench.output(commands[-1]).split() == [f"f1|{points // 2}"]
    few, many = bench.measure(*commands)
    ratio = many.seconds / few.seconds
    bench.target(f"{ratio:.1f} times the time", ratio, at_most=11)
