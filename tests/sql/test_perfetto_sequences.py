"""Perfetto traces: interned data, lost packets, compression and tasks."""

import gzip
import random
import zlib

import pytest

from support import perfetto as p
from support import zstd
from support.protobuf import packed

SKIPPED = "packet_skipped_seq_needs_incremental_state_invalid"


def deflated(*packets):
    return p.packet(sequence=None, compressed_packets=zlib.compress(b"".join(packets)))


def zstd_compressed(*packets):
    return p.packet(sequence=None, zstd_compressed_packets=zstd.compress(b"".join(packets)))


def test_an_id_resolves_in_its_own_sequence(open_trace):
    db = open_trace(
        p.start("a;b", sequence=1)
        + p.start("c;d", sequence=2)
        + p.sample(20, sequence=1)
        + p.sample(10, sequence=2)
    )
    assert db.stacks() == [["d", "c"], ["b", "a"]]
    assert db.problems() == {}


@pytest.mark.parametrize("clear", [{"flags": p.CLEARED}, {"incremental_state_cleared": 1}])
def test_an_id_resolves_in_its_own_generation(open_trace, clear):
    db = open_trace(
        p.start("old", "gone")
        + p.sample(30)
        + p.packet(interned_data=p.stacks("new"), **clear)
        + p.sample(10)
        + p.sample(20, callstack=2)
    )
    assert db.stacks() == [["new"], [], ["old"]]
    assert db.problems() == {"stackprofile_invalid_callstack_id": 1}


@pytest.mark.parametrize("reason", [1, 64])
def test_packet_loss_skips_dependent_packets_until_state_is_cleared(open_trace, reason):
    db = open_trace(
        p.start("before", previous_packet_dropped=1)
        + p.start("other", sequence=2)
        + p.sample(1)
        + p.sample(2, previous_packet_dropped=reason)
        + p.sample(3)
        + p.sample(4, sequence=2)
        + p.start("after")
        + p.sample(5)
    )
    assert db.column("SELECT ts FROM perf_sample") == [1, 4, 5]
    assert db.leaves() == ["before", "other", "after"]
    assert db.problems() == {SKIPPED: 2, "perfetto_packet_loss": 1}


def test_an_unflagged_sample_after_a_loss_gets_no_stale_stack(open_trace):
    db = open_trace(p.start("stale") + p.sample(1, flags=None, previous_packet_dropped=1))
    assert db.rows("SELECT ts, callsite_id FROM perf_sample") == [(1, None)]


@pytest.mark.parametrize("marked", [None, 1])
def test_a_ring_buffer_that_lost_its_start(open_trace, marked):
    db = open_trace(
        p.sample(1, interned_data=p.stacks("partial"), previous_packet_dropped=marked)
        + p.sample(2)
        + p.start("whole")
        + p.sample(3)
    )
    assert db.leaves() == ["whole"]
    assert db.problems() == {SKIPPED: 2}


def test_packets_that_are_stepped_over_still_carry_state(open_trace):
    event = p.TrackEvent(name="slice", type=p.INSTANT)
    db = open_trace(
        p.start("main;work", timestamp=1, track_event=event)
        + p.packet(ftrace_events=b"\xff is no field")
        + p.sample(1)
    )
    assert db.stacks() == [["work", "main"]]
    assert db.problems() == {"perfetto_bad_packet": 1}


@pytest.mark.parametrize("compress", [deflated, zstd_compressed])
def test_compressed_packets(open_trace, compress):
    filler = p.packet(for_testing=bytes(3 << 20))
    db = open_trace(
        compress(p.start("a", "b"), p.sample(1))
        + p.sample(2, callstack=2)
        + compress(filler, p.sample(3))
        + compress(p.sample(4, callstack=2))
    )
    assert db.leaves() == ["a", "b", "a", "b"]
    assert db.problems() == {}


@pytest.mark.parametrize("compress", [deflated, zstd_compressed])
def test_a_packet_that_expands_past_the_limit_is_refused(open_trace, compress):
    bomb = compress(p.sample(2), p.packet(ftrace_events=bytes(64 << 20)))
    db = open_trace(p.start("a") + p.sample(1) + bomb + compress(p.sample(3)))
    assert db.column("SELECT ts FROM perf_sample") == [1, 3]
    assert db.problems() == {"perfetto_compressed_packet_too_large": 1}


