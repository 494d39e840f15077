"""Builds recordings of tracepoints.

recording = Tracepoints()
event = recording.add("sched:wakeup", [("char comm[16]", 16, 0), ("int pid", 4, 1)])
recording.hit(event, "16si", b"app", 7)
db = open_trace(recording)
"""

from support import perfdata
from support.perfdata import PerfData, encode

# Each field is (declaration, size, signed).
COMMON = [
    ("unsigned short common_type", 2, 0),
    ("unsigned char common_flags", 1, 0),
    ("unsigned char common_preempt_count", 1, 0),
    ("int common_pid", 4, 1),
]
COMMON_SIZE = 8

HEADER_PAGE = b"""\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;
\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;
\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;
\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;
"""


def field_lines(fields, offset):
    lines = ""
    for declaration, size, signed in fields:
        lines += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n"
        offset += size
    return lines + "\n"


def location(offset, size):
    """The value of a __data_loc or __rel_loc field."""
    return size << 16 | offset


class Tracepoints:
    """`formats` holds each event's [system, text], for tests to edit."""

    def __init__(self, long_size=8, **options):
        self.data, self.long_size, self.formats = PerfData(**options), long_size, []

    def add(self, name, fields, printed='""'):
        """The fields lie one after the other, without padding."""
        system, short_name = name.split(":")
        config = 300 + len(self.formats)
        text = f"name: {short_name}\nID: {config}\nformat:\n{field_lines(COMMON, 0)}"
        text += f"{field_lines(fields, COMMON_SIZE)}print fmt: {printed}\n"
        self.formats.append([system, encode(text)])
        return self.event(name, config)

    def event(self, name, config):
        sample_type = perfdata.BASIC & ~perfdata.CALLCHAIN | perfdata.RAW
        return self.data.event(
            name, type=perfdata.TYPE_TRACEPOINT, config=config, sample_type=sample_type
        )

    def hit(self, event, layout, *values):
        raw = self.data.pack("HBBi" + layout, event.config, 0, 0, perfdata.PID, *values)
        self.data.sample(0x1000, event=event, raw=raw)

    def tracing_data(self):
        pack = self.data.pack

        def sized(content):
            return pack("Q", len(content)) + content

        big_endian, page_size, ftrace_formats = self.data.order == ">", 4096, 0
        data = b"\x17\x08\x44tracing0.6\0" + pack("BBI", big_endian, self.long_size, page_size)
        data += b"header_page\0" + sized(HEADER_PAGE) + b"header_event\0" + sized(b"")
        data += pack("II", ftrace_formats, len(self.formats))
        for system, text in self.formats:
            data += encode(system) + b"\0" + pack("I", 1) + sized(text)
        return data + pack("IIQ", 0, 0, 0)  # No kallsyms, printk formats or saved command lines

    def encode(self, tracing_data):
        data = self.data
        if not data.pipe:
            data.features[perfdata.FEATURE_TRACING_DATA] = tracing_data
            return bytes(data)
        payload, samples = perfdata.padded(tracing_data), data.records
        header = data.encode_record(perfdata.RECORD_TRACING_DATA, data.pack("I4x", len(payload)))
        data.records = [header + payload, *samples]
        whole, data.records = bytes(data), samples
        return whole

    def __bytes__(self):
        return self.encode(self.tracing_data())
