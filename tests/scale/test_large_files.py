"""Files over 4 GiB, which are mostly holes. What is checked lies past that offset."""

import os
import struct

from support import bulk, perfetto
from support import jitdump as jd
from support import perfdata as pd
from support.elf import Elf
from support.protobuf import varint
from support.scenes import BASE, TEXT

GIB = 1 << 30


def write_sparse(path, *parts):
    """A number is a hole of that size."""
    with open(path, "wb") as file:
        for part in parts:
            file.seek(part, os.SEEK_CUR) if isinstance(part, int) else file.write(part)
        file.truncate()
    return path


def test_perf_data(capped, tmp_path):
    data, hole = bulk.Recording(), 5 * GIB
    data.hit(BASE, period=1)
    data.record(pd.RECORD_AUXTRACE, data.words(hole, 0, 0, 0, 0))
    before = len(b"".join(data.records))
    data.mmap("/missing/late", BASE, 0x1000)
    data.hit(BASE + 0x10, BASE + 0x21, period=2)
    data.lost(7)
    content = bytearray(bytes(data))
    start, size = struct.unpack_from("<QQ", content, 40)
    # The data section's size, and the offset of each feature.
    for at in [48, *(start + size + 16 * n for n in range(len(data.features) + 1))]:
        struct.pack_into("<Q", content, at, struct.unpack_from("<Q", content, at)[0] + hole)
    split = start + before
    path = write_sparse(tmp_path / "perf.data", content[:split], hole, content[split:])
    query = f"""SELECT period, depth, rel_pc FROM {bulk.LEAVES} WHERE period = 2;
                SELECT str_value FROM metadata WHERE name = 'host';
                SELECT value, first_offset FROM stats WHERE name = 'perf_lost_records';
                SELECT size FROM trace"""
    lost_at = start + size + hole - len(data.records[-1])
    assert capped(path, query) == [
        (2, 1, 0x10),
        ("recorder",),
        (7, lost_at),
        (len(content) + hole,),
    ]


def test_jitdump(capped, tmp_path):
    dump, data = jd.Jitdump(), bulk.Recording()
    dump.lines(BASE, [(0, "late.js", 3)], time=5)
    dump.load("late", BASE, code=b"code", time=5)
    dump.announce(data, tmp_path)
    data.hit(BASE + 1)
    filler = [dump.pack("IIQ", jd.UNWINDING_INFO, 3 * GIB + 16, 5), 3 * GIB]
    write_sparse(tmp_path / f"jit-{pd.PID}.dump", dump.header, *filler * 2, *dump.records)
    query = """SELECT name, source_file, line_number FROM stack_profile_symbol;
               SELECT native_code_base64 FROM jit_code"""
    assert capped(data.save(tmp_path), query) == [("late", "late.js", 3), ("Y29kZQ==",)]


def test_perfetto(capped, tmp_path):
    size = 1 << 20
    events = varint(1 << 3 | 2) + varint(size)  # Scheduling events, which are stepped over.
    filler = [varint(1 << 3 | 2) + varint(len(events) + size) + events, size]
    first, last = perfetto.start("main;work") + perfetto.sample(1) * 20, perfetto.sample(2)
    path = write_sparse(tmp_path / "trace", first, *filler * 4100, last)
    query = f"SELECT count(*), max(ts) FROM {bulk.LEAVES} WHERE name = 'work'"
    assert capped(path, query, seconds=120) == [(21, 2)]


def test_a_binary_whose_sections_lie_that_far(capped, tmp_path):
    content = bytearray(Elf().text(TEXT, 0x100).symbol("far", TEXT, 0x100).encode())
    table, count = struct.unpack_from("<40xQ12xH", content)
    moved = bytearray(content)
    for at in [40, *(table + 64 * n + 24 for n in range(1, count))]:
        struct.pack_into("<Q", moved, at, struct.unpack_from("<Q", moved, at)[0] + 5 * GIB)
    data = bulk.Recording()
    app = write_sparse(tmp_path / "app", moved, 5 * GIB - len(moved), moved)
    data.mmap(app, BASE, 0x100, TEXT)
    data.hit(BASE + 8)
    assert capped(data.save(tmp_path), "SELECT name FROM stack_profile_frame") == [("far",)]
