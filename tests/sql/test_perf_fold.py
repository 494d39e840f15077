"""Folding a perf.data gives the rows that its stored callsites give, with any number of threads."""

import random
import sqlite3
from collections import Counter

import pytest

from support import bulk, scenes, specimens
from support import perfdata as pd
from support.jitdump import Jitdump
from support.machine import CODE, FLAVOURS, Machine
from support.perfdata import PerfData
from support.reading import bytes_read_by, reads_by

ANALYSES = ["profile_event", "profile_function", "profile_call", "profile_tree"]
ANALYSES += ["profile_line", "profile_function(NULL, 1)", "profile_folded(NULL, 1)"]
FACTS = ["stats", "symbol_file", "thread", "process", "trace_bounds", "jit_code"]
WITH_PERF_DATA = ("perf-", "unwind-", "spe", "jitdump-process", "maps-process", "maps-kallsyms")
STORE = "SELECT count(*) FROM stack_profile_callsite"
LARGEST_OF_CORPUS = 3_000_000


def selections(db):
    first, last = db.row("SELECT start_ts, end_ts FROM trace_bounds")
    third = ((last or 0) - (first or 0)) // 3
    chosen = [f"'from', '{third}ns', 'to', '{2 * third + 1}ns'"] if third else []
    sampled = db.column("SELECT tid FROM thread WHERE tid > 0 ORDER BY utid DESC LIMIT 1")
    return chosen + [f"'thread', '{tid}'" for tid in sampled]


def answers(db, trees_first=False):
    """jit_code comes last, since it stores the callsites."""
    chosen = [
        f"profile_{table}(selection({terms}))"
        for terms in selections(db)
        for table in ("function", "tree")
    ]
    analyses = (chosen + ANALYSES)[:: -1 if trees_first else 1]
    return {table: db.rows(f"SELECT * FROM {table}") for table in analyses + FACTS}


def assert_all_ways_agree(connect, path, **options):
    """Each has other options, and so a parse of its own."""
    stored = connect().attach(path, **options, threads=2)
    stored.rows(STORE)
    expected = answers(stored)
    for threads in (1, 3):
        folded = connect().attach(path, **options, threads=threads)
        for table, rows in answers(folded, trees_first=threads > 1).items():
            assert rows == expected[table], f"{table} with {threads} threads"
        for table in ("perf_sample", "stack_profile_frame", "stack_profile_callsite"):
            query = f"SELECT * FROM {table}"
            assert folded.rows(query) == stored.rows(query), f"{table} after a fold"
        folded.close()
    stored.close()


