"""Linux perf as a recorder and as a second opinion."""

import os
import re
import subprocess
from collections import namedtuple

Frame = namedtuple("Frame", "address name path")
Sample = namedtuple("Sample", "tid time period event frames")

# "tid seconds.nanoseconds: period event:", then the frame or a line for each frame of the stack
_SAMPLE = re.compile(r" *(-?\d+) +(\d+)\.(\d{9}): +(\d+) +(\S+): ?(.*)")
_FRAME = re.compile(r"\s*([0-9a-f]+) (.*) \((.*)\)")


def run(*words, **options):
    environment = {**os.environ, "DEBUGINFOD_URLS": "", "PERF_CONFIG": os.devnull}
    words = ["perf", *map(str, words)]
    return subprocess.run(
        words, env=environment, stdin=subprocess.DEVNULL, capture_output=True, **options
    )


def record(output, *command, options=(), cwd=None, clock="mono"):
    """Samples a command's user space. Returns why perf could not, or None."""
    common = ["-q", "-N", "-k", clock, "-e", "cpu-clock:u", "-F", "2000", "-g", "-o", output]
    done = run("record", *common, *options, "--", *command, cwd=cwd)
    return done.stderr.decode(errors="replace") or "no reason given" if done.returncode else None


def script(trace, *options, cwd=None):
    """The samples that `perf script` prints. A frame that it cannot name has None."""
    fields = "tid,time,period,event,ip,sym,dso"
    done = run("script", "-f", "-i", trace, "--ns", "--no-inline", "-F", fields, *options, cwd=cwd)
    assert done.returncode == 0, done.stderr
    samples = []
    for line in done.stdout.decode(errors="replace").split("\n"):
        if head := _SAMPLE.fullmatch(line):
            tid, seconds, nanoseconds, period, event, line = head.groups()
            samples.append(Sample(int(tid), int(seconds + nanoseconds), int(period), event, []))
        if frame := _FRAME.fullmatch(line):
            address, name, path = frame.groups()
            name = None if name == "[unknown]" else name
            samples[-1].frames.append(Frame(int(address, 16), name, path))
    return samples
