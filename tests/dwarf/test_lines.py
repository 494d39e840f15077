"""Source lines and inlined functions, at every address of small programs."""

import os
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

import pytest

from support import dwarf
from support.db import TESTDATA
from support.dwarf import Link, run

FIXTURES = TESTDATA / "dwarf"
PROGRAMS = FIXTURES / "programs"
CPP = [PROGRAMS / "areas.cc", PROGRAMS / "shapes.cc"]
NESTED = """\
static volatile int sink;
static inline __attribute__((always_inline)) void inner(void) { sink = 1; }
static inline __attribute__((always_inline)) void middle(void) {
  inner();
}
void outer(void) {
  middle();
}
"""


def build(folder, compiler, *flags, sources=CPP, name="program"):
    run(compiler, "-O2", "-g", "-Wl,--build-id", *flags, *sources, "-o", name, cwd=folder)
    return folder / name


def build_nested(folder, *flags, compiler="gcc", before=""):
    (folder / "nested.c").write_text(before + NESTED)
    return build(folder, compiler, "-shared", "-nostdlib", *flags, sources=["nested.c"])


def nested_chain(folder):
    path = str(folder / "nested.c")
    return [Link("inner", path, 2), Link("middle", path, 4), Link("outer", path, 7)]


def code_of(binary):
    return sorted({address for code in dwarf.symbols(binary).values() for address in code})


@pytest.fixture
def chains(open_trace):
    """chains(binary, addresses, **options): ours at each address, with linker names."""

    def chains(binary, addresses, demangle=0, **options):
        db = open_trace(dwarf.sampling(binary, addresses), demangle=demangle, **options)
        (found,) = dwarf.chains(db).values()
        assert found.keys() == set(addresses)
        return found

    return chains


@pytest.fixture
def check(chains):
    """check(binary): compares every address, and returns our chains."""

    def check(binary, addresses=None):
        ours = chains(binary, addresses or code_of(binary))
        assert dwarf.line_differences(binary, ours) == {}
        assert max(map(len, ours.values())) >= 3
        return ours

    return check


def test_the_columns_of_a_symbol_set(open_trace, tmp_path):
    binary = build_nested(tmp_path)
    db = open_trace(dwarf.sampling(binary, [dwarf.symbols(binary)["outer"][8]]))
    path = str(tmp_path / "nested.c")
    assert db.rows(
        """SELECT f.name, s.name, source_file, line_number, inlined FROM stack_profile_frame f
           JOIN stack_profile_symbol s USING (symbol_set_id) ORDER BY s.id"""
    ) == [
        ("outer", "inner", path, 2, 1),
        ("outer", "middle", path, 4, 1),
        ("outer", "outer", path, 7, 0),
    ]
    assert db.rows(
        "SELECT name, line_number, self_samples, total_samples FROM profile_line ORDER BY 2"
    ) == [("inner", 2, 1, 1), ("middle", 4, 0, 1), ("outer", 7, 0, 1)]


@pytest.mark.parametrize("version", [2, 3, 4, 5])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_every_version(check, tmp_path, compiler, version):
    check(build(tmp_path, compiler, f"-gdwarf-{version}"))


@pytest.mark.parametrize(
    "command",
    [
        "g++ -gdwarf64",
        "clang++ -gdwarf64",
        "g++ -flto",
        "clang++ -flto -fuse-ld=lld",
        "g++ -ffunction-sections -Wl,--gc-sections",
        "clang++ -ffunction-sections -Wl,--gc-sections -fuse-ld=lld",
        "clang++ -gdwarf-4 -ffunction-sections -Wl,--gc-sections -fuse-ld=lld",
        "clang++ -gline-tables-only",
        "g++ -fdebug-types-section",
        "g++ -no-pie",
        "g++ -fuse-ld=mold -ffunction-sections -Wl,--gc-sections",
        "clang++ -fuse-ld=lld -Wl,-z,max-page-size=65536",
    ],
)
def test_ways_of_building(check, tmp_path, command):
    check(build(tmp_path, *command.split()))


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_the_fixtures(check, machine):
    check(FIXTURES / f"walk-{machine}")


