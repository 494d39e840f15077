"""The option slices: a log of requests becomes slices."""

import gzip
import json
import random
import shutil
import sqlite3

import pytest

from support.db import TESTDATA

# It begins at 2023-11-15T12:00:00Z, lasts about 36 ms, and has the thread 11.
SERVER = TESTDATA / "perfetto/server.pftrace"
NOON = 1_700_049_600
SLICES = """SELECT s.name, ts, dur, tid FROM slice s LEFT JOIN thread USING (utid)
            WHERE category = 'log' ORDER BY s.id"""
SEARCH = ("/search", 6_000_000, 26_000_000, 11)


@pytest.fixture
def logged(open_trace, tmp_path):
    def logged(log, trace=SERVER, **options):
        path = tmp_path / "log.csv"
        path.write_bytes(log if isinstance(log, bytes) else log.encode())
        return open_trace(trace, slices=path, **options)

    return logged


@pytest.mark.parametrize(
    "start",
    [
        "2023-11-15T12:00:00.006Z",
        "2023-11-15T12:00:00.006+0000",
        "2023-11-15T14:00:00.006+02",
        "2023-11-15 06:30:00.006-05:30",
        "2023-11-15 12:00:00.006 UTC",
        "2023-11-15 13:00:00.006 +0100 CET",
        '"2023-11-15 12:00:00,006"',
        "2023/11/15 12:00:00.006",
        "15.11.2023 12:00:00.006",
        "11/15/2023 12:00:00.006 PM",
        "15/Nov/2023:12:00:00.006 +0000",
        "20231115T120000.006Z",
        "1700049600.006",
        "1700049600006",
        "1700049600006000",
        "1700049600006000000",
        '"1,700,049,600.006"',
    ],
)
def test_spellings_of_the_start(logged, start):
    assert logged(f"time,path,ms,tid\n{start},/search,26,11\n").rows(SLICES) == [SEARCH]


@pytest.mark.parametrize(
    "cell, ms",
    [
        ("1m2.5s", 62_500),
        ("1h 0m 2s", 3_602_000),
        ("PT0.026S", 26),
        ("PT1M2.5S", 62_500),
        ("P0DT0H0M0.026S", 26),
        ("0:00:00.026000", 26),
        ("00:01:02", 62_000),
        ('"00:00:00,026"', 26),
        ("0 days 00:00:00.026000", 26),
    ],
)
def test_durations_as_programs_print_them(logged, cell, ms):
    db = logged(f"start,name,elapsed,tid\n{NOON}.006,/search,{cell},11\n")
    assert db.rows(SLICES) == [("/search", 6_000_000, ms * 1_000_000, 11)]


PLAIN = f"start,name,duration_ms,tid\n{NOON}.006,/search,26,11\n"


@pytest.mark.parametrize(
    "log",
    [
        PLAIN.rstrip(),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " | "),
        PLAIN.replace(",", ";").replace(".", ","),
        'sep=,\nThe "slow day\n\n' + PLAIN + ",,,\n",
        PLAIN.splitlines(keepends=True)[0] + PLAIN,
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        gzip.compress(PLAIN.encode(), mtime=0),
        f"Thread ID,Response Time (s),URL,startTime\n11.0,0.026,/search,{NOON}.006\n",
        f"ts,route,latency,tid\n{NOON}.006,/search,26 ms,11\n",
        f"start,end,name,tid\n{NOON}.006,{NOON}.032,/search,11\n",
        "date,time,name,us,tid\n2023-11-15,12:00:00.006,/search,26 000,11\n",
        "start_ns,name,dur_ns,tid\n6000000,/search,2.6e7,11\n",
    ],
)
def test_ways_to_save_a_log(logged, log):
    db = logged(log)
    assert (db.rows(SLICES), db.problems()) == ([SEARCH], {})


