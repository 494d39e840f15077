"""spe_record."""

import re
import shutil
from collections import Counter

import pytest

from support import hardware, perf, spe
from support.elf import EM_AARCH64, Elf
from support.hardware import BASE, OVERWRITE, PARTIAL, address_of
from support.spe import BRANCH, LOAD, STORE, SpeData, record

FIXTURE = hardware.FOLDER / "spe.data"
KERNEL = 0xFFFF800008000000
PCS = "SELECT instruction_address FROM spe_record ORDER BY id"
TIDS = "SELECT tid FROM spe_record s LEFT JOIN thread USING (utid) ORDER BY s.id"


def of(*records, **options):
    data = SpeData(**options)
    data.start_program()
    data.chunk(b"".join(records))
    return data


def test_perf_dumps_the_same_packets(open_trace):
    labels = {
        "instruction_address": r"PC (\w+)",
        "tid": r"CONTEXT (\w+)",
        "total_latency": r"LAT (\d+) TOT",
        "issue_latency": r"LAT (\d+) ISSUE",
        "translation_latency": r"LAT (\d+) XLAT",
        "data_virtual_address": r" VA (\w+)",
        "branch_target_address": r"TGT (\w+)",
        "data_source_raw": r"DATA-SOURCE (\d+)",
        "timestamp": r"TS (\d+)",
    }
    words = {
        "operation = 'LOAD'": " LD ",
        "operation = 'STORE'": " ST ",
        "operation = 'BRANCH'": " B COND",
        "retired": "RETIRED",
        "l1d_access": "L1D-ACCESS",
        "l1d_refill": "L1D-REFILL",
        "tlb_access": "TLB-ACCESS",
        "llc_access": "LLC-ACCESS",
        "llc_refill": "LLC-REFILL",
        "not_taken": "NOT-TAKEN",
    }
    dump = perf.run("report", "-f", "-D", "-i", FIXTURE, text=True).stdout
    theirs = []
    for packets in re.findall(r" PC .*? TS \d+", dump, re.DOTALL):
        found = (re.search(pattern, packets) for pattern in labels.values())
        numbers = [match and int(match[1], 0) for match in found]
        theirs.append((*numbers, *(word in packets for word in words.values())))
    assert len(theirs) == 200
    columns = ", ".join([*labels, *words])
    query = f"SELECT {columns} FROM spe_record s JOIN thread USING (utid) ORDER BY s.id"
    assert open_trace(FIXTURE).rows(query) == theirs


def test_perf_gives_the_same_times_and_names(open_trace, tmp_path):
    (tmp_path / "tmp/demo").mkdir(parents=True)
    shutil.copy(hardware.PROGRAM, tmp_path / "tmp/demo")
    data = SpeData(clock=(22, 167772160, 234))
    data.start_program()
    for cpu in range(3):
        samples = enumerate(spe.samples(30, seed=cpu))
        records = [record(**s, timestamp=10**9 + 30 * n + cpu) for n, s in samples]
        data.chunk(b"".join(records), cpu=cpu, time=10**11)
    trace = data.write(tmp_path / "perf.data")
    theirs = perf.script(trace, "--symfs", tmp_path, "--itrace=i1i")
    ours = open_trace(trace, symbols=tmp_path).rows(
        """SELECT ts, name FROM spe_record s
           JOIN stack_profile_frame f ON f.id = instruction_frame_id ORDER BY s.id"""
    )
    assert len(ours) == 90
    assert ours == sorted((sample.time, sample.frames[0].name) for sample in theirs)


@pytest.mark.parametrize("layout", [{}, {"order": ">"}, {"pipe": True}])
def test_every_packet(open_trace, layout):
    tagged = 0x3C00FFFF12345678
    load = {"latency": 300, "issue": 20, "translation": 7, "physical": 0x80001000, "source": 14}
    data = of(
        record(BASE, LOAD, events=0x31E, data=tagged, **load, timestamp=5000),
        record(KERNEL, STORE, level=2, data=KERNEL + 8, events=1 << 40, timestamp=6000),
        record(BASE + 4, BRANCH, target=BASE, more=spe.address(4, BASE + 64), timestamp=7000),
        record(BASE + 8, spe.SVE, timestamp=8000),
        record(BASE + 12, None, events=None),
        **layout,
    )
    db = open_trace(data)
    signed = KERNEL - 2**64
    assert db.rows(
        """SELECT ts, exception_level, operation, data_virtual_address, data_physical_address,
             total_latency, issue_latency, translation_latency, events_bitmask, data_source, cpu,
             instruction_address, branch_target_address, previous_branch_target_address
           FROM spe_record"""
    ) == [
        (
            5000,
            "EL0",
            "LOAD",
            0xFFFF12345678,
            0x80001000,
            300,
            20,
            7,
            0x31E,
            "DRAM",
            0,
            BASE,
            None,
            None,
        ),
        (6000, "EL2", "STORE", signed + 8, *[None] * 4, 1 << 40, None, 0, signed, None, None),
        (7000, "EL0", "BRANCH", *[None] * 5, 2, None, 0, BASE + 4, BASE, BASE + 64),
        (8000, "EL0", "SVE_VEC_OP", *[None] * 5, 2, None, 0, BASE + 8, None, None),
        (None, "EL0", *[None] * 6, 0, None, 0, BASE + 12, None, None),
    ]
    assert db.problems() == {}
    assert db.value("SELECT end_ts FROM trace_bounds") == 8000


