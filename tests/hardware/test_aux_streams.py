"""Pairing AUX records with payloads. Raw CoreSight traces show the bytes as they were paired."""

import gzip
import itertools
import random

import pytest

from support import etm, zstd
from support.hardware import COLLISION, OVERWRITE, PARTIAL, RAW, TRUNCATED
from support.perfdata import RECORD_AUX, RECORD_AUXTRACE, RECORD_AUXTRACE_INFO, PerfData

STREAM = bytes(range(1, 241))


def traces(db):
    return db.column("SELECT data FROM etm_v4_trace ORDER BY id")


def recording(records, payloads, flags=RAW):
    """Both are (start, end) in STREAM."""
    data = etm.EtmData()
    data.itrace_start()
    for start, end in records:
        data.aux(end if flags & OVERWRITE else start, end - start, flags)
    for start, end in payloads:
        data.auxtrace(STREAM[start:end], start)
    return data


@pytest.mark.parametrize("order", list(itertools.permutations(range(4)))[::3])
def test_records_and_payloads_come_in_any_order(open_trace, order):
    data = recording([(0, 100), (100, 160)], [(0, 48), (48, 160)])
    data.records[-4:] = [data.records[at - 4] for at in order]
    db = open_trace(data)
    assert traces(db) == [STREAM[:100], STREAM[100:160]]
    assert db.problems() == {}


@pytest.mark.parametrize("seed", range(10))
def test_cuts_anywhere_and_padding_leave_the_bytes_whole(open_trace, seed):
    def pieces():
        cuts = [0, *sorted(chance.sample(range(1, 237), 12)), 237]
        return list(zip(cuts, cuts[1:]))

    chance = random.Random(seed)
    records = pieces()
    db = open_trace(recording(records, pieces()))
    assert traces(db) == [STREAM[start:end] for start, end in records]
    assert db.problems() == {}


def test_bytes_that_the_file_lacks_advance_the_stream(open_trace):
    db = open_trace(recording([(0, 80), (80, 120), (120, 200)], [(0, 16), (40, 80), (120, 200)]))
    assert traces(db) == [STREAM[:16], STREAM[40:80], STREAM[120:200]]
    assert db.problems() == {"aux_missing_bytes": 24 + 40}


def test_bytes_whose_record_was_lost_are_kept(open_trace):
    db = open_trace(recording([(0, 40), (80, 120)], [(0, 120)]))
    assert traces(db) == [STREAM[:40], STREAM[40:80], STREAM[80:120]]
    assert db.stat("aux_unannounced_bytes") == 40


def test_overlaps_are_read_once(open_trace):
    db = open_trace(recording([(0, 80), (64, 160)], [(0, 96), (16, 32), (48, 160)]))
    assert traces(db) == [STREAM[:80], STREAM[80:160]]
    assert db.stat("aux_repeated_bytes") == 16 + 16 + 48


def test_snapshots_keep_what_was_not_overwritten(open_trace):
    records = [(0, 64), (64, 160), (160, 240)]
    db = open_trace(recording(records, [(96, 160), (128, 240)], RAW | OVERWRITE))
    assert traces(db) == [STREAM[96:160], STREAM[160:240]]
    assert db.stat("aux_overwritten_bytes") == 96
    assert db.problems() == {}


def test_a_file_cut_inside_a_payload_keeps_its_start(open_trace):
    content = recording([(0, 160)], [(0, 160)]).encode(finished=False)
    db = open_trace(content[:-60])
    assert traces(db) == [STREAM[:100]]
    assert db.stat("aux_missing_bytes") == 60


def test_a_compressed_file_gives_the_same_bytes(open_trace):
    data = recording([(0, 100), (100, 160)], [])
    data.compress()
    data.auxtrace(STREAM[:160])
    for content in (bytes(data), gzip.compress(bytes(data))):
        db = open_trace(content)
        assert (traces(db), db.problems()) == ([STREAM[:100], STREAM[100:160]], {})


