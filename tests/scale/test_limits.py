"""Input at and past each limit of docs/limits.md, under a cap on memory and time."""

import gzip
import lzma
import os
import zlib

import pytest

from support import bulk, perfetto, pprof, specimens, zstd
from support import jitdump as jd
from support import perfdata as pd
from support.db import SANITIZED
from support.elf import Elf
from support.protobuf import field, varint
from support.scenes import BASE, TEXT
from support.tracing import Tracepoints

MIB = 1 << 20
MAX_DEPTH = 65_535
PROBLEMS = "SELECT name, value FROM stats WHERE value AND severity != 'info'"
ANALYSES = ["function", "line", "call", "tree", "folded", "flamegraph", "pprof"]


@pytest.fixture
def save(tmp_path):
    def save(content, name="input"):
        (tmp_path / name).write_bytes(bytes(content))
        return tmp_path / name

    return save


def bomb(start):
    """64 GiB of zeros follow, in 2 MB."""
    return zstd.compress(start) + zstd.compress(bytes(16 * MIB)) * 4096


def named_by(elf, tmp_path):
    data = bulk.Recording()
    data.mmap(elf.write(tmp_path / "app"), BASE, 0x100, TEXT)
    data.hit(BASE + 8)
    return data.save(tmp_path)


# Decompression


@pytest.mark.parametrize(
    "name", ["perf-busy", "perf-pipe", "jitdump", "maps-perf-map", "perfetto-chrome", "pprof-cpu"]
)
def test_a_file_that_expands_without_end(capped, save, name):
    """It is refused, unless its format ends the reading at the first damage."""
    start = specimens.specimens()[name].content * (20 if name == "maps-perf-map" else 1)
    answer = capped(save(bomb(start)), PROBLEMS)
    if name in ("jitdump", "pprof-cpu"):
        assert answer
    else:
        assert "expands past the limit of 256 MiB plus 2000 times" in answer


def test_compressed_records_that_expand_without_end(capped, save):
    data = pd.PerfData(pipe=True)
    padding = zstd.compress(data.encode_record(pd.RECORD_THROTTLE, bytes(0x8000 - 8)) * 512)
    for _ in range(10_000):
        data.record(pd.RECORD_COMPRESSED, padding)
    assert "expands past the limit" in capped(save(data), PROBLEMS)


def test_a_side_file_that_expands_without_end_loses_only_itself(capped, save, tmp_path):
    save(bomb(specimens.PERF_MAP), "perf-100.map")
    query = "SELECT count(*) FROM perf_sample; SELECT detail FROM symbol_file WHERE path NOTNULL"
    samples, (detail,) = capped(save(specimens.jit_process()), query)
    assert samples == (5,) and "expands past the limit" in detail


def test_mini_debug_info_that_expands_without_end_loses_only_itself(capped, tmp_path):
    packed = lzma.compress(bytes(16 * MIB), preset=1) * 1000
    path = named_by(Elf().text(TEXT, 0x100).section(".gnu_debugdata", packed), tmp_path)
    assert capped(path, "SELECT count(*), count(name) FROM stack_profile_frame", 800) == [(1, 0)]


def test_a_zstd_window_over_2_gib(capped, save):
    header = b"\x28\xb5\x2f\xfd\x00" + bytes([32 - 10 << 3])
    assert "cannot decompress" in capped(save(header + b"\x01\0\0"), PROBLEMS)


def test_a_file_that_is_compressed_twice(capped, save):
    content = gzip.compress(gzip.compress(specimens.specimens()["perf-busy"].content))
    assert "not a trace" in capped(save(content), PROBLEMS)


# perf.data


@pytest.mark.parametrize("count", [65_536, 65_537])
def test_events(capped, tmp_path, count):
    trace = bulk.events(tmp_path, count)
    answer = capped(trace.path, trace.query)
    assert answer == trace.rows if count == 65_536 else "over the limit of 65536 events" in answer


