"""The command against the same query in the shell, and against perf report."""

from support import db

COMMAND = db.EXTENSION.parent / "bin/profimport"


def added_time(bench, trace, runs):
    ours = bench.command(f"profimport top {trace.name}", COMMAND, "top", trace)
    script = bench.output(bench.command("its SQL", COMMAND, "top", trace, "--show-sql"))
    shell = bench.query(trace, script.split(";\n", 1)[1], label="the same query in the shell")
    hottest = bench.output(shell).split("|")[1]
    assert hottest in bench.output(ours).splitlines()[2]
    ours, shell = bench.measure(ours, shell, runs=runs)
    added = 1000 * (ours.seconds - shell.seconds)
    bench.target(f"{added:+.1f} ms beside the shell", added, at_most=10)


def case_command_small(bench):
    """What the command adds to the shell's time, where starting is all the work"""
    added_time(bench, db.TESTDATA / "demo/perf.data", runs=51)


def case_command_large(bench):
    """The same with thousands of functions to sum up, and of stacks to check"""
    for name in ["build.data", "python.data", "node.data"]:
        added_time(bench, bench.trace(name), runs=21)
