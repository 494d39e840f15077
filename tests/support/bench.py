"""What a benchmark case works with.

    def case_node_functions(bench):
        trace = bench.trace("node.data")
        ours, perf = bench.measure(
            bench.query(trace, "SELECT * FROM profile_function"),
            bench.command("perf report", "perf", "report", "-i", trace, "--stdio"),
        )
        bench.compare(ours, perf, faster=30, memory=0.6)

Commands are whole processes, started cold with their files in the page cache. They take turns, so
that a noisy moment hits all alike, and each figure is the median of its runs.
"""

import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from support import db

RECORDER = db.ROOT.parent / "shared/bench/record-traces"
PACKAGES = db.ROOT / ".ci/packages"
# A command is not run again once its runs add up to this long.
ENOUGH_SECONDS = 15
MEGABYTE = 1e6
MOST_SLOWDOWN = 1.1


class Unavailable(Exception):
    """Skips the case, saying why."""


@dataclass
class Command:
    label: str
    words: list


@dataclass
class Result:
    label: str
    seconds: float
    cpu_seconds: float
    megabytes: float  # Peak resident memory


class Bench:
    """`folder` keeps traces from run to run. `scratch` is the working directory of every command,
    and goes with the case. `baseline` is the build folder of another commit, or None."""

    def __init__(self, folder, scratch, runs, baseline=None):
        self.folder, self.scratch, self.runs, self.baseline = folder, scratch, runs, baseline
        self.missed = []

    def trace(self, name):
        """node.data, python.data, build.data or chrome.pftrace, recorded first if it is missing."""
        path = self.folder / name
        if not path.exists():
            if not RECORDER.exists():
                raise Unavailable(f"{path} is missing, and so is ../shared/bench/record-traces")
            needs = {"node": ["nodejs"], "chrome": ["nodejs", "chromium"]}.get(path.stem, [])
            subprocess.run([PACKAGES, "--apt", *needs], check=True)
            print(f"  recording {path}", flush=True)
            subprocess.run(["bash", RECORDER, self.folder, path.stem], check=True)
        return path

    def conda(self, package):
        """The program of that name from conda-forge."""
        done = subprocess.run([PACKAGES, "--conda", package, package], stdout=subprocess.PIPE)
        if done.returncode:
            raise Unavailable(f"{package} could not be installed")
        return Path(os.fsdecode(done.stdout.strip())) / "bin" / package

    def command(self, label, *words):
        return Command(label, [str(word) for word in words])

    def query(self, trace, sql, label="profimport", **options):
        """The sqlite3 shell, opening a trace and printing one query's rows."""
        shell = ["sqlite3", "-init", os.devnull, "-batch", "-bail", ":memory:"]
        create = db.create_statement(trace, **options)
        return self.command(label, *shell, f".load {db.EXTENSION}", create, sql)

    def output(self, command):
        """What a command prints. Not timed."""
        return self._start(command.words, subprocess.PIPE).stdout.decode(errors="replace")

    def measure(self, *commands, runs=None):
        """Times the commands, discarding their output. Prints and returns a Result for each."""
        for word in {word for command in commands for word in command.words}:
            self._warm(word)
        older = [self._on_baseline(command) for command in commands]
        timings = {id(command): [] for command in [*commands, *older]}
        for _ in range(runs or self.runs):
            for command, twin in zip(commands, older):
                if sum(seconds for seconds, _, _ in timings[id(command)]) < ENOUGH_SECONDS:
                    for turn in filter(None, [twin, command]):
                        timings[id(turn)].append(self._time(turn))
        results = []
        for command, twin in zip(commands, older):
            done = timings[id(command)]
            result = Result(command.label, *map(statistics.median, zip(*done)))
            self.note(
                f"{result.label:<44}{result.seconds:9.3f} s{result.cpu_seconds:9.2f} s CPU"
                f"{result.megabytes:8.0f} MB   {len(done)} runs"
            )
            results.append(result)
            if twin:
                ratio = statistics.median(a[0] / b[0] for a, b in zip(done, timings[id(twin)]))
                text = f"{command.label}: {ratio:.2f} of the baseline's time"
                self.target(text, ratio, at_most=MOST_SLOWDOWN)
        return results

    def compare(self, ours, peer, faster=None, memory=None):
        """Prints the ratios. `faster` is the least speed-up wanted, `memory` the largest share."""
        speed, share = peer.seconds / ours.seconds, ours.megabytes / peer.megabytes
        self.target(f"{speed:.1f} times as fast as {peer.label}", speed, at_least=faster)
        self.target(f"{share:.2f} of the memory of {peer.label}", share, at_most=memory)

    def target(self, text, value, at_least=None, at_most=None):
        """Prints a figure, with whether it meets its target if it has one."""
        if at_least is not None or at_most is not None:
            met = value >= at_least if at_most is None else value <= at_most
            bound = f"at least {at_least}" if at_most is None else f"at most {at_most}"
            text += f" (target {bound}: {'met' if met else 'MISSED'})"
            if not met:
                self.missed.append(text)
        self.note(text)

    def note(self, text):
        print(f"  {text}", flush=True)

    def _on_baseline(self, command):
        """The same command with the baseline's build, if it is ours and that can run it."""
        if not self.baseline:
            return None
        words = [word.replace(str(db.EXTENSION.parent), self.baseline) for word in command.words]
        if words == command.words:
            return None
        try:
            self._start(words, subprocess.DEVNULL)
        except AssertionError:
            self.note(f"{command.label}: the baseline cannot run it")
            return None
        return Command(command.label, words)

    def _time(self, command):
        # A child of this process would start with this process's peak memory; one of `time` does
        # not.
        usage = self.scratch / "usage"
        start = time.perf_counter()
        self._start(["time", "-o", usage, "-f", "%U %S %M", *command.words], subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        user, system, kibibytes = map(float, usage.read_text().split())
        return seconds, user + system, kibibytes * 1024 / MEGABYTE

    def _start(self, words, output):
        # With no debuginfod server, no peer waits for the network.
        done = subprocess.run(
            words,
            cwd=self.scratch,
            env={**os.environ, "DEBUGINFOD_URLS": ""},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
        )
        assert done.returncode == 0, f"{words}: {done.stderr.decode(errors='replace')[-2000:]}"
        return done

    @staticmethod
    def _warm(word):
        if os.path.isfile(word):
            with open(word, "rb", buffering=0) as file:
                while file.read(1 << 20):
                    pass
