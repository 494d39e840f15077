#include "object/dwarf/sections.h"

#include <dwarf.h>

#include "base/pool.h"
#include "base/text.h"
#include "object/dwarf/numbers.h"

enum {
  READ_STEP = 1 << 20,
  INFLATE_INPUT_STEP = 1 << 17,
  COMPRESS_ZSTD = 2,  // ELFCOMPRESS_ZSTD, which older headers lack.
  MAX_EMBEDDED_SIZE = 1 << 27,
  ALLOWANCE_BASE = 1 << 20,
  ALLOWANCE_PER_BYTE = 64,
};

// Where a module's sections that were not loaded are put: clear of every sampled address.
#define NOT_LOADED (UINT64_C(1) << 62)

// Without the leading dot.
static const char *const NAMES[SECTION_COUNT] = {
    [DEBUG_ABBREV] = "debug_abbrev",
    [DEBUG_ADDR] = "debug_addr",
    [DEBUG_ARANGES] = "debug_aranges",
    [DEBUG_CU_INDEX] = "debug_cu_index",
    [DEBUG_FRAME] = "debug_frame",
    [DEBUG_INFO] = "debug_info",
    [DEBUG_LINE] = "debug_line",
    [DEBUG_LINE_STR] = "debug_line_str",
    [DEBUG_RANGES] = "debug_ranges",
    [DEBUG_RNGLISTS] = "debug_rnglists",
    [DEBUG_STR] = "debug_str",
    [DEBUG_STR_OFFSETS] = "debug_str_offsets",
    [DEBUG_SUP] = "debug_sup",
    [EH_FRAME] = "eh_frame",
    [GNU_DEBUGALTLINK] = "gnu_debugaltlink",
    [GNU_DEBUGDATA] = "gnu_debugdata",
    [GO_TABLE] = "gopclntab",
    [GO_TABLE_RELRO] = "data.rel.ro.gopclntab",
    [GO_MODULE] = "go.module",
    [GO_DATA] = "noptrdata",
    [TEXT] = "text",
    [PLT] = "plt",
    [PLT_GOT] = "plt.got",
    [PLT_SEC] = "plt.sec",
    [IPLT] = "iplt",
};

// ---- Finding sections --------------------------------------------------------------------------

static section *section_named(debug_file *f, const char *name, bool split) {
  if (name[0] != '.') return NULL;
  name += starts_with(name, ".zdebug") ? 2 : 1;
  for (section_id id = 0; id < SECTION_COUNT; id++) {
    const char *suffix = split && id != DEBUG_CU_INDEX ? ".dwo" : "";
    if (starts_with(name, NAMES[id]) && strcmp(name + strlen(NAMES[id]), suffix) == 0) {
      return &f->sections[id];
    }
  }
  return NULL;
}

// Reads an Elf_Chdr, or the older "ZLIB" and big-endian size of a .zdebug section.
static bool read_compression(const debug_file *f, const file *input, const elf_handle *h,
                             bool zdebug, section *s) {
  uint8_t bytes[sizeof(Elf64_Chdr)];
  size_t size = file_read(input, s->offset, bytes, min_u64(sizeof bytes, s->stored_size));
  reader r = reader_of(bytes, size, zdebug ? !HOST_IS_BIG_ENDIAN : f->swap);
  unsigned word = h->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
  uint32_t type = ELFCOMPRESS_ZLIB;
  if (zdebug) {
    if (!span_is(read_padded_string(&r, 4), "ZLIB")) return false;
    s->size = read_u64(&r);
  } else {
    type = read_u32(&r);
    read_bytes(&r, word - 4);
    s->size = read_sized(&r, word);
    read_bytes(&r, word);
  }
  s->compressed = true;
  s->codec = type == COMPRESS_ZSTD ? CODEC_ZSTD : CODEC_DEFLATE;
  s->offset += size - r.left;
  s->stored_size -= size - r.left;
  return !r.overrun && (type == ELFCOMPRESS_ZLIB || type == COMPRESS_ZSTD);
}