def test_a_column_for_each_event(open_trace):
    names = """exception_gen retired l1d_access l1d_refill tlb_access tlb_refill not_taken mispred
        llc_access llc_refill remote_access alignment tme_transaction sve_partial_pred
        sve_empty_pred l2d_access l2d_refill cache_data_modified recently_fetched data_snooped
        streaming_sve_mode shared_resource"""
    bits = [*range(12), *range(16, 26)]
    db = open_trace(of(*(record(BASE, events=1 << bit) for bit in bits)))
    rows = db.rows(f"SELECT {', '.join(names.split())} FROM spe_record")
    assert rows == [tuple(bit == other for other in bits) for bit in bits]


def test_unknown_and_extended_packets_are_skipped_by_length(open_trace):
    # Their payloads would end the record if they were read as headers.
    unknown = [
        spe.address(6, 0x0101010101010101),
        spe.address(17, 0x7171717171717171),
        spe.counter(6, 0x0101),
        spe.counter(8, 0x0101),
        b"\x44\x01",
        b"\x66\x01\x01\x01\x01",
        b"\x28\x5c\x01\x01",
    ]
    long_header = b"\x20" + spe.counter(1, 44)
    db = open_trace(
        of(record(BASE, latency=9, more=bytes(3).join(unknown) + long_header), record(BASE + 4))
    )
    assert db.rows("SELECT instruction_address, total_latency, issue_latency FROM spe_record") == [
        (BASE, 9, 44),
        (BASE + 4, None, None),
    ]
    assert db.stat("spe_unknown_packet") == len(unknown)
    assert db.problems() == {}


def test_an_alignment_packet(open_trace):
    first = (record(BASE) + b"\x23\x00").ljust(32, b"\x01")
    db = open_trace(of(first, record(BASE + 4)))
    assert (db.column(PCS), db.problems()) == ([BASE, BASE + 4], {})


@pytest.mark.parametrize("size", [1, 7, 8, 50])
def test_records_span_buffers(open_trace, size):
    samples = list(spe.samples(20))
    stream = b"".join(record(**s, timestamp=n + 1) for n, s in enumerate(samples))
    data = SpeData()
    for at in range(0, len(stream), size):
        data.chunk(stream[at : at + size])
    db = open_trace(data)
    assert db.rows("SELECT ts, instruction_address, total_latency FROM spe_record") == [
        (n + 1, s["pc"], s["latency"]) for n, s in enumerate(samples)
    ]
    assert db.problems() == {}


def test_damage_loses_only_its_record(open_trace):
    bad = record(BASE + 4, more=b"\x07\xb0\x01\x01")
    db = open_trace(
        of(record(BASE), bad, record(BASE + 8)[:-1], record(BASE + 12), record(BASE)[:5])
    )
    assert db.column(PCS) == [BASE, BASE + 12]
    assert db.problems() == {"spe_damaged_record": 3}


def test_a_record_does_not_run_on_after_lost_bytes(open_trace):
    data = SpeData()
    data.chunk(record(BASE) + record(BASE + 4)[:12], PARTIAL)
    data.chunk((record(BASE + 8) + record(BASE + 12))[:24].rjust(32, b"\0"))
    data.aux(63, 1000)
    data.heads[0, 0] += 1000
    data.chunk(record(BASE + 16))
    db = open_trace(data)
    assert db.column(PCS) == [BASE, BASE + 8, BASE + 16]
    assert db.stat("spe_damaged_record") == 2


def test_snapshots_of_a_ring_buffer_give_each_record_once(open_trace):
    records = [record(BASE + 4 * n, timestamp=n + 1).ljust(64, b"\0") for n in range(7)]
    data = SpeData()
    for head, first in ((192, 0), (128, 3)):
        data.aux(head, 192, OVERWRITE)
        data.auxtrace(b"".join(records[first : first + 4]), head)
    db = open_trace(data)
    assert db.column("SELECT ts FROM spe_record") == list(range(1, 8))
    assert db.stat("spe_repeated_record") == 1


