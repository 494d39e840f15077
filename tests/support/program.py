"""Builds a recording from stacks of function names.

program = Program(tmp_path)
program.run("main work leaf", period=5)     # outermost first
db = open_trace(program)
"""

from support.elf import Elf
from support.perfdata import PID, PerfData

TEXT, FUNCTION_SIZE, MAPPING_SIZE = 0x1000, 0x40, 0x1000000


class Program:
    """A frame is a name in the binary `app`, or (name, binary). A name of None has no symbol."""

    def __init__(self, folder):
        self.folder, self.data = folder, PerfData()
        self.binaries, self.mapped = {}, set()

    def path(self, binary="app"):
        return str(self.folder / binary)

    def run(self, stack, pid=PID, site=0, **sample):
        """One sample. Another `site` gives the same functions at other addresses."""
        frames = stack.split() if isinstance(stack, str) else stack
        addresses = [self._address(frame, pid) + 4 + site for frame in frames]
        self.data.sample(*reversed(addresses), pid=pid, **sample)
        return self

    def _address(self, frame, pid):
        name, binary = frame if isinstance(frame, tuple) else (frame, "app")
        functions = self.binaries.setdefault(binary, {})
        # Each process loads a binary at an address of its own.
        start = pid << 32 | list(self.binaries).index(binary) * MAPPING_SIZE
        if (pid, binary) not in self.mapped:
            self.mapped.add((pid, binary))
            self.data.mmap(self.path(binary), start, MAPPING_SIZE, pid=pid, time=0)
        return start + functions.setdefault(name, TEXT + len(functions) * FUNCTION_SIZE)

    def __bytes__(self):
        for binary, functions in self.binaries.items():
            elf = Elf().text(TEXT, len(functions) * FUNCTION_SIZE)
            for name, address in functions.items():
                if name is not None:
                    elf.symbol(name, address, FUNCTION_SIZE)
            elf.write(self.folder / binary)
        return bytes(self.data)
