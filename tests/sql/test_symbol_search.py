"""Finding the file that names a binary, the kernel or a module, and refusing the wrong one."""

import os
from pathlib import Path

import pytest

from support import elf
from support import perfdata as pd
from support.elf import Elf
from support.perfdata import PerfData
from support.scenes import BASE, Program

ID, OTHER_ID = "a1b2" * 10, "0f" * 20


def app_named(function, build_id=ID):
    return Program("/missing/bin/app", function, build_id=build_id)


def one_sample(app, path=None):
    data = PerfData()
    app.map(data, path)
    data.sample(app[app.names[0]])
    return data


@pytest.mark.parametrize(
    "place",
    [
        "app",
        "missing/bin/app",
        "renamed",
        f".build-id/{ID[:2]}/{ID[2:]}",
        f".build-id/{ID[:2]}/{ID[2:]}.debug",
        f".build-id/{ID[:2]}/{ID[2:]}/elf",
    ],
)
def test_places_in_a_symbols_folder(open_trace, tmp_path, place):
    app = app_named("main").write(tmp_path / "out" / place)
    db = open_trace(one_sample(app), symbols=f"{tmp_path}/absent:{tmp_path}/out")
    assert db.leaves() == ["main"]
    assert db.rows("SELECT mapping_name, build_id, path FROM symbol_file") == [
        (app.path, ID, f"{tmp_path}/out/{place}")
    ]


