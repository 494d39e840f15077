"""Joins and searches that people write, beside ordinary tables with the ideal indexes.

Each run is a process of its own: `case_joins.py TRACE NUMBER ours|copy`. It first parses the trace
and computes the whole-trace analyses that the query reads, which both sides need. The query then
runs once, with every index of ours still to be built. The copy is in memory, with its indexes
ready. Times are the processor's.
"""

import ctypes
import json
import re
import sqlite3
import statistics
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from support import db

MEGABYTE = 1e6
WINDOWS = """
    CREATE TEMP TABLE request AS
    WITH RECURSIVE step(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM step WHERE n < 999),
      busiest AS (SELECT utid FROM stack_sample GROUP BY +utid ORDER BY count(*) DESC LIMIT 1)
    SELECT start_ts + (end_ts - start_ts) * n / 1000 AS t0,
      start_ts + (end_ts - start_ts) * n / 1000 + 1000000 AS t1, utid
    FROM trace_bounds, step, busiest"""
HALF = "(SELECT sample_set(callsite_id) FROM perf_sample WHERE id % 2)"
TENTHS = "SELECT id % 10 AS k, sample_set(callsite_id, weight) AS s FROM stack_sample GROUP BY 1"
START, DEEP = "'node::Start'", "'Builtins_LoadIC_Megamorphic'"


@dataclass
class Query:
    label: str
    sql: str
    # By name: where a copy's rows come from, and then the columns of each index.
    copies: dict
    on_copy: str = ""  # If it differs.
    analyses: list = field(default_factory=list)
    own_analyses: str = ""  # The query's own analyses, whose time and memory the copy is given too.
    whole: str = ""  # The table, if the copy has only a sample of its rows.


def in_windows(label, sql, index):
    copies = {"request": ["request"], "stack_sample": ["stack_sample", index]}
    return Query(label, sql, copies)


def self_join(label, table, condition, index):
    sql = f"SELECT count(*) FROM temp.{table} a JOIN old.{table} b {condition}"
    on_copy = re.sub(r"temp\.|old\.", "", sql)
    return Query(label, sql, {table: [table, index]}, on_copy, [table])


IN_WINDOW = "FROM request JOIN stack_sample s ON s.ts >= t0 AND s.ts < t1"
QUERIES = [
    Query(
        "OR, with arguments",
        f"SELECT count(*) FROM profile_call(NULL, 1) WHERE caller = {START} OR callee = {START}",
        {"calls": ["profile_call(NULL, 1)", "caller", "callee"]},
        f"SELECT count(*) FROM calls WHERE caller = {START} OR callee = {START}",
        ["profile_call(NULL, 1)"],
    ),
    Query(
        "OR, with a subquery as argument",
        f"""SELECT count(*) FROM profile_function
            WHERE sample_set = {HALF} AND (name = {START} OR self_samples = 0)""",
        {"half": [f"profile_function({HALF})", "name", "self_samples"]},
        f"SELECT count(*) FROM half WHERE name = {START} OR self_samples = 0",
        own_analyses=f"SELECT count(*) FROM profile_function({HALF})",
    ),
    Query(
        "OR of arguments",
        """SELECT count(*) FROM profile_tree
           WHERE (inlined = 0 AND id = 10) OR (inlined = 1 AND id = 10)""",
        {
            "profile_tree": [
                "(SELECT inlined, id FROM profile_tree WHERE inlined IN (0, 1))",
                "inlined, id",
            ]
        },
        analyses=["profile_tree(NULL, 0)", "profile_tree(NULL, 1)"],
    ),
    in_windows(
        "thread and time",
        """SELECT count(*) FROM request r
           JOIN stack_sample s ON s.utid = r.utid AND s.ts BETWEEN t0 AND t1""",
        "utid, ts",
    ),
    in_windows("time, by thread", f"SELECT s.utid, count(*) {IN_WINDOW} GROUP BY 1", "ts, utid"),
    in_windows(
        "time, by stack", f"SELECT callsite_id, count(*) {IN_WINDOW} GROUP BY 1", "ts, callsite_id"
    ),
    in_windows("time, in order", f"SELECT ts {IN_WINDOW} ORDER BY ts", "ts"),
    in_windows(
        "the thread's previous sample",
        """SELECT sum((SELECT max(p.ts) FROM stack_sample p
                       WHERE p.utid = s.utid AND p.ts < s.ts) > 0)
           FROM stack_sample s WHERE s.id % 200 = 0""",
        "utid, ts",
    ),
    Query(
        "an analysis for each group",
        f"""WITH part AS MATERIALIZED ({TENTHS})
            SELECT f.name, max(p.self_percent)
            FROM part, profile_function(s) p JOIN profile_function f USING (name) GROUP BY 1""",
        {
            "p": [f"(SELECT f.* FROM ({TENTHS}), profile_function(s) f)", "name, self_percent"],
            "f": ["profile_function", "name"],
        },
        "SELECT f.name, max(p.self_percent) FROM p JOIN f USING (name) GROUP BY 1",
        own_analyses=f"SELECT count(*) FROM ({TENTHS}), profile_function(s)",
    ),
    self_join("two keys", "stack_profile_frame", "USING (mapping, rel_pc)", "mapping, rel_pc"),
    self_join("long text", "profile_folded", "USING (stack)", "stack"),
    self_join(
        "another collation",
        "profile_function",
        "ON a.name = b.name COLLATE NOCASE",
        "name COLLATE NOCASE",
    ),
    Query(
        "the stacks through a function, twice",
        " UNION ALL ".join([f"SELECT count(*) FROM callsite_frame WHERE name = {DEEP}"] * 2),
        {
            "callsite_frame": [
                f"""(SELECT name FROM callsite_frame WHERE name = {DEEP} UNION ALL
                     SELECT name FROM stack_profile_callsite c CROSS JOIN callsite_frame
                     ON callsite_id = c.id WHERE c.id % 100 = 0 AND +name IS NOT {DEEP})""",
                "name",
            ]
        },
        whole="callsite_frame",
    ),
]


