"""perf.data with a hardware trace, laid out as Linux perf does, and a program to be traced."""

import random
import re
import subprocess
from collections import namedtuple
from functools import cache

from support import db
from support.perfdata import (
    CPU,
    FEATURE_AUXTRACE,
    FEATURE_NRCPUS,
    IDENTIFIER,
    IP,
    PID,
    RECORD_AUXTRACE,
    TID,
    TIME,
    PerfData,
)

FOLDER = db.TESTDATA / "hardware"
PROGRAM = FOLDER / "program"
BASE = 0xAAAAC0DE0000  # Where it is mapped
PMU_TYPE = 8
TRUNCATED, OVERWRITE, PARTIAL, COLLISION, RAW = 1, 2, 4, 8, 0x100
AUXTRACE_HEADER_SIZE = 48

Instruction = namedtuple("Instruction", "address opcode mnemonic target function")
# Instructions up to one that the hardware reports, whether that was taken, and what came next
Block = namedtuple("Block", "instructions taken next")

CONDITIONAL = ("b.ne", "b.hi", "cbnz", "tbz")
INDIRECT = ("blr", "ret")
ENDS_BLOCK = (*CONDITIONAL, *INDIRECT, "b", "bl", "isb", "svc")


@cache
def instructions():
    """The program by mapped address, as objdump reads it."""
    command = ["aarch64-linux-gnu-objdump", "-d", PROGRAM]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    found = {}
    for line in listing.splitlines():
        if label := re.fullmatch(r"\w+ <(\w+)>:", line):
            function = label[1]
        elif match := re.match(r" +(\w+):\s(\w{8}) \s(\S+)(?:.*?(\w+) <)?", line):
            address, opcode, mnemonic, target = match.groups()
            address = BASE + int(address, 16)
            target = BASE + int(target, 16) if target and mnemonic in ENDS_BLOCK else None
            found[address] = Instruction(address, int(opcode, 16), mnemonic, target, function)
    return found


def address_of(function):
    return min(i.address for i in instructions().values() if i.function == function)


def run(count, seed=1):
    """The first blocks of a run in which conditions hold at random."""
    code, chance = instructions(), random.Random(seed)
    blocks, returns, at = [], [], address_of("main")
    while len(blocks) < count:
        body = [code[at]]
        while body[-1].mnemonic not in ENDS_BLOCK:
            body.append(code[body[-1].address + 4])
        last = body[-1]
        taken = last.mnemonic not in CONDITIONAL or chance.random() < 0.6
        at = last.target if taken and last.target else last.address + 4
        if last.mnemonic in ("bl", "blr"):
            returns.append(last.address + 4)
        if last.mnemonic in INDIRECT:
            at = returns.pop() if last.mnemonic == "ret" else address_of("scramble")
        blocks.append(Block(body, taken, at))
    return blocks


class HardwareData(PerfData):
    """Not `timed`, its records have neither time nor CPU, as with `perf record --per-thread`."""

    def __init__(self, event, config=0, timed=True, cpus=4, **options):
        super().__init__(arch="aarch64", **options)
        fields = IDENTIFIER | IP | TID | (TIME | CPU if timed else 0)
        self.event(event, type=PMU_TYPE, config=config, period=1, sample_type=fields, clockid=None)
        self.features[FEATURE_NRCPUS] = self.pack("II", cpus, cpus)
        self.timed, self.heads = timed, {}

    def start_program(self, pid=PID, path="/tmp/demo/program"):
        self.comm("program", pid, exec=True)
        self.mmap(path, BASE, 0x1000, pid=pid)

    def chunk(self, content, flags=0, cpu=0, pid=PID, **where):
        """An AUX record and its payload, next in the CPU's stream, or the thread's if not timed."""
        owner = {"cpu": cpu, "index": cpu} if self.timed else {"cpu": -1, "tid": pid}
        stream = tuple(owner.values())
        offset = self.heads.get(stream, 0)
        self.heads[stream] = offset + len(content)
        self.aux(offset, len(content), flags, cpu=cpu, pid=pid, **where)
        self.auxtrace(content, offset, **owner)

    def encode(self, finished=True):
        """Adds the index of payloads, through which perf finds them."""
        if not self.pipe:
            records, self.records = self.records, []
            at = int.from_bytes(super().encode()[40:48], "little" if self.order == "<" else "big")
            self.records, index = records, []
            for record in records:
                if record[:4] == self.pack("I", RECORD_AUXTRACE):
                    index += [at, AUXTRACE_HEADER_SIZE]
                at += len(record)
            self.features[FEATURE_AUXTRACE] = self.words(len(index) // 2, *index)
        return super().encode(finished)
