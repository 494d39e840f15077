"""How soon Datasette answers, against a Datasette with nothing to serve."""

import statistics
import sys
import time

from support import db, hosts
from support.bench import PACKAGES


def first_answers(command, log, pages):
    """Seconds from starting the process until it listens, and until each page has answered."""
    started = time.perf_counter()
    with hosts.Server([*command, "--port=0"], log) as server:
        moments = [time.perf_counter() - started]
        for page in pages:
            server.text(page)
            moments.append(time.perf_counter() - started)
    return moments


def case_node_datasette(bench):
    """The index page and the flame graph, from the start of the server"""
    trace, package = bench.trace("node.data"), bench.scratch / "package"
    home = hosts.run(PACKAGES, "--conda", "datasette", "datasette>=0.65,<1").stdout.strip()
    backend = db.ROOT / "ext/packaging/wheel_backend.py"
    hosts.run(sys.executable, backend, "--unpacked", db.EXTENSION, package)
    bare = [f"{home}/bin/datasette"]
    ours = ["env", f"PYTHONPATH={package}", *bare, "profimport", trace]
    log = bench.scratch / "log"
    runs = [
        first_answers([*bare, "serve"], log, ["/"])
        + first_answers(ours, log, ["/", "/node/-/flamegraph.svg"])
        for _ in range(bench.runs)
    ]
    _, empty_index, listening, index, graph = map(statistics.median, zip(*runs))
    waited = statistics.median(run[3] - run[2] for run in runs)
    bench.note(f"from the command: listening {listening:.2f} s, flame graph {graph:.2f} s")
    bench.note(f"from the command: index page {index:.2f} s; an empty server's {empty_index:.2f} s")
    bench.target(f"index page {waited:.2f} s after the server listens", waited, at_most=1)
