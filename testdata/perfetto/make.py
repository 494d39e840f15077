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


for build in (android_cpu, android_heap, chrome):
    (HERE / f"{build.__name__}.pftrace").write_bytes(b"".join(build()))
