"""etm_v4_element and etm_v4_instruction, against the path that a trace was written from."""

import itertools
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support import etm, hardware, perf
from support.etm import SYNC, TRACE_ON, EtmData, atoms, context, frames, packets, source_of
from support.hardware import BASE, RAW, address_of, run

RANGES = """SELECT start_address, end_address, instruction_count, last_taken, function_name
            FROM etm_v4_element WHERE element_type = 'INSTR_RANGE'"""
MAIN, SUM = "main", "sum"


def ranges_of(blocks):
    return [
        (body[0].address, body[-1].address + 4, len(body), taken, body[0].function)
        for body, taken, _ in blocks
    ]


def started(**options):
    data = EtmData(**options)
    data.start_program()
    data.itrace_start()
    return data


def raw(content, **options):
    data = started(**options)
    data.chunk(content, RAW)
    return data


def at(function, **who):
    return SYNC + TRACE_ON + context(address_of(function), **who)


@pytest.mark.parametrize("name", ["etm.data", "ete.data"])
def test_perf_sees_the_same_branches(open_trace, tmp_path, name):
    (tmp_path / "tmp/demo").mkdir(parents=True)
    shutil.copy(hardware.PROGRAM, tmp_path / "tmp/demo")
    trace = hardware.FOLDER / name
    options = ["--symfs", tmp_path, "--itrace=b", "-F", "tid,ip,addr"]
    done = perf.run("script", "-f", "-i", trace, *options, text=True)
    if not done.stdout and b"opencsd" not in subprocess.check_output(["ldd", shutil.which("perf")]):
        pytest.skip("this perf was built without OpenCSD")
    assert done.returncode == 0, done.stderr
    lines = [line.replace("=>", "").split() for line in done.stdout.splitlines()]
    theirs = [(int(tid), int(source, 16), int(target, 16)) for tid, source, target in lines]

    db = open_trace(trace)
    for tid in (100, 200):
        blocks = run(300, seed=tid)
        of_thread = f" AND utid = (SELECT utid FROM thread WHERE tid = {tid})"
        assert db.rows(RANGES + of_thread) == ranges_of(blocks)
        ours = db.rows(
            f"""SELECT context_id, end_address - 4, next_address FROM etm_v4_element
                WHERE last_taken AND last_type GLOB 'BR*' AND next_address {of_thread}"""
        )
        # perf also lists where tracing starts and stops, and barriers and system calls.
        branches = {
            b.instructions[-1].address
            for b in blocks
            if b.instructions[-1].mnemonic not in ("isb", "svc")
        }
        assert ours == [row for row in theirs if row[0] == tid and row[1] in branches and row[2]]
        assert len(ours) > 200


@pytest.mark.parametrize("unit", [etm.ETM4, etm.ETE])
@pytest.mark.parametrize("layout", [{}, {"order": ">"}, {"pipe": True}])
def test_framed_and_raw_decode_alike(open_with_program, unit, layout):
    blocks = run(9000)
    data = started(units=[unit], **layout)
    data.chunk(packets(blocks), RAW)
    data.chunk(frames((source_of(0), packets(blocks))))
    db = open_with_program(data)
    both = [db.rows("SELECT * FROM etm_v4_element WHERE trace_id = ?", id) for id in (0, 1)]
    assert [row[1:] for row in both[0]] == [row[1:] for row in both[1]]
    assert db.rows(RANGES + " AND trace_id = 1") == ranges_of(blocks)
    assert db.column(
        "SELECT next_address FROM etm_v4_element WHERE trace_id = 0 AND instruction_count"
    ) == [block.next for block in blocks[:-1]] + [None]


def test_instructions_are_those_of_the_disassembly(open_with_program):
    blocks = run(400)
    kinds = dict.fromkeys(["b", "bl", *hardware.CONDITIONAL], "BR")
    kinds.update(blr="BR_INDIRECT", ret="BR_INDIRECT", isb="ISB")
    sub_kinds = {"bl": "BR_LINK", "blr": "BR_LINK", "ret": "V8_RET"}
    expected = [
        (index, i.address, i.opcode, kinds.get(i.mnemonic, "OTHER"), i.target)
        + (i.mnemonic in hardware.CONDITIONAL, i.mnemonic in ("bl", "blr"))
        + (sub_kinds.get(i.mnemonic, "NONE"),)
        for block in blocks
        for index, i in enumerate(block.instructions)
    ]
    assert {row[1] for row in expected} == set(hardware.instructions())
    db = open_with_program(raw(packets(blocks)))
    assert [row[2:] for row in db.rows("SELECT * FROM etm_v4_instruction")] == expected


