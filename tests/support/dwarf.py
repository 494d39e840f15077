"""Recordings of real binaries with chosen addresses and stack dumps, and the symbolizers that give
a second opinion on their lines."""

import os
import re
import shutil
import subprocess
from collections import defaultdict, namedtuple

import pytest

from support import perf, perfdata

Machine = namedtuple("Machine", "mask registers")
MACHINES = {
    "x86_64": Machine(
        0xFF0FFF,
        ["ax", "bx", "cx", "dx", "si", "di", "fp", "sp", "pc", "flags", "cs", "ss"]
        + [f"r{n}" for n in range(8, 16)],
    ),
    "aarch64": Machine(2**33 - 1, [f"x{n}" for n in range(29)] + ["fp", "lr", "sp", "pc"]),
}
DUMPS = perfdata.BASIC | perfdata.REGS_USER | perfdata.STACK_USER
STACK = 0x7FFF_0000_0000
END_OF_DUMP = 2**64 - 1  # perf shows this in place of a return address that it could not read.

Segment = namedtuple("Segment", "offset address size")
Link = namedtuple("Link", "function file line")


def run(*words, **options):
    """What a program prints. Skips the test if it is not installed."""
    if not shutil.which(words[0]):
        pytest.skip(f"{words[0]} is not installed")
    environment = {**os.environ, "DEBUGINFOD_URLS": ""}
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, env=environment, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def code_segments(binary):
    rows = re.findall(r"LOAD +(\S+) +(\S+) +\S+ +(\S+) +\S+ +R.E", run("readelf", "-lW", binary))
    return [Segment(*(int(number, 16) for number in row)) for row in rows]


def symbols(binary):
    """The addresses of each function, by its linker name."""
    rows = re.findall(r"^(\w+) (\w+) [tTW] (.*)", run("nm", "-S", binary), re.MULTILINE)
    return {name: range(int(at, 16), int(at, 16) + int(size, 16)) for at, size, name in rows}


def debug_file(binary):
    """The one that a debug package has installed, or else the binary."""
    build_id = re.search(r"Build ID: (\w\w)(\w+)|$", run("readelf", "-n", binary))
    path = "/usr/lib/debug/.build-id/{}/{}.debug".format(*build_id.groups())
    return path if os.path.isfile(path) else binary


def sections(binary):
    """The address, file offset and size of each section."""
    pattern = r"\] (\.\S+) +\S+ +([0-9a-f]{8,}) (\w+) (\w+)"
    return {
        name: Segment(int(offset, 16), int(address, 16), int(size, 16))
        for name, address, offset, size in re.findall(pattern, run("readelf", "-SW", binary))
    }


def words(*values):
    return b"".join(value.to_bytes(8, "little") for value in values)


class Recording(perfdata.PerfData):
    """Samples as `perf record --call-graph dwarf` writes them."""

    def __init__(self, machine="x86_64", **options):
        super().__init__(**{"arch": machine, **options})
        self.machine = MACHINES[machine]
        self.event(sample_type=DUMPS, regs_user=self.machine.mask)

    def load(self, binary, base=0, path=None, **where):
        for offset, address, size in code_segments(binary):
            self.mmap(path or binary, base + address, size, offset, **where)

    def dump(self, stack, kernel=(), pid=perfdata.PID, **registers):
        """Registers go by the names in MACHINES. `kernel` is that part of the stack, leaf first."""
        registers = {"sp": STACK, **registers}
        self.sample(
            kernel[0] if kernel else registers["pc"],
            mode=perfdata.KERNEL if kernel else perfdata.USER,
            callchain=[perfdata.CONTEXT_KERNEL, *kernel] if kernel else [],
            registers=[registers.get(name, 0) for name in self.machine.registers],
            user_stack=stack,
            pid=pid,
        )


def unwound(db):
    """Each sample's run-time addresses, leaf first, with its error."""
    address = "coalesce(f.rel_pc - m.exact_offset + m.start, f.rel_pc)"
    stacks = [[at % 2**64 for at in stack] for stack in db.stacks(address)]
    return list(zip(stacks, db.column("SELECT unwind_error FROM perf_sample")))


def sampling(binary, addresses):
    """A recording with one sample at each of a binary's ELF addresses."""
    base = 0x5500_0000_0000
    data = perfdata.PerfData(arch=None)
    Recording.load(data, binary, base)
    for address in addresses:
        data.sample(base + address)
    return data


