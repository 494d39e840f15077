"""Go programs: the table that stripping leaves, against the DWARF and symbols that it removes."""

import gzip
import random

import pytest

from support import dwarf
from support.dwarf import run
from support.go import go
from support.protobuf import fields

SOURCE = """\
package main

var total int

func square(x int) int {
	return x * x
}

func add(x int) {
	total += square(x) % 7
}

//go:noinline
func spin() {
	for i := 0; i < 1000; i++ {
		add(i)
	}
}

func main() { spin() }
"""
FIRST_LINES = {"main.square": 5, "main.add": 9, "main.spin": 14}


def build(folder, *flags):
    """The program, and a stripped copy."""
    (folder / "app.go").write_text(SOURCE)
    go("build", *flags, "-o", "whole", "app.go", cwd=folder)
    run("llvm-objcopy", "--strip-all", "whole", "stripped", cwd=folder)
    return folder / "whole", folder / "stripped"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("go"))


def test_names_lines_and_inlining_of_a_stripped_program(open_trace, program):
    whole, stripped = program
    functions = dwarf.symbols(whole)
    addresses = [*functions["main.spin"], *functions["runtime.mallocgc"][::3]]
    db = open_trace(dwarf.sampling(stripped, addresses))
    assert set(db.leaves()) == {"main.spin", "runtime.mallocgc"}
    assert "Go's own table" in db.value("SELECT detail FROM symbol_file")
    (ours,) = dwarf.chains(db).values()
    assert ours == dwarf.llvm_symbolizer(whole, addresses)
    assert list(FIRST_LINES) in [[link.function for link in chain] for chain in ours.values()]


def test_every_function_has_its_name(open_trace, program):
    whole, stripped = program
    functions = {name: code for name, code in dwarf.symbols(whole).items() if len(code) > 1}
    db = open_trace(dwarf.sampling(stripped, [code[-1] for code in functions.values()]))
    ours = [name.replace("·", ".") for name in db.leaves()]  # As the linker writes ELF symbols
    assert ours == [name.removesuffix(".abi0") for name in functions]


@pytest.mark.parametrize("which", [0, 1], ids=["whole", "stripped"])
def test_an_export_has_first_lines(open_trace, program, which):
    db = open_trace(dwarf.sampling(program[which], dwarf.symbols(program[0])["main.spin"]))
    parts = list(fields(gzip.decompress(db.value("SELECT data FROM profile_pprof(NULL, 1)"))))
    strings = [value.decode() for number, value in parts if number == 6]
    functions = [dict(fields(value)) for number, value in parts if number == 5]
    assert {strings[function[2]]: function[5] for function in functions} == FIRST_LINES


def test_a_damaged_table_fails_no_query(open_trace, program, tmp_path):
    whole, stripped = program
    table, rng = dwarf.sections(stripped)[".gopclntab"], random.Random(1)
    addresses = [code[len(code) // 2] for code in dwarf.symbols(whole).values() if code][::5]
    sound, path = stripped.read_bytes(), tmp_path / "app"
    path.write_bytes(sound)
    trace = bytes(dwarf.sampling(path, addresses))
    for reach, count in 16 * [(72, 1)] + 8 * [(table.size, 5000)]:
        damaged = bytearray(sound)
        for _ in range(count):
            damaged[table.offset + rng.randrange(reach)] = rng.choice([0, 1, 0x7F, 0xFF])
        path.write_bytes(damaged)
        db = open_trace(trace)
        assert db.value("SELECT sum(self_samples) FROM profile_line") == len(addresses)
        db.close()