@pytest.mark.parametrize("target", ["i386", "armv7", "aarch64_be", "powerpc"])
def test_other_word_sizes_and_byte_orders(chains, tmp_path, target):
    flags = [f"--target={target}-linux-gnu", "-fuse-ld=lld"]
    binary = build_nested(tmp_path, *flags, compiler="clang")
    found = chains(binary, dwarf.symbols(binary)["outer"])
    assert nested_chain(tmp_path) in found.values()
    assert dwarf.line_differences(binary, found) == {}


def test_rust(check, chains, tmp_path):
    run("rustc", "-O", "-g", PROGRAMS / "sums.rs", cwd=tmp_path)
    binary = tmp_path / "sums"
    check(binary, code_of(binary)[::499])
    (code,) = [code for name, code in dwarf.symbols(binary).items() if "sum_of_squares" in name]
    found = chains(binary, code, demangle=1).values()
    assert {chain[-1].function for chain in found} == {"sums::Counter::sum_of_squares"}
    assert "core::hint::black_box" in {chain[0].function for chain in found}


def test_inlined_functions_are_demangled(chains, tmp_path):
    binary = build(tmp_path, "g++")
    found = chains(binary, dwarf.symbols(binary)["main"], demangle=1)
    area = Link("shapes::Square::area", str(PROGRAMS / "shapes.h"), 8)
    assert area in {chain[0] for chain in found.values() if chain}


def test_assembly_has_lines_and_takes_its_symbol(chains, tmp_path):
    source = ".type spin, @function\nspin:\n nop\n nop\n.size spin, . - spin\n"
    (tmp_path / "spin.s").write_text(source)
    binary = build(tmp_path, "gcc", "-gdwarf-4", "-shared", "-nostdlib", sources=["spin.s"])
    start = dwarf.symbols(binary)["spin"].start
    path = str(tmp_path / "spin.s")
    assert chains(binary, [start]) == {start: [Link("spin", path, 3)]}


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_relative_build_folder(chains, tmp_path, compiler, version):
    """As distributions build. With DWARF 5, addr2line 2.40 and LLVM 14 print that folder twice."""
    flags = [f"-gdwarf-{version}", f"-fdebug-prefix-map={tmp_path}=./library"]
    binary = build_nested(tmp_path, *flags, compiler=compiler)
    assert nested_chain(Path("library")) in chains(binary, dwarf.symbols(binary)["outer"]).values()


def test_a_file_from_perf_inject(chains, tmp_path):
    """Its unit does not say where the code is, and its line program defines the source files."""
    source = """.type run, @function; run: nop; nop; .size run, . - run
        .section .debug_abbrev; .byte 1, 0x11, 0, 0x10, 6, 0, 0, 0
        .section .debug_info; .long 12; .short 2; .long 0; .byte 8, 1; .long 0
        .section .debug_line; .long 2f - 1f; 1: .short 2; .long 16
        .byte 1, 1, -5, 14, 10,  0, 1, 1, 1, 1, 0, 0, 0, 1,  0, 0
        .byte 0, 9, 2; .quad run                           # set_address
        .byte 0, 17, 3; .asciz "/app/main.js"; .zero 3     # define_file
        .byte 3, 6, 1,  2, 1, 3, 2, 1,  2, 1, 0, 1, 1; 2:  # Lines 7 and 9, and the end
    """
    (tmp_path / "run.s").write_text(source)
    binary = build(tmp_path, "gcc", "-g0", "-shared", "-nostdlib", sources=["run.s"])
    found = chains(binary, dwarf.symbols(binary)["run"])
    assert list(found.values()) == [[Link("run", "/app/main.js", line)] for line in (7, 9)]


def test_a_path_that_is_not_utf_8(chains, tmp_path):
    binary = build_nested(tmp_path, f"-fdebug-prefix-map={tmp_path}=/caf\udce9")
    found = chains(binary, dwarf.symbols(binary)["outer"])
    assert nested_chain(Path("/caf\ufffd")) in found.values()


