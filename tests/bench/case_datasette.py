"""How soon the pages answer, and whether their figures are the tables'."""

import re
import statistics
import sys
import time
from contextlib import closing

from support import db, hosts
from support.bench import PACKAGES

HOTTEST = """SELECT name, 100.0 * sum(self_weight) / (SELECT sum(weight) FROM profile_sample),
               100.0 * sum(total_weight) / (SELECT sum(weight) FROM profile_sample)
             FROM profile_function GROUP BY name ORDER BY sum(self_weight) DESC LIMIT 20"""


def commands(bench, trace):
    """Datasette alone, and Datasette serving the trace."""
    package = bench.scratch / "package"
    home = hosts.run(PACKAGES, "--conda", "datasette", "datasette>=0.65,<1").stdout.strip()
    backend = db.ROOT / "ext/packaging/wheel_backend.py"
    hosts.run(sys.executable, backend, "--unpacked", db.EXTENSION, package)
    bare = [f"{home}/bin/datasette"]
    return bare, ["env", f"PYTHONPATH={package}", *bare, "profimport", trace]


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
    bare, ours = commands(bench, bench.trace("node.data"))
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


def seconds_for(server, page, **query):
    started = time.perf_counter()
    server.text(f"/node/-/{page}", **query)
    return time.perf_counter() - started


def case_node_pages(bench):
    """Steps on the pages once the trace is read, each one new, against the first full parse"""
    trace = bench.trace("node.data")
    with closing(db.open_trace(trace)) as connection:
        hottest = connection.rows(HOTTEST)
        paths = connection.column(
            "SELECT path FROM profile_zoom WHERE depth > 20 ORDER BY total_weight DESC LIMIT 500"
        )[::100]
    (parse,) = bench.measure(
        bench.query(trace, "SELECT count(*) FROM profile_function", "the first full parse")
    )
    with hosts.Server([*commands(bench, trace)[1], "--port=0"], bench.scratch / "log") as server:
        server.text("/node/-/flamegraph")
        steps = {
            "a zoom": [seconds_for(server, "flamegraph", zoom=path) for path in paths],
            "a new range": [
                seconds_for(server, "flamegraph", start=n, end=n + 10) for n in range(5)
            ],
            "a function's page": [seconds_for(server, "function", name=f[0]) for f in hottest[:5]],
        }
        for name, own, total in hottest:
            page = server.text("/node/-/flamegraph", search=f"^{re.escape(name)}$")
            page = re.sub("<[^>]*>", "", page)
            assert f"self {own:.2f}%, total {total:.2f}%" in " ".join(page.split()), name
    bench.note(f"the search gives profile_function's shares for the {len(hottest)} hottest")
    for label, times in steps.items():
        share = statistics.median(times) / parse.seconds
        bench.target(
            f"{label}: {share:.2f} of the parse, at most {max(times):.2f} s", share, at_most=1
        )
