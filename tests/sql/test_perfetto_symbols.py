"""Perfetto traces: ModuleSymbols, deobfuscation maps, and names from binaries."""

import pytest

from support import perfetto as p
from support.elf import Elf

BUILD_ID = bytes(range(1, 21))
MODULE_ID = "0403020106050807090A0B0C0D0E0F100"  # How Breakpad writes BUILD_ID.
APK = "/data/app/~~key==/com.example-key==/base.apk"


def one_sample(path, *frames, build_id=None, names=(), **mapping):
    """Each frame is a dict of Frame's fields, root first."""
    interned = p.InternedData(
        mapping_paths=p.strings(path),
        build_ids=p.strings(build_id or ""),
        function_names=p.strings(*names),
        mappings=p.Mapping(iid=1, path=1, build_id=1, **mapping),
        frames=[p.Frame(iid=iid, mapping=1, **frame) for iid, frame in enumerate(frames, 1)],
        callstacks=p.Callstack(iid=1, frames=list(range(1, len(frames) + 1))),
    )
    return p.packet(flags=p.CLEARED, interned_data=interned) + p.sample(1)


def module_symbols(path, build_id, address, *lines):
    entry = p.AddressSymbols(address=address, lines=list(lines))
    body = p.ModuleSymbols(path=path, build_id=build_id, address_symbols=entry)
    return p.packet(sequence=None, module_symbols=body)


def symbols(db):
    return db.rows(
        """SELECT s.name, source_file, line_number, inlined
           FROM stack_profile_frame JOIN stack_profile_symbol s USING (symbol_set_id)
           ORDER BY s.id"""
    )


@pytest.mark.parametrize("appended", [True, False])
@pytest.mark.parametrize("build_id", [BUILD_ID, MODULE_ID, None])
def test_module_symbols_apply_wherever_they_stand(open_trace, build_id, appended):
    samples = one_sample("/lib.so", {"rel_pc": 0x10}, {"rel_pc": 0x20}, build_id=build_id)
    lines = p.Line(name="inner", file="a.h", line=3), p.Line(name="outer", file="", line=0)
    extra = module_symbols("/lib.so", build_id, 0x20, *lines)
    db = open_trace(samples + extra if appended else extra + samples)
    assert symbols(db) == [("inner", "a.h", 3, 1), ("outer", None, None, 0)]
    assert db.stacks() == [[None, None]]
    assert db.value("SELECT stack FROM profile_folded") == "[lib.so];outer"


@pytest.mark.parametrize(("path", "build_id"), [("/lib.so", bytes(20)), ("/other.so", BUILD_ID)])
def test_another_modules_symbols_do_not_apply(open_trace, path, build_id):
    db = open_trace(
        one_sample("/lib.so", {"rel_pc": 0x10}, build_id=BUILD_ID)
        + module_symbols(path, build_id, 0x10, p.Line(name="wrong"))
    )
    assert symbols(db) == []


def library(folder, text_address=0x5000):
    elf = Elf(BUILD_ID.hex()).text(text_address, 0x200, offset=0x1000)
    elf.symbol("_Z5parsev", text_address, 0x100).symbol("render", text_address + 0x100, 0x100)
    return elf.write(folder / "out/lib.so").parent


def test_unnamed_android_frames_are_named_from_symbols(open_trace, tmp_path):
    frames = {"rel_pc": 0x5110, "name": 1}, {"rel_pc": 0x5110}, {"rel_pc": 0x5010}
    place = {"start": 0x70001000, "end": 0x70002000, "exact_offset": 0x1000, "load_bias": 0x4000}
    trace = one_sample("/system/lib.so", *frames, build_id=BUILD_ID, names=["given"], **place)
    assert open_trace(trace, symbols=library(tmp_path)).stacks() == [["parse()", "render", "given"]]


def test_unnamed_chrome_frames_are_named_from_symbols(open_trace, tmp_path):
    elf = Elf(BUILD_ID.hex()).text(0x1000, 0x100).symbol("render", 0x1000, 0x100)
    folder = elf.write(tmp_path / "out/lib.so").parent
    trace = one_sample("lib.so", {"rel_pc": 0x10}, build_id=MODULE_ID)  # From the first segment.
    assert open_trace(trace, symbols=folder).leaves() == ["render"]


def test_a_binary_with_another_build_id_names_nothing(open_trace, tmp_path):
    trace = one_sample("/lib.so", {"rel_pc": 0x5110}, build_id=b"\xee" * 20, start=1, end=2)
    db = open_trace(trace, symbols=library(tmp_path))
    assert (db.leaves(), db.stat("binary_build_id_mismatch")) == ([None], 1)


def deobfuscation(package, *methods):
    encoded = [p.ObfuscatedMethod(**{"obfuscated": "b", **method}) for method in methods]
    one = p.ObfuscatedClass(obfuscated="x.a", deobfuscated="com.example.Cart", methods=encoded)
    body = p.DeobfuscationMapping(package_name=package, classes=one)
    return p.packet(sequence=None, deobfuscation_mapping=body)


