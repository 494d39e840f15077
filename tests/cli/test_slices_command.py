"""`slices`."""

import json

import pytest
from running import DEMO, refusal, rows, run, self_samples

from support import perfetto as p

MS = 10**6


def request(start, milliseconds, name="request"):
    return p.span(start * MS, (start + milliseconds) * MS, name)


@pytest.fixture
def server(tmp_path):
    """Requests of 2, 3, 4 and 20 ms. Each parses for one sample, and the last also scans for 12."""
    starts = {10: 2, 20: 3, 30: 4, 40: 20}
    content = p.track(1, pid=10, tid=11) + p.start("main;parse", "main;scan", "main;idle")
    content += b"".join(request(start, length) for start, length in starts.items())
    content += request(70, 5, "SELECT *") + request(80, 1, "SELECT id")
    samples = [(start, 1) for start in starts] + [(at, 2) for at in range(41, 53)]
    for at, stack in [*samples, (65, 3), (71, 2), (80, 1)]:
        content += p.sample(at * MS, stack, 10, 11)
    (tmp_path / "t.pftrace").write_bytes(content)
    return tmp_path / "t.pftrace"


def section(name, columns, *arguments):
    found = [row for row in rows("slices", *arguments) if row["section"] == name]
    return [tuple(row[column] for column in columns.split()) for row in found]


def test_by_name(server):
    columns = "name count sum_dur median_dur p99_dur max_dur hottest_functions"
    assert section("name", columns, server) == [
        ("request", 4, 29 * MS, 3.5 * MS, 20 * MS, 20 * MS, "scan 75%, parse 25%"),
        ("SELECT *", 1, 5 * MS, 5 * MS, 5 * MS, 5 * MS, "scan 100%"),
        ("SELECT id", 1, MS, MS, MS, MS, "parse 100%"),
    ]
    assert run("slices", server).out.startswith("6 slices with 3 names\n")


def test_the_slowest_can_be_picked_by_id(server):
    (slowest, *_) = section("slice", "id dur hottest_functions", server)
    assert slowest[1:] == (20 * MS, "scan 92%, parse 8%")
    assert self_samples(server, "--slice", slowest[0]) == {"scan": 12, "parse": 1}


def test_what_ran_in_the_slow_and_not_in_the_fast(server):
    words = [server, "--slice", "request", "--slower", "20ms"]
    ((name, slow, fast, weight),) = section(
        "function", "name weight_each faster_weight_each self_weight", *words
    )
    assert (name, slow, fast) == ("scan", weight, 0)
    assert "each of 3 faster slices" in run("slices", *words).out


def test_the_parts_of_slow_slices_do_not_count_as_fast_ones(tmp_path):
    """Each request parses for 4 ms. Two of the twenty also make nine queries of 5 ms."""
    events = []
    for number in range(20):
        start, queries = number * 100, 9 * (number % 10 == 3)
        spans = [("request", start, 5 + 5 * queries), ("parse", start, 4)]
        spans += [("query", start + 5 * (i + 1), 5) for i in range(queries)]
        events += [
            {"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": ts * 1000, "dur": dur * 1000}
            for name, ts, dur in spans
        ]
    (tmp_path / "t.json").write_text(json.dumps(events))
    words = [tmp_path / "t.json", "--slower", "20ms"]
    assert section("function", "name weight_each faster_weight_each", *words) == [
        ("query", 45 * MS, 0)
    ]
    assert "each slow request, beyond that in each of 18 faster" in run("slices", *words).out
    found = rows("sql", words[0], "-q", "slow_and_fast")
    assert {(row["slice"], row["slow_slices"], row["fast_slices"]) for row in found} == {
        ("request", 2, 18)
    }


def test_a_set_and_a_snapshot(server, tmp_path):
    (runs := tmp_path / "runs").mkdir()
    for name in "ab":
        (runs / f"{name}.pftrace").write_bytes(server.read_bytes())
    run("export", runs, "-o", tmp_path / "saved.db")
    for path in [runs, tmp_path / "saved.db"]:
        found = section("name", "count sum_dur hottest_functions", path, "--slice", "request")
        assert found == [(8, 58 * MS, "scan 75%, parse 25%")]
        assert section("slice", "dur", path, "-n", "2") == [(20 * MS,)] * 2


def test_without_slices(server):
    assert "no slices" in run("slices", DEMO).err
    assert "leave no slice" in refusal("slices", server, "--slower", "1s")
    assert "request" in refusal("slices", server, "--slice", "requets")
    assert section("name", "count", server, "--slice", "request", "--from", "25ms") == [(1,)]


@pytest.mark.parametrize("command", [["slices"], ["top"], ["sql", "-c", "SELECT * FROM slice"]])
def test_a_skipped_line_of_a_log_is_told(server, tmp_path, command):
    log = tmp_path / "log.csv"
    words = [command[0], server, *command[1:], "--slices", log]
    log.write_text("start_ms,ms,path\n10,2,/a\n20,3,/b\n")
    assert run(*words).err == ""
    log.write_text("start_ms,ms,path\n10,2,/a\n20,n/a,/b\n")
    assert "log_bad_line: 1" in run(*words).err
