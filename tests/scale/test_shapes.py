"""Very many of one thing, under a cap on memory and time. The benchmarks run all at full size."""

import struct

import pytest

from support import bulk, specimens
from support import perfdata as pd
from support.db import SANITIZED
from support.jitdump import Jitdump
from support.scenes import BASE

AT_FULL_SIZE = [] if SANITIZED else ["mappings", "forks", "jit-loads", "jit-lines"]


@pytest.mark.parametrize("name", bulk.SHAPES)
def test_the_answer_is_right(capped, tmp_path, name):
    build, count = bulk.SHAPES[name]
    trace = build(tmp_path, count if name in AT_FULL_SIZE else count // 10)
    assert capped(trace.path, trace.query, megabytes=600, **trace.options) == trace.rows


def test_more_binaries_than_descriptors(capped, tmp_path):
    """Each is unwound through, named and given lines."""
    path, _ = specimens.save("unwind-x86_64", tmp_path)
    original, count = path.read_bytes(), 300
    start, size = struct.unpack_from("<QQ", original, 40)
    copies = []
    for number in range(count):
        name = f"walk-{number:06}"
        (tmp_path / name).hardlink_to(tmp_path / "walk-x86_64")
        copies.append(original[start : start + size].replace(b"walk-x86_64", name.encode()))
        copies.append(struct.pack("<IHH", pd.RECORD_FINISHED_ROUND, 0, 8) * 2)
    # With no data size, the records run to the end of the file.
    many = tmp_path / "many.data"
    many.write_bytes(original[:48] + bytes(8) + original[56:start] + b"".join(copies))
    query = "SELECT count(*), count(symbol_set_id) FROM stack_profile_frame"
    ((frames, lines),) = capped(path, query)
    assert lines and capped(many, query, descriptors=64) == [(count * frames, count * lines)]


@pytest.mark.parametrize("kind", ["jitdump", "perf map"])
def test_more_jit_files_than_descriptors(capped, tmp_path, kind):
    data, pids = bulk.Recording(), range(1000, 1300)
    for pid in pids:
        dump = Jitdump(pid)
        dump.load(f"f{pid}", BASE, 70_000, time=1)
        if kind == "perf map":
            (tmp_path / f"perf-{pid}.map").write_text(f"{BASE:x} 10 f{pid}\n")
        else:
            dump.write(tmp_path / f"jit-{pid}.dump")
        data.hit(BASE + 1, period=pid, pid=pid)
    assert capped(data.save(tmp_path), bulk.NAMED_AS_PERIOD, descriptors=128) == [(len(pids),)]
