"""Perfetto traces that are cut or damaged, and files that only look like one."""

import gzip
import itertools
import random
import sqlite3
import zlib

import pytest

from support import perfetto as p
from support.db import TESTDATA
from support.protobuf import field, varint

PACKETS = [p.start("main;a", "main;b")] + [p.sample(ts, 1 + ts % 2) for ts in range(1, 9)]
ENDS = list(itertools.accumulate(map(len, PACKETS)))


def times(db):
    return db.column("SELECT ts FROM perf_sample")


def test_a_cut_at_any_byte_keeps_the_whole_packets(open_trace):
    trace = b"".join(PACKETS)
    for size in range(1, ENDS[0]):
        with pytest.raises(sqlite3.Error, match="not a trace"):
            open_trace(trace[:size])
    for size in range(ENDS[0], len(trace)):
        db = open_trace(trace[:size])
        assert times(db) == list(range(1, sum(end <= size for end in ENDS))), size
        assert db.problems() == ({} if size in ENDS else {"perfetto_truncated": 1}), size


def test_a_cut_compressed_packet_is_not_searched_for_packets(open_trace):
    stored = p.packet(compressed_packets=zlib.compress(b"".join(PACKETS[2:]), 0))
    db = open_trace(b"".join(PACKETS[:2]) + stored[:-30])
    assert (times(db), db.problems()) == ([1], {"perfetto_truncated": 1})


def test_a_damaged_compressed_packet_keeps_what_came_out(open_trace):
    stored = zlib.compress(b"".join(PACKETS[1:4]), 0)
    db = open_trace(PACKETS[0] + p.packet(compressed_packets=stored[:-10]) + PACKETS[4])
    assert times(db) == [1, 2, 4]
    assert db.stat("perfetto_bad_compressed_packet") == 1


def test_a_cut_gzip_file(open_trace):
    db = open_trace(gzip.compress(b"".join(PACKETS), 0)[: -8 - len(PACKETS[-1]) - 2])
    assert times(db) == [1, 2, 3, 4, 5, 6]
    assert db.stat("compressed_file_damaged") == 1


def with_length(packet, length):
    return packet[:1] + varint(length) + packet[2:]


@pytest.mark.parametrize(
    "damaged",
    [
        b"\xff" + PACKETS[3][1:],
        with_length(PACKETS[3], 3),
        with_length(PACKETS[3], len(PACKETS[3]) - 2 + len(PACKETS[4])),
        with_length(PACKETS[3], 100_000),
        with_length(PACKETS[3], 1 << 40),
        bytes(100_000),
        b"\x0a" * 100_000,
        random.Random(1).randbytes(100_000),
    ],
    ids=["tag", "short", "swallowing", "past the end", "huge", "zeros", "tags", "noise"],
)
def test_reading_resumes_after_damage(open_trace, damaged):
    db = open_trace(b"".join(PACKETS[:3]) + damaged + b"".join(PACKETS[4:]))
    assert times(db) == [1, 2, 4, 5, 6, 7, 8]
    assert db.problems() == {"perfetto_damaged_data": 1}


def test_a_malformed_payload_costs_only_its_packet(open_trace):
    db = open_trace(PACKETS[0] + p.packet(timestamp=9, perf_sample=b"\x08") + PACKETS[1])
    assert (times(db), db.problems()) == ([1], {"perfetto_bad_packet": 1})


def test_fields_from_the_future_are_stepped_over(open_trace):
    future = field(1, field(1500, b"\xff") + field(200, 7) + p.TracePacket(sequence=1))
    db = open_trace(future + b"".join(PACKETS))
    assert (len(times(db)), db.problems()) == (8, {})


@pytest.mark.parametrize("size", [1 << 10, 1 << 20])
def test_a_first_packet_of_any_size_is_recognized(open_trace, size):
    names = [f"function_{i}" for i in range(size // 32)]
    first = field(1, p.TracePacket(interned_data=p.stacks(*names), flags=p.CLEARED, sequence=1))
    assert open_trace(first + p.sample(1, len(names))).leaves() == names[-1:]


@pytest.mark.parametrize(
    "content",
    [
        b"\n",
        b"\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n",
        b"\n\x00" * 50,
        b"\n# Notes\n\nA text that starts with an empty line.\n" * 40,
        b"\n  \x1b[31mA log with colours\x1b[0m\n" * 40,
        # A FileDescriptorSet, an address book, and OpenTelemetry spans.
        field(
            1, field(1, "a.proto") + field(2, "pkg") + field(4, field(1, "M")) + field(12, "proto3")
        ),
        field(1, [field(1, name) + field(2, 7) + field(3, "x@example.org") for name in "ab"]),
        field(
            1, field(1, field(1, field(1, "service.name"))) + field(2, field(1, field(1, "lib")))
        ),
        field(1, "a string") + field(2, 1),
        field(1, 5) + field(2, field(1, 1)),
        field(1, [field(1, 1) + field(2, 2)] * 3),
    ],
    ids=lambda content: content[:12].hex(),
)
def test_other_files_are_refused(open_trace, content):
    with pytest.raises(sqlite3.Error, match="not a trace"):
        open_trace(content)


def fixtures():
    return sorted([*TESTDATA.glob("perfetto/*.pftrace"), *TESTDATA.glob("pprof/*.pb")])


@pytest.mark.parametrize("path", fixtures(), ids=lambda path: path.name)
def test_flipped_bytes_give_rows_or_an_error(open_trace, path):
    rng = random.Random(path.name)
    opened = 0
    for _ in range(40):
        content = bytearray(path.read_bytes())
        for _ in range(3):
            content[rng.randrange(len(content))] = rng.randrange(256)
        try:
            db = open_trace(content, symbols="none")
            dangling = db.value(
                """SELECT count(*) FROM stack_profile_callsite
                   WHERE frame_id NOT IN (SELECT id FROM stack_profile_frame)"""
            )
            db.rows("SELECT * FROM profile_line")
            db.rows("SELECT * FROM jit_code")
        except sqlite3.Error as error:
            assert "not a trace" in str(error) or "pprof" in str(error)
        else:
            assert dangling == 0
            opened += 1
    assert opened > 0
