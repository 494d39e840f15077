"""perf_sample.fields."""

import json
import random
import struct
from collections import Counter

import pytest

from support import perf, perfdata
from support.db import create_statement, shell
from support.perfdata import FEATURE_EVENT_DESC, PerfData
from support.tracing import Tracepoints, location

FIELDS = [
    ("char comm[8]", 8, 1),
    ("unsigned long address", 8, 0),
    ("s64 delta", 8, 1),
    ("__data_loc char[] path", 4, 1),
    ("__data_loc u16[] ports", 4, 0),
    ("unsigned int count", 4, 0),
    ("int error", 4, 1),
    ("u32 pair[2]", 8, 0),
    ("u8 mac[3]", 3, 0),
    ("bool flag", 1, 0),
]
LAYOUT = "8sQqIIIi2I3BB2H8s"
VALUES = [b"app\0junk", 0x7F00_0000_1234, -5, location(64, 7), location(60, 4), 2**32 - 1, -2]
VALUES += [7, 70000, 65, 0, 255, 1, 80, 443, b"/a/b.c"]
EXPECTED = {
    "comm": "app",
    "address": 0x7F00_0000_1234,
    "delta": -5,
    "path": "/a/b.c",
    "ports": [80, 443],
    "count": 2**32 - 1,
    "error": -2,
    "pair": [7, 70000],
    "mac": [65, 0, 255],
    "flag": 1,
}
PRINTED = (
    '"comm=%s address=%lu delta=%lld path=%s count=%u error=%d pair=%u,%u mac=%u,%u,%u flag=%d", '
    "REC->comm, REC->address, REC->delta, __get_str(path), REC->count, REC->error, "
    "REC->pair[0], REC->pair[1], REC->mac[0], REC->mac[1], REC->mac[2], REC->flag"
)


def one_event(**options):
    recording = Tracepoints(**options)
    recording.hit(recording.add("demo:all", FIELDS, PRINTED), LAYOUT, *VALUES)
    return recording


def fields(db):
    return [text and json.loads(text) for text in db.column("SELECT fields FROM perf_sample")]


def perf_traces(path):
    done = perf.run("script", "-f", "-i", path, "-F", "trace:trace", text=True)
    assert done.returncode == 0, done.stderr
    return [line.strip() for line in done.stdout.splitlines()]


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("order", "<>")
def test_every_kind_of_field(open_trace, order, pipe):
    (ours,) = fields(open_trace(one_event(order=order, pipe=pipe)))
    assert list(ours.items()) == list(EXPECTED.items())


@pytest.mark.parametrize("pipe", [False, True])
def test_perf_script_shows_the_same_values(open_trace, tmp_path, pipe):
    path = tmp_path / "perf.data"
    path.write_bytes(bytes(one_event(pipe=pipe)))
    (ours,) = fields(open_trace(path))
    (theirs,) = perf_traces(path)
    del ours["ports"]  # A print format cannot index a dynamic array.
    assert theirs.split() == [
        f"{name}={','.join(map(str, value)) if isinstance(value, list) else value}"
        for name, value in ours.items()
    ]


