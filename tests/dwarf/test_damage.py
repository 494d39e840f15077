"""Damaged debug data costs that file's lines and nothing else."""

import random
import shutil

import pytest

from support import dwarf, perfdata
from support.db import TESTDATA, create_statement, shell
from support.dwarf import run

FIXTURES = TESTDATA / "dwarf"
SOUND = FIXTURES / "walk-x86_64"
COPIES = 150
SEED = 6


def damage(original, places, rng):
    """A copy with a few bytes of one section changed."""
    data = bytearray(original)
    offset, _, size = rng.choice(places)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = offset + rng.randrange(size)
        run_length = min(rng.choice([1, 1, 1, 4, 10]), offset + size - at)
        byte = rng.choice([0, 1, 0x7F, 0x80, 0xFF, rng.randrange(256)])
        data[at : at + run_length] = bytes([byte]) * run_length
    return data


def quiet_output(trace, *queries):
    """From a process of its own, which shows any crash, hang, print or leak."""
    done = shell(create_statement(trace), *queries, timeout=120)
    assert done.stderr == ""
    return done.stdout.splitlines()


@pytest.mark.parametrize("command", ["gcc -gdwarf-3", "gcc -gz", "gcc", "clang"])
def test_damaged_lines(tmp_path, command):
    source = FIXTURES / "programs/busy.c"
    run(*command.split(), "-g", "-O2", "-Wl,--build-id=none", source, "-o", tmp_path / "original")
    original = (tmp_path / "original").read_bytes()
    places = [s for name, s in dwarf.sections(tmp_path / "original").items() if "debug" in name]
    functions = dwarf.symbols(tmp_path / "original")
    addresses = [at for name in ("main", "sort", "on_signal") for at in functions[name][1::9]]
    (segment,) = dwarf.code_segments(tmp_path / "original")
    data, rng = perfdata.PerfData(), random.Random(SEED)
    for pid in range(1, COPIES + 1):
        (tmp_path / f"copy-{pid}").write_bytes(damage(original, places, rng))
        data.mmap(tmp_path / f"copy-{pid}", segment.address, segment.size, segment.offset, pid=pid)
        data.sample(*addresses, pid=pid)
    dwarf.Recording.load(data, SOUND, pid=COPIES + 1)
    leaf = dwarf.symbols(SOUND)["leaf"][8]
    data.sample(leaf, pid=COPIES + 1)
    assert quiet_output(
        data.write(tmp_path / "perf.data"),
        "SELECT count(name) FROM stack_profile_frame",
        """SELECT s.line_number FROM stack_profile_frame f
           JOIN stack_profile_symbol s USING (symbol_set_id) WHERE f.name = 'leaf' ORDER BY s.id""",
    ) == [
        str(COPIES * len(addresses) + 1),
        *(str(link.line) for link in dwarf.llvm_symbolizer(SOUND, [leaf])[leaf]),
    ]


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_damaged_unwind_tables(tmp_path, machine):
    binary = FIXTURES / f"walk-{machine}"
    places = [dwarf.sections(binary)[".eh_frame"]]
    addresses = [at for code in dwarf.symbols(binary).values() for at in code[::16]]
    (segment,) = dwarf.code_segments(binary)
    data, rng = dwarf.Recording(machine), random.Random(SEED)
    for pid in range(1, COPIES + 1):
        (tmp_path / f"copy-{pid}").write_bytes(damage(binary.read_bytes(), places, rng))
        data.mmap(tmp_path / f"copy-{pid}", segment.address, segment.size, segment.offset, pid=pid)
        for pc in addresses:
            stack = dwarf.words(*rng.choices([*addresses, dwarf.STACK + 32], k=16))
            data.dump(stack, pid=pid, pc=pc, fp=dwarf.STACK + 16, lr=rng.choice(addresses))
    assert quiet_output(
        data.write(tmp_path / "perf.data"), "SELECT count(callsite_id) FROM perf_sample"
    ) == [str(COPIES * len(addresses))]


def test_queries_without_lines_read_no_dwarf(open_trace, tmp_path):
    """Lines that had been read would outlive their file."""
    shutil.copy(SOUND, tmp_path)
    db = open_trace(shutil.copy(FIXTURES / "x86_64.data", tmp_path))
    assert "recursive" in db.column("SELECT name FROM profile_function")
    (tmp_path / SOUND.name).write_bytes(b"gone")
    with pytest.raises(Exception, match="changed"):
        db.rows("SELECT * FROM stack_profile_symbol")