@pytest.mark.parametrize(
    ("separator", "cells", "first"),
    [
        (",", ['"1,026"', "2.5"], 1026),
        (",", ['"1,026"', '"2,5"'], 1.026),
        (",", ["1.026", "3"], 1.026),
        (",", ['"1,026.5"'], 1026.5),
        (";", ["1.026", "2,5"], 1026),
        (";", ["1.026", "2.000"], 1.026),
        (";", ["1.026,5"], 1026.5),
        (";", ["0,026"], 0.026),
        (";", ["1'026"], 1026),
    ],
)
def test_a_column_shows_what_its_marks_mean(logged, separator, cells, first):
    lines = ["start;ms", *(f"{NOON}.01{i};{cell}" for i, cell in enumerate(cells))]
    db = logged("\n".join(lines).replace(";", separator))
    assert db.rows(SLICES)[0][2] == round(first * 1e6)


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (f'start,ms\n{NOON},"1,026"\n{NOON},3\n', "'1,026' in the column ms may have decimals"),
        (f"start;ms\n{NOON};1.026\n{NOON};3\n", "'1.026' in the column ms may have decimals"),
        ("start,ms\n05/06/2023 12:00,3\n", "'05/06/2023 12:00' .* the day or the month"),
        ("start,ms\n1.70005E+12,3\n", r"'1.70005E\+12' .* has been rounded"),
        ("start,ms\n2023-11-15 13:00:00 CET,3\n", "'2023-11-15 13:00:00 CET' .* is no time"),
        (f"start,elapsed\n{NOON},01:02\n", "'01:02' .* is no duration"),
        (f"start,elapsed\n{NOON},5ms 3ms\n", "'5ms 3ms' .* is no duration"),
        (f"start,elapsed\n{NOON},P1M\n", "'P1M' .* is no duration"),
        (f"start,time\n{NOON},12:00:00\n", "'12:00:00' .* is no duration"),
        ("start,ms\n45245.5,3\n", "'45245.5' .* is no Unix time"),
        (f"start,duration\n{NOON},26\n", "'26' in the column duration has no unit"),
        (f"start,ms,tid\n{NOON},1,026,11\n", "another number of cells"),
        (f'start,ms,name\n{NOON},1,"open\n{NOON},2,b\n', "quote is never closed"),
        (f"{NOON},/search,26\n", "no header"),
        ("", "no header"),
    ],
)
def test_what_is_ambiguous_or_unreadable_is_refused(logged, log, message):
    with pytest.raises(sqlite3.Error, match=f"the log .*log.csv: .*{message}"):
        logged(log)


def test_a_mangled_log_gives_sound_slices_or_an_error(logged):
    rng = random.Random(1)
    good = (PLAIN + '2023-11-15 12:00:00.01+00,"a, b","1,5",\n').encode()
    for _ in range(200):
        log = bytearray(good)
        for _ in range(3):
            at = rng.randrange(len(log))
            log[at : at + rng.randrange(3)] = rng.choices(b'09,.;" e-:\n\0\xff', k=rng.randrange(4))
        try:
            db = logged(bytes(log))
        except sqlite3.Error as error:
            assert "the log" in str(error)
            continue
        assert all(dur >= 0 and ts + dur >= 0 for _, ts, dur, _ in db.rows(SLICES))
        db.close()


def test_a_missing_log_is_refused(open_trace, tmp_path):
    with pytest.raises(sqlite3.Error, match="the log .*none.csv: cannot open"):
        open_trace(SERVER, slices=tmp_path / "none.csv")


def test_a_later_date_shows_which_number_is_the_day(logged):
    db = logged("start,ms\n11/10/2023 12:00,3\n11/15/2023 12:00:00.006,26\n")
    assert (len(db.rows(SLICES)), db.stat("log_line_outside")) == (1, 1)


def test_other_columns_are_arguments(logged):
    db = logged(f'ts,ms,status,user,thread,note\n{NOON}.01,1,200,007,main,"a ""b"", c"\n')
    name, utid, args = db.row("SELECT name, utid, args FROM slice WHERE category = 'log'")
    assert (name, utid) == ("request", None)
    assert json.loads(args) == {"status": 200, "user": "007", "thread": "main", "note": 'a "b", c'}


def test_lines_that_give_no_slice_are_counted(logged):
    db = logged(
        PLAIN + f"{NOON - 5},early,1,11\n{NOON + 5},late,1,11\n{NOON - 5},long,5010,11\n"
        f"{NOON}.01,stranger,1,999\nTotal,,30,\n{NOON}.02,cu"
    )
    assert [row[0] for row in db.rows(SLICES)] == ["long", "/search"]
    assert db.stat("log_line_outside") == 2
    assert db.problems() == {"log_bad_line": 2, "log_line_without_thread": 1}


def test_starts_that_were_rounded_to_seconds_are_a_problem(logged):
    head = f"start,Request Name,duration_ms,tid\n{NOON},a,5,11\n"
    db = logged(head + f"{NOON},b,2,11\n{NOON},c,3000,11\n")
    assert db.problems() == {"log_line_misplaced": 2}
    assert [row[0] for row in db.rows(SLICES)] == ["a", "b", "c"]
    assert logged(head + f"{NOON + 1},b,2,11\n").problems() == {}
    assert logged(head + f"{NOON},b,2,11\n{NOON}.02,c,3,11\n").problems() == {}


def test_a_log_of_another_time_is_a_problem(logged):
    assert logged(PLAIN.replace(str(NOON), str(NOON + 3600))).problems() == {"log_unused": 1}


