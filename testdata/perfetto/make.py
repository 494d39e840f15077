"""Writes the traces in this folder, which are built and not recorded: python3 make.py"""

import sys
import zlib
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "tests"))

from support import perfetto as p  # noqa: E402
from support import zstd  # noqa: E402
from support.protobuf import field  # noqa: E402

CLOCKS = p.snapshot({p.BOOTTIME: 5000, p.MONOTONIC: 1000, p.MONOTONIC_COARSE: 1000})
TREE = p.packet(
    timestamp=5000,
    process_tree=p.ProcessTree(
        processes=p.Process(pid=10, ppid=1, cmdline=["com.example", "-v"], uid=10001),
        threads=p.Thread(tid=11, tgid=10, name="worker"),
    ),
)


def android_cpu():
    """traced_perf with a follower, compressed packets, a loss, symbols and a deobfuscation map."""
    defaults = p.PerfSampleDefaults(
        timebase=p.Timebase(counter=1, frequency=100), followers=p.Follower(counter=11)
    )
    start = p.packet(
        sequence=2,
        flags=p.CLEARED,
        interned_data=p.stacks("main;parse", "main;a.b", path="data/app/com.example-1/base.apk"),
        defaults=p.Defaults(clock=p.MONOTONIC, perf_sample=defaults),
    )

    def samples(*numbers):
        return b"".join(
            p.packet(
                sequence=2,
                flags=p.NEEDS_STATE,
                timestamp=1000 * n,
                perf_sample=p.PerfSample(
                    cpu=0,
                    pid=10,
                    tid=11,
                    cpu_mode=2,
                    callstack_iid=1 + n // 4,
                    timebase_count=10**7 * n,
                    follower_counts=500 * n,
                ),
            )
            for n in numbers
        )

    lines = [
        p.Line(name="next", file="lexer.h", line=7),
        p.Line(name="parse", file="parse.c", line=40),
    ]
    symbols = p.ModuleSymbols(
        path="/data/app/com.example-1/base.apk",
        address_symbols=p.AddressSymbols(address=0x20, lines=lines),
    )
    method = p.ObfuscatedMethod(obfuscated="b", deobfuscated="total")
    names = p.DeobfuscationMapping(
        package_name="com.example",
        classes=p.ObfuscatedClass(obfuscated="a", deobfuscated="com.example.Cart", methods=method),
    )
    return [
        CLOCKS,
        TREE,
        start,
        samples(1),
        p.packet(sequence=None, compressed_packets=zlib.compress(samples(2, 3))),
        p.packet(sequence=None, zstd_compressed_packets=zstd.compress(samples(4, 5))),
        p.packet(sequence=2, perf_sample=p.PerfSample(cpu=0, kernel_records_lost=2)),
        p.packet(sequence=None, module_symbols=symbols),
        p.packet(sequence=None, deobfuscation_mapping=names),
    ]


def android_heap():
    """Two dumps by heapprofd, the second in the old form and in two packets."""

    def dump(timestamp, *totals):
        samples = [
            p.HeapSample(
                callstack=n, allocated=got, freed=back, alloc_count=got // 64, free_count=back // 64
            )
            for n, (got, back) in enumerate(totals, 1)
        ]
        return p.HeapDump(pid=10, timestamp=timestamp, heap_name="libc.malloc", samples=samples)

    old_form = p.ProfilePacket(
        index=2,
        strings=p.strings("decode", "libimage.so"),
        mappings=p.Mapping(iid=1, path=2),
        frames=p.Frame(iid=1, name=1, mapping=1),
        callstacks=p.Callstack(iid=3, frames=1),
    )
    second = dump(3000, (8192, 8192), (1024, 0), (256, 0))
    return [
        CLOCKS,
        TREE,
        p.start("main;parse", "main;cache", sequence=2),
        p.packet(
            sequence=2,
            profile_packet=p.ProfilePacket(index=0, dumps=dump(2000, (4096, 1024), (512, 0))),
        ),
        p.packet(sequence=2, profile_packet=p.ProfilePacket(index=1, dumps=second, continued=1)),
        p.packet(sequence=2, profile_packet=old_form),
    ]


