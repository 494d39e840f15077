"""Writes this folder's other files with a build of the released version, commit d0c5024:

    /usr/bin/python3 testdata/released/make.py PATH/TO/ITS/build/profimport.so

They are what that version stored and answered, so never write them with a later build.
"""

import json
import sqlite3
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
STORED = """
    PRAGMA page_size = 1024;
    CREATE VIRTUAL TABLE trace USING profimport('../demo/perf.data', symbols='../demo', demangle=1);
    ALTER TABLE thread RENAME TO my_thread;
    CREATE VIRTUAL TABLE values_of_pprof USING aggregate_sample('../pprof/cpu.pb', symbols='none');
    CREATE VIEW hottest AS SELECT name, self_samples FROM profile_function LIMIT 3;
    CREATE TABLE sets AS
      SELECT id % 2 AS half, sample_set(callsite_id, period) AS chosen FROM perf_sample GROUP BY 1;
"""
# Each is run on the stored database.
PROGRAMS = [
    "SELECT * FROM hottest",
    "SELECT * FROM values_of_pprof",
    "SELECT format, size FROM trace",
    "SELECT * FROM my_thread JOIN process USING (upid)",
    "SELECT rowid, * FROM perf_sample WHERE id BETWEEN 10 AND 12",
    "SELECT * FROM stack_sample ORDER BY ts DESC LIMIT 2",
    "SELECT * FROM callsite_frame WHERE callsite_id = 5",
    "SELECT count(*), sum(callsite_id), sum(depth) FROM callsite_frame WHERE name = 'run'",
    "SELECT * FROM trace_bounds",
    "SELECT rowid, *, sample_set, inlined FROM profile_function LIMIT 3",
    "SELECT half, name, total_weight FROM sets, profile_function(chosen) f WHERE f.rowid < 3",
    "SELECT * FROM profile_line LIMIT 3",
    "SELECT * FROM profile_call(NULL, 1) WHERE caller = 'run'",
    "SELECT * FROM profile_tree WHERE inlined = '1' ORDER BY position LIMIT 4",
    "SELECT * FROM profile_folded((SELECT sample_set(callsite_id) FROM perf_sample WHERE id < 9))",
    "SELECT event, instr(svg, 'fibonacci') > 0 FROM profile_flamegraph",
    "SELECT event, hex(substr(data, 1, 2)) FROM profile_pprof",
]


def main(extension):
    (HERE / "stored.db").unlink(missing_ok=True)
    db = sqlite3.connect(HERE / "stored.db", isolation_level=None)
    db.enable_load_extension(True)
    db.load_extension(extension)
    db.executescript(STORED)
    modules = "SELECT table_name, column_name, type, is_hidden FROM profimport_schema"
    columns = {}
    for table, *column in db.execute(modules):
        columns.setdefault(table, []).append(" ".join(map(str, column)))
    answers = {sql: db.execute(sql).fetchall() for sql in PROGRAMS}
    for name, content in ("columns.json", columns), ("answers.json", answers):
        lines = [f"{json.dumps(key)}:\n  {json.dumps(value)}" for key, value in content.items()]
        (HERE / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(sys.argv[1])