@pytest.mark.parametrize(
    ("field", "layout", "values", "expected"),
    [
        (("__rel_loc char[] x", 4, 0), "I2x4s", [location(2, 4), b"rel"], "rel"),
        (("__rel_loc char x[]", 4, 0), "I4s", [location(0, 4), b"rel"], "rel"),
        (("__data_loc char[] x", 4, 0), "I", [location(12, 0)], ""),
        (("__data_loc unsigned long[] x", 4, 0), "I2Q", [location(12, 16), 1, 2], [1, 2]),
        (("__data_loc int[] x", 4, 1), "I2i", [location(12, 8), -1, 2], [-1, 2]),
        (("__data_loc cpumask_t x", 4, 0), "I2B", [location(12, 2), 3, 0], [3, 0]),
        (("char x[4]", 4, 0), "4s4s", [b"full", b"next"], "full"),
        (("char x[8]", 8, 0), "8s", [b'"\\\n\xff'], '"\\\n\ufffd'),
        (("char x[3 + 1]", 4, 0), "4s", [b"sum"], "sum"),
        (("char x[]", 0, 0), "8s", [b"rest"], "rest"),
        (("char x", 1, 1), "b", [-3], -3),
        (("unsigned char x[2]", 2, 0), "2B", [200, 0], [200, 0]),
        (("u8 x[2 * 2]", 4, 0), "4B", [1, 2, 3, 4], [1, 2, 3, 4]),
        (("u8 x[(int)sizeof(struct cap)]", 2, 0), "2B", [1, 2], [1, 2]),
        (("u32 x[BANDS]", 8, 0), "2I", [1, 2], [1, 2]),
        (("pid_t x[2]", 8, 1), "2i", [-1, 2], [-1, 2]),
        (("struct point x", 3, 0), "3B", [1, 2, 3], [1, 2, 3]),
        (("const char *const * x", 8, 0), "Q", [16], 16),
        (("const char __attribute__((user)) * x", 8, 0), "Q", [16], 16),
        (('void __attribute__((btf_type_tag("user"))) * x', 8, 0), "Q", [16], 16),
        (("void * x", 8, 0), "Q", [0xFFFF_FFFF_8100_0001], -0x7EFF_FFFF),
        (("char x[200]", 200, 0), "4s", [b"cut"], None),
        (("__data_loc char[] x", 4, 0), "I", [location(12, 500)], None),
        (("__data_loc char[] x", 4, 0), "I", [location(500, 0)], None),
    ],
)
def test_one_field(open_trace, field, layout, values, expected):
    recording = Tracepoints()
    recording.hit(recording.add("demo:one", [field]), layout, *values)
    assert fields(open_trace(recording)) == [{"x": expected}]


def test_longs_of_a_32_bit_kernel(open_trace):
    recording = Tracepoints(long_size=4)
    event = recording.add("demo:one", [("__data_loc unsigned long[] x", 4, 0)])
    recording.hit(event, "3I", location(12, 8), 1, 2)
    assert fields(open_trace(recording)) == [{"x": [1, 2]}]


def test_other_samples_have_no_fields(open_trace):
    data = PerfData()
    data.sample(0x1000)
    assert fields(open_trace(data)) == [None]


def test_the_format_names_an_event_that_the_file_does_not(open_trace):
    recording = one_event()
    recording.data.features[FEATURE_EVENT_DESC] = None
    assert open_trace(recording).column("SELECT name FROM perf_event") == ["demo:all"]


def quietly(path):
    """The fields through the shell, which shows anything printed and, when sanitized, leaks."""
    done = shell(create_statement(path), "SELECT coalesce(fields, 'null') FROM perf_sample")
    assert done.stderr == ""
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]]


def test_a_damaged_format_costs_only_its_own_event(tmp_path):
    recording, chance = one_event(), random.Random(1)
    pieces = [bytes([byte]) for byte in b"[]();:*\"'\n\t \0\1\x80/<-9x"] + [b"__attribute__(("]
    size = len(recording.formats[0][1])
    for number in range(size + 1500):
        recording.hit(recording.add("demo:all", FIELDS, PRINTED), LAYOUT, *VALUES)
        text = bytearray(recording.formats[-1][1])
        if number < size:
            del text[number:]
        for _ in range(0 if number < size else chance.randint(1, 3)):
            at = chance.randrange(text.find(b"format:"), len(text))
            text[at : at + chance.randrange(3)] = chance.choice(pieces)
        recording.formats[-1][1] = bytes(text)
    (tmp_path / "perf.data").write_bytes(bytes(recording))
    whole, *damaged = quietly(tmp_path / "perf.data")
    assert whole == EXPECTED
    assert len(damaged) == size + 1500
    assert {json.dumps(cut) for cut in damaged[:size]} == {"null", json.dumps(EXPECTED)}


def test_a_print_format_is_never_evaluated(tmp_path):
    recording = Tracepoints()
    for printed in ['"%d", 1 / 0', '"%d", ' + "(" * 200_000, '"%s", __print_flags(']:
        recording.hit(recording.add("demo:one", [("int x", 4, 1)], printed), "i", 5)
    (tmp_path / "perf.data").write_bytes(bytes(recording))
    assert quietly(tmp_path / "perf.data") == [{"x": 5}] * 3


