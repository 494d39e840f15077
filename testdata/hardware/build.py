"""Makes the program and the traces beside this file. No hardware recorded them.

PYTHONPATH=tests python3 testdata/hardware/build.py
"""

import itertools
import subprocess
import tempfile

from support import etm, hardware, spe


def build_program() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source = hardware.FOLDER / "program.s"
        link = ["-pie", "--no-dynamic-linker", "--build-id", "-z", "max-page-size=4096", "-x"]
        for command in (
            ["aarch64-linux-gnu-as", source, "-o", "program.o"],
            ["aarch64-linux-gnu-ld", *link, "-e", "main", "program.o", "-o", hardware.PROGRAM],
        ):
            subprocess.run(command, cwd=folder, check=True)


def build_coresight(name: str, unit: int) -> None:
    """Two processes on two CPUs. ETMv4 units share a sink, and ETE units have one each."""
    data = etm.EtmData((unit, unit), config=etm.CONTEXT_ID | etm.TIMESTAMPS)
    clock = itertools.count(1000, 1000)
    traces = []
    for cpu, pid in enumerate((100, 200)):
        data.start_program(pid)
        data.itrace_start(pid, cpu=cpu)
        traces.append(etm.packets(hardware.run(300, seed=pid), clock, tid=pid))
    if unit == etm.ETE:
        data.chunk(traces[0], hardware.RAW, cpu=0, pid=100)
        data.chunk(traces[1], hardware.RAW, cpu=1, pid=200)
    else:
        turns = itertools.product(range(0, max(map(len, traces)), 50), (0, 1))
        data.chunk(etm.frames(*((etm.source_of(n), traces[n][at : at + 50]) for at, n in turns)))
    data.write(hardware.FOLDER / name)


def build_spe() -> None:
    data = spe.SpeData()
    data.start_program()
    clock = itertools.count(10000, 500)
    for cpu in range(2):
        data.itrace_start(cpu=cpu)
        records = [spe.record(**s, timestamp=next(clock)) for s in spe.samples(100, seed=cpu)]
        data.chunk(b"".join(records), cpu=cpu, time=next(clock))
    data.write(hardware.FOLDER / "spe.data")


build_program()
build_coresight("etm.data", etm.ETM4)
build_coresight("ete.data", etm.ETE)
build_spe()