def test_joins_and_seeks_give_the_rows_of_a_scan(open_with_program):
    data = started()
    for seed in (1, 2):
        data.chunk(packets(run(3000, seed)), RAW)
    db = open_with_program(data)
    assert dict(
        db.rows(
            """SELECT function_name, count(*) FROM etm_v4_element
               JOIN etm_v4_instruction USING (trace_id, element_index) GROUP BY 1"""
        )
    ) == Counter(i.function for n in (1, 2) for b in run(3000, n) for i in b.instructions)
    for table in ("etm_v4_element", "etm_v4_instruction"):
        everything = db.rows(f"SELECT trace_id, element_index, rowid, * FROM {table}")
        for key in [(1, 2500), (1, 2500), (1, 2499), (1, 3), (0, 3), (0, 9999), (0, 2000), (2, 0)]:
            assert db.rows(
                f"""SELECT trace_id, element_index, rowid, * FROM {table}
                    WHERE trace_id = ? AND element_index = ?""",
                *key,
            ) == [row for row in everything if row[:2] == key]


def bytes_read_by_this_process():
    return int(Path("/proc/self/io").read_text().split()[1])


@pytest.mark.parametrize("tables", itertools.permutations(["etm_v4_element", "etm_v4_instruction"]))
def test_a_join_decodes_once_for_each_table(open_with_program, tables):
    blocks, unmapped = run(1000), (etm.address(0x1000) + atoms(True)) * 1000
    content = (packets(blocks) + unmapped) * 5
    db = open_with_program(raw(content))
    query = "SELECT count(*) FROM {} CROSS JOIN {} USING (trace_id, element_index)"
    assert db.value("SELECT count(*) FROM etm_v4_element WHERE element_type = 'ADDR_NACC'") == 5000
    before = bytes_read_by_this_process()
    assert db.value(query.format(*tables)) == 5 * sum(len(b.instructions) for b in blocks)
    assert bytes_read_by_this_process() - before < 3 * len(content)


def test_each_kind_of_element(open_with_program):
    start = address_of(SUM)
    content = (
        at(SUM) + etm.timestamp(0x1234) + atoms(True) + etm.exception(etm.INTERRUPT, start + 12)
    )
    db = open_with_program(
        raw(content + etm.OVERFLOW + SYNC, config=etm.CONTEXT_ID | etm.TIMESTAMPS)
    )
    assert db.rows(
        """SELECT trace_index, element_type, timestamp, exception_level, context_id, isa,
             start_address, end_address, exception_number, detail FROM etm_v4_element"""
    ) == [
        (0, "NO_SYNC", None, None, None, None, None, None, None, "START"),
        (14, "TRACE_ON", None, None, None, None, None, None, None, "NORMAL"),
        (15, "PE_CONTEXT", None, 0, 100, "AARCH64", None, None, None, None),
        (29, "TIMESTAMP", 0x1234, 0, 100, None, None, None, None, None),
        (39, "INSTR_RANGE", None, 0, 100, "AARCH64", start, start + 24, None, None),
        (40, "INSTR_RANGE", None, 0, 100, "AARCH64", start + 4, start + 12, None, None),
        (40, "EXCEPTION", None, 0, 100, None, None, start + 12, 14, None),
        (51, "NO_SYNC", None, 0, 100, None, None, None, None, "OVERFLOW"),
        (67, "EO_TRACE", None, 0, 100, None, None, None, None, None),
    ]


def test_cycle_counts(open_with_program):
    info = bytes(11) + b"\x80" + b"\x01\x09\x01\x10"  # Counting, with a threshold of 16
    content = info + context(address_of(SUM)) + atoms(True) + b"\x0e\x05" + atoms(True)
    db = open_with_program(raw(content, config=etm.CONTEXT_ID | etm.CYCLE_COUNTS))
    rows = db.rows("SELECT element_type, cycle_count FROM etm_v4_element WHERE cycle_count")
    assert rows == [("CYCLE_COUNT", 21)]


