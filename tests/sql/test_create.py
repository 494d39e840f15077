"""CREATE VIRTUAL TABLE: paths, options, errors, and the `profimport` table with its siblings."""

import gzip
import os
import random
import re
import shutil
import sqlite3

import pytest

from support import scenes
from support.db import create_statement, quote
from support.perfdata import PerfData
from support.scenes import Program, table_names

COUNT = "SELECT count(*) FROM perf_sample"


@pytest.fixture
def path(tmp_path):
    return scenes.plain(3).write(tmp_path / "perf.data")


def refusal(db, sql):
    """The message of a statement that must fail and leave no table behind."""
    before = db.rows("SELECT * FROM temp.sqlite_master")
    with pytest.raises(sqlite3.OperationalError) as error:
        db.execute(sql)
    assert db.rows("SELECT * FROM temp.sqlite_master") == before
    return str(error.value)


# Bad input


@pytest.mark.parametrize("module", ["profimport", "perf_sample"])
@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda path: None, "No such file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.mkdir(), "directory"),
        (os.mkfifo, "regular file"),
        (lambda path: path.symlink_to(path), "symbolic links"),
        (lambda path: path.write_text("name,count\nmain,3\n"), "not a trace"),
        (lambda path: path.write_text("\n\nSome notes.\n" * 100), "not a trace"),
        (lambda path: path.write_text('{"events": []}'), "not a trace"),
        (lambda path: path.write_bytes(bytes(5000)), "not a trace"),
        (lambda path: path.write_bytes(random.Random(1).randbytes(5000)), "not a trace"),
        (lambda path: Program(path, "main").write(), "not a trace"),
        (lambda path: path.write_bytes(gzip.compress(b"Some notes.")), "not a trace"),
        (lambda path: path.write_bytes(gzip.compress(b"")), "empty"),
        (lambda path: path.write_bytes(b"\x1f\x8b\x08" + b"\xff" * 50), "decompress"),
        (lambda path: path.write_bytes(b"PERFILE2"), "header"),
        (lambda path: path.write_bytes(bytes(PerfData())[:60]), "header"),
    ],
)
def test_what_is_no_trace_is_an_error_that_says_why(connect, tmp_path, module, make, cause):
    make(tmp_path / "input")
    message = refusal(connect(), create_statement(tmp_path / "input", module=module))
    assert str(tmp_path / "input") in message
    assert cause in message.replace(str(tmp_path), "")


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any file")
def test_an_unreadable_file(connect, path):
    path.chmod(0)
    assert re.search("perf.data.*Permission denied", refusal(connect(), create_statement(path)))


@pytest.mark.parametrize(
    "option",
    ["symbol='x'", "symbols", "=1", "second.data", "demangle=2", "demangle=", "jit=''"],
)
def test_a_bad_option_lists_the_valid_ones(connect, path, option):
    sql = f"CREATE VIRTUAL TABLE temp.trace USING profimport({quote(path)}, {option})"
    message = refusal(connect(), sql)
    assert all(name in message for name in ("symbols", "kallsyms", "jit", "demangle")), message


@pytest.mark.parametrize("arguments", ["", "()", "('')", "(demangle=0)"])
def test_a_path_is_required(connect, arguments):
    assert "path" in refusal(connect(), f"CREATE VIRTUAL TABLE temp.t USING profimport{arguments}")


# Paths and options


@pytest.mark.parametrize(
    "name",
    ["two words", "a,b", "it's", 'say "hi"', "größe-火", "a=b", "(x)", "x'); --", "%s%n", "a.gz"],
)
@pytest.mark.parametrize("mark", "'\"")
def test_any_name_in_either_quotes(connect, tmp_path, name, mark):
    def quoted(text):
        return mark + str(text).replace(mark, mark * 2) + mark

    app = Program("/missing/app", "main").write(tmp_path / f"{name} folder" / "app")
    data = PerfData()
    app.map(data)
    data.sample(app["main"])
    path, db = data.write(tmp_path / name), connect()
    db.execute(
        f"""CREATE VIRTUAL TABLE temp.trace
            USING profimport( {quoted(path)} , symbols = {quoted(f"{path} folder")} )"""
    )
    assert db.value("SELECT path FROM trace") == str(path)
    assert db.leaves() == ["main"]


def test_a_temporary_table_keeps_the_working_directory_of_its_create(connect, path, monkeypatch):
    monkeypatch.chdir(path.parent)
    db = connect().attach(path.name)
    db.attach(path.name, "main.in_memory", "perf_sample")
    monkeypatch.chdir("/")
    # A schema change that is rolled back makes SQLite connect every table again.
    db.executescript("BEGIN; CREATE TABLE temp.a(x); CREATE TABLE main.b(x); ROLLBACK")
    assert db.value(COUNT) == db.value("SELECT count(*) FROM in_memory") == 3


