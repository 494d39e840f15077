"""JIT code from jitdump files, alone and beside a perf.data."""

import base64
import gzip
import random
import shutil

import pytest

from support import jitdump, perf, scenes
from support.jitdump import Jitdump
from support.perfdata import PID, PerfData

CODE = 0x10000000
ROWS = "SELECT function_name, start_address, size, create_ts, estimated_delete_ts FROM jit_code"
NAME = "CASE WHEN f.name NOT GLOB '[[]+0x*' THEN f.name END"


def process(**event):
    data = PerfData()
    data.event(**event)
    data.comm("runtime", time=0)
    data.mmap("//anon", CODE, 0x100000, CODE, time=0)
    return data


def two_functions(**options):
    dump = Jitdump(**options)
    dump.load("first", CODE, time=100, code=b"\x55\xc3")
    dump.load("second", CODE + 0x40, 0x40, time=200)
    return dump


def sample_both(data, **where):
    data.sample(CODE + 1, time=1000, **where)
    data.sample(CODE + 0x41, time=1001, **where)
    return data


@pytest.mark.parametrize("order", "<>", ids=["little", "big"])
@pytest.mark.parametrize("save", [bytes, lambda d: gzip.compress(bytes(d))], ids=["plain", "gzip"])
def test_a_jitdump_alone(open_trace, order, save):
    dump = two_functions(order=order, header_size=56)
    dump.record(jitdump.UNWINDING_INFO, bytes(24), 250)
    dump.load(b"third \xff", CODE + 0x70, 0x20, time=300, tid=101)
    dump.move(CODE, CODE + 0x200, 2, time=400)
    dump.close(500)
    db = open_trace(save(dump))
    assert db.rows(ROWS) == [
        ("first", CODE + 0x200, 2, 100, None),
        ("second", CODE + 0x40, 0x40, 200, 300),
        ("third \ufffd", CODE + 0x70, 0x20, 300, None),
    ]
    assert db.column("SELECT tid FROM jit_code JOIN thread USING (utid) ORDER BY create_ts") == [
        *(PID, PID, 101)
    ]
    code = db.value("SELECT native_code_base64 FROM jit_code WHERE id = 0")
    assert base64.b64decode(code) == b"\x55\xc3"
    assert db.value("SELECT format FROM trace") == "jitdump"
    assert (db.rows("SELECT * FROM perf_sample"), db.problems()) == ([], {})


def test_code_that_is_replaced(open_trace, tmp_path):
    dump, data = Jitdump(), process()
    dump.load("old", CODE, 0x80, time=100)
    dump.load("new", CODE, 0x40, time=200)
    dump.attach(data, tmp_path)
    for time, offset in [(99, 8), (100, 8), (199, 8), (200, 8), (201, 0x48)]:
        data.sample(CODE + offset, time=time)
    db = open_trace(data)
    assert db.leaves(NAME) == [None, "old", "old", "new", None]
    assert db.rows(ROWS) == [("old", CODE, 0x80, 100, 200), ("new", CODE, 0x40, 200, None)]
    assert db.rows(
        """SELECT function_name, name FROM jit_frame JOIN jit_code USING (jit_code_id)
           JOIN stack_profile_frame f ON f.id = frame_id ORDER BY frame_id"""
    ) == [("old", "old"), ("new", "new")]
    mapping = db.leaves("m.name")[1]
    assert mapping.startswith("[jit: ") and str(PID) not in mapping


def test_the_end_of_code_is_final_when_first_read(open_trace, tmp_path):
    dump, data = two_functions(), scenes.plain(3000)
    dump.load("last", CODE, 8, time=10**9)
    dump.attach(data, tmp_path, time=data.now)
    db = open_trace(data)
    assert db.value("SELECT estimated_delete_ts FROM jit_code LIMIT 1") == 10**9


def test_code_that_moves(open_trace, tmp_path):
    dump, data = two_functions(), process()
    dump.move(CODE + 0x40, CODE, 0x40, time=300, index=2)
    dump.move(CODE + 0x5000, CODE, 0x40, time=301, index=9)
    dump.attach(data, tmp_path)
    for time in (250, 350):
        data.sample(CODE + 1, CODE + 0x48, time=time)
    db = open_trace(data)
    assert db.stacks(NAME) == [["first", "second"], ["second", None]]
    assert db.rows(ROWS) == [("first", CODE, 2, 100, 300), ("second", CODE, 0x40, 200, None)]
    assert db.stat("jit_unknown_move") == 1


def test_an_address_without_code_in_a_jit_range(open_trace, tmp_path):
    data = process()
    two_functions().attach(data, tmp_path)
    data.sample(CODE + 0x20, time=1000)
    data.sample(CODE + 0x30, time=1001)
    db = open_trace(data)
    assert db.leaves() == ["[+0x20]", "[+0x30]"]
    assert db.stat("jit_unknown_frame") == 2
    assert db.column("SELECT self_samples FROM profile_function") == [2]


