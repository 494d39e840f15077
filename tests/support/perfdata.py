"""Builds perf.data files with known contents.

    data = PerfData()                       # or PerfData(order=">", pipe=True)
    data.event("cycles", sample_type=BASIC | ADDR)      # optional
    data.comm("app")
    data.mmap("/bin/app", 0x400000, 0x1000)
    data.sample(0x400010, 0x400200)         # leaf first
    data.round()
    db = open_trace(data)                   # or data.write(path), or bytes(data)

Every record takes pid=, tid=, time=, cpu= and event=. The pid defaults to PID and the tid to the
pid; a record without a time comes one microsecond after the latest so far.
"""

import struct
from dataclasses import dataclass, field

from support import zstd

PID = 100

# perf_event_attr.sample_type
IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID = (1 << n for n in range(10))
RAW, BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT, DATA_SRC = (1 << n for n in range(10, 16))
IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP = (1 << n for n in range(16, 22))
DATA_PAGE_SIZE, CODE_PAGE_SIZE, WEIGHT_STRUCT = (1 << n for n in range(22, 25))
BASIC = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CALLCHAIN

# perf_event_attr.read_format
READ_ENABLED, READ_RUNNING, READ_ID, READ_GROUP, READ_LOST = (1 << n for n in range(5))

# perf_event_attr.branch_sample_type
BRANCH_USER, BRANCH_ANY, BRANCH_CALL_STACK = 1 << 0, 1 << 3, 1 << 11
BRANCH_HW_INDEX, BRANCH_COUNTERS = 1 << 17, 1 << 19

# Positions of perf_event_attr's one-bit fields
ATTR_BITS = {
    "exclude_user": 4,
    "exclude_kernel": 5,
    "mmap": 8,
    "comm": 9,
    "freq": 10,
    "task": 13,
    "precise": 16,
    "sample_id_all": 18,
    "mmap2": 23,
    "comm_exec": 24,
    "use_clockid": 25,
    "context_switch": 26,
    "defer_callchain": 38,
    "defer_output": 39,
}
TYPE_HARDWARE, TYPE_SOFTWARE, TYPE_TRACEPOINT = 0, 1, 2
CLOCK_MONOTONIC = 1

# perf_event_header.misc
KERNEL, USER, HYPERVISOR, GUEST_KERNEL, GUEST_USER = 1, 2, 3, 4, 5
MISC_COMM_EXEC = MISC_FORK_EXEC = MISC_SWITCH_OUT = MISC_MMAP_DATA = 1 << 13
MISC_SWITCH_PREEMPT = MISC_MMAP_BUILD_ID = 1 << 14
MISC_BUILD_ID_SIZE = MISC_LOST_TO_FILTER = 1 << 15

# Markers inside a callchain
CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_USER_DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640

# Record types
RECORD_MMAP, RECORD_LOST, RECORD_COMM, RECORD_EXIT, RECORD_THROTTLE = 1, 2, 3, 4, 5
RECORD_FORK, RECORD_SAMPLE, RECORD_MMAP2, RECORD_AUX, RECORD_ITRACE_START = 7, 9, 10, 11, 12
RECORD_LOST_SAMPLES, RECORD_SWITCH, RECORD_SWITCH_CPU_WIDE, RECORD_KSYMBOL = 13, 14, 15, 17
RECORD_AUX_OUTPUT_HW_ID, RECORD_CALLCHAIN_DEFERRED = 21, 22
RECORD_ATTR, RECORD_TRACING_DATA, RECORD_BUILD_ID, RECORD_FINISHED_ROUND = 64, 66, 67, 68
RECORD_AUXTRACE_INFO, RECORD_AUXTRACE, RECORD_TIME_CONV, RECORD_FEATURE = 70, 71, 79, 80
RECORD_EVENT_TYPE, RECORD_COMPRESSED, RECORD_COMPRESSED2 = 65, 81, 83

