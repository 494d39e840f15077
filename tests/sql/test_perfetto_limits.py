"""Long packets: interrupting them, and the limits on their parts."""

import sqlite3

import pytest

from support import long_packets
from support import perfetto as p
from support.pprof import Profile
from support.protobuf import field

MEBIBYTE = 1 << 20


@pytest.mark.parametrize("kind", long_packets.KINDS)
def test_a_long_packet_resumes_after_each_interrupt(open_trace, kind):
    trace, sql, expected = kind(100_000)
    db = open_trace(trace)
    # The statement is too short to call the handler itself; the parser's polls are not.
    db.set_progress_handler(lambda: 1, 400)
    for _ in range(2000):
        try:
            db.rows("SELECT * FROM trace_bounds")
            break
        except sqlite3.OperationalError as error:
            assert str(error) == "interrupted"
    db.set_progress_handler(None, 0)
    assert db.value("SELECT complete FROM trace") == 1
    assert db.row(sql) == expected


def test_an_oversized_sample_is_skipped(open_trace):
    oversized = p.PerfSample(callstack_iid=1) + field(99, bytes(16 * MEBIBYTE))
    db = open_trace(p.start("f") + p.packet(timestamp=1, perf_sample=oversized) + p.sample(2))
    assert db.column("SELECT ts FROM perf_sample") == [2]
    assert db.problems() == {"perfetto_message_too_large": 1}


def test_an_oversized_pprof_field_is_refused(open_trace):
    profile = Profile()
    profile.string("x" * (16 * MEBIBYTE + 1))
    with pytest.raises(sqlite3.Error, match="the limit is 16 MiB"):
        open_trace(profile).rows("SELECT * FROM aggregate_sample")


@pytest.mark.parametrize("size", [(16 << 10) - 1, 16 << 10, (16 << 10) + 1, 5 * MEBIBYTE])
def test_reading_resumes_after_a_hole(open_trace, size):
    db = open_trace(p.start("f") + p.sample(1) + bytes(size) + p.sample(2))
    assert db.column("SELECT ts FROM perf_sample") == [1, 2]
    assert db.problems() == {"perfetto_damaged_data": 1}