@pytest.mark.parametrize("mapped", ["//anon", "/memfd:doublemapper (deleted)", "/missing/lib.so"])
def test_an_mmap_over_code_that_is_loaded(open_trace, tmp_path, mapped):
    data = process()
    two_functions().attach(data, tmp_path)
    data.mmap(mapped, CODE, 0x1000, time=500)
    assert open_trace(sample_both(data)).leaves() == ["first", "second"]


def test_code_in_part_of_a_files_mapping_or_in_none(open_trace, tmp_path):
    app, dump, data = scenes.Program(tmp_path / "app", "main", "arena"), Jitdump(), PerfData()
    app.write().map(data, time=0)
    dump.load("compiled", app["arena"], 0x10, time=10)
    dump.load("unmapped", CODE, 0x10, time=10)
    dump.attach(data, tmp_path)
    data.sample(CODE, app["arena"] + 1, app["arena"] + 0x11, app["main"])
    assert open_trace(data).stacks() == [["unmapped", "compiled", "arena", "main"]]


def test_each_process_has_its_own_code(open_trace, tmp_path):
    data = process()
    for pid, name in [(PID, "shared"), (200, "shared"), (300, "other")]:
        dump = Jitdump(pid)
        dump.load(name, CODE, 0x10, time=10)
        dump.attach(data, tmp_path)
    for pid in (PID, 200, 300, 400):
        data.sample(CODE, pid=pid)
    db = open_trace(data)
    assert db.leaves(NAME) == ["shared", "shared", "other", None]
    assert db.row("SELECT name, self_samples FROM profile_function LIMIT 1") == ("shared", 2)


def test_code_does_not_outlive_an_exec(open_trace, tmp_path):
    data = process()
    two_functions().attach(data, tmp_path)
    data.comm("other", exec=True, time=500)
    data.mmap("/missing/other", CODE, 0x1000, time=501)
    assert open_trace(sample_both(data)).leaves(NAME) == [None, None]


@pytest.mark.parametrize("order", "<>", ids=["little", "big"])
def test_line_tables(open_trace, tmp_path, order):
    dump, data = Jitdump(order=order), process()
    dump.lines(CODE, [(0, "app.js", 3), (0x10, "app.js", 7), (0x20, "lib.js", 90)], time=10)
    dump.load("lined", CODE, 0x40, time=10)
    dump.load("bare", CODE + 0x40, 0x40, time=20)
    dump.move(CODE, CODE + 0x100, 0x40, time=200)
    dump.attach(data, tmp_path)
    for time, offset in [(100, 0xF), (101, 0x10), (102, 0x3F), (103, 0x40), (300, 0x111)]:
        data.sample(CODE + offset, time=time)
    place = """(SELECT s.name || ' ' || source_file || ':' || line_number
                FROM stack_profile_symbol s WHERE s.symbol_set_id = f.symbol_set_id)"""
    assert open_trace(data).leaves(place) == [
        *["lined app.js:3", "lined app.js:7", "lined lib.js:90"],
        *[None, "lined app.js:7"],
    ]


@pytest.mark.parametrize("long_form", [False, True])
def test_timestamps_from_the_cycle_counter(open_trace, tmp_path, long_form):
    dump, data = Jitdump(cycles=True, time=2**40), process(clockid=None)
    # Three cycles of 2**40 make 2.25 nanoseconds.
    data.time_conv(shift=2, multiplier=3, zero=2**64 - 3 * 2**38, cycles=0 if long_form else None)
    dump.load("old", CODE, 0x10, time=2**40 + 400)
    dump.load("new", CODE, 0x10, time=2**40 + 800)
    dump.attach(data, tmp_path)
    data.sample(CODE, time=599), data.sample(CODE, time=600)
    db = open_trace(data)
    assert db.leaves() == ["old", "new"]
    assert db.column("SELECT create_ts FROM jit_code") == [300, 600]
    assert db.stat("jitdump_clock_mismatch") == 0


@pytest.mark.parametrize("dump_start, trace_start", [(10**15, 0), (0, 10**15)])
def test_a_jitdump_on_another_clock(open_trace, tmp_path, dump_start, trace_start):
    dump, data = Jitdump(time=dump_start + 1), process(clockid=None)
    dump.load("only", CODE, 0x10, time=dump_start + 10)
    dump.load("earlier", CODE + 0x100, 0x20, time=dump_start + 20)
    dump.load("later", CODE + 0x100, 0x10, time=dump_start + 30)
    dump.attach(data, tmp_path, time=trace_start + 2)
    data.sample(CODE), data.sample(CODE + 0x100)
    db = open_trace(data)
    assert db.leaves(NAME) == ["only", None]
    assert db.stat("jitdump_clock_mismatch") == 1


