#include "object/elf_layout.h"

#include <errno.h>
#include <pthread.h>

enum { MAX_NOTES_SIZE = 1 << 16 };

void elf_check_system(void) {
  if (errno == ENOMEM) fail_memory();
  if (errno == EIO) fail(FAIL_IO, "cannot read a binary: %s", strerror(errno));
}

static void release(void *block) { elf_end(((elf_handle *)block)->elf); }

static void set_version(void) { elf_version(EV_CURRENT); }

void elf_prepare_thread(void) {
  enum { ROOM = 16 << 10 };
  mem_check_room(ROOM);
  elf_errno();
}

elf_handle *elf_handle_open(const file *f) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  char magic[SELFMAG];
  if (file_read(f, 0, magic, SELFMAG) < SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0) return NULL;
  elf_prepare_thread();
  pthread_once(&once, set_version);
  elf_handle *h = mem_alloc_owner(sizeof *h, release);
  int descriptor = file_descriptor(f);
  errno = 0;
  h->elf = elf_begin(descriptor, ELF_C_READ, NULL);
  if (h->elf && gelf_getehdr(h->elf, &h->header)) {
    // libelf reads the section headers now, or never. A file without them still has segments.
    GElf_Shdr first;
    if (!gelf_getshdr(elf_getscn(h->elf, 0), &first) ||
        elf_getshdrstrndx(h->elf, &h->section_names)) {
      elf_check_system();
    }
    return h;
  }
  elf_check_system();
  mem_free(h);
  return NULL;
}

const char *elf_section_name(const elf_handle *h, const GElf_Shdr *header) {
  errno = 0;
  const char *name = elf_strptr(h->elf, h->section_names, header->sh_name);
  if (!name) elf_check_system();
  return name ? name : "";
}

Elf_Scn *elf_next_section(const elf_handle *h, Elf_Scn *previous, GElf_Shdr *header) {
  Elf_Scn *section = elf_nextscn(h->elf, previous);
  return section && gelf_getshdr(section, header) ? section : NULL;
}

Elf_Scn *elf_find_section(const elf_handle *h, const char *name, GElf_Shdr *header) {
  Elf_Scn *section = NULL;
  while ((section = elf_next_section(h, section, header))) {
    if (strcmp(elf_section_name(h, header), name) == 0) break;
  }
  return section;
}

Elf_Data *elf_section_data(Elf_Scn *section) {
  errno = 0;
  Elf_Data *data = elf_getdata(section, NULL);
  if (!data) elf_check_system();
  return data && data->d_buf ? data : NULL;
}

static uint64_t padded(uint64_t size) { return (size + 3) / 4 * 4; }

const char *elf_notes_build_id(reader notes, strings *pool) {
  while (notes.left) {
    uint32_t name_size = read_u32(&notes), size = read_u32(&notes), type = read_u32(&notes);
    span name = read_padded_string(&notes, padded(name_size));
    const uint8_t *bytes = read_bytes(&notes, size);
    if (bytes && size && type == NT_GNU_BUILD_ID && span_is(name, "GNU")) {
      return intern_hex(pool, bytes, size);
    }
    read_bytes(&notes, padded(size) - size);
  }
  return NULL;
}

