"""One program in each language spends 16, 4 and 1 parts of its time in `large`, `medium` and
`small`. Every recorder and format of docs/recording.md ranks them in that order.

The programs run by the clock and the parts lie far apart, so that neither a fast machine nor a
sampler that is held up for a moment changes the order."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support import db, perf
from support.hosts import run

pytestmark = pytest.mark.usefixtures("datasette_home")  # Only under `make test-hosts`.

PARTS = {"large": 16, "medium": 4, "small": 1}
SECONDS = 3


def each_part(template):
    return "\n".join(template % {"name": name, "parts": parts} for name, parts in PARTS.items())


# Each loop has two lines.
SCRIPT = each_part(
    """function %(name)s(sum) {
         for (let i = 0; i < %(parts)d * 2e5; i++)
           sum = sum * 31 ^ i;
         return sum; }"""
)
SCRIPT += f"""
for (let end = Date.now() + {SECONDS}e3, sum = 1; Date.now() < end; )
  sum = small(medium(large(sum)));"""
PYTHON = each_part("def %(name)s():\n  for i in range(%(parts)d * 20_000):\n    j = i\n")
PYTHON += f"""
import time
end = time.monotonic() + {SECONDS}
while time.monotonic() < end: large(); medium(); small()"""
JAVA = each_part(
    """static long %(name)s(long sum) {
         for (long i = 0; i < %(parts)d * 300000; i++)
           sum = sum * 31 ^ i;
         return sum; }"""
)
JAVA = f"""class Main {{ {JAVA} public static void main(String[] words) {{ long sum = 1;
  for (long end = System.nanoTime() + {SECONDS}_000_000_000L; System.nanoTime() < end; )
    sum = small(medium(large(sum)));
  System.out.println(sum); }} }}"""


def conda(name):
    return Path(run(db.ROOT / ".ci/packages", "--conda", name, name).stdout.strip()) / "bin" / name


def assert_ranked(trace, by="self_weight", among="%"):
    """Recorders spell a name with its class, script or signature."""
    rows = trace.rows(
        f"""SELECT name, {by} FROM profile_function WHERE {by} AND name LIKE ?
            AND event = (SELECT name FROM profile_event WHERE is_default) ORDER BY 2 DESC""",
        among,
    )
    rows = [row for row in rows if "<module>" not in row[0]]
    named = [re.search(r"\b(large|medium|small)\b|$", name)[0] for name, _ in rows]
    costs = Counter()
    for (name, cost), part in zip(rows, named):
        # Under perf, V8 gives a function another name in each of its tiers.
        assert not part or part not in costs or name.startswith("JS:"), rows
        costs[part] += cost
    assert named[0] == "large", rows[:6]
    assert costs["large"] > costs["medium"] > costs["small"] > 0, rows[:6]


def assert_perf_agrees(open_trace, folder, *command, **how):
    data = folder / "perf.data"
    if refusal := perf.record(data, *command, cwd=folder):
        pytest.skip(f"perf cannot record here: {refusal}")
    trace = open_trace(data)
    maps = [Path(f"/tmp/perf-{pid}.map") for pid in trace.column("SELECT pid FROM process")]
    try:
        assert_ranked(trace, **how)
        if any(path.exists() for path in maps):  # perf script reads no jitdump.
            text = perf.run("script", "-f", "-i", data, "-F", "+pid", "--ns", "--header").stdout
            assert_ranked(open_trace(text), **how)
        run(conda("samply"), "import", "--save-only", "-o", "samply.json.gz", data, cwd=folder)
        assert_ranked(open_trace(folder / "samply.json.gz"), **how)
    finally:
        for path in maps:
            path.unlink(missing_ok=True)


NODE = ["node", "--no-turbo-inlining"]


def test_v8s_own_profiler(open_trace, tmp_path):
    (tmp_path / "app.js").write_text(SCRIPT)
    run(*NODE, "--cpu-prof", "--cpu-prof-name=app.cpuprofile", "app.js", cwd=tmp_path)
    assert_ranked(open_trace(tmp_path / "app.cpuprofile"))


@pytest.mark.parametrize("flag", ["--perf-prof", "--perf-basic-prof"])
def test_node_under_perf(open_trace, tmp_path, flag):
    (tmp_path / "app.js").write_text(SCRIPT)
    command = [*NODE, flag, "--interpreted-frames-native-stack", "app.js"]
    assert_perf_agrees(open_trace, tmp_path, *command)


@pytest.fixture
def java(tmp_path):
    (tmp_path / "Main.java").write_text(JAVA)
    run("javac", "Main.java", cwd=tmp_path)
    return ["java", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Main::*"]


def test_the_flight_recorder(open_trace, tmp_path, java):
    run(*java, "-XX:StartFlightRecording=filename=app.jfr,settings=profile", "Main", cwd=tmp_path)
    assert_ranked(open_trace(tmp_path / "app.jfr"))


def test_java_under_perf(open_trace, tmp_path, java):
    flags = ["+PreserveFramePointer", "+UnlockDiagnosticVMOptions", "+DumpPerfMapAtExit"]
    assert_perf_agrees(open_trace, tmp_path, *java, *(f"-XX:{flag}" for flag in flags), "Main")


@pytest.mark.parametrize(
    "recorder, options",
    [
        ("py-spy", "record -f speedscope -o app.out --"),
        ("py-spy", "record -f raw -o app.out --"),
        ("py-spy", "record -f chrometrace -o app.out --"),
        ("austin", "-s -i 1ms -o app.out"),
    ],
)
def test_the_samplers_of_python(open_trace, tmp_path, recorder, options):
    (tmp_path / "app.py").write_text(PYTHON)
    command = [conda(recorder), *options.split(), "/usr/bin/python3", "app.py"]
    # py-spy can fail in waiting for a child that has ended, after it has written the file.
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    if re.search("Permission|not permitted", done.stdout + done.stderr, re.I):
        pytest.skip("a sampler may not read another process here")
    assert_ranked(open_trace(tmp_path / "app.out"))


def test_python_under_perf(open_trace, tmp_path, datasette_home):
    """The interpreter's own functions have the self cost."""
    (tmp_path / "app.py").write_text(PYTHON)
    command = [os.fspath(datasette_home / "bin/python3"), "-X", "perf", "app.py"]
    assert_perf_agrees(open_trace, tmp_path, *command, by="total_weight", among="py::%")
