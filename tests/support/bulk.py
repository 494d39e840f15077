"""Traces with very many of one thing, each with a query and the rows that it must give.

    trace = forks(tmp_path, 100_000)
    assert open_trace(trace.path, **trace.options).rows(trace.query) == trace.rows

tests/scale checks the rows; tests/bench/case_scale.py measures growth and interruption.
"""

import gzip
import random
import struct
from collections import namedtuple

from support import jitdump as jd
from support import perfdata as pd
from support.elf import Elf
from support.scenes import BASE, TEXT

Bulk = namedtuple("Bulk", "path query rows options", defaults=[{}])

PAGE, CODE_SIZE = 0x1000, 16
KERNEL_TEXT = 0xFFFFFFFF81000000
SAMPLES_PER_ROUND = 1000
TYPE_RAW = 4

LEAVES = """perf_sample s JOIN stack_profile_callsite c ON c.id = s.callsite_id
    JOIN stack_profile_frame f ON f.id = c.frame_id"""
# In most shapes a sample's period is the number in the name that it should get.
NAMED_AS_PERIOD = f"SELECT count(*) FROM {LEAVES} WHERE f.name = 'f' || s.period"
MAPPED_AS_PERIOD = f"""SELECT count(*) FROM {LEAVES}
    JOIN stack_profile_mapping m ON m.id = f.mapping WHERE m.name = '/missing/' || s.period"""


class Recording(pd.PerfData):
    def hit(self, *stack, period=1, pid=pd.PID, tid=None, time=None, mode=pd.USER, event=0):
        """As sample(), for the BASIC fields only, and several times as fast."""
        self.now = self.now + 1000 if time is None else time
        identifier = (self.events or [self.event()])[event].ids[0]
        head = (pd.RECORD_SAMPLE, mode, 64 + 8 * len(stack))
        fields = (identifier, stack[0], pid, tid or pid, self.now, 0, period, len(stack))
        self.records.append(struct.pack(f"<IHHQQiiQQQ{1 + len(stack)}Q", *head, *fields, *stack))
        if time is None and len(self.records) % SAMPLES_PER_ROUND == 0:
            self.round()

    def save(self, folder):
        return self.write(folder / "perf.data")


def shuffled(count):
    return random.Random(count).sample(range(count), count)


def samples(folder, count):
    """Without round markers and out of order, so that all of them are sorted at once."""
    data = Recording()
    for number in shuffled(count):
        data.hit(BASE + number % 997, period=number, time=1000 * (number + 1))
    query = "SELECT count(callsite_id) FROM perf_sample WHERE period = id"
    return Bulk(data.save(folder), query, [(count,)])


def gzipped_samples(folder, count):
    plain = samples(folder, count)
    plain.path.write_bytes(gzip.compress(plain.path.read_bytes(), 1))
    return plain


def callsites(folder, count, depth=50):
    """No two stacks share an address."""
    data = Recording()
    for first in range(0, count, depth):
        data.hit(*range(BASE + 2 * first, BASE + 2 * min(first + depth, count), 2))
    query = "SELECT count(*), max(depth) + 1, count(DISTINCT frame_id) FROM stack_profile_callsite"
    return Bulk(data.save(folder), query, [(count, depth, count)])


def deep_stacks(folder, count):
    return callsites(folder, count, depth=8000)


