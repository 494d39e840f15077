"""Perfetto traces: a large one against just reading it, and a real one from Chromium."""

import random
from contextlib import closing

from support import db
from support import perfetto as p
from support.bench import MEGABYTE, Unavailable
from support.protobuf import field, fields

LARGE = 210e6
QUERY = "SELECT * FROM profile_function"
ANDROID = db.CORPUS / "perfetto/perfetto_android12_cpuschedstack.pftrace"

CPUS, FUNCTIONS, SAMPLES_PER_GENERATION, GENERATION_NS = 8, 20000, 4000, 5 * 10**9
SAMPLE_CLOCK = 64


def call_path(rng):
    """A walk down a call graph in which each function has a few callees, one of them hot."""
    path = [1 + rng.randrange(8)]
    for _ in range(rng.randrange(8, 40)):
        branch = 0 if rng.random() < 0.9 else rng.randrange(4)
        path.append(1 + (path[-1] * 7919 + branch * 104729) % FUNCTIONS)
    return tuple(path)


def ftrace_bundle(rng):
    def event():
        switch = field(1, "RenderThread") + field(2, rng.randrange(30000)) + field(5, "swapper/3")
        return field(1, rng.getrandbits(40)) + field(2, rng.randrange(30000)) + field(4, switch)

    body = field(1, rng.randrange(CPUS)) + field(2, [event() for _ in range(80)])
    return p.packet(ftrace_events=body, trusted_uid=9999, sequence=3)


def generation(rng, samples_per_bundle):
    """What traced_perf writes between two clearings of its state, with scheduling events."""
    frames, callstacks, packets = set(), {}, []
    for number in range(SAMPLES_PER_GENERATION):
        path, interned = call_path(rng), None
        if path not in callstacks:
            callstacks[path] = len(callstacks) + 1
            new = sorted(set(path) - frames)
            frames.update(new)
            interned = p.InternedData(
                function_names=[p.String(iid=i, str=f"_ZN7android6Module{i}EPKvm") for i in new],
                frames=[p.Frame(iid=i, name=i, mapping=1, rel_pc=i * 0x140) for i in new],
                callstacks=p.Callstack(iid=callstacks[path], frames=list(path)),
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


def write_synthetic(path, samples_per_bundle):
    """Takes turns among a few generations, each time at a later time. Returns the sample count."""
    rng = random.Random(1)
    generations = [generation(rng, samples_per_bundle) for _ in range(8)]
    timebase = p.PerfSampleDefaults(timebase=p.Timebase(counter=1, frequency=100))
    mapping = p.InternedData(mappings=p.Mapping(iid=1, path=1), mapping_paths=p.strings("lib.so"))
    count = 0
    with open(path, "wb") as file:
        while file.tell() < LARGE:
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


def measure(bench, trace, samples, aimed=True):
    size = trace.stat().st_size / MEGABYTE
    counted = bench.output(bench.query(trace, "SELECT count(*) FROM perf_sample", symbols="none"))
    assert int(counted) == samples
    ours, plain = bench.measure(
        bench.query(trace, QUERY, symbols="none"), bench.command("reading the file", "cat", trace)
    )
    speed, share = size / ours.seconds, ours.megabytes / size
    bench.note(
        f"{size:.0f} MB, {samples} samples, {ours.seconds / plain.seconds:.1f} times the read"
    )
    bench.target(f"{speed:.0f} MB/s", speed, at_least=300 if aimed else None)
    bench.target(f"{share:.2f} of the file's size in memory", share, at_most=0.5 if aimed else None)


def case_perfetto_system(bench):
    """A generated system trace: traced_perf's samples among scheduling events"""
    trace = bench.scratch / "system.pftrace"
    measure(bench, trace, write_synthetic(trace, samples_per_bundle=10))


def case_perfetto_dense(bench):
    """The same with nothing to step over: samples and interned data only"""
    trace = bench.scratch / "dense.pftrace"
    measure(bench, trace, write_synthetic(trace, samples_per_bundle=None), aimed=False)


def case_perfetto_android(bench):
    """A real Android recording from the corpus, concatenated with itself"""
    if not ANDROID.exists():
        raise Unavailable("the corpus is not at ../shared/corpus")
    content = ANDROID.read_bytes()
    copies = int(LARGE // len(content)) + 1
    trace = bench.scratch / "android.pftrace"
    trace.write_bytes(content * copies)
    measure(bench, trace, 5200 * copies)  # The count is EXPECTED.tsv's.


def case_chrome(bench):
    """Chromium's StackSamples and V8 code events, against a count of the packets"""
    trace = bench.trace("chrome.pftrace")
    packets = [dict(fields(packet)) for _, packet in fields(trace.read_bytes())]
    expected = sum(135 in packet for packet in packets)
    with closing(db.open_trace(trace)) as connection:
        rows = connection.value("SELECT count(*) FROM stack_sample")
        tiers = connection.column(
            """SELECT DISTINCT tier FROM jit_code JOIN v8_js_code USING (jit_code_id)
               JOIN v8_js_function f ON f.id = v8_js_function_id
               WHERE function_name = 'fibonacci' AND f.name = 'fibonacci'"""
        )
    bench.note(f"{rows} stack_sample rows for {expected} StackSample packets")
    bench.note(f"fibonacci was compiled by {', '.join(tiers)}")
    assert rows == expected > 0 and tiers