static section stored_at(const file *input, uint64_t address, uint64_t offset, uint64_t size) {
  size = offset < input->stamp.size ? min_u64(size, input->stamp.size - offset) : 0;
  return (section){.address = address, .size = size, .offset = offset, .stored_size = size};
}

// Where a name repeats, the last wins: compilers put type units in sections of their own, first.
static void find_sections(debug_file *f, const file *input, const elf_handle *h, bool split) {
  for (Elf_Scn *at = NULL; (at = elf_nextscn(h->elf, at));) {
    GElf_Shdr header;
    if (!gelf_getshdr(at, &header) || header.sh_type == SHT_NOBITS) continue;
    const char *name = elf_section_name(h, &header);
    section *s = section_named(f, name, split);
    if (!s) continue;
    *s = stored_at(input, header.sh_addr, header.sh_offset, header.sh_size);
    s->index = elf_ndxscn(at);
    bool zdebug = name[1] == 'z';
    if (!zdebug && !(header.sh_flags & SHF_COMPRESSED)) continue;
    if (!s->size || !read_compression(f, input, h, zdebug, s)) *s = (section){0};
  }
}

static void find_relocations(debug_file *f, const elf_handle *h) {
  for (Elf_Scn *at = NULL; (at = elf_nextscn(h->elf, at));) {
    GElf_Shdr header;
    if (!gelf_getshdr(at, &header) || header.sh_type != SHT_RELA) continue;
    for (section *s = f->sections; s < f->sections + SECTION_COUNT; s++) {
      if (s->size && s->index == header.sh_info) s->relocations = elf_ndxscn(at);
    }
  }
}

// For a file without section headers. The first field of .eh_frame_hdr points at .eh_frame, which
// has an end marker of its own.
static void find_eh_frame_by_segment(debug_file *f, const file *input, const elf_handle *h) {
  GElf_Phdr header = {0};
  for (int i = 0; header.p_type != PT_GNU_EH_FRAME; i++) {
    if (i >= h->header.e_phnum || !gelf_getphdr(h->elf, i, &header)) return;
  }
  uint8_t bytes[8];
  if (header.p_offset >= input->stamp.size || header.p_filesz < sizeof bytes ||
      file_read(input, header.p_offset, bytes, sizeof bytes) < sizeof bytes ||
      bytes[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4)) {
    return;
  }
  uint64_t address = header.p_vaddr + 4 + sign_extend(load_u32(bytes + 4, f->swap), 32);
  for (size_t i = 0; i < f->found.layout.segments.count; i++) {
    const elf_segment *s = &f->found.layout.segments.items[i];
    uint64_t inside = address - s->address;
    if (inside >= s->file_size) continue;
    f->sections[EH_FRAME] = stored_at(input, address, s->offset + inside, s->file_size - inside);
  }
}