def mappings(folder, count):
    """One process maps so many files, and is sampled in the newest and in an older one."""
    data, order = Recording(), shuffled(count)
    for done, number in enumerate(order):
        data.mmap(f"/missing/{number}", BASE + number * PAGE, PAGE)
        for sampled in (number, order[done // 2]):
            data.hit(BASE + sampled * PAGE + 8, period=sampled)
    return Bulk(data.save(folder), MAPPED_AS_PERIOD, [(2 * count,)])


def nested_mappings(folder, count):
    """Each mapping lies inside the one before, and splits it."""
    data = Recording()
    for number in range(count):
        data.mmap(f"/missing/{number}", BASE + number * PAGE, 2 * (count - number) * PAGE)
    for number in range(count):
        data.hit(BASE + (2 * count - number) * PAGE - 8, period=number)
    return Bulk(data.save(folder), MAPPED_AS_PERIOD, [(count,)])


def forks(folder, count):
    """Each process is the child of the last, maps a file, and is sampled in an ancestor's."""
    data = Recording()
    for number in range(count):
        pid = pd.PID + number + 1
        data.fork(pid, parent=pid - 1)
        data.mmap(f"/missing/{number}", BASE + number * PAGE, PAGE, pid=pid)
        data.hit(BASE + number // 2 * PAGE + 8, period=number // 2, pid=pid)
    return Bulk(data.save(folder), MAPPED_AS_PERIOD, [(count,)])


def reused_pids(folder, count):
    """A shell's children come and go under 1000 pids."""
    data = Recording()
    for number in range(count):
        pid = 1000 + number % 1000
        data.fork(pid)
        data.comm(f"f{number}", pid=pid, exec=True)
        data.hit(BASE, period=number, pid=pid)
        data.exit(pid)
    query = """SELECT count(*) FROM perf_sample JOIN thread USING (utid)
               JOIN process p USING (upid) WHERE p.name = 'f' || period"""
    return Bulk(data.save(folder), query, [(count,)])


def events(folder, count):
    data = Recording(pipe=True)
    data._event_descriptions = lambda: None  # A pipe's record could not hold them.
    for number in range(count):
        data.event(type=TYPE_RAW, config=number)
        data.hit(BASE + 2 * number, BASE, period=number + 1, event=number)
    query = "SELECT count(*) FROM profile_folded WHERE event = printf('r%x', weight - 1)"
    return Bulk(data.save(folder), query, [(count,)])


def load_record(name, start, time):
    body = struct.pack("<II4Q", pd.PID, pd.PID, start, start, CODE_SIZE, 0)
    body += name.encode() + bytes(1 + CODE_SIZE)
    return struct.pack("<IIQ", jd.LOAD, 16 + len(body), time) + body


def code_addresses(count):
    """As a runtime fills its code space, and then fills it again."""
    return [BASE + number % (count // 2) * CODE_SIZE for number in range(count)]


def jit_loads(folder, count, addresses=code_addresses):
    """A jitdump alone, which uses every address twice."""
    dump = jd.Jitdump()
    for number, start in enumerate(addresses(count)):
        dump.records.append(load_record(f"f{number}", start, number + 1))
    query = """SELECT count(*), count(estimated_delete_ts) FROM jit_code
               WHERE function_name = 'f' || id"""
    return Bulk(dump.write(folder / "jit.dump"), query, [(count, count // 2)])


def scattered_jit_loads(folder, count):
    """In random order, which no runtime has: every load misses the processor's caches."""
    return jit_loads(folder, count, lambda n: random.Random(n).sample(code_addresses(n), n))


def sampled_jit_loads(folder, count):
    """A jitdump beside a recording, which samples every tenth function just after its load."""
    data, dump = Recording(), jd.Jitdump()
    dump.announce(data, folder)
    for number, start in enumerate(code_addresses(count)):
        dump.records.append(load_record(f"f{number}", start, 10 + 10 * number))
        if number % 10 == 0:
            data.hit(start + 1, period=number, time=15 + 10 * number)
    dump.write(folder / f"jit-{pd.PID}.dump")
    return Bulk(data.save(folder), NAMED_AS_PERIOD, [(count // 10,)])


def jit_lines(folder, count):
    """One function with so many lines, all sampled."""
    data, dump = Recording(), jd.Jitdump()
    lines = (struct.pack("<QII5s", BASE + n, n + 1, 0, b"a.js") for n in range(count))
    dump.record(jd.DEBUG_INFO, struct.pack("<QQ", BASE, count) + b"".join(lines), 5)
    dump.load("large", BASE, count, time=5)
    dump.attach(data, folder)
    for number in shuffled(count):
        data.hit(BASE + number, period=number + 1)
    query = f"""SELECT count(*) FROM {LEAVES} JOIN stack_profile_symbol l USING (symbol_set_id)
                WHERE l.line_number = s.period"""
    return Bulk(data.save(folder), query, [(count,)])


def perf_map(folder, count):
    path = folder / f"perf-{pd.PID}.map"
    path.write_text("".join(f"{BASE + n * CODE_SIZE:x} 10 f{n}\n" for n in range(count)))
    query = f"""SELECT count(*) FROM jit_code
                WHERE function_name = 'f' || ((start_address - {BASE}) / {CODE_SIZE})"""
    return Bulk(path, query, [(count,)])


def sampled_functions(data, folder, first, count, mode=pd.USER, **options):
    for number in range(0, count, 10):
        data.hit(first + number * CODE_SIZE + 1, period=number, mode=mode)
    return Bulk(data.save(folder), NAMED_AS_PERIOD, [(count // 10,)], options)


def sampled_perf_map(folder, count):
    perf_map(folder, count)
    return sampled_functions(Recording(), folder, BASE, count)


def elf_symbols(folder, count):
    elf, data = Elf().text(TEXT, count * CODE_SIZE), Recording()
    for number in shuffled(count):
        elf.symbol(f"f{number}", TEXT + number * CODE_SIZE, CODE_SIZE)
    data.mmap(elf.write(folder / "app"), BASE, count * CODE_SIZE, TEXT)
    return sampled_functions(data, folder, BASE, count)


def threaded(folder, symbols=20_000, stacks=40_000):
    """Enough stacks for each of the threads that a statement can start. Returns the path."""
    elf_symbols(folder, symbols)
    data = Recording()
    data.mmap(folder / "app", BASE, symbols * CODE_SIZE, TEXT)
    for number in range(stacks):
        functions = (number % 991, number % 13, number % 997, number % 7)
        data.hit(*(BASE + 1 + function * CODE_SIZE for function in functions))
    return data.save(folder)


def kernel_symbols(folder, count):
    data, path = Recording(), folder / "kallsyms"
    path.write_text("".join(f"{KERNEL_TEXT + n * CODE_SIZE:x} T f{n}\n" for n in range(count)))
    data.kernel_mmap("[kernel.kallsyms]_text", KERNEL_TEXT, count * CODE_SIZE, KERNEL_TEXT)
    return sampled_functions(data, folder, KERNEL_TEXT, count, pd.KERNEL, kallsyms=path)


# Each shape's builder, and a count well above what real traces have.
SHAPES = {
    build.__name__.replace("_", "-"): (build, count)
    for build, count in [
        (samples, 1_000_000),
        (gzipped_samples, 1_000_000),
        (callsites, 2_000_000),
        (deep_stacks, 2_000_000),
        (mappings, 100_000),
        (nested_mappings, 100_000),
        (forks, 100_000),
        (reused_pids, 100_000),
        (events, 60_000),
        (jit_loads, 1_000_000),
        (scattered_jit_loads, 1_000_000),
        (sampled_jit_loads, 1_000_000),
        (jit_lines, 200_000),
        (perf_map, 1_000_000),
        (sampled_perf_map, 1_000_000),
        (elf_symbols, 1_000_000),
        (kernel_symbols, 1_000_000),
    ]
}
