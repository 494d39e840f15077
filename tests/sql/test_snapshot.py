"""A snapshot gives the rows of its trace, with the trace and its binaries gone."""

import gzip
import random
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from support import scenes, specimens
from support.db import ROOT, TESTDATA, shell
from support.hosts import blocks

DEMO = TESTDATA / "demo/perf.data"
# These describe the file itself, or need its bytes.
NOT_KEPT = {"trace_file", "etm_v4_element", "etm_v4_instruction"}
SOME = "(SELECT sample_set(id, 3) FROM stack_profile_callsite WHERE id % 2)"
ALL = "(SELECT sample_set(callsite_id, weight) FROM profile_sample)"
ANALYSES = [
    "profile_function(NULL, 1)",
    f"profile_tree({SOME}, 1, 1)",
    "profile_pprof(NULL, 0)",
    "profile_pprof(NULL, 1)",
    "profile_flamegraph(NULL, 1)",
    "profile_source('is_prime')",
]
PARAMETERS = {"function": "is_prime", "slice": "request", "label": "kind", "requests": "[]"}


def save(db, path):
    db.execute("ATTACH ? AS saved", [str(path)])
    db.rows("SELECT profimport_snapshot('saved')")
    db.execute("DETACH saved")
    return path


def kept_columns(db, table):
    names = db.column("SELECT name FROM pragma_table_info(?) WHERE type != 'BLOB'", table)
    return ", ".join(f'"{name}"' for name in names if not name.endswith("_base64"))


def answers(db):
    tables = [name for name in scenes.table_names(db) if name not in NOT_KEPT]
    found = {name: db.rows(f"SELECT {kept_columns(db, name)} FROM {name}") for name in tables}
    found["stats"] = db.rows("SELECT * FROM stats WHERE trace_file_id NOT NULL")
    found |= {each: db.rows(f"SELECT * FROM {each}") for each in ANALYSES}
    if found["profile_sample"] and len(found["stack_profile_callsite"]) > 1:
        found["diff"] = db.rows(f"SELECT * FROM profile_diff({ALL}, {SOME}, 'line')")
    for path in (ROOT / "sql").glob("*.sql"):
        if path.stem not in ("difference", "compare"):
            sql = path.read_text()
            given = {name: PARAMETERS.get(name) for name in re.findall(r":(\w+)", sql)}
            found[path.name] = db.execute(sql, given).fetchall()
    facts = "SELECT id, host, start_time, wall_offset, status, error FROM trace_file"
    return found | {"trace_file": db.rows(facts)}


def assert_same(found, expected):
    assert set(found) == set(expected)
    for name in expected:
        assert found[name] == expected[name], name


@pytest.mark.parametrize("name", specimens.specimens())
def test_every_kind_of_trace(open_trace, tmp_path, name):
    path, options = specimens.save(name, tmp_path / "original")
    original = open_trace(path, **options)
    saved, expected = save(original, tmp_path / "saved.db"), answers(original)
    columns = {table: kept_columns(original, table) for table in scenes.table_names(original)}
    shutil.rmtree(tmp_path / "original")
    db = open_trace(saved)
    assert db.value("SELECT format FROM trace") == "snapshot"
    assert_same(answers(db), expected)
    with closing(sqlite3.connect(saved)) as plain:
        for (table,) in plain.execute("SELECT name FROM sqlite_master").fetchall():
            if table in expected and table != "trace_file":
                rows = plain.execute(f"SELECT {columns[table]} FROM {table}").fetchall()
                assert sorted(rows, key=repr) == sorted(expected[table], key=repr), table


@pytest.mark.parametrize("memory", ["1K", "1G"])
def test_a_set_keeps_its_files_and_ids(open_trace, tmp_path, memory):
    folder = specimens.save_set(tmp_path / "host=a")
    (folder / "notes").write_text("A gap in the ids.\n")
    original = open_trace(folder, memory=memory)
    saved, expected = save(original, tmp_path / "saved.db"), answers(original)
    files = "SELECT id, path, tags, size FROM trace_file"
    diff = "SELECT * FROM profile_diff('perf-busy', 'perf-pipe')"
    listed, compared = original.rows(files), original.rows(diff)
    shutil.rmtree(folder)
    db = open_trace(saved, memory=memory)
    assert_same(answers(db), expected)
    assert db.rows(files) == [(id, f"{saved}{path}", *rest) for id, path, *rest in listed]
    assert (db.rows(diff), db.stat("file_unreadable")) == (compared, 1)
    again = open_trace(save(db, tmp_path / "again"))
    assert_same(answers(again), expected)


