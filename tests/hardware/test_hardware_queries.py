"""The ready queries for hardware traces, and the examples of docs/hardware.md."""

import re
from collections import Counter, defaultdict

from support import db, hardware, spe
from support.hardware import BASE

PATHS = [hardware.run(300, seed) for seed in (100, 200)]


def ask(connection, name, **parameters):
    return connection.execute((db.ROOT / "sql" / name).read_text(), parameters).fetchall()


def test_instructions_per_function(open_trace):
    counts = Counter(i.function for path in PATHS for block in path for i in block.instructions)
    rows = ask(open_trace(hardware.FOLDER / "etm.data"), "etm_functions.sql")
    assert rows == [
        (name, "/tmp/demo/program", count, round(100 * count / sum(counts.values()), 2))
        for name, count in counts.most_common()
    ]


def test_block_and_branch_counts(open_trace):
    blocks, exits = Counter(), Counter()
    for path in PATHS:
        for block in path:
            body = block.instructions
            place = f"{body[0].address - BASE:x}-{body[-1].address + 4 - BASE:x}"
            blocks[place] += 1
            shown = block is not path[-1] or body[-1].mnemonic == "svc"
            exits[place, block.taken, f"{block.next - BASE:x}" if shown else None] += 1
    connection = open_trace(hardware.FOLDER / "ete.data")
    rows = ask(connection, "etm_branches.sql", function=None)
    assert {row[1]: row[3] for row in rows} == blocks
    assert {(row[1], row[5], row[8]): row[6] for row in rows} == exits
    rows = ask(connection, "etm_branches.sql", function="scramble")
    assert {(row[0], row[7]) for row in rows if row[7]} == {
        ("scramble", "main"),
        ("scramble", "collatz"),
    }


def test_slowest_loads(open_trace):
    latencies = defaultdict(list)
    for sample in [*spe.samples(100, seed=0), *spe.samples(100, seed=1)]:
        if sample.get("operation") == spe.LOAD:
            latencies[sample["pc"]].append(sample["latency"])
    rows = ask(open_trace(hardware.FOLDER / "spe.data"), "spe_slowest_loads.sql")
    assert [(*row[:4], row[5]) for row in rows] == [
        (hardware.instructions()[pc].function, f"{pc - BASE:x}", len(all), sum(all), max(all))
        for pc, all in sorted(latencies.items(), key=lambda item: -sum(item[1]))
    ]


def test_the_manual_shows_what_its_examples_print(monkeypatch):
    monkeypatch.chdir(db.ROOT)
    manual = (db.ROOT / "docs/hardware.md").read_text()
    examples = re.findall(r"```sql\n(.*?)```\n\n```text\n(.*?)```", manual, re.DOTALL)
    assert len(examples) == manual.count("```sql") > 0
    for sql, shown in examples:
        if sql.startswith("CREATE"):
            create, sql = sql.split("\n", 1)
        printed = db.shell(".mode column", create, sql).stdout
        assert [line.rstrip() for line in printed.splitlines()] == shown.splitlines()
