"""Sets of many files. Each is a copy of its own, and each is parsed."""

import shutil

from support import db
from support.bench import Unavailable
from support.go import go

RANKING = "SELECT name, self_weight, total_weight FROM profile_function LIMIT 20"
CAPS = ["prlimit", f"--as={10**9}", "--nofile=256"]


def copies(source, folder, count):
    folder.mkdir()
    return [shutil.copy(source, folder / f"{i:05}{source.suffix}") for i in range(count)]


def case_set_pprof(bench):
    """the functions of 200 pprof files, against go tool pprof -top"""
    source = db.CORPUS / "pprof/large.cpu"
    if not source.exists():
        raise Unavailable("the corpus is not at ../shared/corpus")
    paths = copies(source, bench.scratch / "runs", 200)
    pprof = go("tool", "-n", "pprof").strip()
    top = "SELECT self_weight FROM profile_function LIMIT 1"
    of_one = int(bench.output(bench.query(source, top)))
    assert int(bench.output(bench.query(bench.scratch / "runs", top))) == 200 * of_one
    ours, peer = bench.measure(
        bench.query(bench.scratch / "runs", RANKING),
        bench.command("pprof -top", pprof, "-top", *paths),
    )
    bench.compare(ours, peer, faster=3, memory=0.2)


def case_set_growth(bench):
    """10,000 small perf.data files against 1,000, within 1 GB of addresses and 256 descriptors"""
    demo, commands = db.TESTDATA / "demo", []
    total = "SELECT sum(self_samples) FROM profile_function WHERE name = 'is_prime'"
    of_one = int(bench.output(bench.query(demo / "perf.data", total)))
    for count in (1_000, 10_000):
        folder = bench.scratch / str(count)
        copies(demo / "perf.data", folder, count)
        shutil.copy(demo / "demo", folder)
        assert int(bench.output(bench.query(folder, total))) == count * of_one
        commands.append(
            bench.command(f"{count:,} files", *CAPS, *bench.query(folder, RANKING).words)
        )
    few, many = bench.measure(*commands)
    ratio = many.seconds / few.seconds
    bench.target(f"{ratio:.1f} times the time", ratio, at_most=11)