def test_snapshots_are_runs_of_a_set(open_trace, tmp_path):
    (tmp_path / "runs").mkdir()
    save(open_trace(DEMO), tmp_path / "runs/before.db")
    save(open_trace(TESTDATA / "demo/*.data"), tmp_path / "runs/after.db")
    rows = open_trace(tmp_path / "runs").rows(
        "SELECT before_self, after_self FROM profile_diff('before.db', 'after.db') WHERE name = ?",
        "is_prime",
    )
    assert rows == [(88 * 1001001, 88 * 1001001)]


def test_decoded_hardware_traces_are_an_error(open_trace, tmp_path):
    saved = save(open_trace(TESTDATA / "hardware/etm.data"), tmp_path / "saved.db")
    with pytest.raises(sqlite3.Error, match="a snapshot has no etm_v4_element"):
        open_trace(saved).rows("SELECT * FROM etm_v4_element")


def test_instructions_come_from_a_binary_with_the_build_id(open_trace, tmp_path):
    query = "SELECT * FROM profile_instruction('is_prime')"
    saved = save(open_trace(DEMO), tmp_path / "saved.db")
    assert open_trace(saved, symbols=DEMO.parent).rows(query) == open_trace(DEMO).rows(query)
    assert open_trace(saved, symbols="none").row(
        "SELECT count(instruction), sum(self_samples) FROM profile_instruction('is_prime')"
    ) == (0, 88)


# ---- The stored format ----


def test_version_1_of_one_trace(open_trace):
    db, original = open_trace(TESTDATA / "snapshot/demo-1.db.gz"), open_trace(DEMO)
    for query in ["profile_function", "profile_line", "perf_sample", "thread", "callsite_frame"]:
        assert db.rows(f"SELECT * FROM {query}") == original.rows(f"SELECT * FROM {query}")
    assert all(db.rows(f"SELECT * FROM {name}") is not None for name in scenes.table_names(db))


def test_version_1_of_a_set(open_trace):
    db = open_trace(TESTDATA / "snapshot/set-1.db.gz")
    assert db.rows("SELECT id, tags ->> 'host', status FROM trace_file") == [
        (2, "a", "ok"),
        (3, "b", "ok"),
        (4, "b", "error"),
        (5, "b", "ok"),
    ]
    for number, name in (2, "demo/perf.data"), (3, "pprof/cpu.pb"), (5, "perfetto/server.pftrace"):
        for query in ["event, weight, ts FROM profile_sample", "ts, dur, name FROM slice"]:
            query = f"SELECT {query} WHERE trace_file_id = ?"
            assert db.rows(query, number) == open_trace(TESTDATA / name).rows(query, 0)


@pytest.fixture
def saved(open_trace, tmp_path):
    return save(open_trace(DEMO), tmp_path / "saved.db")


def edit(path, script):
    with closing(sqlite3.connect(path)) as plain:
        plain.executescript(script)


def test_the_header_and_the_indexes(saved):
    with closing(sqlite3.connect(saved)) as plain:
        assert plain.execute("PRAGMA application_id").fetchone() == (0x70726F66,)
        assert plain.execute("PRAGMA user_version").fetchone() == (1,)
        plan = plain.execute(
            "EXPLAIN QUERY PLAN SELECT * FROM stack_profile_symbol WHERE symbol_set_id = 3"
        )
        assert "USING INDEX" in plan.fetchone()[3]


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("PRAGMA user_version = 2", "has version 2, and this profimport reads up to 1"),
        ("PRAGMA application_id = 0", "an SQLite database, but no snapshot"),
        ("DROP TABLE trace_file", "damaged: no such table: trace_file"),
        ("DROP TABLE thread", "damaged: the rows of thread"),
        ("UPDATE snapshot_text SET text = 'other' WHERE text = 'run'", "damaged: the rows of"),
        ("UPDATE stack_profile_callsite SET parent_id = id WHERE id = 2", "damaged: a row refers"),
        ("UPDATE snapshot_stack_profile_frame SET mapping = 99", "damaged: a row refers"),
        ("DELETE FROM snapshot_stack_profile_frame WHERE id = 1", "damaged: an id is out of place"),
        ("DELETE FROM snapshot_sample WHERE id = 7", "damaged: the rows of"),
        ("DROP TABLE thread; CREATE VIEW thread AS SELECT 1 AS id", "damaged: access to view"),
    ],
)
def test_a_newer_or_damaged_one_is_refused(open_trace, saved, script, complaint):
    edit(saved, script)
    with pytest.raises(sqlite3.Error, match=complaint):
        answers(open_trace(saved))


