"""Code that a plain symbol table names wrongly, or not at all."""

import re

import pytest

from support import dwarf
from support.dwarf import run
from support.elf import Elf
from support.perfdata import PerfData
from support.scenes import BASE, Program

# ---- Symbols without a size ----

UNSIZED = """
.text
.globl bare, described
.type bare, @function; .type described, @function
bare: nop; ret
.type after_bare, @function; after_bare: .cfi_startproc; nop; ret; .cfi_endproc
described: .cfi_startproc; nop; nop; ret; .cfi_endproc
.type after_described, @function; after_described: nop; ret
"""


def test_in_a_stripped_file_an_unsized_symbol_ends_with_its_unwind_entry(open_trace, tmp_path):
    library = tmp_path / "lib.so"
    run("gcc", "-shared", "-nostdlib", "-xassembler", "-", "-o", library, input=UNSIZED)
    start = int(re.search(r"(\w+) T bare", run("nm", library))[1], 16)
    data = dwarf.sampling(library, [start + offset for offset in (0, 2, 4, 6, 7)])
    whole = ["bare", "after_bare", "described", "described", "after_described"]
    assert open_trace(data).leaves() == whole
    run("strip", library)
    assert open_trace(data).leaves() == ["bare", None, "described", "described", None]


def test_a_symbol_that_only_the_dynamic_table_kept(open_trace, tmp_path):
    library = tmp_path / "lib.so"
    source = "int first(void) { return 1; } int second(void) { return 2; }"
    run("gcc", "-shared", "-nostdlib", "-xc", "-", "-o", library, input=source)
    starts = [int(at, 16) for at in re.findall(r"(\w+) T ", run("nm", library))]
    data = dwarf.sampling(library, starts)
    run("strip", "--strip-symbol=second", library)
    assert "second" not in run("nm", library)
    assert open_trace(data).leaves() == ["first", "second"]


# ---- Stubs of ifuncs ----

IFUNCS = """
static int one(void) { return 1; }
static void *pick_first(void) { return one; }
static void *pick_second(void) { return one; }
#define HIDDEN __attribute__((visibility("hidden")))
HIDDEN int first(void) __attribute__((ifunc("pick_first")));
HIDDEN int second(void) __attribute__((ifunc("pick_second")));
int _start(void) { int sum = second(); sum += first(); return sum; }
"""


@pytest.mark.parametrize(
    "command",
    [
        "gcc -shared -fPIC",
        "gcc -shared -fPIC -fcf-protection -Wl,-z,ibtplt",
        "gcc -static",
        "gcc -shared -fPIC -fuse-ld=lld",
        "gcc -static -fuse-ld=lld",
        "clang --target=aarch64-linux-gnu -static -fuse-ld=lld",
        "clang --target=aarch64-linux-gnu -shared -fPIC -fuse-ld=lld",
    ],
)
def test_the_stub_of_an_ifunc(open_trace, tmp_path, command):
    app = tmp_path / "app"
    run(*command.split(), "-O1", "-nostdlib", "-xc", "-", "-o", app, input=IFUNCS)
    listing = run("llvm-objdump", "--disassemble-symbols=_start", app)
    calls = [int(at, 16) for at in re.findall(r"\t(?:callq?|bl)\s+0x(\w+)", listing)]
    assert open_trace(dwarf.sampling(app, calls)).leaves() == ["second@plt", "first@plt"]


# ---- Huge pages ----

HUGE = 2 << 20


@pytest.fixture
def large(tmp_path):
    """Text of three huge pages, with a function in each."""
    binary = Elf().text(HUGE, 3 * HUGE, offset=0x1000)
    for page, name in enumerate(["low", "middle", "high"], 1):
        binary.symbol(name, page * HUGE, HUGE)
    return binary.write(tmp_path / "app")


def sample_each_page(data):
    for page in 1, 2, 3:
        data.sample(BASE + page * HUGE + 8)
    return data


@pytest.mark.parametrize("name", ["//anon", "/anon_hugepage (deleted)"])
def test_text_that_is_moved_onto_huge_pages(open_trace, large, name):
    data = PerfData()
    data.mmap(large, BASE + HUGE, 3 * HUGE, 0x1000)
    data.mmap(name, BASE + 2 * HUGE, HUGE, BASE + 2 * HUGE)
    assert open_trace(sample_each_page(data)).leaves() == ["low", "middle", "high"]


def test_text_that_was_moved_before_the_recording(open_trace, large):
    data = PerfData()
    data.mmap("//anon", BASE + HUGE, 2 * HUGE, time=0)
    data.mmap(large, BASE + 3 * HUGE, HUGE, 0x1000 + 2 * HUGE, time=0)
    assert open_trace(sample_each_page(data)).leaves() == ["low", "middle", "high"]


@pytest.mark.parametrize("start, size", [(2 * HUGE, 0x1000), (2 * HUGE, 4 * HUGE)])
def test_other_anonymous_code_takes_no_names_from_the_file(open_trace, large, start, size):
    data = PerfData()
    data.mmap(large, BASE + HUGE, 3 * HUGE, 0x1000)
    data.mmap("//anon", BASE + start, size)
    assert open_trace(sample_each_page(data)).leaves()[:2] == ["low", None]


# ---- Old Rust names ----


@pytest.mark.parametrize(
    "identifier, expected",
    [
        ("l$ue4$uft", "läuft"),
        ("_$u65e5$$u672c$$u1f980$", "日本🦀"),
        ("_$LT$gr$uf6$$udf$e..T$u20$as$u20$$RF$U$C$$BP$V$GT$", "<größe::T as &U,*V>"),
        ("half$ud800$", "half$ud800$"),
        ("control$u9b$", "control$u9b$"),
        ("beyond$u110000$", "beyond$u110000$"),
    ],
)
def test_escapes_in_old_rust_names(open_trace, tmp_path, identifier, expected):
    symbol = f"_ZN3app{len(identifier)}{identifier}17h0123456789abcdefE"
    app, data = Program(tmp_path / "app", symbol).write(), PerfData()
    app.map(data)
    data.sample(app[symbol])
    assert open_trace(data).leaves() == [f"app::{expected}"]


# ---- Inlined functions without a linkage name ----

LAMBDAS = """\
#define INLINE __attribute__((always_inline))
volatile int sink;
namespace {
struct Less { INLINE void operator()() { sink = 1; } };
struct More { INLINE void operator()() { sink = 2; } };
}
namespace app { void work() {
  auto first = []() INLINE { sink = 3; };
  auto second = []() INLINE { sink = 4; };
  Less()(), More()(), first(), second();
} }
"""


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_inlined_lambdas_stay_apart(open_trace, tmp_path, compiler):
    (tmp_path / "app.cc").write_text(LAMBDAS)
    run(compiler, "-O1", "-g", "-shared", "-fPIC", "-nostdlib", "app.cc", "-o", "app", cwd=tmp_path)
    data = dwarf.sampling(tmp_path / "app", dwarf.symbols(tmp_path / "app")["_ZN3app4workEv"])
    query = "SELECT DISTINCT line_number, name FROM stack_profile_symbol WHERE inlined"
    names = dict(open_trace(data).rows(query))
    assert names[4] == "(anonymous namespace)::Less::operator()"
    assert names[5] == "(anonymous namespace)::More::operator()"
    assert names[8] != names[9]
    for line in 8, 9:
        own = rf"\{{lambda at {line}:\d+\}}" if compiler == "g++" else r"\$_\d"
        assert re.fullmatch(rf"app::work(\(\))?::{own}::operator\(\)", names[line])
