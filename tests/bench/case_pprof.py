"""A large pprof profile, against Go's own tool."""

from support import db
from support.bench import Unavailable
from support.go import go

ROWS = "SELECT * FROM profile_function"


def case_pprof_top(bench):
    """the costliest functions of large.cpu, against go tool pprof -top"""
    path = db.CORPUS / "pprof/large.cpu"
    if not path.exists():
        raise Unavailable("the corpus is not at ../shared/corpus")
    # The tool itself: `go tool` first checks its own build, which is not pprof's work.
    peer = bench.command("pprof -top", go("tool", "-n", "pprof").strip(), "-top", path)
    listing = bench.output(peer).split("cum%\n")[1].splitlines()
    query = "SELECT name FROM profile_function WHERE self_weight LIMIT 1"
    assert bench.output(bench.query(path, query)).strip() in listing[0]
    top, every, peer = bench.measure(
        bench.query(path, f"{ROWS} LIMIT 20", "the top 20"),
        bench.query(path, ROWS, "every function of both events"),
        peer,
    )
    bench.compare(top, peer, faster=5)
    bench.compare(every, peer)
