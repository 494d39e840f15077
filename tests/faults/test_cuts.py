"""A trace that is cut at any byte gives a prefix of its records, or an error that names it."""

import os
import sqlite3
import struct
from collections import Counter

import pytest

from support import perfdata as pd
from support import scenes, specimens
from support.db import SANITIZED, TESTDATA

# What a record says of itself. Names, moves, ends and clock conversions come from other records,
# which a cut may take away.
RECORDS = [
    "SELECT cpu, cpu_mode, period, data_address, weight FROM perf_sample",
    "SELECT cpu, cpu_mode FROM stack_sample",
    "SELECT process_priority FROM cpu_profile_stack_sample",
    "SELECT ts, cpu, is_out FROM context_switch",
    "SELECT ts FROM mmap_record",
    "SELECT count, size FROM heap_profile_allocation",
    "SELECT value FROM aggregate_sample",
    "SELECT size FROM jit_code",
    "SELECT instruction_address, operation, total_latency, timestamp FROM spe_record",
    "SELECT 1 FROM slice",
    "SELECT value FROM counter",
    "SELECT type FROM event_record",
]
# For formats that have only sums.
STACKS = "SELECT 1 FROM stack_profile_callsite"
FIXTURES = ["demo/perf.data", "dwarf/x86_64.data", "dwarf/aarch64.data"]
SPECIMENS = specimens.specimens()
CUTS_TRIED = 10 if SANITIZED else 40


def records(db):
    tables = scenes.table_names(db)
    asked = [query for query in RECORDS if query.split()[-1] in tables]
    return Counter((query, row) for query in asked for row in db.rows(query))


def cuts(db, path, every):
    """Shortens the file step by step, and yields each size that can be read, with its records."""
    queries, size = specimens.queries(db), path.stat().st_size
    for left in range(size, -1, -every(size // CUTS_TRIED | 1)):
        os.truncate(path, left)
        try:
            found = records(db)
            for query in queries:
                db.rows(query)
        except sqlite3.OperationalError as error:
            assert str(error).startswith(f"{path}: "), left
        else:
            yield left, found


def assert_only_loses_records(db, path, every):
    # A perf script sample that is cut between its lines looks whole, and one cut later does not.
    is_gradual = not path.name.startswith("perf_script")
    longer = records(db)
    format_name = db.value("SELECT format FROM trace")
    for size, found in cuts(db, path, every):
        # The start of a line such as "cc1 200 ..." is a whole line of a perf map.
        if not is_gradual and db.value("SELECT format FROM trace") != format_name:
            continue
        assert found <= longer, f"cut to {size} bytes"
        longer = found if is_gradual else longer


@pytest.mark.parametrize("name", SPECIMENS)
def test_a_shorter_cut_only_loses_records(open_trace, tmp_path, every, name):
    path, options = specimens.save(name, tmp_path)
    db = open_trace(path, **options)
    assert records(db) or db.rows(STACKS)
    assert_only_loses_records(db, path, every)


def sample_ends(content):
    """Where each sample of an uncompressed perf.data ends."""
    order = "<" if content.startswith(b"PERF") else ">"
    header_size, at, size = struct.unpack_from(order + "8xQ24x2Q", content)
    if header_size == pd.PIPE_HEADER_SIZE:
        at, size = header_size, 0
    end = at + size if size else len(content)
    while at < end:
        kind, length = struct.unpack_from(order + "I2xH", content, at)
        at += length
        if kind == pd.RECORD_SAMPLE:
            yield at


@pytest.mark.parametrize(
    "name", ["perf-busy", "perf-pipe", "perf-big-endian", "perf-unfinished", *FIXTURES]
)
def test_every_whole_sample_before_the_cut_is_kept(open_trace, tmp_path, every, name):
    content = SPECIMENS[name].content if name in SPECIMENS else (TESTDATA / name).read_bytes()
    specimens.save_binaries(tmp_path)
    path, ends = tmp_path / "cut.data", list(sample_ends(content))
    path.write_bytes(content)
    db = open_trace(path)
    for size in range(len(content), ends[0] - 1, -every(len(content) // CUTS_TRIED | 1)):
        os.truncate(path, size)
        count = db.value("SELECT count(callsite_id) FROM perf_sample")
        assert count == sum(end <= size for end in ends), f"cut to {size} bytes"


@pytest.mark.parametrize(
    "name, side",
    [(name, specimen.side[0]) for name, specimen in SPECIMENS.items() if specimen.side]
    + [("perf-demo", "demo"), ("unwind-x86_64", "walk-x86_64"), ("aux-etm", "program")],
)
def test_a_cut_side_file_loses_no_sample(open_trace, tmp_path, every, name, side):
    path, options = specimens.save(name, tmp_path)
    db = open_trace(path, **options)
    queries, samples = specimens.queries(db), db.rows(RECORDS[0])
    db.close()
    size = (tmp_path / side).stat().st_size
    for left in range(size, -1, -every(size // CUTS_TRIED | 1)):
        os.truncate(tmp_path / side, left)
        db = open_trace(path, **options)
        for query in queries:
            db.rows(query)
        assert db.rows(RECORDS[0]) == samples, f"cut to {left} bytes"
        db.close()