def test_compression_does_not_nest(open_trace):
    db = open_trace(p.start("a") + deflated(deflated(p.sample(1)), p.sample(2)))
    assert db.column("SELECT ts FROM perf_sample") == [2]
    assert db.problems() == {"perfetto_bad_packet": 1}


@pytest.mark.parametrize("whole_file", [bytes, gzip.compress, zstd.compress])
def test_concatenated_traces(open_trace, whole_file):
    first = p.snapshot({p.BOOTTIME: 100}) + p.start("first") + p.sample(110)
    second = p.snapshot({p.BOOTTIME: 0}) + p.start("second") + p.sample(10)
    db = open_trace(whole_file(first) + whole_file(second))
    assert db.leaves() == ["second", "first"]
    assert db.value("SELECT format FROM trace") == "perfetto"


def test_mappings_and_frames(open_trace):
    interned = p.InternedData(
        callstacks=p.Callstack(iid=1, frames=packed([1, 2])),
        frames=[
            p.Frame(iid=1, name=1, mapping=7, rel_pc=0x123),
            p.Frame(iid=2, mapping=8, rel_pc=5),
        ],
        mappings=[
            p.Mapping(
                iid=7,
                build_id=1,
                start_offset=1,
                exact_offset=2,
                start=3,
                end=4,
                load_bias=5,
                path=[1, 2],
            ),
            p.Mapping(iid=8, build_id=2, path=3),
        ],
        function_names=p.strings(b"caf\xe9"),
        build_ids=p.strings(b"\xab\x00\xcd", "0123456789ABCDEF0123456789ABCDEF0"),
        mapping_paths=p.strings("system", "libc.so", "/opt/chrome"),
    )
    db = open_trace(p.packet(flags=p.CLEARED, interned_data=interned) + p.sample(1))
    assert db.rows(
        """SELECT f.name, rel_pc, m.name, build_id, start_offset, exact_offset, start, end,
                  load_bias
           FROM stack_profile_frame f JOIN stack_profile_mapping m ON m.id = f.mapping
           ORDER BY f.id"""
    ) == [
        ("caf\ufffd", 0x123, "/system/libc.so", "ab00cd", 1, 2, 3, 4, 5),
        (None, 5, "/opt/chrome", "0123456789abcdef0123456789abcdef0", 0, 0, 0, 0, 0),
    ]


def test_a_missing_name_or_mapping_loses_nothing_else(open_trace):
    interned = p.InternedData(
        callstacks=[p.Callstack(iid=1, frames=[1, 2]), p.Callstack(iid=2, frames=[1, 9])],
        frames=[p.Frame(iid=1, name=1, mapping=9), p.Frame(iid=2, name=9)],
        function_names=p.strings("main"),
    )
    db = open_trace(
        p.packet(flags=p.CLEARED, interned_data=interned) + p.sample(1) + p.sample(2, 2)
    )
    assert db.stacks() == [[None, "main"], []]
    assert db.problems() == {
        f"stackprofile_invalid_{what}_id": 1 for what in ("mapping", "string", "frame")
    }


def test_a_stack_past_the_depth_limit_is_cut(open_trace):
    db = open_trace(p.start(";".join(["f"] * 70000)) + p.sample(1))
    assert db.value("SELECT max(depth) + 1 FROM stack_profile_callsite") == 65535
    assert db.problems() == {"stack_too_deep": 1}


def tree(timestamp, *processes, threads=()):
    body = p.ProcessTree(processes=list(processes), threads=list(threads))
    return p.packet(timestamp=timestamp, process_tree=body)


def test_process_tree(open_trace):
    db = open_trace(
        tree(
            1,
            p.Process(pid=10, ppid=1, cmdline=["/bin/my app", "-v"], uid=1000, start_from_boot=7),
            p.Process(pid=20, ppid=10, cmdline="rewritten --title"),
            threads=[p.Thread(tid=11, tgid=10, name="worker")],
        )
    )
    assert db.rows(
        """SELECT c.pid, c.name, c.cmdline, c.uid, c.start_ts, parent.pid FROM process c
           JOIN process parent ON parent.upid = c.parent_upid ORDER BY 1"""
    ) == [
        (10, "/bin/my app", "/bin/my app -v", 1000, 7, 1),
        (20, "rewritten", "rewritten --title", None, None, 10),
    ]
    assert db.rows(
        """SELECT tid, pid, thread.name, is_main_thread
           FROM thread JOIN process USING (upid) ORDER BY 1"""
    ) == [(10, 10, None, 1), (11, 10, "worker", 0), (20, 20, None, 1)]


