"""Builds Java Flight Recorder chunks to a known answer. Chunks joined together are a recording.

chunk = Chunk()
chunk.sample(chunk.stack(("app/Main", "work", 12), ("app/Main", "main", 3)), time=10)
db = open_trace(chunk)
"""

import json
import re
import struct
from collections import defaultdict, namedtuple
from datetime import datetime
from decimal import Decimal

START = 1_700_000_000 * 10**9
HEADER_SIZE = 68
PRIMITIVES = ["boolean", "byte", "char", "short", "int", "long", "float", "double"]
STRING, THREAD, STACK = "java.lang.String", "java.lang.Thread", "jdk.types.StackTrace"
CLASS, METHOD, SYMBOL = "java.lang.Class", "jdk.types.Method", "jdk.types.Symbol"
FRAME, FRAME_TYPE = "jdk.types.StackFrame", "jdk.types.FrameType"

# `type` ends in * for the key of a constant, and then in [] for an array. `note` is an annotation.
Field = namedtuple("Field", "name type note", defaults=[None])
BYTES = ("DataAmount", "BYTES")
TIME = Field("startTime", "long", ("Timestamp", "TICKS"))
DURATION = Field("duration", "long", ("Timespan", "TICKS"))
USUAL = [TIME, DURATION, ("eventThread", THREAD + "*"), ("stackTrace", STACK + "*")]


class Raw(bytes):
    """A value that is written as it is."""


def number(value):
    value &= 2**64 - 1
    encoded = b""
    while value >= 0x80 and len(encoded) < 8:
        encoded += bytes([value & 0x7F | 0x80])
        value >>= 7
    return encoded + bytes([value])


def string(value):
    if not value:
        return b"\0" if value is None else b"\1"
    return b"\3" + number(len(value.encode())) + value.encode()


def counted(items):
    return number(len(items)) + b"".join(items)


def framed(body):
    """With its size before it, padded to four bytes as the JVM's is."""
    size = len(body) + 4
    return bytes(size >> 7 * i & 0x7F | 0x80 * (i < 3) for i in range(4)) + body


