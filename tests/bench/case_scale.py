"""Growth from one size to ten times it, a file over 4 GiB, and how long an interrupt waits.

BENCH10_DIR holds the recordings that are ten times as long; by default it is BENCH_DIR + "10".
"""

import os
import shutil
import sqlite3
import statistics
import threading
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

from support import bulk, db
from support import perfdata as pd
from support.bench import MEGABYTE, Bench
from support.scenes import BASE

FUNCTIONS = "SELECT * FROM profile_function"
MOST_GROWTH, MOST_WAIT_MS = 11, 50


def compare_growth(bench, small, large, work=10, aimed=True):
    """`work` is how many times the input has really grown."""
    for what, growth in [
        ("time", large.seconds / small.seconds),
        ("memory", large.megabytes / small.megabytes),
    ]:
        most = round(MOST_GROWTH * work / 10, 1) if aimed else None
        bench.target(f"{large.label}: {growth:.1f} times the {what}", growth, at_most=most)


def long_trace(bench, name):
    folder = Path(os.environ.get("BENCH10_DIR", f"{bench.folder}10"))
    folder.mkdir(exist_ok=True)
    with mock.patch.dict(os.environ, SECONDS_EACH="300"):
        return Bench(folder, bench.scratch, bench.runs).trace(name)


def compare_recordings(bench, paths, query):
    sizes = [path.stat().st_size / MEGABYTE for path in paths]
    commands = [
        bench.query(path, query, f"{path.name}, {size:.0f} MB") for path, size in zip(paths, sizes)
    ]
    bench.note(f"{sizes[1] / sizes[0]:.1f} times the size")
    compare_growth(bench, *bench.measure(*commands), work=sizes[1] / sizes[0])


def case_scale_node(bench):
    """profile_function on 30 and on 300 seconds of frame-pointer stacks with JIT code"""
    compare_recordings(bench, [bench.trace("node.data"), long_trace(bench, "node.data")], FUNCTIONS)


def case_scale_python(bench):
    """the same on DWARF stack dumps"""
    paths = [bench.trace("python.data"), long_trace(bench, "python.data")]
    compare_recordings(bench, paths, FUNCTIONS)


