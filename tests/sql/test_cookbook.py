"""Runs docs/cookbook.md in the shell. Each example must print the block that follows it."""

import gzip
import re
import shutil
import subprocess
from xml.etree import ElementTree

from support.db import EXTENSION, ROOT, TESTDATA, host_environment

EXAMPLE = re.compile(r"```sql\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.S)
END = "== end of example =="


def run_examples(folder):
    """Each example's printed and promised output."""
    shutil.copytree(TESTDATA / "demo", folder, dirs_exist_ok=True)
    shutil.copytree(ROOT / "sql", folder / "sql", dirs_exist_ok=True)
    examples = EXAMPLE.findall((ROOT / "docs/cookbook.md").read_text())
    script = "".join(f"{sql}.print {END}\n" for sql, _ in examples)
    done = subprocess.run(
        ["sqlite3", "-init", "/dev/null", "-batch", "-bail"],
        input=script.replace(".load profimport", f".load {EXTENSION}"),
        cwd=folder,
        env=host_environment(),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    printed = re.sub(r" +\n", "\n", done.stdout).split(f"{END}\n")
    return list(zip(printed, (output for _, output in examples)))


def test_examples(tmp_path):
    outputs = run_examples(tmp_path)
    assert len(outputs) > 10
    for printed, promised in outputs:
        assert printed == promised
    assert ElementTree.parse(tmp_path / "flame.svg").getroot().get("class") == "flamegraph"
    assert b"collatz_steps" in gzip.decompress((tmp_path / "cpu.pb.gz").read_bytes())
    assert re.fullmatch(r"(_start;[\w;]+ \d+\n)+", (tmp_path / "stacks.folded").read_text())


def test_every_ready_query_is_in_the_manual():
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    assert [path.name for path in (ROOT / "sql").glob("*.sql") if path.name not in manual] == []
