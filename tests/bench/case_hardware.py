"""Hardware traces against `perf script`. The traces are built, from testdata/hardware/program."""

import itertools
import math
import shutil

from support import db, etm, hardware, spe
from support.bench import Unavailable

SIZE = 50_000_000
CHUNK_BLOCKS, ROUND_SAMPLES, CPUS = 100_000, 5000, 4


def program_root(bench):
    """A folder that holds the program at its recorded path."""
    folder = bench.scratch / "root/tmp/demo"
    folder.mkdir(parents=True)
    shutil.copy(hardware.PROGRAM, folder)
    return bench.scratch / "root"


def ready_query(name):
    lines = (db.ROOT / "sql" / name).read_text().splitlines()
    return "\n".join(line for line in lines if not line.startswith("--"))


def perf_script(bench, trace, root, kind):
    words = ["perf", "script", "-f", "-i", trace, "--symfs", root, f"--itrace={kind}"]
    return bench.command(f"perf script --itrace={kind}", *words)


def compare_growth(bench, whole, tenth):
    for what, growth in (
        ("CPU time", whole.cpu_seconds / tenth.cpu_seconds),
        ("memory", whole.megabytes / tenth.megabytes),
    ):
        text = f"{whole.label}: {growth:.1f} times the {what} of a tenth"
        bench.target(text, growth, at_most=11)


def coresight_trace(path, chunk, count):
    """One thread's framed trace."""
    data = etm.EtmData(timed=False)
    data.start_program()
    data.itrace_start()
    for _ in range(count):
        data.chunk(chunk)
    return data.write(path)


def case_etm(bench):
    """50 MB of CoreSight trace, against the branches of perf script"""
    root = program_root(bench)
    blocks = hardware.run(CHUNK_BLOCKS)
    chunk = etm.frames((etm.source_of(0), etm.packets(blocks)))
    count = 10 * math.ceil(SIZE / 10 / len(chunk))
    trace, small, single = (
        coresight_trace(bench.scratch / f"etm-{n}.data", chunk, n) for n in (count, count // 10, 1)
    )
    branches = bench.output(perf_script(bench, single, root, "b")).count("\n")
    if not branches:
        raise Unavailable("this perf was built without OpenCSD")
    assert branches >= sum(block.taken for block in blocks)

    total = "SELECT writefile('{}', sum(instruction_count)) FROM etm_v4_element"
    by_function = ready_query("etm_functions.sql")
    elements, few_elements, functions, few_functions, peer = bench.measure(
        bench.query(trace, total.format("total"), "every element", symbols=root),
        bench.query(small, total.format("tenth"), "  of a tenth", symbols=root),
        bench.query(trace, by_function, "instructions per function", symbols=root),
        bench.query(small, by_function, "  of a tenth", symbols=root),
        perf_script(bench, trace, root, "b"),
        runs=min(2, bench.runs),
    )
    instructions = count * sum(len(block.instructions) for block in blocks)
    assert int((bench.scratch / "total").read_text()) == instructions
    bench.note(f"{count * len(chunk):,} bytes, {instructions:,} instructions")
    for whole, tenth, faster in ((elements, few_elements, 5), (functions, few_functions, 6)):
        bench.compare(whole, peer, faster=faster)
        compare_growth(bench, whole, tenth)
        more = whole.megabytes - tenth.megabytes
        bench.target(f"{whole.label}: {more:.1f} MB more than for a tenth", more, at_most=1)


def spe_trace(path, unfinished, rounds):
    """In each round, every CPU repeats the records, and all run side by side."""
    data, clock = spe.SpeData(), itertools.count(10**6, 50)
    data.start_program()
    for _ in range(rounds):
        records = [r + spe.timestamp_packet(next(clock)) for r in unfinished * CPUS]
        for cpu in range(CPUS):
            data.chunk(b"".join(records[cpu::CPUS]), cpu=cpu, time=next(clock))
        data.round()
    return data.write(path)


def case_spe(bench):
    """50 MB of SPE records, against perf script with one line for each"""
    root = program_root(bench)
    unfinished = [spe.record(**sample)[: -len(spe.END)] for sample in spe.samples(ROUND_SAMPLES)]
    round_size = CPUS * sum(len(r + spe.timestamp_packet(0)) for r in unfinished)
    rounds = 10 * math.ceil(SIZE / 10 / round_size)
    trace, small = (
        spe_trace(bench.scratch / f"spe-{n}.data", unfinished, n) for n in (rounds, rounds // 10)
    )
    records = rounds * CPUS * ROUND_SAMPLES
    assert bench.output(perf_script(bench, small, root, "i1i")).count("\n") == records // 10
    assert int(bench.output(bench.query(trace, "SELECT count(*) FROM spe_record"))) == records

    by_function = "SELECT * FROM profile_function"
    functions, few_functions, loads, peer = bench.measure(
        bench.query(trace, by_function, "profile_function", symbols=root),
        bench.query(small, by_function, "  of a tenth", symbols=root),
        bench.query(trace, ready_query("spe_slowest_loads.sql"), "slowest loads", symbols=root),
        perf_script(bench, trace, root, "i1i"),
        runs=min(3, bench.runs),
    )
    bench.note(f"{rounds * round_size:,} bytes, {records:,} records")
    bench.compare(functions, peer, faster=5)
    bench.compare(loads, peer, faster=5)
    compare_growth(bench, functions, few_functions)
