"""What is read from a binary serves every trace of the process, and changes no trace's answers."""

import sqlite3
import threading

import pytest

from support import dwarf
from support.db import TESTDATA
from support.dwarf import run
from support.perfdata import PerfData
from support.scenes import Program

CPP = [TESTDATA / "dwarf/programs" / name for name in ("areas.cc", "shapes.cc")]
LINES = "SELECT name, source_file, line_number, inlined FROM stack_profile_symbol"


def build(folder, *flags):
    """A program, and a recording of each of its addresses."""
    folder.mkdir(exist_ok=True)
    run("g++", "-O2", "-g", "-Wl,--build-id", *flags, *CPP, "-o", "program", cwd=folder)
    binary = folder / "program"
    addresses = sorted({at for code in dwarf.symbols(binary).values() for at in code})
    return binary, dwarf.sampling(binary, addresses)


def one_sample(app):
    data = PerfData()
    app.map(data)
    data.sample(app[app.names[0]])
    return data


def located(db):
    assert db.value("SELECT count(*) FROM elf_file") == 1
    return db


def test_a_second_trace_reads_no_symbols_or_lines(open_trace, tmp_path):
    binary, data = build(tmp_path / "out")
    first, second = open_trace(data), located(open_trace(data))
    names, lines = first.leaves(), first.rows(LINES)
    assert "main" in names and any(inlined for *_, inlined in lines)
    binary.unlink()
    assert (second.leaves(), second.rows(LINES)) == (names, lines)


def test_they_go_with_the_last_trace(open_trace, tmp_path):
    app = Program(tmp_path / "app", "main").write()
    first, second = open_trace(one_sample(app)), located(open_trace(one_sample(app)))
    assert first.leaves() == ["main"]
    first.close()
    app.path.unlink()
    with pytest.raises(sqlite3.OperationalError, match="changed while it was in use"):
        second.leaves()


def test_each_trace_has_its_own_style(open_trace, tmp_path):
    _, data = build(tmp_path / "out")
    alone = {}
    for demangle in (0, 1):
        db = open_trace(data, demangle=demangle)
        alone[demangle] = db.leaves(), db.rows(LINES)
        db.close()
    assert alone[0][0] != alone[1][0] and alone[0][1] != alone[1][1]
    for demangle in (1, 0, 1):
        db = open_trace(data, demangle=demangle)
        assert (db.leaves(), db.rows(LINES)) == alone[demangle]


def test_split_files_are_found_by_each_traces_own_search(open_trace, tmp_path):
    binary, data = build(tmp_path / "out", "-gsplit-dwarf")
    db = open_trace(data)
    whole = db.rows(LINES)
    db.close()
    (tmp_path / "moved").mkdir()
    moved = {
        path: path.rename(tmp_path / "moved" / path.name) for path in binary.parent.glob("*.dwo")
    }
    assert open_trace(data, symbols=str(tmp_path / "moved")).rows(LINES) == whole
    assert len(open_trace(data).rows(LINES)) < len(whole)
    for path, away in moved.items():
        away.rename(path)
    assert open_trace(data).rows(LINES) == whole


def test_one_traces_failure_is_its_own(open_trace, tmp_path):
    app = Program(tmp_path / "bin/app", "main").write()
    first, second = (located(open_trace(one_sample(app))) for _ in range(2))
    (tmp_path / "bin").rename(tmp_path / "away")
    with pytest.raises(sqlite3.OperationalError, match="changed while it was in use"):
        first.leaves()
    (tmp_path / "away").rename(tmp_path / "bin")
    assert second.leaves() == ["main"]


def test_a_rebuilt_binary_is_another_binary(open_trace, tmp_path):
    old = Program(tmp_path / "app", "old").write()
    first = open_trace(one_sample(old))
    assert first.leaves() == ["old"]
    new = Program(tmp_path / "app", "the new one").write()
    assert open_trace(one_sample(new)).leaves() == ["the new one"]
    assert first.leaves() == ["old"]


def test_threads_that_race_for_one_binary(connect, open_trace, tmp_path):
    _, data = build(tmp_path / "out")
    db = open_trace(data)
    expected, answers = db.rows(LINES), []
    db.close()

    def read(number):
        own = connect().attach(data.write(tmp_path / f"{number}.data"))
        start.wait()
        answers.append(own.rows(LINES))

    start = threading.Barrier(4)
    threads = [threading.Thread(target=read, args=[number]) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert answers == 4 * [expected]
