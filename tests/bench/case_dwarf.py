"""Lines and unwinding on python.data, against perf and the symbolizers. For profile_function's
speed on it, see case_perf.py."""

import re
import shutil
from collections import Counter
from contextlib import closing

from support import db, dwarf


def case_python_lines(bench):
    """profile_line, with inlined functions, on DWARF stack dumps"""
    trace = bench.trace("python.data")
    options = ["--children", "--inline", "-g", "none", "--sort", "dso,sym", "--stdio"]
    ours, report = bench.measure(
        bench.query(trace, "SELECT * FROM profile_line"),
        bench.command("perf report --children --inline", "perf", "report", "-i", trace, *options),
    )
    bench.compare(ours, report, faster=10)


def case_python_stacks(bench):
    """every unwound stack against perf script's"""
    trace = bench.trace("python.data")
    with closing(db.open_trace(trace)) as connection:
        pairs = dwarf.stacks_beside_perf(connection, trace)
    same = sum(ours == theirs for ours, theirs in pairs)
    longer = sum(ours != theirs and ours[: len(theirs)] == theirs for ours, theirs in pairs)
    percent = 100 * same / len(pairs)
    bench.target(f"{same} of {len(pairs)} stacks are equal, {percent:.2f}%", percent, at_least=99)
    bench.note(f"{longer} of the others go on where perf stops")


def case_python_symbols(bench):
    """every sampled address's functions, files and lines against llvm-symbolizer and addr2line"""
    with closing(db.open_trace(bench.trace("python.data"), demangle=0)) as connection:
        chains = dwarf.chains(connection)
    total = sum(map(len, chains.values()))

    def agreement(llvm):
        same = total - sum(len(dwarf.line_differences(*item, llvm)) for item in chains.items())
        version = re.search(r"version (\S+)", dwarf.run(llvm, "--version"))[1]
        percent = 100 * same / total
        return f"with LLVM {version}, {same} of {total} addresses agree, {percent:.2f}%", percent

    bench.target(*agreement(bench.conda("llvm-tools").with_name("llvm-symbolizer")), at_least=99.9)
    # Older releases, like addr2line, print the relative build folder of a DWARF 5 unit twice.
    if shutil.which("llvm-symbolizer"):
        bench.note(agreement("llvm-symbolizer")[0])


def case_python_instructions(bench):
    """the three hottest functions' samples for each instruction against perf annotate's"""
    trace = bench.trace("python.data")
    with closing(db.open_trace(trace)) as connection:
        hottest = connection.rows(
            """SELECT name, self_samples FROM profile_function(NULL, 0)
               WHERE name NOT GLOB '[[]*' ORDER BY self_samples DESC LIMIT 3"""
        )
        for name, samples in hottest:
            words = ["perf", "annotate", "-i", trace, "--stdio", "-n", "--no-source", "-s", name]
            listing = bench.output(bench.command("perf annotate", *words))
            lines = re.findall(r"^ +([1-9]\d*) +: +([0-9a-f]+):", listing, re.MULTILINE)
            theirs = Counter({int(address, 16): int(count) for count, address in lines})
            ours = connection.rows(
                "SELECT address, self_samples FROM profile_instruction(?) WHERE self_samples", name
            )
            assert dict(ours) == theirs and theirs.total() == samples, name
            by_line = "SELECT sum(self_samples) FROM profile_line WHERE function = ?"
            assert connection.value(by_line, name) == samples
            bench.note(f"{name}: {samples} samples agree at {len(ours)} instructions, and by line")