def chains(db):
    """For each file, the inline chain at the ELF address of each of its frames."""
    sets = defaultdict(list)
    query = "SELECT symbol_set_id, name, source_file, line_number FROM stack_profile_symbol"
    for key, function, file, line in db.rows(query):
        sets[key].append(Link(function, file and os.path.normpath(file), line))
    found = defaultdict(dict)
    for name, offset, key in db.rows(
        """SELECT m.name, rel_pc, symbol_set_id FROM stack_profile_frame f
           JOIN stack_profile_mapping m ON m.id = f.mapping"""
    ):
        found[name][offset] = sets[key]
    result = {}
    for name, path in db.rows("SELECT mapping_name, path FROM symbol_file WHERE path NOT NULL"):
        path = name if os.path.isfile(name) else path
        if not os.path.isfile(path):  # The vdso
            continue
        segments = code_segments(path)
        result[path] = {
            offset - segment.offset + segment.address: chain
            for offset, chain in found[name].items()
            for segment in segments
            if 0 <= offset - segment.offset < segment.size
        }
    return result


def _symbolize(addresses, *command):
    text = run(*command, input="".join(f"{address:#x}\n" for address in addresses))
    found = {}
    for address, *lines in (part.splitlines() for part in re.split(r"(?m)^0x", text)[1:]):
        chain = found[int(address, 16)] = []
        for function, place in zip(lines[::2], lines[1::2]):
            file, line = re.match(r"(.*):(\d+|\?)", place).groups()
            file = os.path.normpath(file) if file not in ("??", "") else None
            line = int(line) if line not in "?0" else None
            chain.append(Link(None if function == "??" else function, file, line))
    return found


def addr2line(binary, addresses):
    return _symbolize(addresses, "addr2line", "-a", "-f", "-i", "-e", binary)


def llvm_symbolizer(binary, addresses, program="llvm-symbolizer"):
    options = ["-a", "-f", "-i", "--no-demangle", "--output-style=GNU"]
    return _symbolize(addresses, program, *options, f"--obj={binary}")


def agree(ours, theirs, starts):
    """Apart from what is not DWARF's to say. Where there are no lines the symbolizers still print a
    symbol. They may also name the outermost function by a clone, such as `f.cold`, or by any symbol
    at its address. `starts` has the addresses of each name."""
    ours, theirs = (chain if any(link.line for link in chain) else [] for chain in (ours, theirs))
    if not ours or not theirs:
        return ours == theirs
    first, second = (
        re.sub(r"(\.(\d+|[a-z_]+))+$", "", chain[-1].function or "") for chain in (ours, theirs)
    )
    same_function = first == second or starts[first] & starts[second]
    return same_function and ours[:-1] == theirs[:-1] and ours[-1][1:] == theirs[-1][1:]


def line_differences(binary, ours, llvm="llvm-symbolizer"):
    """The addresses whose chain neither symbolizer confirms, with the three answers."""
    starts = defaultdict(set)
    for name, code in symbols(debug_file(binary)).items():
        starts[name.split("@")[0]].add(code.start)

    def differing(addresses, theirs):
        return [at for at in addresses if not agree(ours[at], theirs[at], starts)]

    first = llvm_symbolizer(binary, ours, llvm)
    doubtful = differing(ours, first)
    second = addr2line(binary, doubtful)
    return {at: (ours[at], first[at], second[at]) for at in differing(doubtful, second)}


def stacks_beside_perf(db, trace, *options):
    """For each sample, our stack and `perf script`'s, from the leaf up. A frame is its file and its
    offset there, or None and its address if it is the kernel's or in no mapping."""
    addresses = (stack for stack, _ in unwound(db))
    ours = [
        [
            (None, address + (depth > 0)) if address >> 63 else (path, offset)
            for depth, (address, path, offset) in enumerate(zip(*stack))
        ]
        for stack in zip(addresses, db.stacks("m.name"), db.stacks("rel_pc"))
    ]
    theirs = [
        [
            (
                None if frame.address >> 63 or frame.path == "[unknown]" else frame.path,
                frame.address,
            )
            for frame in sample.frames
            if frame.address != END_OF_DUMP
        ]
        for sample in perf.script(trace, "--max-stack", 10000, *options)
    ]
    return list(zip(ours, theirs, strict=True))
