"""Runs docs/command.md, and checks that the help and the man page have every option."""

import os
import re
import shutil
import subprocess

import pytest
from running import COMMAND, DEMO, environment, run

from support import db, perf
from support.db import ROOT
from support.hosts import blocks
from support.program import Program

MANUAL = (ROOT / "docs/command.md").read_text()
EXAMPLES = re.findall(r"```console\n\$ ([^\n]*)\n(.*?)```", MANUAL, re.S)
RECIPE = "".join(blocks("docs/comparing.md", "sh")[:2])
JOB = "GITHUB_STEP_SUMMARY=report.md\n" + re.search(
    r"- run: \|\n((?: {10}.*\n)+)", blocks("docs/comparing.md", "yaml")[0]
).group(1)


def shell(script, folder):
    path = f"{folder}/bin:{COMMAND.parent}:{os.environ['PATH']}"
    words = ["sh", "-ec", script]
    env = environment(PATH=path, HOME=folder)
    return subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("command, promised", EXAMPLES, ids=[each for each, _ in EXAMPLES])
def test_examples(tmp_path, command, promised):
    # A checkout leaves either of the source and the binary the newer.
    shutil.copytree(DEMO.parent, tmp_path / "demo")
    os.utime(tmp_path / "demo/demo.c", (0, 0))
    (tmp_path / "perfetto").symlink_to(db.TESTDATA / "perfetto")
    done = shell(command, tmp_path / "demo")
    assert (done.returncode, done.stdout, done.stderr) == (0, promised, "")


def check_regression(done, folder):
    assert done.returncode == 1, done.stderr
    table = [line for line in (folder / "report.md").read_text().splitlines() if line[:1] == "|"]
    assert re.fullmatch(r"(\| -+:? )+\|", table[1])
    assert re.match(r"\| grew \|.*\| `parse` \|", table[2])
    assert "parse" in (folder / "change.svg").read_text()


@pytest.mark.parametrize("recipe", [RECIPE, JOB], ids=["recipe", "job"])
@pytest.mark.parametrize("parse_after", [200, 260])
def test_the_recipe_on_known_runs(tmp_path, parse_after, recipe):
    """perf is replaced by a script that hands out prepared runs, so that no status is chance."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/perf").write_text(
        '#!/bin/sh\nuntil [ "$1" = -o ]; do shift; done\ncp "prepared/$2" "$2"\n'
    )
    (tmp_path / "bin/perf").chmod(0o755)
    for side, parse, noises in [
        ("before", 200, [-6, 3, 0, 7, -4]),
        ("after", parse_after, [5, -2, 8, -7, 1]),
    ]:
        (runs := tmp_path / "prepared/runs" / side).mkdir(parents=True)
        (tmp_path / side).mkdir()
        for number, noise in enumerate(noises, 1):
            program = Program(tmp_path / side)
            for stack in ["main parse"] * (parse + noise) + ["main render"] * (300 - noise):
                program.run(stack)
            (runs / f"{number}.data").write_bytes(bytes(program))
    done = shell(recipe, tmp_path)
    if parse_after == 200:
        assert done.returncode == 0, done.stderr
        assert "No function's self cost changed" in (tmp_path / "report.md").read_text()
    else:
        check_regression(done, tmp_path)
        script = "".join(blocks("docs/comparing.md", "sql")).replace(".load profimport\n", "")
        printed = db.shell(*re.split(r"(?m)^(\..*)$", script), cwd=tmp_path).stdout
        # The means are 200 and 261.
        assert re.search(
            r"\| parse +\| 31.0 +\| grew +\|\n1\n(run.*\n)?function\|parse\nparse\|", printed
        )


BENCHMARK = """
#include <time.h>
__attribute__((noinline)) void parse(void) {
  while (clock() < MILLISECONDS * (CLOCKS_PER_SEC / 1000))
    for (volatile int i = 0; i < 200000; i++) {}
}
int main(void) { parse(); }
"""


def test_the_recipe_with_perf(tmp_path):
    if why := perf.record(tmp_path / "probe.data", "true"):
        pytest.skip(f"perf cannot record here: {why}")
    for side, milliseconds in [("before", 20), ("after", 100)]:
        (tmp_path / side).mkdir()
        options = ["-O1", "-fno-omit-frame-pointer", f"-DMILLISECONDS={milliseconds}"]
        compiler = ["gcc", *options, "-xc", "-", "-o", tmp_path / side / "benchmark"]
        subprocess.run(compiler, input=BENCHMARK, text=True, check=True)
    check_regression(shell(RECIPE, tmp_path), tmp_path)


def test_every_option_is_documented():
    flags = set(
        re.findall(r'\{"([a-z-]+)", [^,]+, \w+_argument', (ROOT / "ext/cli/request.c").read_text())
    )
    words = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0", ROOT / "ext/cli/profimport.1"]
    man = subprocess.run(words, capture_output=True, text=True)
    assert man.stderr == "" and len(flags) > 30
    for text in [man.stdout, run("--help").out]:
        assert set(re.findall(r"--([a-z][a-z-]*)", text)) == flags
    assert set(re.findall(r"--([a-z][a-z-]*)", MANUAL)) <= flags
