"""Hardware traces against `perf script`. The traces are built, from testdata/hardware/program."""

import itertools
import shutil

from support import db, etm, hardware, spe

SIZE = 50 * 2**20
CHUNK_BLOCKS, CPUS = 100_000, 4


def program_root(bench):
    """A folder that holds the program at its recorded path."""
    folder = bench.scratch / "root/tmp/demo"
    folder.mkdir(parents=True)
    shutil.copy(hardware.PROGRAM, folder)
    return bench.scratch / "root"


def ready_query(name):
    lines = (db.ROOT / "sql" / name).read_text().splitlines()
    return "\n".join(line for line in lines if not line.startswith("--"))


def coresight_trace(bench, size):
    """One thread's framed trace. Returns its path and how many instructions it has."""
    blocks = hardware.run(CHUNK_BLOCKS)
    chunk = etm.frames((etm.source_of(0), etm.packets(blocks)))
    count = -(-size // len(chunk))
    data = etm.EtmData(timed=False)
    data.start_program()
    data.itrace_start()
    for _ in range(count):
        data.chunk(chunk)
    instructions = count * sum(len(block.instructions) for block in blocks)
    return data.write(bench.scratch / f"etm-{size}.data"), instructions


def case_etm(bench):
    """50 MB of CoreSight trace, against the branches of perf script"""
    root = program_root(bench)
    trace, instructions = coresight_trace(bench, SIZE)
    small, _ = coresight_trace(bench, SIZE // 10)
    total = "SELECT sum(instruction_count) FROM etm_v4_element"
    script = ["perf", "script", "-f", "-i", trace, "--symfs", root, "--itrace=b"]
    elements, functions, tenth, peer = bench.measure(
        bench.query(trace, total, "every element", symbols=root),
        bench.query(
            trace, ready_query("etm_functions.sql"), "instructions per function", symbols=root
        ),
        bench.query(small, total, "every element of a tenth of it", symbols=root),
        bench.command("perf script --itrace=b", *script),
        runs=1,
    )
    assert int(bench.output(bench.query(trace, total, symbols=root))) == instructions
    bench.note(f"{instructions:,} instructions")
    bench.compare(elements, peer, faster=5)
    bench.compare(functions, peer, faster=5)
    growth = elements.megabytes - tenth.megabytes
    bench.target(f"{growth:.1f} MB more memory than for a tenth of the trace", growth, at_most=2)


def case_spe(bench):
    """50 MB of SPE records, against perf script with one line for each"""
    root = program_root(bench)
    unfinished = [spe.record(**sample)[: -len(spe.END)] for sample in spe.samples(20_000)]
    data, clock, size = spe.SpeData(), itertools.count(10**6, 50), 0
    data.start_program()
    while size < SIZE:
        # The CPUs run side by side.
        records = [r + spe.timestamp_packet(next(clock)) for r in unfinished * CPUS]
        for cpu in range(CPUS):
            data.chunk(b"".join(records[cpu::CPUS]), cpu=cpu, time=next(clock))
        data.round()
        size += sum(map(len, records))
    trace = data.write(bench.scratch / "spe.data")
    script = ["perf", "script", "-f", "-i", trace, "--symfs", root, "--itrace=i1i"]
    functions, loads, peer = bench.measure(
        bench.query(trace, "SELECT * FROM profile_function", "profile_function", symbols=root),
        bench.query(trace, ready_query("spe_slowest_loads.sql"), "slowest loads", symbols=root),
        bench.command("perf script --itrace=i1i", *script),
    )
    bench.note(
        f"{int(bench.output(bench.query(trace, 'SELECT count(*) FROM spe_record'))):,} records"
    )
    bench.compare(functions, peer, faster=5)
    bench.compare(loads, peer, faster=5)