def built(bench, name, share=1):
    build, count = bulk.SHAPES[name]
    folder = bench.scratch / f"{name}-{share}"
    folder.mkdir()
    return build(folder, count // share), f"{count // share:,} {name}"


def compare_shapes(bench, *names):
    for name in names:
        commands, traces = [], [built(bench, name, share) for share in (10, 1)]
        for trace, label in traces:
            commands.append(bench.query(trace.path, trace.query, label, **trace.options))
            assert bench.output(commands[-1]).strip() == "|".join(map(str, trace.rows[0]))
        compare_growth(bench, *bench.measure(*commands), aimed="scattered" not in name)
        for trace, _ in traces:
            shutil.rmtree(trace.path.parent)


def case_scale_samples(bench):
    """generated perf.data: unordered samples, distinct stacks, events"""
    compare_shapes(bench, "samples", "gzipped-samples", "callsites", "deep-stacks", "events")


def case_scale_processes(bench):
    """generated perf.data: mappings of one process, and forks"""
    compare_shapes(bench, "mappings", "nested-mappings", "forks", "reused-pids")


def case_scale_jitdump(bench):
    """generated jitdumps, alone and beside a recording"""
    compare_shapes(bench, "jit-loads", "sampled-jit-loads", "scattered-jit-loads", "jit-lines")


def case_scale_symbols(bench):
    """generated perf maps, ELF symbol tables and kallsyms"""
    compare_shapes(bench, "perf-map", "sampled-perf-map", "elf-symbols", "kernel-symbols")


def case_scale_large_file(bench):
    """a perf.data of 4.5 GB, whose samples' raw data are holes, against a tenth of it"""
    paths, count, raw_size = [], 70_000, 65_000
    data = pd.PerfData(pipe=True)
    data.event(sample_type=pd.BASIC | pd.RAW)
    start = bytes(data)
    for share in (10, 1):
        paths.append(bench.scratch / f"share-{share}.data")
        with open(paths[-1], "wb") as file:
            file.write(start)
            for number in range(count // share):
                data.sample(BASE + number, period=number, raw=bytes(raw_size))
                record = data.records.pop()
                file.seek(len(record) - file.write(record[:-raw_size]), os.SEEK_CUR)
            file.truncate()
    query = f"SELECT count(*) FROM {bulk.LEAVES} WHERE rel_pc = {BASE} + period"
    assert int(bench.output(bench.query(paths[1], query))) == count
    compare_recordings(bench, paths, query)


# ---- Interruption -------------------------------------------------------------------------------

# In this order, each query does one more phase of the work.
PHASES = {
    "records": "SELECT count(*) FROM thread",
    "stacks": "SELECT count(*) FROM stack_profile_callsite",
    "JIT code": "SELECT count(*) FROM jit_code",
    "finding binaries": "SELECT count(*) FROM symbol_file",
    "names": "SELECT count(name) FROM stack_profile_frame",
    "lines": "SELECT count(*) FROM stack_profile_symbol",
    "index of numbers": "SELECT id FROM stack_profile_callsite ORDER BY frame_id LIMIT 1",
    "index of text": "SELECT id FROM stack_profile_frame ORDER BY name LIMIT 1",
    "search": "SELECT count(*) FROM jit_code WHERE function_name = 'absent'",
    "sample set": "SELECT length(sample_set(callsite_id)) FROM stack_sample",
    **{
        name: f"SELECT count(*) FROM profile_{name}"
        for name in ("function", "line", "call", "tree", "folded", "flamegraph", "pprof")
    },
    "SPE": "SELECT count(*) FROM spe_record",
    "ETM blocks": "SELECT count(*) FROM etm_v4_block",
    "ETM elements": "SELECT count(*) FROM etm_v4_element",
}


def longest_waits(path, options):
    """Each phase's longest stretch without a look at the interrupt flag, in ms, and its rows.

    Where the extension looks, it also runs the progress handler, which does the timing. It counts
    the thread's CPU time, so that other programs do not add to it.
    """
    waits, answers, last = {}, {}, 0

    def look():
        nonlocal last
        now = time.thread_time()
        waits[phase], last = max(waits.get(phase, 0), 1000 * (now - last)), now

    with closing(db.connect()) as connection:
        connection.set_progress_handler(look, 300)
        for phase, query in {"CREATE": db.create_statement(path, **options), **PHASES}.items():
            last = time.thread_time()
            answers[phase] = connection.rows(query)
            look()
    return waits, answers


def interrupted_answers(path, options):
    """The same rows, with sqlite3_interrupt() from another thread at ever longer intervals."""
    answers, count = {}, 0
    with closing(db.open_trace(path, **options)) as connection:
        for phase, query in PHASES.items():
            delay = 0.01
            while phase not in answers:
                timer = threading.Timer(delay, connection.interrupt)
                timer.start()
                try:
                    answers[phase] = connection.rows(query)
                except sqlite3.OperationalError as error:
                    assert str(error) == "interrupted"
                    count, delay = count + 1, delay * 1.3
                timer.cancel()
                timer.join()
    return answers, count


def measure_interrupts(bench, label, path, **options):
    runs = [longest_waits(path, options) for _ in range(min(bench.runs, 3))]
    waits = {phase: statistics.median(run[0][phase] for run in runs) for phase in runs[0][0]}
    answers, count = interrupted_answers(path, options)
    assert answers.items() <= runs[0][1].items(), "other rows after an interrupt"
    worst = sorted(waits, key=waits.get, reverse=True)[:3]
    text = ", ".join(f"{phase} {waits[phase]:.0f} ms" for phase in worst)
    bench.target(f"{label}, {count} interrupts: {text}", waits[worst[0]], at_most=MOST_WAIT_MS)


def case_interrupt_recordings(bench):
    """the three phases in which an interrupt can wait longest; the rows afterwards are right"""
    for name in ("node.data", "python.data", "build.data", "chrome.pftrace"):
        measure_interrupts(bench, name, bench.trace(name))


def case_interrupt_long_recordings(bench):
    """the same on the recordings of 300 seconds"""
    for name in ("node.data", "python.data"):
        measure_interrupts(bench, name, long_trace(bench, name))


def case_interrupt_shapes(bench):
    """the same on generated traces with very many of one thing"""
    for name in bulk.SHAPES:
        trace, label = built(bench, name)
        measure_interrupts(bench, label, trace.path, **trace.options)
        shutil.rmtree(trace.path.parent)
