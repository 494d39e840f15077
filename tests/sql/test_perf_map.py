"""JIT code from perf-PID.map files, alone and beside a perf.data."""

import gzip
import os
import re
import shutil
import sqlite3
from collections import Counter
from pathlib import Path

import pytest

from support import perf
from support.jitdump import Jitdump
from support.perfdata import PerfData

PID = 4_200_001  # Above any real pid, so that /tmp holds no map for it.
ROWS = "SELECT start_address, size, function_name FROM jit_code"
NAME = "CASE WHEN f.name NOT GLOB '[[]+0x*' THEN f.name END"
CLEAN = b"1000 40 first\n1040 a0 JS:*second app.js:3:10\n"
CLEAN_ROWS = [(0x1000, 0x40, "first"), (0x1040, 0xA0, "JS:*second app.js:3:10")]


def sampled(*addresses, mapped="//anon"):
    data = PerfData()
    data.mmap(mapped, 0x1000, 0x1000, pid=PID)
    for address in addresses:
        data.sample(address, pid=PID)
    return data


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        b"\n \n" + CLEAN.replace(b"\n", b"\n\r\n"),
        b"\xef\xbb\xbf" + CLEAN,
        b"0x0000000000001000 0x40 first\n0X1040 0xA0 JS:*second app.js:3:10\n",
        b"1000\t40\tfirst\n  1040  a0  JS:*second app.js:3:10\n",
        gzip.compress(CLEAN, mtime=0),
    ],
    ids=[
        "clean",
        "no last newline",
        "CRLF",
        "CR",
        "blank lines",
        "BOM",
        "0x",
        "white space",
        "gzip",
    ],
)
def test_ways_of_writing_a_map(open_trace, tmp_path, content):
    (tmp_path / f"perf-{PID}.map").write_bytes(content)
    alone, beside = open_trace(content), open_trace(sampled(0x103F, 0x1040, 0x10E0))
    assert alone.rows(ROWS) == beside.rows(ROWS) == CLEAN_ROWS
    assert beside.leaves(NAME) == ["first", CLEAN_ROWS[1][2], None]
    assert alone.problems() == beside.problems() == {}


@pytest.mark.parametrize(
    "bad", [b"20", b"2000 4", b"zz 40 name\n", b"2000 -4 name\n", b"1" * 17 + b" 4 name\n"]
)
def test_rejected_lines_are_counted(open_trace, bad):
    db = open_trace(CLEAN + bad)
    assert db.rows(ROWS) == CLEAN_ROWS
    assert db.rows("SELECT name, value, first_offset FROM stats WHERE value") == [
        ("perf_map_bad_line", 1, len(CLEAN))
    ]


def test_a_bad_first_line_loses_nothing_else(open_trace, tmp_path):
    (tmp_path / f"perf-{PID}.map").write_bytes(b"e end of a name\n" + CLEAN)
    db = open_trace(sampled(0x1000))
    assert (db.leaves(), db.problems()) == (["first"], {"perf_map_bad_line": 1})


def test_long_and_odd_names(open_trace):
    names = [b"x" * 300_000, b"a\tb  c", b"caf\xe9", b"_ZN1a1bEv"]
    db = open_trace(CLEAN + b"".join(b"%x 1 %s\n" % item for item in enumerate(names, 0x2000)))
    assert db.column("SELECT function_name FROM jit_code WHERE id > 1")[:3] == [
        *("x" * 300_000, "a\tb  c", "caf\ufffd")
    ]


def test_the_later_entry_wins(open_trace, tmp_path):
    lines = "1000 100 wide\n1040 10 inside\n1200 10 old\n1200 10 new\n"
    (tmp_path / f"perf-{PID}.map").write_text(lines)
    db = open_trace(sampled(0x103F, 0x1040, 0x1050, 0x1200))
    assert db.leaves() == ["wide", "inside", "wide", "new"]


@pytest.mark.parametrize(
    "mapped", ["//anon", "[anon:v8]", "/memfd:doublemapper (deleted)", "/anon_hugepage (deleted)"]
)
def test_kinds_of_memory_that_hold_code(open_trace, tmp_path, mapped):
    (tmp_path / f"perf-{PID}.map").write_bytes(CLEAN)
    data = sampled(0x1000, mapped=mapped)
    data.mmap(mapped, 0x1000, 0x2000, pid=PID)
    data.sample(0x1000, pid=PID)
    data.sample(0x1000, pid=PID + 1)
    assert open_trace(data).leaves(NAME) == ["first", "first", None]


@pytest.mark.parametrize(
    "name, option, value",
    [
        (f"out/perf-{PID}.map", "symbols", "{folder}/out"),
        (f"out/tmp/perf-{PID}.map", "symbols", "{folder}/out"),
        (f"out/perf-{PID}.map", "jit", "{path}"),
        ("out/perf-1.map", "jit", f"{PID}={{path}}"),
    ],
)
def test_finding_the_map(open_trace, tmp_path, name, option, value):
    path = tmp_path / name
    path.parent.mkdir(parents=True)
    path.write_bytes(CLEAN)
    assert open_trace(sampled(0x1000)).leaves(NAME) == [None]
    db = open_trace(sampled(0x1000), **{option: value.format(folder=tmp_path, path=path)})
    assert db.leaves() == ["first"]
    assert str(path) in db.column("SELECT path FROM symbol_file")


