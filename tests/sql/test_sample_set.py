"""The sample_set() aggregate, and the arguments of the analyses."""

import sqlite3
import struct
from pathlib import Path

import pytest

from support.db import create_statement, shell
from support.program import Program

ANALYSES = ["function", "line", "call", "tree", "folded", "flamegraph", "pprof"]
ALL = "(SELECT sample_set(callsite_id) FROM perf_sample)"


@pytest.fixture
def program(tmp_path):
    program = Program(tmp_path).run("main a", period=10).run("main a", period=20)
    return program.run("main b", period=40, pid=7).run("main", period=80, pid=7)


@pytest.fixture
def db(program, open_trace):
    return open_trace(program)


def leaves(db, selection):
    return db.rows(
        f"""SELECT event, name, self_samples, self_weight, self_percent
            FROM profile_function((SELECT {selection})) WHERE self_samples"""
    )


def test_percentages_are_of_the_set(db):
    assert leaves(db, "sample_set(callsite_id, period) FROM perf_sample WHERE id IN (0, 2)") == [
        (None, "b", 1, 40, 80),
        (None, "a", 1, 10, 20),
    ]


@pytest.mark.parametrize("weight", ["", ", NULL", ", 1.0", ", '1'"])
def test_the_weight_defaults_to_1(db, weight):
    selection = f"sample_set(callsite_id{weight}) FROM perf_sample WHERE id < 2"
    assert leaves(db, selection) == [(None, "a", 2, 2, 100)]


def test_weights_may_be_negative_and_cancel(db):
    selection = "sample_set(callsite_id, iif(id = 2, -30, period)) FROM perf_sample WHERE id < 3"
    assert leaves(db, selection) == [(None, "a", 2, 30, None), (None, "b", 1, -30, None)]


def test_null_callsites_are_skipped(db):
    selection = "sample_set(iif(id = 2, callsite_id, NULL), period) FROM perf_sample"
    assert leaves(db, selection) == [(None, "b", 1, 40, 100)]


@pytest.mark.parametrize("analysis", ANALYSES)
def test_null_is_the_whole_trace_and_an_empty_set_is_nothing(db, analysis):
    query = f"SELECT * FROM profile_{analysis}"
    assert db.rows(f"{query}(NULL)") == db.rows(query) != []
    assert db.rows(f"{query}((SELECT sample_set(callsite_id) FROM perf_sample WHERE 0))") == []


def test_a_set_for_each_group(db):
    assert db.rows(
        """SELECT pid, f.name, f.total_weight
           FROM (SELECT pid, sample_set(callsite_id, period) AS chosen
                 FROM perf_sample JOIN thread USING (utid) JOIN process USING (upid) GROUP BY pid),
             profile_function(chosen) f
           ORDER BY 1, 2"""
    ) == [(7, "b", 40), (7, "main", 120), (100, "a", 30), (100, "main", 30)]


def test_a_set_does_not_depend_on_the_order_of_its_rows(db):
    backwards = "SELECT callsite_id FROM perf_sample ORDER BY id DESC LIMIT 9"
    assert db.value(f"SELECT {ALL}") == db.value(
        f"SELECT sample_set(callsite_id) FROM ({backwards})"
    )


def test_a_set_of_many_rows_equals_group_by(db):
    rows = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300000)
              SELECT i * i % 150001 AS id, i % 7 - 3 AS weight FROM n"""
    entries = db.value(f"SELECT sample_set(id, weight) FROM ({rows})")[16:]
    assert list(struct.iter_unpack("<3q", entries)) == db.rows(
        f"SELECT id, count(*), sum(weight) FROM ({rows}) GROUP BY id ORDER BY id"
    )


def test_an_interrupted_set_leaves_the_connection_working(db):
    db.create_function("interrupt", 0, db.interrupt)
    rows = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1 << 20)
              SELECT sample_set(i * 7919 % 1000003, iif(i = 1 << 20, interrupt(), 1)) FROM n"""
    with pytest.raises(sqlite3.OperationalError, match="^interrupted"):
        db.rows(rows)
    assert db.value(f"SELECT sum(self_samples) FROM profile_function({ALL})") == 4


def test_a_stored_set_works_in_another_process(db, program, tmp_path):
    stored = db.value(f"SELECT hex({ALL})")
    (tmp_path / "copy").write_bytes(bytes(program))
    query = f"SELECT stack, weight FROM profile_folded(x'{stored}') LIMIT 1"
    assert shell(create_statement(tmp_path / "copy"), query).stdout == "main;a|2\n"


