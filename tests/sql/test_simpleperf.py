"""The symbols that simpleperf embeds in its recordings, which name frames without any binary."""

import pytest

from support import perfdata as pd
from support.perfdata import PerfData
from support.protobuf import field

KERNEL, MODULE, ELF, DEX, SYMBOL_MAP = range(5)
RECORD_KERNEL_SYMBOLS, RECORD_DSO, RECORD_SYMBOL, RECORD_SPLIT, RECORD_SPLIT_END = range(
    32769, 32774
)
PROTECTION_JIT = 0x4000
APP, TEXT, DRIVER = 0x7000_0000, 0xFFFF_FFC0_0008_0000, 0xFFFF_FFBF_FC00_0000


def file_entry(data, path, kind, least, symbols, offset):
    entry = path.encode() + b"\0" + data.pack("I", kind) + data.words(least)
    entry += data.pack("I", len(symbols))
    for address, size, name in symbols:
        entry += data.words(address) + data.pack("I", size) + name.encode() + b"\0"
    return entry + (data.words(offset) if kind in (ELF, MODULE) else b"")


def file2_entry(data, path, kind, least, symbols, offset):
    listed = [
        field(1, address) + field(2, size) + field(3, name) for address, size, name in symbols
    ]
    place = {ELF: field(6, field(1, offset)), MODULE: field(7, field(1, offset))}.get(kind, b"")
    return field(1, path) + field(2, kind) + field(3, least) + field(4, listed) + place


@pytest.fixture(
    params=[(pd.FEATURE_SIMPLEPERF_FILE, file_entry), (pd.FEATURE_SIMPLEPERF_FILE2, file2_entry)],
    ids=["FILE", "FILE2"],
)
def data(request):
    """A recording with embed(path, kind, symbols, least address, its offset)."""
    recording, (feature, encode) = PerfData(arch="aarch64"), request.param

    def embed(path, kind, symbols, least=0, offset=0):
        entry = encode(recording, path, kind, least, symbols, offset)
        before = recording.features.get(feature, b"")
        recording.features[feature] = before + recording.pack("I", len(entry)) + entry

    recording.embed = embed
    return recording


def names(open_trace, data, *addresses, **sample):
    for address in addresses:
        data.sample(address, **sample)
    db = open_trace(data, symbols="none")
    assert db.problems() == {}
    return [stack[0] for stack in db.stacks()]


def test_an_elf_file_is_shifted_by_its_least_address_less_its_offset(open_trace, data):
    data.embed("/lib.so", ELF, [(0x5000, 0x10, "a"), (0x5010, 0x10, "_Z1bi")], 0x5000, 0x3000)
    data.mmap("/lib.so", APP, 0x2000, offset=0x2000)
    found = names(open_trace, data, APP + 0xFFF, APP + 0x1000, APP + 0x101F, APP + 0x1020)
    assert found == [None, "a", "b(int)", None]


def test_kernel_symbols_are_absolute(open_trace, data):
    data.embed("[kernel.kallsyms]", KERNEL, [(TEXT + 0x100, 0x20, "schedule")], TEXT + 0x40)
    data.kernel_mmap("[kernel.kallsyms]", TEXT, 0x1000)
    assert names(open_trace, data, TEXT + 0x104, TEXT + 4, mode=pd.KERNEL) == ["schedule", None]


def test_a_module_is_shifted_by_its_least_address_less_its_place_in_memory(open_trace, data):
    data.embed("/wlan.ko", MODULE, [(0x40, 0x20, "probe")], 0x40, 0x1040)
    data.kernel_mmap("/wlan.ko", DRIVER, 0x4000)
    found = names(open_trace, data, DRIVER + 0x1044, DRIVER + 0x44, mode=pd.KERNEL)
    assert found == ["probe", None]


def test_a_module_whose_symbols_are_filed_under_the_kernel(open_trace, data):
    symbols = [(DRIVER - 0x100, 0x200, "below"), (DRIVER + 0x200, 0x20, "wlan_rx")]
    data.embed("[kernel.kallsyms]", KERNEL, symbols)
    data.kernel_mmap("[kernel.kallsyms]", TEXT, 0x1000)
    data.kernel_mmap("/wlan.ko", DRIVER, 0x4000)
    assert names(open_trace, data, DRIVER + 0x204, DRIVER + 4, mode=pd.KERNEL) == ["wlan_rx", None]


def test_overlaps_go_to_the_later_symbol(open_trace, data):
    data.embed("/lib.so", ELF, [(0, 0x30, "first"), (0x20, 0x20, "second")])
    data.mmap("/lib.so", APP, 0x1000)
    assert names(open_trace, data, APP + 0x1F, APP + 0x20) == ["first", "second"]


def test_dex_symbols_are_file_offsets(open_trace, data):
    data.embed("/base.vdex", DEX, [(0x1200, 0x40, "com.example.Main.run")], 0x999)
    data.mmap("/base.vdex", APP, 0x1000, offset=0x1000)
    assert names(open_trace, data, APP + 0x210, APP + 0x10) == ["com.example.Main.run", None]


def test_symbols_of_a_jit_mapping_are_absolute(open_trace, data):
    data.embed("[JIT app cache]", ELF, [(APP + 0x80, 0x40, "com.example.Hot.loop")], APP, 0x500)
    data.mmap("[JIT app cache]", APP, 0x1000, offset=0x900, prot=PROTECTION_JIT | 4)
    assert names(open_trace, data, APP + 0x90) == ["com.example.Hot.loop"]


def test_a_symbol_map_needs_no_mmap_and_belongs_to_its_pid(open_trace, data):
    data.embed("/data/local/tmp/perf-7.map", SYMBOL_MAP, [(APP, 0x40, "generated")])
    data.sample(APP + 8, pid=8)
    assert names(open_trace, data, APP + 8, pid=7) == [None, "generated"]


def test_a_damaged_entry_costs_only_its_own_names(open_trace, data):
    data.embed("/lib.so", ELF, [(0, 0x30, "kept")])
    (feature,) = (key for key in data.features if key >= pd.FEATURE_SIMPLEPERF_FILE)
    data.features[feature] = data.pack("I", 3) + b"\x0a\xff\xff" + data.features[feature]
    data.mmap("/lib.so", APP, 0x1000)
    data.sample(APP + 4)
    db = open_trace(data, symbols="none")
    assert db.stacks() == [["kept"]]
    assert db.problems() == {"perf_bad_feature": 1}


def test_the_symbol_records_of_older_versions(open_trace):
    data = PerfData()
    data.record(RECORD_DSO, data.words(ELF, 5, 0x4000) + pd.c_string("/lib.so"))
    data.record(RECORD_SYMBOL, data.words(0x4100, 0x20, 5) + pd.c_string("old"))
    data.mmap("/lib.so", APP, 0x1000)
    assert names(open_trace, data, APP + 0x110, APP + 0x10) == ["old", None]


def test_kallsyms_in_a_record_that_is_split(open_trace):
    data = PerfData()
    text = f"{TEXT:x} T _stext\n{TEXT + 0x100:x} T schedule\n{TEXT + 0x200:x} T _etext\n".encode()
    whole = data.encode_record(RECORD_KERNEL_SYMBOLS, pd.padded(data.pack("I", len(text)) + text))
    for part in whole[:32], whole[32:]:
        data.record(RECORD_SPLIT, part)
    data.record(RECORD_SPLIT_END)
    data.kernel_mmap("[kernel.kallsyms]", TEXT, 0x1000)
    assert names(open_trace, data, TEXT + 0x180, mode=pd.KERNEL) == ["schedule"]
