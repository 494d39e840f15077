"""Runs the benchmarks: `run.py [PATTERN...]`, or `make bench CASES='node-* build-*'`.

A case is a function `case_some_name(bench)` in a file tests/bench/case_*.py; it is selected as
`some-name`. `bench` is a support.bench.Bench. A missed speed target is printed, and a wrong answer
fails the run. BENCH_DIR holds the traces, and BENCH_RUNS caps the runs of each command.
With BENCH_BASELINE, the build folder of another commit, our commands take turns with that build's.
"""

import fnmatch
import importlib
import os
import sys
import tempfile
import traceback
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(1, str(HERE.parent))

from support.bench import Bench, Unavailable  # noqa: E402


def find_cases():
    cases = {}
    for path in sorted(HERE.glob("case_*.py")):
        for name, function in vars(importlib.import_module(path.stem)).items():
            if name.startswith("case_") and callable(function):
                cases[name.removeprefix("case_").replace("_", "-")] = function
    return cases


def main(patterns):
    cases = find_cases()
    for pattern in patterns:
        if not fnmatch.filter(cases, pattern):
            sys.exit(f"No case matches {pattern}. The cases are: {', '.join(cases)}")
    folder = Path(os.environ.get("BENCH_DIR", HERE.parents[1] / "build/bench")).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    failed, missed, baseline = [], [], os.environ.get("BENCH_BASELINE")
    for name, case in cases.items():
        if patterns and not any(fnmatch.fnmatch(name, pattern) for pattern in patterns):
            continue
        print(f"\n{name}: {(case.__doc__ or '').strip()}", flush=True)
        with tempfile.TemporaryDirectory(prefix="profimport-bench-") as scratch:
            runs = int(os.environ.get("BENCH_RUNS", "5"))
            bench = Bench(folder, Path(scratch), runs, baseline and os.path.abspath(baseline))
            try:
                case(bench)
            except Unavailable as reason:
                print(f"  skipped: {reason}")
            except Exception:
                traceback.print_exc()
                failed.append(name)
        missed += [f"{name}: {line}" for line in bench.missed]
    print()
    for line in missed:
        print(f"missed  {line}")
    for name in failed:
        print(f"FAILED  {name}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
