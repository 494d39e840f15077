"""Processes, threads and address spaces over time."""

import random

from support import perfdata as pd
from support.perfdata import PID, PerfData
from support.scenes import BASE, Program

PLACE = "m.name || '+' || printf('%x', f.rel_pc)"


def test_names_and_lifetimes(open_trace):
    data = PerfData()
    data.comm("shell", time=0)
    data.fork(200, time=10)
    data.comm("app", 200, exec=True, time=20)
    data.fork(200, 201, parent=200, time=30)
    data.fork(200, 202, parent=200, time=35)
    data.comm("render", 200, 201, time=40)
    data.exit(200, 201, time=50)
    data.exit(200, 202, time=55)
    data.exit(200, time=60)
    db = open_trace(data)
    assert db.rows(
        """SELECT tid, t.name, t.start_ts, t.end_ts, is_main_thread, pid
           FROM thread t JOIN process USING (upid) WHERE tid >= 200 ORDER BY tid"""
    ) == [
        (200, "app", 10, 60, 1, 200),
        (201, "render", 30, 50, 0, 200),
        (202, "app", 35, 55, 0, 200),
    ]
    assert db.row(
        """SELECT p.name, p.start_ts, p.end_ts, parent.name, parent.end_ts FROM process p
           JOIN process parent ON parent.upid = p.parent_upid WHERE p.pid = 200"""
    ) == ("app", 10, 60, "shell", None)


def test_a_child_starts_with_its_parents_mappings(open_trace):
    data = PerfData()
    data.mmap("/before", BASE, 0x1000)
    data.fork(200)
    data.mmap("/parent", BASE, 0x1000)
    data.sample(BASE, pid=200)
    data.mmap("/child", BASE, 0x1000, pid=200)
    data.sample(BASE, pid=200)
    data.sample(BASE)
    assert open_trace(data).leaves("m.name") == ["/before", "/child", "/parent"]


def test_threads_share_one_address_space(open_trace):
    data = PerfData()
    data.fork(PID, 101)
    data.mmap("/plugin", BASE, 0x1000, tid=101)
    data.exit(PID, 101)
    data.sample(BASE)
    assert open_trace(data).leaves("m.name") == ["/plugin"]


def test_threads_outlive_the_main_thread(open_trace):
    data = PerfData()
    data.mmap("/app", BASE, 0x1000)
    data.fork(PID, 101)
    data.exit(PID)
    data.sample(BASE, tid=101)
    db = open_trace(data)
    assert db.leaves("m.name") == ["/app"]
    assert db.value("SELECT count(*) FROM process WHERE pid = ?", PID) == 1


def test_synthesized_records_at_time_zero(open_trace):
    data = PerfData()
    data.comm("init", time=0)
    data.mmap("/init", BASE, 0x1000, time=0)
    data.mmap("/init-only", BASE + 0x1000, 0x1000, time=0)
    data.comm("first name", 200, time=0)
    data.mmap("/old", BASE, 0x1000, pid=200, time=0)
    data.mmap("/daemon", BASE, 0x1000, pid=200, time=0)
    data.fork(200, synthesized=True, time=0)
    data.comm("daemon", 200, time=0)
    data.sample(BASE, pid=200)
    data.sample(BASE + 0x1000, pid=200)
    db = open_trace(data)
    own, foreign = db.leaves("m.name")
    assert own == "/daemon" and foreign != "/init-only"
    assert db.rows("SELECT name FROM process WHERE pid = 200") == [("daemon",)]


def test_exec_replaces_the_address_space(open_trace):
    data = PerfData()
    data.comm("shell")
    data.mmap("/shell", BASE, 0x2000)
    data.sample(BASE + 0x10)
    data.comm("app", exec=True)
    data.mmap("/app", BASE, 0x1000)
    data.sample(BASE + 0x10)
    data.sample(BASE + 0x1010)
    data.comm("renamed")
    data.sample(BASE + 0x10)
    before, after, outside, renamed = open_trace(data).leaves("m.name")
    assert (before, after, renamed) == ("/shell", "/app", "/app")
    assert outside not in ("/shell", "/app")


def test_an_mmap_over_part_of_another(open_trace):
    data = PerfData()
    data.mmap("/old", BASE, 0x3000, offset=0x10000)
    data.sample(BASE + 0x1800)
    data.mmap("/new", BASE + 0x1000, 0x1000)
    for offset in (0xFFF, 0x1000, 0x1FFF, 0x2000):
        data.sample(BASE + offset)
    assert open_trace(data).leaves(PLACE) == [
        *["/old+11800", "/old+10fff"],
        *["/new+0", "/new+fff", "/old+12000"],
    ]


