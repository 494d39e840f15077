"""A folder gives each recording once, and says what it left out."""

import gzip
import io
import os
import sqlite3
import tarfile
import zipfile

import pytest

from support import specimens
from support.zstd import compress

RUN = b"main;work 10\n"


@pytest.fixture
def runs(tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/m.data").write_bytes(RUN)
    return tmp_path / "runs"


def total(db):
    return db.value("SELECT sum(self_weight) FROM profile_function")


def left_out(db):
    rows = db.rows("SELECT path, reason, repeats FROM passed_over_file")
    assert db.stat("file_passed_over") == len(rows)
    return [(os.path.basename(a), why, b and os.path.basename(b)) for a, why, b in rows]


def test_an_empty_file_that_is_named_like_a_trace_is_a_run_that_failed(open_trace, runs):
    (runs / "out.12").write_bytes(RUN)
    (runs / "log.12").write_text("all went well\n")
    for name in "out.7", "log.7", "done":
        (runs / name).touch()
    db = open_trace(runs)
    bad = db.rows("SELECT path, error FROM trace_file WHERE status != 'ok'")
    assert bad == [(str(runs / "out.7"), "the file is empty")]
    assert [name for name, _, _ in left_out(db)] == ["done", "log.12", "log.7"]
    (runs / "out.7").write_bytes(RUN)
    assert total(db) == 30


def snapshot(db, path):
    db.execute("ATTACH ? AS saved", (str(path),))
    db.execute("SELECT profimport_snapshot('saved')")
    db.execute("DETACH saved")


REPEATS = {
    "m.data.old": ("an earlier run, which a newer one replaced", lambda p: p.write_bytes(RUN)),
    "m.data.gz": ("a compressed copy", lambda p: p.write_bytes(gzip.compress(RUN))),
    "m.data.zst": ("a compressed copy", lambda p: p.write_bytes(compress(RUN))),
    "latest.data": ("a link", lambda p: p.symlink_to("m.data")),
    "z.data": ("a link", lambda p: os.link(p.parent / "m.data", p)),
}


@pytest.mark.parametrize("pattern", ["", "*", "*.data*"])
@pytest.mark.parametrize("name", REPEATS)
def test_a_repeat_is_left_out_unless_it_is_named(open_trace, runs, name, pattern):
    reason, make = REPEATS[name]
    make(runs / name)
    db = open_trace(runs / pattern)
    assert (total(db), left_out(db)) == (10, [(name, reason, "m.data")])
    db.execute("DROP TABLE trace")
    db.execute(f"CREATE VIRTUAL TABLE temp.t USING profimport('{runs}/m.data', '{runs / name}')")
    assert (total(db), left_out(db)) == (20, [])


def test_equal_bytes_are_two_runs_and_so_are_namesakes_that_differ(open_trace, runs):
    (runs / "n.data").write_bytes(RUN)
    (runs / "m.data.gz").write_bytes(gzip.compress(b"main;work 5\n"))
    for name in "m.data", "m.data.gz":
        os.utime(runs / name, (1e9, 1e9))
    db = open_trace(runs)
    assert (total(db), left_out(db)) == (25, [])


def test_an_earlier_run_is_read_only_when_it_is_asked_for(open_trace, runs):
    (runs / "gone.data.old").write_bytes(b"main;work 5\n")
    assert total(open_trace(runs)) == 10
    assert total(open_trace(runs / "*.old")) == 5


def test_files_keep_their_numbers_beside_repeats(open_trace, runs):
    (runs / "latest.data").symlink_to("m.data")
    assert open_trace(runs).column("SELECT id FROM trace_file") == [1]


def test_repeats_in_archives_and_of_archives(open_trace, runs, tmp_path):
    (runs / "m.data.gz").write_bytes(gzip.compress(RUN))
    (runs / "latest.data").symlink_to("m.data")
    (tmp_path / "packed").mkdir()
    with tarfile.open(tmp_path / "packed/a.tar", "w") as archive:
        archive.add(runs, "runs")
    packed = (tmp_path / "packed/a.tar").read_bytes()
    (tmp_path / "packed/a.tar.gz").write_bytes(gzip.compress(packed))
    (tmp_path / "packed/b.tar").symlink_to("a.tar")
    db = open_trace(tmp_path / "packed")
    assert total(db) == 10
    assert {row[0] for row in left_out(db)} == {"a.tar.gz", "b.tar", "latest.data", "m.data.gz"}


@pytest.mark.parametrize(
    ("archive", "member"),
    [("runs/a.zip", "m.data"), ("runs/a.zip", "runs/m.data"), ("runs.zip", "m.data")],
)
def test_an_archive_beside_its_files(open_trace, runs, tmp_path, archive, member):
    with zipfile.ZipFile(tmp_path / archive, "w") as packed:
        packed.writestr(member, RUN)
        packed.writestr("other.data", RUN)
    db = open_trace(tmp_path)
    assert (total(db), left_out(db)) == (20, [("m.data", "a packed copy", "m.data")])
    (runs / "m.data").write_bytes(b"main;work 30\n")
    assert (total(db), left_out(db)) == (50, [])


@pytest.mark.parametrize("others", [0, 2])
def test_a_snapshot_beside_its_traces_is_left_out(open_trace, runs, tmp_path, others):
    for i in range(others):
        (runs / f"{i}.data").write_bytes(b"main;work 1\n")
    snapshot(open_trace(runs), runs / "all.db")
    moved = runs.rename(tmp_path / "moved")
    db = open_trace(moved)
    assert total(db) == 10 + others
    assert {row[1] for row in left_out(db)} == {"an export"}
    (moved / "m.data").write_bytes(b"main;work 30\n")
    assert total(db) == 40 + others
    (moved / "m.data").unlink()
    assert total(db) == 10 + others


def test_an_export_is_known_by_its_mark(open_trace, runs):
    fingerprint = open_trace(runs).value("SELECT fingerprint FROM trace_file")
    (runs / "all.folded").write_bytes(f"# profimport export of {fingerprint}\n".encode() + RUN)
    db = open_trace(runs)
    assert (total(db), left_out(db)) == (10, [("all.folded", "an export", "m.data")])
    (runs / "m.data.gz").write_bytes(gzip.compress(RUN))
    (runs / "m.data").unlink()
    assert (total(db), left_out(db)) == (10, [("all.folded", "an export", "m.data.gz")])
    (runs / "m.data.gz").write_bytes(gzip.compress(b"main;work 5\n"))
    assert (total(db), left_out(db)) == (15, [])


def test_names_and_numbers_are_a_profile_only_if_a_name_says_so(open_trace, runs):
    for name in "metrics.txt", "flat.folded":
        (runs / name).write_bytes(b"requests 1200\nerrors 3\n")
    db = open_trace(runs)
    assert total(db) == 1213
    assert db.column("SELECT path FROM passed_over_file WHERE is_doubtful") == [
        str(runs / "metrics.txt")
    ]
    assert total(open_trace(runs / "*.txt")) == 1203
    for name in "m.data", "flat.folded":
        (runs / name).unlink()
    with pytest.raises(sqlite3.Error, match="metrics.txt: names and numbers, but no stacks"):
        open_trace(runs)


def test_a_copy_of_what_is_no_trace_repeats_nothing(open_trace, runs):
    (runs / "notes").write_bytes(b"Nothing to see.\n")
    (runs / "notes.gz").write_bytes(gzip.compress(b"Nothing to see.\n"))
    assert {row[1:] for row in left_out(open_trace(runs))} == {("not a trace", None)}


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("second", ["a.folded", "./a.folded", "a.folded/b.folded"])
@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_members_that_share_a_name_are_reported(open_trace, tmp_path, kind, second):
    path, members = tmp_path / f"a.{kind}", [("a.folded", RUN), (second, b"main;work 5\n")]
    with zipfile.ZipFile(path, "w") if kind == "zip" else tarfile.open(path, "w") as archive:
        for name, content in members:
            if kind == "zip":
                archive.writestr(name, content)
            else:
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    db = open_trace(path)
    assert total(db) == 5
    assert left_out(db) == [("a.folded", "another member of the archive has taken its name", None)]


# ---- Files that are not whole ----

STATUS = "SELECT status, error FROM trace_file"
CUT = {
    "demo/perf.data": 9000,
    "perfetto/server.pftrace": -3,
    "jfr/two_chunks.jfr": -5,
    "chrome_json/devtools.json": -30,
    "perf_script/chains.txt": -90,
    "folded/kinds.folded": -6,
}


@pytest.mark.parametrize("name", CUT)
def test_a_cut_file_is_partial_alone_in_a_set_and_in_a_snapshot(open_trace, tmp_path, name):
    whole = specimens.stored(name)
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/1").write_bytes(whole)
    (tmp_path / "runs/2").write_bytes(whole[: CUT[name]])
    cut = open_trace(tmp_path / "runs/2").row(STATUS)
    assert cut[0] == "partial" and "cut short" in cut[1]
    for i, (path, expected) in enumerate([("runs", [("ok", None), cut]), ("runs/2", [cut])]):
        db = open_trace(tmp_path / path)
        assert db.rows(STATUS) == expected
        snapshot(db, tmp_path / f"{i}.db")
        saved = open_trace(tmp_path / f"{i}.db")
        assert saved.rows(STATUS) == expected
        assert total(saved) == total(db)


@pytest.mark.parametrize(
    "text",
    [
        b"app 7 1.0: cycles:  %16x main\napp 7 1.1: cycles:  %16x parse_header\n" % (16, 32),
        b"app 7 1.0: cycles:\n\t401020 parse_header\n\t401000 main_loop\n",
        b"1000 40 first\n1040 40 parse_header\n",
    ],
    ids=["perf script", "with chains", "perf map"],
)
def test_text_that_ends_within_a_name_is_partial(open_trace, text):
    assert open_trace(text).row(STATUS) == ("ok", None)
    status, error = open_trace(text[:-4]).row(STATUS)
    assert status == "partial" and "cut short" in error


def test_a_cut_compressed_file_is_partial(open_trace):
    lines = b"".join(b"main;f%d 1\n" % i for i in range(5000))
    assert open_trace(gzip.compress(lines)[:-900]).row(STATUS)[0] == "partial"


@pytest.mark.parametrize("name", specimens.specimens())
def test_the_status_does_not_depend_on_earlier_queries(open_trace, tmp_path, name):
    path, options = specimens.save(name, tmp_path / "original")
    first = open_trace(path, threads=1, **options).rows(STATUS)
    db = open_trace(path, threads=2, **options)
    db.rows("SELECT * FROM stats")
    assert db.rows(STATUS) == first
