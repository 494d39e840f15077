"""Which function a perf.data sample is charged to, and how much."""

import pytest

from support import perfdata as pd
from support.perfdata import PID, PerfData
from support.scenes import BASE, Program

KERNEL = 0xFFFFFFFF81000000
IN_KERNEL, IN_USER = pd.CONTEXT_KERNEL, pd.CONTEXT_USER
PLACE = "f.rel_pc - m.exact_offset + (m.name GLOB '[[]kernel*') * 0x1000"
NO_TIME = 0xFFFFFFFF << 32


def mapped(**event):
    data = PerfData()
    data.event(**event)
    data.kernel_mmap("[kernel.kallsyms]_text", KERNEL, 0x1000)
    data.mmap("/missing/app", BASE, 0x1000)
    return data


@pytest.mark.parametrize("depth", [0, 1, 2, 3, 4, 5, 20])
@pytest.mark.parametrize(
    "ip, start, expected",
    [
        (BASE + 1, [IN_USER, BASE + 9], [1]),
        (BASE + 1, [IN_KERNEL, KERNEL + 5, KERNEL + 7, IN_USER, BASE + 9], [1]),
        (KERNEL + 1, [IN_KERNEL, KERNEL + 5, KERNEL + 7, IN_USER, BASE + 9], [0x1001, 0x1006, 9]),
        (KERNEL + 1, [IN_USER, BASE + 9], [0x1001, 9]),
    ],
    ids=["skid", "skid into the kernel", "skid in the kernel", "user callchains"],
)
def test_a_sample_costs_its_own_address(open_trace, ip, start, expected, depth):
    data = mapped(flags=["precise"])
    callers = [0x100 + 16 * level for level in range(depth)]
    chain = start + [BASE + caller + 1 for caller in callers]
    for _ in range(3):
        data.sample(ip, mode=pd.KERNEL if ip > KERNEL else pd.USER, callchain=chain)
    assert open_trace(data).stacks(PLACE) == [expected + callers] * 3


def test_a_user_address_with_only_kernel_frames(open_trace):
    data = mapped(flags=["precise"])
    chain = [KERNEL + 16 * level for level in range(1, 12)]
    data.sample(*chain, mode=pd.KERNEL)
    data.sample(BASE + 1, callchain=[IN_KERNEL, *chain])
    assert open_trace(data).stacks(PLACE)[1] == [1]


def waiting(tmp_path, sample_type, **options):
    app = Program(tmp_path / "app", "main", "wait").write()
    data = PerfData(**options)
    data.event("cycles")
    event = data.event("offcpu-time", config=10, sample_type=sample_type)
    data.fork(PID, 101, time=5)
    app.map(data, time=900)
    data.comm("app", time=10)
    return data, event, [app["wait"], app["main"]]


WAITS = """SELECT ts, pid, tid, cpu_mode, unit, weight FROM stack_sample
           JOIN thread USING (utid) JOIN process ON process.upid = thread.upid"""


@pytest.mark.parametrize("options", [{}, {"pipe": True}, {"order": ">"}], ids=str)
def test_off_cpu_in_raw_data(open_trace, tmp_path, options):
    data, event, stack = waiting(tmp_path, pd.BASIC & ~pd.CALLCHAIN | pd.RAW, **options)
    # The second has its pid and tid swapped, as some versions of perf write it.
    for time, task in (1000, 101 << 32 | PID), (2000, PID << 32 | 101), (NO_TIME, 101 << 32 | PID):
        raw = data.words(task, 700, 3, IN_USER, *stack, 0)
        data.sample(KERNEL, event=event, mode=pd.KERNEL, pid=0, time=time, raw=raw)
    data.sample(KERNEL, event=event, time=3000, raw=data.words(PID, 700, 99, IN_USER))
    db = open_trace(data)
    assert db.rows(WAITS) == [
        (ts, PID, 101, "user", "nanoseconds", 700) for ts in (1000, 2000, None)
    ]
    assert db.rows("SELECT stack, weight FROM profile_folded") == [("main;wait", 2100)]
    assert db.problems() == {"perf_bad_record": 1}


def test_off_cpu_totals_of_older_perf(open_trace, tmp_path):
    data, event, stack = waiting(tmp_path, pd.BASIC)
    data.sample(*stack, event=event, tid=101, time=NO_TIME, period=5000)
    db = open_trace(data)
    assert db.rows(WAITS) == [(None, PID, 101, "user", "nanoseconds", 5000)]
    assert db.stacks(table="stack_sample") == [["wait", "main"]]
    assert db.value("SELECT cpu FROM stack_sample") is None


def test_samples_that_a_filter_dropped_are_no_loss(open_trace):
    data = PerfData()
    data.lost_samples(40, filtered=True), data.lost_samples(2)
    db = open_trace(data)
    assert db.problems() == {"perf_lost_samples": 2}
    assert db.stat("perf_filtered_samples") == 40


@pytest.mark.parametrize(
    "whole, broken, reported", [(0, 9, 0), (0, 10, 10), (80, 20, 20), (81, 20, 0)]
)
def test_many_broken_frame_pointers_are_reported(open_trace, whole, broken, reported):
    data = mapped()
    for _ in range(whole):
        data.sample(*range(BASE + 1, BASE + 9), 0x1234)
    for number in range(broken):
        data.sample(BASE + 1, *[0x1234] * (number % 2))
    for _ in range(50):
        data.sample(KERNEL + 1, mode=pd.KERNEL)
    db = open_trace(data)
    assert db.stat("perf_broken_frame_pointers") == reported


def test_samples_without_callchains_are_not_broken(open_trace):
    data = mapped(sample_type=pd.BASIC & ~pd.CALLCHAIN)
    for _ in range(50):
        data.sample(BASE + 1)
    assert open_trace(data).stat("perf_broken_frame_pointers") == 0
