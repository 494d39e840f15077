"""Builds small ELF files with known layouts and symbols, for any machine.

binary = Elf(build_id="ab" * 20)
binary.text(address=0x1000, size=0x1000)
binary.symbol("main", 0x1010, 0x20)
binary.write(tmp_path / "app")
"""

import struct
from collections import namedtuple

ET_REL, ET_EXEC, ET_DYN = 1, 2, 3
EM_386, EM_PPC64, EM_ARM, EM_X86_64, EM_AARCH64 = 3, 21, 40, 62, 183
SHT_PROGBITS, SHT_SYMTAB, SHT_STRTAB, SHT_NOTE, SHT_NOBITS, SHT_DYNSYM = 1, 2, 3, 7, 8, 11
SHF_ALLOC, SHF_EXECINSTR = 2, 4
PT_LOAD, PT_NOTE = 1, 4
PF_X, PF_R = 1, 4
LOCAL, GLOBAL, WEAK = 0, 1, 2
NOTYPE, OBJECT, FUNC, IFUNC = 0, 1, 2, 10
NT_GNU_BUILD_ID = 3

# The headers and the build id lie below this offset, so code may lie anywhere from it on.
HEADERS_END = 0x400

Section = namedtuple("Section", "name kind flags address offset size data link info entry_size")


class Elf:
    def __init__(self, build_id=None, kind=ET_DYN, machine=EM_X86_64, bits=64, order="<"):
        self.build_id, self.kind, self.machine = build_id, kind, machine
        self.bits, self.order = bits, order
        self.sections, self.symbols = [], []

    def text(self, address, size=None, offset=None, code=b"", name=".text", flags=PF_R | PF_X):
        """A section with a PT_LOAD of its own. Its file offset defaults to its address."""
        size = len(code) if size is None else size
        offset = address if offset is None else offset
        assert offset >= HEADERS_END
        flags = SHF_ALLOC | (SHF_EXECINSTR if flags & PF_X else 0)
        data = code.ljust(size, b"\0")
        self.sections.append(
            Section(name, SHT_PROGBITS, flags, address, offset, size, data, 0, 0, 0)
        )
        return self

    def section(self, name, data, kind=SHT_PROGBITS):
        """A section that is not loaded."""
        self.sections.append(Section(name, kind, 0, 0, None, len(data), data, 0, 0, 0))
        return self

    def symbol(self, name, address, size, binding=GLOBAL, kind=FUNC):
        name = name if isinstance(name, bytes) else name.encode()
        self.symbols.append((name, address, size, binding, kind))
        return self

    def write(self, path, **options):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.encode(**options))
        return path

    def __bytes__(self):
        return self.encode()

    def encode(self, symbols=".symtab", debug_only=False):
        """`symbols` is the table to use: ".symtab", ".dynsym", or None for a stripped file.
        `debug_only` drops the code and its file offsets, as `objcopy --only-keep-debug` does."""
        sections = list(self.sections)
        if debug_only:
            empty = {"kind": SHT_NOBITS, "offset": HEADERS_END, "data": b""}
            sections = [s._replace(**empty) if s.flags else s for s in sections]
        segments = [self._segment(PT_LOAD, s) for s in sections if s.flags and self.kind != ET_REL]
        if self.build_id:
            sections.append(self._build_id_note())
            segments.append(self._segment(PT_NOTE, sections[-1]))
        if symbols:
            sections += self._symbol_table(symbols, strings_index=len(sections) + 2)
        names = b"\0" + b"".join(s.name.encode() + b"\0" for s in sections) + b".shstrtab\0"
        sections.append(Section(".shstrtab", SHT_STRTAB, 0, 0, None, len(names), names, 0, 0, 0))

        image = bytearray(max([HEADERS_END] + [(s.offset or 0) + len(s.data) for s in sections]))
        headers, name_at = [self._pack("IIWWWWIIWW", *[0] * 10)], 1
        for s in sections:
            image += bytes(-len(image) % 8)
            offset = len(image) if s.offset is None else s.offset
            image[offset : offset + len(s.data)] = s.data
            fields = (s.kind, s.flags, s.address, offset, s.size, s.link, s.info, 4, s.entry_size)
            headers.append(self._pack("IIWWWWIIWW", name_at, *fields))
            name_at += len(s.name) + 1
        image += bytes(-len(image) % 8)
        front = self._header(segments, headers, len(image)) + b"".join(segments)
        image[: len(front)] = front
        return bytes(image) + b"".join(headers)

    def _pack(self, layout, *values):
        """W stands for a word of the file's class."""
        return struct.pack(self.order + layout.replace("W", "QI"[self.bits == 32]), *values)

    def _header(self, segments, sections, sections_at):
        size, segment_size = (64, 56) if self.bits == 64 else (52, 32)
        identity = b"\x7fELF" + bytes([self.bits // 32, 1 if self.order == "<" else 2, 1])
        fields = (self.kind, self.machine, 1, 0, size if segments else 0, sections_at, 0, size)
        counts = (segment_size, len(segments), len(sections[0]), len(sections), len(sections) - 1)
        return self._pack("16sHHIWWWIH5H", identity, *fields, *counts)

    def _segment(self, kind, section):
        flags = PF_R | (PF_X if section.flags & SHF_EXECINSTR else 0)
        place = (section.offset, section.address, section.address, len(section.data), section.size)
        if self.bits == 64:
            return self._pack("II6Q", kind, flags, *place, 4)
        return self._pack("8I", kind, *place, flags, 4)

    def _build_id_note(self):
        raw = bytes.fromhex(self.build_id)
        note = self._pack("III4s", 4, len(raw), NT_GNU_BUILD_ID, b"GNU") + raw
        note += bytes(-len(note) % 4)
        offset = HEADERS_END - 0x80
        return Section(".note.gnu.build-id", SHT_NOTE, 0, 0, offset, len(note), note, 0, 0, 0)

    def _symbol_table(self, name, strings_index):
        entries, strings = [bytes(24 if self.bits == 64 else 16)], bytearray(1)
        for text, address, size, binding, kind in sorted(self.symbols, key=lambda s: s[3] != LOCAL):
            homes = (n for n, s in enumerate(self.sections, 1) if 0 <= address - s.address < s.size)
            about = (binding << 4 | kind, 0, next(homes, 0))
            if self.bits == 64:
                entries.append(self._pack("IBBHQQ", len(strings), *about, address, size))
            else:
                entries.append(self._pack("IIIBBH", len(strings), address, size, *about))
            strings += text + b"\0"
        table, first_global = b"".join(entries), 1 + sum(s[3] == LOCAL for s in self.symbols)
        kind, strings_name = (
            (SHT_SYMTAB, ".strtab") if name == ".symtab" else (SHT_DYNSYM, ".dynstr")
        )
        links = (strings_index, first_global, len(entries[0]))
        return [
            Section(name, kind, 0, 0, None, len(table), table, *links),
            Section(strings_name, SHT_STRTAB, 0, 0, None, len(strings), bytes(strings), 0, 0, 0),
        ]