def test_the_order_of_the_search(open_trace, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    places = {
        "first folder": tmp_path / "one/app",
        "second folder": tmp_path / "two/app",
        "beside the trace": tmp_path / "app",
        "recorded path": tmp_path / "bin/app",
        "perf's cache": tmp_path / f".debug/.build-id/{ID[:2]}/{ID[2:]}/elf",
    }
    for name, path in places.items():
        app_named(name).write(path)
    data = one_sample(app_named("any"), places["recorded path"])
    for name, path in places.items():
        assert open_trace(data, symbols=f"{tmp_path}/one:{tmp_path}/two").leaves() == [name]
        path.unlink()


def test_symbols_none_opens_nothing(open_trace, tmp_path):
    db = open_trace(one_sample(Program(tmp_path / "app", "main").write()), symbols="none")
    assert db.leaves() == [None]
    assert db.value("SELECT name FROM profile_function") == "[app]"
    assert db.value("SELECT path FROM symbol_file") is None


def test_a_rebuilt_binary_is_not_used(open_trace, tmp_path):
    app_named("wrong", OTHER_ID).write(tmp_path / "bin/app")
    data = one_sample(app_named("main"), tmp_path / "bin/app")
    db = open_trace(data)
    assert db.leaves() == [None]
    assert OTHER_ID in db.value("SELECT detail FROM symbol_file")
    assert db.stat("binary_build_id_mismatch") == 1
    app_named("main").write(tmp_path / "kept/old-app")
    assert open_trace(data, symbols=tmp_path / "kept").leaves() == ["main"]


def test_a_mismatch_does_not_end_the_search(open_trace, tmp_path):
    app_named("wrong", OTHER_ID).write(tmp_path / "app")
    app = Program(tmp_path / "bin/app", "main", build_id=ID).write()
    assert open_trace(one_sample(app)).leaves() == ["main"]


def test_a_file_without_a_build_id_does_not_match_one(open_trace, tmp_path):
    app_named("wrong", None).write(tmp_path / "app")
    assert open_trace(one_sample(app_named("main"))).leaves() == [None]


def test_two_builds_at_one_path(open_trace, tmp_path):
    data = PerfData()
    for name, build_id in [("old", ID), ("new", OTHER_ID)]:
        app = app_named(name, build_id).write(tmp_path / "out" / name).map(data)
        data.sample(app[name])
    assert open_trace(data, symbols=tmp_path / "out").leaves() == ["old", "new"]


@pytest.mark.parametrize("build_id, expected", [(ID, "main"), (None, None)])
def test_a_deleted_binary_is_trusted_only_by_its_build_id(open_trace, tmp_path, build_id, expected):
    app = Program(tmp_path / "bin/app", "main", build_id=build_id).write()
    db = open_trace(one_sample(app, f"{app.path} (deleted)"))
    assert db.leaves() == [expected]
    assert expected or "deleted" in db.value("SELECT detail FROM symbol_file")


@pytest.mark.parametrize("size", [8, 16])
@pytest.mark.parametrize("sized", [False, True])
def test_a_short_build_id_padded_with_zeros(open_trace, tmp_path, size, sized):
    build_id = ID[: 2 * size]
    app_named("main", build_id).write(tmp_path / f"out/.build-id/{ID[:2]}/{build_id[2:]}")
    data = one_sample(app_named("main", None))
    data.build_id("/missing/bin/app", build_id, sized=sized)
    assert open_trace(data, symbols=tmp_path / "out").leaves() == ["main"]


def test_a_debug_files_offsets_are_not_trusted(open_trace, tmp_path):
    binary = Elf(ID).text(0x5000, 0x1000, offset=0x1000)
    binary.symbol("first", 0x5000, 0x400).symbol("second", 0x5400, 0xC00)
    binary.write(tmp_path / "bin/app", symbols=None)
    binary.write(tmp_path / f"out/.build-id/{ID[:2]}/{ID[2:]}.debug", debug_only=True)
    data = PerfData()
    data.mmap(tmp_path / "bin/app", BASE, 0x1000, 0x1000, build_id=ID)
    data.sample(BASE + 0x3FF), data.sample(BASE + 0x400)
    db = open_trace(data, symbols=tmp_path / "out")
    assert db.leaves() == ["first", "second"]
    assert db.value("SELECT load_bias FROM elf_file") == 0x4000


def test_a_debug_link_to_another_build_is_not_followed(open_trace, tmp_path):
    app = Program(tmp_path / "app", "main")
    app.elf.section(".gnu_debuglink", b"app.debug\0\0\0" + b"\1\2\3\4")
    app.write(symbols=None)
    app_named("wrong", None).write(tmp_path / "app.debug", debug_only=True)
    assert open_trace(one_sample(app)).leaves() == [None]


@pytest.mark.parametrize(
    "make", [os.mkfifo, Path.mkdir, Path.touch, lambda path: path.write_bytes(b"\x7fELF\2\1\1")]
)
def test_a_recorded_path_that_is_no_binary(open_trace, tmp_path, make):
    make(tmp_path / "app")
    db = open_trace(one_sample(app_named("main"), tmp_path / "app"))
    assert db.leaves() == [None]
    assert db.value("SELECT detail FROM symbol_file")
    assert db.stat("binary_not_found") == 1


def test_symbol_file_has_each_sampled_binary_once(open_trace, tmp_path):
    app, data = Program(tmp_path / "app", "main").write(), PerfData()
    data.mmap("/never/sampled", 0x1000, 0x1000)
    for pid in range(1, 4):
        app.base = BASE + (pid << 20)
        app.map(data, pid=pid)
        data.sample(app["main"], pid=pid)
    db = open_trace(data)
    assert db.column("SELECT mapping_name FROM symbol_file") == [str(app.path)]
    assert db.rows("SELECT name, self_samples FROM profile_function") == [("main", 3)]


# The kernel

LINKED, SLID, MODULE = 0xFFFFFFFF81000000, 0xFFFFFFFF9A200000, 0xFFFFFFFFC0100000
KERNEL_NAME = "[kernel.kallsyms]"


def kernel_samples(*addresses, anchor="_text", anchor_at=SLID, start=SLID, build_id=ID):
    data = PerfData()
    if build_id:
        data.build_id(KERNEL_NAME, build_id, pd.KERNEL)
    data.kernel_mmap(KERNEL_NAME + anchor, start, 0x2000000, anchor_at)
    data.kernel_mmap("/lib/modules/1.0/kernel/snd-seq.ko", MODULE, 0x4000)
    for address in addresses:
        data.sample(address, mode=pd.KERNEL)
    return data


def kallsyms(folder, text, module=MODULE, newline="\n"):
    lines = [
        f"{0:016x} A fixed_percpu_data",
        f"{text:016x} T _text",
        f"{text + 0x100:016x} T _stext",
        f"{text + 0x2000:016x} t vfs_read",
        f"{text + 0x1000:016x} T schedule",
        f"{text + 0x3000:016x} T _etext",
        f"{module + 0x20:016x} t snd_open\t[snd_seq]",
        f"{module + 0x80:016x} t snd_close\t[snd_seq]",
    ]
    (folder / "symbols.txt").write_bytes(newline.join(lines).encode() + newline.encode())
    return folder / "symbols.txt"


@pytest.mark.parametrize("text", [SLID, LINKED], ids=["same boot", "another boot"])
@pytest.mark.parametrize("anchor, anchor_at", [("_text", SLID), ("_stext", SLID + 0x100)])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_kallsyms_is_relocated_by_the_mappings_symbol(
    open_trace, tmp_path, text, anchor, anchor_at, newline
):
    data = kernel_samples(
        SLID + 0x1000, SLID + 0x1FFF, SLID + 0x2000, anchor=anchor, anchor_at=anchor_at
    )
    db = open_trace(data, kallsyms=kallsyms(tmp_path, text, newline=newline))
    assert db.leaves() == ["schedule", "schedule", "vfs_read"]


def test_module_symbols_from_kallsyms(open_trace, tmp_path):
    data = kernel_samples(MODULE + 0x30, MODULE + 0x90)
    assert open_trace(data, kallsyms=kallsyms(tmp_path, SLID)).leaves() == ["snd_open", "snd_close"]


def test_another_boots_module_addresses_give_no_wrong_name(open_trace, tmp_path):
    data = kernel_samples(MODULE + 0x30)
    db = open_trace(data, kallsyms=kallsyms(tmp_path, LINKED, module=MODULE - 0x60))
    assert db.leaves() in (["snd_open"], [None])


def test_kallsyms_of_all_zeros(open_trace, tmp_path):
    (tmp_path / "zeros").write_text(f"{0:016x} T _text\n{0:016x} T schedule\n")
    db = open_trace(kernel_samples(SLID + 8), kallsyms=tmp_path / "zeros")
    assert db.leaves() == [None]
    assert "kptr_restrict" in db.value("SELECT detail FROM symbol_file")


def test_vmlinux_is_relocated_too(open_trace, tmp_path):
    kernel = Elf(ID, elf.ET_EXEC).text(LINKED, 0x3000, offset=0x1000)
    kernel.symbol("_text", LINKED, 0, kind=elf.NOTYPE).symbol("schedule", LINKED + 0x1000, 0x100)
    kernel.write(tmp_path / "out/vmlinux")
    assert open_trace(kernel_samples(SLID + 0x1010), symbols=tmp_path / "out").leaves() == [
        "schedule"
    ]
    other = kernel_samples(SLID + 0x1010, build_id=OTHER_ID)
    assert open_trace(other, symbols=tmp_path / "out").leaves() == [None]


def test_a_modules_own_file(open_trace, tmp_path):
    module = Elf(kind=elf.ET_REL).text(0, 0x100, offset=0x400)
    module.symbol("snd_open", 0x20, 0x60).write(tmp_path / "out/snd-seq.ko")
    db = open_trace(kernel_samples(MODULE + 0x30, MODULE + 0x90), symbols=tmp_path / "out")
    assert db.leaves() == ["snd_open", None]


def test_the_running_kernel_names_only_its_own_recordings(open_trace):
    lines = (line.split() for line in Path("/proc/kallsyms").read_text().splitlines())
    running = {name: int(address, 16) for address, _, name, *_ in lines}
    notes = Path("/sys/kernel/notes")
    if not running.get("_stext") or not notes.exists():
        pytest.skip("this kernel hides its symbols")
    build_id = notes.read_bytes().split(b"\3\0\0\0GNU\0")[1][:20].hex()
    place = {"anchor": "_stext", "anchor_at": running["_stext"], "start": running["_stext"]}
    for recorded, expected in [(build_id, "schedule"), (ID, None), (None, None)]:
        data = kernel_samples(running["schedule"] + 1, build_id=recorded, **place)
        data.text_feature(pd.FEATURE_OSRELEASE, os.uname().release if expected else "3.2.1-other")
        assert open_trace(data).leaves() == [expected]


def test_a_bpf_program_is_named_by_its_ksymbol_record(open_trace):
    data, address = kernel_samples(), MODULE + 0x100000
    body = data.pack("QIHH", address, 0x80, 1, 0) + pd.c_string("bpf_prog_1234_filter")
    data.kernel_record(pd.RECORD_KSYMBOL, body)
    data.sample(address + 8, mode=pd.KERNEL)
    assert open_trace(data).leaves() == ["bpf_prog_1234_filter"]


@pytest.mark.parametrize(
    "variable, below",
    [
        ("HOME", ".cache/debuginfod_client"),
        ("HOME", ".debuginfod_client_cache"),
        ("XDG_CACHE_HOME", "debuginfod_client"),
        ("DEBUGINFOD_CACHE_PATH", "."),
    ],
)
def test_debuginfods_cache_needs_no_option(open_trace, tmp_path, monkeypatch, variable, below):
    for name in "XDG_CACHE_HOME", "DEBUGINFOD_CACHE_PATH":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv(variable, str(tmp_path / "chosen"))
    app, entry = app_named("main"), tmp_path / "chosen" / below / ID
    entry.mkdir(parents=True)
    (entry / "executable").touch()  # Its note that the servers have no such file
    assert str(entry) not in open_trace(one_sample(app)).value("SELECT detail FROM symbol_file")
    app.write(entry / "debuginfo")
    assert open_trace(one_sample(app)).leaves() == ["main"]


def test_a_folder_that_does_not_exist_is_reported(open_trace, tmp_path):
    data = one_sample(app_named("main").write(tmp_path / "out/app"))
    assert open_trace(data, symbols=tmp_path / "out").stat("symbols_folder_missing") == 0
    db = open_trace(data, symbols=f"{tmp_path}/typo:{tmp_path}/out:{tmp_path}/absent")
    count, text = db.row("SELECT value, description FROM stats WHERE name GLOB 'symbols_folder*'")
    assert count == 2 and text.endswith(f"{tmp_path}/typo")


def test_a_tilde_is_the_home_folder(open_trace, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    one_sample(app_named("main").write(tmp_path / "out/app")).write(tmp_path / "perf.data")
    assert open_trace("~/perf.data", symbols="absent:~/out").leaves() == ["main"]
