"""The forms that a perf.data file takes: modes, byte orders, compression and order of records."""

import gzip
import random

import pytest

from support import perf, scenes, zstd
from support import perfdata as pd
from support.perfdata import PerfData
from support.scenes import BASE, Program, contents

PERIODS = "SELECT period FROM perf_sample"


@pytest.fixture
def reference(open_trace, tmp_path):
    """The rows of a little-endian, uncompressed file."""
    rows = contents(open_trace(scenes.busy(tmp_path, late=False)))
    assert len(rows["perf_sample"]) > 200 and rows["perf_branch"] and rows["perf_counter"]
    return rows


@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
@pytest.mark.parametrize("order", "<>", ids=["little", "big"])
@pytest.mark.parametrize("word_bits", [32, 64])
def test_every_recorder_gives_the_same_rows(
    open_trace, tmp_path, reference, pipe, order, word_bits
):
    data = scenes.busy(tmp_path, late=False, pipe=pipe, order=order, word_bits=word_bits)
    assert contents(open_trace(data)) == reference


@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
@pytest.mark.parametrize("order", "<>", ids=["little", "big"])
def test_the_magic_of_linux_before_3_4(open_trace, tmp_path, reference, pipe, order):
    data = scenes.busy(tmp_path, late=False, pipe=pipe, order=order)
    assert contents(open_trace(b"PERFFILE" + bytes(data)[8:])) == reference


@pytest.mark.parametrize("order", "<>", ids=["little", "big"])
def test_perf_reads_built_files_as_we_do(open_trace, tmp_path, order):
    app = Program(tmp_path / "app", "main", "work").write()
    data = PerfData(order=order)
    data.comm("app")
    app.map(data)
    data.sample(app["work"], app["main"], period=7, time=5000)
    data.sample(app["main"], period=9, time=4000)
    path = data.write(tmp_path / "perf.data")
    theirs, db = perf.script(path), open_trace(path)
    assert db.stacks() == [[frame.name for frame in sample.frames] for sample in theirs]
    assert db.stacks() == [["main"], ["work", "main"]]
    assert db.rows("SELECT ts, period FROM perf_sample") == [(s.time, s.period) for s in theirs]


def test_pipe_mode_takes_events_features_and_build_ids_from_records(open_trace):
    data = PerfData(pipe=True)
    data.event("instructions:u", type=pd.TYPE_HARDWARE, config=1, period=5000)
    data.cmdline("perf", "record", "-o", "-")
    data.build_id("/missing/app", "c4" * 20)
    data.mmap("/missing/app", BASE, 0x1000)
    data.sample(BASE + 8)
    db = open_trace(data)
    assert db.row("SELECT name, type, config, sample_period FROM perf_event") == (
        "instructions:u",
        0,
        1,
        5000,
    )
    assert db.value("SELECT cmdline FROM perf_session") == "perf record -o -"
    assert db.leaves("m.build_id") == ["c4" * 20]


def test_a_build_id_at_the_end_of_a_pipe_reaches_earlier_samples(open_trace, tmp_path):
    app = Program(tmp_path / "app", "rebuilt", build_id="b2" * 20).write()
    data = PerfData(pipe=True)
    data.mmap(app.path, BASE, 0x2000)
    for _ in range(3000):
        data.sample(app["rebuilt"])
        data.round()
    data.build_id(app.path, "c4" * 20)
    data.records.append(data.build_ids.pop())
    db = open_trace(data)
    assert db.value("SELECT name FROM stack_profile_frame LIMIT 1") is None
    assert set(db.leaves("m.build_id")) == {"c4" * 20}


@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
@pytest.mark.parametrize("kind", [pd.RECORD_COMPRESSED, pd.RECORD_COMPRESSED2])
@pytest.mark.parametrize("chunk", [3, 1001, 30000])
def test_zstd_records_are_one_stream(open_trace, tmp_path, reference, pipe, kind, chunk):
    data = scenes.busy(tmp_path, late=False, pipe=pipe)
    data.compress(kind, chunk)
    assert contents(open_trace(data)) == reference


def test_a_record_straddles_a_round_marker_between_zstd_records(open_trace):
    data = scenes.plain(500, round_every=None)
    data.compress(chunk=1001)
    marker = data.encode_record(pd.RECORD_FINISHED_ROUND)
    data.records = [record + marker for record in data.records]
    db = open_trace(data)
    assert db.column(PERIODS) == list(range(1, 501))
    assert db.problems() == {}


def in_two_parts(compress):
    return lambda content: compress(content[:5000]) + compress(content[5000:])


@pytest.mark.parametrize(
    "compress",
    [gzip.compress, zstd.compress, in_two_parts(gzip.compress), in_two_parts(zstd.compress)],
    ids=["gzip", "zstd", "gzip members", "zstd frames"],
)
@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
def test_whole_file_compression(open_trace, tmp_path, reference, compress, pipe):
    content = compress(bytes(scenes.busy(tmp_path, late=False, pipe=pipe)))
    db = open_trace(content)
    assert contents(db) == reference
    assert db.row("SELECT size, complete FROM trace") == (len(content), 1)


