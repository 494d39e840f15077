"""The time of day of perf.data."""

import datetime

import pytest

from support import perf
from support import perfdata as pd

SNAPSHOT = "SELECT ts, clock_id, clock_name, clock_value FROM clock_snapshot"
OFFSET = "SELECT clock_value - ts FROM clock_snapshot WHERE clock_name = 'REALTIME'"
NOON = 1_700_000_000 * 10**9


@pytest.mark.parametrize("options", [{}, {"pipe": True}, {"order": ">"}], ids=str)
def test_clock_data(open_trace, options):
    data = pd.PerfData(**options)
    data.features[pd.FEATURE_CLOCK_DATA] = data.pack("IIQQ", 1, pd.CLOCK_MONOTONIC, NOON, 500)
    data.sample(0x1000)
    db = open_trace(data)
    assert db.rows(SNAPSHOT) == [(500, 1, "REALTIME", NOON), (500, 3, "MONOTONIC", 500)]
    assert db.problems() == {}


def test_damaged_clock_data(open_trace):
    data = pd.PerfData()
    data.features[pd.FEATURE_CLOCK_DATA] = data.pack("IIQ", 1, pd.CLOCK_MONOTONIC, NOON)
    data.sample(0x1000)
    db = open_trace(data)
    assert db.rows(SNAPSHOT) == []
    assert db.problems() == {"perf_bad_feature": 1}


@pytest.mark.parametrize("clock", ["mono", "raw", "boottime", "realtime"])
def test_perf_script_agrees(open_trace, tmp_path, monkeypatch, clock):
    monkeypatch.setenv("TZ", "UTC")
    trace, count = tmp_path / "perf.data", "BEGIN { while (i < 300000) i++ }"
    if why := perf.record(trace, "awk", count, clock=clock):
        pytest.skip(f"perf cannot record here: {why}")
    printed = perf.run("script", "-i", trace, "--ns", "-F", "tod", text=True).stdout
    theirs = []
    for line in filter(None, map(str.strip, printed.splitlines())):
        second, fraction = line.split(".")
        moment = datetime.datetime.fromisoformat(second + "+00:00")
        theirs.append(int(moment.timestamp()) * 10**9 + int(fraction))
    assert theirs and open_trace(trace).column(f"SELECT ts + ({OFFSET}) FROM perf_sample") == theirs


def test_simpleperfs_time_of_day_is_an_estimate(open_trace, corpus):
    db = open_trace(corpus / "simpleperf/perf_with_add_counter.data")
    assert db.stat("perf_time_of_day_estimated") == 1
