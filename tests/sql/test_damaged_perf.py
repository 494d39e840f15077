"""Damage inside a perf.data file: every whole record is kept, and `stats` has the rest."""

import gzip
import sqlite3

import pytest

from support import perfdata as pd
from support import scenes, zstd
from support.scenes import BASE

PERIODS = "SELECT period FROM perf_sample"


def first_offset(db, name):
    return db.value("SELECT first_offset FROM stats WHERE name = ?", name)


def test_a_sound_file_reports_no_problems(open_trace):
    db = open_trace(scenes.plain(10))
    assert db.problems() == {}
    assert db.rows("SELECT name FROM stats WHERE NOT value AND first_offset NOT NULL") == []
    assert set(db.column("SELECT severity FROM stats")) == {"info", "data_loss", "error"}


@pytest.mark.parametrize("cut, whole", [(0, 10), (1, 9), (50, 9)])
def test_a_killed_recorder(open_trace, cut, whole):
    content = scenes.plain(10).encode(finished=False)
    db = open_trace(content[: len(content) - cut])
    assert db.column(PERIODS) == list(range(1, whole + 1))
    assert db.stat("perf_unfinished_recording") == 1
    assert db.column("SELECT name FROM perf_event") == ["cpu-clock"]


def test_a_killed_recorder_that_was_compressing(open_trace):
    data = scenes.plain(1000)
    data.compress(chunk=5000)
    db = open_trace(data.encode(finished=False))
    assert db.column(PERIODS) == list(range(1, 1001))


@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
def test_a_cut_keeps_the_whole_records_before_it(open_trace, pipe):
    data = scenes.plain(4, pipe=pipe)
    content, samples = bytes(data), data.records[-4:]
    ends = [content.index(record) + len(record) for record in samples]
    for size in range(ends[0], ends[-1], 3):
        db = open_trace(content[:size])
        assert db.column(PERIODS) == [n for n, end in enumerate(ends, 1) if end <= size], size
        # A pipe that ends between records is a whole one.
        assert db.stat("perf_truncated") == (0 if pipe and size in ends else 1), size
        db.close()


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress], ids=["gzip", "zstd"])
def test_a_cut_compressed_file(open_trace, compress):
    content = compress(bytes(scenes.plain(20000)))
    db = open_trace(content[: len(content) // 2])
    periods = db.column(PERIODS)
    assert 5000 < len(periods) < 15000 and periods == list(range(1, len(periods) + 1))
    assert db.stat("compressed_file_damaged") == 1


def test_a_record_too_short_for_its_fields(open_trace):
    data = scenes.plain(1)
    bad = data.encode_record(pd.RECORD_SAMPLE, data.words(10, 0xBAD), pd.USER)
    data.records += [bad, data.encode_record(pd.RECORD_MMAP2, bytes(8))]
    data.sample(BASE, period=2)
    db = open_trace(data)
    assert db.column(PERIODS) == [1, 2]
    assert db.problems() == {"perf_bad_record": 2}
    assert first_offset(db, "perf_bad_record") == bytes(data).index(bad)


@pytest.mark.parametrize("length", [3, 2**32, 2**61, 2**64 - 1])
def test_a_callchain_longer_than_its_record(open_trace, length):
    data = scenes.plain(3)
    record = data.records[-2]
    data.records[-2] = record[:-24] + data.words(length) + record[-16:]
    db = open_trace(data)
    assert db.column(PERIODS) == [1, 3]
    assert db.problems() == {"perf_bad_record": 1}


@pytest.mark.parametrize(
    "junk", [bytes(4096), b"\x09\0\0\0\0\0\x04\0" * 3], ids=["zeros", "size 4"]
)
def test_reading_resumes_after_bytes_that_are_no_records(open_trace, junk):
    data = scenes.plain(50)
    offset = bytes(data).index(data.records[20])
    data.records.insert(20, junk)
    db = open_trace(data)
    assert db.column(PERIODS) == list(range(1, 51))
    assert db.problems() == {"perf_damaged_data": 1}
    assert first_offset(db, "perf_damaged_data") == offset


@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
@pytest.mark.parametrize(
    "feature", [pd.FEATURE_HOSTNAME, pd.FEATURE_CMDLINE, pd.FEATURE_EVENT_DESC, pd.FEATURE_BUILD_ID]
)
def test_a_damaged_feature_section(open_trace, pipe, feature):
    data = scenes.plain(3, pipe=pipe)
    data.features[feature] = b"\xff" * 24
    db = open_trace(data)
    assert db.column(PERIODS) == [1, 2, 3]
    assert db.problems() == {"perf_bad_feature": 1}
    assert "x86_64" in db.column("SELECT str_value FROM metadata")


def test_an_unknown_feature_section_is_passed_over(open_trace):
    data = scenes.plain(3)
    data.features[100] = b"\xff" * 24
    assert open_trace(data).problems() == {}


def test_damaged_zstd_records(open_trace):
    data = scenes.plain(1000, round_every=None)
    record_size, before = len(data.records[-1]), len(b"".join(data.records[:2]))
    data.compress(chunk=10000)
    data.records[3] = data.encode_record(pd.RECORD_COMPRESSED, b"\xff" * 64)
    db = open_trace(data)
    assert db.column(PERIODS) == list(range(1, (30000 - before) // record_size + 1))
    assert db.stat("perf_bad_compressed_data") >= 1


@pytest.mark.parametrize(
    "field, value",
    [(8, 0), (16, 0), (16, 2**63), (24, 2**62), (32, 0), (32, 2**63)],
    ids=["header size", "attr size 0", "attr size", "attrs offset", "no attrs", "attrs size"],
)
def test_an_unusable_header_is_an_error_at_create(open_trace, field, value):
    content = bytearray(bytes(scenes.plain(3)))
    content[field : field + 8] = value.to_bytes(8, "little")
    with pytest.raises(sqlite3.OperationalError, match=r"trace-0.*(header|attr|event)"):
        open_trace(content)


def test_mappings_that_wrap_or_are_empty(open_trace):
    data = scenes.plain(0)
    data.mmap("/empty", BASE, 0)
    data.mmap("/wraps", 2**64 - 0x1000, 0x100000)
    data.sample(BASE + 8)
    data.sample(8)
    first, second = open_trace(data).leaves("m.name")
    assert first == "/missing/app" and second != "/wraps"
