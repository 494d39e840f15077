"""Events that are read together: `perf record -e '{cycles,instructions}:S'`."""

from collections import Counter

import pytest

from support import perf
from support import perfdata as pd
from support.scenes import Program

TOTALS = "SELECT event, sum(self_samples), sum(self_weight) FROM profile_function GROUP BY 1"


def test_each_member_has_a_profile(open_trace, tmp_path):
    app = Program(tmp_path / "app", "main", "waits", "computes").write()
    data = pd.PerfData()
    layout = {"sample_type": pd.BASIC | pd.READ, "read_format": pd.READ_GROUP | pd.READ_ID}
    data.event("cycles", ids=[1], type=pd.TYPE_HARDWARE, **layout)
    data.event("task-clock", ids=[2], config=1, period=0, **layout)
    app.map(data)
    for name, cycles, clock in ("waits", 100, 7), ("computes", 130, 57), ("waits", 330, 57):
        data.sample(app[name], app["main"], period=100, counters=[(1, cycles), (2, clock)])
    db = open_trace(data)
    assert set(db.rows("SELECT event, stack, samples, weight FROM profile_folded")) == {
        ("cycles", "main;waits", 2, 300),
        ("cycles", "main;computes", 1, 30),
        ("task-clock", "main;waits", 1, 7),
        ("task-clock", "main;computes", 1, 50),
    }
    assert db.column("SELECT period FROM perf_sample") == [100, 30, 200]


def test_perf_agrees(open_trace, tmp_path):
    trace, count = tmp_path / "perf.data", "BEGIN { while (i < 1000000) i++ }"
    group = "{cpu-clock,page-faults}:uS"
    if perf.run("record", "-N", "-e", group, "-o", trace, "awk", count).returncode:
        pytest.skip("perf cannot record here")
    counts, weights = Counter(), Counter()
    for sample in perf.script(trace):
        counts[sample.event] += 1
        weights[sample.event] += sample.period
    assert len(counts) == 2
    assert open_trace(trace).rows(TOTALS) == [(e, counts[e], weights[e]) for e in sorted(counts)]