def chrome():
    """Each kind of V8 event, and both of Chrome's kinds of sample, on an incremental clock."""
    code = 0x10000
    v8 = p.InternedData(
        v8_isolate=p.V8Isolate(
            iid=1,
            pid=10,
            code_range=p.V8CodeRange(base=code, size=0x1000),
            blob_start=0x800,
            blob_size=64,
        ),
        v8_js_script=p.V8JsScript(
            iid=1, type=1, name=p.V8String(utf16_le="app.js".encode("utf-16-le"))
        ),
        v8_js_function_name=p.V8FunctionName(iid=1, latin1="fibonacci"),
        v8_js_function=p.V8JsFunction(iid=1, name=1, script=1, kind=1, line=3, column=1),
        v8_wasm_script=p.V8WasmScript(iid=1, url="wasm://sum", wire_bytes=b"\0asm\1\0\0\0"),
    )
    events = [
        ("v8_internal_code", p.V8InternalCode(isolate=1, name="Add", type=3, start=0x800, size=8)),
        (
            "v8_js_code",
            p.V8JsCode(isolate=1, function=1, tier=1, start=0x9000, size=2, bytecode=b"\1\2"),
        ),
        (
            "v8_js_code",
            p.V8JsCode(
                isolate=1, function=1, tier=5, start=code + 64, size=2, machine_code=b"\x90\xc3"
            ),
        ),
        (
            "v8_wasm_code",
            p.V8WasmCode(isolate=1, script=1, name="sum", tier=1, start=0x20000, size=8),
        ),
        (
            "v8_regexp_code",
            p.V8RegExpCode(isolate=1, pattern=p.V8String(latin1="a+"), start=code + 128, size=8),
        ),
        ("v8_code_move", p.V8CodeMove(isolate=1, source=code + 64, target=code)),
    ]
    stacks = p.InternedData(
        mappings=p.Mapping(iid=1, start=code, end=code + 0x1000),
        function_names=p.strings("RunTask"),
        frames=[p.Frame(iid=1, name=1), p.Frame(iid=2, mapping=1, rel_pc=1)],
        callstacks=p.Callstack(iid=1, frames=[1, 2]),
        counter_descriptors=p.CounterDescriptor(iid=1, name="malloc", unit=4),
    )
    allocation = p.StackSample(
        task=p.TaskContext(pid=10, tid=10),
        counter_iid=1,
        weight=4096,
        callstack=field(1, p.Line(name="Grow")),
    )
    return [
        CLOCKS,
        p.packet(
            track_descriptor=p.TrackDescriptor(process=p.ProcessDescriptor(pid=10, name="Renderer"))
        ),
        p.snapshot(
            {
                64: {"timestamp": 1, "is_incremental": 1, "unit_multiplier_ns": 1000},
                p.MONOTONIC: 1000,
            },
            sequence=2,
            flags=p.CLEARED,
            interned_data=v8,
            defaults=p.Defaults(clock=64, v8_code=p.V8CodeDefaults(tid=10)),
        ),
        *(p.packet(sequence=2, timestamp=1, **{name: event}) for name, event in events),
        p.packet(
            sequence=3,
            flags=p.CLEARED,
            interned_data=stacks,
            defaults=p.Defaults(stack_sample=p.StackSampleDefaults(source="example.heap")),
            thread_descriptor=p.ThreadDescriptor(pid=10, tid=10, reference_timestamp_us=10),
        ),
        p.packet(
            sequence=3,
            streaming_profile_packet=p.StreamingProfilePacket(
                callstack_iid=[1, 1], timestamp_delta_us=[0, 50]
            ),
        ),
        p.packet(sequence=3, timestamp=70000, stack_sample=allocation),
    ]


def server():
    """Three requests in 40 ms, with samples, scheduling and the time of day. The second is slow:
    it computes, waits for the disk, and then for a CPU."""
    ms, noon = 10**6, 1_700_049_600 * 10**9
    timebase = p.PerfSampleDefaults(timebase=p.Timebase(counter=1, frequency=1000))
    stacks = ["main;serve;render", "main;serve;search;compare", "main;tidy"]
    ran = {1: [1, 2, 3, 34, 35], 2: range(6, 16), 3: [4, 37]}

    def request(start, end, path):
        return p.span(
            start * ms, end * ms, "request", annotations=p.Annotation(name="path", text=path)
        )

    return [
        p.snapshot({p.BOOTTIME: 0, p.REALTIME: noon}),
        p.track(1, pid=10, tid=11, thread_name="worker"),
        request(1, 4, "/home"),
        request(6, 32, "/search"),
        p.span(16 * ms, 31 * ms, "read index"),
        request(34, 36, "/home"),
        p.start(*stacks, defaults=p.Defaults(perf_sample=timebase)),
        *(p.sample(at * ms, stack, tid=11) for stack, times in ran.items() for at in times),
        p.ftrace(
            p.switch(0, 0, 0, 11),
            p.switch(16 * ms, 11, 2, 12),
            (27 * ms, 12, "waking", p.Task(pid=11)),
            p.switch(31 * ms, 12, 1, 11),
            p.switch(40 * ms, 11, 1, 0),
        ),
    ]


