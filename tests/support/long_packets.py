"""Perfetto traces in which one packet holds most of the work, by the kind of that packet.

Each function takes a count of entries, and returns the trace, a query and its one row.
"""

from . import perfetto as p
from .protobuf import field


def interned_data(count):
    frames = [p.Frame(iid=i, rel_pc=i) for i in range(1, count + 1)]
    data = p.InternedData(frames=frames, callstacks=p.Callstack(iid=1, frames=[1, count]))
    trace = p.packet(flags=p.CLEARED, interned_data=data) + p.sample(1)
    return trace, "SELECT count(*), max(rel_pc) FROM stack_profile_frame", (2, count)


def streaming_profile(count):
    body = p.StreamingProfilePacket(callstack_iid=1, timestamp_delta_us=1) * count
    trace = p.start("f") + p.packet(timestamp=0, streaming_profile_packet=body)
    return trace, "SELECT count(*), max(ts) FROM cpu_profile_stack_sample", (count, count * 1000)


def heap_dump(count, continued=False):
    samples = [p.HeapSample(callstack=1, allocated=i, alloc_count=i) for i in range(1, count + 1)]
    dump = p.HeapDump(pid=1, samples=samples, buffer_overran=True)
    body = p.ProfilePacket(dumps=dump, index=0, continued=continued)
    trace = p.start("f") + p.packet(timestamp=1, profile_packet=body) + p.start("g")
    sql = """SELECT count(*), sum(size), (SELECT sum(value) FROM stats WHERE name GLOB 'heapprofd*')
             FROM heap_profile_allocation"""
    return trace, sql, (count, count, 1 + continued)


def unfinished_heap_dump(count):
    return heap_dump(count, continued=True)


def process_tree(count):
    threads = [p.Thread(tid=i, tgid=1, name="worker") for i in range(1, count + 1)]
    trace = p.packet(timestamp=1, process_tree=p.ProcessTree(threads=threads))
    return trace, "SELECT count(*), count(name) FROM thread", (count, count)


def module_symbols(count):
    addresses = [
        p.AddressSymbols(address=address, lines=p.Line(name=f"f{address}"))
        for address in range(count, 0, -1)
    ]
    symbols = p.ModuleSymbols(path="/app", address_symbols=addresses)
    trace = p.start("f") + p.sample(1) + p.packet(module_symbols=symbols)
    return trace, "SELECT name FROM stack_profile_symbol", ("f16",)


def deobfuscation(count):
    method = p.ObfuscatedMethod(obfuscated="m", deobfuscated="run")
    classes = [
        p.ObfuscatedClass(obfuscated=f"c{i}", deobfuscated=f"Class{i}", methods=method)
        for i in range(count, 0, -1)
    ]
    mapping = p.DeobfuscationMapping(package_name="app", classes=classes)
    trace = p.start("c1.m") + p.sample(1) + p.packet(deobfuscation_mapping=mapping)
    return trace, "SELECT deobfuscated_name FROM stack_profile_frame", ("Class1.run",)


def ftrace_events(count):
    trace = p.start("f") + p.packet(ftrace_events=field(2, bytes(200 * count))) + p.sample(1)
    return trace, "SELECT count(*) FROM perf_sample", (1,)


KINDS = [
    interned_data,
    streaming_profile,
    heap_dump,
    unfinished_heap_dump,
    process_tree,
    module_symbols,
    deobfuscation,
    ftrace_events,
]