def java_sample(path, line=None):
    return one_sample(path, {"name": 1, "line": line}, names=["x.a.b"])


@pytest.mark.parametrize(
    ("path", "packages", "expected"),
    [
        (APK, ["com.other", "com.example"], "com.example.Cart.of_com_example"),
        (
            "/data/app/com.example-1/oat/base.odex",
            ["com.example"],
            "com.example.Cart.of_com_example",
        ),
        (APK, ["com.other"], None),
        ("/memfd:jit-cache (deleted)", ["com.other"], "com.example.Cart.of_com_other"),
        ("/memfd:jit-cache (deleted)", ["com.other", "com.example"], None),
    ],
)
def test_an_appended_map_applies_to_its_package(open_trace, path, packages, expected):
    maps = [
        deobfuscation(name, {"deobfuscated": "of_" + name.replace(".", "_")}) for name in packages
    ]
    db = open_trace(java_sample(path) + b"".join(maps))
    assert db.row("SELECT name, deobfuscated_name FROM stack_profile_frame") == ("x.a.b", expected)
    assert db.value("SELECT name FROM profile_function") == (expected or "x.a.b")


@pytest.mark.parametrize(
    ("process", "expected"),
    [("two", "com.example.Cart.of_two"), ("one:sync", "com.example.Cart.of_one"), ("three", None)],
)
@pytest.mark.parametrize("in_heap", [False, True])
def test_the_process_decides_between_maps_that_clash(open_trace, process, expected, in_heap):
    dump = p.HeapDump(pid=10, samples=p.HeapSample(callstack=1, allocated=8))
    use = p.packet(profile_packet=p.ProfilePacket(dumps=dump)) if in_heap else p.sample(1)
    tree = p.ProcessTree(processes=p.Process(pid=10, cmdline=process))
    maps = [deobfuscation(name, {"deobfuscated": "of_" + name}) for name in ("one", "two")]
    trace = p.start("x.a.b") + use + p.packet(process_tree=tree)
    db = open_trace(trace + b"".join(maps))
    assert db.value("SELECT deobfuscated_name FROM stack_profile_frame") == expected


R8_MAP = deobfuscation(
    "com.example",
    {"deobfuscated": "total", "line_start": 1, "line_end": 4, "source_line": 10},
    {"deobfuscated": "com.example.Tax.rate", "line_start": 5, "line_end": 5, "source_line": 70},
    {"deobfuscated": "total", "line_start": 5, "line_end": 5, "source_line": 12},
)


def test_a_line_number_picks_the_inline_chain(open_trace):
    db = open_trace(java_sample(APK, line=5) + R8_MAP)
    assert db.leaves("deobfuscated_name") == ["com.example.Cart.total"]
    assert symbols(db) == [
        ("com.example.Tax.rate", None, 70, 1),
        ("com.example.Cart.total", None, 12, 0),
    ]


def test_without_a_line_every_possible_name_is_given(open_trace):
    db = open_trace(java_sample(APK) + R8_MAP)
    assert db.leaves("deobfuscated_name") == ["com.example.Cart.total | com.example.Tax.rate"]


@pytest.mark.parametrize(
    ("demangle", "names"), [(1, ["main", "art::run(int)"]), (0, ["main", "_ZN3art3runEi"])]
)
def test_names_from_the_trace_are_demangled(open_trace, demangle, names):
    lines = p.AddressSymbols(address=0x20, lines=p.Line(name="_ZN3art3runEi"))
    symbols = p.packet(module_symbols=p.ModuleSymbols(path="/app", address_symbols=lines))
    db = open_trace(p.start("main;_ZN3art3runEi") + p.sample(1) + symbols, demangle=demangle)
    assert db.stacks() == [names[::-1]]
    assert db.column("SELECT name FROM stack_profile_symbol") == names[1:]


def test_a_chrome_module_named_by_a_command_line_takes_its_binarys_name(open_trace):
    def process(sequence, path, module_id):
        interned = p.InternedData(
            build_ids=p.strings(module_id),
            mapping_paths=p.strings(path),
            mappings=p.Mapping(iid=1, build_id=1, path=1),
            frames=p.Frame(iid=1, mapping=1, rel_pc=0x10),
            callstacks=p.Callstack(iid=1, frames=1),
        )
        return p.sample(sequence, sequence=sequence, flags=p.CLEARED, interned_data=interned)

    child = "profile --type=renderer"
    line = p.AddressSymbols(address=0x10, lines=p.Line(name="Paint"))
    symbols = p.ModuleSymbols(path="/" + child, build_id="A" * 33, address_symbols=line)
    db = open_trace(
        process(1, child, "A" * 33)
        + process(2, "chromium", "A" * 33)
        + process(3, "my --lib.so", "B" * 33)
        + p.packet(module_symbols=symbols)
    )
    assert db.leaves("m.name") == ["/chromium", "/chromium", "/my --lib.so"]
    assert db.value("SELECT mapping_name FROM profile_function WHERE name = 'Paint'") == "/chromium"
