"""Slices: joined to samples beside ordinary tables, at ten times the number, and left unread."""

import random
import sqlite3
import statistics
import time
from contextlib import closing

from support import db
from support import perfetto as p

THREADS, SAMPLES_PER_SLICE, SLICES_PER_BLOCK = 20, 10, 2000
SLICE_NS, BLOCK_CLOCK = 10**6, 64
BLOCK_NS = 2 * SLICE_NS * SLICES_PER_BLOCK // THREADS
JOIN = """
    SELECT s.name, count(*), sum(p.weight) FROM slice s
    JOIN stack_sample p ON p.utid = s.utid AND p.ts >= s.ts AND p.ts < s.ts + s.dur GROUP BY 1"""
READ_SLICES = "SELECT count(*), sum(dur) FROM slice"


def write_perfetto(path, slices, with_samples=True, with_slices=True):
    """Each thread is in a slice half of the time, and is sampled inside and outside alike."""
    rng, packets = random.Random(1), []
    for number in range(SLICES_PER_BLOCK):
        turn, thread = divmod(number, THREADS)
        start = 2 * SLICE_NS * turn
        if with_slices:
            packets.append(p.span(start, start + SLICE_NS, f"task {number % 50}", 1 + thread))
        for step in range(SAMPLES_PER_SLICE * with_samples):
            ts = start + step * 2 * SLICE_NS // SAMPLES_PER_SLICE
            packets.append(p.sample(ts, 1 + rng.randrange(100), tid=100 + thread))
    block = b"".join(packets)
    with open(path, "wb") as file:
        file.write(p.start(*(f"main;f{n}" for n in range(100))))
        file.writelines(p.track(1 + n, pid=10, tid=100 + n) for n in range(THREADS))
        for number in range(slices // SLICES_PER_BLOCK):
            clocks = {BLOCK_CLOCK: 0, p.BOOTTIME: number * BLOCK_NS}
            file.write(p.snapshot(clocks, defaults=p.Defaults(clock=BLOCK_CLOCK)) + block)
    return path


def write_json(path, slices):
    """Pairs of a parent and a child, each written when it ends."""
    event = '{"ph":"X","pid":1,"tid":%d,"ts":%d,"dur":%d,"name":"task %d","args":{"n":%d}},\n'
    with open(path, "w") as file:
        file.write("[")
        for n in range(slices // 2):
            file.write(event % (n % THREADS, 10 * n + 1, 5, n % 50, n))
            file.write(event % (n % THREADS, 10 * n, 9, n % 7, n))
    return path


def copy_of(ours):
    copy = sqlite3.connect(":memory:")
    for table, columns in [("slice", "name, utid, ts, dur"), ("stack_sample", "utid, ts, weight")]:
        copy.execute(f"CREATE TABLE {table}({columns})")
        marks = ",".join("?" for _ in columns.split())
        rows = ours.execute(f"SELECT {columns} FROM {table}")
        copy.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
    copy.executescript(
        "CREATE INDEX a ON stack_sample(utid, ts); CREATE INDEX b ON slice(utid, ts); ANALYZE"
    )
    return copy


def timed(connection):
    start = time.process_time()
    rows = connection.execute(JOIN).fetchall()
    seconds = time.process_time() - start
    assert sum(count for _, count, _ in rows) == 500_000
    return seconds


def case_timeline_join(bench):
    """100,000 slices joined to a million samples, in CPU time, once both tables are parsed"""
    trace = write_perfetto(bench.scratch / "trace", 100_000)
    with closing(db.open_trace(trace, symbols="none")) as ours:
        assert ours.value("SELECT count(*) FROM slice") == 100_000
        assert ours.value("SELECT count(*) FROM stack_sample") == 1_000_000
        first = timed(ours)
        with closing(copy_of(ours)) as copy:
            runs = [(timed(ours), timed(copy)) for _ in range(bench.runs)]
    later, peer = map(statistics.median, zip(*runs))
    bench.note(f"{first:.3f} s with its index to build, then {later:.3f} s; copy {peer:.3f} s")
    bench.target(f"{later / peer:.2f} of the time of indexed tables", later / peer, at_most=1)


def case_timeline_growth(bench):
    """200,000 slices and two million, in Perfetto's format and in Chrome's JSON"""
    writers = {
        "Perfetto": lambda path, count: write_perfetto(path, count, with_samples=False),
        "JSON": write_json,
    }
    for name, write in writers.items():
        commands = []
        for count in (200_000, 2_000_000):
            trace = write(bench.scratch / f"{count}", count)
            commands.append(bench.query(trace, READ_SLICES, f"{name}, {count} slices"))
            assert bench.output(commands[-1]).startswith(f"{count}|")
        one, ten = bench.measure(*commands)
        slower, memory = ten.seconds / one.seconds, ten.megabytes / one.megabytes
        bench.target(f"{slower:.1f} times the time", slower, at_most=11)
        bench.target(f"{memory:.1f} times the memory", memory, at_most=11)


def case_timeline_unread(bench):
    """The hottest functions of a million samples, with and without 100,000 slices among them"""
    commands = [
        bench.query(
            write_perfetto(bench.scratch / label, 100_000, with_slices=label == "with"),
            "SELECT * FROM profile_function",
            f"{label} slices",
            symbols="none",
        )
        for label in ("with", "without")
    ]
    assert bench.output(commands[0]) == bench.output(commands[1]) != ""
    with_slices, without = bench.measure(*commands)
    slower, memory = (
        with_slices.seconds / without.seconds,
        with_slices.megabytes / without.megabytes,
    )
    bench.target(f"{slower:.2f} times the time", slower, at_most=1.1)
    bench.target(f"{memory:.2f} times the memory", memory, at_most=1.1)