def test_mappings_apply_in_time_order_not_file_order(open_trace):
    data = PerfData()
    data.mmap("/second", BASE, 0x1000, time=30)
    data.sample(BASE, time=20, cpu=1)
    data.sample(BASE, time=40, cpu=1)
    data.mmap("/first", BASE, 0x1000, time=10, cpu=2)
    data.round()
    assert open_trace(data).leaves("m.name") == ["/first", "/second"]


def test_a_reused_tid_is_a_new_thread(open_trace):
    data = PerfData()
    for name in ("first", "second"):
        data.fork(PID, 101)
        data.comm(name, PID, 101)
        data.sample(BASE, tid=101)
        data.exit(PID, 101)
    assert open_trace(data).rows(
        "SELECT tid, name FROM perf_sample JOIN thread USING (utid) ORDER BY ts"
    ) == [(101, "first"), (101, "second")]


def test_a_reused_pid_is_a_new_process_even_if_its_exit_was_lost(open_trace):
    data = PerfData()
    data.mmap("/parent", BASE, 0x1000)
    data.fork(200)
    data.mmap("/first", BASE, 0x1000, pid=200)
    data.sample(BASE, pid=200)
    data.fork(200)
    data.sample(BASE, pid=200)
    db = open_trace(data)
    assert db.leaves("m.name") == ["/first", "/parent"]
    assert db.value("SELECT count(DISTINCT upid) FROM stack_sample") == 2


def test_a_sample_just_after_its_threads_exit_is_still_that_threads(open_trace):
    """The kernel writes EXIT before it has finished with the task."""
    data = PerfData()
    data.comm("app")
    data.mmap("/app", BASE, 0x1000)
    data.exit()
    data.sample(BASE)
    db = open_trace(data)
    assert db.value("SELECT name FROM perf_sample JOIN thread USING (utid)") == "app"
    assert db.leaves("m.name") == ["/app"]


def test_mapping_tables(open_trace, tmp_path):
    app = Program(tmp_path / "app", "main", build_id="a1" * 20).write()
    data = PerfData()
    data.kernel_mmap("[kernel.kallsyms]_text", 0xFFFFFFFF81000000, 0x1000, time=1)
    app.map(data, time=2)
    data.mmap("/missing/lib.so", 0x5000, 0x1000, offset=0x2000, version=1, time=3)
    data.sample(app["main"], 0x5010)
    db = open_trace(data)
    assert db.rows(
        """SELECT ts, pid, m.name, start, end - start, exact_offset, m.build_id, path
           FROM mmap_record r JOIN stack_profile_mapping m ON m.id = mapping_id
           LEFT JOIN process USING (upid) LEFT JOIN elf_file e ON e.file_id = r.file_id
           WHERE ts > 1 ORDER BY ts"""
    ) == [
        (2, PID, str(app.path), BASE + 0x1000, 0x100, 0x1000, "a1" * 20, str(app.path)),
        (3, PID, "/missing/lib.so", 0x5000, 0x1000, 0x2000, None, None),
    ]
    assert db.row(
        """SELECT upid, start FROM mmap_record JOIN stack_profile_mapping m ON m.id = mapping_id
           WHERE ts = 1"""
    ) == (None, 0xFFFFFFFF81000000 - 2**64)


def test_without_sample_id_all_records_keep_their_file_order(open_trace):
    data = PerfData()
    data.event(sample_type=pd.BASIC & ~pd.IDENTIFIER, sample_id_all=False)
    for name in ("/first", "/second"):
        data.mmap(name, BASE, 0x1000, version=1)
        data.sample(BASE)
    assert open_trace(data).leaves("m.name") == ["/first", "/second"]


def test_random_histories_against_a_page_table(open_trace):
    page = 0x1000
    for seed in range(10):
        rng, data, spaces, expected = random.Random(seed), PerfData(), {PID: {}}, []
        for number in range(600):
            pid, first, dice = rng.choice(list(spaces)), rng.randrange(24), rng.random()
            if dice < 0.3:
                pages, offset = rng.randint(1, 8), rng.randrange(16)
                data.mmap(f"/{number}", BASE + first * page, pages * page, offset * page, pid)
                for n in range(pages):
                    spaces[pid][first + n] = f"/{number}+{(offset + n) * page:x}"
            elif dice < 0.36 and (child := rng.randrange(200, 206)) != pid:
                data.fork(child, parent=pid)
                spaces[child] = dict(spaces[pid])
            elif dice < 0.38:
                data.comm("other", pid, exec=True)
                spaces[pid] = {}
            elif dice < 0.45:
                data.round()
            else:
                data.sample(BASE + first * page, pid=pid)
                expected.append(spaces[pid].get(first))
        found = open_trace(data).leaves(f"CASE WHEN m.name GLOB '/*' THEN {PLACE} END")
        assert found == expected, f"seed {seed}"