@pytest.mark.parametrize("attr_size", [64, 72, 80, 96, 104, 112, 120, 136, 256])
@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
def test_attributes_of_every_size(open_trace, attr_size, pipe):
    data = PerfData(attr_size=attr_size, pipe=pipe)
    first, second = data.event("first"), data.event("second", config=3)
    data.sample(BASE, event=second)
    data.sample(BASE, event=first)
    db = open_trace(data)
    assert db.rows(
        "SELECT e.name, config FROM perf_sample s JOIN perf_event e ON e.id = event_id ORDER BY ts"
    ) == [("second", 3), ("first", 0)]
    assert db.problems() == {}


def test_newer_attribute_fields_are_skipped_and_counted(open_trace):
    data = scenes.plain(3, attr_size=256)
    content = bytearray(bytes(data))
    attrs_at = int.from_bytes(content[24:32], "little")
    content[attrs_at + 248] = 1
    db = open_trace(content)
    assert db.column(PERIODS) == [1, 2, 3]
    assert db.stat("perf_unknown_attr_fields") == 1


def test_unknown_records_are_skipped_by_size(open_trace):
    data = scenes.plain(1)
    data.record(55, b"unknown!" * 3)
    data.sample(BASE, period=2)
    data.record(200)
    data.sample(BASE, period=3)
    db = open_trace(data)
    assert db.column(PERIODS) == [1, 2, 3]
    assert db.row("SELECT value, first_offset FROM stats WHERE name = 'perf_unknown_record'") == (
        2,
        bytes(data).index(b"unknown!") - 8,
    )


def test_aux_payloads_are_stepped_over(open_trace):
    data = scenes.plain(1)
    data.auxtrace(data.records[-1] * 1000)
    data.sample(BASE, period=2)
    assert open_trace(data).column(PERIODS) == [1, 2]


def test_without_round_markers_the_order_is_by_time_and_stable(open_trace):
    times = random.Random(1).choices(range(1, 500), k=5000)
    data = PerfData()
    for number, time in enumerate(times, 1):
        data.sample(BASE + number, time=time, period=number)
    db = open_trace(data)
    expected = sorted(zip(times, range(1, 5001)))
    assert db.rows("SELECT ts, period FROM perf_sample") == expected
    assert db.leaves("rel_pc") == [BASE + number for _, number in expected]
    assert db.stat("perf_late_record") == 0


def test_a_round_may_overlap_the_one_before(open_trace):
    data = PerfData()
    for times in ([10, 30, 20], [25, 50, 15], [40, 31, 60]):
        for time in times:
            data.sample(BASE, time=time)
        data.round()
    db = open_trace(data)
    assert db.column("SELECT ts FROM perf_sample") == [10, 15, 20, 25, 30, 31, 40, 50, 60]
    assert db.stat("perf_late_record") == 0


@pytest.mark.parametrize("table", ["perf_sample", "stack_sample"])
@pytest.mark.parametrize(
    "clause, expected",
    [
        ("ORDER BY ts LIMIT 2", [5, 1000]),
        ("ORDER BY ts DESC LIMIT 2", [5_001_000, 5_000_000]),
        ("WHERE ts < 2000 ORDER BY id", [1000, 5]),
        ("WHERE ts = 5", [5]),
        ("WHERE ts BETWEEN 1 AND 999", [5]),
        ("WHERE ts IN (5, 3000) ORDER BY ts", [5, 3000]),
        ("WHERE ts = (SELECT min(ts) FROM perf_sample)", [5]),
        ("WHERE ts > 5000000", [5_001_000]),
    ],
)
def test_a_record_that_breaks_a_round_promise(open_trace, table, clause, expected):
    data = scenes.plain(5000)
    data.sample(BASE, time=5)
    data.sample(BASE)
    db = open_trace(data)
    assert db.column(f"SELECT ts FROM {table} {clause}") == expected
    assert db.stat("perf_late_record") == 1
    assert db.value(f"SELECT id FROM {table} WHERE ts = 5") > 4000
    assert db.value(f"SELECT count(*) FROM {table}") == 5002


def test_metadata(open_trace):
    data = scenes.plain(1, arch="aarch64")
    data.text_feature(pd.FEATURE_OSRELEASE, "5.10.7-test")
    data.text_feature(pd.FEATURE_VERSION, "6.5.g1234")
    values = open_trace(data).column("SELECT str_value FROM metadata")
    assert {"recorder", "aarch64", "5.10.7-test", "6.5.g1234"} <= set(values)


def test_trace_bounds(open_trace):
    data = PerfData()
    for time in (700, 200, 900):
        data.sample(BASE, time=time)
    assert open_trace(data).row("SELECT start_ts, end_ts FROM trace_bounds") == (200, 900)


def test_a_recording_without_samples_has_empty_tables(open_trace):
    db = open_trace(PerfData())
    assert db.rows("SELECT * FROM perf_sample") == db.rows("SELECT * FROM profile_function") == []
    assert db.column("SELECT name FROM perf_event") == ["cpu-clock"]