def test_a_cut_one_is_refused(open_trace, saved):
    saved.write_bytes(saved.read_bytes()[:-4096])
    with pytest.raises(sqlite3.Error, match="damaged: it is cut short"):
        open_trace(saved)


def test_a_changed_byte_changes_no_row(open_trace, saved):
    whole, rng, refused = saved.read_bytes(), random.Random(1), 0
    queries = [f"SELECT * FROM {name}" for name in ("profile_line", "perf_sample", "thread")]
    expected = [open_trace(DEMO).rows(query) for query in queries]
    places = [at for at, byte in enumerate(whole) if byte]
    for at in rng.sample(places, 150):
        changed = whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :]
        try:
            db = open_trace(changed)
            assert [db.rows(query) for query in queries] == expected, at
        except sqlite3.OperationalError:
            refused += 1
    assert refused > 10


def test_as_users_keep_it(open_trace, saved):
    expected = answers(open_trace(saved))
    edit(saved, "CREATE TABLE notes(text); CREATE INDEX mine ON thread(name); VACUUM")
    edit(saved, "PRAGMA journal_mode = WAL")
    assert_same(answers(open_trace(gzip.compress(saved.read_bytes()))), expected)


# ---- Saving ----


@pytest.mark.parametrize(
    ("before", "call", "complaint"),
    [
        ("", "'nowhere'", "no database is attached as nowhere"),
        ("", "'/tmp/x.db'", "no database is attached"),
        ("CREATE TABLE saved.mine(x)", "'saved'", "saved is not empty"),
        ("DROP TABLE trace", "'saved'", "there is no trace to save"),
        ("", "'saved', 'main'", "main lacks the trace's table"),
    ],
)
def test_wrong_calls(open_trace, before, call, complaint):
    db = open_trace(DEMO)
    db.executescript(f"ATTACH '' AS saved; {before}")
    with pytest.raises(sqlite3.Error, match=complaint):
        db.rows(f"SELECT profimport_snapshot({call})")


def test_no_stored_view_may_save(open_trace):
    db = open_trace(DEMO)
    db.executescript("ATTACH '' AS saved; CREATE VIEW v AS SELECT profimport_snapshot('saved')")
    with pytest.raises(sqlite3.Error, match="unsafe use"):
        db.rows("SELECT * FROM v")


@pytest.mark.parametrize("cause", ["full", "handler", "interrupt"])
def test_a_failed_write_leaves_nothing(open_trace, tmp_path, cause):
    db, calls = open_trace(DEMO), iter(range(10**9))
    db.execute("ATTACH ? AS saved", [str(tmp_path / "saved.db")])
    if cause == "full":
        db.execute("PRAGMA saved.max_page_count = 60")
    elif cause == "handler":
        db.set_progress_handler(lambda: next(calls) >= 300, 100)
    else:
        db.set_progress_handler(lambda: next(calls) == 300 and db.interrupt(), 100)
    with pytest.raises(sqlite3.Error, match=r"full|interrupted"):
        db.rows("SELECT profimport_snapshot('saved')")
    db.set_progress_handler(None, 0)
    assert (db.in_transaction, db.rows("SELECT * FROM saved.sqlite_master")) == (False, [])
    db.execute("PRAGMA saved.max_page_count = 100000")
    db.rows("SELECT profimport_snapshot('saved')")
    assert open_trace(tmp_path / "saved.db").value("SELECT count(*) FROM perf_sample") == 289


def test_the_manual(tmp_path):
    shutil.copytree(DEMO.parent, tmp_path, dirs_exist_ok=True)
    script = "".join(blocks("docs/snapshots.md", "sql")).replace(".load profimport\n", "")
    assert "collatz_steps|114\nis_prime|88\n" in shell(script, cwd=tmp_path).stdout