OTHERS = "(SELECT sample_set(callsite_id) FROM old.stack_sample)"


def attach_old(db, program, path, **options):
    path.write_bytes(bytes(program))
    db.execute("ATTACH ':memory:' AS old")
    db.attach(path, "old.trace", **options)


@pytest.mark.parametrize(
    "source",
    [
        *(f"temp.profile_{analysis}({OTHERS})" for analysis in ANALYSES),
        "temp.profile_function((SELECT sample_set(id) FROM old.stack_profile_callsite))",
        """(SELECT sample_set(callsite_id, weight) AS s FROM old.stack_sample GROUP BY utid),
           temp.profile_function(s)""",
        "kept, temp.profile_function(s)",
    ],
)
def test_a_set_of_another_trace_is_an_error(db, tmp_path, source):
    (tmp_path / "other").mkdir()
    attach_old(db, Program(tmp_path / "other").run("start x"), tmp_path / "other/perf.data")
    db.execute(f"CREATE TABLE kept AS SELECT {OTHERS} AS s")
    with pytest.raises(sqlite3.Error, match="made from the callsites of another trace"):
        db.rows(f"SELECT * FROM {source}")
    assert db.column("SELECT stack FROM kept, old.profile_folded(s)") == ["start;x"]


def test_a_set_suits_a_copy_or_a_longer_recording(db, program, tmp_path):
    made = db.value(f"SELECT {ALL}")
    attach_old(db, program.run("main c"), tmp_path / "longer", demangle=0)
    assert db.value("SELECT sum(self_samples) FROM old.profile_function(?)", made) == 4


def test_a_set_does_not_outlive_its_recording(db, tmp_path):
    made, path = db.value(f"SELECT {ALL}"), db.value("SELECT path FROM trace")
    Path(path).write_bytes(bytes(Program(tmp_path).run("a b c d e f g h", pid=9)))
    with pytest.raises(sqlite3.Error, match="before it was replaced"):
        db.rows("SELECT * FROM profile_function(?)", made)


def test_ids_of_unknown_origin_suit_any_trace(db, tmp_path):
    attach_old(db, Program(tmp_path).run("main a", pid=9), tmp_path / "other")
    assert db.value(f"SELECT {OTHERS} = (SELECT sample_set(1))")
    assert db.column("SELECT stack FROM temp.profile_folded((SELECT sample_set(1)))") == ["main;a"]


@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize("argument", ["1", "'text'", "''", "1.5", "x''", "zeroblob(40)"])
def test_what_is_no_set_is_an_error(db, analysis, argument):
    with pytest.raises(sqlite3.Error, match="malformed sample set"):
        db.rows(f"SELECT * FROM profile_{analysis}({argument})")


def test_every_cut_or_change_of_a_set_is_an_error(db):
    good = db.value(f"SELECT {ALL}")
    query = "SELECT sum(self_samples) FROM profile_function(?)"
    assert db.value(query, good) == 4
    for at in range(len(good)):
        for bad in [
            good[:at],
            good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :],
            good + good[at:],
        ]:
            with pytest.raises(sqlite3.Error, match="malformed sample set"):
                db.rows(query, bad)
    assert db.value(query, good) == 4


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("sample_set(-1)", "-1 is not a callsite id"),
        ("sample_set(1 << 53)", "is not a callsite id"),
        ("sample_set('main')", "callsite id is not an integer"),
        ("sample_set(0, 0.25)", "weight is not an integer"),
        ("sample_set(0, 1e30)", "weight is not an integer"),
        ("sample_set(0, 1 << 62) FROM perf_sample", "overflow"),
        ("* FROM profile_tree((SELECT sample_set(id, 1 << 62) FROM perf_sample))", "overflow"),
        ("* FROM profile_tree((SELECT sample_set(999)))", "callsite 999, but this trace has only"),
        ("* FROM profile_tree(NULL, 2)", "inlined must be 0 or 1"),
        ("* FROM profile_tree(NULL, 'yes')", "inlined must be 0 or 1"),
    ],
)
def test_a_bad_argument_is_named_and_the_trace_still_works(db, query, message):
    with pytest.raises(sqlite3.Error, match=message):
        db.rows(f"SELECT {query}")
    assert db.value("SELECT sum(self_weight) FROM profile_tree") == 150
