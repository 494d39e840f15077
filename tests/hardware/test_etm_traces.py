"""etm_v4_configuration, etm_v4_session and etm_v4_trace."""

import random

import pytest

from support.etm import BARRIER, ETE, ETM3, ETM4, TIMESTAMPS, EtmData, frames, source_of
from support.hardware import RAW

A, B = source_of(0), source_of(1)
UNUSED = 1 << 31  # Marks a trace id that the kernel will replace


def by_cpu(db):
    return db.rows(
        """SELECT c.cpu, t.data FROM etm_v4_trace t JOIN etm_v4_session s ON s.id = t.session_id
           JOIN etm_v4_configuration c ON c.id = s.configuration_id ORDER BY t.id"""
    )


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("version", [0, 1, 2])
def test_every_version_of_the_description(open_trace, version, order):
    data = EtmData((ETM4, ETM3, ETM4), version, TIMESTAMPS, speculation=5, order=order)
    db = open_trace(data)
    assert db.rows("SELECT * FROM etm_v4_configuration") == [
        (0, 0, 0, 0x10, "CORTEX_A", "V8", 4, 2, 5, 3),
        (1, 0, 2, 0x14, "CORTEX_A", "V8", 4, 2, 5, 3),
    ]
    assert db.problems() == {"etm_unsupported_unit": 1}


def test_ete_and_further_parameters(open_trace):
    db = open_trace(EtmData((ETE, ETM4), system_counter=True))
    assert db.rows(
        "SELECT arch_version, major_version, minor_version, bool_flags FROM etm_v4_configuration"
    ) == [("AA64", 5, 0, 1), ("V8", 4, 2, 1)]


def test_a_session_runs_until_its_cpu_starts_again(open_trace):
    data = EtmData()
    data.itrace_start(7, cpu=0, time=100)
    data.chunk(b"a", RAW, cpu=0)
    data.itrace_start(8, cpu=1, time=5000)
    data.chunk(b"bb", RAW, cpu=1)
    data.chunk(b"ccc", RAW, cpu=0)
    data.itrace_start(8, cpu=0, time=9000)
    data.itrace_start(9, cpu=0, time=9500)
    data.chunk(b"dddd", RAW, cpu=0)
    db = open_trace(data)
    assert db.rows(
        """SELECT configuration_id, s.start_ts, tid FROM etm_v4_session s JOIN thread USING (utid)
           ORDER BY s.id"""
    ) == [(0, 100, 7), (1, 5000, 8), (0, 9000, 8), (0, 9500, 9)]
    assert db.rows("SELECT * FROM etm_v4_trace") == [
        (0, 0, 0, 1, b"a"),
        (1, 1, 1, 2, b"bb"),
        (2, 0, 0, 3, b"ccc"),
        (3, 3, 3, 4, b"dddd"),
    ]


def test_data_before_any_start_is_kept_and_counted(open_trace):
    data = EtmData()
    data.chunk(frames((A, b"early")))
    data.itrace_start(time=7000)
    data.chunk(frames((A, b"late")))
    db = open_trace(data)
    assert db.rows(
        "SELECT start_ts, data FROM etm_v4_trace t JOIN etm_v4_session s ON s.id = session_id"
    ) == [(None, b"early"), (7000, b"late")]
    assert db.stat("etm_trace_before_start") == 1


@pytest.mark.parametrize("seed", range(5))
def test_a_shared_sink_gives_each_cpu_its_rows(open_trace, seed):
    chance = random.Random(seed)
    sizes = [1, 1, 2, 3, 14, 15, 16, 200]
    pieces = [
        (chance.choice([A, B, 0]), chance.randbytes(chance.choice(sizes))) for _ in range(999)
    ]
    data = EtmData()
    data.chunk(frames(*pieces))
    db = open_trace(data)
    expected = [b"".join(part for id, part in pieces if id == source) for source in (A, B)]
    assert by_cpu(db) == list(enumerate(expected))
    assert db.column("SELECT size FROM etm_v4_trace") == [len(part) for part in expected]


def test_each_record_is_unpacked_afresh(open_trace):
    data = EtmData()
    data.chunk(frames((A, b"x" * 14)))
    data.chunk(frames((None, b"y" * 20), (A, b"z"), (0x33, b"who")))
    data.chunk(frames((0, bytes(30))) + BARRIER)
    db = open_trace(data)
    assert by_cpu(db) == [(0, b"x" * 14), (0, b"z")]
    assert db.problems() == {"etm_unknown_source_bytes": 23}


def test_frames_are_found_again_after_missing_bytes(open_trace):
    content = b"".join(frames((A, letter * 14)) for letter in (b"a", b"b", b"c", b"d"))
    data = EtmData()
    data.aux(0, 64)
    data.auxtrace(content[8:56], 8)
    db = open_trace(data)
    assert by_cpu(db) == [(0, b"b" * 14 + b"c" * 14)]
    assert db.problems() == {"aux_missing_bytes": 16, "etm_partial_frame": 1}


def test_trace_ids_assigned_at_run_time(open_trace):
    data = EtmData((ETM4,) * 3, version=2, sources=[UNUSED | 1, UNUSED | 2, UNUSED | 3])
    data.aux_hardware_id(2, cpu=0)
    data.aux_hardware_id(1, cpu=2)
    data.chunk(frames((1, b"third"), (2, b"first")))
    db = open_trace(data)
    assert sorted(by_cpu(db)) == [(0, b"first"), (2, b"third")]
    assert db.column("SELECT cs_trace_stream_id FROM etm_v4_configuration WHERE cpu != 1") == [2, 1]


def test_trace_ids_that_repeat_from_sink_to_sink(open_trace):
    data = EtmData((ETM4,) * 4, version=2)
    for cpu in range(4):
        data.aux_hardware_id(1 << 56 | (0xA0 + cpu // 2) << 8 | cpu % 2 + 1, cpu=cpu)
    data.chunk(frames((1, b"0"), (2, b"1")), cpu=1)
    data.chunk(frames((1, b"2"), (2, b"3")), cpu=2)
    assert by_cpu(open_trace(data)) == [(0, b"0"), (1, b"1"), (2, b"2"), (3, b"3")]


# Each file's number of ITRACE_START records, and of AUX records with data, from `perf report -D`
@pytest.mark.parametrize(
    "name, sessions, chunks",
    [
        ("perf_etm", 2, 4),
        ("perf_etm_unfiltered_v0", 4, 14),
        ("perf_kernel", 3, 3),
        ("perf_with_missing_aux_data", 6, 0),
        ("perf_with_recording_process", 4, 2),
        ("perf_with_unformatted_trace", 5, 1),
    ],
)
def test_real_files_open_without_binaries(open_trace, corpus, name, sessions, chunks):
    db = open_trace(corpus / "etm" / f"{name}.data", symbols="none")
    assert db.value("SELECT count(start_ts) FROM etm_v4_session") == sessions
    assert db.value("SELECT count(*) FROM etm_v4_trace WHERE length(data) = size") == chunks
    types = dict(db.rows("SELECT element_type, count(*) FROM etm_v4_element GROUP BY 1"))
    assert types.get("EO_TRACE", 0) == chunks
    assert "INSTR_RANGE" not in types and ("ADDR_NACC" in types or not chunks)
