"""Go's tools, from conda-forge."""

import functools
import os
import subprocess

from support.db import ROOT


@functools.cache
def home():
    words = [ROOT / ".ci/packages", "--conda", "go", "go-nocgo"]
    return subprocess.check_output(words, text=True).strip()


def go(*arguments, cwd=None):
    """What it prints."""
    # Go builds its pprof at the first use. The cache beside it keeps that for later runs.
    environment = {
        **os.environ,
        "GOCACHE": f"{home()}/cache",
        "GOTOOLCHAIN": "local",
        "GOPROXY": "off",
        "CGO_ENABLED": "0",
    }
    words = [f"{home()}/bin/go", *arguments]
    return subprocess.check_output(
        words, env=environment, cwd=cwd, stdin=subprocess.DEVNULL, text=True
    )