def test_a_unit_with_more_than_65536_strings(chains, tmp_path):
    names = ",".join(f"v{n}" for n in range(66000))
    binary = build_nested(tmp_path, compiler="clang", before=f"enum {{{names}}} many;")
    assert nested_chain(tmp_path) in chains(binary, dwarf.symbols(binary)["outer"]).values()


def test_a_long_sequence_of_lines(open_trace, tmp_path):
    lines = "".join(f".loc 1 {1 + n * 7919 % 30011}\n nop\n" for n in range(30000))
    source = f'.file 1 "long.c"\n.type long, @function\nlong:\n{lines}.size long, . - long\n'
    (tmp_path / "long.s").write_text(source)
    binary = build(tmp_path, "gcc", "-shared", "-nostdlib", sources=["long.s"])
    code = dwarf.symbols(binary)["long"]
    db = open_trace(dwarf.sampling(binary, code))
    db.set_progress_handler(lambda: 1, 400)
    for _ in range(10000):  # Each try is interrupted, and the next goes on from there.
        with suppress(sqlite3.OperationalError):
            # It needs every line, but has only one row to sort, which is a step that starts again.
            file = db.value("SELECT name FROM profile_function(selection('by', 'file'))")
            break
    else:
        pytest.fail("no progress")
    assert file.endswith("long.c")
    db.set_progress_handler(None, 0)
    (found,) = dwarf.chains(db).values()
    assert [found[at][0].line for at in code] == [1 + n * 7919 % 30011 for n in range(30000)]


# Debug data that is packed or kept elsewhere gives what it gave before.


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return build(tmp_path_factory.mktemp("original"), "g++")


@pytest.fixture
def unchanged(original, check, chains, tmp_path):
    """unchanged(**options): whether tmp_path/program, at first a copy, has the same lines."""
    expected = check(original)
    shutil.copy(original, tmp_path)
    return lambda **options: chains(tmp_path / "program", expected, **options) == expected


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(unchanged, original, tmp_path, method):
    run("objcopy", f"--compress-debug-sections={method}", tmp_path / "program")
    assert (tmp_path / "program").stat().st_size < original.stat().st_size
    assert unchanged()


def test_a_separate_debug_file(unchanged, tmp_path):
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", "program", "d", cwd=tmp_path)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=d", "program", cwd=tmp_path)
    assert unchanged()


def test_a_debug_file_without_its_binary(open_trace, tmp_path):
    binary = build_nested(tmp_path, "-fuse-ld=lld")
    (code,) = dwarf.code_segments(binary)
    first, end = code.address & -4096, (code.address + code.size + 4095) & -4096
    data = dwarf.perfdata.PerfData()
    data.mmap(binary, 0x7000_0000 + first, end - first, code.offset & -4096)
    data.sample(0x7000_0000 + dwarf.symbols(binary)["outer"][8])
    run("objcopy", "--only-keep-debug", binary)
    query = "SELECT name, source_file, line_number FROM stack_profile_symbol"
    assert open_trace(data).rows(query) == nested_chain(tmp_path)


