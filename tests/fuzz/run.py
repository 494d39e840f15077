"""Runs fuzz targets one after the other: see fuzz.mk.

BUILD/TARGET/corpus grows from run to run, and takes any further traces that you put there. An
input that fails is saved in BUILD/TARGET; give it to --replay to see the fault again.
"""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(1, str(HERE.parent))

from seeds import seeds  # noqa: E402

from support import specimens  # noqa: E402

# Each target's largest input.
TARGETS = {
    "perf": 16384,
    "spe": 12288,
    "aux": 8192,
    "perfetto": 4096,
    "pprof": 2048,
    "jitdump": 4096,
    "maps": 2048,
    "source_map": 4096,
    "script": 4096,
    "unwind": 24576,
    "dwarf": 32768,
    "options": 512,
    "sample_set": 256,
    "selection": 256,
    "log": 4096,
}
# Every importer with traces in testdata/ has a target of its name, with room for the largest.
for name, content in specimens.stored_traces().items():
    target = name.split("-")[0]
    TARGETS[target] = max(TARGETS.get(target, 2048), min(len(content), 32768))
HANG_SECONDS = 60


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(target, scratch, given):
    home, first = given.build / target, scratch / "seeds"
    corpus = scratch / "corpus" if given.runs else home / "corpus"
    for folder in (home, first, corpus):
        folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(seeds(target, scratch / "files")):
        (first / str(number)).write_bytes(content)
    environment = {**os.environ, "FUZZ_TARGET": target, "FUZZ_FILES": str(scratch / "files")}
    command = [given.build / "fuzzer", f"-timeout={HANG_SECONDS}", "-malloc_limit_mb=8192"]
    if given.replay:
        thorough = {**environment, "FUZZ_THOROUGH": "1"}
        return subprocess.run([*command, *given.replay], env=thorough).returncode == 0

    command += [f"-max_len={TARGETS[target]}", f"-artifact_prefix={home}/", "-print_final_stats=1"]
    command += ["-entropic=0"]  # Its bookkeeping costs as much as reading an input.
    if given.runs:
        command += ["-seed=1", f"-runs={given.runs}"]
        environment["FUZZ_THOROUGH"] = "1"
    else:
        command += [f"-max_total_time={given.seconds}"]
    start = cpu_seconds()
    done = subprocess.run(
        [*command, corpus, first],
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
    )
    used = cpu_seconds() - start
    inputs = (["0"] + re.findall(r"number_of_executed_units: (\d+)", done.stderr))[-1]
    if done.returncode:
        print(re.sub(r"(?m)^(#\d+\t|INFO:|stat::|\tNEW_FUNC).*\n", "", done.stderr))
    edges = (["0"] + re.findall(r" cov: (\d+)", done.stderr))[-1]
    verdict = "FAILED" if done.returncode else "ok"
    print(f"{target:<12}{inputs:>9} inputs{used:6.0f} s CPU{edges:>7} edges  {verdict}", flush=True)
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("targets", nargs="*", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--runs", type=int)
    parser.add_argument("--replay", nargs="+")
    given, passed = parser.parse_args(), True
    if unknown := set(given.targets) - set(TARGETS):
        parser.error(f"no target is called {unknown.pop()}; they are {', '.join(TARGETS)}")
    for target in given.targets or TARGETS:
        with tempfile.TemporaryDirectory(prefix="profimport-fuzz-") as scratch:
            passed &= fuzz(target, Path(scratch), given)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
