"""sched and thread_state from perf.data."""

import pytest

from support import perf
from support import perfdata as pd
from support.tracing import Tracepoints

SCHED = """SELECT ts, dur, cpu, tid, end_state, priority FROM sched JOIN thread USING (utid)
           ORDER BY ts"""
STATES = (
    "SELECT ts, dur, state FROM thread_state JOIN thread USING (utid) WHERE tid = ? ORDER BY ts"
)
RUNNABLE, SLEEPING, ON_DISK, PREEMPTED = 0, 1, 2, 256


class Scheduler(Tracepoints):
    def __init__(self, **options):
        super().__init__(**options)

        def task(prefix):
            numbers = [(f"pid_t {prefix}pid", 4, 1), (f"int {prefix}prio", 4, 1)]
            return [(f"char {prefix}comm[16]", 16, 0), *numbers]

        state = ("long prev_state", 8, 1)
        self.switches = self.add("sched:sched_switch", [*task("prev_"), state, *task("next_")])
        self.wakings = self.add("sched:sched_waking", task(""))

    def _hit(self, event, tid, time, cpu, layout, *values):
        raw = self.data.pack("HBBi" + layout, event.config, 0, 0, tid, *values)
        self.data.sample(0x1000, event=event, raw=raw, pid=tid, time=time, cpu=cpu)

    def switch(self, time, leaves, state, comes, cpu=0):
        values = b"t%d" % leaves, leaves, 120, state, b"t%d" % comes, comes, 100 + comes
        self._hit(self.switches, leaves, time, cpu, "16siiq16sii", *values)

    def wake(self, time, waker, woken):
        self._hit(self.wakings, waker, time, 0, "16sii", b"t%d" % woken, woken, 120)


@pytest.mark.parametrize("options", [{}, {"pipe": True}, {"order": ">"}], ids=str)
def test_tracepoints_of_whole_cpus(open_trace, options):
    trace = Scheduler(**options)
    trace.switch(10, 0, RUNNABLE, 1)
    trace.switch(30, 1, ON_DISK, 2)
    trace.wake(35, 2, 1)
    trace.switch(50, 0, RUNNABLE, 1, cpu=1)
    trace.switch(70, 2, PREEMPTED, 3)
    trace.data.switch(out=True, other=(3, 3), pid=2, time=71)  # The same switch again.
    db = open_trace(trace)
    assert db.rows(SCHED) == [
        (10, 20, 0, 1, "D", 101),
        (30, 40, 0, 2, "R+", 102),
        (50, -1, 1, 1, None, 101),
        (70, -1, 0, 3, None, 103),
    ]
    assert db.rows(STATES, 1) == [
        *[(10, 20, "Running"), (30, 5, "D")],
        *[(35, 15, "R"), (50, -1, "Running")],
    ]
    assert db.value("SELECT name FROM thread WHERE tid = 3") == "t3"
    assert db.problems() == {}


def test_a_reused_tid(open_trace):
    trace = Scheduler()
    for start in 100, 200:
        trace.data.fork(7, time=start)
        trace.switch(start + 10, 0, RUNNABLE, 7)
        trace.data.exit(7, time=start + 20)
        trace.switch(start + 30, 7, 16, 0)
    assert open_trace(trace).rows(
        "SELECT start_ts, ts, dur FROM sched JOIN thread USING (utid) WHERE tid = 7 ORDER BY ts"
    ) == [(100, 110, 20), (200, 210, 20)]


def test_switch_records(open_trace):
    data = pd.PerfData()
    for time, out in (10, False), (20, True), (25, False), (40, True), (90, False):
        data.switch(out=out, preempt=time == 20, time=time, cpu=3)
    data.exit(time=95)
    db = open_trace(data)
    assert [row[:5] for row in db.rows(SCHED)] == [
        (10, 10, 3, pd.PID, "R"),
        (25, 15, 3, pd.PID, "S"),
        (90, 5, 3, pd.PID, "X"),
    ]
    assert db.rows(STATES, pd.PID)[1:4] == [(20, 5, "R"), (25, 15, "Running"), (40, 50, "S")]


@pytest.mark.parametrize("with_records", [False, True])
def test_tracepoints_of_one_thread(open_trace, with_records):
    trace = Scheduler()
    for time, state in (10, ON_DISK), (50, SLEEPING):
        trace.switch(time, 1, state, 9)
        if with_records:
            trace.data.switch(out=True, pid=1, time=time + 1)
            trace.data.switch(out=False, pid=1, time=time + 20)
    db = open_trace(trace)
    states = [(11, 19, "D"), (30, 21, "Running"), (51, 19, "S"), (70, -1, "Running")]
    assert db.rows(STATES, 1) == (states if with_records else [])
    assert db.column("SELECT tid FROM thread") == [1]
    assert db.stat("perf_sched_switches_unused") == (0 if with_records else 2)


def test_a_recorded_sleep(open_trace, tmp_path):
    trace = tmp_path / "perf.data"
    if why := perf.record(trace, "sleep", "0.05", options=["--switch-events"]):
        pytest.skip(f"perf cannot record here: {why}")
    printed = perf.run(
        "script", "-i", trace, "--ns", "--show-switch-events", "-F", "time", text=True
    )
    lines = [line.split() for line in printed.stdout.splitlines() if "SWITCH" in line]
    theirs = [(int(line[0].strip(":").replace(".", "")), " ".join(line[2:])) for line in lines]
    names = {"Running": "IN", "S": "OUT", "R": "OUT preempt"}
    db = open_trace(trace)
    ours = db.rows("SELECT ts, state FROM thread_state WHERE state != 'X' ORDER BY ts")
    assert [(ts, names[state]) for ts, state in ours] == theirs
    assert db.value("SELECT max(dur) FROM thread_state WHERE state = 'S'") > 40_000_000


def test_simpleperfs_trace_offcpu(open_trace, corpus):
    db = open_trace(corpus / "simpleperf/perf_with_trace_offcpu_v2.data")
    came = db.rows("SELECT ts, utid FROM context_switch WHERE NOT is_out ORDER BY 1")
    assert came and db.rows("SELECT ts, utid FROM sched ORDER BY 1") == came