@pytest.mark.parametrize("place", ["beside", "symbols", "jit", "jit with pid", "container"])
def test_finding_the_jitdump(open_trace, tmp_path, place):
    dump, data = two_functions(pid=7 if place == "container" else PID), process()
    dump.announce(data, "/missing/run", pid=PID)
    path, options = {
        "beside": (tmp_path / f"jit-{PID}.dump", {}),
        "symbols": (tmp_path / f"out/jit-{PID}.dump", {"symbols": tmp_path / "out"}),
        "jit": (tmp_path / "renamed", {"jit": tmp_path / "renamed"}),
        "jit with pid": (tmp_path / "renamed", {"jit": f"{PID}={tmp_path}/renamed"}),
        "container": (tmp_path / "jit-7.dump", {}),
    }[place]
    dump.write(path)
    db = open_trace(sample_both(data), **options)
    assert db.leaves() == ["first", "second"]
    assert str(path) in db.column("SELECT path FROM symbol_file")
    assert db.column("SELECT DISTINCT tid FROM jit_code JOIN thread USING (utid)") == [PID]


def test_the_jit_option_repeats_and_needs_no_mmap_record(open_trace, tmp_path):
    data = sample_both(sample_both(process()), pid=200)
    files = [
        two_functions().write(tmp_path / "a"),
        f"200={two_functions(pid=1).write(tmp_path / 'b')}",
    ]
    assert open_trace(data, jit=files).leaves() == ["first", "first", "second", "second"]


def test_symbols_none_opens_no_jitdump(open_trace, tmp_path):
    data = process()
    two_functions().attach(data, tmp_path)
    assert open_trace(sample_both(data), symbols="none").rows(ROWS) == []


@pytest.mark.parametrize("content", [None, b"", b"Some notes.\n" * 10, b"DTiJ\1\0"])
def test_a_missing_or_foreign_jitdump_never_fails_the_trace(open_trace, tmp_path, content):
    data = process()
    Jitdump().announce(data, tmp_path)
    if content is not None:
        (tmp_path / f"jit-{PID}.dump").write_bytes(content)
    db = open_trace(sample_both(data))
    assert db.leaves(NAME) == [None, None]
    assert db.problems() == {"jit_file_unusable": 1}
    assert db.value("SELECT detail FROM symbol_file WHERE mapping_name LIKE '%jit-100.dump'")


def test_a_child_has_the_code_of_the_moment_of_its_fork(open_trace, tmp_path):
    dump, data = two_functions(), process()
    dump.load("parent's later", CODE + 0x40, 0x40, time=600)
    dump.attach(data, tmp_path)
    data.fork(200, time=500)
    data.fork(300, parent=200, time=700)
    for time, pid in enumerate([PID, 200, 300], 1000):
        data.sample(CODE + 0x41, pid=pid, time=time)
    data.comm("other", pid=200, exec=True, time=2000)
    data.sample(CODE + 0x41, pid=200, time=2001)
    assert open_trace(data).leaves(NAME) == ["parent's later", "second", "second", None]


def test_a_child_has_its_parents_map_under_its_own(open_trace, tmp_path):
    (tmp_path / f"perf-{PID}.map").write_text(f"{CODE:x} 40 inherited\n{CODE + 0x40:x} 40 old\n")
    (tmp_path / "perf-200.map").write_text(f"{CODE + 0x40:x} 40 own\n")
    data = process()
    data.fork(200, time=500)
    data.fork(300, time=501)
    sample_both(data, pid=200).sample(CODE + 0x41, pid=300, time=1002)
    assert open_trace(data).leaves(NAME) == ["inherited", "own", "old"]


@pytest.mark.parametrize("is_announced", [False, True])
@pytest.mark.parametrize("kind", ["map", "jitdump"])
def test_the_jit_option_comes_before_a_jitdump_that_is_found(
    open_trace, tmp_path, kind, is_announced
):
    data, chosen = process(), Jitdump()
    two_functions().write(tmp_path / f"jit-{PID}.dump")
    if is_announced:
        chosen.announce(data, tmp_path)
    chosen.load("chosen", CODE, 0x80, time=100)
    (tmp_path / "given").write_bytes(
        bytes(chosen) if kind == "jitdump" else b"%x 80 chosen\n" % CODE
    )
    db = open_trace(sample_both(data), jit=f"{PID}={tmp_path}/given")
    assert (db.leaves(NAME), db.problems()) == (["chosen", "chosen"], {})


