"""From an address to a name: ELF layouts and symbol tables."""

import re
import shutil
import subprocess

import pytest

from support import elf, perf
from support.elf import Elf
from support.perfdata import PerfData
from support.scenes import BASE, Program

SOURCE = """
#include <stdio.h>
#include <stdlib.h>
static const char padding[70000] = {1};
__attribute__((noinline)) static int hidden(int x) { return padding[x] + atoi(getenv("X")); }
__attribute__((noinline)) int exported(int x) { return hidden(x) + puts("x"); }
__attribute__((noinline, section(".far"))) int far(int x) { return exported(x) + 1; }
int main(int count, char **words) { return far(count) + !words; }
"""
FUNCTIONS = ["hidden", "exported", "far", "main"]


def run(*words, **options):
    return subprocess.run(words, check=True, capture_output=True, text=True, **options).stdout


def compile_app(folder, *flags):
    (folder / "app.c").write_text(SOURCE)
    run("gcc", "-O1", "-Wl,--build-id", *flags, "app.c", "-o", "app", cwd=folder)
    return folder / "app"


def addresses_by_nm(path):
    symbols = re.findall(r"^(\w+) (\w+) [tT] (\w+)$", run("nm", "-S", path), re.MULTILINE)
    places = {name: (int(start, 16), int(size, 16)) for start, size, name in symbols}
    return [at for start, size in map(places.get, FUNCTIONS) for at in (start, start + size - 1)]


def recording(path, addresses, page=0x1000):
    """Maps the file's code as a loader with that page size does, and samples ELF addresses."""
    headers = run("readelf", "-hlWn", path)
    bias, data = 0 if "EXEC (" in headers else BASE, PerfData()
    data.build_id(path, re.search(r"Build ID: (\w+)", headers)[1])
    for fields in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R.E", headers):
        offset, address, size = (int(field, 16) for field in fields)
        slack = address % page
        data.mmap(
            path, bias + address - slack, size + slack + -(size + slack) % page, offset - slack
        )
    for address in addresses:
        data.sample(bias + address)
    return data


BOTH_ENDS = [name for name in FUNCTIONS for _ in range(2)]