def test_ete_source_addresses_give_whole_blocks(open_with_program):
    start = address_of(SUM)
    db = open_with_program(raw(at(SUM) + etm.source_address(start + 28), units=[etm.ETE]))
    assert db.rows(RANGES) == [(start, start + 24, 6, 0, SUM), (start + 24, start + 32, 2, 1, SUM)]


def test_speculation_is_resolved(open_with_program):
    cancel, mispredict, commit = b"\x2e\x01", b"\x30", b"\x2d\x02"
    content = at(SUM) + atoms(True, True, True) + cancel + mispredict + commit
    db = open_with_program(raw(content, speculation=8))
    assert [row[2:4] for row in db.rows(RANGES)] == [(6, 1), (5, 0)]


def test_the_return_stack_stands_in_for_addresses(open_with_program):
    content = at(MAIN) + atoms(True, False, True, True)
    db = open_with_program(raw(content, config=etm.CONTEXT_ID | etm.RETURN_STACK))
    assert [row[4] for row in db.rows(RANGES)] == [MAIN, SUM, SUM, MAIN]


@pytest.mark.parametrize("then", [atoms(True), etm.exception(etm.INTERRUPT, BASE)])
def test_a_return_that_the_return_stack_does_not_have(open_with_program, then):
    """As when the call was in a binary that is missing."""
    content = at("scramble") + atoms(True) + then + bytes([0x70] * 16) + at(SUM) + atoms(True)
    db = open_with_program(raw(content, config=etm.CONTEXT_ID | etm.RETURN_STACK))
    assert [row[4] for row in db.rows(RANGES)] == ["scramble", SUM]
    reasons = db.column("SELECT detail FROM etm_v4_element WHERE element_type = 'NO_SYNC'")
    assert reasons == ["START", "BAD_PACKET"]


def test_speculation_from_before_the_trace_began(open_with_program):
    three_uncertain = bytes(11) + b"\x80" + b"\x01\x04\x03"
    cancel_two, commit_three = b"\x2e\x02", b"\x2d\x03"
    content = three_uncertain + atoms(True) + cancel_two
    content += context(address_of(SUM)) + atoms(True, True) + commit_three
    db = open_with_program(raw(content, speculation=8))
    assert [row[2:4] for row in db.rows(RANGES)] == [(6, 1)]


def test_a_branch_that_is_certain_cannot_be_mispredicted(open_with_program):
    cancel_two_and_mispredict = b"\x2f\x02"
    content = at(SUM) + atoms(True) + etm.address(BASE) + atoms(True, True)
    db = open_with_program(raw(content + cancel_two_and_mispredict, speculation=2))
    assert [row[2:4] for row in db.rows(RANGES)] == [(6, 1)]
    assert db.value("SELECT count(*) FROM etm_v4_element WHERE detail = 'BAD_PACKET'") == 1


def test_per_thread_and_timeless(open_with_program):
    data = EtmData(timed=False, config=0)
    data.start_program(300)
    data.itrace_start(300)
    first, second = run(50, seed=1), run(60, seed=2)
    pieces = [(source_of(cpu), packets(path, tid=None)) for cpu, path in enumerate((first, second))]
    data.chunk(frames(*pieces), pid=300)
    data.exit(300)
    db = open_with_program(data)
    assert db.rows(RANGES) == ranges_of(first + second)
    assert db.rows(
        "SELECT configuration_id, s.start_ts, tid FROM etm_v4_session s JOIN thread USING (utid)"
    ) == [(0, None, 300), (1, None, 300)]


def test_ids_assigned_at_run_time_and_no_start_record(open_with_program):
    data = EtmData(version=2, sources=[1 << 31, 1 << 31])
    data.start_program()
    data.aux_hardware_id(5, cpu=1)
    data.chunk(frames((5, packets(run(40)))), cpu=1)
    assert open_with_program(data).rows(RANGES) == ranges_of(run(40))