@pytest.mark.parametrize(
    "clock, counter, ts",
    [
        ((10, 40960, 7), 2**55 + 1, 40 * (2**55 + 1) + 7),
        ((10, 40960, 7, 2**40, 2**32 - 1, False), 5, 207),
        ((10, 40960, 7, 2**40 - 2, 2**32 - 1, True), 5, 40 * (2**40 + 5) + 7),
        (None, 5, None),
    ],
    ids=["short form", "long form", "short counter", "none"],
)
def test_time_conversion(open_trace, clock, counter, ts):
    db = open_trace(of(record(BASE, timestamp=counter), clock=clock))
    assert db.row("SELECT ts, timestamp FROM spe_record") == (ts, counter)
    assert db.stat("spe_no_time_conversion") == (clock is None)


def test_threads_come_from_context_packets_else_from_switches(open_trace):
    data = SpeData()
    data.itrace_start(5, time=100)
    data.switch(out=True, pid=5, time=200)
    data.switch(out=False, pid=6, time=210)
    data.switch(out=False, pid=7, time=220, cpu=1)
    guest_and_host = b"\x65\x09\0\0\0" + b"\x64\x01\0\0\0"
    records = [record(BASE, tid=None, timestamp=150), record(BASE, tid=None, timestamp=250)]
    records += [record(BASE, tid=8, timestamp=260), record(BASE, tid=None, more=guest_and_host)]
    data.chunk(b"".join(records))
    assert open_trace(data).column(TIDS) == [5, 6, 8, 9]


def test_per_thread_and_timeless(open_with_program):
    data = SpeData(timed=False, clock=None)
    data.start_program(300)
    data.chunk(record(address_of("sum"), tid=None), pid=300)
    db = open_with_program(data)
    assert db.column(TIDS) == [300]
    assert db.leaves(table="spe_record") == ["sum"]
    assert db.row("SELECT ts, cpu FROM spe_record") == (None, None)


def test_frames_are_of_the_mappings_at_that_time(open_trace, tmp_path):
    data = SpeData()
    data.kernel_mmap("[kernel.kallsyms]_text", KERNEL, 0x1000, KERNEL, time=0)
    for name, time in (("old", 100), ("new", 300)):
        elf = Elf(machine=EM_AARCH64).text(0x1000, 0x100).symbol(name, 0x1000, 0x100)
        data.mmap(elf.write(tmp_path / name), BASE, 0x1000, 0x1000, time=time)
    records = [record(BASE, timestamp=time) for time in (50, 200, 400)]
    data.chunk(b"".join(records) + record(KERNEL + 0x24, level=1, timestamp=500))
    (tmp_path / "kallsyms").write_text(f"{KERNEL:x} T _text\n{KERNEL + 0x20:x} T schedule\n")
    db = open_trace(data, kallsyms=tmp_path / "kallsyms")
    assert db.leaves(table="spe_record") == [None, "old", "new", "schedule"]


def test_jit_code_is_named(open_trace, tmp_path):
    (tmp_path / "perf-100.map").write_text("7000 100 compiled\n")
    data = SpeData()
    data.mmap("//anon", 0x7000, 0x1000)
    data.chunk(record(0x7010, timestamp=5000))
    assert open_trace(data).leaves(table="spe_record") == ["compiled"]


@pytest.mark.parametrize(
    "model, names",
    [
        (spe.NEOVERSE_N1, ["L1D", "L2", "PEER_CORE", "DRAM", "UNKNOWN"]),
        (spe.AMPERE_ONE, ["PEER_CORE", "L1D", "L2", "UNKNOWN", "UNKNOWN"]),
        (spe.HIP12, ["PEER_CORE", "DRAM", "REMOTE_DRAM", "UNKNOWN", "UNKNOWN"]),
        (spe.UNLISTED, [None] * 5),
    ],
)
def test_data_sources_by_model(open_trace, model, names):
    values = [0, 8, 9, 14, 0x1234]
    records = [record(BASE, LOAD, source=value) for value in values]
    for described in ({"cpu_id": model}, {"models": [model, spe.NEOVERSE_N1]}):
        db = open_trace(of(*records, **described))
        rows = db.rows("SELECT data_source, data_source_raw FROM spe_record")
        assert rows == list(zip(names, values))


def test_functions_rank_by_samples_and_by_latency(open_trace):
    counts, latencies = Counter(), Counter()
    for sample in [*spe.samples(100, seed=0), *spe.samples(100, seed=1)]:
        function = hardware.instructions()[sample["pc"]].function
        counts[function] += 1
        latencies[function] += sample["latency"]
    db = open_trace(FIXTURE)
    query = "SELECT name, self_weight FROM profile_function WHERE event = ?"
    assert db.rows(query, "arm_spe") == counts.most_common()
    assert db.rows(query, "arm_spe_latency") == latencies.most_common()