def packed_by_simpleperf(pieces, change=lambda frame: frame):
    """As `simpleperf record -z`: each payload is a zstd frame, whose size its record gives."""
    data, starts = etm.EtmData(), [0, *itertools.accumulate(map(len, pieces))]
    data.itrace_start()
    for start, piece in zip(starts, pieces):
        data.aux(start, len(piece), RAW)
    data.compress()
    for start, piece in zip(starts, pieces):
        frame = zstd.compress(piece) if start else change(zstd.compress(piece))
        body = data.words(len(frame), start, 0) + data.pack("Iii4x", 0, -1, 0)
        data.record(RECORD_AUXTRACE, body, payload=frame)
    return data


def test_payloads_that_simpleperf_compressed(open_trace):
    pieces = [STREAM * 2000, random.Random(1).randbytes(100_000), b"tiny"]
    db = open_trace(packed_by_simpleperf(pieces))
    assert (traces(db), db.problems()) == (pieces, {})


@pytest.mark.parametrize("kept", [4, 200_000])
def test_a_compressed_payload_cut_short_loses_only_its_end(open_trace, kept):
    pieces = [random.Random(1).randbytes(400_000), STREAM]
    db = open_trace(packed_by_simpleperf(pieces, lambda frame: frame[:kept]))
    *start, last = traces(db)
    size = len(b"".join(start))
    assert (b"".join(start), last) == (pieces[0][:size], STREAM)
    assert size > kept / 2 or kept == 4
    assert db.problems() == {"aux_bad_compressed_data": 1, "aux_missing_bytes": 400_000 - size}


def test_each_cpu_and_each_thread_has_its_stream(open_trace):
    for timed, who in ((True, "cpu"), (False, "pid")):
        data = etm.EtmData(timed=timed)
        for turn in range(4):
            data.chunk(STREAM[turn * 20 :][:20], RAW, **{who: turn % 2 + (not timed)})
        assert traces(open_trace(data)) == [STREAM[at : at + 20] for at in range(0, 80, 20)]


def test_flags_are_counted_and_empty_records_make_no_row(open_trace):
    data = etm.EtmData()
    data.aux(0, 0, TRUNCATED)
    data.aux(0, 0, TRUNCATED | PARTIAL)
    data.aux(0, 0, COLLISION)
    db = open_trace(data)
    assert traces(db) == []
    assert db.problems() == {"aux_truncated": 2, "aux_partial": 1, "aux_collision": 1}


def test_short_and_repeated_records_are_counted(open_trace):
    data = recording([(0, 16)], [(0, 16)])
    data.kernel_record(RECORD_AUX, bytes(8))
    data.record(RECORD_AUXTRACE_INFO)
    data.auxtrace_info(4)
    data.time_conv(64, 1, 0)
    db = open_trace(data)
    assert traces(db) == [STREAM[:16]]
    assert db.problems() == {"aux_bad_record": 4}


def test_offsets_at_the_end_of_the_range(open_trace):
    data = etm.EtmData()
    data.aux(2**64 - 17, 2**63, RAW)
    data.auxtrace(STREAM, 2**64 - 17)
    assert traces(open_trace(data)) == [STREAM[:16]]


def test_another_type_is_counted_and_its_samples_load(open_trace):
    data = PerfData()
    data.auxtrace_info(1, [7] * 10)
    data.sample(0x10)
    data.aux(0, 64)
    data.auxtrace(STREAM[:64])
    data.sample(0x20)
    db = open_trace(data)
    assert db.leaves("rel_pc") == [0x10, 0x20]
    assert db.problems() == {"aux_unsupported_bytes": 64}


@pytest.mark.parametrize(
    "name, samples, size",
    [("perf.data.intel_pt-4.14", 15, 149968), ("perf.data.piped.intel_pt-4.14", 11, 144592)],
)
def test_real_intel_pt(open_trace, corpus, name, samples, size):
    db = open_trace(corpus / "linux-perf" / name)
    assert db.value("SELECT count(*) FROM perf_sample") == samples
    assert db.stat("aux_unsupported_bytes") == size