# Feature sections
FEATURE_TRACING_DATA, FEATURE_BUILD_ID, FEATURE_HOSTNAME, FEATURE_OSRELEASE = 1, 2, 3, 4
FEATURE_VERSION, FEATURE_ARCH, FEATURE_NRCPUS, FEATURE_CPUDESC, FEATURE_CPUID = 5, 6, 7, 8, 9
FEATURE_CMDLINE, FEATURE_EVENT_DESC, FEATURE_PMU_MAPPINGS, FEATURE_AUXTRACE = 11, 12, 16, 18
FEATURE_COMPRESSED, FEATURE_SIMPLEPERF_FILE, FEATURE_SIMPLEPERF_META = 27, 128, 129
FEATURE_DIRECTORY, FEATURE_CLOCK_DATA, FEATURE_SIMPLEPERF_FILE2 = 24, 29, 132

MAGIC = int.from_bytes(b"PERFILE2", "little")
FILE_HEADER_SIZE, PIPE_HEADER_SIZE = 104, 16
PROT_READ_EXECUTE, MAP_PRIVATE = 5, 2
REGS_ABI_64 = 2
KERNEL_PID = -1


def encode(text):
    return text if isinstance(text, bytes) else str(text).encode()


def padded(data, alignment=8):
    return data + bytes(-len(data) % alignment)


def c_string(text, alignment=8):
    return padded(encode(text) + b"\0", alignment)


@dataclass
class Event:
    """A perf_event_attr, with its name and ids. A `freq` replaces the period."""

    name: str
    ids: list
    type: int = TYPE_SOFTWARE
    config: int = 0
    period: int = 1000
    freq: int = 0
    sample_type: int = BASIC
    read_format: int = 0
    branch_sample_type: int = 0
    regs_user: int = 0
    stack_user: int = 0
    regs_intr: int = 0
    config1: int = 0
    config2: int = 0
    clockid: int = CLOCK_MONOTONIC  # None: perf's own clock
    sample_id_all: bool = True
    flags: list = field(default_factory=list)  # more names from ATTR_BITS


