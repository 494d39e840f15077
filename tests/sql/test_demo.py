"""`make demo` and its recording."""

import os
import shutil
import subprocess
from collections import Counter

import pytest

from support import perf, scenes
from support.db import EXTENSION, ROOT, SANITIZED, TESTDATA

DEMO = TESTDATA / "demo"


def test_the_recording_agrees_with_perf(open_trace, tmp_path):
    (tmp_path / "tmp/demo").mkdir(parents=True)
    shutil.copy(DEMO / "demo", tmp_path / "tmp/demo")
    samples = perf.script(DEMO / "perf.data", "--symfs", tmp_path)
    stacks = [[frame.name for frame in sample.frames] for sample in samples]
    db = open_trace(DEMO / "perf.data")
    assert db.stacks() == stacks
    own = Counter(stack[0] for stack in stacks)
    total = Counter(name for stack in stacks for name in set(stack))
    rows = db.rows("SELECT name, self_samples, total_samples FROM profile_function")
    assert sorted(rows) == sorted((name, own[name], total[name]) for name in total)
    assert rows[0][0] == own.most_common(1)[0][0] == "collatz_steps"


@pytest.mark.skipif(SANITIZED, reason="its shell would lack the sanitizers' runtime")
def test_make_demo(tmp_path):
    def demo(*settings):
        # The extension under test is built already.
        words = ["make", "-s", "demo", "MAKE=true", f"EXTENSION={EXTENSION}", *settings]
        environment = {**os.environ, "PROFIMPORT_INSTALL": "0", "MAKEFLAGS": ""}
        return subprocess.check_output(words, cwd=ROOT, env=environment, text=True).splitlines()

    assert "collatz_steps" in demo()[2]
    trace = scenes.plain(1).write(tmp_path / 'it\'s a "trace"')
    assert demo(f"TRACE={trace}")[2].split()[1:] == ["100.0", "100.0", "[app]", "/missing/app"]