// A Breakpad id is the first 16 bytes as a GUID, whose first three fields are little-endian, and
// then one digit.
static bool matches_breakpad_id(const char *breakpad, const char *id) {
  static const uint8_t PLACES[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
  size_t size = strlen(id) / 2;
  for (size_t i = 0; i < COUNT_OF(PLACES); i++) {
    if (memcmp(breakpad + 2 * PLACES[i], i < size ? id + 2 * i : "00", 2) != 0) return false;
  }
  return true;
}

bool build_ids_match(const char *a, const char *b) {
  enum { PADDED_DIGITS = 40, BREAKPAD_DIGITS = 33 };
  if (!a || !b) return false;
  if (strlen(a) == BREAKPAD_DIGITS) return matches_breakpad_id(a, b);
  if (strlen(b) == BREAKPAD_DIGITS) return matches_breakpad_id(b, a);
  size_t common = min_u64(strlen(a), strlen(b));
  if (memcmp(a, b, common) != 0) return false;
  const char *rest = (a[common] ? a : b) + common;
  // Older recorders also cut a longer id to 20 bytes.
  return common == PADDED_DIGITS || rest[strspn(rest, "0")] == '\0';
}

// A range of the file as it is stored.
static reader raw_bytes(const elf_handle *h, uint64_t offset, uint64_t size) {
  errno = 0;
  bool sane = size <= MAX_NOTES_SIZE && offset <= INT64_MAX / 2;
  Elf_Data *data = sane ? elf_getdata_rawchunk(h->elf, (int64_t)offset, size, ELF_T_BYTE) : NULL;
  if (!data) elf_check_system();
  bool swap = (h->header.e_ident[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
  return reader_of(data ? data->d_buf : NULL, data ? data->d_size : 0, swap);
}

static void read_debug_link(reader link, strings *pool, elf_layout *layout) {
  span name = read_string(&link);
  read_bytes(&link, padded(name.size + 1) - name.size - 1);
  layout->debug_link_crc = read_u32(&link);
  if (!link.overrun && name.size) layout->debug_link = intern_raw(pool, name.at, name.size);
}

// The kernel puts a module's code sections one after another, but for those that only start it.
static void add_module_section(Elf_Scn *section, const GElf_Shdr *header, const char *name,
                               elf_layout *layout) {
  if (starts_with(name, ".init")) return;
  uint64_t end = 0, alignment = max_u64(header->sh_addralign, 1);
  if (layout->segments.count) {
    end = vec_last(&layout->segments).address + vec_last(&layout->segments).memory_size;
  }
  uint64_t address = (end + alignment - 1) / alignment * alignment;
  uint64_t stored = header->sh_type == SHT_NOBITS ? 0 : header->sh_size;
  vec_push(&layout->segments, (elf_segment){address, header->sh_offset, stored, header->sh_size,
                                            (uint32_t)elf_ndxscn(section), true});
  if (strcmp(name, ".text") == 0) layout->text_address = address;
}

bool elf_is_plt(const char *section_name) {
  return strcmp(section_name, ".plt") == 0 || starts_with(section_name, ".plt.") ||
         strcmp(section_name, ".iplt") == 0;
}

static void note_code_section(const GElf_Shdr *header, const char *name, elf_layout *layout) {
  if (strcmp(name, ".text") == 0) layout->text_address = header->sh_addr;
  if (!elf_is_plt(name)) return;
  if (!layout->plt_end || header->sh_addr < layout->plt_start) layout->plt_start = header->sh_addr;
  layout->plt_end = max_u64(layout->plt_end, range_end(header->sh_addr, header->sh_size));
}

static void read_sections(const elf_handle *h, strings *pool, elf_layout *layout) {
  bool stored_code = false, omitted_code = false;
  GElf_Shdr header;
  for (Elf_Scn *section = NULL; (section = elf_next_section(h, section, &header));) {
    const char *name = elf_section_name(h, &header);
    bool stored = header.sh_type != SHT_NOBITS;
    if (header.sh_flags & SHF_EXECINSTR) {
      *(stored ? &stored_code : &omitted_code) |= header.sh_size > 0;
      if (layout->relocatable) {
        add_module_section(section, &header, name, layout);
      } else {
        note_code_section(&header, name, layout);
      }
    } else if (header.sh_type == SHT_NOTE && !layout->build_id) {
      layout->build_id = elf_notes_build_id(raw_bytes(h, header.sh_offset, header.sh_size), pool);
    } else if (stored && strcmp(name, ".gnu_debuglink") == 0) {
      read_debug_link(raw_bytes(h, header.sh_offset, header.sh_size), pool, layout);
    }
    layout->has_go_table |= stored && ends_with(name, ".gopclntab");
    layout->has_symtab |= header.sh_type == SHT_SYMTAB;
    layout->has_dwarf |= stored && (!strcmp(name, ".debug_info") || !strcmp(name, ".zdebug_info"));
  }
  layout->has_code = stored_code || !omitted_code;
}

static void read_segments(const elf_handle *h, strings *pool, elf_layout *layout) {
  GElf_Phdr header;
  errno = 0;
  for (int i = 0; gelf_getphdr(h->elf, i, &header); i++) {
    if (header.p_type == PT_LOAD) {
      vec_push(&layout->segments, (elf_segment){header.p_vaddr, header.p_offset, header.p_filesz,
                                                header.p_memsz, 0, header.p_flags & PF_X});
    } else if (header.p_type == PT_NOTE && !layout->build_id && layout->has_code) {
      layout->build_id = elf_notes_build_id(raw_bytes(h, header.p_offset, header.p_filesz), pool);
    }
    errno = 0;
  }
  elf_check_system();
}

void elf_layout_read(const elf_handle *h, strings *pool, elf_layout *layout) {
  *layout = (elf_layout){.machine = h->header.e_machine,
                         .is_64_bit = h->header.e_ident[EI_CLASS] == ELFCLASS64,
                         .big_endian = h->header.e_ident[EI_DATA] == ELFDATA2MSB,
                         .relocatable = h->header.e_type == ET_REL};
  read_sections(h, pool, layout);
  if (!layout->relocatable) read_segments(h, pool, layout);
}

bool elf_identify(const char *path, strings *pool, const char **build_id) {
  file *f = file_open(path, NULL);
  elf_handle *h = f ? elf_handle_open(f) : NULL;
  bool is_elf = h;
  if (is_elf) {
    elf_layout layout;
    elf_layout_read(h, pool, &layout);
    *build_id = layout.build_id;
    vec_free(&layout.segments);
  }
  mem_free(h);
  mem_free(f);
  return is_elf;
}

uint64_t elf_load_bias(const elf_layout *layout) {
  for (size_t i = 0; i < layout->segments.count && !layout->relocatable; i++) {
    const elf_segment *segment = &layout->segments.items[i];
    if (segment->executable) return segment->address - segment->offset;
  }
  return 0;
}

size_t elf_read_at(const file *f, const elf_layout *layout, uint64_t address, void *into,
                   size_t size) {
  for (size_t i = 0; i < layout->segments.count; i++) {
    const elf_segment *segment = &layout->segments.items[i];
    uint64_t skipped = address - segment->address;
    if (skipped >= segment->file_size) continue;
    return file_read(f, range_end(segment->offset, skipped), into,
                     min_u64(size, segment->file_size - skipped));
  }
  return 0;
}