@pytest.mark.parametrize(
    "damage, reason",
    [
        (etm.RESERVED + b"\x9d\xf7\xf7", "BAD_PACKET"),
        (b"\x06\x05\x2d\x01", "BAD_PACKET"),  # An exception without its address, then a commit
        (b"\xaf\xf7", "BAD_PACKET"),  # So too a Q packet
        (etm.timestamp(1) * 9000, "BAD_PACKET"),
        (etm.OVERFLOW + b"\x9d\xf7", "OVERFLOW"),
    ],
    ids=["reserved", "exception", "q", "endless", "overflow"],
)
def test_decoding_resumes_at_the_next_sync(open_with_program, damage, reason):
    before, after = run(30, seed=1), run(30, seed=2)
    db = open_with_program(raw(b"\xf7\x9d\x00" + packets(before) + damage + packets(after)))
    assert db.rows(RANGES) == ranges_of(before + after)
    reasons = db.column("SELECT detail FROM etm_v4_element WHERE element_type = 'NO_SYNC'")
    assert reasons == ["START", reason]


@pytest.mark.parametrize("framed", [False, True])
def test_decoding_resumes_after_lost_and_truncated_data(open_with_program, framed):
    paths = [run(30, seed) for seed in range(4)]
    pieces = [frames((source_of(0), p)) if framed else p for p in map(packets, paths)]
    first, lost, third, cut = (bytes(-len(piece) % 16) + piece for piece in pieces)
    content, resumed = first + lost + third + cut, len(first) + 32
    data = started()
    data.aux(0, len(content), hardware.TRUNCATED | (0 if framed else RAW))
    data.auxtrace(first)
    data.auxtrace(content[resumed : len(first + lost + third) + 16], resumed)
    db = open_with_program(data)
    assert db.rows(RANGES) == ranges_of(paths[0] + paths[2])
    assert db.stat("aux_truncated") == 1
    assert db.stat("aux_missing_bytes") == 32 + len(cut) - 16


def test_a_barrier_drops_the_packet_that_it_cuts(open_with_program):
    before, after, source = run(30, seed=1), run(30, seed=2), source_of(0)
    data = started()
    cut = frames((source, packets(before) + b"\x9d\x01"))
    data.chunk(cut + etm.BARRIER + frames((source, b"\xf7" * 9 + packets(after))))
    db = open_with_program(data)
    assert db.rows(RANGES) == ranges_of(before + after)
    assert db.value("SELECT count(*) FROM etm_v4_element WHERE detail = 'BARRIER'") == 1


def test_a_configuration_that_opencsd_refuses(open_with_program):
    conditional_instructions = 7 << 8
    db = open_with_program(raw(packets(run(5)), config=conditional_instructions))
    assert db.rows("SELECT element_type, detail FROM etm_v4_element") == [
        ("NO_SYNC", "UNSUPPORTED_CONFIGURATION")
    ]


def test_a_missing_binary_gives_no_access_elements(open_trace):
    db = open_trace(raw(at(SUM) + atoms(True, True)))
    assert db.rows(
        """SELECT element_type, start_address, m.name FROM etm_v4_element
           JOIN stack_profile_mapping m ON m.id = mapping_id"""
    ) == [("ADDR_NACC", address_of(SUM), "/tmp/demo/program")]
    assert db.rows("SELECT mapping_name, path FROM symbol_file") == [("/tmp/demo/program", None)]
    assert db.rows("SELECT * FROM etm_v4_instruction") == []


def test_a_trace_does_not_inherit_from_the_one_decoded_before(open_with_program):
    data = started()
    data.chunk(at(SUM, tid=555) + atoms(True) + context(address_of(SUM)) + atoms(True), RAW)
    interrupted = SYNC + etm.exception(etm.INTERRUPT, BASE + 0x250)
    data.chunk(interrupted + at(SUM, tid=None) + atoms(True), RAW)
    query = "SELECT * FROM etm_v4_element WHERE trace_id = 1"
    alone = open_with_program(data).rows(query)
    db = open_with_program(data)
    assert db.rows("SELECT * FROM etm_v4_element")[-len(alone) :] == alone
    start = address_of(SUM)
    assert db.rows(RANGES + " AND context_id IS NULL") == [(start, start + 24, 6, 1, SUM)]