def peak_megabytes():
    status = Path("/proc/self/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / MEGABYTE


def timed(connection, sql):
    start = time.process_time()
    rows = connection.execute(sql).fetchall()
    return rows, time.process_time() - start


def size_megabytes(copy):
    pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return copy.execute(pages).fetchone()[0] / MEGABYTE


def make_copy(ours, query):
    """The copy, and the size of its indexes."""
    copy, indexes = sqlite3.connect(":memory:"), 0
    for name, (source, *indexed) in query.copies.items():
        rows = ours.execute(f"SELECT * FROM {source}")
        columns = [f'"{column}"' for column, *_ in rows.description]
        copy.execute(f"CREATE TABLE {name}({', '.join(columns)})")
        copy.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})", rows)
        before = size_megabytes(copy)
        for number, keys in enumerate(indexed):
            copy.execute(f"CREATE INDEX {name}_{number} ON {name}({keys})")
        indexes += size_megabytes(copy) - before
    if query.whole:
        count = f"SELECT count(*) FROM {query.whole}"
        indexes *= ours.value(count) / copy.execute(count).fetchone()[0]
    copy.execute("ANALYZE")
    return copy, indexes


def run_once(trace, query, side):
    """The rows, the seconds, and the megabytes that were added to the peak or are allowed to be."""
    ours = db.open_trace(trace)
    ours.execute("ATTACH ':memory:' AS old")
    ours.attach(trace, "old.trace")
    for source in ["stack_profile_callsite", "profile_function", *query.analyses]:
        ours.rows(f"SELECT count(*) FROM {source}")
    ours.execute(WINDOWS)
    ctypes.CDLL(None).malloc_trim(0)  # Or the query could hide in what the parse has freed.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = peak_megabytes()
    rows, seconds = timed(ours, query.sql if side == "ours" else query.own_analyses)
    megabytes = peak_megabytes() - before
    if side == "ours":
        return rows, seconds, megabytes
    copy, indexes = make_copy(ours, query)
    rows, on_copy = timed(copy, query.on_copy or query.sql)
    return rows, seconds + on_copy, megabytes + indexes


def measure(bench, trace, number, side):
    command = bench.command(side, sys.executable, __file__, trace, number, side)
    rows, *figures = zip(*(json.loads(bench.output(command)) for _ in range(min(bench.runs, 3))))
    return rows[0], *map(statistics.median, figures)


def case_joins(bench):
    """On node.data: at most twice the copy's time or 0.1 s more, and its indexes' memory."""
    trace = bench.trace("node.data")
    for number, query in enumerate(QUERIES):
        rows, seconds, rise = measure(bench, trace, number, "ours")
        expected, copy_seconds, allowed = measure(bench, trace, number, "copy")
        assert rows == expected and any(rows[0]), query.label
        bench.target(
            f"{query.label}: {seconds:.3f} s, copy {copy_seconds:.3f} s",
            seconds,
            at_most=round(max(2 * copy_seconds, copy_seconds + 0.1), 3),
        )
        bench.target(f"{query.label}: {rise:.1f} MB more", rise, at_most=round(allowed, 1))


if __name__ == "__main__":
    print(json.dumps(run_once(sys.argv[1], QUERIES[int(sys.argv[2])], sys.argv[3])))