def test_a_kernel_that_was_moved_at_boot(open_trace, tmp_path):
    linked, slide = 0xFFFF_FFFF_8100_0000, 0x1E00_0000
    (tmp_path / "nested.c").write_text(NESTED)
    flags = ["-static", "-nostdlib", "-fno-pic", "-mcmodel=kernel", f"-Wl,-Ttext={linked:#x}"]
    flags.append("-Wl,-e,outer,--defsym=_text=outer")
    kernel = build(tmp_path, "gcc", *flags, sources=["nested.c"], name="vmlinux")
    data = dwarf.perfdata.PerfData()
    data.kernel_mmap("[kernel.kallsyms]_text", linked + slide, 0x1000, linked + slide)
    data.sample(dwarf.symbols(kernel)["outer"][8] + slide, mode=dwarf.perfdata.KERNEL)
    query = "SELECT name, source_file, line_number FROM stack_profile_symbol"
    assert open_trace(data).rows(query) == nested_chain(tmp_path)


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"], ["--relative"]])
def test_a_common_file_from_dwz(unchanged, original, tmp_path, flags):
    shutil.copy(original, tmp_path / "twin")
    (tmp_path / "dwz").mkdir()
    run("dwz", *flags, "-m", tmp_path / "dwz/common", "program", "twin", cwd=tmp_path)
    assert unchanged()
    (tmp_path / "dwz").rename(tmp_path / "moved")
    assert not unchanged()
    assert unchanged(symbols=tmp_path / "moved")


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_split_dwarf(check, chains, tmp_path, compiler, version):
    flags = [f"-gdwarf-{version}", "-ffunction-sections"]
    expected = check(build(tmp_path, compiler, *flags, name="whole"))
    run(compiler, "-O2", "-g", "-gsplit-dwarf", *flags, "-c", *CPP, cwd=tmp_path)
    binary = build(tmp_path, compiler, sources=["areas.o", "shapes.o"])
    assert chains(binary, expected) == expected

    if (compiler, version) != ("g++", 5):  # llvm-dwp 14 never finishes on these.
        run("llvm-dwp", "areas.dwo", "shapes.dwo", "-o", "package", cwd=tmp_path)
    (tmp_path / "areas.dwo").replace(tmp_path / "shapes.dwo")  # One is lost and one is wrong.
    lines_alone = chains(binary, expected)
    assert {at: [link[1:] for link in chain] for at, chain in lines_alone.items()} == {
        at: [link[1:] for link in chain[:1]] for at, chain in expected.items()
    }
    if (tmp_path / "package").exists():
        (tmp_path / "package").rename(tmp_path / "program.dwp")
        assert chains(binary, expected) == expected


def test_a_kernel_module(open_trace, tmp_path):
    (tmp_path / "nested.c").write_text("int first(int n) { return n * 3; }" + NESTED)
    run("gcc", "-O2", "-g", "-c", "nested.c", "-o", "nested.ko", cwd=tmp_path)
    start = 0xFFFF_FFFF_C000_0000
    data = dwarf.perfdata.PerfData()
    data.kernel_mmap(tmp_path / "nested.ko", start, 0x1000)
    outer = dwarf.symbols(tmp_path / "nested.ko")["outer"]
    data.sample(start + outer.start, mode=dwarf.perfdata.KERNEL)
    query = "SELECT name, source_file, line_number FROM stack_profile_symbol"
    assert open_trace(data).rows(query) == nested_chain(tmp_path)


@pytest.mark.parametrize("depth, kept", [(1000, ["inner", "outer"]), (1100, ["outer"])])
def test_entries_inside_each_other(tmp_path, chains, depth, kept):
    """Past the limit there is still a line, but no inlined function."""
    start = NESTED[: NESTED.index("static inline", NESTED.index("inner"))]
    blocks = "{ volatile int level;" * depth + "inner();" + "}" * depth
    (tmp_path / "deep.c").write_text(f"{start}void outer(void) {{ {blocks} }}\n")
    binary = build(tmp_path, "gcc", "-shared", "-nostdlib", sources=["deep.c"])
    (chain,) = chains(binary, dwarf.symbols(binary)["outer"][:1]).values()
    assert [link.function for link in chain] == kept and chain[0].line == 2


@pytest.mark.parametrize("flags", ["", "-gz", "-gsplit-dwarf"])
def test_threads_change_no_answer(open_trace, tmp_path, flags):
    binary = build(tmp_path, "g++", *flags.split())
    data, answers = dwarf.sampling(binary, code_of(binary)[::-1]), []
    threads_before = len(os.listdir("/proc/self/task"))
    for threads in 1, 2, 16:
        db = open_trace(data, threads=threads)
        answers.append(
            (db.rows("SELECT * FROM profile_line"), db.rows("SELECT * FROM stack_profile_symbol"))
        )
        assert len(os.listdir("/proc/self/task")) <= threads_before
        db.close()  # Or the next would find the lines read.
    assert answers[0][1] and answers[0] == answers[1] == answers[2]