debug_file *debug_file_open(const found_file *found, bool split) {
  debug_file *f = mem_alloc(1, sizeof *f);
  f->found = found_file_copy(found);
  f->allowance = ALLOWANCE_BASE;
  file *input = binary_open(found);
  elf_handle *h = input ? elf_handle_open(input) : NULL;
  if (h) {
    f->swap = (h->header.e_ident[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
    f->relocatable = h->header.e_type == ET_REL && !split;
    f->allowance += ALLOWANCE_PER_BYTE * (int64_t)min_u64(input->stamp.size, UINT64_C(1) << 50);
    find_sections(f, input, h, split);
    if (f->relocatable) find_relocations(f, h);
    if (!f->sections[EH_FRAME].size) find_eh_frame_by_segment(f, input, h);
  }
  mem_free(h);
  mem_free(input);
  return f;
}

debug_file *debug_file_open_path(const char *path, bool split) {
  file *input = path ? file_open(path, NULL) : NULL;
  found_file found = input ? (found_file){.path = path, .stamp = input->stamp} : (found_file){0};
  mem_free(input);
  return debug_file_open(&found, split);
}

debug_file *debug_file_open_embedded(debug_file *outer) {
  section *packed = &outer->sections[GNU_DEBUGDATA];
  if (packed->size && !packed->compressed) {
    packed->compressed = true;
    packed->codec = CODEC_XZ;
    packed->size = MAX_EMBEDDED_SIZE;
  }
  size_t size = section_bytes(outer, GNU_DEBUGDATA).left;
  debug_file *f = mem_alloc(1, sizeof *f);
  f->swap = outer->swap;
  file *input = size ? file_from_memory(packed->bytes.items, size) : NULL;
  elf_handle *h = input ? elf_handle_open(input) : NULL;
  if (h) find_sections(f, input, h, false);
  mem_free(h);
  mem_free(input);
  for (section *s = f->sections; s < f->sections + SECTION_COUNT; s++) {
    s->loaded = true;
    if (s->compressed || range_end(s->offset, s->size) > size) s->size = 0;
    if (s->size) s->bytes = (byte_vec){.items = packed->bytes.items + s->offset, .count = s->size};
  }
  return f;
}

void debug_file_spend(debug_file *f, uint64_t amount) {
  if (amount && atomic_fetch_sub(&f->allowance, (int64_t)amount) < (int64_t)amount) {
    fail(FAIL_INPUT, "debug data that repeats itself too often");
  }
}

// ---- Relocating a kernel module ----------------------------------------------------------------

// How many bytes an absolute relocation writes, or 0 for any other.
static unsigned relocation_size(unsigned machine, uint64_t type) {
  if (machine == EM_X86_64) return type == R_X86_64_64 ? 8 : type == R_X86_64_32 ? 4 : 0;
  if (machine == EM_AARCH64) return type == R_AARCH64_ABS64 ? 8 : type == R_AARCH64_ABS32 ? 4 : 0;
  return 0;
}

static uint64_t section_base(const debug_file *f, const elf_handle *h, size_t index) {
  GElf_Shdr header;
  if (!gelf_getshdr(elf_getscn(h->elf, index), &header) || !(header.sh_flags & SHF_ALLOC)) return 0;
  for (size_t i = 0; i < f->found.layout.segments.count; i++) {
    const elf_segment *segment = &f->found.layout.segments.items[i];
    if (segment->section == index) return segment->address;
  }
  return NOT_LOADED;
}

static void apply_relocations(const debug_file *f, const elf_handle *h, section *s) {
  Elf_Scn *list = elf_getscn(h->elf, s->relocations);
  GElf_Shdr header;
  if (!gelf_getshdr(list, &header) || !elf_getscn(h->elf, header.sh_link)) return;
  Elf_Data *entries = elf_section_data(list);
  Elf_Data *symbols = elf_section_data(elf_getscn(h->elf, header.sh_link));
  GElf_Rela entry;
  for (int i = 0; entries && symbols && gelf_getrela(entries, i, &entry); i++) {
    unsigned size = relocation_size(h->header.e_machine, GELF_R_TYPE(entry.r_info));
    GElf_Sym target;
    if (!size || range_end(entry.r_offset, size) > s->bytes.count ||
        !gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &target)) {
      continue;
    }
    uint64_t value = section_base(f, h, target.st_shndx) + target.st_value + entry.r_addend;
    store_sized(s->bytes.items + entry.r_offset, value, size, f->swap);
  }
}

static void relocate(const debug_file *f, section *s) {
  file *input = binary_open(&f->found);
  elf_handle *h = elf_handle_open(input);
  if (h) apply_relocations(f, h, s);
  mem_free(h);
  mem_free(input);
}

// ---- Reading -----------------------------------------------------------------------------------

// Appends to `into` until it holds the `size` bytes at a file offset.
static void read_stored(const debug_file *f, uint64_t offset, uint64_t size, byte_vec *into) {
  vec_reserve(into, size);
  while (into->count < size) {
    if (size > READ_STEP) checkpoint();
    size_t wanted = min_u64(size - into->count, READ_STEP);
    file *input = binary_open(&f->found);
    size_t got = file_read(input, offset + into->count, into->items + into->count, wanted);
    mem_free(input);
    if (got < wanted) fail(FAIL_IO, "%s was cut short while it was read", f->found.path);
    into->count += got;
  }
}

// The claimed size only limits the output: memory grows with what really comes out.
static bool inflate_step(debug_file *f, section *s) {
  byte_vec input = {0};
  read_stored(f, s->offset + s->consumed, min_u64(s->stored_size - s->consumed, INFLATE_INPUT_STEP),
              &input);
  size_t room = min_u64(s->size - s->bytes.count, READ_STEP);
  vec_reserve(&s->bytes, s->bytes.count + room);
  reader r = reader_of(input.items, input.count, false);
  size_t made = inflater_run(s->inflater, &r, s->bytes.items + s->bytes.count, room);
  size_t used = input.count - r.left;
  vec_free(&input);
  s->bytes.count += made;
  s->consumed += used;
  f->allowance += ALLOWANCE_PER_BYTE * (int64_t)made;
  return (made || used) && s->bytes.count < s->size && !inflater_error(s->inflater);
}

void work_in(region *memory, work_fn *work, void *context) {
  failure why;
  if (!attempt(memory, work, context, &why)) fail_again(&why);
}

typedef struct {
  debug_file *file;
  section *section;
} loading;

static void load(void *context) {
  debug_file *f = ((loading *)context)->file;
  section *s = ((loading *)context)->section;
  if (s->compressed) {
    if (!s->inflater) s->inflater = inflater_create(s->codec);
    do checkpoint();
    while (inflate_step(f, s));
    mem_free(s->inflater);
    s->size = s->bytes.count;
  } else {
    read_stored(f, s->offset, s->size, &s->bytes);
  }
  s->loaded = true;
  if (s->relocations) relocate(f, s);
}

static bool begin_loading(section *s) {
  if (s->loaded || !s->size) return false;
  if (!s->memory) s->memory = region_create_child();
  return true;
}

reader section_bytes(debug_file *f, section_id id) {
  section *s = &f->sections[id];
  if (begin_loading(s)) work_in(s->memory, load, &(loading){f, s});
  return reader_of(s->bytes.items, s->bytes.count, f->swap);
}

static void load_piece(void *context, size_t piece, unsigned lane) {
  (void)lane;
  loading *l = (loading *)context + piece;
  work_in(l->section->memory, load, l);
}

void sections_load_for_lines(debug_file *f) {
  // The largest come first.
  static const section_id IDS[] = {DEBUG_INFO,     DEBUG_STR,    DEBUG_LINE, DEBUG_RANGES,
                                   DEBUG_RNGLISTS, DEBUG_ABBREV, DEBUG_ADDR};
  loading wanted[COUNT_OF(IDS)];
  size_t count = 0;
  for (size_t i = 0; i < COUNT_OF(IDS); i++) {
    section *s = &f->sections[IDS[i]];
    bool in_parts =
        (IDS[i] == DEBUG_INFO || IDS[i] == DEBUG_LINE) && !s->compressed && !s->relocations;
    if (!in_parts && begin_loading(s)) wanted[count++] = (loading){f, s};
  }
  pool_each(count, load_piece, wanted);
}

reader section_part(debug_file *f, section_id id, uint64_t offset, uint64_t size, byte_vec *store) {
  const section *s = &f->sections[id];
  if (s->loaded || s->compressed || s->relocations) {
    reader rest = reader_from(section_bytes(f, id), offset);
    return read_part(&rest, min_u64(size, rest.left));
  }
  size = offset < s->size ? min_u64(size, s->size - offset) : 0;
  read_stored(f, s->offset + offset, size, store);
  return reader_of(store->items, size, f->swap);
}

uint64_t section_item_size(debug_file *f, section_id id, uint64_t offset) {
  enum { LONGEST_LENGTH = 12 };
  byte_vec store = {0};
  reader r = section_part(f, id, offset, LONGEST_LENGTH, &store);
  uint8_t offset_size;
  uint64_t length = read_initial_length(&r, &offset_size);
  uint64_t size = range_end(length, offset_size == 8 ? LONGEST_LENGTH : 4);
  vec_free(&store);
  return r.overrun || range_end(offset, size) > f->sections[id].size ? 0 : size;
}
