"""The inputs that each fuzz target starts from."""

import struct
import subprocess

from support import perfdata as pd
from support import specimens
from support.db import TESTDATA

SIDE_FILE_MARK = b"\n--side file--\n"

OPTIONS = [
    b"'perf.data'",
    b"runs\nthreads=7\nmemory=64MB\nslices=log.csv\nsource=a:/b",
    b"\"it's, \xc3\xa9\"\nsymbols='./out:/mnt'\nkallsyms = k\ndemangle=0",
    b"./a\nsymbols='none'\njit='7=b''c'\nJIT=\"/d\"",
]

SELECTIONS = [
    b"focus ^(main|Parse)$\nhide read\nby library",
    b"ignore [unknown]\nshow .\nprune parse\nrecursion fold",
    b"from 1us\nto 2023-11-15T12:00:00Z\nevent cpu\nby thread",
    b"from 2us\nto 1us",
    b"thread 100\nprocess app\nlabel a=b\nslice request\nslower 1.5ms\nfile *.data\ntag k=v",
]

LOGS = [
    b'title\nstart,name,duration_ms,tid,user\n2023-11-15T12:00:00.006Z,/a,26,11,"x ""y"""\n',
    b"date;time;latency;route\r\n15.11.2023;12:00:00,01;1,5 ms;/b\r\n;1700049600.02;PT1M2S;\r\n",
    b"start_ns\tend_ns\ttid\n1000\t9000000\t11\n2 000\t5e6\t12\n",
    b"ts|elapsed\n1700049600006|0:00:00.026\n15/Nov/2023:12:00:00 +0000|1m 2.5s\n",
]


def findings(target):
    """Inputs that once went wrong."""
    if target == "perf":
        data = pd.PerfData()
        data.event(sample_type=pd.BASIC & ~pd.IP)
        data.sample()  # The first stack is empty.
        yield bytes(data)
        # A step of the record pass adds samples, and is then interrupted in the next round's sort.
        data = pd.PerfData()
        for time in (1, 3, 2):
            data.sample(8, time=time)
        data.round()
        data.round()
        for time in range(50, 10, -1):
            data.sample(8, time=time)
        data.round()
        yield bytes(data)


def sample_sets():
    entries = struct.pack("<6q", 1, 2, 30, 5, 1, -7)
    for analysis in range(7):
        yield bytes([analysis]) + b"sampset1" + bytes(8) + entries
        yield bytes([0x60 | analysis]) + struct.pack("<BqBq", 1, 30, 5, -7)


def with_program(folder, machine, *objcopy_options):
    """A few stack dumps, and their program as the side file."""
    name = f"walk-{machine}"
    trace = specimens.thinned(specimens.stored(f"dwarf/{machine}.data"), 61)
    trace = trace.replace(name.encode(), b"side".ljust(len(name), b"\0"))
    objcopy = [f"{machine}-linux-gnu-objcopy", *objcopy_options]
    subprocess.run([*objcopy, TESTDATA / "dwarf" / name, folder / "side"], check=True)
    return trace + SIDE_FILE_MARK + (folder / "side").read_bytes()


def seeds(target, folder):
    """Also writes the files that the target expects in its folder."""
    specimens.save_binaries(folder)
    specimens.busy(count=12).write(folder / "sets.data")
    for name, specimen in specimens.specimens().items():
        if name.split("-")[0] == target:
            yield specimen.content + (SIDE_FILE_MARK + specimen.side[1] if specimen.side else b"")
    yield from findings(target)
    if target == "v8":  # Arrays that span blocks.
        numbers = b"1,1, 1,1.0,-0," * 50 + b"1"
        yield b'{"timeDeltas":[%s],"samples":[%s],"nodes":[{"id":1}]}' % (numbers, numbers)
    if target == "chrome_json":  # Slips, deep arguments, and enough slices to be sorted.
        args = rb'{"a":[NaN,-inf,,],,"\udf75":"\ud83c\n","b":%s%s}' % (b"[" * 70, b"]" * 70)
        yield b'[{"ph":"X","ts":1,"args":%s}{"ph":"C","ts":2,"args":{"n":1e3,}},' % args
        yield b"[" + b"".join(b'{"ph":"B","ts":%d},' % (n**3 % 97) for n in range(60))
    if target == "options":
        yield from OPTIONS
    if target == "sample_set":
        yield from sample_sets()
    if target == "selection":
        yield from (bytes([analysis]) + terms for analysis in range(7) for terms in SELECTIONS)
    if target == "log":
        server = (TESTDATA / "perfetto/server.pftrace").read_bytes()
        yield from (server + SIDE_FILE_MARK + log for log in LOGS)
    for machine in ("x86_64", "aarch64"):
        if target == "unwind":
            yield with_program(folder, machine, "--strip-all")
        if target == "dwarf":
            yield with_program(folder, machine)
            yield with_program(folder, machine, "--compress-debug-sections")