def track_events():
    """Each kind of track, event and argument, and no samples."""
    note, nested = p.Annotation, p.NestedValue
    old = nested(
        type=1, keys="list", values=nested(type=2, items=[nested(int=1), nested(text="a")])
    )
    notes = [
        note(name_iid=1, text_iid=1),
        note(name="object", entries=note(name="list", items=[note(bool=1), p.real(5, 0.5)])),
        note(name="old", nested=old),
    ]
    interned = p.stacks("main;draw") + p.InternedData(
        categories=p.strings("ui"),
        event_names=p.strings("frame"),
        annotation_names=p.strings("reason"),
        annotation_texts=p.strings("scroll"),
        source_locations=p.SourceLocation(iid=1, file="view.cc", line=7),
    )
    defaults = p.Defaults(track_event=p.TrackEvent(track=1, extra_tracks=4))
    thread = p.ThreadDescriptor(pid=10, tid=12, reference_timestamp_us=1)
    return [
        p.packet(flags=p.CLEARED, interned_data=interned, defaults=defaults),
        p.frame_extension(),
        p.track(1, pid=10, tid=11, thread_name="main"),
        p.track(2, pid=10),
        p.track(3, name="network", parent=2),
        p.track(4, parent=1, counter=p.TrackCounter(type=1, is_incremental=1)),
        p.span(10, 9000, None, name_iid=1, category_iids=1, annotations=notes, extra_values=5),
        p.span(20, 30, "paint", source_iid=1, callstack_iid=1),
        p.span(25, 50, "fetch", track=3, more=field(1000, field(1, b"\3\4") + field(2, 1))),
        p.event(40, p.INSTANT, "mark", None, callstack=p.InlineCallstack(frames=p.Line(name="f"))),
        p.event(45, p.COUNTER, track=4, more=p.real(44, 1.5)),
        p.legacy(50, "X", "whole", duration_us=2),
        p.legacy(60, "b", "async", local_id=1),
        p.legacy(70, "e", "async", local_id=1),
        p.legacy(80, "C", "queue", annotations=note(name="length", int=3)),
        p.legacy(90, "M", "thread_name", annotations=note(text="io"), pid=10, tid=13),
        p.packet(sequence=2, flags=p.CLEARED, thread_descriptor=thread),
        p.packet(sequence=2, track_event=p.TrackEvent(type=p.BEGIN, timestamp_delta_us=1)),
    ]


def ftrace():
    """Each kind of ftrace event that is read, and a StackSample with a follower."""
    markers = "B|10|draw I|10|mark E S|10|load|1 F|10|load|1 G|10|net|get|7 H|10|net|7 C|10|queue|2"
    counters = p.StackSampleDefaults(source="example", followers=p.CounterDescriptor(name="misses"))
    return [
        TREE,
        p.ftrace(*(p.marker(6000 + at, 11, text) for at, text in enumerate(markers.split()))),
        p.ftrace(
            (6010, 10, "newtask", p.NewTask(pid=20, comm="sh")),
            p.switch(6011, 10, 1, 20),
            (6012, 20, "rename", p.Rename(pid=20, new_comm="make")),
            (6013, 20, "waking", p.Task(pid=10)),
            (6014, 20, "irq_entry", field(1, 30) + field(2, "eth0")),
            (6015, 20, "irq_exit", field(1, 30)),
            (6016, 20, "softirq_entry", field(1, 3)),
            (6017, 20, "cpu_frequency", field(1, 1800000)),
            (6018, 20, "exit", p.Task(pid=20, tgid=20)),
            (6019, 10, "free", p.Task(pid=20)),
        ),
        p.ftrace(
            cpu=1, compact=p.compact([(6000, 0, 11), (6020, 1, 7), (6040, 0, 11)], [(6030, 11)])
        ),
        p.start("main", defaults=p.Defaults(stack_sample=counters)),
        p.packet(
            timestamp=6005, stack_sample=p.StackSample(callstack_iid=1, follower_weights=b"\3")
        ),
    ]


for build in (android_cpu, android_heap, chrome, server, track_events, ftrace):
    (HERE / f"{build.__name__}.pftrace").write_bytes(b"".join(build()))