def test_a_database_and_its_trace_move_together(connect, tmp_path, monkeypatch):
    home = tmp_path / "home"
    app = Program("/missing/app", "main").write(home / "out" / "app")
    data = PerfData()
    app.map(data)
    data.sample(app["main"])
    data.write(home / "perf.data")
    monkeypatch.chdir(tmp_path)
    connect("home/profile.db").attach("perf.data", "main.trace", symbols="out").close()
    home.rename(tmp_path / "elsewhere")
    monkeypatch.chdir("/")
    assert connect(tmp_path / "elsewhere/profile.db").leaves() == ["main"]


def test_a_database_whose_trace_is_gone_opens_and_can_drop_it(connect, path, tmp_path):
    connect(tmp_path / "profile.db").attach(path, "main.trace").close()
    path.unlink()
    db = connect(tmp_path / "profile.db")
    assert len(db.rows("PRAGMA table_info(perf_sample)")) > 8
    with pytest.raises(sqlite3.OperationalError, match="perf.data.*No such file"):
        db.value(COUNT)
    db.execute("DROP TABLE trace")
    assert table_names(db, "main") == []


# The umbrella


def test_the_umbrellas_row(open_trace, path):
    db, size = open_trace(path), path.stat().st_size
    assert db.row("SELECT path, format, size, complete FROM trace") == (
        str(path),
        "perf",
        size,
        0,
    )
    assert db.value(COUNT) == 3
    assert db.row("SELECT bytes_read, complete FROM trace") == (size, 1)


def test_every_table_is_a_module_of_its_own(open_trace, connect, tmp_path):
    path = scenes.busy(tmp_path, count=100).write(tmp_path / "perf.data")
    for name, rows in scenes.contents(open_trace(path)).items():
        db = connect().attach(path, "temp.only", name)
        assert db.rows('SELECT * FROM "only"') == rows, name
        assert table_names(db) == ["only"]


def test_each_schema_has_its_own_trace(connect, path, tmp_path):
    db = connect().attach(path)
    db.execute("""ATTACH ':memory:' AS "the old" """)
    db.attach(scenes.plain(5).write(tmp_path / "old.data"), '"the old".trace')
    assert db.value("SELECT count(*) FROM temp.perf_sample") == 3
    assert db.value('SELECT count(*) FROM "the old".perf_sample') == 5
    db.execute('DROP TABLE "the old".trace')
    assert table_names(db, '"the old"') == []
    assert db.value(COUNT) == 3


def test_dropping_takes_the_siblings_and_nothing_else(connect, path):
    db = connect().attach(path)
    db.attach(path, "temp.mine", "perf_sample")
    db.executescript("DROP TABLE thread; CREATE TABLE temp.thread(x); DROP TABLE trace")
    assert table_names(db) == ["mine", "thread"]
    assert db.value("SELECT count(*) FROM mine") == 3


@pytest.mark.parametrize("reopen", [False, True])
def test_renaming_orphans_no_sibling(connect, path, tmp_path, reopen):
    db = connect(tmp_path / "profile.db").attach(path, "main.trace")
    db.execute("ALTER TABLE trace RENAME TO renamed")
    if reopen:
        db.close()
        db = connect(tmp_path / "profile.db")
    assert db.value(COUNT) == 3
    db.execute("DROP TABLE renamed")
    assert table_names(db, "main") == []


@pytest.mark.parametrize("in_transaction", [False, True])
@pytest.mark.parametrize("clash", ["TABLE temp.stats(x)", "VIEW temp.Thread AS SELECT 1"])
def test_a_name_clash_names_the_table_and_creates_nothing(connect, path, clash, in_transaction):
    db = connect()
    if in_transaction:
        db.execute("BEGIN")
    db.execute(f"CREATE {clash}")
    assert re.search(r"\.(\w+)", clash)[1].lower() in refusal(db, create_statement(path)).lower()
    assert db.in_transaction == in_transaction


def test_a_second_umbrella_in_one_schema_spares_the_first(open_trace, path):
    db = open_trace(path)
    assert "exists" in refusal(db, create_statement(path, "temp.second"))
    assert db.value(COUNT) == 3


def test_create_and_drop_can_be_rolled_back(connect, path):
    db = connect()
    db.executescript(f"BEGIN; {create_statement(path)}; ROLLBACK")
    assert table_names(db) == []
    db.attach(path).executescript("BEGIN; DROP TABLE trace; ROLLBACK")
    assert db.value(COUNT) == 3


def test_a_stored_trace_survives_vacuum_and_a_read_only_copy(connect, path, tmp_path):
    db = connect(tmp_path / "profile.db").attach(path.name, "main.trace")
    db.execute("VACUUM")
    assert db.value("PRAGMA integrity_check") == "ok"
    copy = connect(shutil.copy(tmp_path / "profile.db", tmp_path / "copy.db"))
    copy.execute("PRAGMA query_only = 1")
    assert copy.value(COUNT) == 3


@pytest.mark.parametrize(
    "sql", ["DELETE FROM thread", "UPDATE thread SET tid = 1", "INSERT INTO thread(id) VALUES (9)"]
)
def test_tables_are_read_only(open_trace, path, sql):
    assert "may not be modified" in refusal(open_trace(path), sql)
