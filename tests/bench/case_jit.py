"""JIT names against `perf inject --jit`."""

import re
from collections import Counter
from contextlib import closing
from pathlib import Path

from support import db, perf


def private_copy(bench, trace):
    """perf inject writes a file per function beside the jitdump. This copy of the trace names a
    jitdump in the scratch folder, so that they go there."""
    content = trace.read_bytes()
    for path in set(re.findall(rb"/[ -~]*/jit-\d+\.dump(?=\0)", content)):
        name = Path(path.decode()).name
        (bench.scratch / name).symlink_to(trace.with_name(name))
        content = content.replace(path, f"./{name}".encode().ljust(len(path), b"\0"))
    (bench.scratch / trace.name).write_bytes(content)
    return trace.name


def case_node_jit(bench):
    """JavaScript functions' counts and the time to get them, against perf inject and perf script"""
    trace = bench.trace("node.data")
    injected = bench.scratch / "injected.data"
    inject = ["inject", "--jit", "-i", private_copy(bench, trace), "-o", injected]
    ours, first, second = bench.measure(
        bench.query(trace, "SELECT * FROM profile_function"),
        bench.command("perf inject --jit", "perf", "--buildid-dir", bench.scratch / "ids", *inject),
        bench.command("perf script", "perf", "script", "--no-inline", "-i", injected),
        runs=1,
    )
    ratio = (first.seconds + second.seconds) / ours.seconds
    bench.note(f"{ratio:.0f} times as fast as the two together")

    samples = perf.script(injected, "--hide-call-graph", "--no-demangle", cwd=bench.scratch)
    leaves = (sample.frames[0] for sample in samples)
    theirs = Counter(leaf.name for leaf in leaves if "/jitted-" in leaf.path)
    with closing(db.open_trace(trace)) as connection:
        named = connection.value(
            """SELECT 100.0 * sum(self_samples) FILTER (WHERE name NOT GLOB '[[]*]')
                      / sum(self_samples) FROM profile_function"""
        )
        counts = connection.rows(
            """SELECT name, sum(self_samples) FROM profile_function
               WHERE mapping_name GLOB '[[]jit: *' AND self_samples GROUP BY name"""
        )
    bench.target(f"{named:.2f}% of self samples named", named, at_least=97)
    ours = Counter(dict(counts))
    scripts = {name for name in [*ours, *theirs] if name and name.startswith("JS:")}
    differing = {name: (ours[name], theirs[name]) for name in scripts if ours[name] != theirs[name]}
    total = sum(theirs[name] for name in scripts)
    bench.note(f"{len(scripts)} JavaScript functions, {total} samples, {len(differing)} differ")
    assert scripts and not differing, differing