class Chunk:
    """Times are in ticks since `start`. Type ids count from `first_id`."""

    def __init__(self, start=START, ticks_per_second=10**9, first_id=2, first_key=1):
        self.start, self.ticks_per_second = start, ticks_per_second
        self.first_id, self.first_key = first_id, first_key
        self.types, self.pools, self.events = {}, {}, []
        for name in [*PRIMITIVES, STRING]:
            self.type(name)
        for name in (SYMBOL, FRAME_TYPE):
            self.type(name, ("string", STRING))
        self.type(CLASS, ("name", SYMBOL + "*"))
        symbols = [(name, SYMBOL + "*") for name in ("name", "descriptor")]
        self.type(METHOD, ("type", CLASS + "*"), *symbols)
        self.type(
            FRAME, ("method", METHOD + "*"), ("lineNumber", "int"), ("type", FRAME_TYPE + "*")
        )
        self.type(STACK, ("truncated", "boolean"), ("frames", FRAME + "[]"))
        ids = [(name, "long") for name in ("osThreadId", "javaThreadId")]
        self.type(THREAD, ("osName", STRING), ("javaName", STRING), *ids, ("virtual", "boolean"))
        self.type("jdk.ExecutionSample", TIME, ("sampledThread", THREAD + "*"), USUAL[-1])

    def type(self, name, *fields):
        self.types[name] = [Field(*field) for field in fields]
        for field in self.types[name]:
            if field.note:
                self.types.setdefault(f"jdk.jfr.{field.note[0]}", [])

    def id(self, name):
        return self.first_id + list(self.types).index(name)

    def encode(self, kind, value):
        if isinstance(value, Raw):
            return value
        if kind.endswith("[]"):
            return counted([self.encode(kind[:-2], item) for item in value])
        if kind.endswith("*") or kind in ("char", "short", "int", "long"):
            return number(value)
        if kind in PRIMITIVES:
            return struct.pack(">" + {"boolean": "?", "byte": "b"}.get(kind, kind[0]), value)
        if kind == STRING:
            return string(value)
        pairs = zip(self.types[kind], value, strict=True)
        return b"".join(self.encode(field.type, item) for field, item in pairs)

    def constant(self, kind, *values):
        """Returns its key."""
        pool = self.pools.setdefault(kind, {})
        encoded = self.encode(kind, values[0] if kind == STRING else values)
        return pool.setdefault(encoded, self.first_key + len(pool))

    def thread(self, name="main", os_id=100, java_id=1):
        return self.constant(THREAD, name and name[:15], name, os_id, java_id, not os_id)

    def method(self, holder, name, descriptor="()V"):
        symbols = [self.constant(SYMBOL, text) for text in (holder, name, descriptor)]
        return self.constant(METHOD, self.constant(CLASS, symbols[0]), *symbols[1:])

    def stack(self, *frames, truncated=False):
        """Each frame, innermost first, is (class, method, line [, type [, descriptor]])."""

        def frame(holder, name, line, how="Interpreted", descriptor="()V"):
            return self.method(holder, name, descriptor), line, self.constant(FRAME_TYPE, how)

        return self.constant(STACK, truncated, [frame(*given) for given in frames])

    def event(self, name, *values):
        self.events.append(framed(number(self.id(name)) + self.encode(name, values)))

    def sample(self, stack, time=0, thread=None):
        self.event("jdk.ExecutionSample", time, thread or self.thread(), stack)

    def metadata(self):
        strings = {}

        def element(tag, attributes, children=()):
            def index(text):
                return number(strings.setdefault(str(text), len(strings)))

            given = [index(key) + index(value) for key, value in attributes.items() if value]
            return index(tag) + counted(given) + counted(children)

        def field(name, kind, note):
            described = {"name": name, "class": self.id(kind.rstrip("*[]"))}
            described |= {"constantPool": "*" in kind and "true", "dimension": int("[" in kind)}
            note = note and {"class": self.id(f"jdk.jfr.{note[0]}"), "value": note[1]}
            return element("field", described, [element("annotation", note)] if note else [])

        def described(name):
            is_simple = name in (SYMBOL, FRAME_TYPE) and "true"
            attributes = {"name": name, "id": self.id(name), "simpleType": is_simple}
            return element("class", attributes, [field(*each) for each in self.types[name]])

        root = element("root", {}, [element("metadata", {}, [*map(described, self.types)])])
        return framed(bytes(4) + counted([*map(string, strings)]) + root)

    def checkpoint(self):
        pools = [
            number(self.id(kind)) + counted([number(key) + value for value, key in pool.items()])
            for kind, pool in self.pools.items()
        ]
        return framed(b"\1" + bytes(4) + counted(pools))

    def encoded(self, finished=True, described_first=False):
        """The JVM describes a chunk last, and async-profiler first."""
        events, metadata, checkpoint = b"".join(self.events), self.metadata(), self.checkpoint()
        body = metadata + checkpoint + events if described_first else events + checkpoint + metadata
        places = [
            HEADER_SIZE + at for at in (len(body), body.find(checkpoint), body.find(metadata))
        ]
        clock = [self.start, 10**9, 0, self.ticks_per_second]
        places = places if finished else [0, 0, 0]
        return struct.pack(">4sHH7qI", b"FLR\0", 2, 1, *places, *clock, 1) + body

    def __bytes__(self):
        return self.encoded()


