"""Perfetto traces: heapprofd's ProfilePackets."""

import pytest

from support import perfetto as p


def dump(timestamp, *samples, heap="malloc", pid=10, **fields):
    """Each sample is (callstack, bytes allocated, bytes freed), in allocations of 10 bytes."""
    encoded = [
        p.HeapSample(
            callstack=stack, allocated=got, freed=back, alloc_count=got // 10, free_count=back // 10
        )
        for stack, got, back in samples
    ]
    return p.HeapDump(pid=pid, timestamp=timestamp, heap_name=heap, samples=encoded, **fields)


def profile(*dumps, sequence=1, **fields):
    return p.packet(profile_packet=p.ProfilePacket(dumps=list(dumps), **fields), sequence=sequence)


def changes(db):
    rows = db.rows("SELECT ts, count, size FROM heap_profile_allocation")
    return [(leaf, *row) for leaf, row in zip(db.leaves(table="heap_profile_allocation"), rows)]


def test_repeated_dumps_become_differences(open_trace):
    db = open_trace(
        p.snapshot({p.BOOTTIME: 1000, p.MONOTONIC_COARSE: 0})
        + p.start("main;a", "main;b")
        + profile(dump(1, (1, 100, 30), (2, 50, 0)), index=0)
        + profile(dump(2, (1, 100, 100), (2, 70, 0)), index=1)
    )
    assert changes(db) == [
        ("a", 1001, 10, 100),
        ("a", 1001, -3, -30),
        ("b", 1001, 5, 50),
        ("a", 1002, -7, -70),
        ("b", 1002, 2, 20),
    ]
    assert db.rows("SELECT event, name, self_weight, total_weight FROM profile_function") == [
        ("malloc allocated", "a", 100, 100),
        ("malloc allocated", "b", 70, 70),
        ("malloc allocated", "main", 0, 170),
        ("malloc unreleased", "b", 70, 70),
        ("malloc unreleased", "main", 0, 70),
    ]
    assert db.problems() == {}


def test_heaps_and_processes_have_their_own_totals(open_trace):
    db = open_trace(
        p.start("a")
        + profile(
            dump(1, (1, 100, 0)),
            dump(1, (1, 20, 0), heap=None),
            dump(1, (1, 30, 0), pid=20),
            dump(1, (1, 40, 40), heap="com.android.art"),
        )
    )
    assert db.rows(
        """SELECT pid, heap_name, size FROM heap_profile_allocation a JOIN process USING (upid)
           ORDER BY a.id"""
    ) == [(10, "malloc", 100), (10, "unknown", 20), (20, "malloc", 30), (10, "com.android.art", 40)]
    assert db.column("SELECT event FROM profile_function WHERE event GLOB 'com.*'") == [
        "com.android.art allocated"
    ]


def test_a_stack_that_comes_back_under_a_new_id_counts_from_zero(open_trace):
    db = open_trace(
        p.start("a", "a") + profile(dump(1, (1, 100, 100))) + profile(dump(2, (2, 10, 0)))
    )
    assert changes(db) == [("a", 1, 10, 100), ("a", 1, -10, -100), ("a", 2, 1, 10)]


@pytest.mark.parametrize(("interval", "counts"), [(4096, [3, -1]), (None, [0, 0])])
def test_dump_at_max(open_trace, interval, counts):
    def peak(timestamp, size, count):
        sample = p.HeapSample(callstack=1, max=size, max_count=count)
        return profile(
            p.HeapDump(timestamp=timestamp, samples=sample, orig_sampling_interval=interval)
        )

    db = open_trace(p.start("a") + peak(1, 300, 3) + peak(2, 200, 2))
    assert changes(db) == [("a", 1, counts[0], 300), ("a", 2, counts[1], -100)]


def old_stacks(name):
    return {
        "strings": p.strings(name, "lib.so", b"\xab"),
        "frames": p.Frame(iid=1, name=1, mapping=1),
        "mappings": p.Mapping(iid=1, path=2, build_id=3),
        "callstacks": p.Callstack(iid=1, frames=1),
    }


def test_the_old_form_may_intern_in_a_later_packet_of_the_dump(open_trace):
    db = open_trace(
        profile(dump(1, (1, 10, 0)), continued=1, index=0)
        + profile(**old_stacks("first"), index=1)
        + profile(dump(2, (1, 30, 0)), **old_stacks("second"), index=2)
    )
    assert changes(db) == [("first", 1, 1, 10), ("second", 2, 3, 30)]
    assert db.row("SELECT name, build_id FROM stack_profile_mapping") == ("/lib.so", "ab")
    assert db.problems() == {}


def test_a_dump_whose_last_packet_never_came_is_kept(open_trace):
    db = open_trace(p.start("a") + profile(dump(1, (1, 10, 0)), continued=1))
    assert changes(db) == [("a", 1, 1, 10)]
    assert db.problems() == {"heapprofd_missing_packet": 1}


def test_faults_are_counted(open_trace):
    db = open_trace(
        p.start("a")
        + profile(dump(1, (1, 50, 0), (9, 10, 0)), index=0)
        + profile(dump(2, (1, 20, 0), buffer_overran=1), index=2)
        + profile(dump(3, (1, 60, 0)), index=3)
    )
    assert changes(db) == [("a", 1, 5, 50), ("a", 3, 1, 10)]
    assert db.problems() == {
        "stackprofile_invalid_callstack_id": 1,
        "heapprofd_missing_packet": 1,
        "heapprofd_malformed_packet": 1,
        "heapprofd_buffer_overran": 1,
    }


def test_concatenated_recordings_each_count_from_zero(open_trace):
    def recording(timestamp, size):
        return p.start("a") + profile(dump(timestamp, (1, size, 0)), index=0)

    db = open_trace(recording(1, 50) + recording(2, 20))
    assert changes(db) == [("a", 1, 5, 50), ("a", 2, 2, 20)]


def test_inlined_frames_count_bytes_once(open_trace):
    lines = [p.Line(name=name, file="a.c", line=1) for name in ("inner", "middle", "outer")]
    symbols = p.ModuleSymbols(
        path="/app", address_symbols=p.AddressSymbols(address=0x10, lines=lines)
    )
    db = open_trace(
        p.start("outer") + profile(dump(1, (1, 100, 0))) + p.packet(module_symbols=symbols)
    )
    assert db.value("SELECT sum(size) FROM heap_profile_allocation") == 100
    allocated = "WHERE event = 'malloc allocated'"
    assert db.rows(f"SELECT name, self_weight FROM profile_function {allocated}") == [
        ("outer", 100)
    ]
    assert db.rows(
        f"SELECT name, self_weight, total_weight FROM profile_line {allocated} ORDER BY name"
    ) == [("inner", 100, 100), ("middle", 0, 100), ("outer", 0, 100)]
    assert db.rows(f"SELECT stack, weight FROM profile_folded(NULL, 1) {allocated}") == [
        ("outer;middle;inner", 100)
    ]