def costs(db, column):
    query = f"SELECT event, name, {column} FROM profile_function WHERE {column}"
    return {(event, name): weight for event, name, weight in db.rows(query)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("flavour", FLAVOURS)
def test_a_made_up_machine(connect, tmp_path, flavour, seed):
    machine = Machine(tmp_path, seed, flavour).run(1200)
    path = machine.write()
    assert_all_ways_agree(connect, path)
    db = connect().attach(path)
    if flavour == "untrue":
        assert db.stat("perf_late_record") > 0
    else:
        assert costs(db, "self_weight") == machine.self_cost
        assert costs(db, "total_weight") == machine.total_cost


def grow_to(path, content, end):
    with open(path, "ab") as file:
        file.write(content[file.tell() : max(end, 0)])


def random_ends(machine, rng, header_size):
    """Of the trace and the jitdump: at markers or anywhere, and the second ahead or behind."""
    for records, dump in sorted(rng.sample(machine.sizes, 12)):
        cut, lead = rng.choice([0, 0, rng.randrange(500)]), rng.choice([0, 0, 0, 70, 900, -300])
        yield header_size + max(records - cut, 0), dump + lead


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("flavour", ["plain", "pipe", "group", "deferred", "lbr", "untrue"])
def test_a_machine_that_is_followed(connect, tmp_path, flavour, seed):
    """On a calm one, few records make the parse start afresh."""
    odds = (200, 20, 1, 1, 1) if seed % 2 else (80, 10, 3, 3, 2)
    machine, rng = Machine(tmp_path, seed, flavour, odds).run(900), random.Random(seed)
    paths = machine.write(finished=False), machine.dump_path
    contents = [path.read_bytes() for path in paths]
    header_size = len(contents[0]) - sum(map(len, machine.written))
    tables = ["profile_function", "profile_tree", "stats", "symbol_file", "thread", "process"]
    if seed >= 2:
        tables += ["perf_sample", "stack_profile_frame", "jit_code", "jit_frame"]
    followed = None
    for path in paths:
        path.write_bytes(b"")
    for ends in [*random_ends(machine, rng, header_size), map(len, contents)]:
        before = paths[0].stat().st_size
        for path, content, end in zip(paths, contents, ends):
            grow_to(path, content, end)
        if paths[0].stat().st_size == before:
            continue
        followed = followed or connect().attach(paths[0])
        fresh = connect().attach(paths[0], threads=1)
        fresh.rows(STORE)
        few = [["thread"], ["perf_sample LIMIT 40"], ["profile_tree", "profile_call"]]
        for table in rng.choice([tables, tables, ["profile_call"], *few]):
            query = f"SELECT * FROM {table}"
            assert followed.rows(query) == fresh.rows(query), f"{table} after {before} bytes"
        fresh.close()


@pytest.mark.parametrize(
    "name", [name for name in specimens.specimens() if name.startswith(WITH_PERF_DATA)]
)
def test_a_specimen(connect, tmp_path, name):
    path, options = specimens.save(name, tmp_path)
    assert_all_ways_agree(connect, path, **options)


@pytest.mark.parametrize("folder", ["linux-perf", "simpleperf"])
def test_the_corpus(connect, corpus, folder):
    for path in sorted((corpus / folder).rglob("*")):
        if not path.is_file() or path.stat().st_size > LARGEST_OF_CORPUS:
            continue
        try:
            connect().attach(path, format="perf").close()
        except sqlite3.OperationalError:
            continue
        assert_all_ways_agree(connect, path, symbols="none")


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize(
    "query",
    [
        "SELECT sum(self_samples) FROM profile_function",
        "SELECT count(callsite_id) FROM perf_sample",
    ],
)
def test_only_the_new_end_of_a_file_is_read(connect, tmp_path, pipe, query):
    data = scenes.plain(30300, depth=16, pipe=pipe)
    content, added = data.encode(finished=False), b"".join(data.records[-303:])
    path = tmp_path / "perf.data"
    path.write_bytes(content[: -len(added)])
    db = connect().attach(path)
    assert db.value(query) == 30000
    db.rows("SELECT * FROM stats")
    with open(path, "ab") as file:
        file.write(added)
    (found, _), read = bytes_read_by(lambda: (db.value(query), db.rows("SELECT * FROM stats")))
    assert found == 30300
    assert read < len(content) / 10


def test_a_ranking_is_found_in_the_tree_and_goes_on_from_there(connect, tmp_path):
    data = scenes.plain(30300, depth=16, pipe=True)
    content, added = data.encode(finished=False), b"".join(data.records[-303:])
    path = tmp_path / "perf.data"
    path.write_bytes(content[: -len(added)])
    db = connect().attach(path)
    assert db.value("SELECT sum(self_samples) FROM profile_tree") == 30000
    for count in (30000, 30300):
        found, read = bytes_read_by(
            lambda: db.row("SELECT sum(self_samples), max(total_samples) FROM profile_function")
        )
        assert found == (count, count)
        assert read < len(content) / 10
        grow_to(path, content, len(content))


def test_a_scan_reads_blocks_and_not_samples(connect, tmp_path):
    """The survey skips what other threads have read, and is not over when the scan begins."""
    data = scenes.plain(150_000, round_every=1000)
    db = connect().attach(data.write(tmp_path / "perf.data"), threads=2)
    found, reads = reads_by(lambda: db.value("SELECT count(callsite_id) FROM perf_sample"))
    assert found == 150_000
    assert reads < found / 200


def follow_generated_code(connect, folder):
    """Returns a connection that has ranked 30,000 samples of `old`, and a way to add more."""
    data, path = bulk.Recording(pipe=True), folder / "perf.data"

    def add_samples(address, count):
        for _ in range(count):
            data.hit(address, *[CODE + 9] * 15)
        grow_to(path, bytes(data), 1 << 30)

    add_samples(CODE + 8, 30000)
    db = connect().attach(path)
    assert self_samples(db) == {"old": 30000}
    return db, add_samples


def self_samples(db):
    db.rows("SELECT * FROM profile_problem")
    return dict(db.rows("SELECT name, self_samples FROM profile_function WHERE self_samples"))


@pytest.mark.parametrize("is_late", [False, True])
def test_a_jitdump_that_grows_with_its_trace(connect, tmp_path, is_late):
    """Samples are 1000 ns apart."""
    dump = Jitdump()
    dump.load("old", CODE, 0x40, time=1)
    path = dump.write(tmp_path / f"jit-{pd.PID}.dump")
    db, add_samples = follow_generated_code(connect, tmp_path)
    last = db.value("SELECT end_ts FROM trace_bounds")
    dump.load("new", CODE, 0x40, time=last - 9500 if is_late else last + 500)
    grow_to(path, bytes(dump), 1 << 30)
    add_samples(CODE + 8, 300)
    found, read = bytes_read_by(lambda: self_samples(db))
    assert found == ({"old": 29990, "new": 310} if is_late else {"old": 30000, "new": 300})
    assert is_late or read < (tmp_path / "perf.data").stat().st_size / 10


def test_a_perf_map_beside_a_trace_that_grows(connect, tmp_path):
    (path := tmp_path / f"perf-{pd.PID}.map").write_text(f"{CODE:x} 40 old\n")
    db, add_samples = follow_generated_code(connect, tmp_path)
    add_samples(CODE + 8, 300)
    found, read = bytes_read_by(lambda: self_samples(db))
    assert found == {"old": 30300}
    assert read < (tmp_path / "perf.data").stat().st_size / 10
    with open(path, "a", encoding="ascii") as file:
        file.write(f"{CODE:x} 40 new\n")
    add_samples(CODE + 8, 1)
    assert self_samples(db) == {"new": 30301}


@pytest.mark.parametrize("table", ["profile_function", "profile_line", "profile_tree"])
def test_a_fold_goes_on_after_interruptions(connect, tmp_path, table):
    data = scenes.plain(1000, depth=64)
    data.records += data.records[2:] * 199
    db = connect().attach(data.write(tmp_path / "perf.data"), threads=2)
    db.set_progress_handler(lambda: True, 300)
    for _ in range(10000):
        try:
            weight = db.value(f"SELECT sum(self_weight) FROM {table}")
            break
        except sqlite3.OperationalError as error:
            assert str(error) == "interrupted"
    assert weight == 200 * sum(range(1, 1001))


@pytest.mark.parametrize("events", [2, 4, 7])
def test_events_that_take_turns(connect, tmp_path, events):
    """Each event's stack is followed by itself, for as many as there is room for."""
    dump, data, rng = Jitdump(), bulk.Recording(), random.Random(events)
    for event in range(events):
        data.event(name=f"r{event}", type=bulk.TYPE_RAW, config=event)
    for number in range(5):
        dump.load(f"f{number}", CODE + 64 * number, 64, time=1)
    dump.attach(data, tmp_path)
    totals, calls, stacks, stack = Counter(), Counter(), Counter(), []
    for period in range(1, 2000):
        stack = stack[: rng.randint(0, 6)] + rng.choices(range(5), k=rng.randint(1, 3))
        event, names = rng.randrange(events), [f"f{number}" for number in stack]
        data.hit(*(CODE + 64 * n + 8 for n in reversed(stack)), period=period, event=event)
        totals.update({(f"r{event}", name): period for name in names})
        calls.update({(f"r{event}", *call): period for call in zip(names, names[1:])})
        stacks[f"r{event}", ";".join(names)] += period
    path = data.save(tmp_path)
    assert_all_ways_agree(connect, path)
    db = connect().attach(path)
    assert costs(db, "total_weight") == totals
    for expected, query in [
        (calls, "SELECT event, caller, callee, weight FROM profile_call"),
        (stacks, "SELECT event, stack, weight FROM profile_folded"),
    ]:
        assert {row[:-1]: row[-1] for row in db.rows(query)} == expected


def test_comparisons_agree_to_the_last_digit(connect, tmp_path):
    """Two binaries have one name, so their code is one function. The later is the first by path."""
    for run in range(12):
        dump, data, rng = Jitdump(), bulk.Recording(), random.Random(run)
        (folder := tmp_path / f"{run // 6}-{run:02}").mkdir()
        for number in range(60):
            dump.load(f"f{number}", CODE + 64 * number, 64, time=1)
        dump.attach(data, folder)
        for address, path in [(0x1000, "/missing/b/lib.so"), (0x2000, "/missing/a/lib.so")]:
            data.mmap(path, address, 0x1000)
            data.hit(address + 8)
        for _ in range(1000):
            stack = rng.choices([*range(60), *[3] * (run // 6 * 6)], k=3)
            data.hit(*(CODE + 64 * n + 8 for n in stack), period=rng.randrange(10**8, 10**9))
        data.save(folder)
    sides = "selection('file', '*/0-*'), selection('file', '*/1-*')"
    one_each = "selection('file', '*/0-00/*'), selection('file', '*/1-06/*')"
    tables = ["profile_history", f"profile_diff({sides})", f"profile_diff({one_each})"]
    found = []
    for threads, first in [(1, "SELECT 1"), (3, "SELECT 1"), (2, STORE)]:
        db = connect().attach(tmp_path / "*/perf.data", threads=threads)
        db.rows(first)
        found.append([db.rows(f"SELECT * FROM {table}") for table in tables])
        paths = db.column("SELECT mapping_name FROM profile_history WHERE name = '[lib.so]'")
        assert set(paths) == {"/missing/a/lib.so"}
    assert found[0] == found[1] == found[2]


def test_one_address_that_holds_many_functions(open_trace, tmp_path):
    dump, data, count = Jitdump(), PerfData(), 3000
    dump.announce(data, tmp_path)
    for number in range(count):
        dump.load(f"f{number}", CODE, 0x40, time=100 + 10 * number)
        data.sample(CODE + 8, period=number + 1, time=105 + 10 * number)
    dump.write(tmp_path / f"jit-{pd.PID}.dump")
    found = open_trace(data).rows("SELECT name, self_weight FROM profile_function")
    assert dict(found) == {f"f{number}": number + 1 for number in range(count)}


def test_generated_code_with_lines_gaps_and_cooked_names(connect, tmp_path):
    dump, data = Jitdump(), PerfData()
    names = ["plain", "a.B::outer->a.C::inner", "a.D::in in a.B::outer", "marked_[j]", "_Z1fv", ""]
    data.mmap("//anon", CODE, 0x1000, time=1)
    for number, name in enumerate(names * 2):
        start = CODE + 0x40 * number
        if number < len(names):
            dump.lines(start, [(0, "a.js", 3), (0x10, "b.js", number)], time=5)
        dump.load(name, start, 0x30, time=5)
        for offset in (4, 0x14, 0x34):
            data.sample(start + offset, CODE + 9, CODE + 0x39, time=10 + number)
    dump.attach(data, tmp_path)
    assert_all_ways_agree(connect, data.write(tmp_path / "perf.data"))


def test_a_tid_that_goes_from_process_to_process(open_trace):
    """The kernel gives every task that has exited the tid -1."""
    data = PerfData()
    for pid in (1, 2, 1, 1, 2):
        data.sample(0x1000, pid=pid, tid=-1)
    query = (
        "SELECT s.utid, pid FROM perf_sample s JOIN thread USING (utid) JOIN process USING (upid)"
    )
    assert open_trace(data).rows(query) == [(0, 1), (1, 2), (2, 1), (2, 1), (3, 2)]


def test_a_return_address_of_zero_stays_zero(open_trace):
    data = PerfData()
    data.sample(0x1000, 0x2001, 0)
    assert open_trace(data).stacks("rel_pc") == [[0x1000, 0x2000, 0]]


def test_an_event_has_the_kind_of_what_it_measures(open_trace):
    data = PerfData()
    events = [
        data.event("mine", type=pd.TYPE_HARDWARE, config=0),
        data.event("yours", config=1),
        data.event("offcpu-time", config=10),
        data.event("page-faults", config=2),
    ]
    for event in events:
        data.sample(0x1000, event=event)
    kinds = dict(open_trace(data).rows("SELECT name, kind FROM profile_event"))
    assert kinds == {"mine": "cpu", "yours": "cpu", "offcpu-time": "wait", "page-faults": "count"}