def varied(**options):
    """A chunk with some of everything."""
    c = Chunk(**options)
    main, thread = ("app/Main", "main", 3), c.thread()
    inlined = c.stack(("app/Util", "add", 7, "Inlined"), ("app/Main", "work", 12, "JIT"), main)
    c.type("jdk.JVMInformation", TIME, ("javaArguments", STRING), ("pid", "long"))
    c.event("jdk.JVMInformation", 0, "app.Main --fast", 99)
    c.sample(inlined, time=30)
    c.sample(c.stack(("libc.so.6", "read", 0, "Native", "()L;"), main), time=10)
    c.sample(inlined, time=20, thread=c.thread("worker", 101, 2))
    c.type("jdk.JavaMonitorEnter", *USUAL, ("monitorClass", CLASS + "*"))
    c.event("jdk.JavaMonitorEnter", 40, 500, thread, c.stack(main), c.first_key)
    c.type("jdk.ObjectAllocationSample", TIME, *USUAL[2:], ("weight", "long", BYTES))
    c.event("jdk.ObjectAllocationSample", 50, thread, inlined, 4096)
    c.type("app.Note", TIME, ("text", STRING), ("ratios", "double[]"), ("share", "float"))
    c.event("app.Note", 60, Raw(b"\2" + number(c.constant(STRING, "é"))), [0.5, -1], 0.1)
    return c


# ---- What the JDK reads in a recording ----


def unix_ns(printed):
    whole, fraction, zone = re.fullmatch(r"([^.]*?)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)", printed).groups(
        ""
    )
    seconds = datetime.fromisoformat(whole + zone.replace("Z", "+00:00")).timestamp()
    return int(seconds) * 10**9 + int(fraction.ljust(9, "0"))


def duration_ns(printed):
    parts = re.fullmatch(r"PT(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?", printed).groups("0")
    return int(sum(Decimal(part) * unit for part, unit in zip(parts, (3600, 60, 1))) * 10**9)


def printed_frames(event):
    def described(frame):
        method = frame["method"]
        name = f"{method['type']['name'].replace('/', '.')}.{method['name']}"
        return name, frame["lineNumber"] if frame["lineNumber"] > 0 else None

    return [described(frame) for frame in (event.get("stackTrace") or {"frames": []})["frames"]]


def assert_agrees(db, printed):
    """Every event has the type, time, thread, stack, lines and plain fields that it has in
    `printed`, the output of `jfr print --json` with whole stacks."""
    theirs, ours = defaultdict(list), defaultdict(list)
    for event in json.loads(printed)["recording"]["events"]:
        theirs[event["type"]].append(event["values"])
    lines = """SELECT coalesce(s.name, f.name), s.line_number FROM callsite_frame c
               JOIN stack_profile_frame f ON f.id = c.frame_id
               LEFT JOIN stack_profile_symbol s USING (symbol_set_id)
               WHERE c.callsite_id = ? ORDER BY c.depth DESC, s.id"""
    for kind, *row in db.rows(
        """SELECT type, ts, dur, name, callsite_id, fields
           FROM event_record e LEFT JOIN thread USING (utid) ORDER BY ts, e.id"""
    ):
        ours[kind].append(row)
    assert {kind: len(ours[kind]) for kind in ours} == {kind: len(theirs[kind]) for kind in theirs}
    for kind, events in theirs.items():
        events.sort(key=lambda event: unix_ns(event["startTime"]))
        for event, (ts, dur, name, callsite, fields) in zip(events, ours[kind]):
            thread = event.get("sampledThread") or event.get("eventThread") or {}
            assert abs(ts - unix_ns(event["startTime"])) <= 1, kind
            assert abs((dur or 0) - duration_ns(event.get("duration", "PT"))) <= 1, kind
            assert name == (thread.get("javaName") or thread.get("osName")), kind
            # The JDK leaves out a frame whose method the file lacks. Ours has no name.
            frames = [frame for frame in db.rows(lines, callsite) if frame[0]]
            assert frames == printed_frames(event), kind
            for key, value in json.loads(fields).items():
                if isinstance(event[key], str) and not isinstance(value, str):
                    # A time, which the JDK spells out. The extremes mean unknown and forever.
                    if value is not None and 0 <= value < 2**63 - 1:
                        parse = duration_ns if event[key].startswith("PT") else unix_ns
                        assert abs(value - parse(event[key])) <= 1, (kind, key)
                elif not isinstance(event[key], (dict, list, float)):
                    assert value == event[key], (kind, key)
