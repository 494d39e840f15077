"""Perfetto traces and pprof files: against just reading them, and at ten times the size."""

import random
import time
from contextlib import closing
from itertools import pairwise

from support import db, long_packets, pprof
from support import perfetto as p
from support.bench import MEGABYTE, Unavailable
from support.protobuf import field, fields, packed

LARGE, LARGE_PPROF = 210e6, 50e6
QUERY = "SELECT * FROM profile_function"
COUNT_SAMPLES = "SELECT count(*) FROM perf_sample"

CPUS, FUNCTIONS, SAMPLES_PER_GENERATION, GENERATION_NS = 8, 20000, 4000, 5 * 10**9
SAMPLE_CLOCK = 64


def call_path(rng):
    """A walk down a call graph in which each function has a few callees, one of them hot."""
    path = [1 + rng.randrange(8)]
    for _ in range(rng.randrange(8, 40)):
        branch = 0 if rng.random() < 0.9 else rng.randrange(4)
        path.append(1 + (path[-1] * 7919 + branch * 104729) % FUNCTIONS)
    return tuple(path)


def mangled(function):
    return f"_ZN7android11Module{function:05}EPKvm"


def ftrace_bundle(rng):
    def event():
        switch = field(1, "RenderThread") + field(2, rng.randrange(30000)) + field(5, "swapper/3")
        return field(1, rng.getrandbits(40)) + field(2, rng.randrange(30000)) + field(4, switch)

    body = field(1, rng.randrange(CPUS)) + field(2, [event() for _ in range(80)])
    return p.packet(ftrace_events=body, trusted_uid=9999, sequence=3)


def generation(rng, samples_per_bundle):
    """What traced_perf writes between two clearings of its state, with scheduling events.

    Like it, this numbers what it interns in order of first use.
    """
    frames, callstacks, packets = {}, {}, []
    for number in range(SAMPLES_PER_GENERATION):
        path, interned = call_path(rng), None
        if path not in callstacks:
            callstacks[path] = len(callstacks) + 1
            new = [(f, frames.setdefault(f, len(frames) + 1)) for f in path if f not in frames]
            interned = p.InternedData(
                function_names=[p.String(iid=i, str=mangled(f)) for f, i in new],
                frames=[p.Frame(iid=i, name=i, mapping=1, rel_pc=f * 0x140) for f, i in new],
                callstacks=p.Callstack(iid=callstacks[path], frames=[frames[f] for f in path]),
            )
        pid = 1000 + rng.randrange(20)
        sample = p.PerfSample(
            cpu=number % CPUS,
            pid=pid,
            tid=pid + 100 * rng.randrange(10),
            cpu_mode=2,
            timebase_count=number // CPUS * 10**7,
            callstack_iid=callstacks[path],
        )
        packets.append(
            p.packet(
                timestamp=number * GENERATION_NS // SAMPLES_PER_GENERATION + rng.randrange(10**7),
                flags=p.NEEDS_STATE,
                interned_data=interned,
                perf_sample=sample,
                trusted_uid=9999,
                sequence=2,
            )
        )
        if samples_per_bundle and number % samples_per_bundle == 0:
            packets.append(ftrace_bundle(rng))
    return b"".join(packets)


def write_synthetic(path, samples_per_bundle, size=LARGE):
    """Takes turns among a few generations, each time at a later time. Returns the sample count."""
    rng = random.Random(1)
    generations = [generation(rng, samples_per_bundle) for _ in range(8)]
    timebase = p.PerfSampleDefaults(timebase=p.Timebase(counter=1, frequency=100))
    mapping = p.InternedData(mappings=p.Mapping(iid=1, path=1), mapping_paths=p.strings("lib.so"))
    count = 0
    with open(path, "wb") as file:
        while file.tell() < size:
            file.write(
                p.snapshot(
                    {SAMPLE_CLOCK: 0, p.BOOTTIME: count * GENERATION_NS},
                    flags=p.CLEARED,
                    defaults=p.Defaults(clock=SAMPLE_CLOCK, perf_sample=timebase),
                    interned_data=mapping,
                    sequence=2,
                )
            )
            file.write(generations[count % len(generations)])
            count += 1
    return count * SAMPLES_PER_GENERATION