@pytest.mark.parametrize("cut", [1, 0x40, 0x40 + 55])
def test_a_cut_jitdump(open_trace, tmp_path, cut):
    data = process()
    path = two_functions().attach(data, tmp_path)
    path.write_bytes(path.read_bytes()[:-cut])
    db = open_trace(sample_both(data))
    assert db.leaves(NAME) == ["first", None]
    assert db.problems() == {"jitdump_truncated": 1}


def test_bad_and_unknown_records_are_skipped(open_trace):
    dump = Jitdump()
    dump.record(jitdump.LOAD, bytes(8))
    dump.record(jitdump.LOAD, dump.pack("II4Q", PID, PID, CODE, CODE, 2**63, 1) + b"huge\0")
    dump.record(99, bytes(5))
    dump.load("sound", CODE, 4)
    db = open_trace(dump)
    assert db.column("SELECT function_name FROM jit_code") == ["sound"]
    assert (db.stat("jitdump_bad_record"), db.stat("jitdump_unknown_record")) == (2, 1)


def test_machine_code_stays_in_the_file(open_trace):
    dump = Jitdump()
    for number in range(20):
        dump.load("large", CODE + (number << 21), 1 << 21, time=number)
    db = open_trace(dump)
    assert db.value("SELECT count(function_name) FROM jit_code") == 20
    assert db.value("SELECT 1.0 * bytes_read / size FROM trace") < 0.2
    assert len(db.value("SELECT native_code_base64 FROM jit_code WHERE id = 7")) == 2796204


def test_a_jitdump_leaves_the_trace_lazy(open_trace, tmp_path):
    dump, data = two_functions(), process()
    dump.attach(data, tmp_path)
    sample_both(data).records += scenes.plain(50000, depth=16).records[4:]
    db = open_trace(data)
    assert db.column("SELECT name FROM callsite_frame LIMIT 2") == ["first", "second"]
    assert db.value("SELECT 1.0 * bytes_read / size FROM trace") < 0.05


def test_perf_inject_agrees(open_trace, tmp_path):
    dump, data = two_functions(), process(flags=["mmap2"])
    dump.load("third", CODE + 0x40, 0x40, time=2000)
    dump.attach(data, tmp_path)
    sample_both(data).sample(CODE + 0x41, time=3000)
    trace, injected = data.write(tmp_path / "perf.data"), tmp_path / "injected.data"
    done = perf.run(
        "--buildid-dir", tmp_path / "ids", "inject", "--jit", "-i", trace, "-o", injected
    )
    assert done.returncode == 0, done.stderr
    theirs = [sample.frames[0].name for sample in perf.script(injected)]
    assert open_trace(trace).leaves() == theirs == ["first", "second", "third"]
    shutil.move(tmp_path / f"jit-{PID}.dump", tmp_path / "away")
    assert open_trace(injected).leaves() == theirs


@pytest.mark.parametrize("seed", range(20))
def test_random_loads_and_moves_against_a_list(open_trace, tmp_path, seed):
    rng, data = random.Random(seed), PerfData()
    dumps = {pid: Jitdump(pid, order=rng.choice("<>")) for pid in (PID, 200)}
    for dump in dumps.values():
        dump.announce(data, tmp_path)
    codes, expected, unknown_moves = [], [], 0

    def live(pid, start, size):
        return [
            code
            for code in codes
            if code["pid"] == pid and code["died"] is None
            if code["start"] < start + size and start < code["start"] + code["size"]
        ]

    def place(code, start, time):
        for other in live(code["pid"], start, code["size"]):
            if other is not code:
                other["died"] = time
        code["start"] = start

    for time in range(10, 800):
        pid, address, dice = rng.choice(list(dumps)), CODE + rng.randrange(0x400), rng.random()
        if dice < 0.25:
            code = {"pid": pid, "name": f"f{time}", "size": rng.randint(1, 0x60), "died": None}
            place(code, address, time)
            codes.append({**code, "born": time})
            dumps[pid].load(code["name"], address, code["size"], time)
        elif dice < 0.4:
            code = rng.choice(live(pid, CODE, 0x1000) + [None])
            unknown_moves += code is None
            dumps[pid].move(
                code["start"] if code else 8, address, code["size"] if code else 4, time
            )
            if code:
                place(code, address, time)
        elif dice < 0.45:
            data.round()
        else:
            caller = CODE + rng.randrange(0x400)
            data.sample(address, caller + 1, pid=pid, time=time)
            found = (live(pid, at, 1) for at in (address, caller))
            expected.append([hits[0]["name"] if hits else None for hits in found])
    for pid, dump in dumps.items():
        dump.write(tmp_path / f"jit-{pid}.dump")

    db = open_trace(data)
    assert db.stacks(NAME) == expected
    assert db.rows(f"{ROWS} ORDER BY create_ts") == [
        (code["name"], code["start"], code["size"], code["born"], code["died"]) for code in codes
    ]
    assert db.stat("jit_unknown_move") == unknown_moves