class PerfData:
    """`records` holds each record's bytes and `features` each section's: tests may edit both."""

    def __init__(self, order="<", pipe=False, attr_size=128, arch="x86_64", word_bits=64):
        self.order, self.pipe, self.attr_size, self.word_bits = order, pipe, attr_size, word_bits
        self.events, self.records, self.features, self.build_ids = [], [], {}, []
        self.now = 0
        self.text_feature(FEATURE_HOSTNAME, "recorder")
        if arch:
            self.text_feature(FEATURE_ARCH, arch)

    def pack(self, layout, *values):
        """struct.pack in the file's byte order."""
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *(value % 2**64 for value in values))

    def bit_fields(self, fields):
        """A word of C bit fields, each (position, width, value). Big-endian compilers fill it from
        the top."""
        word = 0
        for position, width, value in fields:
            word |= value << (position if self.order == "<" else 64 - position - width)
        return self.words(word)

    # Events and features

    def event(self, name="cpu-clock", ids=None, **attributes):
        """Adds an Event. The first one is the default of every record."""
        ids = [10 * (len(self.events) + 1)] if ids is None else ids
        self.events.append(Event(name, ids, **attributes))
        return self.events[-1]

    def string(self, text):
        data = c_string(text, 64)
        return self.pack("I", len(data)) + data

    def text_feature(self, feature, text):
        self.features[feature] = self.string(text)

    def cmdline(self, *words):
        self.features[FEATURE_CMDLINE] = self.pack("I", len(words)) + b"".join(
            map(self.string, words)
        )

    def build_id(self, path, build_id, mode=USER, sized=True):
        """Lists a binary's build id (hex). Older recorders, not `sized`, only pad it."""
        raw = bytes.fromhex(build_id)
        body = self.pack("i20sB3x", KERNEL_PID, raw, len(raw) if sized else 0) + c_string(path, 64)
        misc = mode | (MISC_BUILD_ID_SIZE if sized else 0)
        self.build_ids.append(self.encode_record(RECORD_BUILD_ID if self.pipe else 0, body, misc))

    # Records

    def encode_record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def record(self, kind, body=b"", misc=0, payload=b""):
        """Any record. The payload follows it and is not counted in its size."""
        self.records.append(self.encode_record(kind, body, misc) + payload)

    def kernel_record(self, kind, body, misc=0, **where):
        """Any record that ends with the event's sample id."""
        event, fields = self._identify(**where)
        if event.sample_id_all:
            body += self._select(event, fields, TID, TIME, ID, STREAM_ID, CPU, IDENTIFIER)
        self.record(kind, body, misc)

    def round(self):
        self.record(RECORD_FINISHED_ROUND)

    def comm(self, name, pid=PID, tid=None, exec=False, **where):
        body = self._task(pid, tid) + c_string(name)
        misc = MISC_COMM_EXEC if exec else 0
        self.kernel_record(RECORD_COMM, body, misc, pid=pid, tid=tid, **where)

    def fork(self, pid, tid=None, parent=PID, parent_tid=None, synthesized=False, **where):
        """A new process, or with pid == parent a new thread."""
        misc = MISC_FORK_EXEC if synthesized else 0
        self._task_record(RECORD_FORK, misc, pid, tid, parent, parent_tid, **where)

    def exit(self, pid=PID, tid=None, parent=1, **where):
        self._task_record(RECORD_EXIT, 0, pid, tid, parent, None, **where)

    def mmap(
        self,
        path,
        start,
        size,
        offset=0,
        pid=PID,
        tid=None,
        mode=USER,
        version=2,
        prot=PROT_READ_EXECUTE,
        build_id=None,
        **where,
    ):
        body = self._task(pid, tid) + self.words(start, size, offset)
        if version == 2:
            raw = bytes.fromhex(build_id or "")
            body += self.pack("B3x20sII", len(raw), raw, prot, MAP_PRIVATE)
        kind = RECORD_MMAP2 if version == 2 else RECORD_MMAP
        misc = mode | (MISC_MMAP_BUILD_ID if build_id else 0)
        self.kernel_record(kind, body + c_string(path), misc, pid=pid, tid=tid, **where)

    def kernel_mmap(self, path, start, size, offset=0, **where):
        """The kernel (`[kernel.kallsyms]_text`, with offset = start) or a module."""
        self.mmap(path, start, size, offset, KERNEL_PID, 0, KERNEL, version=1, **where)

    def lost(self, count, **where):
        event = where.get("event") or self._default_event()
        self.kernel_record(RECORD_LOST, self.words(event.ids[0], count), **where)

    def lost_samples(self, count, filtered=False, **where):
        misc = MISC_LOST_TO_FILTER if filtered else 0
        self.kernel_record(RECORD_LOST_SAMPLES, self.words(count), misc, **where)

    def switch(self, out, preempt=False, other=None, **where):
        """`other`, the (pid, tid) switched to or from, makes it the CPU-wide form."""
        misc = (MISC_SWITCH_OUT if out else 0) | (MISC_SWITCH_PREEMPT if preempt else 0)
        kind = RECORD_SWITCH_CPU_WIDE if other else RECORD_SWITCH
        self.kernel_record(kind, self._task(*other) if other else b"", misc, **where)

    def deferred_callchain(self, cookie, stack, **where):
        body = self.words(cookie, len(stack), *stack)
        self.kernel_record(RECORD_CALLCHAIN_DEFERRED, body, USER, **where)

    def itrace_start(self, pid=PID, tid=None, **where):
        self.kernel_record(RECORD_ITRACE_START, self._task(pid, tid), pid=pid, tid=tid, **where)

    def aux(self, offset, size, flags=0, **where):
        self.kernel_record(RECORD_AUX, self.words(offset, size, flags), **where)

    def aux_hardware_id(self, hardware_id, **where):
        self.kernel_record(RECORD_AUX_OUTPUT_HW_ID, self.words(hardware_id), **where)

    def auxtrace_info(self, kind, private=()):
        self.record(RECORD_AUXTRACE_INFO, self.pack("I4x", kind) + self.words(*private))

    def auxtrace(self, data, offset=0, reference=0, index=0, tid=-1, cpu=0):
        data = padded(data)
        body = self.words(len(data), offset, reference) + self.pack("Iii4x", index, tid, cpu)
        self.record(RECORD_AUXTRACE, body, payload=data)

    def time_conv(self, shift, multiplier, zero, cycles=None, mask=0, short_counter=False):
        """`cycles` makes it the long form."""
        body = self.words(shift, multiplier, zero)
        if cycles is not None:
            body += self.words(cycles, mask) + self.pack("BB6x", 1, short_counter)
        self.record(RECORD_TIME_CONV, body)

    def sample(
        self,
        *stack,
        mode=USER,
        callchain=None,
        period=1,
        address=0,
        counters=(),
        raw=b"",
        branches=(),
        registers=None,
        user_stack=b"",
        weight=0,
        data_source=0,
        aux=b"",
        **where,
    ):
        """Writes the fields that the event asks for.

        stack       addresses, leaf first; `callchain` replaces the chain made from them
        counters    (id, value) pairs
        branches    (from, to) or (from, to, mispredicted, cycles), newest first
        registers   the values of the event's `regs_user`, lowest bit first; None for no ABI
        """
        event, fields = self._identify(**where)
        if callchain is None:
            callchain = [CONTEXT_KERNEL if mode == KERNEL else CONTEXT_USER, *stack]
        raw += bytes(-(len(raw) + 4) % 8)
        dump = user_stack.ljust(event.stack_user, b"\0") if user_stack else b""
        fields.update(
            {
                IP: self.words(stack[0] if stack else 0),
                ADDR: self.words(address),
                PERIOD: self.words(period),
                CALLCHAIN: self.words(len(callchain), *callchain),
            }
        )
        order = [IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD, READ, CALLCHAIN]
        if event.sample_type & ~BASIC:
            # Fields that no table shows hold distinct values, so that a misread cannot pass.
            later = {
                RAW: self.pack("I", len(raw)) + raw,
                BRANCH_STACK: self._branches(event, branches),
                REGS_USER: self.words(REGS_ABI_64, *registers) if registers else self.words(0),
                STACK_USER: self.words(len(padded(dump)))
                + (padded(dump) + self.words(len(user_stack)) if dump else b""),
                WEIGHT: self.words(weight),
                WEIGHT_STRUCT: self.words(weight | 0x71 << 32 | 0x72 << 48),
                DATA_SRC: self.words(data_source),
                TRANSACTION: self.words(0x73),
                REGS_INTR: self.words(REGS_ABI_64, *[0x74] * bin(event.regs_intr).count("1")),
                PHYS_ADDR: self.words(0x75),
                CGROUP: self.words(0x76),
                DATA_PAGE_SIZE: self.words(0x1000),
                CODE_PAGE_SIZE: self.words(0x200000),
                AUX: self.words(len(padded(aux))) + padded(aux),
            }
            fields.update({READ: self._counters(event, counters), **later})
            order += later
        self.record(RECORD_SAMPLE, self._select(event, fields, *order), mode)

    def compress(self, kind=RECORD_COMPRESSED, chunk=30000):
        """Turns the records so far into one zstd stream, flushed every `chunk` bytes wherever that
        falls, with one record per flush."""
        plain = b"".join(self.records)
        self.records = []
        for piece in zstd.stream([plain[at : at + chunk] for at in range(0, len(plain), chunk)]):
            sized = kind == RECORD_COMPRESSED2
            self.record(kind, self.words(len(piece)) + padded(piece) if sized else piece)
        zstd_type, level, ratio, buffer_size = 1, 1, 2, 1 << 20
        self.features[FEATURE_COMPRESSED] = self.pack("5I", 0, zstd_type, level, ratio, buffer_size)

    # The whole file

    def __bytes__(self):
        return self.encode()

    def write(self, path, **options):
        path.write_bytes(self.encode(**options))
        return path

    def encode(self, finished=True):
        """Not `finished`: as a running or killed recorder leaves it, with data size 0."""
        self._default_event()
        features = {FEATURE_EVENT_DESC: self._event_descriptions(), **self.features}
        if self.pipe:
            return self._encode_pipe(features)
        if self.build_ids:
            features.setdefault(FEATURE_BUILD_ID, b"".join(self.build_ids))
        features = {number: data for number, data in features.items() if data is not None}
        ids = attrs = b""
        for event in self.events:
            attrs += self._attr(event) + self.words(FILE_HEADER_SIZE + len(ids), 8 * len(event.ids))
            ids += self.words(*event.ids)
        data = b"".join(self.records)
        attrs_at = FILE_HEADER_SIZE + len(ids)
        data_at = attrs_at + len(attrs)
        header = self.words(MAGIC, FILE_HEADER_SIZE, self.attr_size + 16, attrs_at, len(attrs))
        header += self.words(data_at, len(data) if finished else 0, 0, 0) + self._bitmap(features)
        tail = self._feature_sections(features, data_at + len(data)) if finished else b""
        return header + ids + attrs + data + tail

    def _encode_pipe(self, features):
        parts = [self.words(MAGIC, PIPE_HEADER_SIZE)]
        for event in self.events:
            body = self._attr(event) + self.words(*event.ids)
            parts.append(self.encode_record(RECORD_ATTR, body))
        for number, data in sorted(features.items()):
            if data is not None:
                parts.append(self.encode_record(RECORD_FEATURE, self.words(number) + padded(data)))
        return b"".join(parts + self.build_ids + self.records)

    def _bitmap(self, features):
        bits, width = sum(1 << number for number in features), self.word_bits
        words = [bits >> at & (1 << width) - 1 for at in range(0, 256, width)]
        return self.pack(f"{len(words)}{'Q' if width == 64 else 'I'}", *words)

    def _feature_sections(self, features, table_at):
        table = sections = b""
        for _, data in sorted(features.items()):
            table += self.words(table_at + 16 * len(features) + len(sections), len(data))
            sections += data
        return table + sections

    def _attr(self, event):
        switches = {
            "freq": event.freq,
            "sample_id_all": event.sample_id_all,
            "use_clockid": event.clockid is not None,
        }
        names = [name for name, on in switches.items() if on] + event.flags
        attr = self.pack("II", event.type, self.attr_size)
        attr += self.words(event.config, event.freq or event.period)
        attr += self.words(event.sample_type, event.read_format)
        attr += self.bit_fields((ATTR_BITS[name], 1, 1) for name in names)
        attr += self.words(0, event.config1, event.config2, event.branch_sample_type)
        attr += self.pack("QIi", event.regs_user, event.stack_user, event.clockid or 0)
        attr += self.words(event.regs_intr)
        return attr.ljust(self.attr_size, b"\0")[: self.attr_size]

    def _event_descriptions(self):
        data = self.pack("II", len(self.events), self.attr_size)
        for event in self.events:
            data += self._attr(event) + self.pack("I", len(event.ids))
            data += self.string(event.name) + self.words(*event.ids)
        return data

    def _default_event(self):
        return self.events[0] if self.events else self.event()

    def _task(self, pid, tid):
        return self.pack("ii", pid, pid if tid is None else tid)

    def _tick(self, time):
        time = self.now + 1000 if time is None else time
        self.now = max(self.now, time)
        return time

    def _task_record(self, kind, misc, pid, tid, parent, parent_tid, time=None, **where):
        time, tid = self._tick(time), pid if tid is None else tid
        parent_tid = parent if parent_tid is None else parent_tid
        body = self.pack("iiiiQ", pid, parent, tid, parent_tid, time)
        self.kernel_record(kind, body, misc, pid=pid, tid=tid, time=time, **where)

    def _identify(self, pid=PID, tid=None, time=None, cpu=0, event=None, id=None):
        event = event or self._default_event()
        identifier = self.words(id if id is not None else event.ids[0] if event.ids else 0)
        return event, {
            TID: self._task(pid, tid),
            TIME: self.words(self._tick(time)),
            CPU: self.pack("i4x", cpu),
            ID: identifier,
            STREAM_ID: identifier,
            IDENTIFIER: identifier,
        }

    @staticmethod
    def _select(event, fields, *order):
        return b"".join(fields[bit] for bit in order if event.sample_type & bit)

    def _counters(self, event, counters):
        def optional(*pairs):
            return [value for bit, value in pairs if event.read_format & bit]

        times = optional((READ_ENABLED, 0x61), (READ_RUNNING, 0x62))
        values = [[value, *optional((READ_ID, id), (READ_LOST, 0))] for id, value in counters]
        if event.read_format & READ_GROUP:
            return self.words(len(values), *times, *(word for value in values for word in value))
        first = values[0] if values else [0, *optional((READ_ID, 0), (READ_LOST, 0))]
        return self.words(first[0], *times, *first[1:])

    def _branches(self, event, branches):
        data = self.words(len(branches))
        if event.branch_sample_type & BRANCH_HW_INDEX:
            data += self.words(0x63)
        for branch in branches:
            source, target, missed, cycles = (*branch, 0, 0)[:4]
            data += self.words(source, target)
            data += self.bit_fields([(0, 1, missed), (1, 1, not missed), (4, 16, cycles)])
        if event.branch_sample_type & BRANCH_COUNTERS:
            data += self.words(*[0x64] * len(branches))
        return data