@pytest.mark.parametrize(
    "flags, page",
    [
        ("-fuse-ld=bfd", 0x1000),
        ("-fuse-ld=gold", 0x1000),
        ("-fuse-ld=lld", 0x1000),
        ("-fuse-ld=mold", 0x1000),
        ("-no-pie", 0x1000),
        ("-no-pie -fuse-ld=lld", 0x1000),
        ("-shared -fPIC -Wl,-Ttext-segment=0x700000", 0x1000),
        ("-Wl,--section-start=.far=0x900000", 0x1000),
        ("-Wl,-z,noseparate-code", 0x1000),
        ("-fuse-ld=lld -Wl,-z,max-page-size=0x4000", 0x4000),
        ("-fuse-ld=lld -Wl,-z,max-page-size=0x10000", 0x10000),
        ("-fuse-ld=lld -Wl,-z,max-page-size=0x10000", 0x1000),
        ("-Wl,-z,max-page-size=0x10000", 0x10000),
    ],
)
def test_linker_layouts(open_trace, tmp_path, flags, page):
    app = compile_app(tmp_path, *flags.split())
    assert open_trace(recording(app, addresses_by_nm(app), page)).leaves() == BOTH_ENDS


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5 -fuse-ld=lld"])
@pytest.mark.parametrize("compression", ["none", "zlib", "zlib-gnu", "zstd"])
@pytest.mark.parametrize("folder", [".", ".debug"])
def test_a_debug_link(open_trace, tmp_path, flags, compression, folder):
    app = compile_app(tmp_path, *flags.split())
    data = recording(app, addresses_by_nm(app))
    debug = tmp_path / folder / "any name.dbg"
    debug.parent.mkdir(exist_ok=True)
    run("objcopy", "--only-keep-debug", f"--compress-debug-sections={compression}", app, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", app)
    assert open_trace(data).leaves() == BOTH_ENDS


@pytest.mark.parametrize("flags", ["", "-fuse-ld=lld", "-no-pie"])
def test_a_debug_only_file_without_its_binary(open_trace, tmp_path, flags):
    app = compile_app(tmp_path, "-g", *flags.split())
    data = recording(app, addresses_by_nm(app))
    run("objcopy", "--only-keep-debug", app)
    assert open_trace(data).leaves() == BOTH_ENDS


def test_mini_debug_info_adds_to_the_dynamic_symbols(open_trace, tmp_path):
    app = compile_app(tmp_path, "-rdynamic")
    data = recording(app, addresses_by_nm(app))
    run("objcopy", "--only-keep-debug", app, "mini", cwd=tmp_path)
    run("objcopy", "--strip-all", "--keep-symbol=hidden", "mini", cwd=tmp_path)
    run("xz", "mini", cwd=tmp_path)
    run("strip", app)
    assert open_trace(data).leaves() == [None, None, *BOTH_ENDS[2:]]
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", app, cwd=tmp_path)
    assert open_trace(data).leaves() == BOTH_ENDS


@pytest.mark.parametrize(
    "flags", ["", "-fuse-ld=lld", "-fuse-ld=gold", "-no-pie", "-fcf-protection -Wl,-z,ibtplt", "-s"]
)
def test_plt_stubs(open_trace, tmp_path, flags):
    app = compile_app(tmp_path, *flags.split())
    stubs = re.findall(r"^(\w+) <((?:puts|getenv)@plt)>:", run("objdump", "-d", app), re.MULTILINE)
    assert len(stubs) == 2
    db = open_trace(recording(app, [int(address, 16) + 1 for address, _ in stubs]))
    assert db.leaves() == [name for _, name in stubs]


def test_the_vdso(open_trace, tmp_path):
    with open("/proc/self/maps") as maps, open("/proc/self/mem", "rb", buffering=0) as memory:
        start, end = (int(x, 16) for x in re.search(r"(\w+)-(\w+).*\[vdso]", maps.read()).groups())
        memory.seek(start)
        (tmp_path / "image").write_bytes(memory.read(end - start))
    listing = run("nm", "-D", "--without-symbol-versions", tmp_path / "image")
    address, name = re.search(r"(\w+) T (__\w+_gettimeofday)", listing).groups()
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", tmp_path / "image"))[1]
    (tmp_path / "image").unlink()
    for recorded, expected in [(build_id, name), ("77" * 20, None)]:
        data = PerfData()
        data.build_id("[vdso]", recorded)
        data.mmap("[vdso]", BASE, end - start)
        data.sample(BASE + int(address, 16))
        assert open_trace(data).leaves() == [expected]


def sampled(binary, path, addresses, arch="x86_64"):
    binary.write(path)
    data = PerfData(arch=arch)
    data.mmap(path, BASE + 0x1000, 0x1000, 0x1000)
    for address in addresses:
        data.sample(BASE + address)
    return data.write(path.with_name("perf.data"))


def test_awkward_symbols_are_named_as_by_perf(open_trace, tmp_path):
    binary = Elf().text(0x1000, 0x1000)
    aliases = [
        [("weak", 16, elf.WEAK), ("local", 16, elf.LOCAL)],
        [("local_alias", 16, elf.LOCAL), ("global", 16, elf.GLOBAL)],
        [("__libc_open", 16, elf.GLOBAL), ("open", 16, elf.GLOBAL), ("_open", 16, elf.GLOBAL)],
        [("short", 16, elf.GLOBAL), ("much_longer", 16, elf.GLOBAL)],
        [("sized", 16, elf.GLOBAL), ("without_a_size", 0, elf.GLOBAL)],
        [("first", 16, elf.GLOBAL), ("later", 16, elf.GLOBAL)],
    ]
    for number, group in enumerate(aliases):
        for name, size, binding in group:
            binary.symbol(name, 0x1000 + 16 * number, size, binding)
    binary.symbol("reaches_the_next", 0x1100, 0).symbol("then_a_gap", 0x1180, 16)
    binary.symbol("label", 0x1200, 0, kind=elf.NOTYPE).symbol("chooser", 0x1240, 16, kind=elf.IFUNC)
    binary.symbol("overlapped", 0x1300, 0x40).symbol("overlapping", 0x1330, 0x40)
    binary.symbol("last", 0x1400, 16)
    addresses = [*range(0x1000, 0x1060, 16), 0x1100, 0x117F, 0x118F, 0x1190, 0x1220, 0x1240]
    addresses += [0x132F, 0x1340, 0x1410]
    trace = sampled(binary, tmp_path / "app", addresses)
    theirs = [sample.frames[0].name for sample in perf.script(trace)]
    assert theirs[1:4] == ["global", "open", "much_longer"]
    assert open_trace(trace).leaves() == theirs


def test_a_symbol_inside_another(open_trace, tmp_path):
    binary = Elf().text(0x1000, 0x1000).symbol("outer", 0x1000, 0x100).symbol("inner", 0x1040, 16)
    trace = sampled(binary, tmp_path / "app", [0x103F, 0x1040, 0x1050, 0x1100])
    assert open_trace(trace).leaves() == ["outer", "inner", "outer", None]


@pytest.mark.parametrize(
    "options, thumb, markers",
    [
        ({"machine": elf.EM_ARM, "bits": 32}, 1, ["$t", "$d", "$a.1"]),
        ({"machine": elf.EM_AARCH64}, 0, ["$x", "$d", "$x.12"]),
        ({"machine": elf.EM_PPC64, "order": ">"}, 0, []),
        ({"machine": elf.EM_386, "bits": 32}, 0, []),
    ],
    ids=["arm", "aarch64", "ppc64", "i386"],
)
def test_other_machines_binaries(open_trace, tmp_path, request, options, thumb, markers):
    binary = Elf(**options).text(0x1000, 0x1000)
    binary.symbol("first", 0x1000 + thumb, 0x40).symbol("second", 0x1040 + thumb, 0x40)
    for number, marker in enumerate(markers):
        binary.symbol(marker, 0x1000 + 0x10 * number, 0, elf.LOCAL, elf.NOTYPE)
    addresses = [0x1000, 0x1010, 0x103E, 0x1040, 0x1080]
    trace = sampled(binary, tmp_path / "app", addresses, arch=request.node.callspec.id)
    assert open_trace(trace).leaves() == ["first", "first", "first", "second", None]


MANGLED = {
    "_ZN5space6Widget4drawEi": "space::Widget::draw",
    "_Z3maxIiET_S0_S0_": "max<int>",
    "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
    "_RNvNtCs1234_7mycrate3foo3bar": "mycrate::foo::bar",
    "_Znot_mangled": "_Znot_mangled",
    "i": "i",
}


@pytest.mark.parametrize("demangle, expected", [(1, MANGLED.values()), (0, MANGLED)])
def test_demangling(open_trace, tmp_path, demangle, expected):
    app, data = Program(tmp_path / "app", *MANGLED).write(), PerfData()
    app.map(data)
    for name in MANGLED:
        data.sample(app[name])
    assert open_trace(data, demangle=demangle).leaves() == list(expected)


def test_names_that_are_not_utf8(open_trace, tmp_path):
    app, data = Program(tmp_path / "app", b"caf\xe9", "café").write(), PerfData()
    path = bytes(tmp_path) + b"/\xff"
    shutil.move(bytes(app.path), path)
    data.comm("thread 火".encode()[:-1])
    data.cmdline(b"\xc0\x80")
    app.map(data, path)
    data.sample(app[b"caf\xe9"], app["café"])
    db = open_trace(data)
    assert db.stacks() == [["caf\ufffd", "café"]]
    assert db.leaves("m.name") == [f"{tmp_path}/\ufffd"]
    assert db.value("SELECT name FROM thread").rstrip("\ufffd") == "thread "
    assert db.value("SELECT path FROM symbol_file") == f"{tmp_path}/\ufffd"
    assert db.value("SELECT path FROM elf_file") == f"{tmp_path}/\ufffd"
    assert db.value("SELECT cmdline FROM perf_session") == "\ufffd\ufffd"


def test_a_live_recording_agrees_with_perf(open_trace, tmp_path):
    (tmp_path / "unit.c").write_text("int twice(int x) { return 2 * x; }")
    trace, loop = tmp_path / "perf.data", "for i in $(seq 20); do gcc -O2 -c unit.c; done"
    if why := perf.record(trace, "sh", "-c", loop, cwd=tmp_path):
        pytest.skip(f"perf cannot record here: {why}")
    theirs, db = perf.script(trace, "--hide-call-graph"), open_trace(trace)
    assert db.rows(
        "SELECT tid, ts, period FROM perf_sample JOIN thread USING (utid) ORDER BY ts"
    ) == [(sample.tid, sample.time, sample.period) for sample in theirs]
    leaves = [sample.frames[0] for sample in theirs]
    assert db.leaves("m.name") == [leaf.path for leaf in leaves]
    # perf 6.1 numbers PLT stubs wrongly where some are for indirect functions, as in libc.
    pairs = [
        (ours, leaf.name)
        for ours, leaf in zip(db.leaves(), leaves)
        if leaf.name and not leaf.name.endswith("@plt") and not (ours or "").endswith("@plt")
    ]
    assert len(pairs) > 20
    assert [pair for pair in pairs if pair[0] != pair[1]] == []
