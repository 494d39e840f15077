"""Stacks that repeat while mappings and JIT code change under them, against a plain model.

Frames are cached and stacks share their outer parts, so a change must never leave an old answer.
"""

import random
from collections import Counter

import pytest

from support import bulk, jitdump
from support import perfdata as pd
from support.scenes import BASE, TEXT

SLOTS, SLOT_SIZE, THREADS = 24, 0x8000, 3
PLACE = "m.name || ' ' || coalesce(iif(m.name = '[jit: jitdump]', f.name, NULL), f.rel_pc)"


class Model:
    """Code and mappings each fill whole slots of the address space."""

    def __init__(self, rng, folder):
        self.rng, self.data, self.dump = rng, pd.PerfData(), jitdump.Jitdump()
        self.dump.announce(self.data, folder)
        self.time, self.mapped, self.code = 10, {}, {}
        self.last = [[] for _ in range(THREADS)]
        self.data.kernel_mmap("[kernel.kallsyms]_text", bulk.KERNEL_TEXT, 0x1000, time=3)
        self.map(0, SLOTS)

    def map(self, first, count):
        name, start = self.rng.choice(["//anon", f"/missing/{self.time}"]), first * SLOT_SIZE
        self.data.mmap(name, BASE + start, count * SLOT_SIZE, time=self.time)
        self.mapped |= dict.fromkeys(range(first, first + count), (name, BASE + start))

    def change(self):
        slot, other = self.rng.sample(range(SLOTS), 2)
        start, kind = BASE + slot * SLOT_SIZE, self.rng.randrange(5)
        if kind == 0:
            self.code[slot] = f"js{self.time}"
            self.dump.load(self.code[slot], start, SLOT_SIZE, time=self.time)
        elif kind == 1 and slot in self.code:
            self.code[other] = self.code.pop(slot)
            self.dump.move(start, BASE + other * SLOT_SIZE, SLOT_SIZE, time=self.time)
        elif kind == 2:
            self.map(SLOTS + slot, 1)  # Where nothing is sampled.
        else:
            self.map(slot, self.rng.randint(1, 2))

    def place(self, address):
        slot = (address - BASE) // SLOT_SIZE
        name, start = self.mapped[slot]
        return (
            f"[jit: jitdump] {self.code[slot]}"
            if slot in self.code
            else f"{name} {address - start}"
        )

    def sample(self):
        """Returns the user frames, leaf first, and the number of kernel frames before them."""
        rng, thread = self.rng, self.rng.randrange(THREADS)
        stack = self.last[thread]
        del stack[: rng.choice([0, 1, 1, 2, 5, len(stack)])]
        for _ in range(rng.choice([0, 1, 2, 6]) or not stack):
            # Neighbours, since a caller's address is one less than what is recorded.
            stack.insert(0, BASE + rng.randrange(SLOTS) * SLOT_SIZE + rng.choice([8, 9]))
        kernel = [bulk.KERNEL_TEXT + 8] * rng.choice([0, 0, 0, 5])
        chain = [pd.CONTEXT_KERNEL, *kernel] * bool(kernel) + [pd.CONTEXT_USER, *stack]
        self.data.sample(stack[0], callchain=chain, tid=pd.PID + thread, time=self.time)
        return [self.place(at - (level > 0)) for level, at in enumerate(stack)], len(kernel)


@pytest.mark.parametrize("first_query", ["SELECT 1", "SELECT * FROM profile_function"])
@pytest.mark.parametrize("seed", range(6))
def test_no_frame_outlives_its_code(open_trace, tmp_path, seed, first_query):
    model, expected = Model(random.Random(seed), tmp_path), []
    for model.time in range(11, 3000):
        if model.rng.randrange(40):
            expected.append(model.sample())
        else:
            model.change()
    model.dump.write(tmp_path / f"jit-{pd.PID}.dump")
    db = open_trace(model.data)
    db.rows(first_query)
    for stack, (user, kernel_depth) in zip(db.stacks(PLACE), expected, strict=True):
        assert all(place.startswith("[kernel") for place in stack[:kernel_depth])
        assert stack[kernel_depth:] == user


def test_totals_of_a_trace_that_is_worth_more_threads(open_trace, tmp_path):
    """Names come from one thread, callsites from another, and two add up the stacks."""
    rng, functions, data = random.Random(1), 3000, bulk.Recording()
    bulk.elf_symbols(tmp_path, functions)
    data.mmap(tmp_path / "app", BASE, functions * bulk.CODE_SIZE, TEXT)
    selves, totals = Counter(), Counter()
    for period in range(1, 50_000):
        stack = [rng.randrange(limit) for limit in (functions, 300, 30, 30, 3)]
        data.hit(*(BASE + n * bulk.CODE_SIZE + rng.randint(1, 9) for n in stack), period=period)
        selves[stack[0]] += period
        totals.update(dict.fromkeys(stack, period))
    rows = open_trace(data).rows("SELECT name, self_weight, total_weight FROM profile_function")
    assert sorted(rows) == sorted((f"f{n}", selves[n], total) for n, total in totals.items())