def test_requests_neither_nest_nor_move_the_traces_own_slices(logged, open_trace):
    own = "SELECT name, ts, dur, depth FROM slice WHERE category IS NOT 'log'"
    db = logged(PLAIN + f"{NOON}.007,b,2,11\n{NOON}.008,c,28,11\n{NOON}.009,d,1,11\n")
    assert db.rows(own) == open_trace(SERVER).rows(own)
    lanes = (
        "SELECT count(*), max(depth), count(DISTINCT track_id) FROM slice WHERE category = 'log'"
    )
    assert db.row(lanes) == (4, 0, 3)
    assert db.stat("slice_overlap") == 0


def test_a_format_without_slices_of_its_own(logged, tmp_path):
    script = tmp_path / "script.txt"
    sample = "app 7 {}: 1 cycles:\n\t10 work (/app)\n\n"
    script.write_text(sample.format("5.000000") + sample.format("6.000000"))
    db = logged("start_s,ms,tid\n5.5,10,7\n", script)
    assert db.rows(SLICES) == [("request", 5_500_000_000, 10_000_000, 7)]


def event(seconds, us, tid):
    return {"name": "a", "ph": "X", "ts": seconds * 10**6, "dur": us, "pid": 1, "tid": tid}


def test_the_log_adds_no_cost_where_slices_are_the_costs(logged, tmp_path):
    trace = tmp_path / "trace.json"
    trace.write_text(json.dumps([event(NOON, 50, tid=1)]))
    db = logged(f"start,us\n{NOON},20\n", trace)
    assert db.rows(SLICES) == [("request", NOON * 10**9, 20_000, None)]
    assert db.rows("SELECT name, self_weight FROM profile_function") == [("a", 50_000)]


@pytest.fixture
def runs(tmp_path):
    (tmp_path / "runs").mkdir()
    shutil.copy(SERVER, tmp_path / "runs/1.pftrace")
    later = [event(NOON + 60, 5000, tid=11)]
    (tmp_path / "runs/2.json").write_text(json.dumps(later))
    return tmp_path / "runs"


@pytest.mark.parametrize("memory", ["1K", "1G"])
def test_in_a_set_only_a_line_outside_all_files_is_left_over(logged, runs, memory):
    db = logged(PLAIN + f"{NOON + 60},later,1,11\n{NOON + 30},between,1,11\n", runs, memory=memory)
    files = "SELECT trace_file_id, name FROM slice WHERE category = 'log'"
    assert db.rows(files) == [(0, "/search"), (1, "later")]
    assert (db.stat("log_line_outside"), db.problems()) == (1, {})


@pytest.mark.parametrize("is_set", [False, True])
def test_a_changed_log_is_read_again(logged, runs, tmp_path, is_set):
    db = logged(PLAIN, runs if is_set else SERVER)
    assert db.rows(SLICES) == [SEARCH]
    with (tmp_path / "log.csv").open("a") as log:
        log.write(f"{NOON}.034,/home,2,11\n")
    assert db.rows(SLICES) == [SEARCH, ("/home", 34_000_000, 2_000_000, 11)]


@pytest.mark.parametrize("is_set", [False, True])
def test_a_snapshot_takes_a_log_as_its_traces_do(logged, open_trace, runs, tmp_path, is_set):
    path, log = runs if is_set else SERVER, PLAIN + f"{NOON + 30},between,1,11\n"
    db = open_trace(path)
    db.execute("ATTACH ? AS saved", (str(tmp_path / "saved.db"),))
    db.execute("SELECT profimport_snapshot('saved')")
    every = "SELECT name, ts, dur, depth, category, utid, args FROM slice"
    saved = logged(log, tmp_path / "saved.db")
    assert saved.rows(SLICES) == [SEARCH]
    assert saved.stat("log_line_outside") == 1
    assert saved.rows(every) == logged(log, path).rows(every)


def test_a_line_that_a_snapshot_holds_is_not_added_again(logged, tmp_path):
    db = logged(PLAIN)
    db.execute("ATTACH ? AS saved", (str(tmp_path / "saved.db"),))
    db.execute("SELECT profimport_snapshot('saved')")
    saved = logged(PLAIN + f"{NOON}.034,/home,2,11\n", tmp_path / "saved.db")
    assert saved.rows(SLICES) == [SEARCH, ("/home", 34_000_000, 2_000_000, 11)]
    assert saved.problems() == {}


@pytest.mark.parametrize("tid", ["11", ""])
def test_a_selection_goes_by_the_slices_of_a_log(logged, tid):
    db = logged(PLAIN.replace(",11", f",{tid}"))
    assert db.rows("SELECT stack, samples FROM profile_folded(selection('slice', '/search'))") == [
        ("main;serve;search;compare", 10)
    ]