@pytest.mark.parametrize(
    ("second", "names"),
    [
        ({"ppid": 1, "cmdline": "b", "start_from_boot": 25}, ["a", "b"]),
        ({"ppid": 2, "cmdline": "b"}, ["a", "b"]),
        ({"ppid": 2, "cmdline": "a"}, ["a", "a"]),
        ({"ppid": 1, "cmdline": "b", "start_from_boot": 5}, ["b", "b"]),
    ],
)
def test_a_reused_pid_is_told_from_an_exec_or_an_adoption(open_trace, second, names):
    db = open_trace(
        p.start("f")
        + p.sample(20)
        + p.sample(40)
        + tree(30, p.Process(pid=10, **second))
        + tree(10, p.Process(pid=10, ppid=1, cmdline="a", start_from_boot=5))
    )
    rows = db.rows(
        """SELECT process.name, utid FROM perf_sample JOIN thread USING (utid)
           JOIN process USING (upid) ORDER BY ts"""
    )
    assert [name for name, _ in rows] == names
    assert len(set(rows)) == len(set(names))


def test_descriptors(open_trace):
    browser = p.ProcessDescriptor(pid=1, name="Browser", start_timestamp_ns=9)
    db = open_trace(
        p.packet(process_descriptor=browser)
        + p.packet(thread_descriptor=p.ThreadDescriptor(pid=1, tid=5, name="io"))
        + p.packet(thread_descriptor=p.ThreadDescriptor(pid=1, tid=5, chrome_type=1))
        + p.packet(
            track_descriptor=p.TrackDescriptor(
                process=p.ProcessDescriptor(pid=2), chrome_process=p.ChromeTask(type=2)
            )
        )
        + p.packet(
            track_descriptor=p.TrackDescriptor(
                thread=p.ThreadDescriptor(pid=2, tid=6), chrome_thread=p.ChromeTask(type=16)
            )
        )
    )
    assert db.rows(
        "SELECT pid, p.name, p.start_ts, tid, t.name FROM thread t JOIN process p USING (upid)"
    ) == [(1, "Browser", 9, 5, "io"), (2, "Renderer", None, 6, "CrRendererMain")]


def test_one_tid_in_two_sandboxed_processes(open_trace):
    samples = b"".join(p.sample(ts, pid=100 + ts % 2, tid=1) for ts in range(10))
    db = open_trace(p.start("f") + samples)
    assert db.rows("SELECT pid, tid FROM thread JOIN process USING (upid)") == [(100, 1), (101, 1)]


def test_metadata(open_trace):
    info = p.SystemInfo(
        utsname=p.Utsname(sysname="Linux", release="6.1", machine="aarch64"),
        tracing_service_version="Perfetto v50",
    )
    metadata = dict(
        open_trace(p.packet(system_info=info)).rows("SELECT name, str_value FROM metadata")
    )
    assert metadata == {
        "recorder": "perfetto",
        "recorder_version": "Perfetto v50",
        "system_name": "Linux",
        "system_release": "6.1",
        "system_machine": "aarch64",
    }


@pytest.mark.parametrize("seed", range(6))
def test_random_interning_against_a_model(open_trace, seed):
    """Ids that are dense, that share their low bits or that are wide; replaced and cleared."""
    rng = random.Random(seed)
    ids = [rng.randrange(1, 60) << shift for shift in (0, 0, 6, 32, 57) for _ in range(20)]
    names, trace, expected = {}, p.packet(flags=p.CLEARED), []
    for step in range(600):
        cleared = rng.random() < 0.02
        if cleared:
            names.clear()
        iid = rng.choice(ids)
        name = names[iid] = f"f{rng.randrange(30)}"
        stack = rng.choices(list(names), k=rng.randrange(1, 5))
        interned = p.InternedData(
            function_names=p.String(iid=iid, str=name),
            frames=p.Frame(iid=iid, name=iid, rel_pc=rng.randrange(3)),
            callstacks=p.Callstack(iid=iid, frames=stack),
        )
        trace += p.sample(step, iid, flags=p.CLEARED * cleared, interned_data=interned)
        expected.append([names[frame] for frame in reversed(stack)])
    db = open_trace(trace)
    assert (db.stacks(), db.problems()) == (expected, {})