@pytest.mark.parametrize("archived", [False, True])
@pytest.mark.parametrize("place", ["run", "out", "out/tmp"])
def test_finding_the_map_of_the_last_of_many_processes(open_trace, tmp_path, place, archived):
    data, root = PerfData(), tmp_path / "all"
    for pid in range(PID, PID + 400):
        data.mmap("//anon", 0x1000, 0x1000, pid=pid)
        data.sample(0x1000, pid=pid)
    for folder in "run", place:
        (root / folder).mkdir(parents=True, exist_ok=True)
    data.write(root / "run/perf.data")
    (root / place / f"perf-{PID + 399}.map").write_bytes(CLEAN)
    run, out = root / "run", root / "out"
    out.mkdir(exist_ok=True)
    if archived:
        run, out = (Path(shutil.make_archive(folder, "tar", folder)) for folder in (run, out))
    db = open_trace(run / "perf.data", symbols=str(out))
    assert db.leaves(NAME) == [None] * 399 + ["first"]


@pytest.mark.parametrize("dump_exists, expected", [(True, "from the dump"), (False, "first")])
def test_the_map_is_used_only_without_a_jitdump(open_trace, tmp_path, dump_exists, expected):
    (tmp_path / f"perf-{PID}.map").write_bytes(CLEAN)
    dump, data = Jitdump(PID), sampled(0x1000)
    dump.load("from the dump", 0x1000, 0x10, time=10)
    path = dump.attach(data, tmp_path)
    if not dump_exists:
        path.unlink()
    assert open_trace(data).leaves() == [expected]


@pytest.mark.parametrize("name", ["nodejs-perf-map", "perf-42.map"])
def test_real_maps(open_trace, corpus, name):
    text = (corpus / "jit" / name).read_text()
    entries = re.findall(r"^(?:0x)?([0-9a-fA-F]+) (?:0x)?([0-9a-fA-F]+) (.+)$", text, re.MULTILINE)
    expected = [(int(start, 16), int(size, 16), name) for start, size, name in entries]
    assert expected and open_trace(corpus / "jit" / name).rows(ROWS) == expected


JVM = "SELECT pid FROM process WHERE name = 'java'"
JAVA = """
public class Busy {
  static long fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
  public static void main(String[] arguments) { System.exit(fibonacci(41) > 0 ? 0 : 1); }
}
"""


def test_a_real_jvm(open_trace, tmp_path):
    (tmp_path / "Busy.java").write_text(JAVA)
    flags = ["+PreserveFramePointer", "+UnlockDiagnosticVMOptions", "+DumpPerfMapAtExit"]
    trace, command = tmp_path / "perf.data", ["java", *(f"-XX:{flag}" for flag in flags)]
    if why := perf.record(trace, *command, "Busy.java", cwd=tmp_path):
        assert perf.record(trace, "true"), why
        pytest.skip(f"perf cannot record here: {why}")
    db = open_trace(trace)
    map_path = Path(f"/tmp/perf-{db.value(JVM)}.map")
    try:
        theirs = [sample.frames[0].name for sample in perf.script(trace, "--hide-call-graph")]
        ours, stacks = db.leaves(), db.stacks()
    finally:
        os.unlink(map_path)
    method = "long Busy.fibonacci(int)"
    assert Counter(ours).most_common(1) == [(method, theirs.count(method))]
    assert [name for name in ours if name and "com.sun.tools.javac" in name]
    assert max(stack.count(method) for stack in stacks) > 5


def test_a_line_with_a_run_of_nuls_is_rejected(open_trace):
    db = open_trace(CLEAN + b"2000 40 na" + bytes(4096) + b"st\n")
    assert (db.rows(ROWS), db.problems()) == (CLEAN_ROWS, {"perf_map_bad_line": 1})


@pytest.mark.parametrize("text", [b"0073 0068 ; [.1DDD.0020]\n" * 9, (CLEAN + b"and prose\n") * 9])
def test_text_with_some_hex_in_it_is_no_map(open_trace, text):
    with pytest.raises(sqlite3.OperationalError, match="no profile"):
        open_trace(text)


def test_a_chain_of_inlined_methods_is_one_frame(open_trace, tmp_path):
    chain = "app.Job::run->app.Io::put"
    (tmp_path / f"perf-{PID}.map").write_text(f"1000 40 {chain}\n1040 40 app.Job::run_[j]\n")
    db = open_trace(sampled(0x1000, 0x1040))
    costs = "SELECT name, self_samples FROM profile_function(NULL, ?) ORDER BY name"
    assert db.rows(costs, 0) == [("app.Job::run", 2)]
    assert db.rows(costs, 1) == [("app.Io::put", 1), ("app.Job::run", 1)]
    assert db.column("SELECT function_name FROM jit_code")[0] == chain