def test_tracing_data_cut_anywhere_loses_no_sample(open_trace):
    recording = one_event()
    whole = recording.tracing_data()
    format_end = len(whole) - 16
    for size in [*range(0, len(whole), 13), format_end]:
        db = open_trace(recording.encode(whole[:size]))
        assert fields(db) == [EXPECTED if size >= format_end else None]
        db.close()


def test_a_uprobe_equals_perf_script(corpus, open_trace):
    path = corpus / "linux-perf/probe.data.stream"
    address = open_trace(path).value("SELECT fields ->> '__probe_ip' FROM perf_sample")
    assert perf_traces(path) == [f"({address:x})"]


def transplanted(path):
    """A file's formats and raw records in a recording that any perf reads.

    In these files a sample has six words before its raw record, which starts with its format's id.
    """
    content, recording, events = path.read_bytes(), Tracepoints(), {}
    start, size = struct.unpack_from("<2Q", content, 40)
    at = start
    while at < start + size:
        kind, _, length = struct.unpack_from("<IHH", content, at)
        if kind == perfdata.RECORD_SAMPLE:
            raw_size, config = struct.unpack_from("<IH", content, at + 56)
            if config not in events and b"\nID: %d\n" % config in content:
                events[config] = recording.event(f"event:{config}", config)
            if config in events:
                raw = content[at + 60 : at + 60 + raw_size]
                recording.data.sample(0x1000, event=events[config], raw=raw)
        at += length
    return recording.encode(content[content.index(b"\x17\x08Dtracing") :] + bytes(16))


PRINT_FIELDS = """import json
def trace_unhandled(name, context, fields, sample):
    print(json.dumps({k: v for k, v in fields.items() if not k.startswith("common_")}))
"""


@pytest.mark.parametrize(
    "name",
    [
        "linux-perf/user_events.perf.data",
        "simpleperf/perf_with_tracepoint_event.data",
        "simpleperf/perf_with_tracepoint_event_dynamic_field.data",
    ],
)
def test_real_records_equal_perf_scripts_fields(corpus, open_trace, tmp_path, name):
    def unsigned(field):
        """perf prints the s32 `dfd` with its sign, but hands a script only its 32 bits."""
        key, value = field
        return key, value % 2 ** (32 if key == "dfd" else 64) if isinstance(value, int) else value

    def counted(samples):
        return Counter(tuple(map(unsigned, sample.items())) for sample in samples if sample)

    (tmp_path / "perf.data").write_bytes(transplanted(corpus / name))
    (tmp_path / "fields.py").write_text(PRINT_FIELDS)
    done = perf.run("script", "-f", "-s", "./fields.py", cwd=tmp_path, text=True)
    assert done.returncode == 0 and done.stdout, done.stderr
    theirs = counted(map(json.loads, done.stdout.splitlines()))
    assert counted(fields(open_trace(corpus / name))) == theirs


def test_simpleperf_switches_name_the_sampled_thread(corpus, open_trace):
    db = open_trace(corpus / "simpleperf/perf_with_tracepoint_event.data")
    rows = db.rows(
        """SELECT DISTINCT fields ->> 'prev_comm', fields ->> 'prev_pid' = tid
           FROM perf_sample JOIN thread USING (utid) WHERE fields IS NOT NULL"""
    )
    assert rows == [("sleep", 1)]


def test_simpleperf_dynamic_strings_are_the_paths_in_the_file(corpus, open_trace):
    path = corpus / "simpleperf/perf_with_tracepoint_event_dynamic_field.data"
    names = [sample["name"] for sample in fields(open_trace(path))]
    assert len(names) == 10
    assert (names[0], names[-1]) == ("perf.data", "/lib/modules")
    assert all(name.encode() + b"\0" in path.read_bytes() for name in names)


def test_every_user_event_has_fields(corpus, open_trace):
    db = open_trace(corpus / "linux-perf/user_events.perf.data")
    assert db.row("SELECT count(*), count(fields) FROM perf_sample") == (539, 539)
    # The task that one switch brings onto a CPU is the one that the next takes off.
    follows = db.column(
        """SELECT fields ->> 'prev_pid' = lag(fields ->> 'next_pid')
             OVER (PARTITION BY cpu ORDER BY ts)
           FROM perf_sample WHERE fields ->> 'prev_pid' IS NOT NULL"""
    )
    assert set(follows) == {None, 1}
