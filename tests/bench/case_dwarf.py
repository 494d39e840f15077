"""Lines and unwinding on python.data, against perf and the symbolizers. For profile_function's
speed on it, see case_perf.py."""

import re
import shutil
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