def test_many_events_and_many_records_that_name_them(capped, save):
    """Neither kind of record may cost a visit to every event."""
    data, count = bulk.Recording(pipe=True), 65_536
    data._event_descriptions = lambda: None
    for number in range(count):
        data.event(type=pd.TYPE_TRACEPOINT, config=number // 2)
    for number in range(10 * count):
        name = pd.c_string(f"tp{number}")
        data.record(pd.RECORD_EVENT_TYPE, data.words(number % count) + name)
        data.record(pd.RECORD_TRACING_DATA, data.pack("I4x", 8), payload=bytes(8))
    query = "SELECT count(*) FROM perf_event WHERE name = 'tp' || config"
    assert capped(save(data), query) == [(count,)]


def tracepoint_fields(capped, save, fields, padding=0):
    recording = Tracepoints()
    recording.add("other:event", [], printed="x" * padding)
    recording.hit(recording.add("tested:event", fields), f"{len(fields)}B", *[7] * len(fields))
    query = "SELECT count(*), coalesce(sum(value), 0) FROM perf_sample, json_each(fields)"
    return capped(save(recording), query)


def test_a_tracepoint_with_many_fields(capped, save):
    fields = [(f"u8 f{number}", 1, 0) for number in range(513)]
    assert tracepoint_fields(capped, save, fields[:500]) == [(500, 3500)]
    assert tracepoint_fields(capped, save, fields) == [(0, 0)]


def test_a_tracepoint_with_a_long_line(capped, save):
    assert tracepoint_fields(capped, save, [("u8 " + "f" * 450, 1, 0)]) == [(1, 7)]
    assert tracepoint_fields(capped, save, [("u8 " + "f" * 513, 1, 0)]) == [(0, 0)]


def test_tracepoint_formats_of_64_mib(capped, save):
    assert tracepoint_fields(capped, save, [("u8 f", 1, 0)], 63 * MIB) == [(1, 7)]
    assert tracepoint_fields(capped, save, [("u8 f", 1, 0)], 64 * MIB) == [(0, 0)]


def test_rows_of_metadata(capped, save):
    data = bulk.Recording()
    data.features[pd.FEATURE_SIMPLEPERF_META] = b"".join(b"k%d\0v\0" % n for n in range(100_000))
    data.hit(BASE)
    query = "SELECT count(*) FROM metadata; SELECT count(*) FROM perf_sample"
    assert capped(save(data), query) == [(1024,), (1,)]


def test_counts_that_a_record_cannot_hold(capped, save):
    data = bulk.Recording()
    for count in (2**61, 2**64 - 1, 2**32):
        data.hit(BASE)
        data.records[-1] = data.records[-1][:56] + data.words(count, BASE)
    data.hit(BASE)
    query = f"SELECT count(*) FROM perf_sample; {PROBLEMS} AND name GLOB 'perf*'"
    assert capped(save(data), query) == [(1,), ("perf_bad_record", 3)]


# Stacks


def deep_profile(depth, inlined=1):
    profile = pprof.Profile()
    places = [profile.location(*[(profile.function(name), 1)] * inlined) for name in "ab"]
    profile.sample([places[level % 2] for level in range(depth)], [1])
    return profile


@pytest.mark.parametrize("depth", [MAX_DEPTH, MAX_DEPTH + 1, 2_000_000])
def test_a_deep_stack_keeps_its_outermost_frames(capped, save, depth):
    query = f"SELECT count(*) FROM stack_profile_callsite; {PROBLEMS}"
    cut = [("stack_too_deep", 1)] if depth > MAX_DEPTH else []
    assert capped(save(deep_profile(depth)), query) == [(MAX_DEPTH,), *cut]


SMALL_STACK = None if SANITIZED else 512 << 10


@pytest.mark.parametrize("analysis", ANALYSES)
def test_analyses_of_the_deepest_stack_need_no_large_call_stack(capped, save, analysis):
    query = f"SELECT count(*) > 0 FROM (SELECT DISTINCT * FROM profile_{analysis})"
    assert capped(save(deep_profile(MAX_DEPTH)), query, stack=SMALL_STACK) == [(1,)]


@pytest.mark.parametrize("analysis", ["line", "tree(NULL, 1)", "folded(NULL, 1)"])
def test_deep_inlining_in_a_deep_stack(capped, save, analysis):
    answer = capped(save(deep_profile(MAX_DEPTH, 17)), f"SELECT 1 FROM profile_{analysis}")
    assert "over the limit of 1048576 functions" in answer


@pytest.mark.parametrize("analysis", ["tree", "folded", "flamegraph"])
def test_a_tree_with_too_many_nodes(capped, save, analysis):
    """300 stacks of a million functions each, from 300 kB."""
    profile = pprof.Profile()
    inlining = profile.location(*[(profile.function("inlined"), 1)] * 1000)
    for number in range(300):
        root = profile.location((profile.function(f"root {number}"), 1))
        profile.sample([inlining] * 1000 + [root], [1])
    answer = capped(save(profile), f"SELECT 1 FROM profile_{analysis}(NULL, 1)")
    assert "over the limit of 268435456 frames in a tree" in answer


def test_a_folded_stack_of_over_a_gigabyte(capped, save):
    profile = pprof.Profile()
    profile.sample([profile.location((profile.function("n" * 16_000), 1))] * MAX_DEPTH, [1])
    answer = capped(save(profile), "SELECT length(stack) FROM profile_folded")
    assert "over the limit of 1000000000 bytes" in answer


# Names


@pytest.mark.parametrize(
    "name",
    [
        "_Z1f" + "P" * 4000 + "i",
        "_Z1f" + "P" * 1000 + "i",
        "_Z1f" + "1aI" * 250 + "i" + "E" * 250,
        "_Z1f1aIiE" + "".join(f"S_IS{n:X}_S{n:X}_E" for n in range(16)) + "S_IS_E" * 90,
        "_RINvC1a1f" + "R" * 4000 + "uE",
        "_Z100000" + "a" * 100_000 + "v",
    ],
    ids=["4000 pointers", "1000 pointers", "templates", "doubling", "rust", "long"],
)
def test_a_monstrous_linker_name(capped, tmp_path, name):
    path = named_by(Elf().text(TEXT, 0x100).symbol(name, TEXT, 0x100), tmp_path)
    assert capped(path, "SELECT name FROM stack_profile_frame", stack=SMALL_STACK) in (
        [(name,)],
        [("f",)],
    )


@pytest.mark.parametrize("depth, name", [(64, "f0"), (65, "")])
def test_symbols_inside_each_other(capped, tmp_path, depth, name):
    """The sample lies in the outermost alone, behind all the others."""
    elf, data = Elf().text(TEXT, 0x1000), bulk.Recording()
    for level in range(depth):
        elf.symbol(f"f{level}", TEXT + level, 0x1000 - 2 * level)
    data.mmap(elf.write(tmp_path / "app"), BASE, 0x1000, TEXT)
    data.hit(BASE + 0xFFF)
    assert capped(data.save(tmp_path), "SELECT name FROM stack_profile_frame") == [(name,)]


def test_a_perf_map_with_a_line_of_a_gigabyte(capped, save):
    path = save(b"1000 10 first\n" * 20 + b"2000 10 " + b"n" * 2 * MIB)
    os.truncate(path, 1024 * MIB)
    with open(path, "ab") as file:
        file.write(b"\n3000 10 last\n")
    query = "SELECT start_address, length(function_name) FROM jit_code WHERE id >= 20"
    assert capped(path, query) == [(0x2000, MIB - len("2000 10 ")), (0x3000, 4)]


def test_a_long_jit_name_is_cut(capped, save):
    dump = jd.Jitdump()
    dump.load("n" * 3 * MIB, BASE, code=b"code")
    query = "SELECT length(function_name), native_code_base64 FROM jit_code"
    assert capped(save(dump), query) == [(MIB, "Y29kZQ==")]


# Perfetto and pprof


def with_hole(save, before, size, after):
    path = save(before)
    os.truncate(path, len(before) + size)
    with open(path, "ab") as file:
        file.write(after)
    return path


def test_a_packet_over_256_mib_is_skipped(capped, save):
    size, start = 256 * MIB + 1, perfetto.start("main") + perfetto.sample(1) * 20
    path = with_hole(save, start + b"\x0a" + varint(size), size, perfetto.sample(2) * 20)
    samples, *problems = capped(path, f"SELECT count(*) FROM perf_sample; {PROBLEMS}")
    assert samples == (40,) and problems


def test_packets_compressed_within_each_other(capped, save):
    nested = perfetto.sample(2)
    for _ in range(1000):
        nested = perfetto.packet(compressed_packets=zlib.compress(nested, 0))
    path = save(perfetto.start("main") + perfetto.sample(1) * 20 + nested + perfetto.sample(3))
    query = f"SELECT count(*) FROM perf_sample; {PROBLEMS}"
    samples, *problems = capped(path, query, stack=SMALL_STACK)
    assert samples == (21,) and problems


def test_a_pprof_field_over_16_mib(capped, save):
    size = 16 * MIB + 1
    path = save(bytes(deep_profile(2)) + field(6, ["x"] * 9000 + [bytes(size)]))
    assert "the limit is 16 MiB" in capped(path, PROBLEMS)


@pytest.mark.parametrize("count", [1024, 1025])
def test_pprof_sample_types(capped, save, count):
    profile = pprof.Profile(*[(f"type {number}", "count") for number in range(count)])
    profile.sample([profile.location((profile.function("main"), 1))], [1] * count)
    answer = capped(save(profile), "SELECT count(*) FROM profile_function")
    assert answer == [(count,)] if count == 1024 else "more than 1024 sample types" in answer
