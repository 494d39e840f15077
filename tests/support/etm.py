"""Writes ETMv4 and ETE packets, CoreSight frames, and perf.data around them.

data = EtmData()
data.start_program()
data.itrace_start()
data.chunk(frames((source_of(0), packets(run(100)))))
"""

from support.hardware import INDIRECT, PMU_TYPE, HardwareData
from support.perfdata import PID

INFO_TYPE = 3
ETM3, ETM4, ETE = (0x0101010101010101 * byte for byte in (0x30, 0x40, 0x50))
# TRCCONFIGR
CYCLE_COUNTS, CONTEXT_ID, VMID, TIMESTAMPS, RETURN_STACK, VMID_IS_CONTEXT = (
    1 << bit for bit in (4, 6, 7, 11, 12, 15)
)
# The event's config
EVENT_CONTEXT_ID, EVENT_TIMESTAMPS = 1 << 14, 1 << 28

SYNC = bytes(11) + b"\x80" + b"\x01\x00"  # Alignment, then trace info
TRACE_ON, OVERFLOW, RESERVED = b"\x04", b"\x00\x05", b"\x08"
BARRIER = b"\xff\xff\xff\x7f" * 4
SYSTEM_CALL, INTERRUPT = 2, 14


def source_of(cpu):
    """The trace id that older kernels give a CPU."""
    return 0x10 + 2 * cpu


def _address_bytes(to, thumb=False):
    low = [to >> 1 & 0x7F, to >> 8 & 0xFF] if thumb else [to >> 2 & 0x7F, to >> 9 & 0x7F]
    return bytes(low) + (to >> 16).to_bytes(6, "little")


def address(to, thumb=False):
    return bytes([0x9D + thumb]) + _address_bytes(to, thumb)


def source_address(of):
    """ETE: the branch there was taken, and those before it were not."""
    return b"\xb8" + _address_bytes(of)


def context(to, tid=PID, level=0, vmid=None, bits=64, thumb=False):
    """An address with the context that it lies in."""
    ids = b"".join(id.to_bytes(4, "little") for id in (vmid, tid) if id is not None)
    info = level | (bits == 64) << 4 | 0x20 | (vmid is not None) << 6 | (tid is not None) << 7
    return bytes([0x85 + thumb]) + _address_bytes(to, thumb) + bytes([info]) + ids


def atoms(*taken):
    """Whether each branch was taken, up to three to a packet."""
    groups = [taken[at : at + 3] for at in range(0, len(taken), 3)]
    headers = {1: 0xF6, 2: 0xD8, 3: 0xF8}
    return bytes(headers[len(g)] | sum(bit << at for at, bit in enumerate(g)) for g in groups)


def timestamp(value):
    return bytes([2, *(value >> 7 * at & 0x7F | 0x80 for at in range(8)), value >> 56])


def exception(number, returns_to):
    return bytes([0x06, number << 1 | 1]) + address(returns_to)


def packets(blocks, clock=None, **who):
    """User space's trace of the blocks. `clock` is an iterator of timestamps."""

    def resume(at):
        return TRACE_ON + context(at, **who) + (timestamp(next(clock)) if clock else b"")

    parts, waiting = [SYNC, resume(blocks[0].instructions[0].address)], []
    for block in blocks:
        mnemonic = block.instructions[-1].mnemonic
        if mnemonic == "svc":
            parts += [atoms(*waiting), exception(SYSTEM_CALL, block.next), resume(block.next)]
            waiting = []
        elif mnemonic in INDIRECT:
            parts += [atoms(*waiting, True), address(block.next)]
            waiting = []
        else:
            waiting.append(block.taken)
    return b"".join(parts) + atoms(*waiting)


def frames(*pieces):
    """Frames that hold each (trace id, bytes) in turn. With None for an id, none is written."""
    items = [(id, byte) for id, content in pieces for byte in content]
    out, current, at = bytearray(), None, 0
    while at < len(items):
        frame = bytearray(16)
        for pair in range(8):
            (id, byte), (next_id, next_byte) = (items[at : at + 2] + [(0, 0)] * 2)[:2]
            last = pair == 7
            if id != current:
                frame[2 * pair], odd, current = id << 1 | 1, byte, id
                at += not last
            elif next_id != current and not last:  # A change that takes effect a byte later
                frame[2 * pair], odd, current = next_id << 1 | 1, byte, next_id
                frame[15] |= 1 << pair
                at += 1
            else:
                frame[2 * pair], odd = byte & 0xFE, next_byte
                frame[15] |= (byte & 1) << pair
                at += 1 if last else 2
            if not last:
                frame[2 * pair + 1] = odd
        out += frame
    return bytes(out)


class EtmData(HardwareData):
    """`units` has each CPU's magic number. Without `sources`, CPUs have the fixed trace ids."""

    def __init__(
        self,
        units=(ETM4, ETM4),
        version=1,
        config=CONTEXT_ID,
        sources=None,
        speculation=0,
        system_counter=False,
        **options,
    ):
        event = EVENT_CONTEXT_ID * bool(config & CONTEXT_ID)
        event |= EVENT_TIMESTAMPS * bool(config & TIMESTAMPS)
        super().__init__("cs_etm//u", event, cpus=len(units), **options)
        words = [version, PMU_TYPE << 32 | len(units), 0]
        for cpu, magic in enumerate(units):
            source = sources[cpu] if sources else source_of(cpu)
            idr1 = 0x4100FFF0 if magic == ETE else 0x4100F422
            parameters = [config, source, 0x28000EA1, idr1, 0x20001088, speculation, 0xCC]
            if magic == ETE:
                parameters.append(0x47705A13)
            if system_counter:
                parameters.append(1)
            if magic == ETM3:
                parameters = [0, source, 0, 0]
            words += [magic, cpu, *([len(parameters)] if version else []), *parameters]
        self.auxtrace_info(INFO_TYPE, words)
