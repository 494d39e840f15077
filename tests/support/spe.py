"""Writes Arm SPE records, and perf.data around them.

data = SpeData()
data.start_program()
data.chunk(record(address_of("sum"), LOAD, latency=30, timestamp=5000))
"""

import random
import struct

from support.hardware import PMU_TYPE, HardwareData, run
from support.perfdata import FEATURE_CPUID, PID

INFO_TYPE = 4
NEOVERSE_N1, AMPERE_ONE, HIP12, UNLISTED = 0x413FD0C1, 0xC00FAC40, 0x480FD060, 0x510F8000
# Class and subclass
OTHER, SVE, LOAD, STORE, BRANCH = (0, 0), (0, 0x28), (1, 0), (1, 1), (2, 1)
END = b"\x01"
ADDRESS_BITS = (1 << 56) - 1


def address(index, payload):
    return _indexed(0xB0, index) + struct.pack("<Q", payload)


def counter(index, value):
    return _indexed(0x98, index) + struct.pack("<H", value)


def timestamp_packet(value):
    return struct.pack("<BQ", 0x71, value)


def _indexed(header, index):
    """Indexes from 8 on need the two-byte header."""
    return (bytes([0x20 | index >> 3]) if index >= 8 else b"") + bytes([header | index & 7])


def _sized(header, value):
    power = next(power for power in range(4) if value < 1 << (8 << power))
    return bytes([header | power << 4]) + value.to_bytes(1 << power, "little")


def record(
    pc,
    operation=OTHER,
    level=0,
    tid=PID,
    events=2,
    latency=None,
    issue=None,
    translation=None,
    data=None,
    physical=None,
    target=None,
    source=None,
    more=b"",
    timestamp=None,
):
    """A packet for each field that is not None. `more` comes before the last one."""

    def code_address(value):
        return 1 << 63 | level << 61 | value & ADDRESS_BITS

    fields = [
        (pc, lambda value: address(0, code_address(value))),
        (tid, lambda value: struct.pack("<BI", 0x64, value)),
        (operation, lambda value: bytes([0x48 | value[0], value[1]])),
        (events, lambda value: _sized(0x42, value)),
        (issue, lambda value: counter(1, value)),
        (latency, lambda value: counter(0, value)),
        (data, lambda value: address(2, value)),
        (translation, lambda value: counter(2, value)),
        (physical, lambda value: address(3, 1 << 63 | value)),
        (target, lambda value: address(1, code_address(value))),
        (source, lambda value: _sized(0x43, value)),
    ]
    last = END if timestamp is None else timestamp_packet(timestamp)
    return b"".join(encode(value) for value, encode in fields if value is not None) + more + last


def samples(count, seed=1):
    """The arguments of record(), but for the timestamp, for instructions of a run."""
    chance = random.Random(seed)
    for block in run(count, seed):
        sampled = chance.choice(block.instructions)
        fields = {"pc": sampled.address, "latency": chance.randint(4, 12), "issue": 3}
        if sampled.mnemonic[:2] in ("ld", "st"):
            fields.update(operation=STORE, events=0x16, translation=1)
            fields["data"] = 0xFFFF90000000 + 8 * chance.randrange(1 << 20)
            if sampled.mnemonic[:2] == "ld":
                source, events, latency = chance.choice(
                    [(0, 0x16, 6), (8, 0x1E, 20), (14, 0x31E, 300)]
                )
                fields.update(operation=LOAD, source=source, events=events)
                fields["latency"] += latency
        elif sampled is block.instructions[-1]:
            fields.update(operation=BRANCH, target=block.next, events=2 if block.taken else 0x42)
        yield fields


class SpeData(HardwareData):
    """With `models`, a MIDR for each CPU, the description is of version 2. By default a timestamp
    is the time itself."""

    def __init__(self, cpu_id=NEOVERSE_N1, models=None, clock=(0, 1, 0), **options):
        super().__init__("arm_spe_0//", **options)
        if cpu_id:
            self.text_feature(FEATURE_CPUID, f"0x{cpu_id:016x}")
        if clock:
            self.time_conv(*clock)
        words = [2, 4, PMU_TYPE, len(models)] if models else [PMU_TYPE, self.timed]
        for cpu, midr in enumerate(models or ()):
            words += [0x1010101010101010, cpu, 3, midr, PMU_TYPE, 1024]
        self.auxtrace_info(INFO_TYPE, words)
