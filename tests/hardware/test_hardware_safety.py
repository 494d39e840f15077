"""Damaged traces, concurrent decoding and interruption."""

import contextlib
import os
import random
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import db, etm, hardware, spe
from support.hardware import RAW

TOTAL = "SELECT sum(instruction_count) FROM etm_v4_element"
# Headers of the packets that change the decoder's state, and pieces of such packets
SPICE = [
    bytes([header]) for header in b"\x00\x01\x04\x06\x0a\x2d\x2e\x30\x34\x38\x81\x90\xac\xb0\xf7"
]


def damaged(content, chance):
    content = bytearray(content)
    for _ in range(len(content) // 30):
        at = chance.randrange(len(content))
        patch = chance.choice([chance.choice(SPICE), chance.randbytes(2), etm.SYNC, b""])
        content[at : at + chance.randrange(3)] = patch
    return bytes(content)


def shuffled(chance):
    """Sound packets in an order that no hardware emits."""

    def place():
        return chance.choice(list(hardware.instructions()))

    kinds = [
        lambda: etm.address(place()),
        lambda: etm.context(place()),
        lambda: etm.source_address(place()),
        lambda: etm.exception(chance.choice([0, 2, 24]), place()),
        lambda: etm.timestamp(chance.randrange(1 << 40)),
        lambda: bytes([chance.randrange(0x2D, 0x30), chance.randrange(4)]),  # Commit, cancel
        lambda: bytes([chance.randrange(0x30, 0x40)]),  # Mispredict
        lambda: chance.choice(SPICE),
    ]
    chosen = [*chance.sample(kinds, 3), lambda: etm.atoms(True, chance.random() < 0.5)]
    return b"".join(
        chance.choice(chosen)() if n % 15 else etm.SYNC + etm.context(place()) for n in range(90)
    )


def recording(contents, **options):
    data = etm.EtmData(**options)
    data.start_program()
    data.itrace_start()
    for content in contents:
        data.chunk(content, RAW)
    return data


def instructions_in(blocks):
    return sum(len(block.instructions) for block in blocks)


@pytest.mark.parametrize("speculation", [0, 4])
@pytest.mark.parametrize("config", [0, etm.RETURN_STACK | etm.CYCLE_COUNTS])
@pytest.mark.parametrize("unit", [etm.ETM4, etm.ETE])
def test_damaged_packets_decode_the_same_in_any_order(open_with_program, unit, config, speculation):
    chance = random.Random(unit + config + speculation)
    clean = etm.packets(hardware.run(40)) * 5
    contents = [damaged(clean, chance) if n % 2 else shuffled(chance) for n in range(150)]
    options = {"units": [unit], "config": etm.CONTEXT_ID | config, "speculation": speculation}
    connection = open_with_program(recording(contents, **options))
    query = "SELECT * FROM etm_v4_element WHERE trace_id = ?"
    forwards = [connection.rows(query, id) for id in range(150)]
    assert [connection.rows(query, id) for id in reversed(range(150))] == forwards[::-1]
    assert {rows[-1][3] for rows in forwards} == {"EO_TRACE"}
    assert connection.value("SELECT count(*) FROM etm_v4_instruction") == connection.value(
        TOTAL + " WHERE element_type = 'INSTR_RANGE'"
    )


@pytest.mark.parametrize("seed", range(5))
def test_noise_costs_spe_only_the_records_beside_it(open_trace, seed):
    chance = random.Random(seed)
    sound = b"".join(spe.record(hardware.BASE, latency=n, timestamp=n + 1) for n in range(50))
    data = spe.SpeData()
    data.chunk(chance.randbytes(5000) + sound)
    rows = open_trace(data).rows("SELECT total_latency, ts FROM spe_record")
    assert rows[-48:] == [(n, n + 1) for n in range(2, 50)]


def test_connections_decode_at_once_and_print_nothing(tmp_path, capfd):
    blocks = hardware.run(2000)
    content = (etm.packets(blocks) + etm.RESERVED) * 10
    paths = [recording([content] * 3).write(tmp_path / f"{n}.data") for n in range(3)]

    def decode(path):
        connection = db.open_trace(path, symbols=hardware.FOLDER)
        total = connection.value(TOTAL)
        connection.close()
        return total

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(decode, paths * 8)) == {30 * instructions_in(blocks)}
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "query", [TOTAL, "SELECT sum(count * instruction_count) FROM etm_v4_block"]
)
def test_decoding_is_interrupted_and_taken_up_again(open_with_program, query):
    blocks = hardware.run(5000)
    connection = open_with_program(recording([etm.packets(blocks) * 100] * 2))
    assert connection.value("SELECT count(*) FROM etm_v4_trace") == 2
    calls = iter(range(10**9))
    connection.set_progress_handler(lambda: next(calls) > 2, 200)
    with pytest.raises(sqlite3.OperationalError, match="interrupted"):
        connection.value(query)
    connection.set_progress_handler(None, 0)
    assert connection.value(query) == 200 * instructions_in(blocks)


def test_blocks_are_the_same_on_any_number_of_threads(open_trace):
    chance = random.Random(1)
    clean = [etm.packets(hardware.run(count)) * 20 for count in range(1, 200, 5)]
    data = recording([damaged(c, chance) if n % 3 == 1 else c for n, c in enumerate(clean)])
    key = "start_address, end_address, next_address, last_taken"
    threads_before = len(os.listdir("/proc/self/task"))
    for threads in 1, 2, 16:
        connection = open_trace(data, symbols=hardware.FOLDER, threads=threads)
        blocks = connection.rows(f"SELECT {key}, count FROM etm_v4_block")
        ranges = f"SELECT {key} FROM etm_v4_element WHERE element_type = 'INSTR_RANGE'"
        assert blocks == [(*block, n) for block, n in Counter(connection.rows(ranges)).items()]
        assert len(os.listdir("/proc/self/task")) <= threads_before


def test_only_the_selected_trace_is_read(open_with_program):
    content = etm.packets(hardware.run(5000)) * 100
    connection = open_with_program(recording([content] * 10))
    assert connection.value(TOTAL + " WHERE trace_id = 7") > 0
    assert connection.value("SELECT 1.0 * bytes_read / size FROM trace") < 0.5


def finish_despite_interrupts(connection):
    connection.set_progress_handler(lambda: True, 500)
    for _ in range(10_000):
        with contextlib.suppress(sqlite3.OperationalError):
            connection.value("SELECT end_ts FROM trace_bounds")
            connection.set_progress_handler(None, 0)
            return connection
    raise AssertionError("no progress")


def test_pairing_resumes_after_every_interrupt(open_trace):
    contents = [bytes([n % 251] * 8) for n in range(40_000)]
    connection = finish_despite_interrupts(open_trace(recording(contents)))
    assert connection.column("SELECT data FROM etm_v4_trace") == contents
    assert connection.problems() == {}


def test_spe_resumes_after_every_interrupt(open_trace):
    data, count = spe.SpeData(), 20_000
    for n in range(count):
        data.switch(out=False, pid=n % 50 + 1, cpu=n % 4, time=10 * n)
        data.chunk(spe.record(n * 4, tid=None, timestamp=10 * n + 1), cpu=n % 4, time=10 * n + 2)
    connection = finish_despite_interrupts(open_trace(data))
    assert connection.rows(
        "SELECT instruction_address, tid FROM spe_record s JOIN thread USING (utid) ORDER BY s.id"
    ) == [(n * 4, n % 50 + 1) for n in range(count)]
    assert connection.problems() == {}
