"""Large binaries: the first read, and many open traces of one."""

import os
import shutil
from contextlib import closing

from support import db, dwarf


def case_shared_symbols(bench):
    """a hundred open traces of node against one"""
    node = os.path.realpath(shutil.which("node") or bench.conda("nodejs").with_name("node"))
    starts = sorted(code.start for code in dwarf.symbols(node).values())
    if not starts:  # It is stripped.
        listing = dwarf.run("nm", "-D", "--defined-only", node).splitlines()
        starts = sorted(int(line.split()[0], 16) for line in listing if " T " in line)
    step = len(starts) // 300

    def shell(count):
        script = [f".load {db.EXTENSION}"]
        for number in range(count):
            path = dwarf.sampling(node, starts[number::step]).write(bench.scratch / f"{number}")
            script += [
                f"CREATE VIRTUAL TABLE temp.t{number} "
                f"USING profile_function({db.quote(str(path))});",
                f"SELECT count(*) FROM t{number};",
            ]
        path = bench.scratch / f"{count}.sql"
        path.write_text("\n".join(script))
        words = ["sqlite3", "-init", os.devnull, "-bail", ":memory:", f".read {path}"]
        return bench.command(f"{count} open", *words)

    one, hundred = bench.measure(shell(1), shell(100))
    ratio = hundred.megabytes / one.megabytes
    bench.target(f"{ratio:.1f} times the memory of one", ratio, at_most=4)


def python_library(bench):
    """The binary in which python.data spends most, which has DWARF, and an address in each of its
    functions."""
    with closing(db.open_trace(bench.trace("python.data"))) as connection:
        path = connection.value("SELECT mapping_name FROM profile_function LIMIT 1")
    functions = dwarf.symbols(dwarf.debug_file(path)).values()
    return path, sorted(code[len(code) // 2] for code in functions if code)


def bytes_read():
    with open("/proc/self/io") as counts:
        return int(counts.readline().split()[1])


def case_second_trace(bench):
    """what a second trace of Python reads for its symbols and lines"""
    data, amounts = dwarf.sampling(*python_library(bench)), []
    with closing(db.connect()) as first, closing(db.connect()) as second:
        for number, connection in enumerate([first, second]):
            connection.attach(data.write(bench.scratch / f"{number}.data"))
            connection.value("SELECT count(*) FROM stack_profile_callsite")
            connection.value("SELECT count(*) FROM elf_file")
            before = bytes_read()
            assert connection.value("SELECT count(source_file) FROM profile_line") > 1000
            amounts.append(bytes_read() - before)
    share = amounts[1] / amounts[0]
    bench.target(f"{amounts[1]:,} bytes, after {amounts[0]:,} for the first", share, at_most=0.001)


def case_first_lines(bench):
    """the lines of an address in each function of Python, against addr2line"""
    path, addresses = python_library(bench)
    trace = dwarf.sampling(path, addresses).write(bench.scratch / "perf.data")
    (bench.scratch / "addresses").write_text("\n".join(map(hex, addresses)))
    query = "SELECT * FROM stack_profile_symbol"
    ours, alone, peer = bench.measure(
        bench.query(trace, query),
        bench.query(trace, query, "  threads=1", threads=1),
        bench.command("addr2line -f -i", "addr2line", "-f", "-i", "-e", path, "@addresses"),
    )
    bench.compare(ours, peer)
    bench.note(f"{alone.seconds / ours.seconds:.2f} times as fast as with one thread")