def write_pprof(path, size):
    """Labelled samples, each copy of them under a root of its own, so that stacks grow with the
    file as they do in a profile. Returns the sample count."""
    rng, profile = random.Random(1), pprof.Profile(("samples", "count"), ("cpu", "nanoseconds"))
    locations = [
        profile.location((profile.function(f"pkg.F{i}", f"pkg/{i % 100}.go"), i))
        for i in range(FUNCTIONS + 1)
    ]
    samples = [
        pprof.Sample(
            location_id=packed(locations[f] for f in reversed(call_path(rng))),
            value=packed([1, 10**7]),
            label=profile.label("route", f"/page/{rng.randrange(50)}"),
        )
        for _ in range(SAMPLES_PER_GENERATION)
    ]
    copies = int(size // len(field(2, samples)))
    with open(path, "wb") as file:
        for location in locations[:copies]:
            root = pprof.Sample(location_id=packed([location]))
            file.write(field(2, [sample + root for sample in samples]))
        file.write(bytes(profile))
    return copies * len(samples)


def check_count(bench, trace, sql, expected):
    assert int(bench.output(bench.query(trace, sql, symbols="none"))) == expected


def measure(bench, trace, aimed=True):
    size = trace.stat().st_size / MEGABYTE
    ours, plain = bench.measure(
        bench.query(trace, QUERY, symbols="none"), bench.command("reading the file", "cat", trace)
    )
    speed, share = size / ours.seconds, ours.megabytes / size
    bench.note(f"{size:.0f} MB, {ours.seconds / plain.seconds:.1f} times the read")
    bench.target(f"{speed:.0f} MB/s", speed, at_least=300 if aimed else None)
    bench.target(f"{share:.2f} of the file's size in memory", share, at_most=0.5 if aimed else None)


def measure_growth(bench, small, large):
    one, ten = bench.measure(
        *(
            bench.query(trace, QUERY, f"{trace.stat().st_size / MEGABYTE:.1f} MB", symbols="none")
            for trace in (small, large)
        )
    )
    slower, memory = ten.seconds / one.seconds, ten.megabytes / one.megabytes
    bench.target(f"{slower:.1f} times the time", slower, at_most=11)
    bench.target(f"{memory:.1f} times the memory", memory, at_most=11)


def repeated(bench, name):
    """A trace of the corpus concatenated with itself, and the number of copies."""
    if not (db.CORPUS / name).exists():
        raise Unavailable("the corpus is not at ../shared/corpus")
    content = (db.CORPUS / name).read_bytes()
    copies = int(LARGE // len(content)) + 1
    trace = bench.scratch / "repeated.pftrace"
    trace.write_bytes(content * copies)
    return trace, copies


def case_perfetto_system(bench):
    """A generated system trace: traced_perf's samples among scheduling events"""
    trace = bench.scratch / "system.pftrace"
    check_count(bench, trace, COUNT_SAMPLES, write_synthetic(trace, samples_per_bundle=10))
    measure(bench, trace)


def case_perfetto_dense(bench):
    """The same with nothing to step over: samples and interned data only"""
    trace = bench.scratch / "dense.pftrace"
    check_count(bench, trace, COUNT_SAMPLES, write_synthetic(trace, samples_per_bundle=None))
    measure(bench, trace, aimed=False)


# The expected figures for one copy are those of the corpus's EXPECTED.tsv.


def case_perfetto_android(bench):
    """A real traced_perf recording, concatenated with itself"""
    trace, copies = repeated(bench, "perfetto/perfetto_android12_cpuschedstack.pftrace")
    check_count(bench, trace, COUNT_SAMPLES, 5200 * copies)
    measure(bench, trace)


def case_perfetto_events(bench):
    """A real Chrome recording, mostly track events of 30 bytes, concatenated with itself"""
    trace, copies = repeated(bench, "perfetto/chrome_stack_traces_symbolized_trace.pftrace")
    check_count(bench, trace, "SELECT count(*) FROM cpu_profile_stack_sample", 244 * copies)
    measure(bench, trace)


def case_perfetto_heap(bench):
    """A real heapprofd recording, concatenated with itself"""
    trace, copies = repeated(bench, "perfetto/unity.heapprofd")
    check_count(bench, trace, "SELECT sum(size) FROM heap_profile_allocation", 119849 * copies)
    measure(bench, trace, aimed=False)


def case_perfetto_growth(bench):
    """The dense trace at one and ten times the size"""
    traces = [bench.scratch / name for name in ("one.pftrace", "ten.pftrace")]
    for trace, size in zip(traces, (LARGE / 10, LARGE)):
        check_count(bench, trace, COUNT_SAMPLES, write_synthetic(trace, None, size))
    measure_growth(bench, *traces)


def case_pprof_growth(bench):
    """A generated pprof file, at one and ten times the size"""
    traces = [bench.scratch / name for name in ("one.pb", "ten.pb")]
    for trace, size in zip(traces, (LARGE_PPROF / 10, LARGE_PPROF)):
        count = write_pprof(trace, size)
        check_count(bench, trace, "SELECT count(*) FROM aggregate_sample", 2 * count)
    measure_growth(bench, *traces)


def case_chrome(bench):
    """Chromium's StackSamples and V8 code events, against a count of the packets"""
    trace = bench.trace("chrome.pftrace")
    packets = [dict(fields(packet)) for _, packet in fields(trace.read_bytes())]
    expected = sum(135 in packet for packet in packets)
    with closing(db.open_trace(trace)) as connection:
        rows = connection.value("SELECT count(*) FROM stack_sample")
        tiers = connection.column(
            """SELECT DISTINCT tier FROM jit_code JOIN v8_js_code USING (jit_code_id)
               JOIN v8_js_function f USING (v8_js_function_id)
               WHERE function_name = 'fibonacci' AND f.name = 'fibonacci'"""
        )
    bench.note(f"{rows} stack_sample rows for {expected} StackSample packets")
    bench.note(f"fibonacci was compiled by {', '.join(tiers)}")
    assert rows == expected > 0 and tiers


def longest_deafness(trace):
    """The most CPU time between two of a query's looks for an interrupt, in milliseconds."""
    with closing(db.open_trace(trace, symbols="none")) as connection:
        times = [time.thread_time()]
        connection.set_progress_handler(lambda: times.append(time.thread_time()), 400)
        connection.rows("SELECT * FROM trace_bounds")
        times.append(time.thread_time())
    return 1000 * max(after - before for before, after in pairwise(times))


def case_perfetto_interrupts(bench):
    """How long an interrupt can wait, in large files and in single packets of 500,000 entries"""
    trace = bench.scratch / "trace"
    writers = {
        "dense trace": lambda: write_synthetic(trace, None),
        "pprof": lambda: write_pprof(trace, LARGE_PPROF),
    }
    for kind in long_packets.KINDS:
        writers[kind.__name__] = lambda kind=kind: trace.write_bytes(kind(500_000)[0])
    for name, write in writers.items():
        write()
        wait = longest_deafness(trace)
        bench.target(f"{name}: {wait:.0f} ms", wait, at_most=50)
